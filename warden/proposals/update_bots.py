"""Tells the reviewer how to keep Renovate or Dependabot from undoing a fix.

After Warden takes an image or a chart back to an earlier version, such a bot offers the bad version again,
and may merge it by itself. So the pull request includes the rule that makes each bot skip that version.
"""

import json
import re
from collections.abc import Iterator

from warden.comparison.objects import compare
from warden.diagnosis.images import is_image_field, repository_of
from warden.domain.changes import Delta
from warden.domain.objects import Object, at
from warden.domain.patches import Patch
from warden.domain.unrendered import STAND_IN_KINDS, is_version
from warden.proposals.markdown import code, section

_MAX_SHOWN = 3
_NUMBERED = re.compile(r"v?\d+(\.\d+)+[\w.+-]*")


def update_bot_advice(patch: Patch) -> list[str]:
    """The paragraphs for a pull request's body. Empty unless the patch goes back from a version."""
    effects = [*filter(None, [patch.declared]), *patch.effects[:1]] if patch.is_restoring else []
    left: list[tuple[str, str]] = []
    for effect in effects:
        for delta in compare(effect.before, effect.after):
            left += _versions_left(delta, effect.before.get(delta.ref, {}))
    versions = list(dict.fromkeys(left))[:_MAX_SHOWN]
    if not versions:
        return []
    names = ", ".join(code(f"{name} {version}") for name, version in versions)
    renovate = [json.dumps(_renovate_rule(name, version)) for name, version in versions]
    dependabot = [
        f"- {{dependency-name: {json.dumps(f'*{name}')}, versions: [{json.dumps(version)}]}}"
        for name, version in versions
        if _NUMBERED.fullmatch(version)
    ]
    return [
        f"**If Renovate or Dependabot runs here,** it will offer {names} again. To stop that, add this:",
        section("Renovate, under packageRules", renovate, "json"),
        section("Dependabot, under ignore", dependabot, "yaml"),
    ]


def _versions_left(delta: Delta, before: Object) -> Iterator[tuple[str, str]]:
    """The package and version that a delta goes back from, without the host, which bots spell variously."""
    if delta.old is None or delta.new is None or delta.preceding is not None or not delta.path:
        return
    holder, key, old = at(before, *delta.path[:-1]), delta.path[-1], str(delta.old)
    if is_version(delta) and key == "version" and delta.path[0] != "lock":
        yield str(at(holder, "chart")), old
    elif is_version(delta) and key == "url":
        ref = re.search(r"[?&](?:ref|version)=([^&]+)", old) or re.search(f"/({_NUMBERED.pattern})/", old)
        if ref and ref[1] not in str(delta.new):
            yield delta.path[1].rstrip("+").partition("/")[2], ref[1]
    elif delta.ref.kind in STAND_IN_KINDS and key in ("tag", "newTag"):
        name = at(holder, "repository") or at(holder, "newName") or (key == "newTag" and delta.path[-2])
        if name:
            yield _without_host(str(name)), old.partition("@")[0]
    elif is_image_field(delta.path) and repository_of(old) == repository_of(delta.new):
        tag = old.removeprefix(repository_of(old)).partition("@")[0].lstrip(":")
        if tag:
            yield _without_host(repository_of(old)), tag


def _without_host(repository: str) -> str:
    return re.sub(r"^[^/]*[.:][^/]*/", "", repository)


def _renovate_rule(name: str, version: str) -> Object:
    """Only a numbered version can be left out. For a commit or a moving tag, updates have to pause."""
    rule: Object = {"matchPackageNames": [f"/(^|/){_escaped(name)}(\\.git)?$/"]}
    if _NUMBERED.fullmatch(version):
        return rule | {"allowedVersions": f"!/^v?{_escaped(version.removeprefix('v'))}$/"}
    return rule | {"enabled": False}


def _escaped(text: str) -> str:
    return re.sub(r"[^\w/-]", r"\\\g<0>", text)
