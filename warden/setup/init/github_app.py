"""The GitHub App with the least permissions, as a manifest and as links to a form that is filled in."""

import json
from urllib.parse import urlencode

from warden.domain.errors import BadInput
from warden.setup.init.origin import hosting_of

_PERMISSIONS = {"contents": "write", "pull_requests": "write", "statuses": "read", "metadata": "read"}
_EVENTS = ["pull_request", "push", "status"]
_DESCRIPTION = "Opens pull requests that fix Kubernetes incidents. It never merges them."


class GitHubApp:
    def __init__(self, repo: str, *, url: str | None, asks_teams: bool) -> None:
        """`url` is where GitHub can reach Warden. Without one, Warden polls."""
        if not (hosting := hosting_of(repo)):
            raise BadInput("The App needs the repository's address on GitHub. Give it with --repo.")
        self._site, self._owner = hosting.site, hosting.owner
        self._about = {
            "name": f"warden-{hosting.owner}"[:34],
            "url": f"{hosting.site}/{hosting.owner}/{hosting.name}",
            "description": _DESCRIPTION,
        }
        self._permissions = _PERMISSIONS | ({"members": "read"} if asks_teams else {})
        self._webhook = url and f"{url.rstrip('/')}/forge/webhook"

    def manifest(self) -> str:
        hook = {"hook_attributes": {"url": self._webhook}, "default_events": _EVENTS} if self._webhook else {}
        fields = {
            **self._about,
            # The code in this redirect can be exchanged for the App's key, so it stays on GitHub.
            "redirect_url": f"{self._site}/settings/apps",
            "public": False,
            "default_permissions": self._permissions,
            **hook,
        }
        return json.dumps(fields, indent=2) + "\n"

    def links(self) -> str:
        hook = {"webhook_url": self._webhook, "events[]": _EVENTS} if self._webhook else {}
        active = "true" if hook else "false"
        fields = {**self._about, "public": "false", **self._permissions, "webhook_active": active, **hook}
        form = f"settings/apps/new?{urlencode(fields, doseq=True)}"
        return (
            f"If {self._owner} is an organisation:\n{self._site}/organizations/{self._owner}/{form}\n"
            f"If it is your own account:\n{self._site}/{form}\n"
        )
