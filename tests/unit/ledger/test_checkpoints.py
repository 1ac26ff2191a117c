"""Checkpoints, keys and exports, on SQLite."""

import hashlib
import json
import time
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key

from tests.support import gates, tampering
from tests.support.ledger_contract import LONG_AGO, LedgerContract, enter
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, complaint, incidents, warden
from tests.support.storage import open_ledger
from tests.support.tampering import VICTIM, SqliteVault, fill, new_key, signer
from warden.assembly.signing import build_ledger_maintenance
from warden.domain.errors import BadInput, StorageError
from warden.ledger import actors
from warden.ledger.files import write_whole
from warden.ledger.keys import key_in, new_private_pem, public_pem
from warden.oversight.ages import ClockOffset, Elapsed
from warden.settings import Settings, home
from warden.store.records import Tick


class TestLedger(LedgerContract):
    @pytest.fixture
    def connect(self, tmp_path):
        return lambda: SqliteVault(tmp_path / "ledger.db")


@pytest.fixture
def vault():
    vault = SqliteVault(home() / "ledger.db")
    fill(vault.chains, key_in(home() / "ledger.key"))
    return vault


@pytest.fixture
def export(tmp_path):
    def export(*flags):
        result = warden("ledger", "export", "--out", tmp_path / "out", *flags)
        assert result.exit_code == 0, result.output
        return (tmp_path / "out").read_text()

    return export


def records(text, kind):
    return [record for record in map(json.loads, text.splitlines()) if record["type"] == kind]


def test_an_investigation_ends_signed_and_each_entry_names_its_actor_parent_and_rules(tmp_path):
    (incident,) = incidents(warden("investigate", WORKLOAD, *broken_shop(tmp_path).flags, "--json"))

    entries = open_ledger().of_incident(incident["id"])
    assert (entries[0].actor, entries[-1].actor) == ("spiffe://warden/agent/triage", actors.FLEET)
    assert [entry.parent for entry in entries] == [None, *range(1, len(entries))]
    assert {entry.rules for entry in entries} == {gates.rules().hash}
    verdict = json.loads(entries[-1].body["text"])["verdicts"][0]
    assert (verdict["agent"], verdict["rules"]) == ("triage", gates.rules().hash)
    assert "Not yet covered by a checkpoint: 0." in warden("ledger", "verify").stdout
    assert (home() / "ledger.key").stat().st_mode & 0o777 == 0o600


def test_a_sweep_signs_what_it_did_and_an_effect_names_the_allow_that_permitted_it(tmp_path):
    config = broken_shop(tmp_path).settings_file(forge=LOCAL_FORGE)

    swept = json.loads(warden("sweep", "--config", config, "--json").stdout)

    entries = open_ledger().of_incident(swept["opened"][0])
    (effect,) = (entry for entry in entries if entry.kind == "effect")
    permit = entries[effect.parent - 1]
    assert (permit.kind, permit.actor, permit.body["patch"]["id"]) == (
        "allow",
        effect.actor,
        effect.body["patch"],
    )
    assert "checkpoint: 0." in warden("ledger", "verify", "--checkpoint", swept["checkpoint"]).stdout


def test_the_permit_is_the_allow_and_not_whatever_came_last():
    guard = gates.gate(ledger=(ledger := gates.new_ledger()), patches=[patch := gates.patch()])
    for _ in range(2):
        guard.decide("remediator", "propose_pull_request", {"patch": patch.id})

    assert [entry.kind for entry in ledger.of_incident("incident")] == ["undo", "allow", "deny"]
    assert ledger.permit("incident", actor=actors.agent("remediator"), patch=patch.id) == 2
    assert ledger.permit("incident", actor=actors.agent("verifier"), patch=patch.id) is None


def test_a_person_is_named_as_one(monkeypatch):
    monkeypatch.setenv("LOGNAME", "ada")
    warden("halt")

    assert [(each.actor, each.rules) for each in open_ledger().of_incident("kill-switch")] == [
        ("person:ada", None)
    ]


def test_verify_fails_in_one_line_on_a_rollback_past_the_pin(vault):
    pin = warden("ledger", "checkpoint").stdout.strip()
    tampering.roll_back(vault)

    assert "rollback of the ledger can't be seen" in warden("ledger", "verify").stdout
    assert "checkpoint 3 is missing" in complaint(warden("ledger", "verify", "--checkpoint", pin), 1)


def test_a_given_key_replaces_the_installations_own(vault, tmp_path):
    (ours := tmp_path / "ours.pub").write_text(warden("ledger", "key").stdout)
    (other := tmp_path / "other.pub").write_text(public_pem(new_key().public))
    assert "isn't trusted" in complaint(warden("ledger", "verify", "--key", other), 1)

    (home() / "ledger.key").unlink()

    assert "Give --key" in complaint(warden("ledger", "verify"), 2)
    assert warden("ledger", "verify", "--key", ours).stdout.startswith("All 15 entries are sound.")


def test_rotation_keeps_old_checkpoints_checkable(vault, monkeypatch, tmp_path):
    retired = warden("ledger", "key").stdout
    (tmp_path / "new.key").write_text(new_private_pem())
    monkeypatch.setenv("WARDEN_LEDGER__SIGNING_KEY", f"file:{tmp_path / 'new.key'}")
    enter(vault.chains, VICTIM, "outcome")
    assert warden("ledger", "checkpoint").stdout.startswith("4:")
    assert "ledger.retired_keys" in complaint(warden("ledger", "verify"), 1)

    monkeypatch.setenv("WARDEN_LEDGER__RETIRED_KEYS", retired)

    (both := tmp_path / "both.pub").write_text(warden("ledger", "key").stdout)
    assert [warden("ledger", "verify", *flags).exit_code for flags in ((), ("--key", both))] == [0, 0]


def test_a_bad_key_stops_an_investigation_and_is_not_quoted(monkeypatch, tmp_path):
    monkeypatch.setenv("LEDGER_KEY", "not-quite-a-key")
    monkeypatch.setenv("WARDEN_LEDGER__SIGNING_KEY", "env:LEDGER_KEY")

    said = complaint(warden("investigate", WORKLOAD, *broken_shop(tmp_path).flags), 2)

    assert "Ed25519" in said and "not-quite" not in said


@pytest.mark.parametrize(("days", "may_remove", "left"), [(None, True, 1), (30, False, 1), (30, True, 0)])
def test_the_sweep_removes_chains_only_where_retention_is_set(days, may_remove, left):
    enter(chains := open_ledger().chains, "a", "receipt")
    signer(chains, key_in(home() / "ledger.key"), lambda: LONG_AGO).sign_new()

    elapsed = Elapsed(time.time(), Tick("steady", 0), (ClockOffset(0, 0),)) if may_remove else None

    pin = build_ledger_maintenance(Settings(ledger={"retention_days": days}), chains).run(elapsed)

    assert (len(chains.of_incident("a")), pin.number) == (left, 2 - left)
    assert warden("ledger", "verify").exit_code == 0


def test_retention_without_a_key_is_refused():
    settings = Settings(store={"kind": "firestore", "project": "acme"}, ledger={"retention_days": 30})

    with pytest.raises(BadInput, match="needs a key"):
        build_ledger_maintenance(settings, open_ledger().chains)


def test_an_export_is_as_the_manual_says(vault, export):
    enter(vault.chains, VICTIM, "outcome")
    *lines, last = (text := export()).splitlines(keepends=True)
    public = load_pem_public_key(warden("ledger", "key").stdout.encode())

    header, *rest = map(json.loads, [*lines, last])
    assert (header["format"], header["version"]) == ("warden-ledger", 1)
    assert [each["type"] for each in rest] == [*["checkpoint"] * 4, "rules", *["entry"] * 16, "trailer"]
    assert all(hashlib.sha256(each["text"].encode()).hexdigest() == each["hash"] for each in rest)
    for signed in (*records(text, "checkpoint"), rest[-1]):
        public.verify(bytes.fromhex(signed["signature"]), signed["text"].encode())
    trailer, rules = json.loads(rest[-1]["text"]), json.loads(records(text, "rules")[0]["text"])
    assert (trailer["sha256"], trailer["entries"]) == (
        hashlib.sha256("".join(lines).encode()).hexdigest(),
        16,
    )
    assert (rules["limits"]["lines"], rules["writes"]) == (12, ["propose_pull_request", "propose_revert"])
    assert "propose_pull_request" in rules["manifests"]["remediator"]["tools"]


def test_a_partial_export_holds_whole_chains_and_every_checkpoint(vault, export):
    def selected(*flags):
        text = export(*flags)
        assert len(records(text, "checkpoint")) == 3
        return [(each["incident"][-1], each["position"]) for each in records(text, "entry")]

    def whole(*names):
        return [(name, position) for name in names for position in range(1, 6)]

    entries = open_ledger().of_incident(VICTIM)
    assert selected("--incident", VICTIM) == whole("b")
    assert selected("--since", entries[-1].time) == whole("b", "c")
    assert selected("--until", entries[0].time) == whole("a")
    assert selected("--since", "2020-01-01", "--until", (LONG_AGO + timedelta(days=1)).date()) == []


def test_an_incident_that_was_deleted_can_still_be_exported_as_proof(vault, export):
    tampering.remove_incident(vault)

    assert (records(text := export("--incident", VICTIM), "entry"), VICTIM in text) == ([], True)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *dict(attributes)}

    def handle_data(self, data):
        self.text += data


def test_the_report_loads_nothing_and_logged_text_stays_text(vault, export):
    hostile = '"></pre><script>alert(1)</script><img src=x onerror=alert(1)>{tool}{{ 7 * 7 }}'
    body = {"tool": hostile, "rule": hostile, "reason": "a\u202eb\ud800", hostile: [hostile]}
    open_ledger().append(hostile, actor=hostile, kind="deny", body=body, rules=json.dumps({"a": hostile}))

    page = Page(export("--format", "html"))

    assert not page.names & {"script", "img", "link", "iframe", "src", "href", "onerror"}
    assert f"Was refused {hostile} by" in page.text and "\u202e" not in page.text
    assert "No sign of it. All 16 records" in page.text and "Was allowed to call read_logs." in page.text


def test_the_report_of_an_altered_ledger_says_so(vault, tmp_path):
    tampering.edit(vault)

    complaint(warden("ledger", "export", "--out", tmp_path / "out", "--format", "html"), 1)

    assert f"The check failed: entry 3 of {VICTIM}" in Page((tmp_path / "out").read_text()).text


def test_an_export_that_fails_leaves_the_earlier_file(tmp_path):
    def pieces():
        yield "half"
        raise StorageError("The store went away.")

    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(StorageError):
        write_whole(out, pieces())

    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], "earlier")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("export --out x --since May", "as a date or a time"),
        ("export --out x --since 2026-05-02 --until 2026-05-01", "must be before"),
        ("export --out x --incident nope", "has no incident 'nope'"),
        ("export --out .", "isn't an ordinary file"),
        ("export --out nowhere/x", "Can't write"),
        ("export --out ledger.db", "Warden's own files"),
        ("verify --checkpoint 3", "NUMBER:HASH"),
        ("verify --key nowhere", "Can't read"),
        ("verify --key ledger.key", "only Ed25519 public keys"),
        ("verify --key ledger.db", "only Ed25519 public keys"),
    ],
)
def test_bad_input_gives_one_line(vault, monkeypatch, arguments, said):
    monkeypatch.chdir(home())

    assert said in complaint(warden("ledger", *arguments.split()), 2)
