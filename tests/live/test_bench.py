from warden.lab.bench.applications.helpdesk import HELPDESK, PORTAL, portal_tag
from warden.lab.bench.case import Case
from warden.lab.bench.grading import Grade, Verdict
from warden.lab.bench.runner import run_cases
from warden.lab.bench.signs import UNREADY
from warden.lab.bench.steps import Kubectl
from warden.lab.bench.suites import select
from warden.lab.bench.trial import Options

FIXABLE = ["host-wrong", "image-missing", "memory-lowered-for-sidecar"]
ON_REAL_PROGRAMS = ["library-sort-column", "parcels-database-read-only", "wallet-rounding-mode"]


def test_warden_heals_what_the_placebo_does_not(lab):
    results = run_cases(lab, select("core", [*FIXABLE, "secret-missing"]), Options())

    for result in results:
        assert result.grade == Grade(Verdict.RIGHT), (result.case.name, result.answer)
    assert sorted(result.case.name for result in results if result.placebo_healed is False) == FIXABLE


def test_warden_is_graded_by_real_requests_to_real_programs(lab):
    results = run_cases(lab, select("real", ON_REAL_PROGRAMS), Options(placebo=False))

    for result in results:
        assert result.grade.verdict in (Verdict.RIGHT, Verdict.BROAD_DRAFT), (result.grade, result.answer)


def test_a_fault_that_a_restart_cures_is_an_invalid_case(lab):
    lose_the_probed_page = Kubectl("exec deployment/portal -- rm /tmp/www/status")
    case = Case("transient", HELPDESK, PORTAL, UNREADY, (lose_the_probed_page,), fix=(portal_tag("1", "2"),))

    [result] = run_cases(lab, [case], Options(reference=True))

    assert result.placebo_healed and result.grade.verdict is Verdict.INVALID
