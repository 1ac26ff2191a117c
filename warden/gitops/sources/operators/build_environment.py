"""The variables that Argo CD fills into an Application's parameters, file names, images and labels."""

import re
from typing import Any

from warden.domain.objects import Object, at, mapping_at, ref_of

_VARIABLE = re.compile(r"\$(?:(\$)|\{(\w+)\}|(\w+))")
# These are left as variables, which Warden compares with nothing.
UNKNOWN_VARIABLE = re.compile(r"ARGOCD_APP_REVISION(_SHORT(_8)?)?|KUBE_VERSION|KUBE_API_VERSIONS")


def with_variables(source: Object, application: Object) -> Object:
    variables = {
        "ARGOCD_APP_NAME": ref_of(application).name,
        "ARGOCD_APP_NAMESPACE": at(application, "spec", "destination", "namespace"),
        "ARGOCD_APP_PROJECT_NAME": at(application, "spec", "project"),
        "ARGOCD_APP_SOURCE_PATH": source.get("path"),
        "ARGOCD_APP_SOURCE_REPO_URL": source.get("repoURL"),
        "ARGOCD_APP_SOURCE_TARGET_REVISION": source.get("targetRevision"),
    }

    def value(match: re.Match[str]) -> str:
        name = match[2] or match[3] or ""
        if UNKNOWN_VARIABLE.fullmatch(name):
            return f"${{{name}}}"
        return match[1] or str(variables.get(name) or "")  # `$$` is an escaped dollar sign

    def fill(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: fill(each) for key, each in item.items()}
        if isinstance(item, list):
            return list(map(fill, item))
        return _VARIABLE.sub(value, item) if isinstance(item, str) else item

    def fill_file(name: Any) -> Any:
        """`$values/` names another source, and is no variable."""
        first, slash, rest = str(name).partition("/")
        is_reference = re.fullmatch(r"\$[\w-]+", first) and first[1:] not in variables
        return first + slash + fill(rest) if is_reference else fill(str(name))

    helm, kustomize = dict(mapping_at(source, "helm")), dict(mapping_at(source, "kustomize"))
    if isinstance(helm.get("valueFiles"), list):
        helm["valueFiles"] = list(map(fill_file, helm["valueFiles"]))
    if "parameters" in helm:
        helm["parameters"] = fill(helm["parameters"])
    annotations = ["commonAnnotations"] if kustomize.get("commonAnnotationsEnvsubst") else []
    kustomize |= {
        key: fill(kustomize[key]) for key in ("images", "commonLabels", *annotations) if key in kustomize
    }
    return source | {key: part for key, part in (("helm", helm), ("kustomize", kustomize)) if part}
