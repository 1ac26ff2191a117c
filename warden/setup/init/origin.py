"""Where a checkout's commits are published, and which branch is deployed."""

import re
from dataclasses import dataclass
from pathlib import Path

from warden.domain.errors import BadInput
from warden.forge.addresses import cloud_site, is_github
from warden.setup.init.git import git

_URL = re.compile(r"(?P<scheme>https?|ssh|git|file)://(?:(?P<login>.*)@)?(?P<rest>[^?#]*)(?P<query>.*)", re.S)
_SCP = re.compile(r"[\w.-]+@[\w.-]+:.*")
_HOSTED = re.compile(
    r"(?:(?P<site>https?://.+)|(?:ssh://|git://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+(?=/))?)"
    r"[/:](?P<owner>[\w.-]+)/(?P<name>[\w.-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True, kw_only=True)
class Origin:
    read_from: str  # what is read now. It may hold a credential
    repo: str  # what goes into the settings. It never does
    branch: str | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Hosting:
    site: str
    owner: str
    name: str

    @property
    def is_github(self) -> bool:
        return is_github(self.site)


def hosting_of(repo: str) -> Hosting | None:
    found = _HOSTED.fullmatch(_without_credential(repo))
    if not found or repo.startswith(("/", ".")):
        return None
    site = found["site"] or f"https://{found['host']}"
    return Hosting(cloud_site(site) or site, found["owner"], found["name"])


def origin_of(repo: str | None, branch: str | None) -> Origin:
    if repo and _is_url(repo):
        return Origin(
            read_from=repo, repo=_without_credential(repo), branch=branch, notes=_credential_notes(repo)
        )
    folder = Path(repo).expanduser().absolute() if repo else _enclosing()
    if not git(folder, "rev-parse", "--git-dir", accept=(128,)):
        raise BadInput(f"{folder} is not a repository that git can read. Check --repo.")
    notes: list[str] = []
    remote = _remote(folder)
    url = git(folder, "remote", "get-url", "--", remote) if remote else ""
    if not branch:
        branch, note = _deployed_branch(folder, remote)
        notes.append(note)
    if _is_url(url):
        notes += (*_credential_notes(url), *_unpublished(folder, remote, branch))
    else:
        lack = (
            f"The remote {remote} is no URL" if remote else "There is no remote, or several and no `origin`"
        )
        notes.append(f"{lack}, so `repo` is this folder. Warden never fetches a folder: keep it current.")
    is_bare = git(folder, "rev-parse", "--is-bare-repository") == "true"
    if not is_bare and git(folder, "status", "--porcelain", "--ignore-submodules"):
        notes.append("The checkout has uncommitted changes. Only commits were read.")
    published = _without_credential(url) if _is_url(url) else str(folder)
    return Origin(read_from=str(folder), repo=published, branch=branch, notes=tuple(notes))


def _enclosing() -> Path:
    here = Path.cwd()
    for question in ("--show-toplevel", "--absolute-git-dir"):
        if top := git(here, "rev-parse", question, accept=(128,)):
            return Path(top)
    raise BadInput("This folder is in no git repository. Give yours with --repo, or make one with --new.")


def _remote(folder: Path) -> str:
    remotes = git(folder, "remote").splitlines()
    if "origin" in remotes:
        return "origin"
    return remotes[0] if len(remotes) == 1 else ""


def _deployed_branch(folder: Path, remote: str) -> tuple[str, str]:
    """The likeliest branch, and a note that tells the person of the guess."""
    current = git(folder, "symbolic-ref", "--quiet", "HEAD", accept=(1,)).removeprefix("refs/heads/")
    tracking = f"refs/remotes/{remote}/"
    usual = remote and git(folder, "symbolic-ref", "--quiet", f"{tracking}HEAD", accept=(1, 128))
    if not (branch := usual.removeprefix(tracking) or current):
        raise BadInput(f"{folder} is on no branch. Name the deployed one with --branch.")
    why = f"the default of {remote}" if usual else "the checkout's current one"
    return branch, f"The deployed branch is taken to be {branch}, {why}. --branch names another."


def _unpublished(folder: Path, remote: str, branch: str) -> tuple[str, ...]:
    local, published = (
        git(folder, "rev-parse", "--verify", "--quiet", f"refs/{place}/{branch}", accept=(1,))
        for place in ("heads", f"remotes/{remote}")
    )
    if not local or local == published:
        return ()
    return (f"{branch} here is not what was last seen on {remote}. From now on Warden reads the remote's.",)


def _is_url(repo: str) -> bool:
    return bool(_URL.fullmatch(repo) or _SCP.fullmatch(repo))


def _without_credential(url: str) -> str:
    """Drops the whole login from an HTTP URL, where the user's name is often a token. SSH keeps its user."""
    if not (parts := _URL.fullmatch(url)) or parts["scheme"] == "file":
        return url
    user = (parts["login"] or "").partition(":")[0] if parts["scheme"] == "ssh" else ""
    login = f"{user}@" if user else ""
    return f"{parts['scheme']}://{login}{parts['rest']}"


def _credential_notes(url: str) -> tuple[str, ...]:
    if _without_credential(url) == url:
        return ()
    return ("The remote's URL holds a credential, which was left out. Give it to a git credential helper.",)
