"""Reads a Gitea repository's branch and tag protection, for `warden doctor`.

The bot can see only its own rights on a branch. The rules themselves take an administrator's token.
"""

import re
from functools import cached_property
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from warden.domain.errors import ForgeError
from warden.forge.gitea import GiteaForge
from warden.forge.name_patterns import EVERYTHING, Pattern, exactly, gitea_glob
from warden.forge.rest import Account, Shape

Names = list[str] | None  # Gitea writes some empty lists as null


class User(Account):
    is_admin: bool


class Project(BaseModel):
    class Rights(BaseModel):
        admin: bool
        push: bool

    permissions: Rights
    default_branch: str
    has_actions: bool


class Branch(BaseModel):
    user_can_push: bool
    user_can_merge: bool


class BranchRule(BaseModel):
    rule_name: str
    enable_push: bool
    enable_push_whitelist: bool
    push_whitelist_usernames: Names
    push_whitelist_teams: Names
    enable_merge_whitelist: bool
    merge_whitelist_usernames: Names
    merge_whitelist_teams: Names
    enable_approvals_whitelist: bool
    approvals_whitelist_username: Names
    approvals_whitelist_teams: Names
    dismiss_stale_approvals: bool
    unprotected_file_patterns: str

    @cached_property
    def pattern(self) -> Pattern:
        is_glob = re.search(r"[*?\\\[\]{}]", self.rule_name)
        return gitea_glob(self.rule_name) if is_glob else exactly(self.rule_name, any_case=True)


class TagRule(BaseModel):
    name_pattern: str
    whitelist_usernames: Names
    whitelist_teams: Names

    @cached_property
    def pattern(self) -> Pattern:
        if re.fullmatch(r"/\^?\.[*+]\$?/", self.name_pattern):
            return EVERYTHING
        if re.fullmatch(r"/.*/", self.name_pattern):
            raise ForgeError(f"Warden doesn't compare expressions such as {self.name_pattern}: use a glob")
        return gitea_glob(self.name_pattern, separator="")


class _Team(BaseModel):
    class Organisation(BaseModel):
        username: str

    name: str
    organization: Organisation


class GiteaRules:
    def __init__(self, forge: GiteaForge, admin_token: str | None) -> None:
        self._forge, self._admin_token = forge, admin_token
        self._path = f"/repos/{forge.repository}"
        self.bot = self._as_bot(User, "/user")
        self.project = self._as_bot(Project, self._path)

    def branch(self, name: str) -> Branch:
        return self._as_bot(Branch, f"{self._path}/branches/{quote(name)}")

    @cached_property
    def branch_rules(self) -> list[BranchRule] | None:
        """In the order in which Gitea tries them. None where they are hidden."""
        path = f"{self._path}/branch_protections"
        found = self._forge.look(RootModel[list[BranchRule] | None], path, token=self._admin_token)
        return None if found is None else found.root or []

    @cached_property
    def tag_rules(self) -> list[TagRule] | None:
        path = f"{self._path}/tag_protections"
        found = self._forge.look(RootModel[list[TagRule] | None], path, token=self._admin_token)
        return None if found is None else found.root or []

    def lists_bot(self, users: Names, teams: Names) -> bool:
        is_named = self.bot.login.casefold() in map(str.casefold, users or ())
        return is_named or any(team.casefold() in self._teams for team in teams or ())

    @cached_property
    def _teams(self) -> set[str]:
        if (teams := self._forge.look_through(_Team, "/user/teams")) is None:
            raise ForgeError("Gitea won't list the bot's teams: give its token the scope read:user")
        owner = self._forge.repository.partition("/")[0].casefold()
        return {team.name.casefold() for team in teams if team.organization.username.casefold() == owner}

    def _as_bot(self, shape: type[Shape], path: str) -> Shape:
        if (found := self._forge.look(shape, path)) is None:
            raise ForgeError(
                f"Gitea hides {path} from the bot, or has no such thing: check forge.repository, the branch, "
                "the bot's access, and that its token has write:repository, write:issue and read:user"
            )
        return found
