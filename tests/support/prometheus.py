"""Debian's Prometheus on loopback, scraping one exporter."""

import subprocess
from contextlib import contextmanager

import yaml

from tests.support.listening import listening
from warden.lab import toolbox

PROMETHEUS = toolbox.ToolSet("prometheus", conda=(), debian=("prometheus",))


@contextmanager
def prometheus(folder, exporter, rules=()):
    """Yields its address, which may not be ready yet."""
    toolbox.install(PROMETHEUS)
    job = {"job_name": "pods", "static_configs": [{"targets": [exporter.removeprefix("http://")]}]}
    intervals = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    configuration = {"global": intervals, "scrape_configs": [job], "rule_files": ["rules.yml"]}
    (folder / "rules.yml").write_text(yaml.safe_dump({"groups": [{"name": "test", "rules": list(rules)}]}))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(configuration))
    command = [
        PROMETHEUS.folder / "debian/usr/bin/prometheus",
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/prometheus",
        "--web.listen-address=127.0.0.1:0",
    ]
    with listening("Prometheus", command, folder / "prometheus.log") as address:
        yield address


def backfill(folder, samples):
    """Writes a past, as `(series, value, time)`, for a Prometheus that is then started in this folder."""
    toolbox.install(PROMETHEUS)
    lines = [f"{series} {value} {time.timestamp():.0f}" for series, value, time in samples]
    (folder / "past.txt").write_text("\n".join([*lines, "# EOF", ""]))
    promtool = PROMETHEUS.folder / "debian/usr/bin/promtool"
    command = [
        promtool,
        "tsdb",
        "create-blocks-from",
        "openmetrics",
        folder / "past.txt",
        folder / "prometheus",
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
