"""A live change, as seen from one workload: what it touches there, and what undoing it would take.

A `Change` knows only an object, a path and two values. The rules of evidence ask other things: which
container it configures, what the program would call the setting, and which addresses it added or removed. A
`Candidate` answers those once for all the rules.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from warden.diagnosis.coupling import are_coupled, are_halves
from warden.diagnosis.declarations import Declared
from warden.diagnosis.graph.addresses import Address, addresses_of
from warden.diagnosis.graph.configuration import ConfigUse, Objects, config_ref, config_uses, settings_of
from warden.diagnosis.health.workloads import WorkloadState
from warden.diagnosis.in_force import InForce
from warden.domain.changes import Change, Delta, apply_all, text_of
from warden.domain.objects import (
    SECRET_KINDS,
    FieldPath,
    Object,
    at,
    containers,
    template_path,
    without_content_hash,
)
from warden.domain.unrendered import going_back_with
from warden.redaction import MASK

# Matches what a script only prints, or has in a comment. That text shows in the log without being at fault.
PRINTED = re.compile(r"""\b(?:echo|printf|log)\s+(?![=:])(?:"[^"]*"|'[^']*'|[^;|&>\n]*)|(?:^|\s)#.*""")
_KEY = re.compile(r"""(?m)^[\s"-]*([A-Za-z][\w.-]+)["\s]*(?:[=:]|\s\S.*$)""")
_MAX_NAMES = 20
_MAX_SIBLINGS = 200


@dataclass(frozen=True)
class Candidate:
    workload: WorkloadState
    change: Change
    in_force: InForce

    def seen_from(self, workload: WorkloadState) -> "Candidate":
        return replace(self, workload=workload)

    @property
    def delta(self) -> Delta:
        return self.change.delta

    @property
    def opaque(self) -> Declared | None:
        """The change, if it is to an unrendered chart and nothing shows which live fields it set."""
        return self.change if isinstance(self.change, Declared) and self.change.is_opaque else None

    def is_in(self, workload: WorkloadState) -> bool:
        """Whether it changes that workload, or a ConfigMap that it reads."""
        ref = self.opaque.workload if self.opaque else self.delta.ref
        return ref == workload.ref or ref in workload.config_maps

    @cached_property
    def template_path(self) -> FieldPath:
        """The changed path within this workload's pod template, or nothing if the change is elsewhere."""
        top = template_path(self.workload.ref.kind)
        is_own = self.delta.ref == self.workload.ref and self.delta.path[: len(top)] == top
        return self.delta.path[len(top) :] if is_own else ()

    @property
    def pod_path(self) -> FieldPath:
        return self.template_path[1:] if self.template_path[:1] == ("spec",) else ()

    @property
    def container(self) -> str | None:
        is_container = self.pod_path[:1] in (("containers",), ("initContainers",))
        return self.pod_path[1] if is_container and len(self.pod_path) > 1 else None

    @property
    def field(self) -> FieldPath:
        """The changed path within its container, or else within the pod spec."""
        return self.pod_path[2:] if self.container else self.pod_path

    def is_field(self, *names: str) -> bool:
        return bool(self.field) and self.field[0] in names

    @cached_property
    def configures(self) -> set[str]:
        """The containers whose variables, arguments or mounted settings this changes."""
        if self.container:
            return {self.container} if self.is_field("env", "envFrom", "command", "args") else set()
        obj, path = self.workload.obj, self.delta.path
        if self.opaque:
            return set(containers(obj)) if self.is_in(self.workload) else set()
        if self.delta.ref.kind in SECRET_KINDS:
            return {use.container for use in self._secret_uses}
        if not self.is_field("volumes") and self.delta.ref not in self.workload.config_maps:
            return set()
        is_data = not path or path[0] in ("data", "binaryData")
        return {
            use.container
            for use in config_uses(obj)
            if (
                config_ref(obj, use.name) == self.delta.ref
                and is_data
                and (not path or use.key in (None, path[1]))
            )
            or (self.is_field("volumes") and use.name_path[: len(path)] == path)
        }

    @cached_property
    def _secret_uses(self) -> list[ConfigUse]:
        """Where the workload reads the changed key of a Secret that git holds, in the clear or encrypted."""
        ref, path = self.delta.ref, self.delta.path
        is_key = path[-2:-1] in (("data",), ("stringData",), ("encryptedData",))
        if not is_key or ref.namespace != self.workload.ref.namespace:
            return []
        uses = config_uses(self.workload.obj, "secret")
        return [e for e in uses if without_content_hash(e.name) == ref.name and e.key in (None, path[-1])]

    @cached_property
    def names(self) -> list[str]:
        """What the application would call the changed setting."""
        delta, workload = self.delta, self.workload
        if not self.configures or workload.ref not in self.undone:
            return []
        if self.opaque:
            keys = [key for key in delta.path[1:] if key not in ("enabled", "value") and not key.isdigit()]
            return keys[-1:] if delta.path[0] == "values" else []
        if delta.ref.kind in SECRET_KINDS:
            return [delta.path[-1], *(use.variable for use in self._secret_uses if use.key and use.variable)]
        if delta.preceding is not None or self.is_field("command", "args"):
            rows = PRINTED.sub(" ", f"{text_of(delta.old)}\n{text_of(delta.new)}")
            return list(dict.fromkeys(_KEY.findall(rows)))[:_MAX_NAMES]
        now, before = (set(settings_of(each[workload.ref], each)) for each in (workload.objects, self.undone))
        own = {self.field[1]} if self.is_field("env") and self.field[1:] and not delta.is_order else set()
        return sorted({setting.name for setting in now ^ before} | own)[:_MAX_NAMES]

    @cached_property
    def earlier(self) -> list[Change]:
        """This change and the other commits' changes to the same field, newest first."""
        if self.change.commit is None or self.change.origin or self.delta.preceding is not None:
            return [self.change]
        same = self.in_force.history.of_field(self.delta.ref, self.delta.path)
        return [
            self.change,
            *(c for c in same if c.commit != self.change.commit and c.delta.preceding is None),
        ]

    @cached_property
    def siblings(self) -> list[Change]:
        """The other changes of its commit."""
        return self.in_force.made_with(self.change)

    @cached_property
    def halves(self) -> list[Change]:
        """The changes that form one rename or switch with this one, such as a key removed and a key added."""
        if self.change.origin:
            # A change to a declaration is undone as a whole.
            return []
        return [other for other in self.siblings if are_halves(self.delta, other.delta)]

    @cached_property
    def coupled(self) -> list[Change]:
        """The rest of its commit that it can't be undone without."""
        found, others = [self.change], self.siblings[:_MAX_SIBLINGS]
        if self.change.origin:
            others = [other for other in self.siblings if other.origin][:_MAX_SIBLINGS]
            origins = self._origins(self.change.origin, others)
            found += [other for other in others if other.origin in origins]
        for each in found:
            found += [
                other for other in others if other not in found and are_coupled(each.delta, other.delta)
            ]
        return found[1:]

    def _origins(self, origin: Delta, siblings: list[Change]) -> list[Delta]:
        """The fields of the declaration that must be undone together with `origin`."""
        declared = [each.origin for each in siblings if each.origin]
        along = self.change.along if isinstance(self.change, Declared) else ()
        return [origin, *along, *going_back_with(origin, declared)]

    def undoing(self, back_to: Change | None = None) -> list[Delta]:
        """The edits that undo it and what it is coupled with.

        With `back_to`, that change's old value returns.
        """
        if self.change.origin:
            live = (each.delta for each in (self.change, *self.coupled) if each.delta != each.origin)
            return list({delta.place: delta.inverse() for delta in live}.values())
        if len(self.halves) == 1 and self.delta.path[-2] in ("data", "env"):
            # A key or a variable was renamed. Restore the name and keep the new value, which may be right.
            removed, added = sorted((self.delta, self.halves[0].delta), key=lambda d: d.new is not None)
            content = added.new | {"name": removed.path[-1]} if isinstance(added.new, dict) else added.new
            return [replace(removed.inverse(), new=content), added.inverse()]
        restore = replace(self.delta.inverse(), new=(back_to or self.change).delta.old)
        return [restore, *(other.delta.inverse() for other in self.coupled)]

    @cached_property
    def undone(self) -> Objects:
        """The cluster's objects as they would be without this change."""
        return apply_all(self.workload.objects, self.undoing())

    @cached_property
    def addresses(self) -> tuple[list[Address], list[Address]]:
        """The network addresses that this change removed, and those that it added."""
        if not (self.configures or self.container) or self.workload.ref not in self.undone:
            return [], []
        if self.delta.is_hidden:
            return [], []
        before, now = addresses_of(self.undone[self.workload.ref], self.undone), self.workload.addresses
        return [each for each in before if each not in now], [each for each in now if each not in before]

    def holds_in(self, template: Object) -> bool:
        """Whether a pod template has this change, which must be one to the template."""
        return replace(self.delta, path=self.template_path).holds_in(template)

    def is_visible_in(self, template: Object) -> bool:
        """False where redaction hides whether a pod template has this change."""
        is_masked = MASK in text_of(at(template, *self.template_path))
        is_plain_in_git = MASK not in text_of([self.delta.old, self.delta.new])
        return not (self.delta.is_hidden or (is_masked and is_plain_in_git))

    def is_carried_by(self, pod: Object) -> bool:
        """Whether the pod has this change. It is taken to, unless its template shows otherwise."""
        template = self.workload.template_of(pod)
        return not self.template_path or not self.is_visible_in(template) or self.holds_in(template)

    @cached_property
    def restores_earlier_value(self) -> bool:
        """True if this restored an earlier value (A, then B, then A). That is usually a fix."""
        delta = self.change.origin or self.delta
        value, same = delta.new, self.in_force.history.of_field(delta.ref, delta.path)
        swaps = [(change.delta.old, change.delta.new) for change in same]
        other = next((old for old, new in swaps if new == value), None)
        between_the_two = [each for each in swaps if each in ((value, other), (other, value))]
        # The history is newest first. If the oldest swap led away from this value, the value came first.
        return bool(between_the_two) and between_the_two[-1] == (value, other)
