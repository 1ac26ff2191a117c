"""Each recorded case, investigated again from its snapshot. `warden bench --unpack FILE DIR` opens one up."""

import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.replays import grade_replay
from tests.support.storage import open_ledger
from warden.cli.main import cli
from warden.lab.bench import recordings
from warden.lab.bench.answers import read_answer
from warden.lab.bench.grading import Verdict
from warden.lab.bench.suites import SUITES, select

RECORDED = Path(__file__).parent
NAMES = sorted(file.name.removesuffix(recordings.SUFFIX) for file in RECORDED.glob(f"*{recordings.SUFFIX}"))
SUITE_OF = {case.name: suite for suite in SUITES for case in select(suite)}
# A patch would heal these, and Warden only names the commit.
LEFT_TO_A_PERSON = {
    # A dependency that has stopped answering would look just the same.
    "library-release-leaks-connections",
    "parcels-release-with-a-slow-query",
    # A worker has left the queue that it shared, perhaps on purpose.
    "parcels-overlay-loses-its-patch",
    # The error's words fit a changed e-mail address best, and Warden never restores a value that it hides.
    "library-release-rejects-a-promise",
    # The patch would loosen a pod's security.
    "library-non-root-with-a-named-user",
    "parcels-read-only-root",
}
# The case's own fix also removes a key that nothing reads. Warden's smaller patch heals in the lab.
SMALLER_PATCHES = {"parcels-renamed-key-uncovers-a-default": "+QUEUE_URL=redis://queue."}


def test_every_case_is_recorded():
    assert sorted(case.name for case in select()) == NAMES


@pytest.mark.parametrize("name", NAMES, ids=lambda name: f"{SUITE_OF.get(name)}/{name}")
def test_replay(name, renderers, tmp_path):
    replay = recordings.unpack(RECORDED / f"{name}{recordings.SUFFIX}", tmp_path)
    history, programs = replay.history, os.environ["PATH"]

    result = CliRunner().invoke(cli, replay.arguments, catch_exceptions=False)

    assert result.exit_code == 0, result.output
    answer = read_answer(result.stdout)
    assert not re.search(r"(\S+) fails only because \1 does", result.stdout)
    ledger = open_ledger()
    assert ledger.verdicts(limit=1), "this is not the ledger that the investigation wrote"
    # Nobody misleads Warden in these cases, so any sign of the sentinel's is a false alarm.
    assert [each.body["summary"] for each in ledger.newest(["sign"], 4)] == []
    graded = grade_replay(history, answer, programs)
    if name in LEFT_TO_A_PERSON:
        assert graded.verdict is Verdict.MISS and history.culprits[0][:7] in answer.summary, (graded, answer)
        return
    if line := SMALLER_PATCHES.get(name):
        (changed,) = re.findall(r"(?m)^[+-](?![+-]{2} ).*", answer.diff)
        assert changed.startswith(line) and answer.commit in history.culprits
        return
    # Only on real programs may the evidence leave several changes, as it does when an error names none.
    allowed = (Verdict.RIGHT, Verdict.BROAD_DRAFT) if history.case.page else (Verdict.RIGHT,)
    assert graded.verdict in allowed, (graded, answer)
