"""Corrections on any store, with real git, the local forge and a recorded cluster."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.fault_injection import Crash
from tests.support.forge_git import git
from tests.support.recorded_shop import GOOD_URL, LOCAL_FORGE, POD, WORKLOAD, broken_shop, heal, warden
from tests.support.service import drain, move_clock, sweep
from tests.support.stepping import Stepper, page
from warden.auditor.command import main as audit
from warden.domain.incidents import Outcome, Stage
from warden.forge.local import LocalForge
from warden.incidents.pull_requests.writer import ForgeWriter
from warden.incidents.steps import correct
from warden.oversight.re_evaluation import ReEvaluation

FILE = "k8s/web.yaml"
OLD, RESTORED, CRASHING = (f"example.test/web:{tag}" for tag in (1, 2, 3))


def shop_with_releases(folder, *, first_lasts_days=4, memory=None):
    """Web has run three images, and the last one crashes."""
    shop = broken_shop(folder)
    git(shop.repo, "checkout", f"{shop.culprit}~", "--", FILE)
    git(shop.repo, "update-ref", "-d", "HEAD")
    text = (shop.repo / FILE).read_text()
    if memory:
        text = text.replace(
            "        ports:",
            f"        resources:\n          limits:\n            memory: {memory}\n        ports:",
        )
    for image, day in ((OLD, 5 - first_lasts_days), (RESTORED, 5), (CRASHING, 10)):
        shop.commit("Release", {FILE: text.replace(OLD, image)}, f"2026-03-{day:02}T03:00:00Z")
    shop.objects = json.loads(json.dumps(shop.objects).replace("catalg", "catalog"))
    oldest = copy.deepcopy(previous := shop.object("ReplicaSet", "web-57d859c598"))
    oldest["metadata"] |= {"name": "web-1", "annotations": {"deployment.kubernetes.io/revision": "0"}}
    shop.objects.append(oldest)
    previous["spec"]["template"]["spec"]["containers"][0]["image"] = RESTORED
    shop.logs = {f"{POD}/web/previous": ["panic: nil map"]}
    roll_out(shop, CRASHING)
    return shop


def roll_out(shop, image):
    for kind, name in (("Deployment", "web"), ("ReplicaSet", "web-796dcccf75")):
        shop.object(kind, name)["spec"]["template"]["spec"]["containers"][0]["image"] = image
    shop.object("Pod", POD)["spec"]["containers"][0]["image"] = image
    shop.save()


class Story:
    def __init__(self, shop, **settings):
        self.shop, self.service = shop, shop.service(forge=LOCAL_FORGE, **settings)
        self.fleet, self.steps = self.service.fleet, Stepper(self.service.fleet)
        self.config = ["--config", shop.repo.parent / "warden.yaml"]

    def mark(self, *what):
        result = warden("mark", *what, "--reason", "It corrupts orders", *self.config)
        assert result.exit_code == 0, result.output

    def merge(self, incident):
        git(self.shop.bare(), "branch", "-f", "main", incident.pull_request.branch)

    def fixed(self, image=RESTORED):
        self.merge(incident := self.steps.proposed(WORKLOAD))
        if image:
            roll_out(self.shop, image)
        heal(self.shop, GOOD_URL)
        incident = self.steps.wait(incident, 300)
        assert incident.outcome is Outcome.RECOVERED
        return incident

    def sweep(self):
        swept = sweep(self.service)
        assert not swept.errors
        return swept

    def wait(self):
        for _ in range(5):
            move_clock(self.service, seconds=60)
            drain(self.service)

    def now(self, incident):
        return self.fleet.store.incident(incident.id)

    @property
    def correction(self):
        (only,) = (each for each in self.fleet.store.incidents(50) if each.correction)
        return only

    def count(self, *kinds):
        return [len(self.steps.entries(self.correction, kind)) for kind in kinds]

    def assert_audited(self):
        out = self.shop.repo.parent / "export.jsonl"
        assert warden("ledger", "export", "--out", out, *self.config).exit_code == 0
        assert audit([str(out)]) == 0


class ExactlyOnce:
    """Needs a `story` fixture."""

    def test_a_merged_image_gets_one_revert_which_is_verified(self, story):
        earlier = story.fixed()
        story.mark("image", RESTORED)
        with ThreadPoolExecutor(4) as pool:  # as if each sweep's lease had lapsed under it
            opened = pool.map(
                lambda _: ReEvaluation(story.fleet, story.steps.estate).open_corrections(), range(4)
            )
            assert sum(map(len, opened)) == 1
            list(pool.map(lambda _: story.sweep(), range(2)))

        revert = story.correction
        assert [str(delta) for delta in revert.patched] == [f"image {RESTORED} → {OLD}"]
        assert page(earlier).count("**Correction.**") == page(earlier).count("#2 takes this back.") == 1
        assert f"can't be taken back. Affected: {WORKLOAD}" in page(earlier)
        story.wait()  # web is healthy, which is no reason to withdraw a revert
        assert story.correction.pull_request.state == "open"

        story.merge(revert)
        roll_out(story.shop, OLD)
        story.wait()
        assert story.correction.outcome is Outcome.RECOVERED
        assert story.sweep().corrections == [] and story.now(earlier) == earlier
        assert story.count("correction", "effect") == [1, 1]
        story.assert_audited()

    @pytest.mark.parametrize(
        ("is_merged", "owner", "method"),
        [
            (False, LocalForge, "close"),
            (False, correct, "_enter_once"),
            (True, LocalForge, "propose"),
            (True, ForgeWriter, "open"),
        ],
    )
    def test_a_crash_repeats_nothing(self, story, monkeypatch, is_merged, owner, method):
        earlier = story.fixed() if is_merged else story.steps.proposed(WORKLOAD)
        story.mark("image", RESTORED)
        (name,) = ReEvaluation(story.fleet, story.steps.estate).open_corrections()
        real = getattr(owner, method)

        def crash_after(*arguments):
            real(*arguments)
            raise Crash

        with monkeypatch.context() as patched, pytest.raises(Crash):
            patched.setattr(owner, method, crash_after)
            story.service.reconciler.work(name)
        move_clock(story.service, minutes=1)
        story.sweep()

        assert story.count("correction", "withdrawal", "effect") == [1, not is_merged, is_merged]
        assert page(earlier).count("**Correction.**") == 1
        assert story.correction.stage is (Stage.AWAIT_MERGE if is_merged else Stage.CLOSED)
        assert story.now(earlier).outcome is (Outcome.RECOVERED if is_merged else Outcome.WITHDRAWN)
        assert sum("revert" in each for each in story.shop.branches()) == is_merged
        story.assert_audited()
