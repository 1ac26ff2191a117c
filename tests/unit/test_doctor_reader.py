"""The role that `init` prints, as `doctor` judges it."""

from types import SimpleNamespace

import pytest
import yaml

from warden.cluster.rbac import permits
from warden.doctor import reader
from warden.doctor.checks import run
from warden.onboarding.reader import rbac, rbac_in_brief

ROUTES = ("ingresses", "httproutes", "grpcroutes")
RULES = [rule for obj in yaml.safe_load_all(rbac(["shop"])) for rule in obj.get("rules", ())]


def checked(check, without=()):
    rules = [rule | {"resources": [r for r in rule["resources"] if r not in without]} for rule in RULES]
    cluster = SimpleNamespace(
        own_rules=lambda _: rules, allowed=lambda _, rights: [each for each in rights if permits(rules, each)]
    )
    return run("reader", None, check(cluster, ["shop"]))


def test_the_printed_role_reads_all_that_is_needed_and_does_nothing_else():
    assert [checked(check).status for check in (reader.reads, reader.limits)] == ["passed", "passed"]
    assert "*" not in repr(RULES) and {verb for rule in RULES for verb in rule["verbs"]} == {"get", "list"}
    assert all(route in rbac_in_brief(["shop"]) for route in ROUTES)


@pytest.mark.parametrize("without", [ROUTES, ROUTES[1:]])
def test_a_role_without_routes_does_not_fail_and_is_told_what_it_loses(without):
    (finding,) = checked(reader.reads, without).findings

    assert finding.status == "unchecked" and f"read {', '.join(without)}." in finding.what
    assert "warden init --print rbac" in finding.remedy


def test_any_other_missing_kind_still_fails():
    (finding,) = checked(reader.reads, (*ROUTES, "services")).findings

    assert finding.status == "failed" and "get services" in finding.what
