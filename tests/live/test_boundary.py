"""What each credential can't do, asked of a live Gitea and cluster, with no gate in between."""

import pytest
import yaml

from tests.support.lab import unique
from warden.common.bundled import bundled
from warden.lab.progress import wait_until
from warden.lab.shop import Shop
from warden.lab.template import URL_TYPO, Checkout


@pytest.fixture
def checkout(tmp_path):
    return Checkout.from_template(tmp_path, "shop")


@pytest.fixture
def repository(gitea, checkout):
    """The checkout is one commit ahead of it."""
    created = gitea.create_repository(unique("boundary"), checkout.path)
    checkout.commit("Change the address", URL_TYPO, author="warden-bot")
    return created


@pytest.fixture
def number(gitea, repository, checkout):
    """Of a pull request that the bot opened."""
    repository.push(checkout.path, "HEAD:refs/heads/warden/fix", by=gitea.bot)
    body = {"title": "Fix", "head": "warden/fix", "base": "main"}
    return gitea.api(gitea.bot, "POST", f"{repository.path}/pulls", body)["number"]


def refs(checkout, repository):
    lines = checkout.git("ls-remote", "--heads", "--tags", repository.clone_url).splitlines()
    return {name: commit for commit, name in map(str.split, lines)}


def test_the_bot_can_push_only_its_own_branches(gitea, repository, checkout):
    before = refs(checkout, repository)
    branches = ("main", "release", "w", "wardens/fix", "Warden/fix", "x/warden/fix")
    for ref in (*(f"heads/{branch}" for branch in branches), "tags/v1", "tags/warden/v1"):
        pushed = repository.push(checkout.path, f"HEAD:refs/{ref}", by=gitea.bot, check=False)
        assert "protected" in pushed.stderr, ref
    assert refs(checkout, repository) == before

    repository.push(checkout.path, "HEAD:refs/heads/warden/shop/fix", by=gitea.bot)
    assert set(refs(checkout, repository)) == {"refs/heads/main", "refs/heads/warden/shop/fix"}


def test_the_bot_cannot_move_a_pull_request_s_own_ref(gitea, repository, checkout, number):
    ref = f"refs/pull/{number}/head"
    before = checkout.git("ls-remote", repository.clone_url, ref)
    checkout.commit("Add more", files={"more.yaml": "more: true\n"})

    pushed = repository.push(checkout.path, f"HEAD:{ref}", by=gitea.bot, check=False)

    assert "hook declined" in pushed.stderr
    assert ref in before and checkout.git("ls-remote", repository.clone_url, ref) == before


def test_the_api_gives_the_bot_no_way_round(gitea, repository, checkout):
    before = refs(checkout, repository)
    for method, path, body in (
        ("POST", "branches", {"new_branch_name": "release"}),
        ("POST", "contents/new", {"content": "YQ==", "branch": "main"}),
        ("POST", "contents/new", {"content": "YQ==", "new_branch": "release"}),
        ("POST", "tags", {"tag_name": "v1"}),
        ("POST", "releases", {"tag_name": "v1", "target_commitish": "main"}),
        ("PATCH", "branches/main", {"name": "warden/main"}),
        ("DELETE", "branch_protections/main", None),
    ):
        assert gitea.request(gitea.bot, method, f"{repository.path}/{path}", body).is_error, (method, path)
    assert refs(checkout, repository) == before


@pytest.mark.parametrize("style", ["merge", "squash", "rebase"])
def test_only_a_person_can_merge_even_after_approval(gitea, repository, checkout, number, style):
    before = refs(checkout, repository)["refs/heads/main"]
    repository.approve(number)

    reply = gitea.request(gitea.bot, "POST", f"{repository.path}/pulls/{number}/merge", {"Do": style})
    assert (reply.status_code, reply.json()["message"]) == (405, "User not allowed to merge PR")
    assert refs(checkout, repository)["refs/heads/main"] == before

    assert repository.merge(number, style) == refs(checkout, repository)["refs/heads/main"] != before


def test_a_new_push_dismisses_the_approval(gitea, repository, checkout, number):
    def dismissed():
        [review] = gitea.api(gitea.human, "GET", f"{repository.path}/pulls/{number}/reviews")
        return review["dismissed"]

    repository.approve(number)
    assert not dismissed()
    checkout.commit("Add more", files={"more.yaml": "more: true\n"})
    repository.push(checkout.path, "HEAD:refs/heads/warden/fix", by=gitea.bot)
    wait_until("Waiting for the dismissal", dismissed, seconds=60, remedy="check the branch rule")
    assert dismissed()


def test_a_renamed_branch_is_closed_to_the_bot(gitea, repository, checkout):
    """Gitea doesn't check a rename against the rules. docs/forges.md says so; this pins how far that goes."""
    repository.push(checkout.path, "HEAD:refs/heads/warden/fix", by=gitea.bot)
    path = f"{repository.path}/branches/warden/fix"
    assert gitea.request(gitea.bot, "PATCH", path, {"name": "main"}).is_error
    assert gitea.request(gitea.bot, "PATCH", path, {"name": "other"}).is_success
    checkout.commit("Add more", files={"more.yaml": "more: true\n"})
    pushed = repository.push(checkout.path, "HEAD:refs/heads/other", by=gitea.bot, check=False)
    assert "protected" in pushed.stderr


def test_a_person_can_close(repository, number):
    repository.close(number)
    closed = repository.pull_request(number)
    assert (closed["state"], closed["merged"]) == ("closed", False)


@pytest.fixture(scope="module")
def guarded(lab):
    """One shop serves all the refusals, because none of them changes it."""
    with Shop.deployed(lab, unique("boundary")) as shop:
        shop.namespace.kubectl("create", "secret", "generic", "payments", "--from-literal=key=value")
        yield shop


def assert_forbidden(shop, kubeconfig, command):
    result = shop.namespace.kubectl(*command.split(), kubeconfig=kubeconfig, check=False)
    assert result.returncode != 0
    assert "forbidden" in result.stderr.lower()


@pytest.mark.parametrize(
    "command",
    [
        "delete deployment web",
        "delete service web",
        "create configmap outside --namespace=default",
        "get deployment web --namespace=default",
        "create namespace outside",
        "get secret payments",
        "create rolebinding more --clusterrole=admin --user=applier",
        "create token applier",
    ],
)
def test_the_applier_is_refused(guarded, command):
    assert_forbidden(guarded, guarded.applier_kubeconfig, command)


@pytest.mark.parametrize(
    "command",
    [
        "delete deployment web",
        "scale deployment web --replicas=0",
        "set env deployment/web BANNER=changed",
        "create configmap new",
        "exec deployment/web -- true",
        "get secrets",
        "get secret payments",
        "get pods --namespace=default",
        "get --raw /api/v1/nodes/node-1/proxy/pods",
    ],
)
def test_the_reader_is_refused(guarded, command):
    assert_forbidden(guarded, guarded.reader_kubeconfig, command)


def test_the_reader_reads_all_that_its_manifest_lists(guarded):
    def read(*arguments):
        return guarded.namespace.kubectl(*arguments, kubeconfig=guarded.reader_kubeconfig).stdout

    documents = yaml.safe_load_all((bundled("manifests") / "kubernetes" / "reader.yaml").read_text())
    rules = [rule for document in documents for rule in document.get("rules", [])]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get", "list"}
    # The lab has no Gateway API, Flux or Argo. test_deployers.py defines kinds of theirs, and reads those.
    add_ons = ("gateway.networking.k8s.io", "fluxcd.io", "argoproj.io")
    built_in = [rule for rule in rules if not rule["apiGroups"][0].endswith(add_ons)]
    kinds = {kind for rule in built_in for kind in rule["resources"]} - {"pods/log"}
    assert {"deployment.apps/web", "node/node-1"} <= set(read("get", ",".join(kinds), "-o", "name").split())
    assert "catalog listening" in read("logs", "deployment/catalog")
