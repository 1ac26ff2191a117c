"""A full disk is said aloud. tests/live/test_full_disk.py fills a real one."""

import shutil
from types import SimpleNamespace

from tests.support.recorded_shop import alertmanager_body, broken_shop
from tests.support.service import client_of


def test_a_full_disk_shows_in_the_answer_the_log_the_health_and_the_page(tmp_path, monkeypatch, caplog):
    service = broken_shop(tmp_path).service()
    client, database = client_of(service), service.fleet.store._database
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    database.rows("PRAGMA max_page_count = 1")  # SQLite keeps the pages that it has, and can add none

    answers = [client.post("/alerts", json=alertmanager_body()) for _ in range(30)]

    refused = [each.json()["error"] for each in answers if each.status_code == 503]
    assert len(refused) > 10 and "Warden's disk is full" in refused[0]
    assert 1 <= caplog.text.count(refused[0]) < len(refused)
    health = client.get("/health")
    assert (health.status_code, "disk is full" in health.json()["error"]) == (503, True)
    assert client.get("/health?disk=false").status_code == 200
    assert "disk is full" in client.get("/").text
