"""A cold `investigate` beside the first release's, against the lab's cluster and from a snapshot."""

import compileall
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Measure, once, proposes, summarised
from warden.lab.shop import Shop

RELEASE = "59c8c32"
_CHECKOUT = Path(__file__).parents[1]
_ROUNDS = 9


def beside_the_release(shop: Shop, culprit: str) -> Iterator[tuple[str, Measure, Measure]]:
    """For each source of evidence, its name, the release's figures and this checkout's."""
    with tempfile.TemporaryDirectory() as scratch:
        release, snapshot = Path(scratch, "release"), Path(scratch, "snapshot.json")
        _unpack_release(release)
        for tree in (release, _CHECKOUT):  # as an install does, so that neither is timed compiling
            compileall.compile_dir(tree / "warden", quiet=1)
        live = ("--kubeconfig", shop.reader_kubeconfig)
        # The release takes the snapshot, since it can't read every kind that a newer one holds.
        _run(release, "snapshot", "--namespace", shop.name, *live, "--out", snapshot)
        investigate = ("investigate", f"{shop.name}/deploy/web", "--repo", shop.checkout.path, "--json")
        for name, source in (("live", live), ("from a snapshot", ("--snapshot", snapshot))):
            runs: dict[Path, list[Measure]] = {release: [], _CHECKOUT: []}
            for _ in range(_ROUNDS):  # in turn, so that other work on the machine slows both alike
                for tree, measures in runs.items():
                    measures.append(proposes(_run(tree, *investigate, *source, "--engine", "rules"), culprit))
            yield name, summarised(runs[release]), summarised(runs[_CHECKOUT])


def _unpack_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=_CHECKOUT, capture_output=True, timeout=60)
    if archive.returncode:
        sys.exit(f"This checkout lacks commit {RELEASE}. Use a full clone.")
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True, timeout=60)


def _run(tree: Path, *arguments: object) -> Measure:
    with tempfile.TemporaryDirectory() as home:
        return once("warden", *arguments, home=home, tree=tree)
