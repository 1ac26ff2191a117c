"""Evidence: Google's emulator, with a stand-in for the real service's limit on a commit's size."""

import base64
import random
from dataclasses import replace

import pytest
from google.api_core.exceptions import InvalidArgument
from google.cloud.firestore import WriteBatch

from tests.support.emulators import PROJECT
from tests.support.ledger_contract import TRUSTED, enter, expire, sign_long_ago
from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop
from tests.support.service import client_of, drain
from tests.support.store_contract import DAY, NOW, incident, received
from warden.domain.incidents import Outcome, Stage
from warden.incidents.steps import advance
from warden.ledger.verification import verify
from warden.store.firestore.chains import FirestoreChains
from warden.store.firestore.documents import Documents
from warden.store.firestore.queries import Collection
from warden.store.firestore.store import FirestoreStore


@pytest.fixture
def documents(firestore):
    return Documents(PROJECT, "(default)", firestore["prefix"])


def let_commits_hold(most, monkeypatch):
    """As if each stored document were that share of 10 MiB."""
    real = WriteBatch.commit

    def commit(batch, **options):
        if len(batch) > most:
            raise InvalidArgument("Transaction too big. Decrease transaction size.")
        return real(batch, **options)

    monkeypatch.setattr(WriteBatch, "commit", commit)


def test_large_records_are_routed_and_pruned_in_parts(documents, monkeypatch):
    store, names = FirestoreStore(documents), list("abcde")
    store.receive([received(name) for name in names])
    for name in names:
        store.open(incident(name, stage=Stage.CLOSED), name, after=None)
    let_commits_hold(3, monkeypatch)

    store.dispose(names, "Joined")

    assert (store.prune(NOW + DAY), store.alerts(9), store.incidents(9)) == (10, [], [])
    assert not any(documents.get_all(Collection.LATEST, names))


def test_retention_removes_what_fits_and_names_what_does_not(documents, monkeypatch, caplog):
    chains = FirestoreChains(documents)
    for name, kinds in {"a": [], "huge": ["outcome"] * 3, "z": []}.items():
        enter(chains, name, *kinds, "receipt")
    pin = sign_long_ago(chains)
    let_commits_hold(4, monkeypatch)

    assert expire(chains) == 2

    assert ({link.incident for link in chains.links()}, verify(chains, TRUSTED, pin).fault) == (
        {"huge"},
        None,
    )
    assert "keeps huge, which is too large" in caplog.text


@pytest.mark.parametrize("stage", [Stage.REMEDIATE, Stage.AWAIT_MERGE])
def test_an_incident_that_outgrows_a_document_is_escalated(firestore, tmp_path, monkeypatch, stage):
    service = broken_shop(tmp_path).service(forge=LOCAL_FORGE, store=firestore)
    noise, take = base64.b64encode(random.Random(0).randbytes(1_100_000)).decode(), advance._take_step

    def swollen(step):
        after = take(step)
        return replace(after, readable_diff=noise) if after.stage is stage else after

    monkeypatch.setattr(advance, "_take_step", swollen)
    client_of(service).post("/alerts", json=alertmanager_body()).raise_for_status()

    drain(service)

    (ended,) = service.fleet.store.incidents(5)
    assert (ended.stage, ended.outcome) == (Stage.CLOSED, Outcome.ESCALATED)
    assert "a Firestore document holds" in ended.reason
    assert ended.receipt
    assert ended.usage.tool_calls
    assert bool(ended.pull_request) == (stage is Stage.AWAIT_MERGE)
