"""Alerts, merges, closes, late applies, second faults, halts and crashes, in a random order.

The product's own code runs on real git and SQLite, with the local forge and a simulated cluster. A crash can
come just before or after any write: to the store, the ledger, the forge or a channel. For more seeds:

    INTERLEAVING_SEEDS=300 pytest tests/unit/incidents/test_interleavings.py
"""

import os
import random
from collections import Counter

import pytest

from tests.support.fault_injection import Crash
from tests.support.forge_git import git
from tests.support.recorded_shop import BAD_URL, ERROR, GOOD_URL
from tests.support.world import APPLY, BAD_POOL, BETTER_URL, OUTAGE, POLL, WINDOW, Inbox, World
from warden.auditor.audit import audit
from warden.auditor.keys import Trust
from warden.domain.incidents import Stage
from warden.forge.local import LocalForge
from warden.forge.proposing import Unanswered
from warden.ledger.chain import Ledger
from warden.oversight import switch
from warden.store.sqlite import SqliteStore

SEEDS, MOVES = int(os.environ.get("INTERLEAVING_SEEDS", "8")), 24
FORGE_WRITES = ("_publish", "_open", "_comment", "_close")
WRITES = {
    LocalForge: FORGE_WRITES,
    SqliteStore: ("open", "save", "dispose", "reserve_pull_request", "set_mark", "put_notice", "drop_notice"),
    Ledger: ("append",),
    Inbox: ("send",),
}
FAULTS = [{"CATALOG_URL": BAD_URL}, {"POOL_SIZE": "four"}, {"POOL_SIZE": "four"}]
WORDS_OF = {ERROR: "bad address", BAD_POOL: "POOL_SIZE", OUTAGE: "connection refused"}
# Each of these tells a person that the failure is theirs now.
HANDED_OVER = ("escalated", "failed", "rejected", "expired")


class Run:
    def __init__(self, folder, seed, monkeypatch):
        self.random, self.world = random.Random(seed), World(folder)
        self.is_halted = self.is_dead = False
        self.mishap, self.countdown, self.waits_for_the_forge = None, 0, False
        self.written, self.written_while_halted = [], []
        self.before_recovery = set()  # the incidents that were diagnosed before web was last seen well
        self.told_before_recovery = 0
        for owner, methods in WRITES.items():
            for method in methods:
                monkeypatch.setattr(owner, method, self._watched(method, getattr(owner, method)))

    def move(self):
        """Somebody does something, and then Warden does, perhaps with a mishap."""
        world, has_open = self.world, any(each.state == "open" for each in self.world.pull_requests)
        weights = {
            self.merge: 6 if has_open else 0,
            self.close: 1 if has_open else 0,
            world.apply: 3 if world.is_behind_git else 0,
            self.commit_a_fault: 1 if world.error else 6,
            self.commit_something_else: 2,
            self.ail: 2 if world.ailment else 1,
            self.throw_the_switch: 8 if self.is_halted else 0.5,
            self.do_nothing: 2,
        }
        (move,) = self.random.choices(list(weights), list(weights.values()))
        self._tell(f"{move.__name__} {move() or ''}")
        self.act(self.random.choice([self.world.alert, self.world.sweep, self.wait, self.wait]))
        self.check_nothing_is_doubled()
        assert not self.written_while_halted
        if not self.is_halted and self.random.random() < 0.35:
            self.settle()

    def merge(self):
        number = self._an_open_pull_request()
        if self.world.error == BAD_POOL and self.random.random() < 0.6:
            self.world.ail(BAD_POOL)  # so the fix won't help, and earns a revert
        return number, self.world.merge(number), self._perhaps_apply(), self.world.ailment

    def close(self):
        self.world.close(number := self._an_open_pull_request())
        return number

    def commit_a_fault(self):
        self.world.commit(**(fault := self.random.choice(FAULTS)))
        return fault, self._perhaps_apply()

    def commit_something_else(self):
        fixes = [{"CATALOG_URL": GOOD_URL}, {"CATALOG_URL": BETTER_URL}, {"POOL_SIZE": "small"}]
        self.world.commit(**(fix := self.random.choice([*fixes, {}])))
        return fix, self._perhaps_apply()

    def do_nothing(self):
        pass

    def ail(self):
        self.world.ail(None if self.world.ailment else self.random.choice([ERROR, OUTAGE]))
        return self.world.ailment

    def throw_the_switch(self):
        fleet = self.world.fleet
        self.is_halted = not self.is_halted
        if self.is_halted:
            switch.halt(
                lambda: fleet.store, lambda: fleet.ledger, by="ana", reason="Wait", now=self.world.now
            )
        else:
            switch.resume(fleet.store, fleet.ledger, by="ana", seen=None)
        return "halted" if self.is_halted else "resumed"

    def wait(self):
        self.world.wait(self.random.choice([POLL, WINDOW + 2 * POLL, APPLY + 2 * POLL]))

    def act(self, action):
        self.mishap = self.random.choice([None, None, "crash", "crash", "crash", "halt", "lost reply"])
        self.waits_for_the_forge = self.mishap != "halt" and self.random.random() < 0.7
        self.countdown = self.random.randrange(10 if self.waits_for_the_forge else 60)
        self.world.pass_time(1)
        try:
            action()
        except* Crash:
            self.is_dead = False
            self.world.start()
        self.mishap = None
        self._tell(f"  {action.__name__}")

    def settle(self):
        """Warden is left in peace for a sweep, and must then have caught up."""
        world = self.world
        world.pass_time(2 * POLL)  # the longest pause before a step is tried again
        diagnosed = {each.id for each in world.incidents if each.diagnosis}
        assert not world.sweep().errors
        self._tell("  settled")
        if world.error is None:
            self.before_recovery |= diagnosed
            self.told_before_recovery = len(world.inbox.reports)
        else:
            self.check_the_failure_is_answered_for()
        self.check_nothing_is_doubled()
        self.check_every_write_is_recorded()
        assert not [each.reason for each in world.incidents if each.outcome == "failed"]

    def finish(self):
        if self.is_halted:
            self.throw_the_switch()
        self.world.pass_time(300)  # the longest pause between two polls
        self.settle()
        self.settle()
        self.check_every_pull_request_is_followed()
        findings = audit(self.world.export(), Trust())
        assert (findings.is_sound, findings.faults, findings.unsettled) == (True, [], [])

    def check_the_failure_is_answered_for(self):
        """A person has been told of this error since web was last well, or an open incident has seen it."""
        world, words = self.world, WORDS_OF[self.world.error]
        recent = world.inbox.reports[self.told_before_recovery :]
        is_told = any(
            words in repr((each["evidence"], each["verification"]))
            for each in recent
            if each["outcome"] in HANDED_OVER
        )
        # One from before the recovery counts only for what it reads of its own change now.
        is_followed = any(
            words in repr(each.verification if each.id in self.before_recovery else each)
            for each in world.incidents
            if each.stage is not Stage.CLOSED
        )
        assert is_told or is_followed, f"Nobody answers for {world.error}"

    def check_nothing_is_doubled(self):
        changes = Counter(self._change(each) for each in self.world.pull_requests if each.state == "open")
        assert all(times == 1 for times in changes.values()), f"A pull request is doubled: {changes}"
        comments = [arguments for method, arguments in self.written if method == "_comment"]
        assert len(comments) == len(set(comments))

    def check_every_write_is_recorded(self):
        world, urls = self.world, {each.number: each.url for each in self.world.pull_requests}
        held = {pull.url for each in world.incidents for pull in (each.pull_request, each.revert) if pull}
        assert {each["pull_request"] for each in world.entries("effect")} == held == set(urls.values())
        comments = [(each["pull_request"], each["text"]) for each in world.entries("comment")]
        withdrawals = [each["pull_request"] for each in world.entries("withdrawal")]
        for method, arguments in self.written:
            if method == "_comment":
                assert (urls[arguments[0]], arguments[1]) in comments
            elif method == "_close":
                assert withdrawals.count(urls[arguments[0]]) == 1

    def check_every_pull_request_is_followed(self):
        for pull in self.world.pull_requests:
            holders = [
                (each, held)
                for each in self.world.incidents
                for held in (each.pull_request, each.revert)
                if held and held.url == pull.url
            ]
            assert {held.state for _, held in holders} == {pull.state}
            assert pull.state != "open" or any(each.stage is not Stage.CLOSED for each, _ in holders)

    def _an_open_pull_request(self):
        return self.random.choice([each.number for each in self.world.pull_requests if each.state == "open"])

    def _perhaps_apply(self):
        if self.random.random() < 0.3:
            return "not applied"
        self.world.apply()
        return "applied"

    def _tell(self, what):
        """The run's story, which pytest shows if it fails."""
        states = [f"{each.stage}/{each.outcome}" for each in self.world.incidents[-5:]]
        print(f"{self.world.now:%H:%M:%S} {what}", states)  # noqa: T201

    def _change(self, pull):
        diff = git(self.world.shop.bare(), "show", "--format=", "--unified=0", pull.head)
        return tuple(line for line in diff.splitlines() if line.startswith(("+ ", "- ")))

    def _watched(self, method, original):
        def watched(owner, *arguments, **keywords):
            if method in FORGE_WRITES:
                self.waits_for_the_forge = False
                if self.is_halted:
                    self.written_while_halted.append(method)
            self._perhaps_a_mishap(method, may_halt=False)
            result = original(owner, *arguments, **keywords)
            if method in FORGE_WRITES:
                self.written.append((method, arguments))
            # A write that has passed its last look at the switch is under way, and no halt can stop it.
            is_under_way = method in (*FORGE_WRITES, "set_mark") or keywords.get("kind") == "comment"
            self._perhaps_a_mishap(method, may_halt=not is_under_way)
            return result

        return watched

    def _perhaps_a_mishap(self, method, may_halt):
        if self.is_dead:  # a dead process writes nothing on its way out
            raise Crash
        if self.mishap is None or self.waits_for_the_forge:
            return
        self.countdown -= 1
        can_happen = {"crash": True, "halt": may_halt, "lost reply": method in FORGE_WRITES}[self.mishap]
        if self.countdown >= 0 or not can_happen:
            return
        mishap, self.mishap = self.mishap, None
        self._tell(f"  {mishap} at {method}")
        if mishap == "crash":
            self.is_dead = True
            raise Crash
        if mishap == "lost reply":
            raise Unanswered("The forge didn't answer.")
        if not self.is_halted:
            self.throw_the_switch()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_order_of_events_hides_a_failure_or_a_write(tmp_path, monkeypatch, seed):
    run = Run(tmp_path, seed, monkeypatch)
    run.act(run.world.alert)
    for _ in range(MOVES):
        run.move()
    run.finish()
