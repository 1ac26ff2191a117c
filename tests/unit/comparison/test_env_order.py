"""The order of `env` is a field where a `$(NAME)` reference depends on it."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tests.support.repositories import CONTAINER, DEPLOYMENT, WEB, Repo, chart, overlays, result
from warden.comparison.objects import compare
from warden.domain.changes import Delta, apply_all
from warden.domain.consequences import Ruling
from warden.domain.objects import at, keyed, nested
from warden.gitops.patch.undo import digest_after
from warden.policy.consequences import consequence_of
from warden.policy.diffs import Limits, objections

ENV = (*CONTAINER, "env")
VALUES = {"HOST": "cache", "PORT": "1", "URL": "$(HOST):$(PORT)", "PING": "$(URL)/ping", "RAW": "$$(HOST)"}


def web(names, **values):
    env = [{"name": name, "value": (VALUES | values).get(name, "x")} for name in names.split()]
    return {WEB: {"kind": "Deployment", **nested(ENV, keyed(env, "env"))}}


def test_a_reference_that_stops_resolving_is_one_delta():
    good, bad = web("HOST PORT URL MODE"), web("PORT URL MODE HOST")

    (delta,) = compare(good, bad)

    assert (delta.is_order, delta.path, str(delta)) == (True, ENV, "env order HOST URL → URL HOST")
    assert delta.holds_in(bad[WEB]) and not delta.holds_in(good[WEB]) and not delta.holds_in(None)
    assert compare(bad, good) == [delta.inverse()]
    stored = TypeAdapter(Delta).validate_json(TypeAdapter(Delta).dump_json(delta))
    assert stored == delta and stored.is_order


@pytest.mark.parametrize("order", ["PORT HOST URL RAW MODE", "MODE RAW HOST PORT URL"])
def test_a_move_that_changes_no_reference_is_no_delta(order):
    assert compare(web("HOST PORT URL RAW MODE"), web(order)) == []


def test_a_later_harmless_move_leaves_the_change_in_force():
    (delta,) = compare(web("HOST PORT URL"), web("URL HOST PORT"))

    assert delta.holds_in(web("URL NEW PORT HOST")[WEB])


@given(*[st.permutations([*VALUES, "MODE"]).map(" ".join)] * 2)
def test_applying_the_difference_gives_the_other_order(one, other):
    deltas = compare(web(one), web(other))
    applied = apply_all(web(one), deltas)

    assert all(delta.holds_in(applied[WEB]) for delta in deltas)
    assert compare(applied, web(other)) == []


def test_a_variable_that_comes_back_goes_before_those_that_name_it():
    good, bad = web("PORT HOST URL"), web("PORT URL")

    assert list(at(apply_all(bad, compare(bad, good))[WEB], *ENV)) == ["PORT", "HOST", "URL"]


HOST = "            # where the cache is\n            - name: HOST\n              value: cache\n"
LINK = "            - name: LINK\n              value: redis://$(HOST):6379\n"
MODE = "            - name: MODE\n              value: calm\n"
ORDERED = DEPLOYMENT.replace(MODE, HOST + MODE + LINK)
FROM_VALUES = DEPLOYMENT.replace(MODE, "            {{- toYaml .Values.env | nindent 12 }}\n")
LAYOUTS = {
    "plain": ({"k8s/web.yaml": ORDERED}, "k8s", "k8s/web.yaml"),
    "kustomize": (overlays(base=ORDERED), "prod", "base/web.yaml"),
    "template": (chart(template=ORDERED), "chart", "chart/templates/web.yaml"),
    "values": (
        chart(template=FROM_VALUES) | {"chart/values.yaml": f"env:\n{HOST}{MODE}{LINK}"},
        "chart",
        "chart/values.yaml",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("later", [("calm", "brisk"), ("value: cache", "value: cache-2"), ("6379", "6380")])
def test_the_lines_move_back_and_later_edits_stay(tmp_path, layout, later):
    files, path, edited = LAYOUTS[layout]
    repo = Repo(tmp_path, files)
    repo.change(edited, HOST + MODE + LINK, MODE + LINK + HOST)
    repo.change(edited, *later)
    case = repo.case(path)

    patch = case.undo("env order")

    text = result(patch)[edited]
    assert sorted(text.splitlines()) == sorted(repo.text(edited).splitlines())
    assert text.index("# where") < text.index("name: HOST") < text.index("name: LINK")
    assert [delta.is_order for delta in patch.deltas] == [True]
    assert patch.undo.is_proven and patch.restarts and not list(objections(patch, Limits()))
    assert consequence_of(patch).ruling is (Ruling.GATE if layout == "kustomize" else Ruling.ALLOW)


def test_a_deleted_variable_comes_back_above_its_user(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": ORDERED})
    repo.change("k8s/web.yaml", HOST, "")

    text = result(repo.case("k8s").undo("env.HOST"))["k8s/web.yaml"]

    assert text.index("name: HOST") < text.index("name: LINK")


def test_an_include_that_moved_goes_back(tmp_path):
    include = '            {{- include "host" . | nindent 12 }}\n'
    helper = '{{- define "host" -}}\n- name: HOST\n  value: cache\n{{- end }}\n'
    template = DEPLOYMENT.replace(MODE, include + MODE + LINK)
    repo = Repo(tmp_path, chart(template=template) | {"chart/templates/_env.tpl": helper})
    repo.change("chart/templates/web.yaml", include + MODE + LINK, MODE + LINK + include)

    assert result(repo.case("chart").undo("env order")) == {"chart/templates/web.yaml": template}


def test_an_undo_that_leaves_the_order_is_not_proven(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": ORDERED})
    repo.change("k8s/web.yaml", HOST + MODE + LINK, MODE + LINK + HOST)
    case = repo.case("k8s")
    patch = case.undo("env order")
    idle = "--- a/k8s/web.yaml\n+++ b/k8s/web.yaml\n"
    idle += "@@ -1,2 +1,3 @@\n+# x\n apiVersion: apps/v1\n kind: Deployment\n"

    assert digest_after(idle, patch, case.head, [case.environment]) not in (None, patch.undo.original_digest)


def test_a_move_changes_a_jobs_immutable_template(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": ORDERED})
    repo.change("k8s/web.yaml", HOST + MODE + LINK, MODE + LINK + HOST)
    patch = repo.case("k8s").undo("env order")
    job, effect = replace(WEB, kind="Job"), patch.effects[0]
    before, after = ({job: side[WEB] | {"kind": "Job"}} for side in (effect.before, effect.after))

    judged = consequence_of(replace(patch, effects=(replace(effect, before=before, after=after),)))

    assert judged.reasons[0] == "The template of Job web is immutable."
