"""An incident taken one step at a time, on a clock that the test moves."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tests.support.storage import put
from warden.alerts.subjects import parse_subject
from warden.domain.alerts import Alert
from warden.domain.incidents import Stage
from warden.incidents.outbox import Outbox
from warden.incidents.steps.advance import advance
from warden.investigation.alert_groups import AlertGroup, new_incident


def page(incident):
    """The local forge's pull request, with its comments."""
    return Path(url2pathname(urlsplit(incident.pull_request.url).path)).read_text()


class Stepper:
    def __init__(self, fleet):
        self.offset = timedelta()
        self.fleet = replace(fleet, clock=lambda: datetime.now(UTC) + self.offset)
        (self.estate,) = fleet.estates.values()

    def open(self, workload):
        alert = Alert(
            key=workload, status="firing", name="KubePodCrashLooping", subject=parse_subject(workload)
        )
        incident = new_incident(
            alert, self.estate, AlertGroup(key=workload), engine="rules", now=self.fleet.clock()
        )
        put(self.fleet.store, incident)
        return incident

    def step(self, incident):
        put(self.fleet.store, after := advance(self.fleet, incident))
        outbox = Outbox(fleet=self.fleet, lease_term=timedelta(minutes=1))
        for notice in outbox.notices(incident, after):
            self.fleet.store.put_notice(notice)
        outbox.deliver_due()
        return after

    def until(self, incident, stage):
        """Stops early where it closes, or has to wait."""
        incident = self.step(incident)
        while incident.stage not in (stage, Stage.AWAIT_MERGE, Stage.CLOSED):
            incident = self.step(incident)
        return incident

    def diagnosed(self, workload):
        return self.until(self.open(workload), Stage.REMEDIATE)

    def proposed(self, workload):
        return self.until(self.open(workload), Stage.AWAIT_MERGE)

    def wait(self, incident, seconds, every=60):
        for _ in range(seconds // every):
            if incident.stage is not Stage.CLOSED:
                incident = self.step(incident)
                self.offset += timedelta(seconds=every)
        return incident

    def entries(self, incident, kind):
        return [each.body for each in self.fleet.ledger.of_incident(incident.id) if each.kind == kind]
