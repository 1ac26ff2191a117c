"""What the doctor reads in a repository: workflows, operators' objects, other CI systems and RBAC."""

import json
import re
from dataclasses import asdict
from itertools import product
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.doctor import Report, doctor
from tests.support.forge_git import git
from tests.support.repositories import DEPLOYMENT, Repo
from warden.cluster.rbac import permits
from warden.forge.gitea_rules import GiteaRules
from warden.forge.name_patterns import examples, gitea_glob, github_glob, matches
from warden.setup.doctor import applier, gitea, operators, reader, triggers
from warden.setup.doctor.checks import run
from warden.setup.doctor.deploying import DeployChecks
from warden.setup.doctor.own_repository import OwnRepository, slug, slugs_of
from warden.setup.doctor.repository import BaseBranch
from warden.setup.doctor.workflows import read_jobs

MAIN, TARGET = {"push": {"branches": ["main"]}}, "pull_request_target"
APPLY = {"run": "kubectl -n shop \\\n apply -k ."}
ON_MAIN = "github.ref == 'refs/heads/main'"
URL = "ssh://git@git.example.test/Platform/shop.git"
FORK = "${{ github.event.pull_request.head.repo.full_name }}"
OWN = OwnRepository(names=frozenset({"platform/shop"}), base="main", default_branch="main")


def says(findings, status, words):
    Report([asdict(run("it", None, findings))]).says("it", status, words)


def job(*steps, **more):
    return {"runs-on": "ubuntu-24.04", "steps": steps} | more


def head(**more):
    return {
        "uses": "actions/checkout@v4",
        "with": {"ref": "${{ github.event.pull_request.head.sha }}"} | more,
    }


@pytest.mark.parametrize(
    ("on", "body", "status", "words"),
    [
        (MAIN, job(APPLY), "passed", "Only main"),
        ("push", job(APPLY), "failed", "a tag, a push to any branch"),
        ({"push": {"branches": "main", "tags": ["v*"]}}, job(APPLY), "failed", "on a tag."),
        ({"push": {"branches-ignore": ["warden/**"]}}, job(APPLY), "failed", "on a push to any branch"),
        (["pull_request"], job({"run": "bash scripts/outer.sh"}), "failed", "on pull_request"),
        ("release", job({"uses": "./ship"}), "failed", "on release"),
        ("merge_group", {"uses": "./.github/workflows/called.yml"}, "failed", "called.yml deploys"),
        ("pull_request", {"uses": "other/repo/.github/workflows/x.yml@v1"}, "unchecked", "from elsewhere"),
        ("workflow_dispatch", job(APPLY), "failed", "manual run"),
        ("workflow_dispatch", job(APPLY, environment="prod"), "passed", ""),
        ("push", job(APPLY, **{"if": "github.ref == 'refs/heads/main' && x"}), "passed", ""),
        ("push", job(APPLY, **{"if": "github.ref == 'refs/heads/main' || x"}), "unchecked", "a condition"),
        ("pull_request", job({"run": "# kubectl apply\nkubectl apply --dry-run=client"}), "passed", "No job"),
        ("pull_request", job({"run": "make", "env": {"K": "${{ secrets.K }}"}}), "unchecked", "with K"),
        ("pull_request", job({"run": "make"}, **{"runs-on": ["self-hosted"]}), "unchecked", "a runner"),
        (TARGET, job(head(), {"run": "make check"}), "failed", "runs the head's code"),
        (TARGET, job(head(path="pr"), {"run": "true && bash ./pr/x.sh"}), "failed", "runs the head's code"),
        (TARGET, job(head(path="pr"), {"run": "make", "working-directory": "pr"}), "failed", "head's code"),
        (TARGET, job(head(path="pr"), {"uses": "./pr/action"}), "failed", "runs the head's code"),
        (TARGET, job(head(path="pr"), {"run": "bash base/check.sh pr"}), "passed", ""),
        (TARGET, job(head(ref="${{ env.REF }}"), {"run": "make"}), "failed", "runs the head's code"),
        ({TARGET: MAIN["push"]}, job(head(ref="${{ github.base_ref }}"), {"run": "make"}), "passed", ""),
        (TARGET, job(head(ref="${{ github.base_ref }}"), {"run": "make"}), "failed", "runs the head's code"),
        ("push", job(APPLY, **{"if": f"${{{{ x && {ON_MAIN} }}}}"}), "passed", ""),
        ("push", job(APPLY, **{"if": "${{ github.ref }} == 'refs/heads/main'"}), "unchecked", "a condition"),
        ("push", job(APPLY, **{"if": f"${{{{ x }}}} && ${{{{ {ON_MAIN} }}}}"}), "unchecked", "a condition"),
        ("push", job(APPLY, **{"if": f"${{{{ {ON_MAIN} }}}}\n"}), "unchecked", "a condition"),
        ("status", job(head(), {"run": "make"}, **{"if": ON_MAIN}), "failed", "head's code on status"),
        ("issues", job(APPLY, **{"if": ON_MAIN}), "unchecked", "on issues, which counts as main"),
        ("issues", job(APPLY), "failed", "on issues"),
        ("repository_dispatch", job(APPLY, environment="prod"), "unchecked", "the bot's too"),
        ("repository_dispatch", job({"run": "make"}), "passed", ""),
        (TARGET, job({"run": "gh pr checkout 1"}), "unchecked", "changes its checkout"),
        (TARGET, job({"run": "echo ${{ github.head_ref }}"}), "failed", "an author's text"),
        (TARGET, job({"run": "true"}, environment={"name": "Prod"}), "failed", "applier's environment"),
        (TARGET, job({"run": "true"}, environment="other"), "unchecked", "holds a credential"),
        (TARGET, job(head(), {"uses": "docker/build-push-action@v6"}), "unchecked", "may run it"),
        (TARGET, job(head(ref="main", repository=FORK), {"run": "make"}), "failed", "runs the head's code"),
        (
            {"workflow_run": {"branches": ["main"]}, "issue_comment": None},
            job(head(), {"run": "make"}),
            "failed",
            "head's code on issue_comment",
        ),
        (
            "push",
            job({"run": "kubectl create ns a --dry-run=client | kubectl apply -f -"}),
            "failed",
            "a tag",
        ),
        ("workflow_dispatch", job({"run": "make ship"}, environment="prod"), "unchecked", "manual run"),
        ("pull_request", job({"run": "make", "env": {"K": "${{ SECRETS.k }}"}}), "unchecked", "with K"),
        (MAIN, "not a job", "passed", ""),
    ],
)
def test_workflows(tmp_path, on, body, status, words):
    called = {"on": "workflow_call", "jobs": {"ship": job(APPLY, environment="prod")}}
    files = {".github/workflows/it.yml": json.dumps({"on": on, "jobs": {"it": body}})}
    if "called.yml" in str(body) or "Prod" in str(body):
        files[".github/workflows/called.yml"] = json.dumps(called)
    files |= {"scripts/outer.sh": '"$(dirname "$0")/inner.sh"', "scripts/inner.sh": "helm upgrade shop ."}
    files["ship/action.yml"] = "runs:\n  steps:\n    - run: flux reconcile ks shop"
    says(triggers.workflows(*read_jobs(Repo(tmp_path, files).gitops().head()), "main", "main"), status, words)


@pytest.mark.parametrize(
    ("on", "expression", "status"),
    [
        ("issues", "github.event.issue.title", "failed"),
        ("discussion_comment", "github.event['comment']['BODY']", "failed"),
        ("delete", "github.event.ref", "failed"),
        ("gollum", "github.event.pages[0].page_name", "failed"),
        ("status", "github.event.branches[0].name", "failed"),
        ("check_suite", "github.event.check_suite.head_commit.author.email", "failed"),
        ("workflow_run", "github.event.workflow_run.head_commit.author.name", "failed"),
        ({"workflow_run": MAIN["push"]}, "github.event.workflow_run.display_title", "failed"),
        ("repository_dispatch", "github.event.client_payload.tag", "failed"),
        (TARGET, "github.event.pull_request.head.repo.default_branch", "failed"),
        (TARGET, "format('{0}', github.event.pull_request.title)", "failed"),
        (TARGET, "toJSON(github.event)", "failed"),
        (TARGET, "github.event.pull_request.number", "passed"),
        (TARGET, "github.event.repository.default_branch", "passed"),
        ("delete", "github.event.ref_type", "passed"),
        (TARGET, "steps.read.outputs.text", "unchecked"),
        ("workflow_run", "env.SUBJECT", "unchecked"),
        ("issues", "inputs['text']", "unchecked"),
    ],
)
def test_an_author_s_text_in_a_script(tmp_path, on, expression, status):
    text = f"echo '${{{{ {expression} }}}}'"
    jobs = {
        "sh": job({"run": text}),
        "js": job({"uses": "actions/github-script@v7", "with": {"script": text}}),
    }
    files = {".github/workflows/it.yml": json.dumps({"on": on, "jobs": jobs})}
    read, unread = read_jobs(Repo(tmp_path, files).gitops().head())

    assert len(read) == 2
    for each in read:
        says(triggers.workflows([each], unread, "main", "main"), status, "pastes" * (status == "failed"))


@pytest.mark.parametrize(
    ("default", "status"), [("main", "passed"), ("dev", "unchecked"), (None, "unchecked")]
)
def test_a_schedule_deploys_the_default_branch(tmp_path, default, status):
    files = {".github/workflows/it.yml": json.dumps({"on": "schedule", "jobs": {"it": job(APPLY)}})}
    says(triggers.workflows(*read_jobs(Repo(tmp_path, files).gitops().head()), "main", default), status, "")


def test_on_gitea_an_environment_guards_no_manual_run(tmp_path):
    workflow = {"on": "workflow_dispatch", "jobs": {"it": job(APPLY, environment="prod")}}
    base = BaseBranch(Repo(tmp_path, {".github/workflows/it.yml": json.dumps(workflow)}).gitops(), ())
    workflows, *_ = DeployChecks(base, OWN, Mock(GiteaRules), is_forge_down=False).checks()
    says(workflows, "failed", "a manual run")


def test_gitea_actions_gives_a_secret_to_any_branch(tmp_path):
    deploying = {"on": MAIN, "jobs": {"it": job(APPLY, environment="prod", env={"K": "${{ secrets.K }}"})}}
    jobs, _ = read_jobs(Repo(tmp_path, {".gitea/workflows/it.yml": json.dumps(deploying)}).gitops().head())
    with_actions = SimpleNamespace(project=SimpleNamespace(has_actions=True))
    says(gitea.credential(with_actions, jobs), "failed", "deploys with K")
    says(gitea.credential(with_actions, []), "unchecked", "a workflow of its own")


def flux(ref, url="https://git.example.test/platform/shop"):
    return "source.toolkit.fluxcd.io/v1", "GitRepository", {"url": url, "ref": ref}


def argo(revision, url=URL):
    return "argoproj.io/v1alpha1", "Application", {"source": {"repoURL": url, "targetRevision": revision}}


def generated(generator, revision="main"):
    spec = {"generators": [{"matrix": {"generators": [generator]}}], "template": {"spec": argo(revision)[2]}}
    return "argoproj.io/v1alpha1", "ApplicationSet", spec


def declared(version, kind, spec):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "shop"}, "spec": spec}


@pytest.mark.parametrize(
    ("parts", "status", "words"),
    [
        (flux({"branch": "main"}), "passed", ""),
        (flux({"name": "refs/heads/main"}), "passed", ""),
        (flux({"branch": "main", "semver": ">=1"}), "failed", "the tags >=1"),
        (flux({"tag": "main"}), "failed", "the tag main"),
        (flux({"name": "refs/pull/4/head"}), "failed", "refs/pull/4/head"),
        (flux({}), "failed", "master"),
        (flux({"commit": "a" * 40}), "unchecked", "the commit"),
        (flux({"tag": "v1"}, "https://git.example.test/vendor/chart"), "passed", ""),
        (flux({"tag": "v1"}, "${URL}"), "unchecked", "may be this one"),
        (argo("HEAD"), "passed", ""),
        (argo("1.*"), "failed", "follows 1.*"),
        (generated({"git": {"repoURL": URL, "revision": "dev"}}), "failed", "follows dev"),
        (generated({"list": {}}, "{{branch}}"), "unchecked", "{{branch}}"),
        (
            generated({"pullRequest": {"gitea": {"owner": "platform", "repo": "shop"}}}),
            "failed",
            "every pull",
        ),
        (
            generated({"scmProvider": {"github": {"organization": "platform", "allBranches": True}}}),
            "failed",
            "",
        ),
        (
            ("fluxcd.controlplane.io/v1", "ResourceSetInputProvider", {"type": "GitHubTag", "url": URL}),
            "failed",
            "",
        ),
        (
            ("kustomize.toolkit.fluxcd.io/v1", "Kustomization", {"sourceRef": {"kind": "Bucket"}}),
            "unchecked",
            "",
        ),
    ],
)
def test_operators(parts, status, words):
    says(operators.follows([declared(*parts)], OWN), status, words)


@pytest.mark.parametrize(("kind", "status"), [("GitRepository", "unchecked"), ("HelmRepository", "passed")])
def test_a_helm_release_may_follow_a_branch_that_is_named_elsewhere(kind, status):
    spec = {"chart": {"spec": {"sourceRef": {"kind": kind, "name": "elsewhere"}}}}
    says(operators.follows([declared("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec)], OWN), status, "")


@pytest.mark.parametrize(
    ("url", "more", "is_forge_down", "status", "words"),
    [
        (URL, {}, False, "passed", "Flux or Argo CD applies"),
        ("https://git.example.test/vendor/chart", {}, False, "unchecked", "No job is seen to deploy"),
        (URL, {"Jenkinsfile": ""}, False, "unchecked", "deploy.others"),
        (URL, {}, True, "unchecked", "forge.access"),
    ],
)
def test_an_operator_vouches_for_the_credential_only_if_nothing_else_may_deploy(
    tmp_path, url, more, is_forge_down, status, words
):
    files = {"source.yaml": json.dumps(declared(*flux({"branch": "main"}, url)))} | more
    base = BaseBranch(Repo(tmp_path, files).gitops(), ())
    _, credential, _, others = DeployChecks(base, OWN, None, is_forge_down=is_forge_down).checks()
    says(credential, status, words)
    says(others, "passed" if is_forge_down else status, "")


def test_a_patched_ref_another_ci_system_and_a_broken_workflow_are_found(tmp_path, renderers):
    patch = {"target": {"kind": "GitRepository"}, "patch": "- {op: add, path: /spec/ref/tag, value: v1}"}
    files = {
        "web.yaml": DEPLOYMENT,
        "flux/source.yaml": json.dumps(declared(*flux({"branch": "main"}))),
        "flux/kustomization.yaml": json.dumps({"resources": ["source.yaml"], "patches": [patch]}),
        "ci/Jenkinsfile": "",
        ".gitea/workflows/torn.yaml": "on: [",
    }
    folder = Repo(tmp_path, files).folder
    git(folder, "remote", "add", "origin", URL)

    report = doctor(tmp_path, {"estates": [{"repo": str(folder), "snapshot": "unread.json"}]})

    report.says("deploy.operators", "failed", "the tag v1")
    report.says("deploy.others", "unchecked", "Jenkins (ci/Jenkinsfile)")
    report.says("deploy.workflows", "unchecked", "torn.yaml")


def test_a_declined_source_is_unchecked_and_says_how_to_check_it(tmp_path, renderers):
    plugin = {"apiVersion": "x.test/v1", "kind": "Shuffler", "metadata": {"name": "it"}}
    files = {"web.yaml": DEPLOYMENT, "plugin.yaml": json.dumps(plugin)}
    files["kustomization.yaml"] = json.dumps({"resources": ["web.yaml"], "transformers": ["plugin.yaml"]})

    (finding,) = run("it", None, BaseBranch(Repo(tmp_path, files).gitops(), ()).renders()).findings

    assert finding.status == "unchecked" and "Shuffler" in finding.what
    assert finding.remedy.startswith("Render it as your pipeline does")


def test_a_checkout_is_named_by_its_own_origin_inside_another_repositorys_hook(tmp_path, monkeypatch):
    for name, url in (("own", URL), ("other", "https://git.test/someone/else.git")):
        git(tmp_path, "init", name)
        git(tmp_path / name, "remote", "add", "origin", url)
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "other" / ".git"))

    assert list(slugs_of(str(tmp_path / "own"))) == [slug(URL)]


def test_a_base_is_judged_as_its_overlay_patches_it(tmp_path, renderers):
    patch = {"target": {"kind": "GitRepository"}, "patch": "- {op: add, path: /spec/ref/branch, value: main}"}
    files = {
        "base/source.yaml": json.dumps(declared(*flux({"branch": "placeholder"}))),
        "base/kustomization.yaml": json.dumps({"resources": ["source.yaml"]}),
        "prod/kustomization.yaml": json.dumps({"resources": ["../base"], "patches": [patch]}),
    }
    folder = Repo(tmp_path, files).folder
    git(folder, "remote", "add", "origin", URL)

    report = doctor(tmp_path, {"estates": [{"repo": str(folder), "snapshot": "unread.json"}]})

    assert {"deploy.operators", "deploy.credential", "deploy.others"} < report.named("passed")


@pytest.mark.parametrize(
    ("binding", "role", "verbs", "status", "words"),
    [
        ("RoleBinding", "own", ["patch"], "unchecked", "patch deployments. That is within bounds"),
        ("RoleBinding", "own", ["*"], "failed", "delete deployments"),
        ("ClusterRoleBinding", "own", ["patch"], "failed", "every namespace"),
        ("RoleBinding", "edit", [], "failed", "as edit"),
        ("RoleBinding", "elsewhere", [], "unchecked", "aren't in the repository"),
    ],
)
def test_the_applier_as_the_repository_has_it(binding, role, verbs, status, words):
    rules = [{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": verbs}]
    objects = [
        {"kind": "ClusterRole", "metadata": {"name": "own"}, "rules": rules},
        {
            "kind": binding,
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [{"name": "applier"}],
        },
    ]
    says(applier.written_rights(objects), status, words)


def rule(verb, resource, group=""):
    return {"apiGroups": [group], "resources": [resource], "verbs": [verb]}


def holding(**rules):
    """A credential with these rules in each namespace, where Pod Security is off."""
    return SimpleNamespace(
        own_rules=lambda namespace: rules.get(namespace, []),
        allowed=lambda namespace, rights: [e for e in rights if permits(rules.get(namespace, []), e)],
        namespace=lambda name: {},
        rbac=lambda kind: [],
    )


def test_the_applier_is_judged_by_every_kind_that_it_may_write():
    own, release = rule("patch", "services"), rule("create", "helmreleases", "helm.toolkit.fluxcd.io")
    binding = rule("create", "clusterrolebindings", "rbac.authorization.k8s.io")

    def reach(*rules):
        return applier.reach(holding(shop=rules), None, ["shop"], [])

    says(applier.live_rights(holding(shop=[own]), ["shop"]), "passed", "or write in default, kube-system")
    says(applier.live_rights(holding(shop=[own], default=[release]), ["shop"]), "failed", "more than one")
    says(applier.live_rights(holding(shop=[own, binding]), ["shop"]), "failed", "create clusterrolebindings")
    says(reach(own), "passed", "can't create or change pods")
    says(reach(release), "unchecked", "whose controller may create pods")
    says(reach(rule("create", "replicationcontrollers")), "failed", "take over its node")


@pytest.mark.parametrize("namespace", ["default", "warden"])
def test_the_reader_is_asked_about_the_likely_places_of_a_stray_grant(namespace):
    stray = holding(**{namespace: [rule("get", "secrets")]})
    says(reader.limits(stray, ["shop"]), "failed", f"In {namespace} the reader may get secrets")


REGULAR = {
    "a": "a",
    "b": "b",
    "/": "/",
    "*b": "[^/]*b",
    "**a": ".*a",
    "?": "[^/]",
    "[!a]": "[^a]",
    "{a,b/}": "(a|b/)",
}
NAMES = [
    name
    for length in range(1, 6)
    for name in map("".join, product("abc/", repeat=length))
    if all(name.split("/"))
]


@given(st.lists(st.lists(st.sampled_from(list(REGULAR)), min_size=1, max_size=4), max_size=3))
def test_the_examples_leave_out_no_way_in_which_patterns_can_match(globs):
    expressions = [re.compile("".join(map(REGULAR.get, glob))) for glob in globs]
    patterns = [gitea_glob("".join(glob)) for glob in globs]

    def verdicts(name):
        return tuple(bool(each.fullmatch(name)) for each in expressions)

    found = examples(patterns)
    assert set(map(verdicts, NAMES)) <= set(map(verdicts, found))
    assert all(verdicts(name) == tuple(matches(each, name) for each in patterns) for name in found)


def test_only_a_whole_double_star_crosses_a_slash_on_github():
    assert [matches(github_glob(each), "qa/x/y") for each in ("qa/**/*", "qa/**", "qa/*")] == [
        True,
        False,
        False,
    ]
    assert matches(github_glob("qa/**/*"), "qa/x")
