"""Which estate an alert belongs to, from the alert alone."""

from collections.abc import Collection

from warden.domain.alerts import Alert
from warden.domain.deployers import GITOPS_KINDS
from warden.investigation.estate import Estate

NOT_DEPLOYING = "It names no Flux or Argo CD object that deploys this estate."


def estates_of(alert: Alert, estates: Collection[Estate]) -> list[Estate] | str:
    """The estates that cover it, or why it goes no further.

    Only the cluster knows what a Flux or Argo CD object deploys, so its alert may go to several.
    """
    if alert.ignore_reason:
        return f"Ignored: {alert.ignore_reason.rstrip('.')}."
    matching = [estate for estate in estates if _covers(estate, alert)]
    # Estates that share a namespace have different sources, and only a look shows which has the workload.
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
