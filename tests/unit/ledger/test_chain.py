"""The ledger's chain, and the formats that must keep opening."""

import hashlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.recorded_shop import ERROR, WORKLOAD, broken_shop, complaint, incidents, warden
from tests.support.storage import halt_of, open_ledger, open_store, verified
from warden.domain.errors import StorageError
from warden.proposals.reports import report
from warden.settings import home
from warden.store import sqlite_chains
from warden.store.search import Search
from warden.web.views.calls import tool_call

# Once a format is released, never regenerate its files: add a folder for the next.
FORMAT_1 = Path(__file__).parents[2] / "samples/format-1"


def execute(name, script):
    with closing(sqlite3.connect(home() / name)) as connection:
        connection.create_function("sha256", 1, lambda text: hashlib.sha256(text.encode()).hexdigest())
        connection.executescript(script)


@pytest.fixture
def ledger(monkeypatch):
    monkeypatch.setattr(sqlite_chains, "_PAGE", 2)
    ledger = open_ledger()
    for incident in "ababa":
        ledger.append(incident, actor="triage", kind="deny", body={"tool": "delete_workload"})
    return ledger


def test_a_sound_ledger_verifies_across_pages_and_incidents(ledger):
    assert (
        warden("ledger", "verify").stdout == "All 5 entries are sound.\nNot yet covered by a checkpoint: 5.\n"
    )


EDIT = "UPDATE entries SET content = replace(content, 'delete', 'read') WHERE id = 3;"
REHASH = "UPDATE entries SET hash = sha256(content);"


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (EDIT, "entry 2 of a doesn't match its hash"),
        (
            EDIT + REHASH + "UPDATE entries SET tool = 'read_workload' WHERE id = 3",
            "entry 3 of a doesn't follow",
        ),
        ("UPDATE entries SET agent = 'verifier' WHERE id = 3", "entry 2 of a was relabelled"),
        ("DELETE FROM entries WHERE id = 3", "entry 2 of a is missing"),
        ("DELETE FROM entries WHERE id = 2", "entry 1 of b is missing"),
        ("UPDATE entries SET kind = 'allow' WHERE id = 3", "entry 2 of a was moved or relabelled"),
        ("UPDATE entries SET incident = 'c' WHERE incident = 'b'", "entry 1 of c was moved"),
        ("UPDATE entries SET content = '[]' WHERE id = 3;" + REHASH, "entry 2 of a is malformed"),
        ("UPDATE entries SET content = x'ff' WHERE id = 3", "entry 2 of a doesn't match its hash"),
    ],
)
def test_the_chain_catches_an_edit(ledger, script, fault):
    execute("ledger.db", script)

    assert fault in complaint(warden("ledger", "verify"), 1)


def test_writers_with_their_own_connections_make_one_chain():
    def write(_):
        ledger = open_ledger()
        for _ in range(5):
            ledger.append("a", actor="triage", kind="allow", body={})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))

    assert verified(open_ledger()) == (20, None)


@pytest.mark.parametrize(("name", "command"), [("state.db", ["halt"]), ("ledger.db", ["ledger", "verify"])])
def test_a_database_of_a_newer_format_is_refused_and_left_alone(name, command):
    execute(name, "PRAGMA user_version = 9")
    before = (home() / name).read_bytes()

    said = complaint(warden(*command), 1)
    assert "has format 9, and this Warden reads" in said and "Upgrade Warden." in said
    assert (home() / name).read_bytes() == before


def test_a_snapshot_of_a_newer_format_is_refused(tmp_path):
    (shop := broken_shop(tmp_path)).save(version=2)

    assert "format 2. Upgrade Warden" in complaint(warden("investigate", WORKLOAD, *shop.flags), 2)


def test_a_store_of_format_1_still_opens():
    execute("state.db", (FORMAT_1 / "state.sql").read_text())

    store = open_store()

    (incident,) = store.open_incidents()
    assert (report(incident).workload, incident.pull_request.number) == (WORKLOAD, 1)
    assert incident.diagnosis.fix.deltas == incident.patched and incident.patched[0].path[-1] == "value"
    assert (store.alerts(9)[0].incident, halt_of(store).reason) == (incident.id, "A release is under way")
    assert [each.id for each in store.digests(incident.opened)] == [incident.id]
    search = Search(words=("crashloop",), workload="shop/web")
    for upgraded in (store, open_store()):
        assert upgraded.incidents(9, search=search) == [incident]
        assert upgraded.alerts(9, search=search) == store.alerts(9)


def test_a_damaged_record_is_a_storage_error():
    execute("state.db", (FORMAT_1 / "state.sql").read_text() + "UPDATE incidents SET record = '{}';")

    with pytest.raises(StorageError, match="damaged record"):
        open_store().open_incidents()


def test_a_ledger_of_format_1_still_opens_and_grows():
    execute("ledger.db", (FORMAT_1 / "ledger.sql").read_text())
    ledger = open_ledger()

    call = tool_call(ledger.verdicts(limit=1)[0])
    ledger.append(call.incident, actor="warden", kind="outcome", body={})

    assert (call.tool, call.agent) == ("propose_pull_request", "remediator")
    said = warden("ledger", "verify", "--key", FORMAT_1 / "ledger.pub").stdout
    assert said.startswith("All 12 entries are sound.\nNot yet covered by a checkpoint: 1.")


def test_a_snapshot_of_format_1_still_opens(tmp_path):
    source = ["--repo", broken_shop(tmp_path).repo, "--snapshot", FORMAT_1 / "snapshot.json"]

    (incident,) = incidents(warden("investigate", WORKLOAD, *source, "--json"))

    assert (incident["outcome"], incident["evidence"][0]["quote"]) == ("proposed", ERROR)


def test_a_ledger_that_has_gone_does_not_pass_for_a_sound_one(tmp_path):
    assert "nothing was checked" in warden("ledger", "verify").stdout
    warden("investigate", WORKLOAD, *broken_shop(tmp_path).flags)
    for file in home().glob("ledger.db*"):
        file.unlink()

    assert "though the store holds incidents" in complaint(warden("ledger", "verify"), 1)
    exported = warden("ledger", "export", "--format", "html", "--out", page := tmp_path / "report.html")
    assert "though the store holds incidents" in complaint(exported, 1)
    assert "The check failed" in page.read_text()
