"""The role that `init` prints, as `doctor` judges it."""

from types import SimpleNamespace

import pytest
import yaml

from warden.cluster.rbac import permits
from warden.setup.doctor import applier, reader
from warden.setup.doctor.checks import run
from warden.setup.init.reader import rbac

ROUTES = ("ingresses", "httproutes", "grpcroutes")
RULES = [rule for obj in yaml.safe_load_all(rbac(["shop"])) for rule in obj.get("rules", ())]


def rule(verb, group, *resources):
    return {"verbs": [verb], "apiGroups": ["", f"{group}.openshift.io"], "resources": list(resources)}


# What OpenShift binds to system:authenticated, besides reads.
OPENSHIFT = [
    rule("create", "build", "builds/docker", "builds/optimizeddocker", "builds/source"),
    rule("create", "build", "builds/jenkinspipeline", "buildconfigs/webhooks"),
    rule("create", "authorization", "selfsubjectrulesreviews"),
    rule("delete", "oauth", "oauthaccesstokens", "oauthauthorizetokens"),
    rule("use", "security", "securitycontextconstraints") | {"resourceNames": ["restricted-v2"]},
    rule("impersonate", "", "userextras/scopes.authorization.openshift.io")
    | {"apiGroups": ["authentication.k8s.io"]},
]


def checked(check, without=(), besides=()):
    rules = [rule | {"resources": [r for r in rule["resources"] if r not in without]} for rule in RULES]
    rules += besides
    cluster = SimpleNamespace(
        own_rules=lambda _: rules, allowed=lambda _, rights: [each for each in rights if permits(rules, each)]
    )
    return run("reader", None, check(cluster, ["shop"]))


def test_the_printed_role_reads_all_that_is_needed_and_does_nothing_else():
    assert [checked(check).status for check in (reader.reads, reader.limits)] == ["passed", "passed"]
    assert "*" not in repr(RULES) and {verb for rule in RULES for verb in rule["verbs"]} == {"get", "list"}
    assert all(route in rbac(["shop"]) for route in ROUTES)


@pytest.mark.parametrize("without", [ROUTES, ROUTES[1:]])
def test_a_role_without_routes_does_not_fail_and_is_told_what_it_loses(without):
    (finding,) = checked(reader.reads, without).findings

    assert finding.status == "unchecked" and f"read {', '.join(without)}." in finding.what
    assert "warden init --print rbac" in finding.remedy


def test_any_other_missing_kind_still_fails():
    (finding,) = checked(reader.reads, (*ROUTES, "services")).findings

    assert finding.status == "failed" and "get services" in finding.what


def test_what_openshift_gives_every_account_is_no_excess():
    assert checked(reader.limits, besides=OPENSHIFT).status == "passed"

    deploying = {"verbs": ["patch"], "apiGroups": ["apps"], "resources": ["deployments"]}
    cluster = SimpleNamespace(
        own_rules=lambda namespace: [*OPENSHIFT, deploying] if namespace == "shop" else OPENSHIFT,
        allowed=lambda *_: [],
    )
    assert run("applier", None, applier.live_rights(cluster, ["shop"])).status == "passed"


@pytest.mark.parametrize("resource", ["builds", "builds/clone", "builds/custom", "buildconfigs/instantiate"])
def test_a_reader_that_can_start_a_build_still_fails(resource):
    check = checked(reader.limits, besides=[*OPENSHIFT, rule("create", "build", resource)])

    assert check.status == "failed" and f"may create {resource}." in check.findings[0].what
