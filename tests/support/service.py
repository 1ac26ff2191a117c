"""The service without its socket and its timers."""

from concurrent.futures import wait
from dataclasses import replace
from datetime import timedelta

from fastapi.testclient import TestClient

from warden.assembly.service import Service, build_service, build_sweep
from warden.incidents.dispatchers.foreground import Foreground
from warden.incidents.dispatchers.threads import Worker, run_logging_errors
from warden.oversight.ages import count_time
from warden.settings import Settings
from warden.web.app import create_app


def service_of(made):
    """A test may have built only the fleet."""
    return made if isinstance(made, Service) else build_service(Settings(), made)


def client_of(made):
    """Its worker runs only inside a `with` block."""
    return TestClient(create_app(service_of(made)), base_url="http://127.0.0.1")


def drain(made):
    """One tick of a new worker, and all the work that it starts."""
    worker = Worker(reconciler := service_of(made).reconciler)
    for estate in reconciler.fleet.estates:
        run_logging_errors("Routing", lambda estate=estate: worker.route(estate))
        wait(worker.schedule(estate))
    reconciler.outbox.deliver_due()


def sweep(service):
    foreground = Foreground(service.reconciler)
    swept = build_sweep(service.settings, service.reconciler, foreground).run()
    foreground.stop()
    return swept


def move_clock(made, **span):
    """That much time passes, for everything that was built on this fleet. Leases go by real time."""
    fleet = made.fleet if isinstance(made, Service) else made
    count_time(fleet.store, fleet.clock())  # as the sweeps before would have
    tick = fleet.store.tick
    fleet.store.tick = lambda: replace(now := tick(), seconds=now.seconds + timedelta(**span).total_seconds())
    jump_clock(fleet, **span)


def jump_clock(fleet, **span):
    """Only the wall clock moves."""
    clock = fleet.clock
    object.__setattr__(fleet, "clock", lambda: clock() + timedelta(**span))
