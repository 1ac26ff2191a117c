"""What a verdict costs, and how both verifiers grow. LEDGER_ENTRIES and LEDGER_ROUNDS set the size."""

import os
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.measuring import Measure, once, summarised
from warden.common.bundled import bundled
from warden.domain.beliefs import Belief, Claim, Influence, Origin, Rank
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.ledger.checkpoints import CheckpointSigner
from warden.ledger.halts import halts_of
from warden.ledger.hashing import hash_of
from warden.ledger.keys import key_in
from warden.memory.decisions import decide
from warden.memory.history import BeliefHistory, body_of, chain_of_service
from warden.policy.diffs import Limits
from warden.policy.entries import call_entry
from warden.policy.gate import Gate
from warden.policy.manifests import load_manifests
from warden.policy.rules import Rules
from warden.store.sqlite import SqliteStore
from warden.store.sqlite_chains import SqliteChains

_VERDICTS = 1000
_IN_A_CHAIN = 10
_WEB = {"workload": "shop/Deployment/web"}
_INCIDENTS_OF_A_SERVICE = 20


def ledger() -> None:
    rules = Rules(load_manifests(bundled("manifests")), Limits())
    with tempfile.TemporaryDirectory() as folder:
        verdict, bare = _verdict_and_bare_commit(Path(folder), rules)
    print(
        f"verdict with its entry: {verdict:.2f} ms; bare commit {bare:.2f} ms; ratio {verdict / bare:.1f}; "
        f"limit {2 * bare + 1:.2f} ms"
    )

    most = int(os.environ.get("LEDGER_ENTRIES", 1_000_000))
    sizes = (_IN_A_CHAIN, most // 10, most)
    rounds = int(os.environ.get("LEDGER_ROUNDS", 3))
    with ExitStack() as stack:
        homes = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in sizes]
        ledgers = [(home, size, _fill(home, size, rules)) for home, size in zip(homes, sizes, strict=True)]
        for name in ("verify", "export", "warden-audit"):
            # The sizes take turns, since even CPU time drifts on a shared machine.
            _report(name, most, [[_cost(name, *each) for each in ledgers] for _ in range(rounds)])


def _report(name: str, most: int, rounds: list[list[Measure]]) -> None:
    """In CPU time, which other work on the machine disturbs least."""
    ratios = [
        (whole.cpu_seconds - start.cpu_seconds) / (tenth.cpu_seconds - start.cpu_seconds) / 10
        for start, tenth, whole in rounds
    ]
    _, tenth, whole = map(summarised, zip(*rounds, strict=True))
    print(
        f"{name}: {most // 10:,} entries in {tenth.cpu_seconds:.1f} s of CPU and {tenth.megabytes:.0f} MB, "
        f"{most:,} in {whole.cpu_seconds:.1f} s and {whole.megabytes:.0f} MB; "
        f"ratios {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}) "
        f"for an entry's time, and {whole.megabytes / tenth.megabytes:.2f} for memory"
    )


def _verdict_and_bare_commit(folder: Path, rules: Rules) -> tuple[float, float]:
    """Medians in milliseconds. The two alternate, so that they meet the same disk."""
    record, store = Ledger(SqliteChains(folder / "ledger.db")), SqliteStore(folder / "state.db")
    verdicts, commits = [], []
    with closing(sqlite3.connect(folder / "bare.db", isolation_level=None)) as bare:
        bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (text)")
        for number in range(_VERDICTS):
            gate = Gate(
                rules,
                record,
                incident=f"incident-{number // _IN_A_CHAIN}",
                is_halted=lambda: halts_of(store, record) is not None,
                namespaces=["shop"],
                patches={},
            )
            started = time.perf_counter()
            verdict = gate.decide("diagnostician", "read_logs", _WEB)
            decided = time.perf_counter()
            bare.execute("INSERT INTO rows VALUES (?)", ("x" * 450,))
            commits.append(time.perf_counter() - decided)
            verdicts.append(decided - started)
            if not verdict.call:
                sys.exit(f"The gate denied the call: {verdict.reason}")
    return statistics.median(verdicts) * 1000, statistics.median(commits) * 1000


def _cost(name: str, home: Path, entries: int, key: str) -> Measure:
    out = str(home / "out.jsonl")
    module, arguments, expected = {
        "verify": (
            "warden",
            ["ledger", "verify"],
            f"All {entries} entries are sound.\nNot yet covered by a checkpoint: 0.",
        ),
        "export": ("warden", ["ledger", "export", "--out", out], "Wrote"),
        "warden-audit": (
            "warden.auditor",
            [out, "--key", key],
            f"Sound, against the trusted key. Entries: {entries}.",
        ),
    }[name]
    cost = once(module, *arguments, home=home)
    if not cost.output.startswith(expected):
        sys.exit(f"Expected `{expected}`, and got: {cost.output}")
    return cost


def _fill(home: Path, entries: int, rules: Rules) -> str:
    """An incident is seven verdicts, a belief, a citation and a decision. Returns the public key."""
    chains, key = SqliteChains(home / "ledger.db"), key_in(home / "ledger.key")
    chains._database.rows("PRAGMA synchronous = OFF")  # only reading is timed
    record = Ledger(chains)
    signer = CheckpointSigner(chains=chains, key=lambda: key, actor=actors.service("sweep"))
    actor, body = actors.agent("diagnostician"), call_entry("read_logs", _WEB, "allowed", "")
    for number in range(entries // _IN_A_CHAIN):
        incident = hash_of(str(number))[:16]  # scattered, as real ids are
        for _ in range(_IN_A_CHAIN - 3):
            record.append(incident, actor=actor, kind="allow", body=body, rules=rules.text)
        _suppress(record, incident, f"shop/Deployment/web-{number // _INCIDENTS_OF_A_SERVICE}", number)
        if number % 10 == 9:
            signer.sign_new()
    signer.sign_new()
    return key.public


def _suppress(record: Ledger, incident: str, workload: str, number: int) -> None:
    """Writes the belief itself, since Memory would read the service's whole chain each time."""
    chain, now = chain_of_service("default", workload), datetime.now(UTC)
    belief = Belief(
        estate="default",
        workload=workload,
        claim=Claim.KNOWN,
        about=(incident,),
        text="The container exits with code 1.",
        origin=Origin.TOOL,
        rank=Rank.VERIFIED,
        ceiling=Influence.SUPPRESS,
        seen=now,
        until=now + timedelta(days=1),
    )
    settled: dict[str, object] = {"replaces": [], "overruled_by": None}
    record.append(chain, actor=actors.FLEET, kind="belief", body=body_of(belief) | settled)
    history = BeliefHistory(chain, position=number % _INCIDENTS_OF_A_SERVICE * 2 + 1)
    belief = replace(belief, id=history.id_at(history.position))
    history.beliefs[belief.id] = belief
    decide(record, history, incident, "duplicate", {"failure": incident}, now)
