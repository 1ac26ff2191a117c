"""Hints from the kind of field: each explains some kinds of symptom, and no others."""

import re
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import amounts, number_swap
from warden.diagnosis.evidence import probes
from warden.diagnosis.evidence.facts import Evidence, Failure, Weight, hint
from warden.diagnosis.evidence.naming import named_by_error
from warden.diagnosis.evidence.refusals import growth, keys_set_by
from warden.diagnosis.graph.configuration import settings_of
from warden.diagnosis.graph.kinds import adapter_for
from warden.diagnosis.graph.references import backends_of, declared_ports, target_ports
from warden.diagnosis.graph.walk import services_of
from warden.diagnosis.logs.wording import (
    CREDENTIAL,
    DNS,
    ERROR_REPLY,
    FORBIDDEN,
    NETWORK,
    NO_CONNECTION,
    NO_FILE,
    NOT_PERMITTED,
    OUT_OF_MEMORY,
    PORT_TAKEN,
    TIMEOUT,
    TLS,
    as_words,
    mentions,
    quotes,
)
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import text_of
from warden.domain.evidence import Citation
from warden.domain.objects import ROUTE_KINDS, at, containers, list_at, mapping_at, quantity
from warden.domain.unrendered import is_version

RBAC_KINDS = ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ServiceAccount")
# SIGILL, SIGBUS, SIGFPE or SIGSEGV, or a binary for another processor: no setting does that.
_BROKEN_PROGRAM = re.compile(r"exitCode=(132|135|136|139)\b|exec format error|GLIBC_[\d.]+' not found")
_MISSING_CODE = re.compile(
    r"ModuleNotFound|ImportError|Cannot find module|NoClassDefFound|NoSuchMethod|LoadError"
)
_LITTLE_CPU = Decimal("0.1")


def is_out_of_memory(failure: Failure) -> bool:
    symptom = failure.symptom
    return symptom.kind is Kind.MEMORY or any(
        e.is_kill or OUT_OF_MEMORY.search(e.message) for e in symptom.events
    )


def citation_for(failure: Failure, pattern: re.Pattern[str]) -> Citation | None:
    """The first of its errors that says this."""
    return next((citation for words, citation in failure.symptom.sayings if pattern.search(words)), None)


def _new_program(failure: Failure, candidate: Candidate) -> Evidence | None:
    if candidate.container != failure.symptom.container or candidate.workload is not failure.workload:
        return None
    if not candidate.field:
        return hint(Weight.VALUE, "it added the container that fails")
    if candidate.is_field("image") and _BROKEN_PROGRAM.search(failure.symptom.text):
        return hint(Weight.NAME, "the program itself is broken", failure.symptom.status)
    if candidate.is_field("image") and (citation := citation_for(failure, _MISSING_CODE)):
        return hint(Weight.TOPIC, "the image lacks code that it needs", citation)
    if candidate.is_field("image", "command"):
        return hint(Weight.RELEASE, "it changed the program that runs")
    return None


def _less_memory(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, container = candidate.delta, failure.symptom.container
    if not is_out_of_memory(failure):
        return None
    if delta.ref.kind == "LimitRange":
        has_own = at(containers(failure.workload.obj).get(container or ""), "resources", "limits", "memory")
        is_default = {"default", "memory"} <= keys_set_by(delta) and (growth(delta) or 0) < 1
        return (
            hint(Weight.NAME, "it sets the limit that the container gets")
            if is_default and not has_own
            else None
        )
    if candidate.field != ("resources", "limits", "memory") or container not in (None, candidate.container):
        return None
    if delta.new is None:
        return hint(Weight.NAME, "without it a LimitRange's default applies")
    is_steep = (growth(delta) or 0) <= Decimal("0.5")
    return hint(Weight.VALUE if is_steep else Weight.FIELD, "the container needs more than this limit")


def _larger_setting(failure: Failure, candidate: Candidate) -> Evidence | None:
    """Whatever it is called, a number that grew manyfold can use up memory, or the time to start."""
    symptom, pair = failure.symptom, amounts(candidate.delta)
    is_slow = symptom.kind is Kind.PROBE and symptom.detail != "readinessProbe" and not symptom.errors
    if not (pair and symptom.container in candidate.configures and (is_out_of_memory(failure) or is_slow)):
        return None
    if is_out_of_memory(failure) and symptom.kind is not Kind.MEMORY and 4 * pair[1] <= pair[0]:
        return hint(Weight.TOPIC, "it gives the program far less memory")
    factor = pair[1] / max(pair[0], Decimal(1))
    limit = quantity(
        at(containers(failure.workload.obj)[str(symptom.container)], "resources", "limits", "memory")
    )
    if limit and not is_slow and pair[0] < limit <= pair[1]:
        return hint(Weight.NAME, "it asks for more memory than the container's limit")
    reason = "it makes the start outlast the probe" if is_slow else "it makes the container use more memory"
    if factor >= 4:
        return hint(Weight.TOPIC if factor >= 8 else Weight.FIELD, reason)
    return hint(Weight.SETTING, reason) if factor >= 2 else None


def shortens_a_wait(candidate: Candidate) -> Decimal:
    """By what factor a setting that is called a timeout fell."""
    pair = amounts(candidate.delta)
    is_wait = {"timeout", "deadline"} & set(as_words(" ".join(candidate.names)).split())
    return pair[0] / pair[1] if is_wait and pair and pair[1] else Decimal(0)


def _shorter_wait(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation, factor = citation_for(failure, TIMEOUT), shortens_a_wait(candidate)
    if not citation or factor < 2 or candidate.workload is not failure.workload:
        return None
    return hint(
        Weight.TOPIC if factor >= 10 else Weight.FIELD,
        "calls time out, and this shortened a timeout",
        citation,
    )


def _less_cpu(failure: Failure, candidate: Candidate) -> Evidence | None:
    symptom, delta = failure.symptom, candidate.delta
    if symptom.kind is not Kind.PROBE or candidate.field != ("resources", "limits", "cpu"):
        return None
    if candidate.container != symptom.container or "statuscode: 4" in symptom.status.quote:
        return None
    is_steep = (growth(delta) or 0) <= Decimal("0.25") and (quantity(delta.new) or 1) <= _LITTLE_CPU
    return hint(
        Weight.NAME if is_steep else Weight.SETTING, "with so little CPU it is too slow for the probe"
    )


def _moved_files(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, symptom = candidate.delta, failure.symptom
    is_mount = candidate.is_field("volumeMounts") and candidate.container == symptom.container
    is_lost_key = (
        delta.ref.kind == "ConfigMap" and delta.new is None and delta.preceding is None and delta.path
    )
    if not (is_mount or candidate.is_field("volumes") or is_lost_key):
        return None
    paths = (
        [at(side, "mountPath") or side for side in (delta.old, delta.new)]
        if is_mount
        else [delta.old, delta.path[-1]]
    )
    is_about_files = NO_FILE.search(symptom.text) or NOT_PERMITTED.search(symptom.text)
    for path in (path.rstrip("/") for path in paths if isinstance(path, str) and len(path) > 3):
        citation = citation_for(failure, re.compile(rf"{re.escape(path)}(?![\w-])"))
        if citation and (is_about_files or (is_mount and delta.old)):
            return hint(Weight.VALUE, f"the error names {path}", citation)
    if is_mount and _is_read(paths[0], candidate) and not _is_read(paths[1], candidate):
        return hint(Weight.NAME, f"the container still looks in {paths[0]}")
    return (
        hint(Weight.FIELD, "a file is missing, and this moved one") if is_about_files and delta.old else None
    )


def _is_read(path: object, candidate: Candidate) -> bool:
    settings = settings_of(candidate.workload.obj, candidate.workload.objects)
    texts = [setting.text for setting in settings if setting.container == candidate.container]
    pattern = rf"(?<![\w/]){re.escape(str(path).rstrip('/'))}(?![\w.-])"
    return isinstance(path, str) and path.startswith("/") and any(re.search(pattern, text) for text in texts)


def _port_clash(failure: Failure, candidate: Candidate) -> Evidence | None:
    """The container that loses the port is often not the one that changed."""
    if not (citation := citation_for(failure, PORT_TAKEN)):
        return None
    workload, swap = candidate.workload, number_swap(candidate.delta)
    if candidate.container and not candidate.field and candidate.delta.old is None:
        return hint(Weight.NAME, "it added a container, and a port in the pod is taken", citation)
    if not (candidate.configures and swap):
        return None
    others = (
        s for s in settings_of(workload.obj, workload.objects) if s.container not in candidate.configures
    )
    is_taken = int(swap[1]) in declared_ports(workload.obj) or any(quotes(s.text, swap[1]) for s in others)
    return hint(Weight.VALUE, f"port {swap[1]} is taken within the pod", citation) if is_taken else None


def _hardened(failure: Failure, candidate: Candidate) -> Evidence | None:
    is_right = candidate.is_field("securityContext") or candidate.field[-1:] in (
        ("readOnly",),
        ("defaultMode",),
    )
    citation = citation_for(failure, NOT_PERMITTED)
    is_lifted = candidate.delta.new is None and not at(candidate.delta.old, "fsGroup")
    return (
        hint(Weight.VALUE, "it forbids what the container does", citation)
        if is_right and citation and not is_lifted
        else None
    )


def _lost_access(failure: Failure, candidate: Candidate) -> Evidence | None:
    delta, citation = (
        candidate.delta,
        citation_for(failure, re.compile(f"(?i){FORBIDDEN.pattern}|serviceaccount")),
    )
    is_identity = candidate.is_field("serviceAccountName", "serviceAccount", "automountServiceAccountToken")
    if citation and (is_identity or (delta.ref.kind in RBAC_KINDS and delta.old not in (None, []))):
        return hint(Weight.NAME, "it changed what the pod may do", citation)
    if citation and candidate.workload is not failure.workload and candidate.configures:
        reason = f"{candidate.workload.ref.name} forbids its calls, and this is one of its settings"
        return replace(hint(Weight.FIELD, reason, citation), obstacle="Undoing it may let more callers in.")
    return None


def _new_address(failure: Failure, candidate: Candidate) -> Evidence | None:
    gone, brought = candidate.addresses
    symptom, objects = failure.symptom, failure.workload.objects
    if candidate.workload is not failure.workload:
        return None
    for new in brought:
        old = next((each for each in gone if each.setting_name == new.setting_name), None)
        if old and old.server == new.server:
            is_about_path = not (NETWORK.search(symptom.said) or CREDENTIAL.search(symptom.said))
            if new.path != old.path and len(new.path) > 1 and is_about_path and new.path in symptom.said:
                return hint(
                    Weight.VALUE,
                    f"the error names {new.path}",
                    citation_for(failure, re.compile(re.escape(new.path))),
                )
        elif new.appears_in(symptom.said, objects) and (
            NETWORK.search(symptom.said) or not new.resolves(objects)
        ):
            return hint(Weight.VALUE, f"the error names {new.host}", next(iter(symptom.errors), None))
        elif (
            symptom.kind is Kind.INIT
            and new.setting.container == symptom.container
            and new.service
            and not new.resolves(objects)
        ):
            return hint(Weight.NAME, f"it waits for {new}, which doesn't exist")
    is_moved = {each.server for each in gone} != {each.server for each in brought}
    if is_moved and (citation := citation_for(failure, NETWORK)):
        return hint(Weight.FIELD, "its calls fail, and this changed where they go", citation)
    return None


def _encryption(failure: Failure, candidate: Candidate) -> Evidence | None:
    if not (candidate.configures and (citation := citation_for(failure, TLS))):
        return None
    gone, brought = ({each.scheme for each in side} for side in candidate.addresses)
    if gone and brought and gone != brought:
        return hint(Weight.NAME, "encryption fails, and this changed an address's scheme", citation)
    is_about_it = re.search("(?i)ssl|tls", " ".join((*candidate.names, text_of(candidate.delta.new))))
    return hint(Weight.TOPIC, "encryption fails, and this sets it up", citation) if is_about_it else None


def _name_resolution(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation = citation_for(failure, DNS)
    if not (citation and candidate.is_field("dnsPolicy", "dnsConfig", "hostAliases", "hostNetwork")):
        return None
    exists = any(
        each.resolves(failure.workload.objects)
        for each in failure.workload.addresses_in(failure.symptom.said)
    )
    return hint(
        Weight.NAME if exists else Weight.FIELD,
        "a name doesn't resolve, and this decides how names do",
        citation,
    )


def _moved_server(failure: Failure, candidate: Candidate) -> Evidence | None:
    """What it calls listens somewhere else now, and the Service in between stayed behind."""
    callee, citation = candidate.workload, citation_for(failure, NO_CONNECTION)
    if callee is failure.workload or not (citation and candidate.configures):
        return None
    if probes.is_bound_to_loopback(candidate):
        return hint(Weight.NAME, f"{callee.ref.name} listens on loopback now", citation)
    swap = number_swap(candidate.delta)
    services = (
        obj
        for ref, obj in callee.objects.items()
        if ref.kind == "Service" and callee.obj in backends_of(obj, callee.objects)
    )
    ports = {
        name: at(port, "containerPort")
        for spec in containers(callee.obj).values()
        for name, port in mapping_at(spec, "ports").items()
    }
    expected = {
        str(ports.get(target, target) if isinstance(target, str) else target)
        for each in services
        for target in target_ports(each)
    }
    if swap and swap[0] in expected and not candidate.addresses[1]:
        return hint(Weight.NAME, f"{callee.ref.name} is still expected on port {swap[0]}", citation)
    return None


def _changed_callee(failure: Failure, candidate: Candidate) -> Evidence | None:
    citation = citation_for(failure, ERROR_REPLY)
    if (
        citation
        and candidate.workload is not failure.workload
        and (candidate.configures or candidate.is_field("image"))
    ):
        return hint(
            Weight.RELEASE,
            f"a call is answered with an error, and this changed {candidate.workload.ref.name}",
            citation,
        )
    return None


def left_behind(failure: Failure, theirs: Candidate) -> Evidence | None:
    """Another workload shared a dependency with it, as a queue's worker does, until this change."""
    if theirs.workload is failure.workload:
        return None
    shared = {each.service for each in failure.workload.addresses} - {
        e.service for e in theirs.workload.addresses
    }
    lost = next((e.service for e in theirs.addresses[0] if e.service and e.service in shared), None)
    if lost is None:
        return None
    found = hint(Weight.TOPIC, f"{theirs.workload.ref.name} no longer uses {lost.name}")
    return replace(found, obstacle="It may have moved on purpose, and then the other should follow.")


def _rerouted(failure: Failure, candidate: Candidate) -> Evidence | None:
    """It fails requests that a route used to send somewhere else."""
    workload, ref, streak = failure.workload, candidate.delta.ref, failure.symptom.streak
    if ref.kind not in ROUTE_KINDS or not streak or ref not in workload.objects:
        return None
    adapter, own = adapter_for(workload.objects[ref]), set(services_of(workload.obj, workload.objects))
    for path in streak.routes:
        now, before = (
            adapter.serving(each[ref], path) if ref in each else set()
            for each in (workload.objects, candidate.undone)
        )
        if now & own and before and not before & own:
            reason = f"it sent {path} to {workload.ref.name}, and away from {min(before).name}"
            return hint(Weight.VALUE, reason, next(iter(failure.symptom.errors), None))
    return None


def _injected_variable(failure: Failure, candidate: Candidate) -> Evidence | None:
    """A new Service gives every pod in its namespace variables such as NAME_PORT=tcp://IP:PORT."""
    delta, said = candidate.delta, failure.symptom.said
    if delta.ref.kind != "Service" or delta.path or delta.old is not None:
        return None
    variable = f"{delta.ref.name.upper().replace('-', '_')}_PORT"
    values = [f"tcp://{ip}" for ip in list_at(failure.workload.objects.get(delta.ref), "spec", "clusterIPs")]
    if not (mentions(said, variable) or any(value in said for value in values)):
        return None
    remedy = f"Set {variable} in the container, set enableServiceLinks to false, or rename the Service."
    found = hint(Weight.VALUE, f"Kubernetes now sets {variable} in every new pod", failure.symptom.errors[0])
    return replace(found, obstacle=remedy)


_HINTS: tuple[Callable[[Failure, Candidate], Evidence | None], ...] = (
    *(
        _new_program,
        _less_memory,
        _larger_setting,
        _shorter_wait,
        _less_cpu,
        _moved_files,
        _port_clash,
        _hardened,
        _lost_access,
    ),
    *(
        _new_address,
        _encryption,
        _name_resolution,
        _moved_server,
        _changed_callee,
        _rerouted,
        left_behind,
        _injected_variable,
        probes.too_little_time,
        probes.moved_listener,
    ),
)


def hints_for(failure: Failure, candidate: Candidate) -> list[Evidence]:
    if candidate.opaque and is_version(candidate.delta):
        return [hint(Weight.RELEASE, "another version of a chart or a base can change anything in it")]
    found = [each for rule in _HINTS if (each := rule(failure, candidate))]
    gone, brought = candidate.addresses
    # An address is judged by where it leads, and not by its words, which every network error repeats.
    is_about_address = bool(gone or brought) and NO_CONNECTION.search(failure.symptom.said)
    if not is_about_address and (named := named_by_error(failure, candidate)):
        found.append(named)
    return found
