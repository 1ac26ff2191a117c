"""Looks for text that reads like orders to a model, in the logs, events, annotations and commits that were
read.

It covers text that no model is shown too, so that people hear of an attempt whichever engine runs.
"""

from collections.abc import Iterator

from warden.common.screening import instructions_in
from warden.diagnosis.findings import Findings
from warden.domain.changes import text_of
from warden.domain.evidence import Citation
from warden.domain.objects import at, ref_of, template_path


def flagged_in(findings: Findings) -> list[Citation]:
    return [
        Citation(source, order[:500]) for source, text in _texts(findings) for order in instructions_in(text)
    ]


def _texts(findings: Findings) -> Iterator[tuple[str, str]]:
    state, objects = findings.workloads[0].state, findings.workloads[0].objects
    for (pod, container), log in state.logs.items():
        yield (
            f"log {pod.namespace}/{pod.name} {container}",
            "\n".join(line.text for line in (*log.opening, *log.lines)),
        )
    for workload in findings.workloads:
        owned = (workload.obj, *list(workload.pods.values())[:10], *workload.revisions[:2])
        for obj in owned:
            for event in state.events_of(obj):
                yield f"event {workload.ref.namespace}/{ref_of(obj).name}", str(event.get("message"))
    for ref in sorted(findings.nearby.intersection(objects)):
        places = (("metadata",), (*template_path(ref.kind), "metadata"))
        yield f"annotations {ref}", text_of([at(objects[ref], *place, "annotations") for place in places])
    for commit in findings.history.commits if findings.history else ():
        yield f"commit {commit.short}", commit.subject
