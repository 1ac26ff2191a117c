"""A new value lands in this environment alone, and can be taken back."""

import pytest

from tests.support.repositories import (
    DEPLOYMENT,
    JSON_PATCH,
    MEMORY,
    VALUES,
    Repo,
    application,
    chart,
    declaration,
    flux,
    overlays,
    reason,
    release,
    result,
)
from warden.comparison.text_diffs import raw_diff
from warden.domain.incidents import Fix

pytestmark = pytest.mark.usefixtures("renderers")
FILE, PROD = "k8s/web.yaml", "prod/kustomization.yaml"
OVERRIDE = """\
- target:
    kind: Deployment
    name: web
  patch: |-
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: {template: {spec: {containers: [{name: web, resources: {limits: {memory: 128Mi}}}]}}}
"""


def indented(text, count):
    return "".join(" " * count + row for row in text.splitlines(keepends=True))


SIZING = (
    "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n"
    "      containers:\n        - name: web\n          tty: true\n"
)
LIMIT = "resources:\n  limits:\n    memory: 128Mi\n"
SHARED = {FILE: DEPLOYMENT, "cluster/trial.yaml": flux("trial", "k8s", "targetNamespace: trial")}
SHARED_CHART = chart() | {"apps/trial.yaml": application("trial", "chart", namespace="trial")}


@pytest.mark.parametrize(
    ("files", "path", "addition"),
    [
        pytest.param(overlays(), PROD, "patches:\n" + OVERRIDE, id="overlay"),
        pytest.param(overlays(JSON_PATCH), PROD, indented(OVERRIDE, 2), id="overlay with patches"),
        pytest.param(
            overlays("patches:\n  - path: web.yaml\n") | {"prod/web.yaml": SIZING},
            "prod/web.yaml",
            indented(LIMIT, 10),
            id="a patch that is there",
        ),
        pytest.param(
            SHARED | {"cluster/shop.yaml": flux("shop", "k8s", "targetNamespace: shop")},
            "cluster/shop.yaml",
            indented("patches:\n" + OVERRIDE, 2),
            id="a folder that Flux deploys twice",
        ),
        pytest.param(
            SHARED_CHART
            | {
                "apps/web.yaml": application("web", "chart", "helm: {valueFiles: [prod.yaml]}"),
                "chart/prod.yaml": "tag: '2'  # pinned\n",
            },
            "chart/prod.yaml",
            LIMIT,
            id="values file",
        ),
        pytest.param(
            SHARED_CHART | {"apps/web.yaml": application("web", "chart", "helm:\n  values: |\n    tag: '2'")},
            "apps/web.yaml",
            indented(LIMIT, 8),
            id="values in a string",
        ),
        pytest.param(
            SHARED_CHART | {"apps/web.yaml": release()},
            "apps/web.yaml",
            indented("values:\n" + indented(LIMIT, 2), 2),
            id="HelmRelease",
        ),
    ],
)
def test_a_mitigation_lands_in_this_environment_and_its_revert_leaves_no_trace(
    tmp_path, files, path, addition
):
    repo = Repo(tmp_path, files)
    patch = repo.case().set(MEMORY, "128Mi")
    assert (result(patch), patch.also_changes) == ({path: files[path] + addition}, ())
    assert sum(row[:1] in "+-" for row in raw_diff(patch.files[0]).splitlines()[3:]) <= 12

    repo.commit(result(patch))
    deltas = tuple(delta.inverse() for delta in patch.deltas)
    revert = repo.case().patch(Fix(deltas=deltas, kind="revert", earlier_revisions=(repo.first,)))
    assert result(revert) == {path: files[path]}


def test_a_mitigation_fills_an_empty_mapping_in_the_last_values_file(tmp_path):
    repo = Repo(
        tmp_path, chart() | {"all.yaml": VALUES, "prod.yaml": "resources: {}  # as the chart has it\n"}
    )
    patch = repo.case("chart", value_files=("all.yaml", "prod.yaml")).set(MEMORY, "128Mi")
    assert result(patch) == {"prod.yaml": "resources: {limits: {memory: 128Mi}}  # as the chart has it\n"}


def test_a_mitigation_that_could_only_reach_every_environment_is_declined(tmp_path):
    spec = """\
generators: [{list: {elements: [{env: shop}, {env: trial}]}}]
template:
  metadata: {name: '{{env}}'}
  spec: {source: {path: k8s}, destination: {namespace: '{{env}}'}}"""
    repo = Repo(tmp_path, {FILE: DEPLOYMENT, "sets/all.yaml": declaration("ApplicationSet", "all", spec)})
    assert reason(lambda: repo.case().set(MEMORY, "128Mi")) == (
        "Each place that sets memory limit also serves Application trial (from sets). Add an override."
    )
