"""Limits which files a patch may touch, and how large it may be.

A patch must be small enough to review at a glance, and may change only deployment configuration. It is judged
on its files' real bytes before and after, and never on anyone's description of it.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, PositiveInt
from unidiff.patch import PatchSet

from warden.common.revert_command import revert_advice
from warden.comparison.text_diffs import drops_secret, raw_diff
from warden.domain.patches import FileChange, Patch

# Never deployment configuration, even where a render happens to read it.
_OFF_LIMITS = {
    "a CI workflow": (
        r"(^|/)\.(github|gitea|forgejo|gitlab|circleci|buildkite|tekton|woodpecker|ci)/"
        r"|(^|/)(\.(gitlab-ci|drone|travis|woodpecker)|(azure|bitbucket)-pipelines|cloudbuild)\.ya?ml$"
        r"|(^|/)(Jenkinsfile|CODEOWNERS)$"
    ),
    "one of Warden's own rules": (
        r"(^|/)\.?warden(\.ya?ml$|/)"
        r"|(^|/)manifests/(triage|diagnostician|remediator|verifier|assistant)\.yaml$"
    ),
    "application code": (
        r"\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|groovy|swift|rb|php|c|cc|cpp|h|cs|exs?|pl|lua|sql)$"
        r"|\.((ba|z)?sh|ps1|bat)$|(^|/)(Docker|Container|Make)file(\.[\w-]+)?$"
    ),
}
_SECRET_KINDS = re.compile(r"(Sealed|External)?Secret")


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    files: PositiveInt = 3
    lines: PositiveInt = 12  # added plus removed
    bytes: PositiveInt = 4096  # in those lines


def objections(patch: Patch, limits: Limits) -> Iterator[str]:
    """Each reason to refuse the patch, as a phrase. There are none if it is within the limits."""
    if not patch.files or not patch.deltas:
        yield "the patch changes nothing that is deployed"
    advice = f". {revert_advice(patch.revert_command)}" if patch.revert_command else ""
    if len(patch.files) > limits.files:
        yield f"the patch touches {len(patch.files)} files, and the limit is {limits.files}{advice}"
    if patch.changes_secrets or any(_SECRET_KINDS.fullmatch(delta.ref.kind) for delta in patch.deltas):
        yield "the patch changes a Secret or a credential"
    if any(re.search(r"(^|/)warden([-/]|$)", delta.ref.name) for delta in patch.deltas):
        yield "the patch changes Warden's own deployment"
    for file in patch.files:
        if what := _off_limits(file, patch):
            yield f"{file.path} is {what}"
    lines, size = size_of(patch)
    if lines > limits.lines:
        yield f"the patch changes {lines} lines, and the limit is {limits.lines}{advice}"
    if size > limits.bytes:
        yield f"the patch changes {size} bytes, and the limit is {limits.bytes}{advice}"


def size_of(patch: Patch) -> tuple[int, int]:
    """The lines added and removed, and the bytes in them."""
    changed = [
        line.value
        for file in patch.files
        for parsed in PatchSet(raw_diff(replace(file, path="file")))  # unidiff trips over some names
        for hunk in parsed
        for line in hunk
        if line.is_added or line.is_removed
    ]
    # YAML also ends a line at a lone carriage return, which a diff doesn't.
    lines = sum(max(len(text.splitlines()), 1) for text in changed)
    return lines, sum(len(text.encode(errors="replace")) for text in changed)


def _off_limits(file: FileChange, patch: Patch) -> str | None:
    if file.mode not in ("100644", "100755"):
        return "a symlink or a submodule"
    if b"\0" in file.before or b"\0" in file.after:
        return "binary to git"
    if file.status == "deleted":
        return "deleted, and a patch deletes no file"
    # The render doesn't show a secret in a comment, and the diff of a new file would hold it.
    if file.status == "added" and drops_secret(file.inverse()):
        return "a new file that holds a credential"
    if file.path in patch.secret_files:
        return "the source of a Secret"
    for what, pattern in _OFF_LIMITS.items():
        if re.search(pattern, file.path, re.IGNORECASE):
            return what
    return None if file.path in patch.rendered_files else "not among the files that the render reads"
