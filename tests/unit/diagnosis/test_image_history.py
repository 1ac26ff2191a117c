"""An image counts as never run only where the cluster shows it."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.support.cases import APP, Story, deployment, waiting
from warden.diagnosis.findings import Findings
from warden.diagnosis.health.examination import examine
from warden.diagnosis.image_history import unrun_images, used_images
from warden.domain.evidence import ClusterState
from warden.domain.objects import Ref, keyed, ref_of

NOW = datetime(2026, 3, 1, tzinfo=UTC)
WEB = Ref("shop", "Deployment", "web")
IMAGE = "example.test/web:2"


def made(kind, name, minutes, owner=None, image=IMAGE, **status):
    metadata = {
        "name": name,
        "namespace": "shop",
        "creationTimestamp": (NOW - timedelta(minutes=minutes)).isoformat(),
        "ownerReferences": [{"controller": True, "kind": owner[0], "name": owner[1]}] if owner else [],
    }
    pod = {"containers": [{"name": "web", "image": image}]}
    spec = pod if kind == "Pod" else {"replicas": 1, "template": {"spec": pod}}
    return keyed({"kind": kind, "metadata": metadata, "spec": spec, "status": status})


def findings(rolled_out, restarts):
    status = {"name": "web", "restartCount": restarts, "state": {"waiting": {"reason": "ErrImagePull"}}}
    objects = [
        made("Deployment", "web", 9000),
        made("ReplicaSet", "web-1", 9000, ("Deployment", "web"), "old.test/web:1"),
        made("ReplicaSet", "web-2", rolled_out, ("Deployment", "web")),
        made("Pod", "web-2-a", 20, ("ReplicaSet", "web-2"), phase="Pending", containerStatuses=[status]),
    ]
    state = ClusterState(namespace="shop", now=NOW, objects={ref_of(obj): obj for obj in objects})
    return Findings(workloads=examine(state, WEB), history=None)


@pytest.mark.parametrize(
    ("rolled_out", "restarts", "unrun"), [(20, 0, ((WEB, IMAGE),)), (20, 1, ()), (5000, 0, ())]
)
def test_an_image_that_cannot_be_pulled_now_may_have_run_before(rolled_out, restarts, unrun):
    assert unrun_images(findings(rolled_out, restarts)) == unrun


def test_so_is_that_of_another_workload_whose_pods_were_read():
    story = Story(deployment(), deployment("worker"), deployment("unread"))
    for name in ("web", "worker", "unread"):
        story.commit(name, {f"{APP}.image": IMAGE})
    for name in ("web", "worker"):
        story.pod(waiting("ErrImagePull", "not found"), workload=name)

    assert {ref.name for ref, _ in story.diagnose().fix.unrun_images} == {"web", "worker"}


def test_past_rollouts_count_as_use():
    assert set(used_images(findings(20, 0), {WEB})) == {(WEB, IMAGE), (WEB, "old.test/web:1")}
