"""When memory may say that a failure was seen before."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop
from tests.support.stepping import Stepper
from warden.domain.beliefs import Origin
from warden.domain.incidents import Outcome
from warden.incidents.memory_lookup import MemoryLookup
from warden.ledger import actors
from warden.memory.history import body_of, chain_of_service
from warden.memory.lessons import field_of, lessons

REFUSED, UNPARSED = "connection refused to <host>", "cannot parse <value>"


@pytest.fixture
def steps(tmp_path):
    return Stepper(broken_shop(tmp_path).fleet(forge=LOCAL_FORGE))


@pytest.fixture
def first(steps):
    incident = steps.proposed(WORKLOAD)
    diagnosis = replace(incident.diagnosis, symptoms=("crash",), signatures=(REFUSED,))
    return replace(incident, diagnosis=diagnosis, outcome=Outcome.RECOVERED)


def review_of(incident):
    return next(b for b in lessons(incident, repeat=timedelta(hours=1)) if b.origin is Origin.REVIEW)


def memory_lookup(steps, first):
    return MemoryLookup(steps.fleet.memory, replace(first, id="later"), first.opened)


def headlines(steps, first, **differences):
    told = memory_lookup(steps, first).with_diagnosis(replace(first.diagnosis, **differences))
    return " ".join(each.headline for each in told.remembered)


def another_value(incident):
    fix = incident.diagnosis.fix
    return replace(fix, deltas=(replace(fix.deltas[0], old="http://elsewhere"),))


@pytest.mark.parametrize(
    ("symptoms", "signatures", "is_told"),
    [
        (("crash",), (REFUSED,), True),
        (("probe",), (UNPARSED, REFUSED), True),
        (("crash",), (), True),
        (("crash",), (UNPARSED,), False),
        (("image",), (), False),
    ],
)
def test_a_fix_of_the_same_field_is_told_only_for_the_same_failure(
    steps, first, symptoms, signatures, is_told
):
    belief = steps.fleet.memory.remember(review_of(first), actor=actors.FLEET)

    assert ("fixed by #1" in headlines(steps, first, symptoms=symptoms, signatures=signatures)) is is_told
    assert "refused" not in repr(belief)


def test_a_belief_that_records_no_symptoms_opens_and_is_told_only_for_the_same_change(steps, first):
    body = body_of(review_of(first)) | {"replaces": [], "overruled_by": None}
    del body["symptoms"], body["signatures"]
    chain = chain_of_service(first.estate, WORKLOAD)
    steps.fleet.ledger.append(chain, actor=actors.FLEET, kind="belief", body=body)

    assert "fixed by #1" in headlines(steps, first)
    assert headlines(steps, first, fix=another_value(first)) == ""


def test_a_rejection_of_this_very_change_is_always_told(steps, first):
    steps.fleet.memory.remember(review_of(replace(first, outcome=Outcome.REJECTED)), actor=actors.FLEET)

    assert "rejected #1" in headlines(steps, first, signatures=(UNPARSED,))
    assert headlines(steps, first, signatures=(UNPARSED,), fix=another_value(first)) == ""


def test_a_tie_that_another_failure_s_fix_settles_is_not_called_seen_before(steps, first):
    steps.fleet.memory.remember(review_of(first), actor=actors.FLEET)
    later = memory_lookup(steps, first)
    assert later.break_tie({"s1": field_of(first.diagnosis.fix.deltas[0]), "s2": "ConfigMap/a B"}) == "s1"

    told = later.with_diagnosis(replace(first.diagnosis, signatures=(UNPARSED,)))

    assert told.remembered == () and "not for this failure" in told.diagnosis.fix.doubt
