"""`warden rehearse` on the lab, with the sandbox's account. The slow rehearsals run side by side."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import yaml

from tests.support.lab import unique
from tests.support.small_workloads import deployment
from warden.lab.commands import end
from warden.lab.progress import wait_until
from warden.lab.sandbox import rehearse_pull_request, sandbox_kubeconfig
from warden.lab.template import URL_TYPO, Checkout, Edit

FIX = Edit(URL_TYPO.path, URL_TYPO.new, URL_TYPO.old)
# It mends the name, and leaves a port that the Service doesn't have.
WRONG_FIX = Edit(URL_TYPO.path, URL_TYPO.new, "http://catalog:80")
QUICK = (
    Edit("base/web.yaml", "in 1 2 3 4 5 6 7 8;", "in 1 2;"),
    Edit("overlays/prod/web.yaml", "replicas: 2", "replicas: 1"),
)
FLAGS = ("--window=5", "--timeout=200")


def broken_then(folder, fix, *setup):
    name = unique("shop")
    checkout = Checkout.from_template(folder, name)
    checkout.commit("Tidy", URL_TYPO, *QUICK, *setup)
    checkout.commit(f"Fix\n\nWarden-Workload: {name}/Deployment/web\nWarden-Symptom: crash, reference", fix)
    return checkout


@pytest.fixture(scope="module")
def kubeconfig(lab, tmp_path_factory):
    return sandbox_kubeconfig(lab.node, tmp_path_factory.mktemp("sandbox"))


@pytest.fixture
def start(kubeconfig):
    with ExitStack() as cleanup:

        def start(checkout, *flags):
            command = [sys.executable, "-m", "warden", "rehearse", "--repo", checkout.path, "--json", *flags]
            command += ["--base", "HEAD~1", "--head", "HEAD", "--kubeconfig", kubeconfig]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
            cleanup.enter_context(process)
            cleanup.callback(end, process, 60)
            return process

        yield start


@pytest.fixture(scope="module", autouse=True)
def checks(lab, kubeconfig, tmp_path_factory):
    """CI's runs on two pull requests, which go on while the other tests do."""

    def check(checkout):
        repository = lab.gitea.create_repository(unique("rehearsal"), checkout.path)
        try:
            fix = checkout.git("rev-parse", "fix")
            repository.push(checkout.path, f"{fix}:refs/heads/warden/fix")
            pull = {"base": "main", "head": "warden/fix", "title": "Fix"}
            number = lab.gitea.api(lab.gitea.bot, "POST", f"{repository.path}/pulls", pull)["number"]
            description = rehearse_pull_request(lab.node, repository, number, FLAGS)
            statuses = lab.gitea.api(lab.gitea.bot, "GET", f"{repository.path}/statuses/{fix}")
            return description, [each["status"] for each in sorted(statuses, key=lambda each: each["id"])]
        finally:
            repository.delete()

    with ThreadPoolExecutor() as pool:
        futures = {}
        for fix in (FIX, WRONG_FIX):
            checkout = broken_then(tmp_path_factory.mktemp("shop"), fix)
            checkout.git("branch", "fix")
            checkout.git("switch", "--detach", "HEAD~1")
            futures[fix] = pool.submit(check, checkout)
        yield futures


def test_an_unmarked_cluster_is_refused(start, tmp_path):
    process = start(broken_then(tmp_path, FIX))
    output, errors = process.communicate(timeout=120)
    assert (process.returncode, output) == (2, "")
    assert "--lab" in errors and len(errors.splitlines()) == 1


def test_a_needed_secret_is_inconclusive_and_is_not_copied(start, tmp_path):
    secret = "secretGenerator: [{name: keys, literals: [token=sample]}]\nresources:"
    generate = Edit("base/kustomization.yaml", "resources:", secret)
    use = Edit(
        "base/web.yaml", "          env:\n", "          envFrom: [secretRef: {name: keys}]\n          env:\n"
    )
    process = start(broken_then(tmp_path, FIX, generate, use), "--lab", "--path", "overlays/prod")
    report = json.loads(process.communicate(timeout=120)[0])
    assert (process.returncode, report["verdict"], report["reason"]) == (0, "inconclusive", "secret")
    assert [each["object"].partition("-")[0] for each in report["skipped"]] == ["Secret/keys"]
    assert "doesn't enforce" in report["notes"][0]


@pytest.mark.parametrize(("path", "expected"), [(None, "hidden"), ("/hostname", "healed")])
def test_a_probe_must_be_mended_and_not_removed(start, tmp_path, path, expected):
    checkout = Checkout.from_template(tmp_path, name := unique("probed"))
    (checkout.path / "probed").mkdir()
    for each in ("/missing", path):
        probe = each and {"httpGet": {"path": each, "port": 8080}, "periodSeconds": 2}
        serving = {"command": ["httpd", "-f", "-p", "8080", "-h", "/etc"], "readinessProbe": probe}
        (checkout.path / "probed" / "web.yaml").write_text(yaml.safe_dump(deployment("web", serving)))
        checkout.git("add", ".")
        checkout.commit("Change the probe")

    process = start(checkout, "--lab", "--path", "probed", "--namespace", name, *FLAGS)

    report = json.loads(process.communicate(timeout=300)[0])
    assert report["reason"] == expected, report


def test_the_account_writes_only_to_walled_scratch_namespaces(lab, kubeconfig):
    def refusal(*arguments):
        return lab.kubectl(
            "create", *arguments, "--dry-run=server", kubeconfig=kubeconfig, check=False
        ).stderr

    def is_confined():  # a new admission policy takes a moment to load
        return "writes only to" in refusal("configmap", "sample", "--namespace=warden-sandbox")

    wait_until("Loading the policy", is_confined, seconds=60, remedy="look at rbac/sandbox.yaml")
    assert "must enforce baseline" in refusal("namespace", unique("warden-rehearsal"))


def test_it_sweeps_leftovers_builds_walls_and_cleans_up_after_sigterm(lab, start, tmp_path):
    def phase(name):
        return lab.kubectl(
            "get", "namespace", name, "--ignore-not-found", "-o=jsonpath={.status.phase}"
        ).stdout

    def own_namespaces():
        found = lab.kubectl("get", "services", "-A", f"-l=test={mark}", "-o=jsonpath={..metadata.namespace}")
        return names if len(names := found.stdout.split()) == 2 else None

    mark, leftover = unique("mark"), unique("warden-rehearsal")
    lab.kubectl("create", "namespace", leftover)
    lab.kubectl("label", "namespace", leftover, "warden/rehearsal-seconds=0")
    service = "kind: Service\nmetadata:\n  name: web\nspec:\n"
    exposed = service.replace("spec:\n", f"  labels: {{test: {mark}}}\nspec:\n  type: NodePort\n")
    process = start(broken_then(tmp_path, FIX, Edit("base/web.yaml", service, exposed)), "--lab")
    wait_until("Deploying", own_namespaces, seconds=120, remedy="look at the rehearsal", interval=1)
    names = own_namespaces()
    held = lab.kubectl("get", "-n", names[0], "service/web", "networkpolicy/warden-rehearsal", "-o=json")
    process.send_signal(signal.SIGTERM)

    assert process.communicate(timeout=120) == ("", "warden: interrupted.\n")
    assert {phase(name) for name in (*names, leftover)} <= {"", "Terminating"}
    web, policy = json.loads(held.stdout)["items"]
    assert web["spec"]["type"] == "ClusterIP"
    assert "Egress" in policy["spec"]["policyTypes"]


def test_the_right_patch_heals(checks):
    description, states = checks[FIX].result()
    assert description.startswith("healed: Deployment/web failed before (crash)")
    assert states == ["pending", "success"]


def test_a_plausible_wrong_patch_is_rejected(checks):
    description, states = checks[WRONG_FIX].result()
    assert description.startswith("not_healed: Deployment/web fails with the change")
    assert states == ["pending", "failure"]
