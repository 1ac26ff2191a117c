"""What has nothing to do with a fault must not change the answer. Each test disturbs a recorded incident."""

import dataclasses
import json
import random
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from benchmarks.replays import unpack
from warden.cli.main import cli
from warden.diagnosis.conclusion import conclude
from warden.diagnosis.findings import Findings
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.health.examination import examine
from warden.domain.changes import Change, Commit, Delta, text_of
from warden.domain.evidence import LogLine
from warden.domain.objects import container_path, containers, ref_of
from warden.investigation.investigation import Investigation

CASES = [
    "library-release-needs-a-column",
    "library-chart-renames-a-value",
    "parcels-flag-answers-500",
    "parcels-proxy-timeout",
    "parcels-queue-selector",
    "parcels-poison-job",
    "wallet-dormant-property",
    "wallet-redis-waits-for-replicas",
    "wallet-rounding-mode",
    "setting-invalid-in-shared-values",
    "bad-release-through-app-version",
    "outside-dependency-down",
]
SEEDS = range(3)


@dataclasses.dataclass(frozen=True)
class Incident:
    state: object
    history: object
    subject: object
    alert: object
    guilty: tuple  # the fields that the culprit's fix must set. Empty where no patch helps

    def author_of(self, commit, delta):
        return commit

    def revision_before(self, commit):
        return commit.sha

    def place_of(self, ref, words):
        return None

    def diagnose(self):
        workloads = examine(self.state, self.subject, self.alert)
        findings = Findings(workloads=workloads, history=self.history, alert=self.alert, provenance=self)
        return conclude(findings, [key for key, each in findings.suspects.items() if not each.has_rival])


@pytest.fixture(scope="module", params=CASES)
def incident(request, renderers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("case")
    replay = unpack(request.param, folder / "replay")
    with patch.object(
        Investigation, "with_sources", autospec=True, side_effect=Investigation.with_sources
    ) as concluding:
        CliRunner().invoke(cli, replay.arguments, env={"WARDEN_HOME": str(folder / "home")})
    findings = concluding.call_args.args[0].findings
    found = Incident(findings.subject.state, findings.history, findings.subject.ref, findings.alert, ())
    fix, bad = found.diagnose().fix, [edit.new for edit in replay.history.case.bad_edits]
    guilty = [each for each in (fix.deltas if fix else ()) if len(fix.deltas) == 1 or is_among(each, bad)]
    assert bool(guilty) == bool(replay.history.case.reference_fix)
    return replace(found, guilty=tuple(guilty))


def is_among(undoing, edits):
    words = re.findall(r"[\w.]+", text_of(undoing.old))
    return any(words[-1] in re.findall(r"[\w.]+", edit) for edit in edits)


def check(incident):
    diagnosis = incident.diagnose()
    assert diagnosis.category not in ("healthy", "rolling_out")
    if not incident.guilty:
        assert diagnosis.fix is None, diagnosis.summary
        return
    assert diagnosis.fix and all(each in diagnosis.fix.deltas for each in incident.guilty), diagnosis.summary
    fields = {each.field for each in incident.guilty}
    assert diagnosis.fix.doubt or {each.field for each in diagnosis.fix.deltas} == fields, diagnosis.summary


def with_words(value, swap):
    if isinstance(value, str):
        return swap(value)
    if isinstance(value, Mapping):
        return {with_words(key, swap): with_words(item, swap) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(with_words(item, swap) for item in value)
    if dataclasses.is_dataclass(value):
        fields = {
            each.name: with_words(getattr(value, each.name), swap) for each in dataclasses.fields(value)
        }
        return type(value)(**fields)
    return value


def variables(incident):
    objects = examine(incident.state, incident.subject)[0].objects
    settings = (each for workload in incident.state.workloads() for each in settings_of(workload, objects))
    return {each.name: each.text for each in settings if each.is_variable}


def renamed(incident, chance):
    def word():
        return "".join(chance.choice("bcdfgklmnprstv") + chance.choice("aeiou") for _ in range(4))

    names = {name: word() for name in incident.state.namespaces}
    names |= {ref_of(each).name: word() for each in incident.state.workloads()}
    # A prefix, since a program that names its setting in an error would do so under the new name too.
    names |= {name: f"{word().upper()}_{name}" for name in variables(incident)}
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![A-Za-z_])({either})(?![A-Za-z_])")
    return with_words(incident, lambda text: pattern.sub(lambda match: names[match[0]], text))


def with_harmless_commit(incident, chance):
    """A new variable, which is in every revision if it came early, and only in the newest if it came late."""
    workloads = [each for each in incident.state.workloads() if ref_of(each) in incident.history.objects]
    workload = examine(incident.state, ref_of(chance.choice(workloads)))[0]
    name, is_late = f"NOTE_{chance.randrange(10**6)}", chance.random() < 0.6
    path = (*container_path(workload.obj, chance.choice(list(containers(workload.obj)))), "env", name)
    delta = Delta(ref=workload.ref, path=path, old=None, new={"name": name, "value": "kept"})
    objects = dict(incident.state.objects) | {workload.ref: delta.applied_to(workload.obj)}
    for revision in workload.revisions[: 1 if is_late else None]:
        stored = objects[ref_of(revision)]
        inner = ("data", *path[-7:]) if "data" in stored else path[-7:]
        objects[ref_of(revision)] = replace(delta, path=inner).applied_to(stored)
    history = incident.history
    beside = history.commits[0 if is_late else -1]
    commit = Commit(sha=f"{chance.getrandbits(160):040x}", author="dev", time=beside.time, subject="Note")
    change = Change(delta=delta, commit=commit)
    history = replace(
        history,
        objects={**history.objects, workload.ref: delta.applied_to(history.objects[workload.ref])},
        commits=(commit, *history.commits) if is_late else (*history.commits, commit),
        changes=(change, *history.changes) if is_late else (*history.changes, change),
    )
    return replace(incident, history=history, state=replace(incident.state, objects=objects))


def with_lines(incident, rewrite):
    logs = {key: replace(log, lines=tuple(rewrite(log.lines))) for key, log in incident.state.logs.items()}
    return replace(incident, state=replace(incident.state, logs=logs))


def with_settings_on_every_line(incident, chance):
    values = variables(incident)
    pairs = " ".join(f"{name.lower()}={value.replace(' ', '_')}" for name, value in values.items())
    form = chance.choice(["{line} {pairs}", "{line} [{bare}]", "{pairs} {line}"])

    def marked(text):
        if text.startswith('{"'):
            return f"{json.dumps(values)[:-1]}, {text[1:]}"
        return form.format(line=text, pairs=pairs, bare=" ".join(values.values()))

    return with_lines(incident, lambda lines: (LogLine(each.time, marked(each.text)) for each in lines))


def with_a_visitor(incident, chance):
    """Someone asks for a page that is named after a changed value, and the program complains of it."""
    changes = [each.delta for each in incident.history.changes if each.delta.path]
    innocent = [each for each in changes if all(each.path != bad.path for bad in incident.guilty)]

    def rewrite(lines):
        lines = list(lines)
        for delta in chance.sample(innocent, min(3, len(innocent))) if lines else ():
            value = re.sub(r"\W+", "_", text_of(delta.new))
            path = f"/{value}?{delta.field}={value}"
            text = chance.choice(
                [
                    json.dumps(
                        {"level": "error", "msg": f"unknown page {value}", "path": path, "status": 404}
                    ),
                    f'192.0.2.9 - - "GET {path} HTTP/1.1" 404 9 "-" "invalid {value}"',
                ]
            )
            index = chance.choice([0, len(lines)])
            lines.insert(index, LogLine(lines[min(index, len(lines) - 1)].time, text))
        return lines

    return with_lines(incident, rewrite)


def read_later(incident, chance):
    now = incident.state.now + timedelta(seconds=chance.uniform(1, 8))
    return replace(incident, state=replace(incident.state, now=now))


DISTURBANCES = [with_harmless_commit, with_settings_on_every_line, with_a_visitor, read_later, renamed]


@pytest.mark.parametrize("disturb", DISTURBANCES)
def test_one_disturbance_changes_nothing_that_matters(incident, disturb):
    for seed in SEEDS:
        check(disturb(incident, random.Random(seed)))


def test_nor_do_all_of_them_together(incident):
    for seed in SEEDS:
        chance, disturbed = random.Random(seed), incident
        for disturb in DISTURBANCES:
            disturbed = disturb(disturbed, chance)
        check(disturbed)
