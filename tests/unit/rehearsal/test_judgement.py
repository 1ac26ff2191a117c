"""Verdicts from readings, on virtual time."""

import pytest

from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation
from warden.domain.objects import Ref
from warden.rehearsal.conditions import Condition
from warden.rehearsal.expected_failure import ExpectedFailure
from warden.rehearsal.history import History
from warden.rehearsal.judgement import Judgement
from warden.rehearsal.verdicts import Gap

WEB, DB, OTHER = (Ref("shop", "Deployment", name) for name in ("web", "db", "other"))
CALLS_DB = frozenset({DB})


def well(now, **more):
    return Condition(state="well", **more)


def crashing(now, *, restarts=None, **more):
    symptom = Symptom(kind=Kind.CRASH, workload=WEB, summary="it exits", status=Citation("status", "Error"))
    return Condition(
        state="failing",
        symptoms=(symptom,),
        kinds=frozenset({Kind.CRASH}),
        setbacks={"pod": now // 5 if restarts is None else restarts},
        keeps_ending=True,
        **more,
    )


def hindered(now):
    return crashing(now, gap=Gap("outside_dependency", "depends on db.example"))


def judged(base, head, *symptoms, workload=WEB):
    records = History(10), History(10)
    for now in range(0, 120, 2):
        for record, side in zip(records, (base, head), strict=True):
            record.add({ref: condition(now) for ref, condition in side.items()}, now)
        judgement = Judgement(ExpectedFailure(workload, frozenset(symptoms)), *records)
        if finding := judgement.finding():
            break
    finding = finding or judgement.at_deadline()
    return finding.verdict, finding.reason


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (crashing, well, ("healed", "healed")),
        (crashing, crashing, ("not_healed", "head_fails")),
        (crashing, lambda now: well(now, probe_patience=60), ("healed", "healed")),
        (crashing, lambda now: well(now, probe_patience=3600), ("inconclusive", "timeout")),
        (
            crashing,
            lambda now: well(now, probe_patience=60) if now < 50 else crashing(now),
            ("not_healed", "head_fails"),
        ),
        (well, well, ("inconclusive", "base_healthy")),
        (well, crashing, ("inconclusive", "base_healthy")),
        (hindered, well, ("inconclusive", "outside_dependency")),
        (crashing, hindered, ("inconclusive", "outside_dependency")),
        (crashing, lambda now: Condition(state="starting"), ("inconclusive", "timeout")),
        (crashing, lambda now: well(now) if now < 8 else crashing(now), ("not_healed", "head_fails")),
        (crashing, lambda now: well(now, setbacks={"pod": now // 6}), ("inconclusive", "timeout")),
    ],
)
def test_one_workload(base, head, expected):
    assert judged({WEB: base}, {WEB: head}) == expected


def test_the_base_must_fail_as_the_incident_did():
    assert judged({WEB: crashing}, {WEB: well}, Kind.MEMORY) == ("inconclusive", "other_symptom")
    assert judged({WEB: crashing}, {WEB: well}, Kind.MEMORY, Kind.CRASH)[0] == "healed"


def test_a_long_back_off_after_an_unlucky_start_is_no_failure():
    def unlucky(now):
        return crashing(now, restarts=3) if now < 60 else well(now)

    assert judged({WEB: unlucky}, {WEB: well}) == ("inconclusive", "base_healthy")
    assert judged({WEB: crashing}, {WEB: unlucky})[0] == "healed"


def test_crashes_while_a_dependency_starts_are_no_failure():
    slow = {
        WEB: lambda now: (crashing if now < 64 else well)(now, dependencies=CALLS_DB),
        DB: lambda now: Condition(state="starting") if now < 60 else well(now),
    }
    assert judged(slow, {WEB: well, DB: well}) == ("inconclusive", "base_healthy")


def test_a_caller_gets_longer_while_a_sound_service_may_lack_its_routes():
    def early(now):
        return crashing(now, may_be_early=True) if now < 16 else well(now)

    assert judged({WEB: crashing}, {WEB: early})[0] == "healed"
    assert judged({WEB: early}, {WEB: well}) == ("inconclusive", "base_healthy")


def test_a_cure_may_ignore_a_sick_bystander_but_not_break_a_healthy_one():
    assert judged({WEB: crashing, OTHER: crashing}, {WEB: well, OTHER: crashing})[0] == "healed"
    broken = judged({WEB: crashing, OTHER: well}, {WEB: well, OTHER: crashing})
    assert broken == ("not_healed", "breaks_another")


def test_without_a_workload_every_one_counts_and_removing_one_is_no_cure():
    base = {WEB: crashing, OTHER: crashing}
    assert judged(base, {WEB: well, OTHER: crashing}, workload=None)[0] == "not_healed"
    assert judged({WEB: crashing, OTHER: well}, {OTHER: well}, workload=None)[0] == "inconclusive"
