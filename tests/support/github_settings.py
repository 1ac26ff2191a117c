"""The stand-in's rulesets, environments and secrets. They start as docs/forges.md has them."""

from tests.support.github_merging import MERGE_QUEUE, PEOPLE, RENOVATE
from tests.support.github_repository import Refusal, _account, _page

_RESTRICTED = ("creation", "update", "deletion")


def ruleset(rules, include, exclude=(), *, target="branch", dismisses=True, bypass=()):
    reviews = dict.fromkeys(
        ("require_code_owner_review", "require_last_push_approval", "required_review_thread_resolution"),
        False,
    )
    reviews |= {"dismiss_stale_reviews_on_push": dismisses, "required_approving_review_count": 1}
    checks = {"required_status_checks": [{"context": "check"}], "strict_required_status_checks_policy": False}
    parameters = {"pull_request": reviews, "required_status_checks": checks}
    return {
        "bypass_actors": [{"actor_type": kind, "actor_id": number} for kind, number in bypass],
        "target": target,
        "enforcement": "active",
        "current_user_can_bypass": "never",
        "conditions": {"ref_name": {"include": list(include), "exclude": list(exclude)}},
        "rules": [
            {"type": kind} | ({"parameters": parameters[kind]} if kind in parameters else {})
            for kind in rules
        ],
    }


class RepositorySettings:
    def __init__(self):
        self.rulesets = {
            "base": ruleset(("pull_request", "non_fast_forward"), ["~DEFAULT_BRANCH"]),
            "merges": ruleset(_RESTRICTED, ["~DEFAULT_BRANCH"], bypass=[PEOPLE, MERGE_QUEUE]),
            "branches": ruleset(
                _RESTRICTED, ["~ALL"], ["refs/heads/warden/**/*"], bypass=[PEOPLE, MERGE_QUEUE, RENOVATE]
            ),
            "tags": ruleset(_RESTRICTED, ["~ALL"], target="tag", bypass=[PEOPLE]),
        }
        self.is_public = False
        self.has_classic_protection = False
        # What each admits: a list of types and patterns, "protected", or None for anything.
        self.environments = {name: [("branch", "main")] for name in ("prod", "staging")}
        self.secrets = []
        self.organisation_secrets = []

    def get_repository(self, request):
        return 200, {"default_branch": "main", "private": not self.is_public, "owner": _account("platform")}

    def get_branch(self, request, branch):
        protection = {"enabled": self.has_classic_protection}
        return 200, {"name": branch, "protected": True, "protection": protection}

    def list_rulesets(self, request):
        listed = enumerate(self.rulesets.items())
        return 200, _page(
            request, [{"id": n, "name": k, "enforcement": v["enforcement"]} for n, (k, v) in listed]
        )

    def get_ruleset(self, request, ruleset_id):
        name, found = list(self.rulesets.items())[int(ruleset_id)]
        if "github_pat_" not in request.headers["authorization"]:  # the App may not edit it
            found = {key: value for key, value in found.items() if key != "bypass_actors"}
        return 200, {"id": int(ruleset_id), "name": name} | found

    def get_environment(self, request, environment_name):
        if environment_name not in self.environments:
            raise Refusal(404, "Not Found")
        admits = self.environments[environment_name]
        policy = {
            "protected_branches": admits == "protected",
            "custom_branch_policies": admits != "protected",
        }
        return 200, {"name": environment_name, "deployment_branch_policy": None if admits is None else policy}

    def list_branch_policies(self, request, environment_name):
        policies = [{"type": kind, "name": name} for kind, name in self.environments[environment_name]]
        return 200, {"total_count": len(policies), "branch_policies": _page(request, policies)}

    def list_secrets(self, request):
        return _secrets(request, self.secrets)

    def list_organisation_secrets(self, request):
        return _secrets(request, self.organisation_secrets)


def _secrets(request, names):
    return 200, {"total_count": len(names), "secrets": _page(request, [{"name": name} for name in names])}
