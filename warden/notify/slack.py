"""A Slack incoming webhook.

Untrusted text is escaped, and goes only in plain text or a verbatim code block, where Slack parses nothing.
"""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any
from urllib.parse import quote

from warden.common.text import printable
from warden.notify.posting import post_json
from warden.notify.protocol import Message

# Slack refuses a whole message if a header is over 150 characters, or any other text over 3,000.
_HEADER, _CAUSE, _QUOTE, _COMMAND, _URL = 150, 1500, 600, 2900, 600
_CHANGES_SHOWN, _CHANGE = 4, 400
_LINK_LABELS = {
    "revert": "Review the revert",
    "pull_request": "Pull request",
    "corrected": "The pull request that this corrects",
    "refuted": "The fix that failed its rehearsal",
    "dashboard": "Incident",
}
_BROADCAST = re.compile(r"@(?=channel|here|everyone)", re.IGNORECASE)


@dataclass(frozen=True)
class Slack:
    url: Callable[[], str] = field(repr=False)

    def render(self, message: Message) -> str:
        title = _escaped(" ".join(f"{message.headline}: {message.subject}".split()), _HEADER)
        blocks = [{"type": "header", "text": _plain(title)}]
        if cause := _escaped(message.cause, _CAUSE):
            blocks.append({"type": "section", "text": _plain(cause)})
        if message.quote:
            blocks.append(_section(_code(f"{message.quote.source}\n{message.quote.quote}", _QUOTE)))
        if message.changes:
            blocks.append(_section(_what_changed(message.changes)))
        if message.next_command:
            blocks.append(_section(f"*Run*\n{_code(message.next_command, _COMMAND)}"))
        if links := [_link(_LINK_LABELS[name], url) for name, url in message.links.items()]:
            blocks.append(_section("  ·  ".join(links)))
        footer = _escaped(f"{message.incident} · estate {message.estate}", _HEADER)
        body = {
            "text": title,  # what a phone's notification shows
            "blocks": [*blocks, {"type": "context", "elements": [_plain(footer)]}],
            "mrkdwn": False,
            "parse": "none",
            "unfurl_links": False,
            "unfurl_media": False,
        }
        return json.dumps(body)

    def send(self, message_id: str, body: str) -> None:
        post_json(self.url(), body.encode(), {})


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _section(markup: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "mrkdwn", "text": markup, "verbatim": True}}


def _what_changed(changes: Sequence[str]) -> str:
    """Each row is cut by itself, so that a long one can't push out the others."""
    rows = "\n".join(_in_code(each, _CHANGE) for each in changes[:_CHANGES_SHOWN])
    more = f"\nAnd {len(changes) - _CHANGES_SHOWN} more." if len(changes) > _CHANGES_SHOWN else ""
    return f"*What changed* (UTC)\n```{rows}```{more}"


def _code(text: str, limit: int) -> str:
    return f"```{_in_code(text, limit)}```"


def _in_code(text: str, limit: int) -> str:
    # Slack has no escape for a backtick, which would end the block.
    return _escaped(text.replace("`", "\N{MODIFIER LETTER GRAVE ACCENT}"), limit)


def _link(label: str, url: str) -> str:
    address = escape(quote(printable(url), safe="%/:?#[]@!$&()+,;="), quote=False)
    if re.match(r"https?://", url) and len(address) <= _URL:
        return f"<{address}|{label}>"
    return f"{label}: `{_escaped(address, _URL)}`"  # such as the local forge's file


def _escaped(text: str, limit: int) -> str:
    """Escapes text so that it can't mention or link anything, and cuts it to the limit.

    The limit counts UTF-16 units after escaping, which is the strictest way in which Slack could count.
    """
    safe = escape(_BROADCAST.sub("@\N{WORD JOINER}", printable(text).strip()), quote=False)
    units = safe.encode("utf-16-le")
    if len(units) <= 2 * limit:
        return safe
    cut = units[: 2 * (limit - 1)].decode("utf-16-le", errors="ignore")
    return re.sub(r"&\w*\Z", "", cut) + "…"
