"""What checkpoints, verifying and retention must do on any store. `connect` gives a new vault."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import tampering
from tests.support.store_contract import RACERS, race
from tests.support.tampering import INCIDENTS, LENGTH, TAMPERINGS, VICTIM, fill, new_key, signer
from warden.domain.errors import StorageError
from warden.ledger import checkpoints, retention
from warden.ledger.chain import Ledger
from warden.ledger.export import export_lines
from warden.ledger.selection import Selection
from warden.ledger.verification import VerificationResult, verify
from warden.store.calls import LABELS

KEY = new_key()
TRUSTED = [KEY.public]
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


def enter(chains, incident, *kinds):
    for kind in kinds:
        Ledger(chains).append(incident, actor="person:ada", kind=kind, body={})


def sign_long_ago(chains):
    return signer(chains, KEY, lambda: LONG_AGO).sign_new()


def expire(chains):
    return retention.remove_expired(signer(chains, KEY), TRUSTED, signed_before=LONG_AGO + timedelta(days=1))


def named(checkpoint, part="heads"):
    return sorted((head["incident"], head["position"]) for head in json.loads(checkpoint.content)[part])


class LedgerContract:
    @pytest.fixture
    def vault(self, connect):
        return connect()

    @pytest.fixture
    def chains(self, vault):
        return vault.chains

    @pytest.mark.parametrize("way", TAMPERINGS, ids=lambda way: way.name)
    def test_tampering_is_caught_and_located_even_after_another_checkpoint(self, vault, chains, way):
        pin = fill(chains, KEY)
        assert verify(chains, TRUSTED, pin) == VerificationResult(entries=len(INCIDENTS) * LENGTH, latest=pin)

        way.apply(vault)

        assert way.is_located(fault := verify(chains, TRUSTED).fault), fault
        signer(chains, KEY).sign_new()
        assert verify(chains, TRUSTED).fault == fault

    def test_only_a_pin_shows_a_rollback(self, vault, chains):
        pin = fill(chains, KEY)
        tampering.roll_back(vault)

        assert verify(chains, TRUSTED).fault is None
        assert verify(chains, TRUSTED, pin).fault == "checkpoint 3 is missing, and 3 was pinned"
        enter(chains, VICTIM, "outcome")
        signer(chains, KEY).sign_new()
        assert verify(chains, TRUSTED, pin).fault == "checkpoint 3 isn't the one that was pinned"

    def test_a_checkpoint_names_only_what_grew(self, chains):
        pin = fill(chains, KEY)
        assert signer(chains, KEY).sign_new() == pin

        enter(chains, VICTIM, "flag", "outcome")
        assert verify(chains, TRUSTED).uncovered == 2
        signer(chains, KEY).sign_new()

        assert named(chains.last_checkpoint()) == [(VICTIM, LENGTH + 2)]
        assert verify(chains, TRUSTED, pin).uncovered == 0

    def test_a_backlog_takes_several_checkpoints(self, chains, monkeypatch):
        monkeypatch.setattr(checkpoints, "_MOST_HEADS", 2)
        for incident in "abcde":
            enter(chains, incident, "outcome")

        pin = signer(chains, KEY).sign_new()

        assert (pin.number, verify(chains, TRUSTED)) == (3, VerificationResult(entries=5, latest=pin))

    def test_an_entry_written_during_a_checkpoint_is_left_for_the_next(self, chains):
        def clock():
            enter(chains, "a", "outcome")
            return LONG_AGO

        enter(chains, "a", "flag")
        signer(chains, KEY, clock).sign_new()

        assert [(head.incident, head.position) for head in chains.unsigned_heads(9)] == [("a", 2)]

    def test_replicas_that_write_and_sign_at_once_make_one_sound_ledger(self, connect, chains):
        def act(own, number):
            enter(own.chains, f"incident-{number % 2}", "flag")
            signer(own.chains, KEY).sign_new()

        race(connect, act)

        assert replace(verify(chains, TRUSTED), latest=None) == VerificationResult(entries=RACERS)

    @pytest.mark.parametrize("label", LABELS)
    def test_a_label_that_would_hide_a_denial_from_a_search_is_caught(self, vault, chains, label):
        fill(chains, KEY)
        denial = chains.of_incident(VICTIM)[2]

        vault.put(denial, **{label: None if label == "turn" else "another"})

        assert verify(chains, TRUSTED).fault.startswith(f"entry 3 of {VICTIM} was relabelled")

    def test_a_memory_that_is_hidden_from_the_lists_is_caught(self, vault, chains):
        enter(chains, "memory-1", "belief")

        vault.delete_head("memory-1")

        assert "hides that memory" in verify(chains, TRUSTED).fault

    def test_retention_removes_only_old_closed_chains_and_leaves_the_ledger_sound(self, chains, monkeypatch):
        monkeypatch.setattr(retention, "_ENTRIES_IN_A_COMMIT", 2)
        for incident in ("old", "older", "reopened"):
            enter(chains, incident, "outcome", "receipt")
        enter(chains, "open", "outcome")
        pin = sign_long_ago(chains)
        enter(chains, "recent", "receipt")
        signer(chains, KEY).sign_new()
        enter(chains, "reopened", "outcome")

        assert (expire(chains), expire(chains)) == (2, 0)

        assert {link.incident for link in chains.links()} == {"open", "recent", "reopened"}
        assert [named(each, "removed") for each in chains.checkpoints(2)] == [[("old", 2)], [("older", 2)]]
        assert replace(verify(chains, TRUSTED, pin), latest=None) == VerificationResult(
            entries=5, uncovered=1, removed=2
        )

    def test_retention_keeps_a_memory_even_if_someone_closed_it(self, chains):
        of_people = ("facts", "kill-switch", "silences", "verifications", "acknowledgements")
        for chain in ("memory-1", "drill-1", *of_people):
            enter(chains, chain, "receipt")
        pin = sign_long_ago(chains)

        assert (expire(chains), verify(chains, TRUSTED)) == (0, VerificationResult(entries=7, latest=pin))

        signer(chains, KEY).remove([head for head, _ in chains.closed_heads() if head.incident == "memory-1"])
        assert verify(chains, TRUSTED).fault == "checkpoint 2 removed memory-1, which retention keeps"

    def test_retention_does_not_sign_away_the_traces_of_tampering(self, vault, chains):
        enter(chains, "a", "deny", "outcome", "receipt")
        sign_long_ago(chains)
        vault.delete("a", 1)

        assert (expire(chains), verify(chains, TRUSTED).fault) == (0, "entry 1 of a is missing")

    def test_retention_believes_no_date_that_a_stranger_signed(self, chains):
        enter(chains, "a", "receipt")
        signer(chains, new_key(), lambda: LONG_AGO).sign_new()

        assert (expire(chains), len(chains.of_incident("a"))) == (0, 1)

    def test_a_chain_that_grows_is_not_removed(self, chains):
        enter(chains, "a", "receipt")
        pin = sign_long_ago(chains)
        ((head, _),) = chains.closed_heads()
        enter(chains, "a", "outcome")

        assert not signer(chains, KEY).remove([head])
        assert verify(chains, TRUSTED) == VerificationResult(entries=2, uncovered=1, latest=pin)

    def test_retention_during_a_reading_is_not_taken_for_tampering(self, chains, monkeypatch):
        def overtaken():
            expire(chains)
            return links()

        links = chains.labelled_links
        monkeypatch.setattr(chains, "labelled_links", overtaken)
        enter(chains, "a", "receipt")
        sign_long_ago(chains)
        assert replace(verify(chains, TRUSTED), latest=None) == VerificationResult(removed=1)

        enter(chains, "b", "receipt")
        sign_long_ago(chains)
        with pytest.raises(StorageError, match="during the export"):
            list(export_lines(chains, Selection(), KEY, LONG_AGO))
