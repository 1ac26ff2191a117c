"""The sdist and the wheel, and Warden installed from them. Only the dependencies are this environment's."""

import json
import os
import re
import sys
import sysconfig
import tarfile
import tomllib
import venv
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from uv import find_uv_bin

from tests.support.lab import require
from tests.support.packages import ROOT, littered_checkout
from tests.support.recorded_shop import GOOD_URL, WORKLOAD, broken_shop
from warden.lab import toolbox
from warden.lab.commands import run
from warden.lab.git import git

VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
BUNDLED = ("manifests/", "gitops-repo-template/")
WORKFLOWS = sorted((ROOT / ".github" / "workflows").iterdir())


@dataclass
class Build:
    source: Path
    names: list[str]
    sdist: Path
    wheel: Path


def uv(*arguments):
    flags = ["--quiet", "--offline", "--no-cache", "--no-config"]
    run([find_uv_bin(), *flags, *arguments], env=os.environ, seconds=300)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    source, out = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("dist")
    names = littered_checkout(source)
    # Each from the checkout itself, so that the sdist doesn't hide the litter from the wheel.
    uv("build", "--sdist", "--wheel", "--no-build-isolation", "-p", sys.executable, "-o", out, source)
    return Build(source, names, *out.glob("*.tar.gz"), *out.glob("*.whl"))


def wanted_in_wheel(build):
    """Each file's name, and whether it is executable."""
    return {
        f"warden/bundled/{name}" if name.startswith(BUNDLED) else name: is_executable(build.source / name)
        for name in build.names
        if name.startswith(("warden/", *BUNDLED))
    }


def is_executable(path):
    return bool(path.stat().st_mode & 0o100)


def test_the_wheel_holds_the_package_the_manifests_and_the_template_and_no_litter(build):
    with zipfile.ZipFile(build.wheel) as wheel:
        modes = {entry.filename: entry.external_attr >> 16 & 0o777 for entry in wheel.infolist()}
        about = f"warden-{VERSION}.dist-info/"
        assert "License-Expression: Apache-2.0" in wheel.read(about + "METADATA").decode()
        assert "Version 2.0, January 2004" in wheel.read(about + "licenses/LICENSE").decode()
    files = {name: mode for name, mode in modes.items() if not name.startswith(about)}
    assert files == {name: 0o755 if runs else 0o644 for name, runs in wanted_in_wheel(build).items()}
    assert files["warden/bundled/gitops-repo-template/scripts/apply.sh"] == 0o755
    assert files.keys() >= {
        "warden/bundled/gitops-repo-template/.github/workflows/apply.yaml",
        "warden/bundled/manifests/kubernetes/reader.yaml",
        "warden/lab/demo/recording/failing.json",
    }


def test_the_sdist_holds_what_makes_the_wheel_and_no_litter(build):
    with tarfile.open(build.sdist) as sdist:
        held = {name.partition("/")[2] for name in sdist.getnames()}
    top = {"pyproject.toml", "requirements.lock", "README.md", "CHANGELOG.md", "LICENSE", "PKG-INFO"}
    assert held - {".gitignore"} == top | {n for n in build.names if n.startswith(("warden/", *BUNDLED))}


@pytest.mark.parametrize("origin", ["sdist", "git"])
def test_the_sdist_and_a_git_url_install_what_the_wheel_holds(build, tmp_path, origin):
    requirement = build.sdist
    if origin == "git":
        git(build.source, "init")
        git(build.source, "add", "--", *build.names)
        git(build.source, "-c", "user.name=test", "-c", "user.email=test@lab.test", "commit", "-qm", "All")
        requirement = f"git+{build.source.as_uri()}"
    uv(
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "-p",
        sys.executable,
        "-t",
        tmp_path,
        requirement,
    )
    files = [path for path in (tmp_path / "warden").rglob("*") if path.is_file()]
    assert {str(path.relative_to(tmp_path)): is_executable(path) for path in files} == wanted_in_wheel(build)


def test_installed_from_the_wheel_it_runs_the_demo_and_investigates_without_the_checkout(build, tmp_path):
    venv.create(home := tmp_path / "venv", symlinks=True)
    [packages] = home.glob("lib/*/site-packages")
    # Python searches this folder, but doesn't read the .pth files in it, one of which names the checkout.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def there(program, *arguments, check=True):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "NO_GCE_CHECK": "true"}
        return run([home / "bin" / program, *arguments], env=environment, cwd=home, seconds=600, check=check)

    assert "No module named 'warden" in there("python", "-c", "import warden.cli", check=False).stderr
    uv("pip", "install", "--no-deps", "--python", home / "bin" / "python", build.wheel)
    where = "from warden.common.bundled import bundled; print(bundled('manifests'), end='')"
    assert Path(there("python", "-c", where).stdout) == packages.resolve() / "warden/bundled/manifests"

    assert there("warden", "demo", "--recorded", "--yes").stdout.endswith("=recovered evidence=recorded\n")
    found = there("warden", "investigate", WORKLOAD, *broken_shop(tmp_path).flags, "--json")
    [incident] = json.loads(found.stdout)["incidents"]
    assert incident["outcome"] == "proposed"
    assert re.search(rf"(?m)^\+.*{GOOD_URL}", incident["diff"])


def test_the_changelog_has_this_version():
    assert re.search(rf"(?m)^## {re.escape(VERSION)}\b", (ROOT / "CHANGELOG.md").read_text())


def test_the_image_has_the_renderers_that_the_tests_use():
    pins = re.findall(r"\b(?:kustomize|kubernetes-helm)=\S+", (ROOT / "Dockerfile").read_text())
    assert tuple(pins) == toolbox.RENDERERS.conda


def test_the_workflows_pass_actionlint(tmp_path):
    require(toolbox.why_not_installable(toolbox.ACTIONLINT))
    programs = toolbox.install(toolbox.ACTIONLINT)
    result = run(
        [programs / "actionlint", *WORKFLOWS], env={"PATH": str(programs)}, cwd=tmp_path, check=False
    )
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_can_only_read_and_calls_make_targets_that_exist(path):
    workflow = yaml.safe_load(text := path.read_text())
    assert workflow["permissions"] == {"contents": "read"}
    assert "secrets." not in text
    targets = set(re.findall(r"\bmake ([a-z-]+)", text))
    for job in workflow["jobs"].values():
        assert "permissions" not in job
        assert job["steps"][0]["with"]["persist-credentials"] is False
        targets.update(job.get("strategy", {}).get("matrix", {}).get("target", ()))
    assert targets and targets <= set(re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text()))
