import gzip
import json
import re
from pathlib import Path

import pytest

from warden.domain.objects import WORKLOAD_KINDS, Ref, owner_of, ref_of
from warden.metrics.pod_names import pod_pattern

ENDINGS = {
    "Deployment": "796dcccf75-69gh2",
    "Rollout": "796dcccf75-69gh2",
    "StatefulSet": "12",
    "DaemonSet": "x7k2p",
    "Job": "3-x7k2p",
    "CronJob": "29551860-x7k2p",
}


def matches(kind, name, pod):
    return re.fullmatch(pod_pattern(Ref("shop", kind, name)), pod) is not None


@pytest.mark.parametrize("kind", WORKLOAD_KINDS)
def test_a_workload_has_its_own_pods_and_not_a_longer_named_neighbour_s(kind):
    others = [f"{name}-{end}" for name in ("web-admin", "web-db", "my-web") for end in ENDINGS.values()]

    assert matches(kind, "web", f"web-{ENDINGS[kind]}")
    assert [pod for pod in others if matches(kind, "web", pod)] == []


@pytest.mark.parametrize("length", range(45, 64))
def test_a_long_name_is_cut_as_the_api_server_cuts_it(length):
    name = "w" * length

    assert matches("Deployment", name, f"{name}-796dcccf75-"[:58] + "69gh2")


def test_pods_from_real_clusters_match_their_owners():
    pairs = []
    for file in sorted((Path(__file__).parents[2] / "recorded").glob("*.json.gz"))[::4]:
        snapshot = json.loads(json.loads(gzip.decompress(file.read_bytes()))["snapshot"])
        owners = {ref_of(obj): owner_of(obj) for obj in snapshot["objects"]}
        pods = ((ref, owner) for ref, owner in owners.items() if ref.kind == "Pod" and owner)
        pairs += [(owners.get(owner) or owner, pod.name) for pod, owner in pods]

    assert len(pairs) > 50 and [pod for top, pod in pairs if not matches(top.kind, top.name, pod)] == []
