"""A rehearsal deploys its whole namespace twice, so this has a small one of its own."""

import pytest

from tests.support.loop import Loop
from tests.support.small_workloads import deployment, edit, failing, followed, shown, stepper_of
from warden.domain.incidents import Outcome


@pytest.fixture
def loop(shop, tmp_path):
    loop, commit = Loop.beside(shop, tmp_path), shop.checkout.commit
    # Its error rejects a setting that has nothing to do with it.
    misleading = 'sh -c "exit 0" || { echo "ERROR invalid MODE $MODE"; exit 1; }'
    loop.add({"misled.yaml": [deployment("misled", check=misleading)], "other.yaml": [deployment("other")]})
    shop.release()
    shop.namespace.wait_until_healthy()
    commit("Break another, which neither patch mends", edit("other", ": steady", ": staedy"))
    commit("Tune misled", edit("misled", "exit 0", "exit 3"))
    commit("Brighten misled", edit("misled", ": steady", ": luminous"))
    shop.release()
    return loop


def test_a_rehearsal_rejects_a_plausible_wrong_patch_and_passes_the_next(loop):
    steps = stepper_of(loop)
    first = steps.proposed(failing(loop, "misled"))
    assert [delta.new for delta in first.patched] == ["steady"]
    assert loop.shop.rehearse(first.pull_request.number) == "not_healed"

    second = followed(steps, first, lambda each: each.refuted and each.pull_request)

    assert shown(loop, first)["state"] == "closed"
    assert second.outcome is Outcome.PROPOSED and "exit 0" in second.diff
    assert loop.shop.rehearse(second.pull_request.number) == "healed"
    second = followed(steps, second, lambda each: each.offer.rehearsal)
    gitea, path = loop.shop.repository.gitea, loop.shop.repository.path
    (comment,) = gitea.api(gitea.human, "GET", f"{path}/issues/{second.pull_request.number}/comments")
    assert "failed before, healthy after" in comment["body"]
