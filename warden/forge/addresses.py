"""Works out a forge's API address from a repository's, and whether the two belong together."""

import re
from urllib.parse import urlsplit

GITHUB_API = "https://api.github.com"

# SSH over port 443 has a host of its own, and `github.com-work` is the usual alias for a second SSH key.
_GITHUB_COM = re.compile(r"((ssh|www)\.)?github\.com([-_][\w-]+)?")
_DATA_RESIDENCY = re.compile(r"[\w-]+\.ghe\.com")


def cloud_site(site: str) -> str | None:
    """The web address of github.com or a ghe.com tenant, or None for a host that GitHub doesn't run."""
    host = _host(site)
    if _GITHUB_COM.fullmatch(host):
        return "https://github.com"
    return f"https://{host}" if _DATA_RESIDENCY.fullmatch(host) else None


def is_github(site: str) -> bool:
    """An Enterprise Server can have any name, so for one of those this is a guess."""
    return bool(cloud_site(site)) or "github" in _host(site)


def github_api(site: str) -> str:
    if cloud := cloud_site(site):
        return f"https://api.{_host(cloud)}"
    return f"{site}/api/v3"


def is_at_forge(repo: str, api_url: str) -> bool:
    """Whether the forge's credential may go to this address: its own host, and with no less encryption."""
    host = _host(repo)
    is_its_host = _host(api_url) in (host, f"api.{host.removeprefix('www.')}")
    return is_its_host and (repo.startswith("https://") or api_url.startswith("http://"))


def _host(address: str) -> str:
    """Of a URL, or of git's USER@HOST:PATH."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""
