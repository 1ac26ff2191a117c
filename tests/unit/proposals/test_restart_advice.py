"""A pull request says what restarts, and what a person must restart."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter

from tests.support.repositories import DEPLOYMENT, WEB, Repo, live
from warden.domain.alerts import Alert
from warden.domain.evidence import Citation
from warden.domain.incidents import Category, Diagnosis, Fix, Incident, Outcome
from warden.policy.consequences import consequence_of
from warden.proposals.pull_requests import Terms, fix_proposal
from warden.proposals.reports import report

MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {CODEC: zstd, OTHER: x}\n"
ENV_FROM = DEPLOYMENT + "          envFrom: [{configMapRef: {name: settings}}]\n"
KEY = DEPLOYMENT.replace("value: calm", "valueFrom: {configMapKeyRef: {name: settings, key: CODEC}}")
MOUNT = DEPLOYMENT + "      volumes: [{name: v, configMap: {name: settings}}]\n"
OWN = DEPLOYMENT.replace("calm", "zstd")
RELOADED = "  name: web\n  annotations: {reloader.stakater.com/auto: 'true'}\nspec:"
RESTART, DELETE = "kubectl -n shop rollout restart deployment/web", "kubectl -n shop delete pod web-2"


def shaped(text, kind="Deployment", spec=""):
    return text.replace("Deployment", kind).replace("\nspec:\n", f"\nspec:\n  replicas: 3\n  {spec}\n")


def proposed(tmp_path, workload, *, root=None, **diagnosed):
    """The pull request's text, and the report's next command."""
    repo = Repo(tmp_path, {"k8s/web.yaml": workload, "k8s/map.yaml": MAP})
    repo.change("k8s/web.yaml" if "zstd" in workload else "k8s/map.yaml", "zstd", "brotli")
    ref = replace(WEB, kind=workload.splitlines()[1].removeprefix("kind: "))
    patch = repo.case("k8s", live(ref)).undo("brotli")
    diagnosis = Diagnosis(
        category=Category.COMMIT,
        summary="It fails.",
        fix=Fix(deltas=patch.deltas, kind="restore"),
        head=patch.base_commit,
        **{"failing": "2 of 3 pods ready", "symptoms": ("crash",)} | diagnosed,
    )
    incident = Incident(
        id="one",
        opened=datetime(2026, 3, 10, tzinfo=UTC),
        estate="shop",
        engine="rules",
        evidence_kind="live",
        alert=Alert(key="k", status="firing", name=None),
        workload=root or ref,
        outcome=Outcome.PROPOSED,
        diagnosis=diagnosis,
        consequence=consequence_of(patch),
    )
    stored = TypeAdapter(Incident).validate_json(TypeAdapter(Incident).dump_json(incident))
    terms = Terms(repository=repo.gitops().repository, approver=None, rehearses=False)
    body = fix_proposal(incident, patch, incident.consequence, terms, "warden/fix").body
    return body, report(stored).next_command


ON_DELETE = "updateStrategy: {type: OnDelete}"
RESUME = "kubectl -n shop rollout resume deployment/web"
BY_HAND = {
    "envFrom": (ENV_FROM, RESTART),
    "valueFrom": (KEY, RESTART),
    "a mount": (MOUNT, RESTART),
    "paused": (shaped(OWN, spec="paused: true"), RESUME),
    "paused, and a ConfigMap": (shaped(ENV_FROM, spec="paused: true"), f"{RESUME} && {RESTART}"),
    "a stuck StatefulSet": (shaped(OWN, "StatefulSet"), DELETE),
    "a stuck StatefulSet's ConfigMap": (
        shaped(ENV_FROM, "StatefulSet"),
        f"kubectl -n shop rollout restart statefulset/web && {DELETE}",
    ),
    "a partition": (
        shaped(OWN, "StatefulSet", "updateStrategy: {rollingUpdate: {partition: 2}}"),
        f"{DELETE} && kubectl -n shop rollout status statefulset/web",
    ),
    "OnDelete": (shaped(OWN, "StatefulSet", ON_DELETE), DELETE),
    "an OnDelete DaemonSet": (
        shaped(OWN, "DaemonSet", ON_DELETE),
        "kubectl -n shop delete pod --selector=app=web",
    ),
}


@pytest.mark.parametrize("name", BY_HAND)
def test_a_person_is_given_the_command(tmp_path, name):
    workload, expected = BY_HAND[name]

    body, command = proposed(tmp_path, workload)

    assert command == expected and f"```sh\n{expected}\n```" in body
    assert "**Needs a restart by hand:** `web`" in body and "Restarts the pods" not in body


@pytest.mark.parametrize(
    ("workload", "diagnosed"),
    [
        (OWN, {}),
        (ENV_FROM.replace("  name: web\nspec:", RELOADED), {}),
        (shaped(OWN, "StatefulSet", "podManagementPolicy: Parallel"), {}),
        (shaped(OWN, "StatefulSet"), {"failing": "3 of 3 pods ready", "symptoms": ("errors",)}),
    ],
    ids=["a Deployment", "Reloader", "a parallel StatefulSet", "a StatefulSet that is ready"],
)
def test_a_rollout_that_needs_nobody_is_only_mentioned(tmp_path, workload, diagnosed):
    body, command = proposed(tmp_path, workload, **diagnosed)

    assert command is None and "Restarts the pods of `web`." in body and "by hand" not in body


@pytest.mark.parametrize(
    "workload",
    [
        DEPLOYMENT,
        KEY.replace("key: CODEC", "key: OTHER"),
        ENV_FROM.replace("\nspec:\n", "\nspec:\n  replicas: 0\n"),
    ],
    ids=["no use", "another key", "no pods"],
)
def test_a_workload_that_does_not_read_the_change_is_not_named(tmp_path, workload):
    body, command = proposed(tmp_path, workload)

    assert command is None and "restart" not in body.lower()


def test_the_stuck_pod_of_a_dependency_is_the_one_in_the_evidence(tmp_path):
    evidence = (Citation("log shop/web-0 web", "bad codec"),)

    _, command = proposed(
        tmp_path, shaped(OWN, "StatefulSet"), root=replace(WEB, name="front"), evidence=evidence
    )

    assert command == "kubectl -n shop delete pod web-0"
