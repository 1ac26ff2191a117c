"""The state of Warden itself: its engine, store, connections and kill switch."""

from pydantic import BaseModel

from warden.assembly.service import Service
from warden.common.disk import disk_fault
from warden.incidents.connections import Connection, connections
from warden.ledger.actors import ASSISTANT
from warden.settings import home
from warden.store.marks import Halt


class EstateStatus(BaseModel):
    name: str
    namespaces: list[str]  # none means any
    cluster: str  # live or recorded
    forge: str | None  # None where it opens no pull requests


class Status(BaseModel):
    engine: str
    models: list[str]
    store: str
    estates: list[EstateStatus]
    connections: list[Connection]
    halted: bool
    halt: Halt | None  # the first since the last resume
    later_halts: list[Halt]
    halt_id: str | None  # of them all, for a resume to name
    alerts_received: int
    disk_fault: str | None


def status(service: Service) -> Status:
    """Of the objects that are running, which may differ from a settings file that has been edited since."""
    fleet, halts = service.fleet, service.fleet.halts()
    agents = {agent for estate in fleet.estates.values() for agent in estate.rules.manifests} - {ASSISTANT}
    return Status(
        engine=fleet.engine.name,
        models=sorted(set(map(fleet.engine.model_name, agents))) if fleet.engine.is_metered else [],
        store=fleet.store.name,
        estates=[
            EstateStatus(
                name=each.name,
                namespaces=list(each.namespaces),
                cluster=each.cluster.evidence_kind,
                forge=each.forge.kind if each.forge else None,
            )
            for each in fleet.estates.values()
        ],
        connections=connections(fleet),
        halted=halts is not None,
        halt=halts.first if halts else None,
        later_halts=list(halts.every[1:]) if halts else [],
        halt_id=halts.id if halts else None,
        alerts_received=fleet.store.alert_count(),
        disk_fault=disk_fault(home()),
    )
