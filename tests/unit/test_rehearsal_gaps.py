"""Which failures the sandbox may have caused."""

from datetime import UTC, datetime

import pytest

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import keyed, ref_of
from warden.rehearsal.gaps import base_gap, head_gap

GOOD = "http://catalog:80"


def workload(url=GOOD, image="registry.example/web:1", **pod):
    container = {"name": "web", "image": image, "env": [{"name": "CATALOG_URL", "value": url}]}
    specs = {
        ("Deployment", "web"): {"template": {"spec": {"containers": [container], **pod}}},
        ("Deployment", "catalog"): {"template": {"metadata": {"labels": {"app": "catalog"}}}},
        ("Service", "catalog"): {"selector": {"app": "catalog"}, "ports": [{"port": 80}]},
    }
    web, *others = (
        keyed({"kind": kind, "metadata": {"name": name, "namespace": "scratch"}, "spec": spec})
        for (kind, name), spec in specs.items()
    )
    objects = {ref_of(each): each for each in (web, *others)}
    return WorkloadState(
        ClusterState(namespace="scratch", now=datetime.now(UTC), objects=objects), objects, web
    )


def reason(find_gap, own, twin, kind, said):
    quote = Citation("log", said)
    symptom = Symptom(kind=kind, workload=own.ref, summary="", status=quote, errors=(quote,), container="web")
    gap = find_gap(own, symptom, twin)
    return gap and gap.reason


@pytest.mark.parametrize(
    ("base", "head", "said", "expected"),
    [
        (GOOD, "http://catalg:80", "bad address 'catalg'", None),
        (GOOD, "http://catalog:81", "catalog: connection refused", None),
        ("http://catalg:80", "http://products:80", "bad address 'products'", None),
        (GOOD, GOOD, "KeyError: 'PAGE_SIZE'", None),
        (GOOD, "http://products:80", "bad address 'products'", "outside_dependency"),
        (GOOD, "http://db.example:80", "bad address 'db.example'", "outside_dependency"),
        (GOOD, "http://db.example:80", "giving up", "outside_dependency"),
        (GOOD, GOOD, "dial tcp: lookup built-in.example: no such host", "outside_dependency"),
        (GOOD, GOOD, "pods is forbidden", "secret"),
    ],
)
def test_a_head_that_crashes(base, head, said, expected):
    assert reason(head_gap, workload(head), workload(base), Kind.CRASH, said) == expected


def test_a_base_that_only_lacks_egress_is_not_cured_by_dropping_the_address():
    outside = workload("http://db.example:80")
    assert reason(base_gap, outside, workload(), Kind.CRASH, "giving up") == "outside_dependency"
    assert reason(base_gap, outside, outside, Kind.CRASH, "KeyError: 'PAGE_SIZE'") is None


def test_a_pull_or_a_placement_counts_against_the_base_only_where_the_head_changes_it():
    wrong = workload(image="registry.example/web:9", nodeSelector={"pool": "gone"})
    assert reason(base_gap, wrong, workload(), Kind.IMAGE, "not found") is None
    assert reason(base_gap, wrong, workload(), Kind.IMAGE, "401 Unauthorized") == "image"
    assert reason(base_gap, wrong, wrong, Kind.IMAGE, "not found") == "image"
    assert reason(head_gap, wrong, wrong, Kind.IMAGE, "not found") == "image"
    assert reason(base_gap, wrong, workload(), Kind.UNSCHEDULABLE, "no match") is None
    assert reason(base_gap, wrong, wrong, Kind.UNSCHEDULABLE, "Insufficient cpu") == "nodes"


@pytest.mark.parametrize("find_gap", [base_gap, head_gap])
@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ('violates PodSecurity "baseline:latest"', "pod_security"),
        ("exceeded quota: warden-rehearsal, requested: pods=1", "sandbox"),
        ('serviceaccount "web" not found', "sandbox"),
        ("exceeded quota: team, requested: limits.memory=1Gi", None),
    ],
)
def test_refused_pods(find_gap, said, expected):
    assert reason(find_gap, workload(), workload(), Kind.REJECTED, said) == expected
