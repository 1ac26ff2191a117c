"""Reads files and fills in templates for one environment of a helmfile, and keeps a record of both.

The paths that were read tell the history which commits matter. What couldn't be read, such as an environment
variable, becomes the reason that the user is given for a doubt.
"""

import re
import threading
from collections.abc import Callable
from typing import Any

from cachetools import LRUCache, cached

from warden.common.text import decode
from warden.domain.errors import Declined
from warden.domain.objects import Object
from warden.gitops.git.tree import Tree, joined, name_of
from warden.gitops.render.documents import read_first
from warden.gitops.sources.go_templates.evaluation import UNKNOWN, Evaluator
from warden.gitops.sources.go_templates.functions import FUNCTIONS, to_yaml
from warden.gitops.sources.go_templates.parsing import TemplateError
from warden.redaction import redact_text

_GLOB = re.compile(r"[*?\[]")


class Inputs:
    def __init__(self, tree: Tree, *, is_partial: bool = False) -> None:
        """`is_partial`: some values are known to be absent, so a missing key is no mistake."""
        self.tree = tree
        self.paths: set[str] = set()  # those that were read, or would be if they existed
        self.unread: list[str] = []
        self._is_partial = is_partial

    def files(self, folder: str, name: str) -> list[str]:
        """What a name or a pattern stands for. One that is outside the repository is noted as unread."""
        try:
            path = None if "://" in name or "::" in name else joined(folder, name)
        except Declined:
            path = None
        if path is None:
            self.unread.append(redact_text(name))
            return []
        found = sorted(self.tree.glob(path)) if _GLOB.search(path) else [path]
        self.paths.update(found)
        return list(filter(self.tree.is_file, found))

    def text(self, path: str) -> str:
        self.paths.add(path)
        return decode(self.tree.read(path)).replace("\r\n", "\n")

    def filled(self, text: str, folder: str, data: Object) -> str:
        if "{{" not in text:
            return text
        may_call = "include" in text or "template" in text
        helpers = [path for path in self.tree.children(folder) if may_call and _is_helper(path)]
        evaluator = Evaluator(
            self._functions(folder), missing=self._missing, helpers=list(map(self.text, helpers))
        )
        result = evaluator.fill(text, data)
        self.unread += [f"the function `{name}`" for name in evaluator.not_run]
        return result

    def _missing(self, key: str) -> Any:
        if key == "Release" or not (self._is_partial or self.unread):
            raise TemplateError(f"no value is called {key}")
        return UNKNOWN

    def _functions(self, folder: str) -> dict[str, Callable[..., Any]]:
        def read_file(name: str) -> Any:
            found = self.files(folder, name)
            if not found:
                self.unread.append(redact_text(name))
            return self.text(found[0]) if found else UNKNOWN

        def get(path: str, *arguments: Any) -> Any:
            *fallback, value = arguments
            for key in filter(None, path.split(".")):
                if not isinstance(value, dict) or key not in value:
                    return fallback[0] if fallback else self._missing(key)
                value = value[key]
            return value

        def variable(name: str) -> Any:
            self.unread.append(f"the environment variable {name}")
            return UNKNOWN

        return {
            "get": get,
            "getOrNil": lambda path, values: get(path, None, values),
            "sprigGet": FUNCTIONS["get"],
            "toYaml": to_yaml,
            "readFile": read_file,
            "isFile": lambda name: bool(self.files(folder, name)),
            "env": variable,
            "requiredEnv": variable,
        }


def mapping_in(text: str, name: str) -> Object:
    """The first YAML document as a mapping. It is cached and shared, so callers must not change it."""
    parsed, _ = _document_and_size(text, name)
    return parsed if isinstance(parsed, dict) else {}


@cached(
    LRUCache(4 * 2**20, lambda parsed: parsed[1] + 100), key=lambda text, name: text, lock=threading.Lock()
)
def _document_and_size(text: str, name: str) -> tuple[Any, int]:
    return read_first(text, name), len(text)


def _is_helper(path: str) -> bool:
    return name_of(path).startswith("_") and path.endswith(".tpl")
