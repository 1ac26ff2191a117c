"""What the gate asks of a write beyond the diff's limits, and what it records."""

from dataclasses import replace

import pytest

from tests.support import gates
from warden.domain.consequences import Ruling
from warden.domain.errors import CapReached, Stale, StorageError

WRITES = [("remediator", "propose_pull_request"), ("verifier", "propose_revert")]
REMOVAL = gates.patch(effects=(replace(gates.effect(), after={}),))


def decided(patch, write=WRITES[0], ledger=None, **options):
    ledger = ledger or gates.new_ledger()
    gate = gates.gate(ledger=ledger, patches=[patch], **options)
    return gate, gate.decide(*write, {"patch": patch.id}), ledger.of_incident("incident")


@pytest.mark.parametrize("write", WRITES)
def test_an_allowed_write_follows_its_undo_in_the_ledger(write):
    patch = gates.patch(effects=(gates.effect(old=3, new=2),))

    _, verdict, (undo, allow) = decided(patch, write)

    assert (verdict.consequence.ruling, undo.kind, allow.kind) == (Ruling.GATE, "undo", "allow")
    assert undo.body == {
        "patch": patch.id,
        "diff": patch.undo.diff,
        "original_digest": "d",
        "undone_digest": "d",
    }
    assert (allow.body["ruling"], allow.body["tier"]) == ("GATE", "T1")
    assert allow.body["reasons"] == ["Deployment web goes down from 3 to 2 replicas."]
    assert allow.body["patch"] == {
        "id": patch.id,
        "base": "0" * 40,
        "files": ["k8s/web.yaml"],
        "lines": 2,
        "bytes": 10,
    }


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize(
    ("patch", "rule", "ruling"),
    [
        (REMOVAL, "consequence", "BLOCK"),
        (replace(REMOVAL, changes_secrets=True), "diff", None),
        (gates.patch(undo=None), "undo", "ALLOW"),
        (gates.patch(undo=replace(gates.patch().undo, undone_digest="other")), "undo", "ALLOW"),
    ],
)
def test_a_denied_write_is_not_confirmed_and_records_no_undo(write, patch, rule, ruling):
    confirmed = []

    _, verdict, (entry,) = decided(patch, write, confirm_write=confirmed.append)

    assert (verdict.rule, verdict.call, confirmed) == (rule, None, [])
    assert (entry.kind, entry.body["ruling"], entry.body["patch"]["id"]) == ("deny", ruling, patch.id)


@pytest.mark.parametrize(("error", "rule"), [(Stale("It moved."), "stale"), (CapReached("open", 1), "cap")])
def test_a_withheld_write_stops_the_gate(error, rule):
    def confirm(patch):
        raise error

    gate, verdict, (entry,) = decided(gates.patch(), confirm_write=confirm)

    assert (verdict.call, gate.stopped, entry.kind, entry.body["rule"]) == (None, error, "deny", rule)


def test_a_write_whose_undo_cannot_be_recorded_is_denied(monkeypatch):
    ledger = gates.new_ledger()
    append = ledger.append

    def without_undos(incident, **entry):
        if entry["kind"] == "undo":
            raise StorageError("The disk is full.")
        append(incident, **entry)

    monkeypatch.setattr(ledger, "append", without_undos)

    _, verdict, (entry,) = decided(gates.patch(), ledger=ledger)

    assert (verdict.rule, entry.kind) == ("ledger", "deny")
