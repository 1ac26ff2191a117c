"""Tells a failure that the real cluster would share from one that the sandbox may have caused.

A gap is something that the sandbox lacks, such as a Secret, an image or an outside database. It matters on
both sides. A base that fails only here would make any head look like a cure, and a head that fails only here
would close a correct pull request. `twin` is the same workload on the other side.
"""

import re
from collections.abc import Set

from warden.diagnosis.graph.addresses import Address
from warden.diagnosis.graph.configuration import uses_secrets
from warden.diagnosis.graph.references import is_typo
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.images import repository_of
from warden.diagnosis.logs.wording import CREDENTIAL, FORBIDDEN, NETWORK
from warden.diagnosis.pod_status import statuses
from warden.diagnosis.symptoms import VAGUE, Kind, Symptom
from warden.domain.objects import Ref, at, containers, mapping_at, pod_spec
from warden.rehearsal.probes import hidden_by
from warden.rehearsal.scratch import GUARD
from warden.rehearsal.verdicts import Gap

_OWN_LIMITS = re.compile(r"exceeded quota|failed quota|per (Container|Pod)|is invalid")
_PLACEMENT = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "volumes")


def base_gap(
    workload: WorkloadState,
    symptom: Symptom,
    twin: WorkloadState | None,
    *,
    reported: Set[Kind] = frozenset(),
) -> Gap | None:
    """Why this failure of the base may be the sandbox's doing, or None if it is real.

    `reported` are the incident's symptoms. If they say that a ConfigMap or Service is missing, then it is
    missing in the real cluster too, and its absence here is no gap.
    """
    if gap := _sandbox_gap(symptom):
        return gap
    if twin and symptom.container and (gap := hidden_by(twin, workload, symptom.container)):
        return gap
    if symptom.kind is Kind.CONFIG and Kind.CONFIG not in reported:
        return _absent_config_map(workload, twin)
    if symptom.kind is Kind.REFERENCE and not reported & {Kind.REFERENCE, Kind.CONFIG}:
        service = workload.reference(symptom).service
        if service and _is_undefined(service, workload, twin):
            return Gap(
                "outside_dependency", f"names Service {service.name}, which this source doesn't define"
            )
        return None if service else _absent_config_map(workload, twin)
    if symptom.kind is Kind.IMAGE:
        is_unchanged = twin and _image(twin, symptom) == _image(workload, symptom)
        return _no_image(workload, symptom) if is_unchanged or CREDENTIAL.search(symptom.text) else None
    if symptom.kind is Kind.UNSCHEDULABLE:
        # If both sides ask the same of a node, the head only runs because it got the last free place.
        return _no_node(symptom) if not twin or _placement(twin) == _placement(workload) else None
    if symptom.kind in VAGUE:
        kept = {address.host for address in twin.addresses} if twin else set()
        named = workload.addresses_in(symptom.text)
        for address in named or [each for each in workload.addresses if each.host not in kept]:
            may_exist = Kind.REFERENCE not in reported and _is_undefined(address.service, workload, twin)
            if address.is_outside or may_exist:
                return _outside(address)
        if uses_secrets(workload.obj) and not (twin and uses_secrets(twin.obj)):
            return _optional_secret()
    return None


def head_gap(workload: WorkloadState, symptom: Symptom, twin: WorkloadState | None) -> Gap | None:
    """Why this failure of the head may be the sandbox's doing, or None if it is real."""
    if gap := _sandbox_gap(symptom):
        return gap
    if symptom.kind is Kind.IMAGE:
        return None if _is_wrong_tag(workload, symptom, twin) else _no_image(workload, symptom)
    if symptom.kind is Kind.UNSCHEDULABLE:
        return _no_node(symptom)
    if symptom.kind is Kind.CONFIG:
        return _absent_config_map(workload, twin)
    return _unexplained(workload, symptom, twin) if symptom.kind in VAGUE else None


def names_broken_address(workload: WorkloadState, symptom: Symptom) -> bool:
    """Its error is about an address that leads nowhere, however its dependencies fare."""
    return any(a.service and not a.resolves(workload.objects) for a in workload.addresses_in(symptom.text))


def _sandbox_gap(symptom: Symptom) -> Gap | None:
    quote = symptom.status.quote
    if symptom.kind is Kind.REJECTED and "PodSecurity" in quote:
        return Gap("pod_security", "is refused by baseline Pod Security")
    if symptom.kind is Kind.REJECTED and (
        re.search(f"quota: {GUARD}\\b", quote) or not _OWN_LIMITS.search(quote)
    ):
        return Gap("sandbox", f"has its pods refused by the sandbox: {quote.rpartition('forbidden: ')[2]}")
    if symptom.kind is Kind.UNSCHEDULABLE and re.search(r"(?i)unbound|persistent volumes", quote):
        return Gap("storage", "needs a volume that the sandbox can't provide")
    if symptom.kind is Kind.UNSCHEDULABLE and "Too many pods" in quote:
        return _no_node(symptom)
    is_set_up = symptom.kind is Kind.CONFIG and re.search(r"(?i)pod sandbox|failed to sync|attach", quote)
    if is_set_up or symptom.kind in (Kind.NODE, Kind.EVICTED, Kind.STUCK):
        return Gap("sandbox", f"is hindered by the sandbox: {symptom.summary}")
    return None


def _unexplained(workload: WorkloadState, symptom: Symptom, twin: WorkloadState | None) -> Gap | None:
    """The application itself fails, perhaps for want of something that only the estate has."""
    named = workload.addresses_in(symptom.text)
    for address in named or workload.addresses:
        if _is_elsewhere(address, workload, twin):
            return _outside(address)
    if names_broken_address(workload, symptom):
        return None
    if uses_secrets(workload.obj):
        return _optional_secret()
    said = "\n".join(citation.quote for citation in symptom.errors)
    if FORBIDDEN.search(said) or CREDENTIAL.search(said):
        return Gap("secret", "complains of a credential or a right, and a rehearsal gives it none")
    is_broken = any(reference.service and not reference.is_sound for reference in workload.references)
    if NETWORK.search(said) and not named and not is_broken:
        return Gap("outside_dependency", "can't reach something that its settings don't name")
    if any(map(_keeps_data, (workload, *workload.dependencies))) and not _is_shared(symptom, twin):
        return Gap("data", "fails in a new way, and may only lack the data that the estate has")
    return None


def _keeps_data(workload: WorkloadState) -> bool:
    volumes = mapping_at(pod_spec(workload.obj), "volumes").values()
    has_claim = any(at(volume, "persistentVolumeClaim") for volume in volumes)
    return has_claim or bool(at(workload.obj, "spec", "volumeClaimTemplates"))


def _is_shared(symptom: Symptom, twin: WorkloadState | None) -> bool:
    """The other side fails in the same words, or as silently."""
    return any(
        set(other.signatures) & set(symptom.signatures)
        or (other.kind, other.error_text) == (symptom.kind, symptom.error_text)
        for other in (twin.symptoms if twin else ())
    )


def _absent_config_map(workload: WorkloadState, twin: WorkloadState | None) -> Gap | None:
    for ref in sorted(workload.config_maps):
        if _is_undefined(ref, workload, twin):
            return Gap("outside_dependency", f"needs ConfigMap {ref.name}, which this source doesn't define")
    return None


def _is_undefined(ref: Ref | None, workload: WorkloadState, twin: WorkloadState | None) -> bool:
    """Neither side has it, and another source may define it."""
    return ref is not None and ref not in workload.objects and not _is_mistake(ref, workload, twin)


def _is_elsewhere(address: Address, workload: WorkloadState, twin: WorkloadState | None) -> bool:
    if address.service is None:
        return address.is_outside
    if service := workload.objects.get(address.service):
        return not at(service, "spec", "selector")  # its endpoints are set by hand
    # If the setting held a typo of one of this source's Services before, it is still meant to name one.
    earlier = [a.service for a in twin.addresses if a.setting_name == address.setting_name] if twin else []
    was_misspelt = any(ref and _is_misspelt(ref, workload) for ref in earlier)
    return not (was_misspelt or _is_mistake(address.service, workload, twin))


def _is_mistake(missing: Ref, workload: WorkloadState, twin: WorkloadState | None) -> bool:
    """Whether the missing name is surely wrong: the other side defines it, or it is a typo.

    Any other name that the render lacks may be defined by another source, and exist in the real cluster.
    """
    was_defined = twin and Ref(twin.ref.namespace, missing.kind, missing.name) in twin.objects
    return bool(was_defined) or _is_misspelt(missing, workload)


def _is_misspelt(missing: Ref, workload: WorkloadState) -> bool:
    names = [ref.name for ref in workload.objects if ref.kind == missing.kind]
    return missing.name not in names and any(is_typo(missing.name, name) for name in names)


def _is_wrong_tag(workload: WorkloadState, symptom: Symptom, twin: WorkloadState | None) -> bool:
    """The sandbox pulled the base's image from the same repository."""
    if not twin:
        return False
    new, old = _image(workload, symptom), _image(twin, symptom)
    was_pulled = any(at(statuses(pod), symptom.container or "", "imageID") for pod in twin.pods.values())
    return was_pulled and new != old and repository_of(new) == repository_of(old)


def _image(workload: WorkloadState, symptom: Symptom) -> str:
    return str(at(containers(workload.obj), symptom.container or "", "image"))


def _placement(workload: WorkloadState) -> list[object]:
    spec, sizes = pod_spec(workload.obj), containers(workload.obj).values()
    replicas = at(workload.obj, "spec", "replicas")
    return [replicas, *(spec.get(key) for key in _PLACEMENT), *(each.get("resources") for each in sizes)]


def _no_image(workload: WorkloadState, symptom: Symptom) -> Gap:
    return Gap("image", f"needs image {_image(workload, symptom)}, which the sandbox can't pull")


def _no_node(symptom: Symptom) -> Gap:
    return Gap("nodes", f"fits no node of the sandbox: {symptom.status.quote}")


def _outside(address: Address) -> Gap:
    return Gap("outside_dependency", f"depends on {address.host}, which this source doesn't define")


def _optional_secret() -> Gap:
    return Gap("secret", "reads an optional Secret, and a rehearsal copies none")
