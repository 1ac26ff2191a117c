"""Finds the WARDEN_ variables that nothing reads, since a misspelt limit would silently be no limit."""

import re
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from typing import get_args

from pydantic import BaseModel

from warden.common.text import printable
from warden.settings import Settings

_PREFIX = "WARDEN_"
# Read outside the settings, or set by an image, the template's workflow or the lab.
_OTHERS = ("HOME", "KUSTOMIZE", "HELM", "VERSION", "PACKAGE", "PYTHON")
# What Kubernetes gives each pod for a Service named warden, or warden-anything.
_SERVICE_LINK = re.compile(r"\w+_(SERVICE_HOST|SERVICE_PORT\w*|PORT_\d+_(TCP|UDP)\w*)")


def unread_variables(
    environment: Mapping[str, str], settings: Settings, of_flags: Collection[str]
) -> Iterator[str]:
    """A sentence for each, which never quotes its value. A wrong key within a section is refused earlier."""
    of_settings = set(_names(Settings, _PREFIX))
    sections = tuple(f"{name}__" for name in of_settings)
    known = of_settings | {*of_flags, *(_PREFIX + name for name in _OTHERS)}
    secrets = re.findall(r'"env:(\w+)"', settings.model_dump_json())
    for name, value in sorted(environment.items()):
        if not (value and name.startswith(_PREFIX)) or name in (*known, *secrets):
            continue
        is_link = _SERVICE_LINK.fullmatch(name) or value.startswith(("tcp://", "udp://"))
        if not (is_link or name.upper() in of_settings or name.upper().startswith(sections)):
            endings = [each.removeprefix(_PREFIX) for each in known]
            near = get_close_matches(name.upper().removeprefix(_PREFIX), endings, n=1, cutoff=0.7)
            hint = f" Did you mean {_PREFIX}{near[0]}?" if near else ""
            yield f"{printable(name)} is not a setting, so it is ignored.{hint}"


def _names(annotation: object, prefix: str) -> Iterator[str]:
    """The variable of each setting in a model, such as WARDEN_STORE and WARDEN_STORE__KIND."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for key, field in annotation.model_fields.items():
            name = prefix + key.upper()
            yield name
            yield from _names(field.annotation, f"{name}__")
    elif type(None) in get_args(annotation):  # a section that may be left out
        yield from _names(get_args(annotation)[0], prefix)
