"""Makes an Alert from what a sender's module has read.

Every sender goes through `build_alert`, so that none can skip redaction or the limits on length. It also
chooses the alert's subject: an object that the labels name comes first, and a name that is guessed from the
text is used only where they name none, or give only a weak sign such as `job`.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from warden.alerts.fields import Status, clean, clean_line
from warden.alerts.labels import Target
from warden.alerts.prose import read_prose
from warden.domain.alerts import Alert, Hint, Subject
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.objects import WORKLOAD_KINDS

_HEARTBEAT = "a heartbeat, which always fires"
_IGNORED = {
    "Watchdog": _HEARTBEAT,
    "DeadMansSwitch": _HEARTBEAT,
    "InfoInhibitor": "it exists only to silence other alerts",
    "DatasourceNoData": "the query returned no data, which is no sign of a sick workload",
    "DatasourceError": "the query failed, which is no sign of a sick workload",
    "TestAlert": "a test of the contact point",
}


def build_alert(
    *,
    source: str,
    identity: object,
    status: Status,
    name: str,
    texts: Iterable[str],
    target: Target,
    started: datetime | None = None,
) -> Alert:
    """`identity` is JSON that stays the same from this alert's first delivery to its last."""
    name = clean_line(name)
    text = clean("\n".join(dict.fromkeys(part.strip() for part in texts if part.strip())))
    cluster = clean_line(target.cluster or "")
    hint = None if target.subject else read_prose(f"{name}\n{text}")
    subject = target.subject or target.resource
    workload, hinted = target.workload, False
    fallback = target.fallback
    if target.resource and target.resource.kind in GITOPS_KINDS and not target.subject:
        # A HelmRelease or an Application may deploy to any namespace, and its messages name many objects. So
        # the text counts only if it gives a workload in full, with its kind and namespace.
        if hint and hint.name and hint.namespace and hint.kind in WORKLOAD_KINDS:
            subject, hinted = Subject(namespace=hint.namespace, kind=hint.kind, name=hint.name), True
            fallback = target.resource
        else:
            hint = None
    elif target.fallback and not _outweighs(hint, target.fallback, text):
        namespace = target.fallback.namespace or (hint.namespace if hint else None)
        subject, workload = replace(target.fallback, namespace=namespace), target.fallback.name
    elif hint and hint.name:
        # If another object sent the alert, its namespace need not be that of the object in the text.
        labelled = None if target.resource else target.namespace
        namespace = None if hint.kind == "Node" else labelled or hint.namespace
        subject, hinted = Subject(namespace=namespace, kind=hint.kind, name=hint.name), True
    digest = hashlib.sha256(json.dumps([target.cluster, identity], sort_keys=True).encode()).hexdigest()
    return Alert(
        key=f"{source}:{cluster}:{digest[:24]}",
        status=status,
        name=name or None,
        text=text,
        cluster=cluster or None,
        subject=subject,
        hinted=hinted,
        ignore_reason=_IGNORED.get(name.rpartition("/")[2]),  # Azure puts the rule group first
        namespace=target.namespace,
        workload=workload,
        pod=target.pod,
        container=target.container,
        resource=target.resource,
        hint=hint,
        fallback=fallback if hinted else None,
        started=started,
    )


def _outweighs(hint: Hint | None, labelled: Subject, text: str) -> bool:
    """Whether the name that was found in the text should win over a `job` or `name` label.

    In "checkout payments are failing" the guess is `payments`. That loses to `job=checkout`, since the text
    mentions checkout too. A name that comes with its kind, as in "Deployment payments", always wins.
    """
    if hint is None or hint.name is None:
        return False
    return hint.kind is not None or labelled.name not in re.findall(r"[\w-]+(?:\.[\w-]+)*", text.lower())


def descriptions(annotations: dict[str, str]) -> list[str]:
    return [annotations.get(key, "") for key in ("summary", "description", "message")]
