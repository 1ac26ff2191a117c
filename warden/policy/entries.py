"""Builds the bodies of the gate's ledger entries.

Each holds enough for an auditor to check the limits again. Arguments and reasons may quote a model or a log,
so they are redacted and cut to length first.
"""

import json
from collections.abc import Mapping
from typing import Any

from warden.common.text import printable
from warden.domain.consequences import Consequence
from warden.domain.patches import Patch, Undo
from warden.ledger.hashing import VERSION, text_of
from warden.policy.diffs import Limits, size_of
from warden.policy.manifests import Manifest
from warden.policy.tools import TOOLS, Write
from warden.redaction import redact_text

_MAX_RECORDED_CHARACTERS = 2000


def call_entry(tool: str, arguments: Mapping[str, Any], rule: str, reason: str) -> dict[str, Any]:
    return {
        "tool": _tidy(tool)[:80],
        "arguments": _tidy(json.dumps(arguments, default=repr, ensure_ascii=False)),
        "rule": rule,
        "reason": _tidy(reason),
    }


def failure_entry(tool: str, reason: str) -> dict[str, Any]:
    return {"tool": tool, "reason": _tidy(reason)}


def write_entry(patch: Patch, consequence: Consequence | None) -> dict[str, Any]:
    lines, size = size_of(patch)
    files = [_tidy(file.path) for file in patch.files]
    return {
        "patch": {"id": patch.id, "base": patch.base_commit, "files": files, "lines": lines, "bytes": size},
        "ruling": consequence.ruling.value if consequence else None,
        "tier": consequence.tier.value if consequence else None,
        "reasons": [_tidy(reason) for reason in consequence.reasons] if consequence else [],
    }


def undo_entry(patch: Patch, undo: Undo) -> dict[str, Any]:
    """The diff is kept byte for byte, or it would no longer be the one that was proven."""
    return {
        "patch": patch.id,
        "diff": undo.diff,
        "original_digest": undo.original_digest,
        "undone_digest": undo.undone_digest,
    }


def rules_record(manifests: Mapping[str, Manifest], limits: Limits, code: str) -> str:
    return text_of(
        {
            "format": "warden-rules",
            "version": VERSION,
            "manifests": {name: each.model_dump(mode="json") for name, each in manifests.items()},
            "limits": limits.model_dump(),
            "writes": sorted(name for name, tool in TOOLS.items() if issubclass(tool, Write)),
            "code": code,
        }
    )


def _tidy(text: str) -> str:
    return redact_text(printable(text))[:_MAX_RECORDED_CHARACTERS]
