"""Evidence: Google's emulator."""

import json

import pytest

from tests.support.emulators import PROJECT
from tests.support.ledger_contract import LedgerContract, enter
from tests.support.recorded_shop import complaint, warden
from tests.support.tampering import FirestoreVault
from warden.ledger.keys import new_private_pem
from warden.settings import home
from warden.store.firestore.documents import Documents


@pytest.fixture
def connect(firestore):
    return lambda: FirestoreVault(Documents(PROJECT, "(default)", firestore["prefix"]))


class TestLedger(LedgerContract):
    pass


def test_nothing_is_signed_until_a_key_is_set_and_that_is_said(firestore, connect, monkeypatch, tmp_path):
    monkeypatch.setenv("WARDEN_STORE", json.dumps(firestore))
    enter(connect().chains, "a", "outcome")
    export = ("ledger", "export", "--out", tmp_path / "out")

    for result in (warden(*export), warden("ledger", "verify")):
        assert (result.exit_code, "Nothing in the ledger is being signed" in result.stderr) == (0, True)
    assert "Set `ledger.signing_key`" in complaint(warden("ledger", "key"), 2)
    assert not (home() / "ledger.key").exists()

    monkeypatch.setenv("LEDGER_KEY", new_private_pem())
    monkeypatch.setenv("WARDEN_LEDGER__SIGNING_KEY", "env:LEDGER_KEY")
    assert warden(*export).stderr == ""
    assert "Not yet covered by a checkpoint: 0." in warden("ledger", "verify").stdout
