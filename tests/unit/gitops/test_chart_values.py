"""With no chart to render, a change of values is matched to the live field that shows it."""

from types import SimpleNamespace

import pytest
import yaml

from tests.support.repositories import DEPLOYMENT, WEB, Repo, release
from warden.diagnosis.chart_values import seen_in_cluster
from warden.domain.incidents import Fix
from warden.domain.objects import keyed

ARGS = "          args: [serve, --turbo]\n"


def deployment(text, **metadata):
    obj = keyed(yaml.safe_load(text))
    return obj | {"metadata": {"name": "web", "namespace": "shop", **metadata}}


def seen(tmp_path, good, bad, now, before=None):
    repo = Repo(tmp_path, {"eu/web.yaml": release(f"values: {good}", "web", "HelmRepository")})
    repo.change("eu/web.yaml", good, bad)
    case, revisions = repo.case(), [now, before] if before else []
    patient = SimpleNamespace(ref=WEB, objects={WEB: now}, config_maps=[], references=[], revisions=revisions)
    return case, seen_in_cluster(case.timeline.history(16), [patient])


@pytest.mark.parametrize(
    ("good", "bad", "before", "expected", "mended"),
    [
        (
            "{image: {tag: '1.8'}}",
            "{image: {tag: '1.9'}}",
            None,
            "image example.test/web:1.8 → example.test/web:1.9",
            None,
        ),
        ("{extraArgs: [serve]}", "{extraArgs: [serve, --turbo]}", None, "args (none) → --turbo", None),
        (
            "{a: 1, mode: careful}",
            "{a: 1}",
            DEPLOYMENT.replace("calm", "careful"),
            "MODE careful → calm",
            None,
        ),
        (
            "{a: 1}",
            "{a: 1, resources: {limits: {cpu: 2, memory: 64Mi}}}",
            DEPLOYMENT.replace("64Mi", "1Gi"),
            "memory limit 1Gi → 64Mi",
            "{a: 1, resources: {limits: {cpu: 2}}}",
        ),
    ],
    ids=["part of a field", "an item", "a removal", "one setting of a new block"],
)
def test_a_value_is_matched_and_only_that_value_is_undone(tmp_path, good, bad, before, expected, mended):
    case, (change,) = seen(
        tmp_path, good, bad, deployment(DEPLOYMENT + ARGS), before and deployment(before + ARGS)
    )
    assert str(change.delta) == expected
    earlier = (case.timeline.revision_before(change.commit),)
    (file,) = case.patch(
        Fix(deltas=(change.origin.inverse(),), kind="restore", earlier_revisions=earlier)
    ).files
    assert file.after == file.before.replace(bad.encode(), (mended or good).encode())


@pytest.mark.parametrize(
    ("bad", "metadata"),
    [
        ("{mood: calm}", {}),
        ("{requests: {memory: 64Mi}}", {}),
        ("{url: 'http://catalog:8080'}", {"annotations": {"meta.helm.sh/release-name": "other"}}),
    ],
    ids=["a short value by another name", "a request is no limit", "another release"],
)
def test_a_likeness_by_chance_is_no_match(tmp_path, bad, metadata):
    assert seen(tmp_path, "{}", bad, deployment(DEPLOYMENT, **metadata))[1] == []
