"""Stored alert to finished patch in a warm `serve`, against the floor: its I/O and renders alone."""

import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import patch

from warden.alerts.subjects import parse_subject
from warden.assembly.fleet import build_fleet
from warden.assembly.service import build_reconciler
from warden.domain.alerts import Alert
from warden.lab.shop import Shop
from warden.lab.template import URL_TYPO, Edit
from warden.settings import load_settings
from warden.store.records import ReceivedAlert

ROUNDS = 9


def warm_and_floor(shop: Shop) -> tuple[float, float, float]:
    """The medians of Warden's seconds, the floor's, and their ratio. The first round only warms up."""
    source = {
        "repo": shop.repository.clone_url,
        "path": "overlays/prod",
        "kubeconfig": shop.reader_kubeconfig,
    }
    settings = load_settings(None, source=source)
    fleet = build_fleet(settings, opens_pull_requests=False)
    reconciler, cluster = build_reconciler(settings, fleet), fleet.estates["default"].cluster
    alert = Alert(
        key="benchmark", status="firing", name=None, subject=parse_subject(f"{shop.name}/deploy/web")
    )
    results = []
    with tempfile.TemporaryDirectory() as mirror:
        _run("git", "init", "--bare", mirror)
        for number in range(ROUNDS + 1):
            typo = Edit(URL_TYPO.path, URL_TYPO.old, f"http://catalg{'x' * number}:8080")
            culprit = shop.checkout.commit("Tidy", typo)
            shop.release()
            shop.namespace.wait_until_crashing()
            fleet.store.receive(
                [
                    ReceivedAlert(
                        id=culprit, time=fleet.clock(), source="benchmark", alert=alert, estate="default"
                    )
                ]
            )
            with patch.object(cluster, "_request", wraps=cluster._request) as reads:
                started = time.perf_counter()
                (opened,) = reconciler.route("default")
                reconciler.work(opened)
                seconds = time.perf_counter() - started
            incident = fleet.store.incident(opened)
            if not incident.diff or incident.diagnosis.commit.sha != culprit:
                sys.exit(f"Warden didn't find the culprit: {incident.summary}")

            started = time.perf_counter()
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda call: cluster._request(*call.args, **call.kwargs), reads.call_args_list))
            _run("git", "-C", mirror, "fetch", shop.repository.clone_url, "+main:main")
            # The culprit's render. That of its parent, which the patch restores, is cached.
            _run("kustomize", "build", shop.checkout.path / "overlays" / "prod")
            results.append((seconds, time.perf_counter() - started))

            shop.checkout.commit("Mend", Edit(typo.path, typo.new, typo.old))
            shop.release()
            shop.namespace.wait_until_healthy()
    warm, floor = zip(*results[1:], strict=True)
    return statistics.median(warm), statistics.median(floor), statistics.median(a / b for a, b in results[1:])


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, capture_output=True, timeout=60)
