"""What the kill switch must do on any store. `connect` gives a new store and ledger on the same data."""

from contextlib import suppress
from datetime import UTC, datetime

import pytest

from tests.support.store_contract import RACERS, race
from warden.domain.errors import HaltUnseen, StorageError
from warden.ledger.halts import halts_of
from warden.oversight import switch


def halt(store, ledger, by, reason=""):
    return switch.halt(lambda: store, lambda: ledger, by=by, reason=reason, now=datetime.now(UTC))


def said(halts):
    return [(each.by, each.reason) for each in halts.every] if halts else []


def down(*_, **__):
    raise StorageError("It is down.")


class SwitchContract:
    @pytest.fixture
    def both(self, connect):
        return connect()

    def test_a_halt_outlives_the_stores_copy_and_can_still_be_lifted(self, both):
        halt(*both, "on-call", "A leak")
        both[0].set_mark("halt", None)

        halts = halts_of(*both)
        assert said(halts) == [("on-call", "A leak")]
        switch.resume(*both, by="lead", seen=halts.id)
        assert halts_of(*both) is None

    @pytest.mark.parametrize(("place", "write"), [(0, "set_mark"), (1, "append")])
    def test_either_copy_is_enough(self, both, monkeypatch, place, write):
        with monkeypatch.context() as patch:
            patch.setattr(both[place], write, down)
            with pytest.raises(StorageError, match="Warden is halted, but"):
                halt(*both, "on-call", "A leak")

        assert said(halts_of(*both)) == [("on-call", "A leak")]
        switch.resume(*both, by="on-call", seen=None)
        (lifted,) = both[1].of_incident("kill-switch")[-1].body["lifted"]
        assert (lifted["by"], lifted["reason"]) == ("on-call", "A leak")

    def test_a_halt_that_nothing_took_is_not_called_one(self):
        with pytest.raises(StorageError, match="could not be stored"):
            switch.halt(down, down, by="on-call", reason="", now=datetime.now(UTC))

    def test_a_ledger_that_cannot_be_read_is_not_taken_for_a_resume(self, both, monkeypatch):
        monkeypatch.setattr(both[1].chains, "last", down)

        with pytest.raises(StorageError):
            halts_of(*both)

    def test_a_second_halt_is_added_to_the_first_and_a_repeat_adds_nothing(self, both):
        first = halt(*both, "on-call", "A leak")
        assert halt(*both, "on-call", "A leak") == first

        second = halt(*both, "lead", "A freeze")

        assert said(second) == [("on-call", "A leak"), ("lead", "A freeze")]
        assert (halts_of(*both), second.first) == (second, first.first)
        assert len(both[1].of_incident("kill-switch")) == 2

    def test_a_resume_lifts_only_what_was_seen(self, both):
        earlier = halt(*both, "on-call", "A leak")
        switch.resume(*both, by="on-call", seen=None)
        again = halt(*both, "on-call", "A leak")
        for by, seen in (("on-call", earlier.id), ("lead", None), ("on-call", "")):
            with pytest.raises(HaltUnseen, match="A leak"):
                switch.resume(*both, by=by, seen=seen)

        latest = halt(*both, "on-call", "Another leak")
        for seen in (again.id, None):
            with pytest.raises(HaltUnseen, match="Another leak"):
                switch.resume(*both, by="on-call", seen=seen)

        assert switch.resume(*both, by="lead", seen=latest.id) == latest
        assert (halts_of(*both), both[0].marks("halt")) == (None, {})

    @pytest.mark.parametrize(("place", "write"), [(1, "append"), (0, "set_mark")])
    def test_a_halt_that_comes_during_a_resume_stays(self, both, connect, monkeypatch, place, write):
        seen, real = halt(*both, "on-call", "A leak").id, getattr(both[place], write)

        def overtaken(*arguments, **options):
            halt(*connect(), "lead", "A freeze")
            return real(*arguments, **options)

        monkeypatch.setattr(both[place], write, overtaken)
        with suppress(HaltUnseen):
            switch.resume(*both, by="on-call", seen=seen)

        assert said(halts_of(*both))[-1] == ("lead", "A freeze")

    def test_racing_halts_are_all_kept(self, both, connect):
        race(connect, lambda own, number: halt(*own, f"person-{number}"))

        assert len(halts_of(*both).every) == RACERS

    def test_a_damaged_record_is_a_halt_that_a_person_can_lift(self, both):
        both[0].set_mark("halt", "{")

        halts = halts_of(*both)
        assert "damaged record" in str(halts)
        switch.resume(*both, by="lead", seen=halts.id)
        assert halts_of(*both) is None
