"""Decides which estate an alert belongs to, by its namespace and its cluster label.

Intake calls this before it answers the sender, so it reads no cluster. Where the alert alone can't settle the
matter, every possible estate gets a copy, and routing sorts them out.
"""

from collections.abc import Collection

from warden.domain.alerts import Alert
from warden.domain.deployers import GITOPS_KINDS
from warden.investigation.estate import Estate

NOT_DEPLOYING = "It names no Flux or Argo CD object that deploys this estate."


def covering_estates(alert: Alert, estates: Collection[Estate]) -> list[Estate] | str:
    """The estates that cover the alert, or else a sentence that says why it goes no further.

    Only the cluster knows what a Flux or Argo CD object deploys, so an alert about one may go to several.
    """
    if alert.ignore_reason:
        return f"Ignored: {alert.ignore_reason.rstrip('.')}."
    matching = [estate for estate in estates if _covers(estate, alert)]
    # Estates may share a namespace and deploy it from different sources. Only an investigation shows which
    # one defines the workload, so each gets the alert.
    is_one_place = _namespace(alert) and len({estate.cluster_label for estate in matching}) == 1
    if len(matching) == 1 or is_one_place:
        return matching
    if not matching and (possible := [each for each in estates if may_deploy(each, alert)]):
        return possible
    labels = (("namespace", _namespace(alert)), ("cluster", alert.cluster))
    place = ", ".join(f"{key} {value}" for key, value in labels if value) or "this alert"
    if matching:
        return f"Estates {', '.join(estate.name for estate in matching)} all cover {place}."
    return f"No estate covers {place}."


def may_deploy(estate: Estate, alert: Alert) -> bool:
    """Whether it is about a Flux or Argo CD object in one of the estate's `gitops_namespaces`."""
    subject = alert.subject
    if not (subject and subject.kind in GITOPS_KINDS and _is_its_cluster(estate, alert)):
        return False
    return not _covers(estate, alert) and subject.namespace in estate.cluster.gitops_namespaces


def _is_its_cluster(estate: Estate, alert: Alert) -> bool:
    return not (alert.cluster and estate.cluster_label) or alert.cluster == estate.cluster_label


def _namespace(alert: Alert) -> str | None:
    return alert.subject.namespace if alert.subject else alert.namespace


def _covers(estate: Estate, alert: Alert) -> bool:
    namespace = _namespace(alert)
    is_its_namespace = not (namespace and estate.namespaces) or namespace in estate.namespaces
    return _is_its_cluster(estate, alert) and is_its_namespace
