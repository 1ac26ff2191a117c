"""The demo's backend in the lab: real pods, a real Gitea, and credentials as limited as in production."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

from warden.lab import toolbox
from warden.lab.demo import scenario
from warden.lab.demo.installation import Installation
from warden.lab.demo.service import Json
from warden.lab.gitea import Repository
from warden.lab.lab import Lab
from warden.lab.namespace import Namespace
from warden.lab.progress import console
from warden.lab.shop import Shop
from warden.lab.signals import uninterrupted

_VERIFICATION = {"window_seconds": 10, "poll_seconds": 1}


def install_warden(
    folder: Path,
    namespace: Namespace,
    repository: Repository,
    verification: Mapping[str, float],
    *,
    rehearsal: bool = False,
) -> Installation:
    """Warden gets the reader's kubeconfig and the bot's token, and no other credential."""
    gitea, token = repository.gitea, folder / "bot.token"
    estate = {
        "namespaces": [namespace.name],
        "kubeconfig": str(namespace.reader_kubeconfig),
        "repo": repository.clone_url,
        "rehearsal": rehearsal,
    }
    settings = {
        "forge": {"kind": "gitea", "url": gitea.url, "token": f"file:{token}"},
        "verification": dict(verification),
        "estates": [estate],
    }
    installation = Installation.create(folder, settings, {"PATH": toolbox.path_with_renderers()})
    token.touch(mode=0o600)
    token.write_text(gitea.bot.token)
    return installation


@contextmanager
def demo_shop(lab: Lab) -> Iterator[Shop]:
    name = f"shop-{secrets.token_hex(3)}"
    try:
        with Shop.deployed(lab, name, date=datetime.now(UTC) - scenario.SHOP_AGE) as shop:
            yield shop
    finally:
        # An interrupt may fall between making one of these and arranging its removal.
        with uninterrupted():
            Namespace(lab.node, name).delete()
            lab.gitea.request(lab.gitea.admin, "DELETE", Repository(lab.gitea, name).path)


class LiveBackend:
    is_recorded = False

    def __init__(self, shop: Shop, scratch: Path) -> None:
        self._shop, human = shop, shop.repository.gitea.human
        self.namespace, self.checkout = shop.name, shop.checkout
        can_post = bool(shutil.which("curl") and shutil.which("jq"))
        self.why_no_rehearsal = None if can_post else "There is no rehearsal: its script needs curl and jq."
        self.warden = install_warden(
            scratch, shop.namespace, shop.repository, _VERIFICATION, rehearsal=can_post
        )
        self.introduction = f"A shop runs in namespace {shop.name}, deployed from {shop.repository.web_url}"
        self.how_to_review = (
            f"To merge or close it in Gitea, sign in as {human.name}, password {human.password}"
        )

    def release_typo(self) -> None:
        scenario.land_commits(self.checkout, datetime.now(UTC))
        self._shop.release()

    def failing_pod(self) -> str:
        # A crashing pod stays on the list: it can't become ready while the typo is live.
        self._shop.namespace.wait_until_crashing()
        return self._shop.namespace.failing_pods()[0]

    def rehearse(self, pull_request: Json) -> None:
        with console.status("Watching the base and the head") if console.is_terminal else nullcontext():
            self._shop.rehearse(pull_request["number"])

    def merge(self, pull_request: Json) -> None:
        repository, number = self._shop.repository, pull_request["number"]
        if repository.pull_request(number)["state"] == "open":
            repository.merge(number)

    def apply(self) -> str:
        self._shop.apply_main()
        return "scripts/apply.sh applied main, with an account that has one namespace and can't delete."
