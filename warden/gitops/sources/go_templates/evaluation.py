"""Runs a parsed template, and notes each value that only the machine which deploys could know.

A function that Warden doesn't have, such as `exec`, gives `UNKNOWN`, and so does most of what is computed
from it. The rest of the file stays usable. Work is limited, since the template comes from the repository.
"""

import copy
import threading
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cachetools import LRUCache, cached

from warden.domain.errors import OverLimit
from warden.gitops.sources.go_templates.functions import FUNCTIONS, printed
from warden.gitops.sources.go_templates.parsing import (
    Block,
    Constant,
    Function,
    Jump,
    Node,
    Pipeline,
    Template,
    TemplateError,
    Term,
    parse,
)

# What an unknown value is printed as. It is a plain word, so that the YAML around it stays valid.
UNKNOWN_TEXT = "unknown-to-warden"
_MAX_WORK = 64 * 2**20  # in bytes made
_STEP = 64  # what one step counts for
_MAX_INCLUDES = 8
_CHANGING = ("set", "unset", "merge")  # functions that change their argument

Variables = ChainMap[str, Any]


class _Unknown:
    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return UNKNOWN_TEXT

    def __deepcopy__(self, copied: object) -> "_Unknown":
        return self


UNKNOWN = _Unknown()


class Evaluator:
    def __init__(
        self,
        functions: Mapping[str, Callable[..., Any]],
        *,
        missing: Callable[[str], Any],
        helpers: Sequence[str] = (),
    ) -> None:
        """`missing` gives the value of a key that a map lacks, or raises. `helpers` hold definitions."""
        self._functions = {**FUNCTIONS, "tpl": self._nested, "include": self._include, **functions}
        self._missing = missing
        self._definitions = {
            name: body for text in helpers for name, body in _parsed(text).definitions.items()
        }
        self._work = self._depth = 0
        self.not_run: list[str] = []  # the functions whose results are unknown

    def fill(self, text: str, data: Any) -> str:
        if "{{" not in text:
            return text
        template = _parsed(text)
        self._definitions |= template.definitions
        # The data may be a file's, which other readers share.
        if self._definitions or any(name in text for name in _CHANGING):
            data = copy.deepcopy(data)
        try:
            return self._text(template.nodes, data)
        except RecursionError:
            raise TemplateError("it nests too deeply") from None

    def _nested(self, text: str, data: Any) -> str:
        return self._text(_parsed(text).nodes, data)

    def _include(self, name: str, data: Any) -> str:
        if name not in self._definitions:
            raise TemplateError(f"no template is called {name}")
        return self._text(self._definitions[name], data)

    def _text(self, nodes: list[Node], data: Any) -> str:
        if self._depth > _MAX_INCLUDES:
            raise TemplateError(f"templates include each other over {_MAX_INCLUDES} deep")
        output: list[str] = []
        self._depth += 1
        try:
            self._run(nodes, data, ChainMap({"$": data}), output)
        finally:
            self._depth -= 1
        return "".join(output)

    def _run(self, nodes: list[Node], dot: Any, variables: Variables, output: list[str]) -> Jump | None:
        for node in nodes:
            if isinstance(node, Jump):
                return node
            if isinstance(node, Block):
                if jump := self._block(node, dot, variables.new_child(), output):
                    return jump
                continue
            value = node if isinstance(node, str) else self._pipeline(node, dot, variables)
            if isinstance(node, str) or not node.variables:
                self._charge(value)
                output.append("<no value>" if value is None else printed(value))
        return None

    def _block(self, block: Block, dot: Any, variables: Variables, output: list[str]) -> Jump | None:
        value = self._pipeline(block.pipeline, dot, variables)
        if not value:
            return self._run(block.otherwise, dot, variables, output)
        if block.keyword != "range":
            return self._run(block.body, value if block.keyword == "with" else dot, variables, output)
        if not isinstance(value, dict | list):
            raise TemplateError("it ranges over something that is no list or map")
        pairs = [(key, value[key]) for key in sorted(value)] if isinstance(value, dict) else enumerate(value)
        for key, item in pairs:
            self._charge(key)
            named = dict(zip(reversed(block.pipeline.variables), (item, key), strict=False))
            if self._run(block.body, item, variables.new_child(named), output) == Jump("break"):
                break
        return None

    def _pipeline(self, pipeline: Pipeline, dot: Any, variables: Variables) -> Any:
        piped: list[Any] = []
        for first, *rest in pipeline.commands:
            if isinstance(first, Function):
                piped = [self._call(first.name, rest, piped, dot, variables)]
            elif rest or piped:
                raise TemplateError("it gives arguments to something that is no function")
            else:
                piped = [self._term(first, dot, variables)]
        for name in pipeline.variables:
            holders = (scope for scope in variables.maps if pipeline.is_assignment and name in scope)
            next(holders, variables)[name] = piped[0]
        return piped[0]

    def _term(self, term: Term, dot: Any, variables: Variables) -> Any:
        if isinstance(term, Constant):
            return term.value
        if isinstance(term, Function):
            return self._call(term.name, [], [], dot, variables)
        if isinstance(term.start, Pipeline):
            value = self._pipeline(term.start, dot, variables)
        elif term.start == "." or term.start in variables:
            value = variables.get(term.start, dot)
        else:
            raise TemplateError(f"{term.start} isn't defined")
        for key in term.keys:
            if value is not UNKNOWN:
                value = value[key] if isinstance(value, dict) and key in value else self._missing(key)
        return value

    def _call(self, name: str, terms: list[Term], piped: list[Any], dot: Any, variables: Variables) -> Any:
        if name in ("and", "or"):  # which stop at the operand that settles them
            value = None
            for term in (*terms, *map(Constant, piped)):
                if bool(value := self._term(term, dot, variables)) == (name == "or"):
                    break
            return value
        arguments = [*(self._term(term, dot, variables) for term in terms), *piped]
        if name not in self._functions:
            self.not_run.append(name)
            return UNKNOWN
        if name not in ("default", "coalesce") and any(each is UNKNOWN for each in arguments):
            return UNKNOWN
        try:
            result = self._functions[name](*arguments)
        except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
            raise TemplateError(f"{name} can't take the arguments that it is given") from error
        self._charge(result)
        return result

    def _charge(self, value: Any) -> None:
        """A few lines can double a value again and again, so all that is made counts toward one limit."""
        pending = [value]
        while pending:
            each = pending.pop()
            self._work += _STEP + (len(each) if isinstance(each, str) else 0)
            if self._work > _MAX_WORK:
                raise OverLimit("A template passes the limit of a million steps or 64 MiB. Simplify it.")
            if isinstance(each, dict | list):
                pending += each.values() if isinstance(each, dict) else each


def _parsed(text: str) -> Template:
    return _template_and_size(text)[0]


@cached(LRUCache(4 * 2**20, lambda parsed: parsed[1] + 100), lock=threading.Lock())
def _template_and_size(text: str) -> tuple[Template, int]:
    return parse(text), len(text)
