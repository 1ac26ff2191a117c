"""Parses a Go template into nodes: plain text, pipelines, and `if`, `with` and `range` blocks."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from warden.domain.errors import RenderError

_MAX_DEPTH = 40
_OPENING = re.compile(r"\{\{(-\s)?")
_COMMENT = re.compile(r"/\*.*?\*/(?=(\s-)?\}\})", re.DOTALL)
_TOKEN = re.compile(
    r"""(?P<end>\s+-\}\}|\s*\}\})|\s*(?P<token>
        "(?:[^"\\\n]|\\.)*" | `[^`]*` | :=|[=|,(] | \)(?:\.\w+)* | [-+]?\d+(?:\.\d+)?
        | \$\w*(?:\.\w+)* | (?:\.\w+)+ | \. | \w+
    )""",
    re.VERBOSE,
)
_CONSTANTS = {"true": True, "false": False, "nil": None}


class TemplateError(RenderError):
    pass


@dataclass(frozen=True)
class Constant:
    value: Any


@dataclass(frozen=True)
class Function:
    name: str


@dataclass(frozen=True)
class Lookup:
    start: "str | Pipeline"  # the dot, a variable, or what stands in brackets
    keys: tuple[str, ...]


Term = Constant | Function | Lookup


@dataclass(frozen=True)
class Pipeline:
    commands: tuple[tuple[Term, ...], ...]
    variables: tuple[str, ...] = ()
    is_assignment: bool = False  # `=` and not `:=`


@dataclass(frozen=True)
class Block:
    keyword: str  # if, with or range
    pipeline: Pipeline
    body: "list[Node]"
    otherwise: "list[Node]"


@dataclass(frozen=True)
class Jump:
    keyword: str  # break or continue


Node = str | Pipeline | Block | Jump


@dataclass(frozen=True)
class Template:
    nodes: list[Node]
    definitions: dict[str, list[Node]] = field(default_factory=dict)


def parse(text: str) -> Template:
    parser = _Parser(text)
    nodes, closing = parser.nodes(0)
    if closing:
        raise TemplateError(f"{{{{ {closing[0]} }}}} closes nothing")
    return Template(nodes, parser.definitions)


def _pieces(text: str) -> Iterator[str | list[str]]:
    """Plain text, and the tokens of each action."""
    position, trims_next = 0, False
    while opening := _OPENING.search(text, position):
        plain = text[position : opening.start()]
        plain = plain.lstrip() if trims_next else plain
        yield plain.rstrip() if opening[1] else plain
        position, tokens = (_COMMENT.match(text, opening.end()) or opening).end(), []
        while (match := _TOKEN.match(text, position)) and match["token"]:
            tokens.append(match["token"])
            position = match.end()
        if match is None:
            line = text.count("\n", 0, position) + 1
            raise TemplateError(f"the action on line {line} isn't closed")
        position, trims_next = match.end(), "-" in match["end"]
        if tokens:
            yield tokens
    yield text[position:].lstrip() if trims_next else text[position:]


class _Parser:
    def __init__(self, text: str) -> None:
        self._pieces = _pieces(text)
        self.definitions: dict[str, list[Node]] = {}

    def nodes(self, depth: int) -> tuple[list[Node], list[str]]:
        """Up to the next `else` or `end`, whose tokens are returned too."""
        _check_depth(depth)
        found: list[Node] = []
        for piece in self._pieces:
            if isinstance(piece, str):
                found.append(piece)
            elif piece[0] in ("else", "end"):
                return found, piece
            elif piece[0] in ("if", "with", "range"):
                found.append(self._block(piece, depth + 1))
            elif piece[0] in ("break", "continue"):
                found.append(Jump(piece[0]))
            elif piece[0] == "define" and len(piece) == 2:
                self.definitions[_unquoted(piece[1])] = self._closed(depth + 1)
            elif piece[0] == "template":
                argument = ["(", *piece[2:], ")"] if piece[2:] else ["nil"]
                found.append(_statement(["include", *piece[1:2], *argument]))
            else:
                found.append(_statement(piece))
        return found, []

    def _block(self, tokens: list[str], depth: int) -> Block:
        body, closing = self.nodes(depth)
        if not closing:
            raise TemplateError(f"{{{{ {tokens[0]} }}}} has no end")
        otherwise: list[Node] = []
        if closing == ["else"]:
            otherwise = self._closed(depth)
        elif closing[0] == "else":
            otherwise = [self._block(closing[1:], depth + 1)]
        return Block(tokens[0], _statement(tokens[1:]), body, otherwise)

    def _closed(self, depth: int) -> list[Node]:
        body, closing = self.nodes(depth)
        if closing != ["end"]:
            raise TemplateError("a block has no end")
        return body


def _statement(tokens: list[str]) -> Pipeline:
    sign = next((index for index, token in enumerate(tokens) if token in (":=", "=")), None)
    if sign is None:
        return _pipeline(iter(tokens), 0)[0]
    commands = _pipeline(iter(tokens[sign + 1 :]), 0)[0].commands
    return Pipeline(commands, tuple(tokens[:sign:2]), is_assignment=tokens[sign] == "=")


def _pipeline(tokens: Iterator[str], depth: int) -> tuple[Pipeline, str]:
    """Up to a closing bracket, which is returned with the keys that follow it."""
    _check_depth(depth)
    commands: list[list[Term]] = [[]]
    closing = ""
    for token in tokens:
        if token.startswith(")"):
            closing = token
            break
        if token == "|":
            commands.append([])
        elif token == "(":
            inner, bracket = _pipeline(tokens, depth + 1)
            commands[-1].append(Lookup(inner, tuple(bracket.split(".")[1:])))
        else:
            commands[-1].append(_term(token))
    if not all(commands) or bool(closing) != bool(depth):
        raise TemplateError("an action has an empty command, or a bracket without its pair")
    return Pipeline(tuple(map(tuple, commands))), closing


def _term(token: str) -> Term:
    if token in _CONSTANTS:
        return Constant(_CONSTANTS[token])
    if token[0] in '"`':
        return Constant(_unquoted(token))
    if token[0] in ".$":
        start, *keys = token.split(".")
        return Lookup(start or ".", tuple(filter(None, keys)))
    if re.fullmatch(r"[-+]?\d{1,20}(\.\d+)?", token):
        return Constant(float(token) if "." in token else int(token))
    return Function(token)


def _unquoted(token: str) -> str:
    try:
        return token[1:-1] if token[0] == "`" or "\\" not in token else str(ast.literal_eval(token))
    except (SyntaxError, ValueError) as error:
        raise TemplateError("a text has a wrong escape") from error


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise TemplateError(f"it nests deeper than {_MAX_DEPTH} levels")
