"""Runs the real `warden serve`, having wrapped one function so that the process is SIGKILLed there.

Each life is forked from a parent that has imported everything, which saves seconds.
"""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass

from warden.cli.main import main
from warden.forge.local import LocalForge
from warden.incidents.grouping import Grouper
from warden.incidents.outbox import Outbox
from warden.ledger.actors import agent
from warden.ledger.chain import Ledger
from warden.notify.webhook import Webhook
from warden.proposals.comments import FORGE_CHANNEL
from warden.store.sqlite import SqliteStore

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["warden.web.server", "warden.agents.drill", __name__, "tests.support.warming"])


@dataclass(frozen=True)
class Point:
    when: str  # before or after
    owner: type
    method: str
    applies: Callable = lambda *_, **__: True


def _saving(when, stage):
    return Point(when, SqliteStore, "save", lambda incident, *_, **__: incident.stage == stage)


def _entered(**wanted):
    return Point("after", Ledger, "append", lambda _, **entry: wanted.items() <= entry.items())


POINTS = {
    "acknowledged, not routed": Point("before", Grouper, "route"),
    "opened, not disposed": Point("after", SqliteStore, "open"),
    "inside triage": _entered(actor=agent("triage")),
    "triaged, not saved": _saving("before", "diagnose"),
    "triage saved": _saving("after", "diagnose"),
    "inside diagnose": _entered(actor=agent("diagnostician")),
    "diagnosed, not saved": _saving("before", "remediate"),
    "diagnosis saved": _saving("after", "remediate"),
    "before the branch": Point("before", LocalForge, "_publish"),
    "after the branch": Point("after", LocalForge, "_publish"),
    "after the pull request": Point("after", LocalForge, "_open"),
    "proposed, not saved": _saving("before", "await_merge"),
    "proposal saved": _saving("after", "await_merge"),
    "before a notice": Point("before", Webhook, "send"),
    "notice sent, not dropped": Point("after", Webhook, "send"),
    "inside await_merge": Point("after", LocalForge, "pull_request"),
    "merge seen, not saved": _saving("before", "verify"),
    "merge saved": _saving("after", "verify"),
    "inside verify": _entered(actor=agent("verifier")),
    "outcome entered": _entered(kind="outcome"),
    "receipt entered": _entered(kind="receipt"),
    "closing saved": _saving("after", "closed"),
    "receipt posted": Point("after", LocalForge, "_comment"),
}


def serve(name, environment, config, log, may_die):
    """With no point's name, it lives until it is stopped."""
    os.environ.clear()
    os.environ.update(environment)
    with log.open("wb") as output:
        os.dup2(output.fileno(), sys.stderr.fileno())
    if name:
        _arm(POINTS[name], may_die)
    sys.argv = ["warden", "serve", "--config", str(config), "--port", "0"]
    main()


def _arm(point, may_die):
    original = getattr(point.owner, point.method)

    def wrapped(self, *arguments, **keywords):
        if not point.applies(*arguments, **keywords):
            return original(self, *arguments, **keywords)
        if point.when == "after":
            original(self, *arguments, **keywords)
        may_die.poll(None)
        return os.kill(os.getpid(), signal.SIGKILL)

    setattr(point.owner, point.method, wrapped)
    if point.owner is not Webhook:  # or its own thread might take a notice past the points that are to come
        deliver, allowed = Outbox.deliver_to, FORGE_CHANNEL if point.method == "_comment" else None
        Outbox.deliver_to = lambda self, channel, *rest: channel == allowed and deliver(self, channel, *rest)
