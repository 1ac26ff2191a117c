"""warden-audit on memory: what Warden's own code writes is sound, and each forged entry is named."""

import json
import random
import tracemalloc
from collections import Counter
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

import pytest

from tests.support.tampering import SqliteVault, new_key, signer
from warden.auditor.audit import audit
from warden.auditor.command import main
from warden.auditor.keys import Trust, read_keys
from warden.auditor.report import as_text
from warden.domain.beliefs import MOST_OF_CLAIM, RANK_OF, Belief, Claim, Influence, Origin, Rank
from warden.domain.errors import BadInput
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.ledger.export import export_lines
from warden.ledger.report import report_pieces
from warden.ledger.selection import Selection
from warden.ledger.verification import VerificationResult
from warden.memory.admission import objection
from warden.memory.decisions import decide
from warden.memory.history import body_of, chain_of_service
from warden.memory.memory import Memory
from warden.memory.rewind import rewind
from warden.store.chains import ChainLink

KEY, NOW, HOUR = new_key(), datetime.now(UTC), timedelta(hours=1)
TRUST, ANN, WEB = Trust(frozenset({KEY.public})), actors.person("ann"), "shop/Deployment/web"
MEMORY, EVERYTHING = chain_of_service("prod", WEB), Selection()
FAILURE, SUSPECTS = {"failure": "crash"}, {"options": {"c1": "image", "c2": "port"}}


def at(position):
    return f"{MEMORY.removeprefix('memory-')}-{position}"


def belief(origin, claim, ceiling="inform", about=None, **changes):
    made = Belief(
        estate="prod",
        workload=WEB,
        claim=Claim(claim),
        about=(about or ("crash" if claim == "known" else "image"),),
        text="So it is.",
        origin=Origin(origin),
        rank=RANK_OF[origin],
        ceiling=Influence(ceiling),
        seen=NOW,
        until=NOW + 9 * HOUR if ceiling == "suppress" else None,
        incident="earlier",
        pull_request=41,
    )
    return replace(made, **changes)


def author(belief):
    return ANN if belief.origin is Origin.OPERATOR else actors.FLEET


KNOWN, FIXED = belief("tool", "known", "suppress"), belief("review", "fixed", "support")
REJECTED, HEARSAY = belief("review", "rejected"), belief("log", "fixed")


class World:
    """`believe` and `lean` skip Warden's own checks, as a faulty Warden would."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self.vault, self.path = SqliteVault(folder / "ledger.db"), folder / "out"
        self.chains = self.vault.chains
        self.chains._database.rows("PRAGMA synchronous = OFF")
        self.ledger = Ledger(self.chains)
        self.memory = Memory(self.ledger)

    def enter(self, kind, body, chain=MEMORY, actor=actors.FLEET):
        self.ledger.append(chain, actor=actor, kind=kind, body=body)
        return self

    def believe(self, belief, actor=None, chain=MEMORY, **changes):
        body = body_of(belief) | {"replaces": [], "overruled_by": None} | changes
        return self.enter("belief", body, chain, actor or author(belief))

    def revoke(self, position, actor=ANN):
        return self.enter("revocation", {"belief": at(position), "reason": "Wrong."}, actor=actor)

    def lean(self, question, *positions, read_to=None, is_cited=True, actor=actors.FLEET, **changes):
        ids = list(map(at, positions))
        facts, result = {"duplicate": (FAILURE, "duplicate"), "suspect": (SUSPECTS, "c1")}.get(
            question, ({"shown": ids}, None)
        )
        memory = {"chain": MEMORY, "position": read_to or len(self.chains.of_incident(MEMORY))}
        if is_cited:
            self.enter("citation", {"incident": "a", "beliefs": ids})
        body = {"question": question, "memory": memory, "time": NOW.isoformat(), "facts": facts}
        return self.enter("decision", body | {"beliefs": ids, "result": result} | changes, "a", actor)

    def decide(self, incident, question, facts, workload=WEB, now=NOW):
        return decide(self.ledger, self.memory.of_service("prod", workload), incident, question, facts, now)

    def export(self, selection=EVERYTHING):
        signer(self.chains, KEY).sign_new()
        self.path.write_text("".join(export_lines(self.chains, selection, KEY, NOW)))
        return self.path

    def audit(self, selection=EVERYTHING, belief=None):
        return audit(self.export(selection), TRUST, belief=belief)

    def expire(self, incident):
        self.enter("receipt", {}, incident)
        signer(self.chains, KEY).sign_new()
        assert signer(self.chains, KEY).remove([head for head, _ in self.chains.closed_heads()])


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


LATE, AGENT = (NOW + 9 * HOUR).isoformat(), actors.agent("diagnostician")
IN_MEMORY = {
    "confirming what was revoked": (
        lambda w: w.believe(KNOWN).revoke(1).believe(belief("operator", "known"), confirms=at(1)),
        "settlement",
        3,
    ),
    "a log ranked as confirmed": (lambda w: w.believe(HEARSAY, rank="confirmed"), "belief", 1),
    "a log that supports": (lambda w: w.believe(HEARSAY, ceiling="support"), "belief", 1),
    "suppressing for ever": (lambda w: w.believe(KNOWN, until=None), "belief", 1),
    "supporting anything": (lambda w: w.believe(FIXED, about=[]), "belief", 1),
    "an operator who is no person": (lambda w: w.believe(FIXED, origin="operator"), "belief", 1),
    "a person as a tool": (lambda w: w.believe(KNOWN, ANN), "belief", 1),
    "an agent as a reviewer": (lambda w: w.believe(FIXED, AGENT), "belief", 1),
    "a review of nothing": (lambda w: w.believe(FIXED, pull_request=None), "belief", 1),
    "another service's": (lambda w: w.believe(FIXED, workload="shop/Deployment/db"), "belief", 1),
    "a new origin": (lambda w: w.believe(FIXED, origin="oracle"), "format", 1),
    "both left standing": (lambda w: w.believe(FIXED).believe(REJECTED), "settlement", 2),
    "the lower wins": (lambda w: w.believe(REJECTED).believe(HEARSAY, replaces=[at(1)]), "settlement", 2),
    "the lower stays": (lambda w: w.believe(REJECTED).believe(HEARSAY), "settlement", 2),
    "the older wins": (lambda w: w.believe(FIXED).believe(REJECTED, overruled_by=at(1)), "settlement", 2),
    "the revoked wins": (
        lambda w: w.believe(REJECTED).revoke(1).believe(HEARSAY, overruled_by=at(1)),
        "settlement",
        3,
    ),
    "a log confirms": (lambda w: w.believe(FIXED).believe(HEARSAY, replaces=[at(1)]), "settlement", 2),
    "a bystander replaced": (
        lambda w: w.believe(KNOWN).believe(FIXED, ANN, origin="operator", replaces=[at(1)]),
        "settlement",
        2,
    ),
    "nothing revoked": (lambda w: w.believe(FIXED).revoke(5), "settlement", 2),
    "revoked twice": (lambda w: w.believe(FIXED).revoke(1).revoke(1), "settlement", 3),
    "revoked by an agent": (lambda w: w.believe(FIXED).revoke(1, AGENT), "actor", 2),
    "nothing cited": (lambda w: w.believe(FIXED).lean("suspect", 7), "citation", 2),
    "a memory closed": (lambda w: w.believe(FIXED).enter("receipt", {}), "chain", 2),
}
IN_AN_INCIDENT = {
    "a log picks the suspect": (lambda w: w.believe(HEARSAY).lean("suspect", 1), "rank"),
    "an alert suppresses": (lambda w: w.believe(belief("alert", "known")).lean("duplicate", 1), "rank"),
    "a tool supports": (lambda w: w.believe(belief("tool", "fixed", "suppress")).lean("suspect", 1), "rank"),
    "above its ceiling": (lambda w: w.believe(FIXED, ceiling="inform").lean("suspect", 1), "rank"),
    "lapsed": (lambda w: w.believe(KNOWN).lean("duplicate", 1, time=LATE), "standing"),
    "replaced": (
        lambda w: w.believe(FIXED).believe(REJECTED, replaces=[at(1)]).lean("suspect", 1),
        "standing",
    ),
    "overruled": (
        lambda w: w.believe(REJECTED).believe(HEARSAY, overruled_by=at(1)).lean("mention", 2),
        "standing",
    ),
    "revoked": (lambda w: w.believe(KNOWN).revoke(1).lean("duplicate", 1), "standing"),
    "not yet believed": (lambda w: w.believe(KNOWN).believe(FIXED).lean("suspect", 2, read_to=1), "citation"),
    "read past the end": (lambda w: w.believe(FIXED).lean("suspect", 1, read_to=9), "citation"),
    "no memory": (lambda w: w.lean("suspect", 1, is_cited=False), "citation"),
    "no citation": (lambda w: w.believe(FIXED).lean("suspect", 1, is_cited=False), "citation"),
    "no belief": (lambda w: w.believe(FIXED).lean("suspect"), "citation"),
    "another failure": (lambda w: w.believe(KNOWN, about=["oom"]).lean("duplicate", 1), "decision"),
    "the other suspect": (lambda w: w.believe(FIXED).lean("suspect", 1, result="c2"), "decision"),
    "a tie won": (
        lambda w: w.believe(FIXED).believe(FIXED, about=["port"]).lean("suspect", 1, 2),
        "decision",
    ),
    "a tie hidden": (
        lambda w: w.believe(FIXED).believe(FIXED, about=["port"]).lean("suspect", 1),
        "decision",
    ),
    "a mention decides": (lambda w: w.believe(HEARSAY).lean("mention", 1, result="c1"), "decision"),
    "an agent decides": (lambda w: w.believe(FIXED).lean("suspect", 1, actor=AGENT), "actor"),
    "a belief outside memory": (lambda w: w.believe(FIXED, chain="a"), "chain"),
    "an agent's sign": (lambda w: w.enter("sign", {}, "a", AGENT), "actor"),
    "an agent's correction": (lambda w: w.enter("correction", {}, "a", AGENT), "actor"),
    "a fact from no person": (lambda w: w.enter("fact", {}, "a"), "actor"),
}


def places(findings):
    return [(each.check, each.incident, each.position) for each in findings.faults]


@pytest.mark.parametrize("name", IN_MEMORY)
def test_a_forged_memory_is_named(world, name):
    forge, check, position = IN_MEMORY[name]

    assert places(forge(world).audit()) == [(check, MEMORY, position)]


@pytest.mark.parametrize("name", IN_AN_INCIDENT)
def test_a_forged_decision_is_named(world, name):
    forge, check = IN_AN_INCIDENT[name]

    assert places(forge(world).audit()) == [(check, "a", 1)]


def test_the_auditor_admits_just_the_beliefs_that_warden_does(world, monkeypatch):
    monkeypatch.setattr("warden.auditor.findings.LISTED", 1000)
    refused = set()
    for number, (origin, claim, ceiling, rank) in enumerate(product(Origin, Claim, Influence, Rank)):
        each = belief(origin, claim, ceiling, rank=rank, workload=str(number))
        world.believe(each, chain=(chain := chain_of_service("prod", each.workload)))
        if objection(each, author(each)):
            refused.add(chain)

    assert {fault.incident for fault in world.audit().faults} == refused and 0 < len(refused) < number


@pytest.mark.parametrize(
    ("forge", "said"),
    [
        (lambda w: w.believe(KNOWN).revoke(1).lean("duplicate", 1, read_to=1), "taken as a race: 1."),
        (
            lambda w: w.believe(replace(KNOWN, until=NOW)).lean(
                "duplicate", 1, time=(NOW - HOUR).isoformat()
            ),
            "taken as a race: 1.",
        ),
        (lambda w: w.believe(HEARSAY, rank="confirmed").lean("suspect", 1), "a memory with a fault: 1."),
        (lambda w: w.enter("sign", {}, "a").enter("fact", {}, "facts", ANN), "taken as told: 2."),
    ],
)
def test_what_cannot_be_checked_is_listed(world, forge, said):
    assert said in as_text(forge(world).audit(), TRUST)


def test_a_wrong_value_anywhere_gives_a_finding_or_a_report_and_never_a_crash(world):
    world.believe(KNOWN).believe(FIXED).lean("suspect", 2).revoke(1)
    entries = [*world.ledger.of_incident(MEMORY), *world.ledger.of_incident("a")]
    wrong = (None, 7, "\ud800", ["\ud800"], [[]], {"chain": "memory-\ud800", "options": {"a": 1}})
    cases = ((entry, key, value) for entry in entries for key in entry.body for value in wrong)
    for number, (entry, key, value) in enumerate(cases):
        chain = "a" + str(number) if entry.kind == "decision" else chain_of_service("prod", str(number))
        world.enter(entry.kind, entry.body | {"workload": str(number), key: value}, chain, entry.actor)

    findings = world.audit()

    assert findings.is_finished and findings.fault_count > 100
    assert "End of the report" in "".join(report_pieces(world.chains, EVERYTHING, VerificationResult(), NOW))


def live_a_history(world, dice):
    """Only through Warden's own code. Returns the beliefs' ids."""
    ids, now, incidents = [], NOW, ["0", "a", "n", "z"]  # on both sides of the memories, by name
    for step in range(45):
        now, workload = now + dice.random() * HOUR / 2, dice.choice([WEB, WEB, WEB, "shop/Deployment/db"])
        action = (
            dice.choices(["remember", "decide", "confirm", "revoke"], [5, 5, 1, 1])[0] if ids else "remember"
        )
        with suppress(BadInput):
            if action == "remember":
                claim = dice.choice(["known", "fixed", "fixed", "rejected"])
                about = dice.choice(["crash", "oom"] if claim == "known" else ["image", "port"])
                origin = dice.choice([*Origin, Origin.REVIEW, Origin.OPERATOR])
                new = belief(
                    origin, claim, MOST_OF_CLAIM[claim], about, workload=workload, incident=str(step)
                )
                new = replace(new, ceiling=Influence.INFORM) if objection(new, author(new)) else new
                ids.append(world.memory.remember(new, actor=author(new)).id)
            elif action == "confirm":
                ids.append(world.memory.confirm(dice.choice(ids), person="ann", now=now).id)
            elif action == "revoke":
                world.memory.revoke(dice.choice(ids), person="ann", reason="Wrong.")
            else:
                asked = [("duplicate", FAILURE), ("suspect", SUSPECTS), ("mention", {"shown": ids[-2:]})]
                world.decide(dice.choice(incidents), *dice.choice(asked), workload, now)
    world.expire(dice.choice(incidents))
    return sorted(set(ids))


def test_whatever_warden_writes_is_sound_and_both_rewind_it_alike(tmp_path):
    seen = Counter()
    for seed in range(12):
        world = World(tmp_path / str(seed))
        ids, path = live_a_history(world, random.Random(seed)), world.export()
        for each in ids:
            findings, own = audit(path, TRUST, belief=each), rewind(world.memory, each)

            assert findings.faults == [], seed
            assert asdict(findings.rewind) == asdict(own) | {"left_out": []}, seed
            seen.update((d.question, d.would_change, d.would_be is None) for d in own.decisions)
            seen.update([world.memory.belief(each).standing, *(["gone"] * len(own.gone))])

    changes = {("duplicate", True, True), ("suspect", True, True), ("suspect", True, False)}
    stays = {("duplicate", False, False), ("suspect", False, False), ("mention", False, True)}
    assert {"gone", "replaced", "overruled", "revoked", *changes, *stays} <= set(seen)


@pytest.fixture
def cited(world):
    """Three incidents leaned on one belief, and retention removed the first."""
    world.believe(KNOWN)
    for incident in ("a", "b", "z"):
        world.decide(incident, "duplicate", FAILURE)
    world.expire("a")
    return world


def test_rewind_says_what_would_change_and_what_it_could_not_replay(cited, capsys):
    assert main([str(cited.export(Selection(incident="z"))), "--rewind", at(1)]) == 0

    assert capsys.readouterr().out.splitlines()[-4:] == [
        f"Decisions that cited {at(1)}: 1. Would change without it: 1.",
        "- entry 1 of z, duplicate: would change from duplicate to no answer",
        "- a: not replayed, since its entries are gone",
        "- b: not replayed, since this export leaves it out",
    ]


def test_rewind_gives_no_list_for_an_unknown_belief_or_an_unsound_file(cited, capsys):
    assert main([str(cited.export()), "--rewind", at(2)]) == 2
    assert f"has no belief {at(2)}" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main([str(cited.path), "--rewind", "1"])

    cited.vault.delete("b", 1)
    assert main([str(cited.export()), "--rewind", at(1), "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["rewind"] is None


def test_an_export_of_format_1_is_still_audited_and_its_memory_still_read(world):
    sample = Path(__file__).parents[2] / "samples/format-1/memory.jsonl"
    for line in map(json.loads, sample.read_text().splitlines()):
        if line["type"] == "entry":
            world.vault.put(
                ChainLink(*(line[key] for key in ("incident", "position", "kind", "text", "hash")))
            )

    findings = audit(sample, Trust(read_keys(str(sample.with_suffix(".pub")))), belief=at(2))

    assert findings.is_sound and [(each.was, each.would_be) for each in findings.rewind.decisions] == [
        ("c1", None)
    ]
    standings = [each.standing for each in world.memory.of_service("prod", WEB).beliefs.values()]
    assert standings == ["revoked", "replaced", "held", "overruled"]


def chains_in(path):
    lines = map(json.loads, path.read_text().splitlines())
    return list(dict.fromkeys(each["incident"] for each in lines if each["type"] == "entry"))


def test_a_partial_export_brings_the_memory_that_it_cites_and_no_other(cited):
    cited.memory.remember(replace(KNOWN, workload="other"), actor=actors.FLEET)
    since = datetime.now(UTC)
    cited.enter("outcome", {}, "b")

    for selection in (Selection(incident="b"), Selection(since=since)):
        assert cited.audit(selection).is_sound and chains_in(cited.path) == ["b", MEMORY]

    lines = cited.path.read_text().splitlines(keepends=True)
    cited.path.write_text("".join(each for each in lines if f'"entry","incident":"{MEMORY}' not in each))
    assert places(audit(cited.path, TRUST))[0] == ("citation", "b", 1)


def test_a_decision_made_during_an_export_finds_its_memory_there(cited, monkeypatch):
    monkeypatch.setattr("warden.store.sqlite_chains._PAGE", 1)
    cited.enter("outcome", {}, "n").enter("outcome", {}, "n")
    with cited.path.open("w") as out:
        for line in export_lines(cited.chains, EVERYTHING, KEY, NOW):
            out.write(line)
            if '"entry","incident":"n"' in line:
                cited.decide("z", "duplicate", FAILURE)

    findings = audit(cited.path, TRUST, belief=at(1))

    assert findings.faults == [] and len(findings.rewind.decisions) == 4


def test_the_report_tells_memory_in_words_and_its_text_stays_text(cited):
    cited.believe(FIXED).believe(REJECTED, replaces=[at(5)])
    cited.believe(HEARSAY, text="<script>{id}", overruled_by=at(6)).revoke(1).lean("suspect", 5)
    cited.enter("sign", {"summary": "Three denials."}, "z")
    cited.enter("correction", {"corrects": "b", "disclosure": ["It was wrong.", "It ran."]}, "z")
    cited.enter("fact", {"about": "image", "subject": "web:2", "reason": "Leaks.", "lifted": False}, "facts")

    page = "".join(report_pieces(cited.chains, EVERYTHING, VerificationResult(), NOW))

    for said in (
        f"Belief {at(1)}: a known failure for {WEB}, verified by a tool. It may suppress a duplicate until",
        f"It replaces belief {at(5)}.",
        f"Belief {at(6)} overruled it, so it is never used. It says: “&lt;script&gt;{{id}}”",
        f"Took the failure for a duplicate, because of belief {at(1)}.",
        f"Chose the change of image as the suspect, because of belief {at(5)}.",
        f"Incident b cited belief {at(1)}.",
        f"Revoked belief {at(1)}: Wrong.",
        "may have been misled. Three denials.",
        "Corrected incident b. It was wrong. It ran.",
        "Marked image web:2 as bad: Leaks.",
    ):
        assert said in page
    assert "<script" not in page and "Entered “" not in page


def test_the_auditors_memory_does_not_grow_with_beliefs_or_decisions(world):
    def peak(first, last):
        for position in range(first * 2 + 1, last * 2, 2):
            world.believe(KNOWN).lean("duplicate", position, read_to=position)
        path = world.export()
        tracemalloc.start()
        try:
            assert audit(path, TRUST).is_sound
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small = peak(0, 150)
    assert peak(150, 600) < small + 25_000  # less than an id for each added belief
