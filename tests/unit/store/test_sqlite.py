import pytest

from tests.support.store_contract import ChainsContract, StoreContract
from warden.store import sqlite_chains
from warden.store.sqlite import SqliteStore


class TestStore(StoreContract):
    @pytest.fixture
    def connect(self, tmp_path):
        return lambda: SqliteStore(tmp_path / "state.db")


class TestChains(ChainsContract):
    @pytest.fixture
    def connect(self, tmp_path):
        return lambda: sqlite_chains.SqliteChains(tmp_path / "ledger.db")

    @pytest.fixture
    def small_pages(self, monkeypatch):
        monkeypatch.setattr(sqlite_chains, "_PAGE", 2)
