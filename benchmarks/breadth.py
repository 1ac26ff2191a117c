"""The same fault in an estate of more namespaces, and among more log lines."""

import json
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import yaml

from benchmarks.measuring import Measure, cold, proposes
from benchmarks.replays import unpack
from warden.lab.namespace import Namespace
from warden.lab.shop import Shop

_TALKATIVE = "parcels-queue-selector"


def with_namespaces(shop: Shop, culprit: str, counts: tuple[int, ...]) -> list[Measure]:
    """Each other namespace holds the shop's objects too, with no pods, since the node couldn't run them."""
    command = ["kustomize", "build", shop.checkout.path / "overlays" / "prod"]
    rendered = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    objects = list(yaml.safe_load_all(rendered))
    for each in objects:
        del each["metadata"]["namespace"]
        if each["kind"] == "Deployment":
            each["spec"]["replicas"] = 0
    source = ("--repo", shop.checkout.path, "--kubeconfig", shop.reader_kubeconfig, "--json")
    names, measures = [shop.name], []
    with ExitStack() as cleanup:
        for count in counts:
            for number in range(len(names), count):
                other = Namespace.create(shop.namespace.node, f"{shop.name}-{number}")
                cleanup.callback(other.delete)
                other.admit_reader_of(shop.namespace)
                other.kubectl("create", "--filename=-", stdin=yaml.safe_dump_all(objects))
                names.append(other.name)
            estate = (f"--namespace={name}" for name in names)
            measures.append(
                proposes(cold("investigate", f"{shop.name}/deploy/web", *source, *estate), culprit)
            )
    return measures


def with_log_lines(factors: tuple[int, ...]) -> list[tuple[int, Measure]]:
    """From a recording, since a read of a live cluster stops at its bound, and then nothing would grow."""
    measures = []
    for factor in factors:
        with tempfile.TemporaryDirectory() as folder:
            replay = unpack(_TALKATIVE, Path(folder))
            snapshot = json.loads(replay.snapshot.read_text())
            for log in snapshot["logs"].values():
                # No two lines are alike, so that no cache can answer for the copies.
                log["lines"] = [
                    line | {"text": line["text"] + " " * copy}
                    for line in log["lines"]
                    for copy in range(factor)
                ]
            replay.snapshot.write_text(json.dumps(snapshot))
            lines = sum(len(log["lines"]) for log in snapshot["logs"].values())
            measures.append((lines, proposes(cold(*replay.arguments), replay.history.culprits[0])))
    return measures
