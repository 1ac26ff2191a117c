"""Checks each estate when `warden serve` starts, and then runs the HTTP server."""

import logging
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

from warden.assembly.auth import RouteAuth
from warden.assembly.estates import naming_estate_in_errors
from warden.assembly.service import Service
from warden.domain.errors import ClusterError, RepositoryError
from warden.investigation.estate import Estate
from warden.web.app import create_app
from warden.web.listening import url_of
from warden.web.stopping import StoppableServer

_log = logging.getLogger(__name__)


def check_estates(service: Service) -> None:
    """A mistake in the settings stops the start. An estate that is only down must not stop the others."""

    def check(estate: Estate) -> None:
        try:
            with naming_estate_in_errors(estate.name, among=len(service.fleet.estates)):
                service.reconciler.check_credential(estate)
                estate.gitops.head()
        except (ClusterError, RepositoryError) as error:
            _log.warning("Estate %s can't be read, so its alerts will wait. %s", estate.name, error)
        if estate.forge is None:
            _log.warning(
                "Estate %s opens no pull requests: that needs a forge and its namespaces.", estate.name
            )

    with ThreadPoolExecutor(len(service.fleet.estates)) as pool:
        list(pool.map(check, service.fleet.estates.values()))


def run(service: Service, listener: socket.socket, checks: RouteAuth) -> None:
    # A reply takes the interpreter's lock many times, and each time would wait 5 ms behind an investigation.
    sys.setswitchinterval(0.0002)
    server = StoppableServer(create_app(service, checks), service.reconciler.stopping)
    _log.info("Listening on %s with engine %s", url_of(listener), service.fleet.engine.name)
    server.run([listener])
