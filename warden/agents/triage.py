"""The triage agent's task: accept an alert for investigation, or dismiss it.

It sees the alert's text, and nothing of the cluster or the repository. An alert that names its subject is
accepted by the opening call, so a model is asked only about one that doesn't. It may then name a subject, but
only one that the text mentions.
"""

from dataclasses import dataclass

from warden.agents.task import Result, Task
from warden.diagnosis.logs.wording import mentions
from warden.domain.alerts import Alert, Subject
from warden.domain.errors import Rejected
from warden.policy.tools import AcceptAlert, DismissAlert


@dataclass(frozen=True)
class Triaged:
    subject: Subject | None  # none if the alert was dismissed


class Triage:
    def __init__(self, alert: Alert) -> None:
        self._alert = alert
        self._answer: Triaged | None = None

    def task(self) -> Task[Triaged]:
        subject = self._alert.subject
        return Task(
            request={
                "name": self._alert.name,
                "text": self._alert.text,
                "subject": subject and vars(subject),
            },
            opening=[("accept_alert", {})] if subject else (),
            handlers={"accept_alert": self._accept, "dismiss_alert": self._dismiss},
            answer=lambda: self._answer,
        )

    def _accept(self, call: AcceptAlert) -> Result:
        if self._alert.subject:
            self._answer = Triaged(self._alert.subject)
            return {"accepted": True}
        namespace, _, name = (call.subject or "").partition("/")
        text = " ".join(filter(None, (self._alert.name, self._alert.namespace, self._alert.text)))
        if not name or not (mentions(text, name) and mentions(text, namespace)):
            raise Rejected("Give a subject whose namespace and name are both in the alert, or dismiss it.")
        self._answer = Triaged(Subject(namespace=namespace, kind=None, name=name))
        return {"accepted": True}

    def _dismiss(self, call: DismissAlert) -> Result:
        # Otherwise a sentence in an alert could talk a model out of an investigation.
        if self._alert.subject:
            raise Rejected("This alert has a subject, so it must be accepted.")
        self._answer = Triaged(None)
        return {"dismissed": True}
