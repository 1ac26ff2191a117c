"""What merging a patch would do, judged on the render of every environment that it reaches.

Each rule raises concerns about one changed object, and the gravest concern decides. Nothing here reads
anything but the patch, so the same patch always gets the same answer.

The gravest concern's tier gives the ruling: an ordinary pull request if a revert undoes everything, a draft
if something would last or others are affected, and none if it can't be undone or judged. The rules are in
`lasting`, `addresses`, `privileges`, `fields` and `unrendered`.
"""

from collections.abc import Callable, Iterator, Mapping

from warden.common.text import printable, some
from warden.domain.consequences import Consequence, Ruling, Tier
from warden.domain.objects import WORKLOAD_KINDS
from warden.domain.patches import Effect, Gap, Patch
from warden.domain.unrendered import MIGRATED_DATA, STAND_IN_KINDS
from warden.policy.addresses import ingress_addresses, ports_in_use, route_addresses, service_addresses
from warden.policy.fields import unknown_fields
from warden.policy.lasting import claims_left, evictions, fewer_replicas, images_left, immutable_fields, runs
from warden.policy.privileges import access_lists, exposure, pod_privileges, role_privileges
from warden.policy.revisions import Concern, Revision, revisions_in
from warden.policy.unrendered import operated, unrendered

MAX_REASONS = 6
_MAX_REASON_CHARACTERS = 240
_MAX_NAMED = 3
_WITH_PODS = (*WORKLOAD_KINDS, "Pod")
_RULINGS = {
    Tier.REVERSIBLE: Ruling.ALLOW,
    Tier.LASTING: Ruling.GATE,
    Tier.SHARED: Ruling.GATE,
    Tier.IRREVERSIBLE: Ruling.BLOCK,
}
_RULES: Mapping[str, tuple[Callable[[Revision], Iterator[Concern]], ...]] = {
    **dict.fromkeys(_WITH_PODS, (runs, fewer_replicas, claims_left)),
    **dict.fromkeys(("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"), (role_privileges,)),
    "Service": (exposure, service_addresses),
    "ConfigMap": (access_lists,),
    "Ingress": (ingress_addresses,),
    **dict.fromkeys(("HTTPRoute", "GRPCRoute"), (route_addresses,)),
    "HorizontalPodAutoscaler": (fewer_replicas,),
    "PodDisruptionBudget": (evictions,),
}


def consequence_of(patch: Patch) -> Consequence:
    concerns = sorted(_concerns(patch), key=lambda concern: concern.tier, reverse=True)
    tier = concerns[0].tier if concerns else Tier.REVERSIBLE
    reasons = list(dict.fromkeys(printable(each.reason)[:_MAX_REASON_CHARACTERS] for each in concerns))
    if len(reasons) > MAX_REASONS:
        reasons[MAX_REASONS - 1 :] = [f"There are {len(reasons) - MAX_REASONS + 1} more reasons."]
    environments = tuple(sorted(patch.also_changes))
    ruling = _RULINGS[tier]
    if patch.doubt and ruling is not Ruling.BLOCK:
        ruling, reasons = Ruling.GATE, [patch.doubt, *reasons]
    return Consequence(
        tier=tier, ruling=ruling, reasons=tuple(reasons), environments=environments, restarts=patch.restarts
    )


def _concerns(patch: Patch) -> Iterator[Concern]:
    if not patch.effects:
        yield Concern(Tier.IRREVERSIBLE, "Nothing was rendered, so Warden can't tell what it does.")
        return
    own, others = patch.effects[0], sorted(patch.effects[1:], key=lambda effect: effect.environment)
    raised = list(_in_environment(own, patch, is_own=True))
    if patch.declared:
        yield Concern(Tier.LASTING, MIGRATED_DATA)
    yield from raised
    if changed := [effect for effect in others if not effect.gap]:
        yield Concern(Tier.SHARED, f"It edits a shared file, and also changes {_named(changed)}.")
    yield from _gaps([own, *others], is_restoring=patch.is_restoring)
    for effect in changed:
        for concern in _in_environment(effect, patch, is_own=False):
            if concern not in raised:
                raised.append(concern)
                yield Concern(concern.tier, f"{concern.reason.removesuffix('.')} (in {effect.environment}).")


def _gaps(effects: list[Effect], *, is_restoring: bool) -> Iterator[Concern]:
    unchecked = Tier.SHARED if is_restoring else Tier.IRREVERSIBLE
    for gap, tier, sentence in (
        (Gap.BROKEN_BY_EDIT, Tier.IRREVERSIBLE, "It stops {} from rendering."),
        (Gap.UNRENDERABLE, unchecked, "It may also change {}, which Warden can't render."),
        (Gap.OVER_LIMIT, unchecked, "It may also change {}, beyond the limits on rendering."),
    ):
        if affected := [effect for effect in effects if effect.gap is gap]:
            yield Concern(tier, sentence.format(_named(affected)))


def _in_environment(effect: Effect, patch: Patch, *, is_own: bool) -> Iterator[Concern]:
    for revision in revisions_in(effect):
        ref = revision.ref
        if not revision.new:
            yield Concern(Tier.IRREVERSIBLE, f"It removes {revision}.")
            continue
        if ref.kind in STAND_IN_KINDS:
            yield unrendered(revision, is_restoring=patch.is_restoring)
            continue
        if ref in patch.operated and revision.old:
            yield operated(revision, is_restoring=patch.is_restoring)
            continue
        if ref.kind in _WITH_PODS:
            # What the cluster showed is true of this environment alone.
            used = [image for workload, image in patch.used_images if is_own and workload == ref]
            unrun = [image for workload, image in patch.unrun_images if is_own and workload == ref]
            yield from pod_privileges(revision, used)
            yield from images_left(revision, unrun)
        if ref.kind == "Service" and is_own:  # a change elsewhere is T2 already, and the search is slow
            yield from ports_in_use(revision)
        for rule in (immutable_fields, *_RULES.get(ref.kind, ())):
            yield from rule(revision)
        if revision.old or ref.kind in (*_WITH_PODS, "Service", "ConfigMap"):
            yield from unknown_fields(revision)
        else:
            yield Concern(Tier.IRREVERSIBLE, f"Warden can't tell what adding {revision} does.")


def _named(effects: list[Effect]) -> str:
    return some((effect.environment for effect in effects), _MAX_NAMED)
