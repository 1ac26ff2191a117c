"""What memory must do on any store. `connect` gives new chains on the same data."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from tests.support.recorded_shop import WORKLOAD
from tests.support.store_contract import race
from warden.domain.beliefs import RANK_OF, Belief, Claim, Influence, Origin, Rank
from warden.domain.errors import BadInput
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.memory.decisions import decide
from warden.memory.memory import Memory
from warden.memory.rewind import rewind

NOW = datetime(2026, 5, 3, tzinfo=UTC)
FIELD = "ConfigMap/settings CODEC"
MOST = {
    Origin.ALERT: Influence.INFORM,
    Origin.LOG: Influence.INFORM,
    Origin.AGENT: Influence.INFORM,
    Origin.TOOL: Influence.SUPPRESS,
    Origin.REVIEW: Influence.SUPPORT,
    Origin.OPERATOR: Influence.SUPPORT,
}


def remember(memory, origin, claim=Claim.FIXED, ceiling=Influence.INFORM, **changes):
    belief = Belief(
        estate="default",
        workload=WORKLOAD,
        claim=claim,
        about=(FIELD,),
        text="Some words",
        origin=origin,
        rank=RANK_OF[origin],
        ceiling=ceiling,
        seen=NOW,
        until=NOW + timedelta(hours=1),
        incident="first",
        pull_request=41,
    )
    actor = actors.person("ada") if origin is Origin.OPERATOR else actors.FLEET
    return memory.remember(replace(belief, **changes), actor=actor)


def history_in(memory):
    return memory.of_service("default", WORKLOAD)


class MemoryContract:
    @pytest.fixture
    def memory(self, connect):
        return Memory(Ledger(connect()))

    def test_a_belief_that_claims_too_much_is_refused_with_nothing_written(self, memory):
        claims = {Influence.SUPPRESS: Claim.KNOWN, Influence.SUPPORT: Claim.FIXED}
        for origin, ceiling in product(Origin, claims):
            if ceiling.exceeds(MOST[origin]):
                with pytest.raises(BadInput, match=f"can't {ceiling}"):
                    remember(memory, origin, claims[ceiling], ceiling)
        with pytest.raises(BadInput, match="can't be confirmed"):
            remember(memory, Origin.LOG, rank=Rank.CONFIRMED)
        with pytest.raises(BadInput, match="can't support"):
            remember(memory, Origin.OPERATOR, Claim.NOTE, Influence.SUPPORT)

        assert list(memory.ledger.chains.links()) == []

    def test_an_agent_cannot_speak_for_a_tool_a_review_or_a_person(self, memory):
        for origin in (Origin.TOOL, Origin.REVIEW, Origin.OPERATOR):
            with pytest.raises(BadInput, match=r"Only Warden's own code|must come from a person"):
                memory.remember(remember(memory, origin), actor=actors.agent("diagnostician"))

    def test_recall_filters_on_the_rank_the_ceiling_and_the_time(self, memory):
        heard = remember(memory, Origin.LOG)
        seen = remember(memory, Origin.TOOL, Claim.KNOWN, Influence.SUPPRESS)
        noted = remember(memory, Origin.OPERATOR, Claim.NOTE)
        merged = remember(memory, Origin.REVIEW, ceiling=Influence.SUPPORT, until=None)
        history = history_in(memory)

        assert history.recall(Influence.INFORM, NOW) == [merged, noted, seen, heard]
        assert history.recall(Influence.SUPPRESS, NOW) == [merged, seen]
        assert history.recall(Influence.SUPPRESS, NOW + timedelta(hours=1)) == [merged]
        assert history.recall(Influence.SUPPORT, NOW) == [merged]
        assert memory.of_service("staging", WORKLOAD).held == []

    def test_a_contradiction_is_settled_in_the_entry_that_raises_it(self, memory):
        remember(memory, Origin.REVIEW, ceiling=Influence.SUPPORT)
        remember(memory, Origin.REVIEW, Claim.REJECTED, incident="second")
        assert remember(memory, Origin.LOG).standing == "overruled"

        history = history_in(memory)
        assert [each.standing for each in history.beliefs.values()] == [
            "replaced",
            "held",
            "overruled",
        ]
        assert history.position == 3

    def test_racing_contradictions_leave_one_side_standing(self, connect):
        def contradict(chains, turn):
            claim = (Claim.FIXED, Claim.REJECTED)[turn % 2]
            return remember(Memory(Ledger(chains)), Origin.REVIEW, claim, incident=f"incident-{turn}")

        written = race(connect, contradict)

        history = history_in(Memory(Ledger(connect())))
        assert {*history.beliefs} == {each.id for each in written} and history.position == len(written)
        assert len({each.claim for each in history.held}) == 1

    def test_a_repeated_step_writes_its_lesson_once(self, memory):
        assert remember(memory, Origin.TOOL, Claim.KNOWN) == remember(memory, Origin.TOOL, Claim.KNOWN)
        assert history_in(memory).position == 1

    def test_a_log_cannot_bring_back_what_a_person_revoked(self, memory):
        memory.revoke(remember(memory, Origin.LOG).id, person="ada", reason="Untrue")

        assert remember(memory, Origin.LOG, incident="second").standing == "revoked"
        assert history_in(memory).held == []

    def test_confirming_replaces_a_belief_with_one_in_the_person_s_name(self, memory):
        confirmed = memory.confirm(remember(memory, Origin.LOG, until=None).id, person="ada", now=NOW)

        assert history_in(memory).held == history_in(memory).recall(Influence.SUPPORT, NOW) == [confirmed]
        assert confirmed.by == "person:ada"

    @pytest.mark.parametrize("used", ["the first id", "the confirmation's id"])
    def test_a_confirmed_belief_is_one_belief_under_either_id(self, memory, used):
        first = remember(memory, Origin.TOOL, Claim.KNOWN, Influence.SUPPRESS)
        decide(memory.ledger, history_in(memory), "before", "duplicate", {"failure": FIELD}, NOW)
        confirmed = memory.confirm(first.id, person="on-call", now=NOW)
        decide(memory.ledger, history_in(memory), "after", "duplicate", {"failure": FIELD}, NOW)
        named = first.id if used == "the first id" else confirmed.id

        assert memory.everything()[0] == [memory.belief(named)] == [confirmed]
        replays = [(each.incident, each.would_change) for each in rewind(memory, named).decisions]
        assert replays == [("after", True), ("before", True)]

        memory.revoke(named, person="lead", reason="It matters")

        assert history_in(memory).held == []
        for each in (first.id, confirmed.id):
            with pytest.raises(BadInput, match="was revoked"):
                memory.confirm(each, person="on-call", now=NOW)
            with pytest.raises(BadInput, match="already revoked"):
                memory.revoke(each, person="on-call", reason="Again")

    def test_of_people_who_confirm_at_once_only_one_does(self, memory, connect):
        first = remember(memory, Origin.TOOL, Claim.KNOWN, Influence.SUPPRESS)

        def confirm(chains, turn):
            with suppress(BadInput):
                now = NOW + timedelta(seconds=turn)
                return Memory(Ledger(chains)).confirm(first.id, person=f"person-{turn}", now=now)

        (confirmed,) = filter(None, race(connect, confirm))

        assert history_in(memory).held == [confirmed]

    def test_a_belief_that_lost_and_was_then_confirmed_is_still_one_belief(self, memory):
        remember(memory, Origin.REVIEW, Claim.REJECTED)
        overruled = remember(memory, Origin.LOG)
        assert memory.confirm(overruled.id, person="on-call", now=NOW).standing == "held"

        memory.revoke(overruled.id, person="lead", reason="Untrue")

        assert history_in(memory).held == []

    def test_a_note_that_is_added_again_after_its_revocation_is_a_new_belief(self, memory):
        def note():
            return memory.note("default", WORKLOAD, "Ask first", person="on-call", now=NOW)

        memory.revoke(note().id, person="lead", reason="No need")

        assert (note().standing, note().earlier_ids) == ("held", ())

    def test_a_replica_reads_only_what_another_has_added(self, memory, connect, monkeypatch):
        for number in range(3):
            remember(memory, Origin.TOOL, Claim.KNOWN, incident=f"incident-{number}")
        before, read, of_incident = history_in(memory), [], memory.ledger.chains.of_incident
        added = remember(Memory(Ledger(connect())), Origin.LOG)

        def watched(*asked):
            read.extend(link.position for link in of_incident(*asked))
            return of_incident(*asked)

        monkeypatch.setattr(memory.ledger.chains, "of_incident", watched)

        assert (history_in(memory).held, read) == ([added, *before.held], [3, 4])

    def test_every_service_is_listed(self, memory):
        written = [remember(memory, Origin.LOG, workload=f"shop/Job/{name}") for name in "abc"]
        memory.ledger.append("memorial", actor=actors.FLEET, kind="outcome", body={})

        beliefs, damage = memory.everything()

        assert ({*beliefs}, damage) == ({*written}, [])
