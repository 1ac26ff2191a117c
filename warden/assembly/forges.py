"""Builds an estate's forge, and the credential with which git fetches its repository.

The forge's credential is sent only to the forge's own host, whatever address the repository has.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from warden.assembly.secrets import secret
from warden.domain.errors import BadInput
from warden.forge.addresses import GITHUB_API, cloud_site, github_api, is_at_forge
from warden.forge.protocol import Forge
from warden.settings import Settings
from warden.settings.estates import EstateSettings
from warden.settings.forges import ForgeSettings

GitAuthorization = Callable[[], str | None]


def build_forge(forge: ForgeSettings, estate: EstateSettings) -> Forge:
    if forge.kind == "local":
        from warden.forge.local import LocalForge

        return LocalForge(repository=Path(forge.repository or estate.repo))
    if not (repository := forge.repository or _named_in(estate.repo)):
        raise BadInput(
            "The forge doesn't know which repository this is. Set `forge.repository` to owner/name."
        )
    if forge.kind == "gitea":
        from warden.forge.gitea import GiteaForge

        token = secret(str(forge.token), "forge.token")
        return GiteaForge(url=str(forge.url), repository=repository, token=token)
    from warden.forge.github import GitHubForge

    return GitHubForge(
        api_url=_api_url(forge, estate),
        repository=repository,
        app_id=str(forge.app_id),
        private_key=secret(str(forge.private_key), "forge.private_key"),
    )


def git_authorization(
    settings: Settings, estate: EstateSettings, forge: Forge | None = None
) -> GitAuthorization:
    """A function that gives git's Authorization header, or None where the forge's isn't needed.

    Without `forge`, one is built only when the header is first asked for. So a command that never fetches
    needs none of the forge's secrets.
    """
    chosen = estate.forge or settings.forge
    if chosen is None or chosen.kind == "local" or not estate.repo.startswith(("http://", "https://")):
        return lambda: None
    built = cache(lambda: forge or build_forge(chosen, estate))

    def authorization() -> str | None:
        # `--repo` can name any address, and one `forge` can stand above estates on several hosts.
        if not is_at_forge(estate.repo, _api_url(chosen, estate)):
            raise BadInput("it goes only to the host of forge.url, and over HTTPS if that is.")
        named = _named_in(estate.repo) or ""
        if forge is None and (chosen.repository or named).casefold() != named.casefold():
            raise BadInput("forge.repository names another repository.")
        return built().git_authorization()

    return authorization


def webhook_secret(forge: ForgeSettings) -> Callable[[], str] | None:
    return secret(forge.webhook_secret, "forge.webhook_secret") if forge.webhook_secret else None


def _api_url(forge: ForgeSettings, estate: EstateSettings) -> str:
    return forge.url or (github_api(estate.repo) if cloud_site(estate.repo) else GITHUB_API)


def _named_in(repo: str) -> str | None:
    found = re.search(r"^(?:\w+://|[\w.-]+@).*?[/:]([\w.-]+/[\w.-]+?)(?:\.git)?/?$", repo)
    return found[1] if found else None
