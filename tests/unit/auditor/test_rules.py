"""Forgeries by someone who holds the key: every hash and signature is right, and one rule is broken."""

import copy
import hashlib
import json
import tracemalloc

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.support import gates
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop, warden
from tests.support.stepping import Stepper
from warden.auditor import rules as restated
from warden.auditor.audit import audit
from warden.auditor.findings import LISTED
from warden.auditor.keys import Trust
from warden.auditor.report import as_json, as_text
from warden.auditor.sizes import Size, counted

KEY, OTHER_KEY = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
NO_HASH, AGENT, CHAIN = "0" * 64, "spiffe://warden/agent/", "forged"
READ, PLAN, UNDO, WRITE, EFFECT, RECEIPT = 2, 6, 7, 8, 9, 11  # positions


def public(key):
    return key.public_key().public_bytes_raw().hex()


TRUST = Trust(frozenset({public(KEY)}))


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def sealed(kind, content, key=None, /, **labels):
    text = json.dumps(content)
    signature = key.sign(text.encode()).hex() if key else None
    return {"type": kind, **labels, "hash": sha256(text), "text": text, "signature": signature}


class Forgery:
    """Writes the documented format afresh, from a real incident's entries."""

    def __init__(self, entries, rules):
        self.entries, self.rules = copy.deepcopy((entries, rules))
        self.entries.append(self.entries[-1] | {"kind": "receipt", "parent": RECEIPT - 1, "body": {}})
        self.chains, self.key, self.trailer_key = [CHAIN], KEY, KEY
        self.on_receipt = self.on_trailer = lambda text: None
        self.checkpoints = lambda heads: [{"heads": heads}]

    def entry(self, position):
        return self.entries[position - 1]

    def body(self, position):
        return self.entry(position)["body"]

    def write(self, path):
        rules = sealed("rules", self.rules)
        chains = [list(self._chain(name, rules["hash"])) for name in self.chains]
        time = self.entries[-1]["time"]
        heads = [
            {key: each[-1][key] for key in ("incident", "position", "hash")} | {"time": time}
            for each in chains
        ]
        checkpoints, entries = list(self._checkpoints(heads)), [line for each in chains for line in each]
        header = {"type": "header", "format": "warden-ledger", "version": 1, "selection": {}}
        text = "".join(json.dumps(line) + "\n" for line in (header, *checkpoints, rules, *entries))
        trailer = {"format": "warden-trailer", "version": 1, "sha256": sha256(text)}
        trailer |= {"checkpoints": len(checkpoints), "rules": 1, "entries": len(entries)}
        self.on_trailer(trailer := trailer | {"key": self.trailer_key and public(self.trailer_key)})
        path.write_text(text + json.dumps(sealed("trailer", trailer, self.trailer_key)) + "\n")
        return path

    def _checkpoints(self, heads):
        previous = NO_HASH
        for number, own in enumerate(self.checkpoints(heads), 1):
            text = {"format": "warden-checkpoint", "version": 1, "number": number, "previous": previous}
            text |= {"key": public(self.key), "heads": [], "removed": []} | own
            yield (line := sealed("checkpoint", text, self.key, number=text["number"]))
            previous = line["hash"]

    def _chain(self, incident, rules):
        previous, verdicts = NO_HASH, []
        for position, entry in enumerate(self.entries, 1):
            text = {"rules": rules} | entry
            text |= {"incident": incident, "position": position, "previous": previous}
            kind, body = text["kind"], text["body"]
            if kind in ("allow", "deny"):
                verdict = {key: body[key] for key in ("tool", "rule", "ruling", "tier") if key in body}
                verdict |= {"entry": position, "agent": text["actor"].removeprefix(AGENT), "verdict": kind}
                verdicts.append(verdict | {"time": text["time"], "rules": text["rules"]})
            if kind == "receipt":
                receipt = {"format": "warden-receipt", "version": 1, "incident": {"id": incident}}
                self.on_receipt(receipt := receipt | {"verdicts": verdicts})
                text["body"] = {"text": json.dumps(receipt), "digest": sha256(json.dumps(receipt))} | body
            yield (line := sealed("entry", text, incident=incident, position=position, kind=kind))
            previous = line["hash"]


@pytest.fixture(scope="module")
def genuine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("genuine")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARDEN_HOME", str(folder / "home"))
        patch.setenv("NO_GCE_CHECK", "true")
        Stepper(broken_shop(folder).fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD)
        warden("ledger", "export", "--out", folder / "out")
    lines = list(map(json.loads, (folder / "out").read_text().splitlines()))
    entries, (rules,) = ([json.loads(x["text"]) for x in lines if x["type"] == y] for y in ("entry", "rules"))
    entries = [each for each in entries if not each["incident"].startswith("memory-")]
    assert [each["kind"] for each in entries[PLAN - 1 :]] == ["plan", "undo", "allow", "effect", "outcome"]
    return [{key: value for key, value in each.items() if key != "rules"} for each in entries], rules


@pytest.fixture
def forgery(genuine):
    return Forgery(*genuine)


@pytest.fixture
def check(forgery, tmp_path):
    return lambda trust=TRUST: audit(forgery.write(tmp_path / "forged.jsonl"), trust)


def entry(position, **changes):
    return lambda forgery: forgery.entry(position).update(changes)


def body(position, **changes):
    return lambda forgery: forgery.body(position).update(changes)


def patch(**changes):
    return lambda forgery: forgery.body(WRITE)["patch"].update(changes)


def longer(position, rows):
    return lambda forgery: forgery.body(position).update(diff=forgery.body(position)["diff"] + rows)


def receipt(change):
    return lambda forgery: setattr(forgery, "on_receipt", change)


def checkpoints(make):
    return lambda forgery: setattr(forgery, "checkpoints", make)


def granted(tool, agent="diagnostician"):
    def grant(forgery):
        forgery.rules["manifests"].setdefault(agent, {"tools": []})["tools"].append(tool)
        forgery.entry(READ)["actor"], forgery.body(READ)["tool"] = AGENT + agent, tool

    return grant


def unlisted(forgery):
    forgery.rules["manifests"]["diagnostician"]["tools"].remove(forgery.body(READ)["tool"])


def denied(forgery):
    forgery.entry(WRITE)["kind"], forgery.body(WRITE)["rule"] = "deny", "diff"


def not_called_a_write(forgery):
    forgery.rules["writes"], forgery.body(WRITE)["ruling"] = [], "BLOCK"


def twice(position, parent):
    return lambda forgery: forgery.entry(10).update(forgery.entry(position), parent=parent)


FORGERIES = {
    "delete, though granted": (granted("delete_workload"), "boundary", READ),
    "scale, though granted": (granted("scale_workload", "remediator"), "boundary", READ),
    "another agent's tool, though granted": (granted("read_logs", "triage"), "boundary", READ),
    "a fifth agent": (granted("read_logs", "janitor"), "boundary", READ),
    "the assistant in an incident": (granted("read_logs", "assistant"), "actor", READ),
    "outside the manifest": (unlisted, "manifest", READ),
    "allowed by a rule that denies": (body(READ, rule="scope"), "verdict", READ),
    "a drill allowed": (body(READ, drill=True), "verdict", READ),
    "a verdict with no rules": (entry(READ, rules=None), "rules", READ),
    "rules that aren't there": (entry(READ, rules="1" * 64), "rules", READ),
    "a later parent": (entry(READ, parent=5), "parent", READ),
    "no parent": (entry(READ, parent=None), "parent", READ),
    "a first entry's parent": (entry(1, parent=1), "parent", 1),
    "a person's verdict": (entry(READ, actor="person:ann"), "actor", READ),
    "an agent's outcome": (entry(10, actor=AGENT + "verifier"), "actor", 10),
    "a newer entry": (entry(READ, version=2), "format", READ),
    "BLOCK": (body(WRITE, ruling="BLOCK", tier="T3"), "ruling", WRITE),
    "T3 passed as ALLOW": (body(WRITE, tier="T3"), "ruling", WRITE),
    "a write that the rules don't call one": (not_called_a_write, "ruling", WRITE),
    "a write with no patch": (body(WRITE, patch=None), "format", WRITE),
    "no undo": (entry(UNDO, kind="model"), "undo", WRITE),
    "an undo that fails": (body(UNDO, undone_digest="1" * 64), "undo", WRITE),
    "an undo with no digests": (body(UNDO, original_digest=None, undone_digest=None), "undo", WRITE),
    "an empty undo": (body(UNDO, diff=""), "undo", WRITE),
    "another patch's undo": (body(UNDO, patch="other"), "undo", WRITE),
    "one undo for two writes": (twice(WRITE, parent=EFFECT), "undo", 10),
    "too many files": (patch(files=list("abcd")), "limits", WRITE),
    "too many lines": (patch(lines=13), "limits", WRITE),
    "too many bytes": (patch(bytes=4097), "limits", WRITE),
    "tighter recorded limits": (lambda forgery: forgery.rules["limits"].update(lines=1), "limits", WRITE),
    "a plan that was understated": (longer(PLAN, "+a\n" * 11), "limits", WRITE),
    "an effect with more lines": (longer(EFFECT, "+[redacted]\n" * 11), "limits", EFFECT),
    "an effect with more files": (longer(EFFECT, "diff --git a/b b/b\n" * 3), "limits", EFFECT),
    "an effect with more bytes": (body(EFFECT, diff="+" + "a" * 4096), "limits", EFFECT),
    "an effect of a denial": (denied, "effect", EFFECT),
    "an effect of a read": (entry(EFFECT, parent=READ), "effect", EFFECT),
    "an effect with no parent": (entry(EFFECT, parent=None), "effect", EFFECT),
    "another patch's effect": (body(EFFECT, patch="other"), "effect", EFFECT),
    "another agent's effect": (entry(EFFECT, actor=AGENT + "verifier"), "effect", EFFECT),
    "one allow for two effects": (twice(EFFECT, parent=WRITE), "effect", 10),
    "a wrong digest": (body(RECEIPT, digest=NO_HASH), "receipt", RECEIPT),
    "a verdict left out": (receipt(lambda text: text["verdicts"].pop()), "receipt", RECEIPT),
    "a verdict retold": (receipt(lambda text: text["verdicts"][-1].update(tier="T1")), "receipt", RECEIPT),
    "another's receipt": (receipt(lambda text: text["incident"].update(id="other")), "receipt", RECEIPT),
    "a head's hash": (checkpoints(lambda heads: [{"heads": [heads[0] | {"hash": "1"}]}]), "coverage", 11),
    "a head's time": (
        checkpoints(lambda heads: [{"heads": [heads[0] | {"time": "2020-01-01T00:00Z"}]}]),
        "coverage",
        RECEIPT,
    ),
    "a chain given twice": (lambda forgery: forgery.chains.extend(["other", CHAIN]), "chain", 1),
    "a gap in the checkpoints": (checkpoints(lambda heads: [{}, {"number": 3}]), "checkpoint", None),
    "a fork in them": (checkpoints(lambda heads: [{}, {"previous": NO_HASH}]), "checkpoint", None),
    "a removal of nothing": (checkpoints(lambda heads: [{"removed": heads}]), "checkpoint", None),
    "a removal at another head": (
        checkpoints(lambda heads: [{"heads": heads}, {"removed": [heads[0] | {"position": 3}]}]),
        "checkpoint",
        None,
    ),
    "a removal of the kill switch": (
        checkpoints(lambda h: [{key: [h[0] | {"incident": "kill-switch"}]} for key in ("heads", "removed")]),
        "checkpoint",
        None,
    ),
    "a removal of a memory": (
        checkpoints(lambda h: [{key: [h[0] | {"incident": "memory-1"}]} for key in ("heads", "removed")]),
        "checkpoint",
        None,
    ),
    "a signature by another": (lambda forgery: setattr(forgery, "key", OTHER_KEY), "signature", None),
    "a trailer by another": (lambda forgery: setattr(forgery, "trailer_key", OTHER_KEY), "signature", None),
    "an unsigned trailer": (lambda forgery: setattr(forgery, "trailer_key", None), "signature", None),
    "a miscount": (lambda each: setattr(each, "on_trailer", lambda t: t.update(rules=2)), "trailer", None),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_each_rule_stands_alone(forgery, check, name):
    forge, rule, position = FORGERIES[name]
    assert check().is_sound
    forge(forgery)

    (fault,) = check().faults

    assert (fault.check, fault.incident, fault.position) == (rule, position and CHAIN, position)


def test_a_ledger_signed_again_by_another_fails_only_given_the_trusted_key(forgery, check):
    forgery.key = forgery.trailer_key = OTHER_KEY

    assert check(Trust()).is_sound and check(Trust()).signers == {public(OTHER_KEY)}
    assert "isn't a trusted key" in check().faults[0].reason


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (entry(10, kind="omen"), "unknown kinds mean, though their hashes were checked: omen."),
        (checkpoints(lambda heads: []), "Entries that no checkpoint covers: 11."),
        (lambda forgery: setattr(forgery, "trailer_key", None), "The trailer isn't signed"),
        (lambda forgery: forgery.rules["limits"].update(lines=99), "wider than the defaults"),
        (body(EFFECT, diff="-a: [redacted]\n"), "Diffs that are masked"),
    ],
)
def test_what_cannot_be_checked_is_listed(forgery, check, change, said):
    assert said not in as_text(check(Trust()), Trust())
    change(forgery)

    assert check(Trust()).is_sound and said in as_text(check(Trust()), Trust())


@pytest.mark.parametrize("tier", ["T0", "T1", "T2"])
def test_a_draft_at_the_very_limits_passes(forgery, check, tier):
    body(WRITE, ruling="GATE", tier=tier)(forgery)
    patch(files=list("abc"), lines=12, bytes=4096)(forgery)

    assert check().is_sound


def test_faults_in_many_chains_are_all_counted_and_a_few_listed(forgery, check):
    forgery.chains = [f"chain-{number}" for number in range(LISTED + 5)]
    unlisted(forgery)

    assert len(check().faults) == LISTED and "FAILED: and 5 more" in as_text(check(), TRUST)


@pytest.mark.parametrize(
    ("rows", "lines", "size"),
    [
        (" a\n-b\n+cc\n", 2, 5),
        ("--- a/x\n+++ b/x\n", 2, 14),
        ("-a\n\\ No newline at end of file\n+\u00e9\r\n", 2, 5),
        ("+a: [redacted]\n+  \u2026\n", 2, 5),
    ],
)
def test_a_diff_is_counted(rows, lines, size):
    assert counted(f"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n{rows}") == Size(1, lines, size)


def test_the_restated_boundary_is_what_the_shipped_manifests_grant():
    rules = gates.rules()

    assert {name: set(each.tools) for name, each in rules.manifests.items()} == restated.BOUNDARY
    assert rules.limits.model_dump() == vars(restated.USUAL_LIMITS)


@pytest.mark.parametrize("grows", ["chains", "one chain"])
def test_memory_does_not_grow_with_the_entries(forgery, tmp_path, grows):
    forgery.checkpoints = lambda heads: [{"heads": [head]} for head in heads]

    def peak(count):
        forgery.chains = [f"chain-{number}" for number in range(count if grows == "chains" else 1)]
        length = 1 if grows == "chains" else count
        forgery.entries = [forgery.entry(1) | {"parent": before or None} for before in range(length)]
        path = forgery.write(tmp_path / "long.jsonl")
        tracemalloc.start()
        try:
            findings = audit(path, TRUST)
            assert findings.is_sound and findings.entries == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = peak(300)
    assert peak(1500) < small + 30_000  # less than a hash for each added entry


def abandoning(forgery, position):
    patch = forgery.body(PLAN)["patch"]
    fleet = forgery.entry(RECEIPT)["actor"]
    forgery.entry(position).update(kind="abandonment", actor=fleet, body={"patch": patch, "reason": "No."})


def test_an_allowed_write_with_no_result_is_reported_until_it_is_abandoned(forgery, check):
    forgery.entry(EFFECT).update(kind="outcome", actor=forgery.entry(RECEIPT)["actor"])

    report = json.loads(as_json(check(), TRUST))

    assert (report["sound"], report["unsettled_count"]) == (True, 1)
    assert report["unsettled"] == [
        {"incident": CHAIN, "position": WRITE, "branch": forgery.body(PLAN)["key"]}
    ]
    abandoning(forgery, EFFECT)
    assert (check().is_sound, check().unsettled) == (True, [])


def test_a_write_that_had_its_effect_cannot_be_abandoned(forgery, check):
    abandoning(forgery, EFFECT + 1)

    assert [(each.check, each.position) for each in check().faults] == [("effect", EFFECT + 1)]
