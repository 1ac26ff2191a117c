"""warden-audit on real exports: sound ones, tampered ones and damaged ones."""

import ast
import codecs
import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import tampering
from tests.support.forge_git import git
from tests.support.recorded_shop import GOOD_URL, LOCAL_FORGE, WORKLOAD, broken_shop, heal, warden
from tests.support.rivals import CODEC, shop_with_rivals
from tests.support.service import move_clock, sweep
from tests.support.stepping import Stepper
from tests.support.storage import open_ledger
from warden import auditor
from warden.auditor.audit import audit
from warden.auditor.command import main
from warden.auditor.keys import Trust, read_keys
from warden.auditor.lines import LONGEST_LINE
from warden.ledger.keys import SigningKey, new_private_pem
from warden.settings import home


def export(path, *flags):
    result = warden("ledger", "export", "--out", path, *flags)
    assert result.exit_code == 0, result.output
    return path


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A fix that was merged and worked, an incident with nothing to do, and a halt."""
    folder = tmp_path_factory.mktemp("real")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARDEN_HOME", str(folder / "home"))
        patch.setenv("NO_GCE_CHECK", "true")
        shop = broken_shop(folder)
        steps = Stepper(shop.fleet(forge=LOCAL_FORGE))
        fixed = steps.proposed(WORKLOAD)
        git(shop.bare(), "branch", "-f", "main", fixed.pull_request.branch)
        heal(shop, GOOD_URL)
        assert steps.wait(fixed, 300).outcome == "recovered"
        steps.proposed("shop/Deployment/catalog")
        warden("halt", "--reason", "Lunch")
        full = export(folder / "full.jsonl")
        halted = open_ledger().of_incident("kill-switch")[0].time
        (key := folder / "warden.pub").write_text(warden("ledger", "key").stdout)
        partial = {
            "incident": export(folder / "one.jsonl", "--incident", fixed.id),
            "since": export(folder / "since.jsonl", "--since", halted),
            "until": export(folder / "until.jsonl", "--until", halted),
        }
    return SimpleNamespace(full=full, partial=partial, key=key, fixed=fixed.id, folder=folder)


@pytest.fixture
def run(capsys, tmp_path):
    def running(file, *flags):
        if isinstance(file, bytes):
            (tmp_path / "given.jsonl").write_bytes(file)
            file = tmp_path / "given.jsonl"
        status = main([str(file), *map(str, flags)])
        return status, "".join(capsys.readouterr())

    return running


def lines_of(path):
    return path.read_bytes().splitlines(keepends=True)


def test_a_sound_export_passes_and_says_what_was_not_checked(real, run):
    status, said = run(real.full, "--key", real.key, "--json")

    report, kinds = json.loads(said), [json.loads(each).get("kind") for each in lines_of(real.full)]
    assert (status, report["sound"], report["trusted_key"], report["faults"]) == (0, True, True, [])
    assert (report["chains"], report["entries"]) == (4, len(list(filter(None, kinds))))
    assert {"allow", "plan", "undo", "effect", "receipt", "switch", "belief"} <= set(kinds)
    assert "--checkpoint" in report["unchecked"][0] and "No trusted key" not in said


def test_it_runs_as_a_module_and_says_when_it_had_no_key(real):
    done = subprocess.run([sys.executable, "-m", "warden.auditor", real.full], capture_output=True, text=True)

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Sound, with no trusted key") and "forged whole would pass" in done.stdout


@pytest.mark.parametrize(("by", "chains"), [("incident", 1), ("since", 1), ("until", 3)])
def test_a_partial_export_passes_unless_what_it_selects_is_gone(real, run, by, chains):
    status, said = run(real.partial[by], "--key", real.key)
    assert status == 0 and f"Chains: {chains}." in said and f"It selects: {by}" in said

    status, said = run(b"".join(each for each in lines_of(real.partial[by]) if b'"entry"' not in each[:20]))
    assert status == 1 and said.count("the whole chain is missing") == chains


def test_a_drill_and_a_revert_pass(run, tmp_path):
    shop = broken_shop(tmp_path)
    steps = Stepper(shop.fleet(forge=LOCAL_FORGE))
    incident = steps.proposed(WORKLOAD)
    git(shop.bare(), "branch", "-f", "main", incident.pull_request.branch)
    shop.objects = json.loads(json.dumps(shop.objects).replace("catalg", "catalog"))  # and it still fails
    shop.save()
    assert steps.wait(incident, 600).outcome == "revert_proposed"
    assert warden("drill").exit_code == 0

    status, said = run(export(tmp_path / "out"))

    assert status == 0 and "Chains: 3." in said, said


def test_an_incident_that_memory_decided_is_checked_and_rewound_from_its_own_export(run, tmp_path):
    belief = warden("memory", "add", WORKLOAD, "No brotli", "--fixed-by", CODEC).stdout.split()[0]
    incident = Stepper(shop_with_rivals(tmp_path).fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD)

    status, said = run(export(tmp_path / "out", "--incident", incident.id), "--rewind", belief, "--json")

    replays = json.loads(said)["rewind"]["decisions"]
    assert status == 0 and [each["would_change"] for each in replays] == [True, False]
    assert replays == json.loads(warden("memory", "rewind", belief, "--json").stdout)["decisions"]


def test_retention_does_not_look_like_tampering(run, tmp_path):
    service = broken_shop(tmp_path).service(forge=LOCAL_FORGE, ledger={"retention_days": 1})
    Stepper(service.fleet).proposed("shop/Deployment/catalog")
    warden("ledger", "checkpoint")
    move_clock(service, days=2)
    sweep(service)

    status, said = run(export(tmp_path / "out"))

    assert status == 0 and "Chains that retention removed: 1." in said, said


def edit(chain):
    chain[2] = chain[2].replace(b"report_diagnosis", b"read_logs")


def remove(chain):
    del chain[2]


def reorder(chain):
    chain[2], chain[3] = chain[3], chain[2]


def repeat(chain):
    chain.insert(2, chain[1])


def truncate(chain):
    del chain[2:]


def remove_incident(chain):
    chain.clear()


@pytest.mark.parametrize("change", [edit, remove, reorder, repeat, truncate, remove_incident])
def test_tampering_with_the_file_is_located(real, run, change):
    lines = lines_of(real.full)
    own = [index for index, each in enumerate(lines) if json.loads(each).get("incident") == real.fixed]
    change(chain := lines[own[0] : own[-1] + 1])
    lines[own[0] : own[-1] + 1] = chain

    status, said = run(b"".join(lines), "--key", real.key)

    assert status == 1 and said.startswith(f"FAILED: entry {3 if chain else 1} of {real.fixed}")


@pytest.fixture
def store(monkeypatch):
    monkeypatch.setenv("LEDGER_KEY", pem := new_private_pem())
    monkeypatch.setenv("WARDEN_LEDGER__SIGNING_KEY", "env:LEDGER_KEY")
    vault, key = tampering.SqliteVault(home() / "ledger.db"), SigningKey(pem, "The test's key")
    return SimpleNamespace(vault=vault, key=key.public, pin=tampering.fill(vault.chains, key))


@pytest.mark.parametrize("scenario", tampering.TAMPERINGS, ids=lambda each: each.name)
def test_tampering_with_the_store_is_located(store, run, tmp_path, scenario):
    scenario.apply(store.vault)

    status, said = run(export(tmp_path / "out"), "--key", store.key)

    assert status == 1 and scenario.is_located(said), said


def test_only_a_pin_shows_a_rollback(store, run, tmp_path):
    out, pinned = tmp_path / "out", ("--key", store.key, "--checkpoint", store.pin)
    assert run(export(out), *pinned)[0] == 0

    tampering.roll_back(store.vault)
    assert run(export(out), "--key", store.key)[0] == 0
    status, said = run(out, *pinned)
    assert status == 1 and "pinned checkpoint 3 is missing" in said

    warden("halt")
    status, said = run(export(out), *pinned)
    assert status == 1 and "checkpoint 3: it isn't the one that was pinned" in said


@settings(max_examples=400)
@given(random=st.randoms(use_true_random=True))  # seeded by Hypothesis, and even over the whole file
def test_any_changed_byte_is_caught_or_changes_nothing_that_was_signed(real, random):
    original, trust = real.full.read_bytes(), Trust(read_keys(str(real.key)))
    trailer = original.rindex(b"\n", 0, -1) + 1
    # The trailer's line gets more than its share, since no hash covers it.
    at = random.randrange(random.choice([0, 0, trailer]), len(original))
    changed = bytearray(original)
    changed[at] ^= random.choice([1, 32, random.randrange(1, 256)])
    (path := real.folder / "changed.jsonl").write_bytes(changed)

    if audit(path, trust).is_sound:
        assert at >= trailer and json.loads(changed[trailer:]) == json.loads(original[trailer:])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_export_and_its_key_survive_windows(real, run, tmp_path, encoding):
    (key := tmp_path / "key").write_text(real.key.read_text(), encoding, newline="\r\n")
    content = (real.full.read_text() + "\n").replace("\n", "\r\n").encode(encoding)

    assert run(content, "--key", key) == run(real.full, "--key", real.key)


DAMAGE = {
    "the file is empty": lambda lines: [],
    "isn't ASCII": lambda lines: [b"\x1f\x8b\x08\x00\xff"],
    "isn't ASCII, as": lambda lines: [codecs.BOM_UTF16_LE + b"\x00\xd8x"],
    "isn't the header": lambda lines: lines[1:],
    "format version 2": lambda lines: [lines[0].replace(b'"version":1', b'"version":2'), *lines[1:]],
    "isn't a whole number": lambda lines: [lines[0].replace(b'"version":1', b'"version":true')],
    "isn't a time": lambda lines: [lines[0].replace(b'"since":null', b'"since":"May"')],
    "with an offset": lambda lines: [lines[0].replace(b'"since":null', b'"since":"2026-05-01"')],
    "longer than 16 MiB": lambda lines: [lines[0], b" " * (LONGEST_LINE + 1)],
    "nested too deeply": lambda lines: [lines[0], b"[" * 200_000 + b"\n"],
    "the key `type` twice": lambda lines: [lines[0], b'{"type":"entry","type":"rules"}\n'],
    "isn't valid JSON": lambda lines: [lines[0], b'{"type":' + b"9" * 5000 + b"}\n"],
    "isn't valid JSON [": lambda lines: [lines[0], b'{"type":NaN}\n'],
    "isn't a JSON object": lambda lines: [lines[0], b"[]\n"],
    "isn't valid Unicode": lambda lines: [lines[0], b'{"type":"entry","incident":"\\ud800"}\n'],
    "`memory` doesn't belong": lambda lines: [lines[0], b'{"type":"memory"}\n'],
    "`checkpoint` doesn't belong": lambda lines: [*lines[:-1], lines[1]],
    "no trailer, so it was cut": lambda lines: lines[:-1],
    "cut within it": lambda lines: [*lines[:5], lines[5][:90]],
    "after the trailer": lambda lines: [*lines, lines[-2]],
    "changed after it was exported": lambda lines: [
        lines[0].replace(b'"incident":null', b'"incident":"kill-switch"'),
        *lines[1:],
    ],
}


@pytest.mark.parametrize("answer", DAMAGE)
def test_a_damaged_file_gets_one_line(real, run, answer):
    status, said = run(b"".join(DAMAGE[answer](lines_of(real.full))), "--key", real.key)

    (line,) = said.splitlines()
    assert status == 1 and line.startswith("FAILED: line ") and answer in line


def test_text_from_the_file_cannot_drive_a_terminal(real, run):
    entry = {"type": "entry", "incident": "\x1b[2J\nSound\x9b\u202e" + "x" * 900}

    _, said = run(lines_of(real.full)[0] + json.dumps(entry).encode())

    assert r"\x1b[2J\nSound\x9b\u202e" in said and len(said) < 400
    assert all(line.isprintable() and line.startswith("FAILED") for line in said.split("\n")[:-1])


def test_a_key_is_a_file_or_pem_or_hex_and_there_may_be_several(real, run, tmp_path):
    (own,), other = read_keys(str(real.key)), tampering.new_key().public

    assert run(real.full, "--key", own.upper())[0] == 0
    assert run(real.full, f"--key={real.key.read_text()}")[0] == 0
    assert run(real.full, "--key", own, "--key", other)[0] == 0
    assert run(real.full, "--key", other)[0] == 1


def test_what_cannot_be_read_is_no_verdict(real, run, tmp_path):
    damaged, private = real.key.read_text().replace("MCow", "AAAA"), new_private_pem()
    keys = ["", tmp_path / "none", real.full, damaged, private]
    for arguments in ([tmp_path / "none"], [tmp_path], *([real.full, f"--key={key}"] for key in keys)):
        status, said = run(*arguments)

        (line,) = said.splitlines()
        assert status == 2 and line.startswith("warden-audit: can't") and private.split("\n")[1] not in line


def test_it_needs_only_the_standard_library_and_cryptography():
    imported = set()
    for path in Path(auditor.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imported |= {getattr(node, "module", each.name) for each in node.names}

    outside = {name.split(".")[0] for name in imported if not name.startswith("warden.auditor.")}
    assert outside - sys.stdlib_module_names == {"cryptography"}
