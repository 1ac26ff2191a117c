"""Turns a renderer's output into objects that can be compared and shown.

Each object gets its namespace, has its secrets redacted, and has its lists keyed by name, so that a field's
path is `containers.web.image` wherever that container stands. Flux's `postBuild` variables are filled in here
too.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from warden.domain.objects import Object, at, keyed, list_at, without_content_hash
from warden.domain.sources import Folder
from warden.gitops.render.documents import read_documents
from warden.gitops.render.hidden_values import HiddenLines, hidden_lines
from warden.redaction import MASK, redact_object

_CLUSTER_KINDS = re.compile(r"Cluster\w+|Namespace|\w+Class|PersistentVolume|\w+WebhookConfiguration")
_OPERATOR_GROUPS = re.compile(r"fluxcd\.io/|^argoproj\.io/")
_VARIABLE = re.compile(r"\$(\$?)\{([_a-zA-Z]\w*)(?::?[=-]([^}]*))?\}")
_UNSUBSTITUTED = re.compile(r"""kustomize\.toolkit\.fluxcd\.io/substitute["']?: *["']?disabled""")
_BREAK = re.compile(r"(?m)^(?=---(?:\s|$))")
_DEFINITION = re.compile(r"(?m)^kind: CustomResourceDefinition\s*$")
_ENCRYPTED = "ENC[AES256_GCM,"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    obj: Object  # redacted and keyed
    names_namespace: bool
    secrets: tuple[str, ...] = field(repr=False)
    hidden: HiddenLines = field(repr=False)
    written: Object | None = field(repr=False)  # not redacted; kept only for what Flux or Argo CD reads


def generated_names(output: str) -> set[str]:
    names = re.findall(r"(?m)^  name: (\S+)$", output)
    return {name for name in names if name != without_content_hash(name)}


def without_generated_names(output: str) -> str:
    """Strips kustomize's hash from generated names, so that an edited ConfigMap is still the same object."""
    if not (hashed := generated_names(output)):
        return output
    return re.sub(r"[\w.-]+", lambda m: without_content_hash(m[0]) if m[0] in hashed else m[0], output)


def split(text: str, folder: Folder) -> Iterator[str]:
    """One text for each object, so that those which didn't change are parsed once."""
    # A later document may use an earlier one's anchor or directive.
    is_linked = re.search(r"(?m)[\s\[{,]&\w|^%", text) and not folder.variables
    for part in [text] if is_linked else _BREAK.split(text):
        if is_linked or not _DEFINITION.search(part):  # these are huge, and no workload's setting
            yield _substituted(part, folder)


def read_manifests(text: str, name: str, namespace: str) -> list[Manifest]:
    found = []
    pending = read_documents(text, name)
    for raw in pending:
        kind = at(raw, "kind")
        own_name = at(raw, "metadata", "name") or at(raw, "metadata", "generateName")
        if not isinstance(kind, str) or kind == "CustomResourceDefinition":
            continue
        if kind.endswith("List") and "items" in raw:
            pending += list_at(raw, "items")
        elif own_name:
            own = raw["metadata"].get("namespace")
            home = "" if _CLUSTER_KINDS.fullmatch(kind) else own or namespace
            raw = raw | {"metadata": raw["metadata"] | {"name": own_name, "namespace": home}}
            committed = raw
            if _ENCRYPTED in text:
                raw = _without_ciphertext({key: value for key, value in raw.items() if key != "sops"})
            redacted, secrets = redact_object(raw)
            obj = keyed(redacted)
            is_passed_on = kind == "ConfigMap" or _OPERATOR_GROUPS.search(str(raw.get("apiVersion")))
            found.append(
                Manifest(
                    obj=obj,
                    hidden=hidden_lines(keyed(committed), obj) if secrets or raw is not committed else {},
                    names_namespace=bool(own),
                    secrets=tuple(secret for secret in secrets if secret != MASK),
                    written=raw if is_passed_on else None,
                )
            )
    return found


def _without_ciphertext(value: Any) -> Any:
    """Masks what SOPS encrypted, so that it counts as unknown and not as different from the cluster."""
    if isinstance(value, dict):
        return {key: _without_ciphertext(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_ciphertext(item) for item in value]
    return MASK if isinstance(value, str) and value.startswith(_ENCRYPTED) else value


def _substituted(text: str, folder: Folder) -> str:
    """Fills in Flux's `postBuild` variables. If none is set, Flux leaves even `${name:=default}` alone."""
    if not folder.variables or "${" not in text or _UNSUBSTITUTED.search(text):
        return text
    variables = dict(folder.variables)

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in variables and folder.has_unknown_variables:
            return match[0]
        return variables.get(match[2]) or match[3] or ""

    return _VARIABLE.sub(value, text)
