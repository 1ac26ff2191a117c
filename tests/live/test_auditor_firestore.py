"""Evidence: Google's emulator."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.emulators import PROJECT
from tests.support.recorded_shop import warden
from tests.support.tampering import TAMPERINGS, FirestoreVault, fill
from warden.auditor.command import main
from warden.ledger.chain import Ledger
from warden.ledger.keys import SigningKey, new_private_pem
from warden.memory.decisions import decide
from warden.memory.memory import Memory
from warden.store.firestore.documents import Documents


@pytest.mark.parametrize("tampering", TAMPERINGS, ids=lambda each: each.name)
def test_tampering_is_located_in_the_export(firestore, tampering, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("WARDEN_STORE", json.dumps(firestore))
    monkeypatch.setenv("LEDGER_KEY", pem := new_private_pem())
    monkeypatch.setenv("WARDEN_LEDGER__SIGNING_KEY", "env:LEDGER_KEY")
    vault = FirestoreVault(Documents(PROJECT, "(default)", firestore["prefix"]))
    fill(vault.chains, key := SigningKey(pem, "The test's key"))

    def audited():
        assert warden("ledger", "export", "--out", tmp_path / "out").exit_code == 0
        return main([str(tmp_path / "out"), "--key", key.public]), capsys.readouterr().out

    status, said = audited()
    assert status == 0 and "Entries: 15." in said, said

    tampering.apply(vault)

    status, said = audited()
    assert status == 1 and tampering.is_located(said), said


def test_an_incidents_export_brings_its_memory(firestore, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("WARDEN_STORE", json.dumps(firestore))
    belief = warden(
        "memory", "add", "shop/Deployment/web", "It works", "--fixed-by", "ConfigMap/a B"
    ).stdout.split()[0]
    ledger = Ledger(FirestoreVault(Documents(PROJECT, "(default)", firestore["prefix"])).chains)
    facts = {"options": {"c1": "ConfigMap/a B", "c2": "ConfigMap/a C"}}
    decide(ledger, Memory(ledger).of_belief(belief), "a", "suspect", facts, datetime.now(UTC))

    assert warden("ledger", "export", "--out", tmp_path / "out", "--incident", "a").exit_code == 0

    assert main([str(tmp_path / "out"), "--rewind", belief]) == 0
    assert "entry 1 of a, suspect: would change from c1" in capsys.readouterr().out
