"""The globs of branch and tag rules.

"Every branch but ours is protected" can't be shown by trying some names. So `examples` runs all the patterns
as one automaton, and returns a name for each combination of them that any name can match.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from warden.domain.errors import ForgeError

_MAX_ALTERNATIVES = 256
_MAX_STATES = 5000
_MAX_LENGTH = 1000
_TOKEN = re.compile(r"\*\*+|\[!?[^\]]+\]|\\.|.", re.DOTALL)


class _Step(NamedTuple):
    characters: frozenset[str]
    is_negated: bool = False
    repeats: bool = False


Pattern = tuple[tuple[_Step, ...], ...]  # its alternatives
_Place = tuple[int, int, int]  # a pattern, one of its alternatives, and a step in that
_SLASH = frozenset("/")
_ANYTHING = _Step(frozenset(), is_negated=True, repeats=True)
EVERYTHING: Pattern = ((_ANYTHING,),)


def exactly(name: str, *, any_case: bool = False) -> Pattern:
    return (tuple(_Step(frozenset({c, c.lower(), c.upper()} if any_case else c)) for c in name),)


def gitea_glob(text: str, *, separator: str = "/") -> Pattern:
    """`**` crosses the separator, and `{a,b}` is either."""
    texts: list[str] = []
    pending = [text]
    while pending:
        if len(texts) + len(pending) > _MAX_ALTERNATIVES or re.search(r"\\[{},]|\[[^\]]*[{},]", text):
            raise _unreadable(text)
        each = pending.pop()
        if braces := re.search(r"\{([^{}]*)\}", each):
            pending += [each[: braces.start()] + part + each[braces.end() :] for part in braces[1].split(",")]
        else:
            texts.append(each)
    return tuple(_steps(each, frozenset(separator)) for each in texts)


def github_glob(text: str) -> Pattern:
    """Ruby's fnmatch with FNM_PATHNAME: only a whole `**/` crosses a slash, so `a/**` means `a/*`."""
    *folders, last = text.split("/")
    if folders.count("**") > 4 or "\\" in text or "[!" in text:
        raise _unreadable(text)
    texts = [""]
    for folder in folders:
        choices = ("", "**/") if folder == "**" else (re.sub(r"\*+", "*", folder) + "/",)
        texts = [each + choice for each in texts for choice in choices]
    return tuple(_steps(each + re.sub(r"\*+", "*", last), _SLASH) for each in texts)


def matches(pattern: Pattern, name: str) -> bool:
    places = _start([pattern])
    for character in name:
        places = _advance([pattern], places, character)
    return bool(_matched([pattern], places))


def examples(patterns: Sequence[Pattern]) -> list[str]:
    """One name, the shortest, for each combination of the patterns that a name can match.

    So a rule that depends only on which patterns match holds for all names if it holds for these.
    """
    named = {c for pattern in patterns for steps in pattern for step in steps for c in step.characters}
    other = next(chr(code) for code in (*range(97, 123), *range(0x4E00, 0xA000)) if chr(code) not in named)
    alphabet = [other, *sorted(named | _SLASH)]
    queue, seen = [("", _start(patterns))], set()
    found: dict[frozenset[int], str] = {}
    for name, places in queue:
        is_whole = name[-1:] not in ("", "/")
        if is_whole:
            found.setdefault(_matched(patterns, places), name)
        for character in (c for c in alphabet if c != "/" or is_whole):
            following = _advance(patterns, places, character)
            if (key := (following, character == "/")) not in seen:
                seen.add(key)
                queue.append((name + character, following))
        if len(seen) > _MAX_STATES:
            raise ForgeError("The rules' patterns are too intricate to compare: simplify them")
    return list(found.values())


def _steps(text: str, separators: frozenset[str]) -> tuple[_Step, ...]:
    tokens = _TOKEN.findall(text)
    if len(text) > _MAX_LENGTH or {"[", "{", "\\"} & set(tokens) or "[^" in text:
        raise _unreadable(text)
    return tuple(_step(token, separators) for token in tokens)


def _step(token: str, separators: frozenset[str]) -> _Step:
    if token.startswith("**"):
        return _ANYTHING
    if token in ("*", "?"):
        return _Step(separators, is_negated=True, repeats=token == "*")
    if not token.startswith("["):
        return _Step(frozenset(token[-1]))
    if not token.isascii() or "\\" in token:
        raise _unreadable(token)
    ranges = re.findall(r"(.)(?:-(.))?", token[1:-1].removeprefix("!"))
    listed = (chr(code) for low, high in ranges for code in range(ord(low), ord(high or low) + 1))
    return _Step(frozenset(listed), is_negated=token[1] == "!")


def _start(patterns: Sequence[Pattern]) -> frozenset[_Place]:
    return _settled(patterns, ((p, a, 0) for p, pattern in enumerate(patterns) for a in range(len(pattern))))


def _advance(patterns: Sequence[Pattern], places: frozenset[_Place], character: str) -> frozenset[_Place]:
    moved = []
    for p, a, n in places:
        steps = patterns[p][a]
        if n < len(steps) and (character in steps[n].characters) != steps[n].is_negated:
            moved.append((p, a, n if steps[n].repeats else n + 1))
    return _settled(patterns, moved)


def _settled(patterns: Sequence[Pattern], places: Iterable[_Place]) -> frozenset[_Place]:
    """Adds the places that are reached by skipping a `*`, which may match nothing."""
    reached = list(places)
    for p, a, n in reached:
        steps = patterns[p][a]
        if n < len(steps) and steps[n].repeats:
            reached.append((p, a, n + 1))  # which this loop visits in its turn
    return frozenset(reached)


def _matched(patterns: Sequence[Pattern], places: frozenset[_Place]) -> frozenset[int]:
    return frozenset(p for p, a, n in places if n == len(patterns[p][a]))


def _unreadable(text: str) -> ForgeError:
    return ForgeError(f"Warden can't read the pattern {text[:100]}: write it as a plain glob")
