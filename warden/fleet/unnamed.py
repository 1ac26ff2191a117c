"""The diagnosis of an alert that names a namespace, and nothing in it."""

from collections.abc import Collection

from warden.domain.alerts import Alert
from warden.domain.incidents import Category, Diagnosis


def diagnose_unnamed(alert: Alert, covered: Collection[str]) -> Diagnosis | None:
    """None unless the namespace is the estate's. To dismiss such an alert would read as an all-clear."""
    namespace = alert.namespace  # routing has already matched this one with the estate
    if namespace is None and alert.hint and alert.hint.namespace in covered:
        namespace = alert.hint.namespace
    if namespace is None:
        return None
    return Diagnosis(
        category=Category.UNKNOWN,
        summary=(
            f"An alert is firing in {namespace}, and Warden can't tell which object it is about. "
            "Give its rule a label such as `deployment` or `service`."
        ),
        next_command=f"kubectl get pods -n {namespace}",
        not_checked=(f"Nothing in {namespace} was read.",),
    )
