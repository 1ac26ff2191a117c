"""Guards against the two ways in which "it worked before this change" can mislead.

First, something outside may have broken while the old pods looked well. If a database's password was rotated,
old pods keep their connections and only new pods fail, whatever the rollout changed. So where an error is
about a call, a change is blamed only if it could affect that call.

Second, something else may have begun at the same time, such as a surge of requests.
"""

import re
from datetime import timedelta
from typing import NamedTuple

from warden.diagnosis.candidates import Candidate
from warden.diagnosis.coupling import amounts
from warden.diagnosis.evidence.facts import Failure, is_out_of_memory
from warden.diagnosis.evidence.reach import Reach
from warden.diagnosis.evidence.resource_hints import shortens_a_wait
from warden.diagnosis.graph.configuration import names_a_secret, uses_secrets
from warden.diagnosis.graph.walk import downstream
from warden.diagnosis.logs.wording import CREDENTIAL, DNS, EXHAUSTED, FORBIDDEN, NETWORK, TIMEOUT, as_words
from warden.diagnosis.symptoms import Kind
from warden.domain.changes import text_of
from warden.domain.evidence import Citation

_LOCAL = re.compile(r"\b127\.0\.0\.1\b|\blocalhost\b|::1\b")
_IDENTITY = {
    "user",
    "username",
    "password",
    "pass",
    "secret",
    "token",
    "key",
    "auth",
    "requirepass",
    "role",
    "hba",
}
_TRANSPORT = {"ssl", "sslmode", "tls", "proxy", "cert", "ca", "resolver"}
_ENOUGH_REQUESTS = 5


class Rival(NamedTuple):
    """Another possible cause, which is no change in git and began with the failure."""

    sentence: str
    citation: Citation


def points_outward(failure: Failure) -> str | None:
    """What the error is about, if that is a dependency or a credential, which can fail with no change."""
    workload, symptom = failure.workload, failure.symptom
    said = symptom.error_text
    if symptom.kind is Kind.INIT and not said:
        said = "".join(
            event.message for event in workload.logs.get((symptom.pods[0], str(symptom.container)), [])[-1:]
        )
    if CREDENTIAL.search(said) or FORBIDDEN.search(said):
        return "a refused credential"
    if EXHAUSTED.search(said):
        return "an exhausted dependency"
    named = [each for each in workload.addresses_in(said) if not each.is_local]
    if symptom.kind is Kind.INIT and named:
        return f"a call to {named[0]}"
    # A supervisor's timeout is about its own worker.
    if not named and any(event.is_kill for event in symptom.events):
        return None
    # A program that falls back on localhost has lost a setting, and no dependency is to blame.
    if NETWORK.search(said) and not (_LOCAL.search(said) and not named):
        return f"a call to {named[0]}" if named else "a call that fails"
    return None


def touches_the_edge(failure: Failure, candidate: Candidate, reach: Reach) -> bool:
    """Whether the change could itself cause the failed call that the error is about."""
    said, delta = failure.symptom.error_text, candidate.delta
    named = {each.service or each.host for each in failure.workload.addresses_in(said)}
    is_refusal = CREDENTIAL.search(said) or FORBIDDEN.search(said)
    if reach is Reach.CALLEE and not _is_on_the_way(failure, candidate):
        return False
    # Any restart makes a server pick up a rotated password. So for a refused credential, the server's change
    # must itself be about access, which is checked below.
    if reach is Reach.CALLEE and not CREDENTIAL.search(said):
        return True
    if reach is Reach.EDGE:
        return delta.ref.kind != "Service" or not named or delta.ref in named
    if candidate.container == failure.symptom.container and not candidate.field and delta.old is None:
        # The change added the failing container. It is to blame if what that container calls is up.
        return all(map(failure.workload.can_reach, failure.workload.addresses_in(said)))
    gone, brought = candidate.addresses
    if {each.server for each in gone} != {each.server for each in brought}:
        # If the change only added an address, the error must name that address.
        return bool(gone and not named) or any((e.service or e.host) in named for e in (*gone, *brought))
    words = set(as_words(" ".join(candidate.names)).split())
    pair = amounts(delta)
    if is_refusal:
        is_secret = delta.is_hidden or any(
            names_a_secret(side, delta.path) for side in (delta.old, delta.new)
        )
        users = [re.findall(r"://([^/@\s]*)@", text_of(side)) for side in (delta.old, delta.new)]
        return is_secret or bool(words & _IDENTITY) or users[0] != users[1]
    if EXHAUSTED.search(said):
        return bool(candidate.configures and pair and pair[1] >= 2 * pair[0])
    if candidate.is_field("dnsPolicy", "dnsConfig", "hostAliases", "hostNetwork") or words & _TRANSPORT:
        return True
    if any(each.path != other.path for each in gone for other in brought) and re.search(r"(?i)ssl|tls", said):
        return True
    return bool(TIMEOUT.search(said) and not DNS.search(said) and shortens_a_wait(candidate) >= 2)


def _is_on_the_way(failure: Failure, theirs: Candidate) -> bool:
    """Whether the call that fails goes through the workload that changed."""
    workload = failure.workload
    if not (named := workload.addresses_in(failure.symptom.error_text)):
        return not any(each.is_outside for each in workload.addresses)
    if any(each.is_outside for each in named):
        return False
    services = (
        workload.objects[each.service] for each in named if each.service in workload.objects and each.service
    )
    return any(theirs.workload.obj in downstream(service, workload.objects) for service in services)


def has_unseen_inputs(failure: Failure) -> bool:
    """Whether something that git doesn't hold, and Warden can't see, could make it fail."""
    return uses_secrets(failure.workload.obj) or any(each.is_outside for each in failure.workload.addresses)


def rival_cause(failure: Failure) -> Rival | None:
    """Requests or load that are new since the onset, as the log of a caller shows them."""
    timeline = failure.timeline
    is_strain = is_out_of_memory(failure) or any(
        p.search(failure.symptom.error_text) for p in (TIMEOUT, EXHAUSTED)
    )
    for (caller, pod, container), streak in timeline.caller_streaks:
        requests = [e for e in caller.logs[pod, container] if e.status and e.time and not e.is_probe]
        before = [e for e in requests if e.time and e.time < streak.onset]
        first = before[0].time if before else None
        if len(before) < _ENOUGH_REQUESTS or not first or streak.onset - first < 3 * streak.pace:
            continue
        example = next((e for e in streak.failures if e.route in streak.routes), streak.failures[0])
        citation = Citation(f"log {caller.ref.namespace}/{pod} {container}", example.quote)
        if streak.routes and not any(event.route in streak.routes for event in before):
            routes = streak.named_routes
            return Rival(
                f"Requests to {routes} began only with the failure, at {streak.onset:%H:%M:%S} UTC.", citation
            )
        lasted = max(streak.latest - streak.onset, timedelta(seconds=1))
        factor = (len(requests) - len(before)) / len(before) * ((streak.onset - first) / lasted)
        log = caller.state.logs[
            next(key for key in caller.state.logs if (key[0].name, key[1]) == (pod, container))
        ]
        if is_strain and factor >= 4 and not log.opening:
            return Rival(
                f"Requests have come {factor:.0f} times as fast since {streak.onset:%H:%M:%S} UTC.", citation
            )
    return None
