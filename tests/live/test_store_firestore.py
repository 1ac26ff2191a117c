"""Evidence: Google's emulator."""

import base64
import random

import pytest

from tests.support.emulators import PROJECT, eventually, free_port
from tests.support.memory_contract import MemoryContract
from tests.support.storage import put, verified
from tests.support.store_contract import (
    DAY,
    MINUTE,
    NOW,
    ChainsContract,
    StoreContract,
    ids,
    incident,
    received,
)
from tests.support.switch_contract import SwitchContract
from warden.domain.errors import CommitTooLarge, LeaseLost, StorageError
from warden.domain.incidents import Stage
from warden.ledger.chain import Ledger
from warden.store.firestore import chains, search
from warden.store.firestore.documents import VERSION, Documents, Write
from warden.store.firestore.queries import Collection
from warden.store.firestore.store import FirestoreStore
from warden.store.records import incident_lease
from warden.store.search import Search, SearchLabels


@pytest.fixture
def documents(firestore):
    return lambda prefix=firestore["prefix"]: Documents(PROJECT, "(default)", prefix)


class TestStore(StoreContract):
    @pytest.fixture
    def connect(self, documents):
        return lambda: FirestoreStore(documents())


def test_a_search_reads_past_a_page_and_finds_what_was_stored_with_no_labels(documents, monkeypatch):
    monkeypatch.setattr(search, "PAGE", 2)
    store = FirestoreStore(own := documents())
    for minutes, name in enumerate("abcde"):
        put(store, incident(name, minutes, reason=f"reason-{name}"))
    store.receive([received("x", disposition="Joined", incident="a")])
    for collection, name in ((Collection.INCIDENTS, "a"), (Collection.ALERTS, "x")):
        found = own.get(collection, name)
        as_released = {key: value for key, value in found.fields.items() if key not in SearchLabels._fields}
        own.write(Write(collection, found.id, as_released))

    assert ids(store.incidents(9, search=Search(words=("reason-a",)))) == ["a"]
    assert ids(store.alerts(9, search=Search(words=("crashloop",), outcome="open"))) == ["x"]


class TestMemory(MemoryContract):
    @pytest.fixture
    def connect(self, documents):
        return lambda: chains.FirestoreChains(documents())


class TestSwitch(SwitchContract):
    @pytest.fixture
    def connect(self, documents):
        return lambda: (FirestoreStore(own := documents()), Ledger(chains.FirestoreChains(own)))


class TestChains(ChainsContract):
    @pytest.fixture
    def connect(self, documents):
        return lambda: chains.FirestoreChains(documents())

    @pytest.fixture
    def small_pages(self, monkeypatch):
        monkeypatch.setattr(chains, "PAGE", 2)


def edit(documents, collection, name, **fields):
    documents.commit(documents.get(collection, name).changed(**fields))


def test_a_newer_format_is_refused(documents):
    edit(documents(), Collection.FORMAT, "format", version=VERSION + 1)
    with pytest.raises(StorageError, match=f"has format {VERSION + 1}, and this Warden reads {VERSION}"):
        documents()


def test_prefixes_share_nothing(documents, firestore):
    FirestoreStore(documents()).set_mark("halt", "on")
    assert FirestoreStore(documents(f"{firestore['prefix']}-other")).mark("halt") is None


def test_a_lease_runs_out_while_nothing_is_written(documents):
    store = FirestoreStore(documents())
    first = store.claim("sweep", MINUTE / 120)
    assert eventually(lambda: store.claim("sweep", DAY)) != first


def test_a_lease_taken_between_the_check_and_the_write_stops_the_write(documents, monkeypatch):
    store, other = FirestoreStore(own := documents()), documents()
    lease, get = store.claim(incident_lease("a"), DAY), own.get

    def overtaken(collection, name):
        found = get(collection, name)
        edit(other, collection, name, token="another's")
        return found

    monkeypatch.setattr(own, "get", overtaken)
    with pytest.raises(LeaseLost):
        store.save(incident("a"), lease, due=NOW)
    assert store.incidents(5) == []


def test_a_record_that_cant_fit_is_refused_and_the_last_one_stays(documents):
    put(store := FirestoreStore(documents()), incident("a"))
    noise = base64.b64encode(random.Random(0).randbytes(1_100_000)).decode()
    with pytest.raises(CommitTooLarge, match=r"Incident a takes [\d,]+ bytes compressed"):
        put(store, incident("a", stage=Stage.CLOSED, diff=noise))
    assert store.incident("a") == incident("a")


@pytest.mark.parametrize("record", ["{", b"not compressed", 7])
def test_a_damaged_record_is_named(documents, record):
    put(store := FirestoreStore(documents()), incident("a"))
    edit(documents(), Collection.INCIDENTS, "a", record=record)
    with pytest.raises(StorageError, match="damaged record"):
        store.incident("a")


def test_an_edited_entry_fails_verification(documents):
    ledger = Ledger(chains.FirestoreChains(documents()))
    ledger.append("a", actor="triage", kind="deny", body={})
    edit(documents(), Collection.ENTRIES, "1 a", record="{}")
    assert verified(ledger) == (0, "entry 1 of a doesn't match its hash")


def test_a_store_that_is_down_fails_in_one_line(documents, monkeypatch):
    monkeypatch.setenv("FIRESTORE_EMULATOR_HOST", f"127.0.0.1:{free_port()}")
    monkeypatch.setattr(Documents, "_refuse_newer", lambda _: None)
    store = FirestoreStore(documents())
    for call in (
        store.open_incidents,
        store.alert_count,
        lambda: store.mark("a"),
        lambda: store.drop_notice("a"),
    ):
        with pytest.raises(StorageError, match=r"\ACan't use Firestore \(warden-test/[^\n]*network\.\Z"):
            call()
