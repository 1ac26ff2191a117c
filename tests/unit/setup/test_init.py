"""`warden init`, with real git and renderers, and a stand-in for the API server."""

import json
import os
import re
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from tests.support import repositories as sources
from tests.support.cluster_standin import ClusterStandIn, kubeconfig
from tests.support.forge_http import Response, json_response
from tests.support.operators import mark, resource
from tests.support.recorded_shop import warden
from tests.support.repositories import DEPLOYMENT, Repo
from warden.forge import github
from warden.lab.git import git
from warden.settings import load_settings
from warden.setup.init.origin import Hosting, hosting_of

PLACED = {"web.yaml": DEPLOYMENT.replace("  name: web\nspec", "  name: web\n  namespace: shop\nspec")}


def running(namespace, *edits, **metadata):
    text = DEPLOYMENT
    for old, new in edits:
        text = text.replace(old, new)
    obj = yaml.safe_load(text)
    obj["metadata"] |= {"namespace": namespace, **metadata}
    return obj


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    with ExitStack() as stack:

        def start(*objects):
            scenario = SimpleNamespace(objects=objects, repo=tmp_path / "repo")
            standin = stack.enter_context(ClusterStandIn.serving(scenario))
            names = sorted({obj["metadata"]["namespace"] for obj in objects})
            items = [{"metadata": {"name": name}} for name in names]
            standin.answers["/namespaces"] = json_response(200, {"items": items})
            monkeypatch.setenv("KUBECONFIG", str(standin.kubeconfig))
            return standin

        yield start


@pytest.fixture
def checkout(tmp_path):
    git(tmp_path, "clone", Repo(tmp_path, PLACED).folder, "checkout")
    git(tmp_path / "checkout", "remote", "set-url", "origin", "https://github.com/acme/deploy.git")
    return tmp_path / "checkout"


def init(*flags, status=0):
    result = warden("init", *flags)
    assert result.exit_code == status, result.output
    return result


def estates():
    return [(e.namespaces, e.path, e.values, e.release) for e in load_settings(None).estates]


def test_it_covers_what_runs_and_says_what_it_left_out(tmp_path, cluster, renderers):
    foreign = [("web", "dns")]
    server = cluster(running("shop"), running("shop", *foreign), running("kube-system", *foreign))
    result = init("--repo", Repo(tmp_path, sources.overlays()).folder)
    assert estates() == [(("shop",), None, (), None)]
    assert load_settings(None).forge is None
    for said in ("Source staging (trial/Deployment/web)", "shop/Deployment/dns: No source", "kube-system"):
        assert said in result.stderr
    assert {request.method for request in server.requests} == {"GET"}


@pytest.mark.parametrize(
    "declared",
    [sources.flux("web", "app", "targetNamespace: shop"), sources.application("web", "app")],
    ids=["flux", "argo"],
)
def test_an_operator_says_which_namespace(tmp_path, cluster, renderers, declared):
    cluster(running("shop"), running("other"))
    init("--repo", Repo(tmp_path, {"app/web.yaml": DEPLOYMENT, "cluster/web.yaml": declared}).folder)
    assert estates() == [(("shop",), None, (), None)]


def test_a_source_without_a_namespace_is_never_guessed_at(tmp_path, cluster):
    cluster(running("shop"), running("trial"), running("theirs", ("example.test/web", "nginx")))
    repo = Repo(tmp_path, {"web.yaml": DEPLOYMENT}).folder
    said = init("--repo", repo, status=1).stderr
    assert "fits shop, trial alike" in said and "runs other images" in said
    assert not Path("warden.yaml").exists()
    init("--repo", repo, "--namespace", "shop")
    assert estates() == [(("shop",), None, (), None)]


def test_of_two_clusters_overlays_the_one_that_fits_is_written_down(tmp_path, cluster):
    cluster(running("shop", ("calm", "busy")))
    files = {"eu/web.yaml": PLACED["web.yaml"], "us/web.yaml": PLACED["web.yaml"].replace("calm", "busy")}
    assert "eu also defines" in init("--repo", Repo(tmp_path, files).folder).stderr
    assert estates() == [(("shop",), "us", (), None)]


def test_a_chart_gets_the_release_and_values_of_each_namespace(tmp_path, cluster, renderers):
    helm = {"name": "front", "annotations": {"meta.helm.sh/release-name": "front"}}
    cluster(
        running("shop", ("1.9", "2.0"), ("64Mi", "99Mi"), **helm),
        running("trial", ("1.9", "3.0"), ("64Mi", "99Mi"), **helm),
        running("twins", ("1.9", "4.0"), **helm),
    )
    tags = {"prod": "2.0", "trial": "3.0", "a": "4.0", "b": "4.0"}
    values = {f"env/{name}.yaml": f"tag: '{tag}'\n" for name, tag in tags.items()}
    values["env/all.yaml"] = "resources: {limits: {memory: 99Mi}}\n"
    said = init("--repo", Repo(tmp_path, sources.chart() | values).folder).stderr
    assert estates() == [
        (("shop",), "chart", ("env/all.yaml", "env/prod.yaml"), "front"),
        (("trial",), "chart", ("env/all.yaml", "env/trial.yaml"), "front"),
    ]
    assert "twins: env/a.yaml and env/b.yaml fit it equally" in said


def test_without_the_right_to_list_namespaces_it_tries_those_that_are_named(checkout, cluster):
    cluster(running("shop")).answers["/namespaces"] = Response(403)
    assert "can't be listed" in init("--repo", checkout).stderr
    assert estates() == [(("shop",), None, (), None)]


def test_an_unreachable_cluster_writes_nothing_unless_offline(tmp_path, checkout):
    flags = ("--repo", checkout, "--kubeconfig", kubeconfig(tmp_path, "http://127.0.0.1:0"))
    assert "--offline" in init(*flags, status=1).stderr
    assert not Path("warden.yaml").exists()
    assert "No cluster was read" in init(*flags, "--offline").stderr
    assert estates() == [(("shop",), None, (), None)]


def test_a_dirty_checkout_on_a_side_branch_is_left_as_it_is(checkout, monkeypatch):
    git(checkout, "switch", "--create", "idea")
    (checkout / "web.yaml").write_text(PLACED["web.yaml"].replace("shop", "draft"))
    (checkout / "deep").mkdir()
    monkeypatch.chdir(checkout / "deep")

    def contents():
        return {path: path.read_bytes() for path in checkout.rglob("*") if path.is_file()}

    before = contents()
    assert "uncommitted changes" in init("--offline").stderr
    (estate,) = load_settings(None).estates
    assert (estate.namespaces, estate.branch) == (("shop",), "main")
    Path("warden.yaml").unlink()
    assert contents() == before


@pytest.mark.parametrize(
    ("remote", "written"),
    [
        ("https://me:hunter2@git.example.test/a/b.git", "https://git.example.test/a/b.git"),
        ("https://hunter2@github.com/a/b", "https://github.com/a/b"),
        ("https://me:hunter2@/#x@git.example.test/a/b?token=hunter2", "https://git.example.test/a/b"),
        ("ssh://git:hunter2@git.example.test:22/a/b", "ssh://git@git.example.test:22/a/b"),
        ("git@github.com:a/b.git", "git@github.com:a/b.git"),
    ],
)
def test_a_remotes_credential_is_neither_written_nor_shown(checkout, remote, written):
    git(checkout, "remote", "set-url", "origin", remote)
    result = init("--repo", checkout, "--offline")
    assert load_settings(None).estates[0].repo == written
    assert "hunter2" not in result.output + Path("warden.yaml").read_text()
    assert ("holds a credential" in result.stderr) == (remote != written)


@pytest.mark.parametrize(
    ("repo", "hosting"),
    [
        ("git@github.com:a/b.git", Hosting("https://github.com", "a", "b")),
        ("ssh://git@example.test:2222/a/b.git", Hosting("https://example.test", "a", "b")),
        ("http://example.test:3000/gitea/a/b/", Hosting("http://example.test:3000/gitea", "a", "b")),
        ("/srv/git/a/b", None),
    ],
)
def test_hosting(repo, hosting):
    assert hosting_of(repo) == hosting


@pytest.mark.parametrize(
    ("remote", "kind", "url"),
    [
        ("ssh://git@ssh.github.com:443/a/b.git", "github", None),
        ("git@github.com-work:a/b.git", "github", None),
        ("https://GitHub.com/a/b", "github", None),
        ("https://acme.ghe.com/a/b.git", "github", "https://api.acme.ghe.com"),
        ("acme@acme.ghe.com:a/b.git", "github", "https://api.acme.ghe.com"),
        ("https://github.example.test/a/b", "github", "https://github.example.test/api/v3"),
        ("https://example.test/github-mirrors/a/b", "gitea", "https://example.test/github-mirrors"),
    ],
)
def test_the_forge_that_is_suggested(checkout, remote, kind, url):
    git(checkout, "remote", "set-url", "origin", remote)
    text = init("--repo", checkout, "--offline", "--print", "settings").stdout
    forge = dict(re.findall(r'^#   (\w+): "?([^"\s]+)', text.partition("# forge:")[2], re.MULTILINE))
    assert (forge["kind"], forge.get("url")) == (kind, url)


def test_it_says_what_to_do_next_and_leaves_the_yaml_to_print(checkout):
    said = init("--repo", checkout, "--offline", "--url", "https://w.example.test").stdout
    later, steps = said.strip().split("\n\n")

    assert later.startswith("Wrote warden.yaml.") and "--print rbac" in steps
    assert (
        'url: "https://w.example.test/alerts'
        in init("--print", "alertmanager", "--url", "https://w.example.test").stdout
    )
    assert "--url https://w.example.test" in later and "github-app-link" in later
    assert steps.startswith("Next") and steps.endswith("warden doctor")
    assert len(said.splitlines()) <= 10


def test_only_force_replaces_the_file(checkout):
    Path("warden.yaml").write_text("mine")
    assert "--force" in init("--repo", checkout, "--offline", status=2).stderr
    printed = init("--repo", checkout, "--offline", "--print", "settings").stdout
    assert Path("warden.yaml").read_text() == "mine"
    init("--repo", checkout, "--offline", "--force")
    assert Path("warden.yaml").read_text() == printed


@pytest.mark.parametrize("path", ['a"\nforge: {kind: local}\n#', "file:x", "é\u2028\x85😀: [", "no"])
def test_names_stay_text(tmp_path, path):
    repo = Repo(tmp_path, {f"{path}/web.yaml": PLACED["web.yaml"].replace("shop", '"1e3"')})
    init("--repo", repo.folder, "--path", path, "--offline")
    assert estates() == [(("1e3",), path, (), None)]
    assert load_settings(None).forge is None


def test_the_commented_settings_load_once_uncommented(checkout):
    init("--repo", checkout, "--offline")
    file = Path("warden.yaml")
    head, remarks = file.read_text().split("# Check these:")
    for start in ("forge:", "auth:", "  ", "cluster:", "approver:"):
        head = head.replace(f"# {start}", start)
    file.write_text(head)
    settings = load_settings(None)
    assert (settings.forge.kind, settings.estates[0].approver) == ("github", "LOGIN")
    assert settings.auth.sender_token and "main" in remarks


def test_the_gitops_role_is_bound_where_the_deployers_live(checkout, cluster):
    deployer = resource("Application", "web", "argocd")
    cluster(mark(running("shop"), deployer), deployer)
    init("--repo", checkout)
    bindings = [e for e in yaml.safe_load_all(init("--print", "rbac").stdout) if e["kind"] == "RoleBinding"]
    roles = {each["metadata"]["namespace"]: each["roleRef"]["name"] for each in bindings}
    assert roles == {"shop": "warden-reader", "argocd": "warden-gitops-reader"}


def test_pieces_follow_the_edited_file():
    Path("warden.yaml").write_text("estates: [{repo: x, namespaces: ['no', b]}]")
    objects = list(yaml.safe_load_all(init("--print", "rbac").stdout))
    assert [obj["metadata"]["namespace"] for obj in objects if obj["kind"] == "RoleBinding"] == ["b", "no"]
    assert "namespace" in init("--print", "rbac", "--namespace", "a|.*", status=2).stderr
    assert "http" in init("--print", "alertmanager", "--url", "warden:8080", status=2).stderr


@pytest.mark.parametrize("approver", ["ann", "acme/platform"])
def test_the_app_has_just_the_permissions_that_the_forge_asks_for(approver):
    Path("warden.yaml").write_text(f"estates: [{{repo: 'git@github.com:acme/b.git', approver: {approver}}}]")
    pairs = {pair for name, value in vars(github).items() if name in github.__annotations__ for pair in value}
    asked = dict(sorted(pairs)) | {"metadata": "read"}  # "write" sorts last, and so wins
    if "/" not in approver:
        del asked["members"]
    manifest = json.loads(init("--print", "github-app").stdout)
    assert (manifest["default_permissions"], manifest["public"]) == (asked, False)
    assert "hook_attributes" not in manifest
    link = init("--print", "github-app-link", "--url", "https://w.example.test/").stdout.splitlines()[1]
    query = parse_qs(urlsplit(link).query)
    assert link.startswith("https://github.com/organizations/acme/settings/apps/new?")
    assert {key: query[key][0] for key in asked} == asked
    assert query["webhook_url"] == ["https://w.example.test/forge/webhook"]


def test_a_new_repository_is_committed_and_replaces_nothing(monkeypatch, renderers):
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    init("--new", "deploy", status=1)
    assert not Path("deploy").exists()
    for name in ("AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"):
        monkeypatch.setenv(f"GIT_{name}", "ann@example.test")
    init("--new", "deploy", "--namespace", "books")
    assert git(Path("deploy"), "status", "--porcelain").stdout == ""
    assert os.access("deploy/scripts/apply.sh", os.X_OK)
    assert "not empty" in init("--new", "deploy", status=2).stderr
    assert "no remote" in init("--repo", "deploy", "--offline").stderr
    assert estates() == [(("books", "books-staging"), None, (), None)]


def test_the_script_never_replaces_someone_elses_kubeconfig():
    Path("warden.yaml").write_text('estates: [{repo: x, kubeconfig: "my $own config"}]')
    Path("my $own config").write_text("current-context: admin\n")
    script = init("--print", "kubeconfig-script").stdout
    done = subprocess.run(["sh"], input=script, capture_output=True, text=True, timeout=30)
    assert done.returncode == 1 and "my $own config exists" in done.stderr
    assert Path("my $own config").read_text() == "current-context: admin\n"
