"""Awkward and hostile sources: what is read all the same, and what is refused."""

import json
import os
from copy import deepcopy

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.repositories import (
    DEPLOYMENT,
    MEMORY,
    TEMPLATE,
    Link,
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
from warden.domain.errors import OverLimit, RenderError, RepositoryError
from warden.domain.objects import leaves
from warden.domain.sources import Folder
from warden.gitops.git import blobs
from warden.gitops.render import programs
from warden.gitops.render.documents import read_first
from warden.gitops.render.manifests import read_manifests
from warden.gitops.sources.operators.declarations import declared_by, folder_of, references_of

pytestmark = pytest.mark.usefixtures("renderers")
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
TOO_MANY = "passes the limit of 1,000,000 values (aliases expanded) or 100 levels. Simplify it."


@pytest.mark.parametrize("path", ["prod", "base/web.yaml"])
def test_yaml_that_pyyaml_rejects_is_read_and_patched(tmp_path, path):
    awkward = (
        DEPLOYMENT.replace("calm", "calm\t")
        + "          args: [&a one, &a two, *a]\n          workingDir: =\n"
    )
    with pytest.raises(yaml.YAMLError):
        yaml.safe_load(awkward)
    repo = Repo(tmp_path, overlays(base=awkward))
    repo.change("base/web.yaml", "64Mi", "8Mi")
    assert result(repo.case(path).undo("8Mi")) == {"base/web.yaml": awkward}


def test_scalars_are_read_as_kubernetes_needs_them():
    assert read_first("[on, 0644, '0644', 2026-01-02, =, 1:30, ~]", "f") == [
        "on",
        420,
        "0644",
        "2026-01-02",
        "=",
        "1:30",
        None,
    ]


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ({"k8s/web.yaml": DEPLOYMENT + BOMB}, "k8s", f"k8s/web.yaml {TOO_MANY}"),
        ({"k8s/web.yaml": DEPLOYMENT + "x: " + "[" * 200 + "]" * 200}, "k8s", f"k8s/web.yaml {TOO_MANY}"),
        (overlays(base=DEPLOYMENT + BOMB), "prod", f"base/web.yaml {TOO_MANY}"),
        (
            overlays(f"patches: [{{patch: {json.dumps(BOMB)}}}]"),
            "prod",
            f"prod/kustomization.yaml {TOO_MANY}",
        ),
        (chart() | {"chart/values.yaml": BOMB}, "chart", f"chart/values.yaml {TOO_MANY}"),
        (
            {"k8s/web.yaml": DEPLOYMENT + "#" * 2**23},
            "k8s",
            "k8s/web.yaml is over the limit of 8 MiB. Split it, or keep it out of the source.",
        ),
    ],
    ids=["aliases", "depth", "kustomize", "inline patch", "helm", "size"],
)
def test_oversized_yaml_is_refused_at_a_stated_limit(tmp_path, files, path, expected):
    repo = Repo(tmp_path, files)
    assert reason(lambda: repo.case(path), OverLimit) == expected


def test_a_bad_source_does_not_stop_another_from_being_found(tmp_path):
    others = {
        "a/kustomization.yaml": BOMB,
        "b/x.yaml": "apiVersion: [\nkind: {",
        "c/Chart.yaml": "[",
        "d/kustomization.yaml": "resources: [., ../d]",
    }
    assert Repo(tmp_path, {"k8s/web.yaml": DEPLOYMENT} | others).case().source == "k8s"


def test_a_syntax_error_is_named_by_its_line_in_the_file(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": DEPLOYMENT + "---\na: b: c\n"})
    assert reason(repo.case, RenderError).startswith("k8s/web.yaml line 24 is not YAML")


OUTSIDE = "is outside the repository, where rendering reads nothing. Move it inside."


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ("  - ../../private.yaml", f"../../private.yaml {OUTSIDE}"),
        ("configMapGenerator: [{name: c, files: [key=PRIVATE]}]", f"PRIVATE {OUTSIDE}"),
        ("ConfigMapGenerator: [{name: c, Envs: [PRIVATE]}]", f"PRIVATE {OUTSIDE}"),
        (
            "transformers: ['{apiVersion: builtin, kind: PatchTransformer, path: PRIVATE}']",
            f"PRIVATE {OUTSIDE}",
        ),
        (
            "components: ['http://127.0.0.1:0/parts']",
            "prod applies a remote component or file, and rendering fetches nothing. Vendor it.",
        ),
        (
            "transformers: ['{apiVersion: x/v1, kind: Exec}']",
            "prod uses the plugin Exec, which Warden doesn't run.",
        ),
        (
            "helmCharts: [{name: web}]",
            "prod/kustomization.yaml inflates a chart through a plugin, which Warden doesn't run.",
        ),
    ],
)
def test_a_kustomization_reads_nothing_outside_and_runs_nothing(tmp_path, layer, expected):
    private = tmp_path / "private.yaml"
    private.write_text(DEPLOYMENT)
    repo = Repo(tmp_path, overlays(layer.replace("PRIVATE", str(private))))
    assert reason(lambda: repo.case("prod")) == expected.replace("PRIVATE", str(private))


@pytest.mark.parametrize("target", ["PRIVATE", "../../private.yaml", "link.yaml"])
def test_a_link_that_leaves_the_repository_or_loops_is_no_file(tmp_path, target):
    private = tmp_path / "private.yaml"
    private.write_text(DEPLOYMENT)
    repo = Repo(
        tmp_path,
        overlays("  - link.yaml") | {"prod/link.yaml": Link(target.replace("PRIVATE", str(private)))},
    )
    assert reason(lambda: repo.case("prod"), RenderError).startswith(
        "prod/link.yaml is not a file in the repository"
    )


def test_a_chart_sees_neither_a_linked_file_nor_a_schema_outside(tmp_path):
    private = tmp_path / "private.json"
    private.write_text('{"required": ["absent"]}')
    files = chart(template=TEMPLATE + '          args: ["{{ .Files.Get "link" | len }}"]\n') | {
        "chart/link": Link(private),
        "chart/values.schema.json": json.dumps({"$ref": private.as_uri()}),
    }
    assert Repo(tmp_path, files).case("chart").value((*MEMORY[:5], "args")) == ["0"]


def test_a_render_has_a_deadline(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "RENDER_SECONDS", 0)
    repo = Repo(tmp_path, overlays())
    assert reason(lambda: repo.case("prod"), OverLimit) == "kustomize took over 0 s. Give a narrower --path."


def test_what_sops_hides_is_unknown(tmp_path):
    text = DEPLOYMENT.replace("64Mi", "ENC[AES256_GCM,data:abc]") + "sops: {version: 3}\n"
    case = Repo(tmp_path, {"k8s/web.yaml": text}).case()
    assert (case.value(MEMORY), case.value(("sops",))) == ("[redacted]", None)


HELM = (
    "helm: {releaseName: r, valueFiles: [a], values: a, parameters: [{name: a, value: b}], "
    "fileParameters: [{path: a}]}"
)
SET = """\
generators:
  - matrix: {generators: [{list: {elements: [{a: b}]}}, {git: {directories: [{path: '*'}]}}]}
  - git: {files: [{path: chart/values.yaml}]}
template: {metadata: {name: '{{a}}'}, spec: {sources: [{path: '{{path}}', directory: {include: a}}]}}"""
DECLARATIONS = [
    flux(
        "f",
        "prod",
        "patches: [{patch: a}]\nimages: [{name: a}]\ncomponents: [a]\n"
        "postBuild: {substitute: {a: b}, substituteFrom: [{kind: ConfigMap}]}",
    ),
    release("values: {a: b}\nvaluesFrom: [{kind: Secret, name: s, targetPath: a}]").replace(
        "version:", "valuesFiles: [a]\n      version:"
    ),
    application("a", "chart", HELM),
    application(
        "a", "prod", "kustomize: {images: [a], replicas: [{name: a, count: 1}], commonLabels: {a: b}}"
    ),
    declaration("ApplicationSet", "s", SET),
]
ODD = [
    None,
    7,
    True,
    "",
    "..",
    "/",
    "{{x}}",
    "a\0",
    [],
    [None],
    [[1]],
    ["a"],
    {},
    {"name": []},
    {"path": {"a": 1}},
]


@pytest.mark.parametrize("text", DECLARATIONS, ids=["flux", "release", "helm", "kustomize", "set"])
def test_a_declaration_of_any_shape_gives_a_plan_or_a_reason(tmp_path, text):
    gitops, original = Repo(tmp_path, overlays() | chart()).gitops(), yaml.safe_load(text)
    tree, outcomes = gitops.head(), set()
    for path in {keys[:count] for keys, _ in leaves(original) for count in range(1, len(keys) + 1)}:
        for odd in ODD:
            holder = obj = deepcopy(original)
            for step in path[:-1]:
                holder = holder[int(step) if isinstance(holder, list) else step]
            holder[int(path[-1]) if isinstance(holder, list) else path[-1]] = odd
            try:
                for manifest in read_manifests(json.dumps(obj), "f", "shop"):
                    for each in declared_by(manifest.written or manifest.obj, tree).values():
                        folder = folder_of(each, dict.fromkeys(references_of(each), obj), tree)
                        outcomes.add(bool(gitops.renderer.plan(folder, tree).files))
            except RenderError as error:
                outcomes.add(str(error).count("\n") == 0 and "reason")
    assert {True, "reason"} <= outcomes


KEYS = st.sampled_from(
    [
        "kind",
        "metadata",
        "name",
        "namespace",
        "items",
        "data",
        "spec",
        "env",
        "resources",
        "patches",
        "path",
        "transformers",
        "files",
    ]
)
SHAPES = st.recursive(
    st.sampled_from([None, 1, "", "web", "List", "Secret", "SecretList", "../x"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=10,
)


@pytest.fixture(scope="module")
def gitops(tmp_path_factory):
    return Repo(tmp_path_factory.mktemp("shapes"), overlays() | {"k8s/x.yaml": DEPLOYMENT}).gitops()


@settings(max_examples=100)
@given(shape=SHAPES)
def test_a_custom_resource_or_a_kustomization_of_any_shape_is_no_traceback(gitops, shape):
    custom = {"apiVersion": "x/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": shape}
    edits = {
        "k8s/x.yaml": f"{json.dumps(custom)}\n---\n{json.dumps(shape)}",
        "prod/kustomization.yaml": json.dumps(shape),
    }
    tree = gitops.head().edited({path: text.encode() for path, text in edits.items()})
    assert "Widget" in {ref.kind for ref in gitops.renderer.render(Folder(path="k8s"), tree).objects}
    assert "prod/kustomization.yaml" in gitops.renderer.plan(Folder(path="prod"), tree).files


@pytest.mark.parametrize("said", ["", "echo abc blob 100; printf part;"], ids=["silent", "cut short"])
def test_a_git_that_hangs_is_an_error_and_never_a_short_file(tmp_path, monkeypatch, said):
    (program := tmp_path / "git").write_text(f"#!/bin/sh\nread name; {said} exec sleep 600\n")
    program.chmod(0o755)
    monkeypatch.setattr(blobs, "_SECONDS", 0.3)
    reader = blobs.Blobs(tmp_path, {"PATH": f"{tmp_path}:{os.environ['PATH']}"}, "shop")

    with pytest.raises(RepositoryError, match="git ended, or took over"):
        reader.read("abc", "web.yaml")
