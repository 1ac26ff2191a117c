"""Reads a GitHub repository's rulesets, environments and secrets' names, for `warden doctor`.

The App can read the rulesets. Who may bypass them, and what guards the secrets, take an administrator's
token.
"""

from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from warden.domain.errors import ForgeError
from warden.forge.github import GitHubForge
from warden.forge.name_patterns import EVERYTHING, Pattern, exactly, github_glob
from warden.forge.rest import Shape

_MAX_RULESETS = 150  # GitHub allows a repository 75, and its organisation as many


class _Project(BaseModel):
    default_branch: str
    private: bool


class _Listed(BaseModel):
    id: int
    enforcement: str


class Rule(BaseModel):
    type: str
    parameters: dict[str, Any] = Field(default_factory=dict)


class _Conditions(BaseModel):
    class Names(BaseModel):
        include: list[str] = Field(default_factory=list)
        exclude: list[str] = Field(default_factory=list)

    ref_name: Names = Names()


class _Actor(BaseModel):
    actor_type: str


class Ruleset(BaseModel):
    id: int
    name: str
    target: str = "branch"
    conditions: _Conditions | None = None
    rules: list[Rule] = Field(default_factory=list)
    current_user_can_bypass: str | None = None
    bypass_actors: list[_Actor] | None = None  # shown only to those who may edit the ruleset


class Environment(BaseModel):
    class Policy(BaseModel):
        custom_branch_policies: bool

    deployment_branch_policy: Policy | None = None


class Admitted(BaseModel):
    name: str
    type: str = "branch"


class _Policies(BaseModel):
    total_count: int
    branch_policies: list[Admitted]


class _Secrets(BaseModel):
    class Secret(BaseModel):
        name: str

    total_count: int
    secrets: list[Secret]


class _Branch(BaseModel):
    class Protection(BaseModel):
        enabled: bool = False

    protection: Protection


class GitHubRules:
    """A method returns None for what GitHub doesn't have, or hides from the token."""

    def __init__(self, forge: GitHubForge, admin_token: str | None) -> None:
        self._forge, self._admin_token = forge, admin_token
        self._path = f"/repos/{forge.repository}"
        self.permissions = forge.permissions()
        project = self._as_app(_Project, self._path)
        self.default_branch, self.is_public = project.default_branch, not project.private

    @cached_property
    def rulesets(self) -> list[Ruleset]:
        """The active ones, with the organisation's."""
        if (listed := self._forge.look_through(_Listed, f"{self._path}/rulesets")) is None:
            raise ForgeError("GitHub won't list the rulesets: on a private repository they need a paid plan")
        if len(listed) > _MAX_RULESETS:
            raise ForgeError(f"There are over {_MAX_RULESETS} rulesets: look at them by hand")
        active = (each.id for each in listed if each.enforcement == "active")
        return [self._as_app(Ruleset, f"{self._path}/rulesets/{number}") for number in active]

    def scope(self, ruleset: Ruleset) -> tuple[list[Pattern], list[Pattern]]:
        """The names that it includes, and those that it excludes."""
        names = (ruleset.conditions or _Conditions()).ref_name
        prefix = "refs/tags/" if ruleset.target == "tag" else "refs/heads/"
        special = {"~ALL": EVERYTHING, "~DEFAULT_BRANCH": exactly(self.default_branch)}

        def read(text: str) -> Pattern:
            if text not in special and not text.startswith(prefix):
                raise ForgeError(f"Warden can't read the pattern {text}: start it with {prefix}")
            return special.get(text) or github_glob(text.removeprefix(prefix))

        return list(map(read, names.include)), list(map(read, names.exclude))

    def bypass_actors(self, ruleset: Ruleset) -> list[str] | None:
        """The type of each, such as Team or Integration. GitHub gives an App's number, and not its name."""
        whole = self._as_admin(Ruleset, f"rulesets/{ruleset.id}")
        if whole is None or whole.bypass_actors is None:
            return None
        return [actor.actor_type for actor in whole.bypass_actors]

    def has_classic_protection(self, branch: str) -> bool:
        return self._as_app(_Branch, f"{self._path}/branches/{quote(branch, safe='')}").protection.enabled

    def environment(self, name: str) -> Environment | None:
        return self._as_admin(Environment, f"environments/{quote(name, safe='')}")

    def admitted(self, environment: str) -> list[Admitted] | None:
        path = f"environments/{quote(environment, safe='')}/deployment-branch-policies"
        found = self._as_admin(_Policies, path, per_page="100")
        return found.branch_policies if found and found.total_count == len(found.branch_policies) else None

    @cached_property
    def shared_secrets(self) -> set[str] | None:
        """The names of the secrets that a workflow on any branch can read."""
        names: set[str] = set()
        for kind in ("secrets", "organization-secrets"):
            found = self._as_admin(_Secrets, f"actions/{kind}", per_page="100")
            if found is None or found.total_count > len(found.secrets):
                return None
            names |= {each.name.upper() for each in found.secrets}
        return names

    def _as_admin(self, shape: type[Shape], path: str, **query: str) -> Shape | None:
        return self._forge.look(shape, f"{self._path}/{path}", token=self._admin_token, **query)

    def _as_app(self, shape: type[Shape], path: str) -> Shape:
        if (found := self._forge.look(shape, path)) is None:
            raise ForgeError(f"GitHub doesn't show {path} to the App: check forge.repository and the branch")
        return found
