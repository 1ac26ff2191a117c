"""Triage sees an alert's text, and nothing of the cluster or the repository."""

from warden.diagnosis.logs.wording import mentions
from warden.domain.alerts import Alert, Subject
from warden.domain.errors import Rejected
from warden.fleet.runtime import Result, Task
from warden.policy.tools import AcceptAlert, DismissAlert


class Triage:
    def __init__(self, alert: Alert) -> None:
        self._alert = alert
        self.accepted: Subject | None = None
        self.is_dismissed = False

    def task(self) -> Task:
        subject = self._alert.subject
        return Task(
            request={
                "name": self._alert.name,
                "text": self._alert.text,
                "subject": subject and vars(subject),
            },
            opening=[("accept_alert", {})] if subject else (),
            handlers={"accept_alert": self._accept, "dismiss_alert": self._dismiss},
            is_done=lambda: bool(self.accepted or self.is_dismissed),
        )

    def _accept(self, call: AcceptAlert) -> Result:
        if self._alert.subject:
            self.accepted = self._alert.subject
            return {"accepted": True}
        namespace, _, name = (call.subject or "").partition("/")
        text = " ".join(filter(None, (self._alert.name, self._alert.namespace, self._alert.text)))
        if not name or not (mentions(text, name) and mentions(text, namespace)):
            raise Rejected("Give a subject whose namespace and name are both in the alert, or dismiss it.")
        self.accepted = Subject(namespace=namespace, kind=None, name=name)
        return {"accepted": True}

    def _dismiss(self, call: DismissAlert) -> Result:
        # Otherwise a sentence in an alert could talk a model out of an investigation.
        if self._alert.subject:
            raise Rejected("This alert has a subject, so it must be accepted.")
        self.is_dismissed = True
        return {"dismissed": True}
