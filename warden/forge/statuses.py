"""Reads a rehearsal's verdict out of a commit's statuses.

Anyone with write access can post a status, so its text and link are untrusted. The bot's own statuses are
ignored, so that Warden can't vouch for its own pull request.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from warden.domain.pull_requests import REHEARSAL_CHECK, RehearsalCheck, RehearsalVerdict

MAX_SUMMARY_CHARACTERS = 300

# A verdict counts only beside the state that CI posts with it.
_VERDICTS: dict[tuple[str, str], RehearsalVerdict] = {
    ("success", "healed"): "healed",
    ("failure", "not_healed"): "not_healed",
    ("success", "inconclusive"): "inconclusive",
}
# Nothing that could end a Markdown link, and no user name to disguise the host.
_LINK = re.compile(r"https?://[\w.:-]{1,260}(?:[/?#][\w.~:/?#&=%+,;-]{0,1000})?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Status:
    id: int  # grows with time
    context: str
    state: str
    description: str
    url: str | None
    creator: str | None


def latest_rehearsal(statuses: Iterable[Status], *, bot: str) -> RehearsalCheck | None:
    reports = [
        status
        for status in statuses
        if status.context == REHEARSAL_CHECK and (status.creator or "").casefold() != bot.casefold()
    ]
    latest = max(reports, key=lambda status: status.id, default=None)
    if latest is None or latest.state == "pending":
        return None
    word, _, summary = latest.description.partition(":")
    verdict = _VERDICTS.get((latest.state, word))
    if verdict is None:
        summary = f"The check ended in {latest.state} without a usable verdict. {latest.description}"
    printable = "".join(letter if letter.isprintable() else " " for letter in summary)
    return RehearsalCheck(
        verdict=verdict or "inconclusive",
        summary=" ".join(printable.split())[:MAX_SUMMARY_CHARACTERS],
        url=latest.url if latest.url and _LINK.fullmatch(latest.url) else None,
    )
