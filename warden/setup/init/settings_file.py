"""Writes what `warden init` found as a commented warden.yaml.

Names come from a cluster and a repository, so each is quoted, and each comment is stripped of line breaks.
Then none can add a setting.
"""

import os
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import yaml

from warden.common.text import some
from warden.domain.errors import BadInput
from warden.domain.sources import Folder
from warden.forge.addresses import github_api
from warden.setup.init.coverage import Coverage, CoveredNamespace
from warden.setup.init.origin import Origin, hosting_of

READER_KUBECONFIG = "reader.kubeconfig"
_MAX_COMMENTED = 50

_HEAD = """\
# Warden's settings. docs/configuration.md lists every key. Paths are relative to this file.
version: 1

# `rules` needs no model and no key. For the others, see docs/models.md.
engine: rules

estates:
"""
_FORGE = """
# Warden opens no pull request until a forge is set. Until then it only shows each patch.
# Set the branch rules in docs/forges.md first: a credential that can push can also merge.
"""
_AUTH = """
# On loopback, `serve` needs no tokens. To let Alertmanager reach it, make each with `openssl rand -hex 32`.
# auth:
#   sender_token: file:sender-token
#   operator_token: file:operator-token
#   closed: [google]
"""


def one_line(text: str) -> str:
    return "".join(each for each in " ".join(text.split()) if each.isprintable())


def settings_text(coverage: Coverage, origin: Origin, name: str | None) -> str:
    groups = _estates(coverage.covered)
    lines: list[str] = []
    for folders, covered in groups.items():
        own = "-".join(filter(None, (name, covered[0].namespace))) if len(groups) > 1 else name or "default"
        lines += _estate(own, covered, folders, origin)
        if coverage.gitops_namespaces:
            lines.append(
                "    # Where the Flux or Argo CD objects that deploy them live. Only those are read there."
            )
            lines.append(f"    gitops_namespaces: [{', '.join(map(_quoted, coverage.gitops_namespaces))}]")
    remarks = []
    for title, found in (("Check these", [*origin.notes, *coverage.notes]), ("Left out", coverage.left_out)):
        if found:
            remarks += ["", f"# {title}:"]
            remarks += [row for text in found[:_MAX_COMMENTED] for row in _comment(text, "# - ", "#   ")]
            if len(found) > _MAX_COMMENTED:
                remarks.append(f"# - And {len(found) - _MAX_COMMENTED} more.")
    forge = _rows(f"# {row}" for row in _forge(origin.repo))
    return _HEAD + _rows(lines) + _FORGE + forge + _AUTH + _rows(remarks)


def _estates(covered: list[CoveredNamespace]) -> dict[tuple[Folder, ...], list[CoveredNamespace]]:
    """Each estate's sources and namespaces. With no sources, they are discovered."""
    if any(each.is_pinned and len(each.folders) > 1 for each in covered):
        # In one estate, so that a fault can be followed from one namespace into another.
        return {tuple(dict.fromkeys(folder for each in covered for folder in each.folders)): covered}
    groups = defaultdict(list)
    for each in covered:
        groups[tuple(replace(folder, namespace="") for folder in each.folders if each.is_pinned)].append(each)
    return groups


def refuse_to_replace(file: Path) -> None:
    if os.path.lexists(file):
        raise BadInput(f"{file} exists. Replace it with --force, or compare it with `--print settings`.")


def write(file: Path, text: str, *, force: bool) -> None:
    try:
        if not (force and file.is_file()):
            with file.open("x", encoding="utf-8") as new:
                new.write(text)
            return
        real = file.resolve()
        with tempfile.TemporaryDirectory(dir=real.parent) as scratch:  # a failed write loses nothing
            draft = Path(scratch) / real.name
            draft.write_text(text, encoding="utf-8")
            draft.chmod(real.stat().st_mode)
            draft.replace(real)
    except OSError as error:
        raise BadInput(f"Can't write {file}: {error.strerror}. Name another with --config.") from error


def _estate(
    name: str, covered: list[CoveredNamespace], folders: tuple[Folder, ...], origin: Origin
) -> Iterator[str]:
    yield f"  - name: {_quoted(name)}"
    yield "    # Alerts from any other namespace are dismissed."
    yield "    namespaces:"
    for each in covered:
        yield from _comment(f"{some(each.workloads)}, from {some(each.sources)}", "      # ", "      # ")
        yield f"      - {_quoted(each.namespace)}"
    yield "    # `warden init --print kubeconfig-script | sh` makes this. `serve` refuses an administrator's."
    yield f"    kubeconfig: {READER_KUBECONFIG}"
    yield f"    repo: {_quoted(origin.repo)}"
    if origin.branch:
        yield f"    branch: {_quoted(origin.branch)}"
    if not folders:
        yield "    # With no `path`, Warden finds each workload's source. `warden map` shows them."
    elif len(folders) == 1:
        yield from (f"    {row}" for row in _source(replace(folders[0], namespace="")))
    else:
        yield "    # Only these are read. Add each new source, or run `warden init` again."
        yield "    sources:"
        for folder in folders:
            first, *rest = _source(folder)
            yield from (f"      - {first}", *(f"        {row}" for row in rest))
    yield "    # cluster: NAME    # its alerts' `cluster` label, if several clusters send to one Warden"
    yield "    # approver: LOGIN  # who is asked to review a risky patch"


def _source(folder: Folder) -> Iterator[str]:
    yield f"path: {_path(folder.path)}"
    if folder.value_files:
        yield f"values: [{', '.join(map(_path, folder.value_files))}]  # weakest first"
    for key in ("release", "environment", "namespace"):
        if value := getattr(folder, key):
            yield f"{key}: {_quoted(value)}"


def _forge(repo: str) -> list[str]:
    hosting = hosting_of(repo)
    if hosting and not hosting.is_github:
        return [
            "This takes the host for Gitea. docs/forges.md has GitHub Enterprise Server too.",
            *("forge:", "  kind: gitea", f"  url: {_quoted(hosting.site)}", "  token: file:gitea-token"),
        ]
    lines = ["forge:", "  kind: github", '  app_id: "APP_ID"', "  private_key: file:app.pem"]
    if hosting is None:
        lines.append("  repository: OWNER/NAME")
    elif hosting.site != "https://github.com":
        lines.append(f"  url: {_quoted(github_api(hosting.site))}")
    return lines


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', width=float("inf")).rstrip("\n")


def _path(path: str) -> str:
    """The settings read `file:...` as a reference to a secret."""
    return _quoted(f"./{path}" if path.lstrip().startswith("file:") else path or ".")


def _comment(text: str, first: str, rest: str) -> list[str]:
    return textwrap.wrap(
        one_line(text), 110, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False, max_lines=8
    )


def _rows(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
