"""Which failures the sandbox may have caused."""

from datetime import UTC, datetime
from functools import partial

import pytest

from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.symptoms import Kind, Symptom
from warden.domain.evidence import Citation, ClusterState
from warden.domain.objects import keyed, ref_of
from warden.rehearsal.gaps import base_gap, head_gap
from warden.rehearsal.probes import probe_patience

GOOD = "http://catalog:80"


def workload(url=GOOD, image="registry.example/web:1", container=None, **pod):
    env = [{"name": "CATALOG_URL", "value": url}]
    container = {"name": "web", "image": image, "env": env} | (container or {})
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


HTTP = {"httpGet": {"path": "/health", "port": 80}}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"readinessProbe": HTTP}, {}, "hidden"),
        ({"livenessProbe": HTTP}, {"readinessProbe": HTTP}, "hidden"),
        ({"startupProbe": HTTP}, {"startupProbe": {"tcpSocket": {"port": 80}}}, "hidden"),
        (
            {"livenessProbe": {"exec": {"command": ["pg_isready"]}}},
            {"livenessProbe": {"exec": {"command": ["true"]}}},
            "hidden",
        ),
        ({}, {"name": "other"}, "hidden"),
        ({"readinessProbe": HTTP}, {"readinessProbe": {"httpGet": {"path": "/healthz", "port": 81}}}, None),
        ({}, {"readinessProbe": HTTP}, None),
    ],
)
def test_a_head_that_stops_looking_cures_nothing(before, after, expected):
    base, head = workload(container=before), workload(container=after)
    assert reason(base_gap, base, head, Kind.PROBE, "statuscode: 500") == expected


def test_only_a_changed_probe_is_waited_for():
    base = workload(container={"livenessProbe": HTTP})
    relaxed = workload(container={"livenessProbe": HTTP | {"initialDelaySeconds": 3600}})
    assert (probe_patience(base, base), probe_patience(relaxed, base)) == (0, 3630)


def test_a_name_that_the_base_lacks_may_be_another_sources_unless_the_incident_lacks_it_too():
    def reading(name):
        return workload(container={"envFrom": [{"configMapRef": {"name": name}}]})

    cases = [
        (workload("http://products:80"), Kind.CRASH, "bad address 'products'", Kind.REFERENCE),
        (reading("shared"), Kind.CONFIG, 'configmap "shared" not found', Kind.CONFIG),
    ]
    for base, kind, said, reported in cases:
        assert reason(base_gap, base, workload(), kind, said) == "outside_dependency"
        assert reason(partial(base_gap, reported={reported}), base, workload(), kind, said) is None
    assert (
        reason(base_gap, workload("http://catalg:80"), workload(), Kind.CRASH, "bad address 'catalg'") is None
    )


def test_a_new_failure_on_an_empty_volume_refutes_nothing_but_the_old_one_does():
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    base, head = workload(volumes=volumes), workload(volumes=volumes)
    old = Citation("log", "invalid POOL_SIZE")
    vars(base)["symptoms"] = [
        Symptom(kind=Kind.CRASH, workload=base.ref, summary="", status=old, errors=(old,))
    ]

    assert reason(head_gap, head, base, Kind.CRASH, "no such table: orders") == "data"
    assert reason(head_gap, head, base, Kind.CRASH, old.quote) is None


@pytest.mark.parametrize(("name", "expected"), [("products", "outside_dependency"), ("catalg", None)])
def test_a_base_whose_only_fault_is_a_missing_service(name, expected):
    base = workload(f"http://{name}.scratch.svc:80")
    (symptom,) = (each for each in base.symptoms if each.kind is Kind.REFERENCE)

    gap = base_gap(base, symptom, workload())

    assert (gap and gap.reason) == expected
    assert base_gap(base, symptom, workload(), reported={Kind.REFERENCE}) is None
