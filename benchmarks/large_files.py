"""One wrong line in a ConfigMap's file, among harmless changes to the same file, at two sizes."""

import json
import os
import tempfile
import time
from pathlib import Path

from tests.support.forge_git import git
from tests.support.recorded_shop import BAD_URL, GOOD_URL, POD, WORKLOAD, broken_shop, incidents, warden

_KUSTOMIZATION = """\
resources: [web.yaml, catalog.yaml]
configMapGenerator:
  - {name: settings, namespace: shop, files: [routes.conf], options: {disableNameSuffixHash: true}}
"""


def _routes(size: int) -> str:
    """Most lines repeat, as they do in real files, which is the hard case for a diff."""
    block = "location /r{0} {{\n  proxy_read_timeout {1}s;\n  proxy_buffering on;\n}}\n"
    return "".join(block.format(number, number % 150) for number in range(size // len(block)))


def cpu_seconds(size: int, *, is_inline: bool) -> float:
    """Of one investigation and its renderers, without Python's start."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARDEN_HOME"] = f"{folder}/home"
        shop = broken_shop(Path(folder))
        git(shop.repo, "reset", "--hard", f"{shop.culprit}~")
        shop.objects = json.loads(json.dumps(shop.objects).replace(BAD_URL, GOOD_URL))
        good = _routes(size)
        bad = good.replace("location /r700 {\n", "location /r700 {\n  proxy_bufers 8;\n")
        later = bad.replace("/r5 ", "/r5a ").replace("/r1200 ", "/r1200a ")
        commits = []
        for text, hour in ((good, "01"), (bad, "03"), (later, "03")):
            files = {"k8s/routes.conf": text, "k8s/kustomization.yaml": _KUSTOMIZATION}
            if is_inline:
                head = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: shop}\n"
                body = "".join(f"    {row}" for row in text.splitlines(keepends=True))
                files = {"k8s/settings.yaml": f"{head}data:\n  routes.conf: |\n{body}"}
            shop.commit("Route", files, f"2026-03-10T{hour}:00:00Z")
            commits.append(git(shop.repo, "rev-parse", "HEAD"))
        shop.object("ConfigMap", "settings")["data"] = {"routes.conf": later}
        shop.logs = {f"{POD}/web/previous": ['[emerg] unknown directive "proxy_bufers"']}
        shop.save()

        began = time.process_time() + sum(os.times()[2:4])
        (incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--path", "k8s", "--json"))
        spent = time.process_time() + sum(os.times()[2:4]) - began

        changed = [row for row in (incident["diff"] or "").splitlines() if row[:2] in ("- ", "+ ")]
        if incident["cause"]["commit"] != commits[1] or [row[1:].strip() for row in changed] != [
            "proxy_bufers 8;"
        ]:
            raise SystemExit(f"Warden didn't remove the one wrong line: {incident['cause']['summary'][:500]}")
        return spent
