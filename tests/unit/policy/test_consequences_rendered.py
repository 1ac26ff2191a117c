"""Consequences and undos of patches that the search found, with the real kustomize, helm and git."""

from dataclasses import replace

import pytest

from tests.support import gates
from tests.support.repositories import DEPLOYMENT, TEMPLATE, VALUES, Repo, chart, overlays
from warden.domain.consequences import Ruling, Tier
from warden.gitops.patch import blast_radius
from warden.gitops.patch.undo import digest_after, undo_of
from warden.policy.consequences import consequence_of

pytestmark = pytest.mark.usefixtures("renderers")
STAGING = "staging/kustomization.yaml"


def undone(tmp_path, files, path, old="catalog", new="catalg", **source):
    repo = Repo(tmp_path, files)
    repo.change(path, old, new)
    case = repo.case(source.pop("folder", None), **source)
    return case, case.undo(new)


def test_a_shared_base_is_gated_and_its_undo_covers_every_environment(tmp_path):
    case, patch = undone(tmp_path, overlays(), "base/web.yaml")

    found = consequence_of(patch)

    assert (found.tier, found.ruling, found.environments) == (Tier.SHARED, Ruling.GATE, ("staging",))
    assert patch.undo.is_proven
    assert patch.undo.original_digest != undo_of(patch, case.head, [case.environment]).original_digest


def test_an_environment_that_overrides_the_value_is_not_reached(tmp_path):
    files = overlays()
    files[STAGING] += "images:\n  - {name: example.test/web, newTag: '3'}\n"

    found = consequence_of(undone(tmp_path, files, "base/web.yaml", "web:1.9", "web:2.0")[1])

    assert (found.tier, found.environments) == (Tier.LASTING, ())


def test_an_overlay_that_another_builds_on_is_shared(tmp_path):
    files = {"prod/web.yaml": DEPLOYMENT, "prod/kustomization.yaml": "resources: [web.yaml]\n"}
    files["canary/kustomization.yaml"] = "namespace: canary\nresources: [../prod]\n"

    assert undone(tmp_path, files, "prod/web.yaml", folder="prod")[1].also_changes == ("canary",)


def test_an_edit_that_breaks_another_environment_is_blocked(tmp_path):
    files = overlays()
    test = "{op: test, path: /spec/template/spec/containers/0/env/0/value, value: 'http://catalg:8080'}"
    files[STAGING] += f'patches:\n  - target: {{kind: Deployment}}\n    patch: "- {test}"\n'

    found = consequence_of(undone(tmp_path, files, "base/web.yaml", folder="prod")[1])

    assert (found.ruling, found.reasons) == (Ruling.BLOCK, ("It stops staging from rendering.",))


def test_an_environment_that_was_already_broken_is_named(tmp_path):
    files = overlays()
    files[STAGING] += "patches:\n  - patch: nonsense\n"

    _, patch = undone(tmp_path, files, "base/web.yaml", folder="prod")

    assert consequence_of(patch).reasons == ("It may also change staging, which Warden can't render.",)
    assert (consequence_of(patch).ruling, patch.undo.is_proven) == (Ruling.GATE, True)


def test_environments_beyond_the_limit_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(blast_radius, "MAX_RENDERED", 0)

    found = consequence_of(undone(tmp_path, overlays(), "base/web.yaml")[1])

    assert found.reasons == ("It may also change staging, beyond the limits on rendering.",)


def test_a_value_that_widens_privilege_only_in_another_values_file_is_blocked(tmp_path):
    template = TEMPLATE + '      hostPID: {{ and .Values.debug (contains "catalog" .Values.url) }}\n'
    files = chart(template=template) | {"chart/values.yaml": VALUES + "debug: false\n"}
    files |= {"envs/prod.yaml": "tag: '2'\n", "envs/test.yaml": "debug: true\n", "envs/other.yaml": "a: b\n"}

    _, patch = undone(
        tmp_path, files, "chart/values.yaml", folder="chart", value_files=("envs/prod.yaml",), release="web"
    )

    found = consequence_of(patch)
    assert (found.ruling, found.environments) == (Ruling.BLOCK, ("chart with envs/test.yaml",))
    assert found.reasons[0].endswith("see the node's processes (in chart with envs/test.yaml).")


def test_an_immutable_generated_config_map_is_the_same_object_under_a_new_hash(tmp_path):
    generator = "configMapGenerator:\n  - {name: c, literals: [URL=catalog], options: {immutable: true}}\n"

    _, patch = undone(tmp_path, overlays(generator), "prod/kustomization.yaml")

    assert consequence_of(patch).ruling is Ruling.ALLOW


def test_a_job_that_its_chart_names_anew_runs_again(tmp_path):
    job = TEMPLATE.replace("Deployment", "Job").replace("  selector:\n    matchLabels: {app: web}\n", "")
    job = job.replace(".Release.Name", '.Values.url | sha256sum | trunc 8 | print "job-"')
    repo = Repo(tmp_path, chart() | {"chart/templates/job.yaml": job})
    repo.change("chart/values.yaml", "catalog", "catalg")
    case = repo.case("chart", release="web")
    edited = case.head.edited({"chart/values.yaml": VALUES.encode()})
    effect = blast_radius.effect_on(case.environment, case.head, edited, ())

    found = consequence_of(gates.patch(effects=(effect,)))

    assert (found.tier, len(found.reasons), "will run" in found.reasons[0]) == (Tier.LASTING, 1, True)


def test_a_restored_registry_is_not_a_new_one(tmp_path):
    _, patch = undone(tmp_path, {"web.yaml": DEPLOYMENT}, "web.yaml", "example.test", "exmple.test")

    assert consequence_of(patch).tier is Tier.LASTING


@pytest.mark.parametrize("text", [DEPLOYMENT.replace("\n", "\r\n"), "\ufeff" + DEPLOYMENT.rstrip()])
@pytest.mark.parametrize("path", ["k8s/web.yaml", 'k 8s/wéb "1".yaml'])
def test_the_undo_is_proven_for_awkward_bytes_and_names(tmp_path, path, text):
    _, patch = undone(tmp_path, {path: text}, path)

    assert patch.undo.is_proven
    assert '+              value: "http://catalg:8080"' in patch.undo.readable_diff


def test_the_proof_fails_for_a_wrong_inverse(tmp_path):
    case, patch = undone(tmp_path, {"web.yaml": DEPLOYMENT}, "web.yaml")

    def proves(diff):
        digest = digest_after(diff, patch, case.head, [case.environment])
        return replace(patch.undo, undone_digest=digest).is_proven

    assert proves(patch.undo.diff)
    assert not proves(patch.undo.diff.replace("catalg", "other"))  # applies, and renders something else
    assert not proves(patch.undo.diff.replace('catalg:8080"', "catalg"))  # doesn't render
    assert not proves(patch.undo.diff.replace("catalog", "other"))  # doesn't apply
    assert not proves("")


def test_the_undo_of_a_line_with_a_password_is_proven_and_does_not_hold_it(tmp_path):
    text = DEPLOYMENT.replace("http://", "http://shop:hunter2hunter2@")

    _, patch = undone(tmp_path, {"web.yaml": text}, "web.yaml")

    assert (patch.undo.is_proven, "GIT binary patch" in patch.undo.diff) == (True, True)
    assert "hunter2" not in repr(patch.undo)


def test_an_undo_that_would_have_to_hold_a_secret_is_not_made(tmp_path):
    case, patch = undone(tmp_path, {"web.yaml": DEPLOYMENT}, "web.yaml")
    file = replace(patch.files[0], before=patch.files[0].before + b"# http://shop:hunter2hunter2@db\n")

    undo = undo_of(replace(patch, files=(file,)), case.head, [case.environment])

    assert (undo.diff, undo.is_proven, "hunter2" in undo.readable_diff) == ("", False, False)
