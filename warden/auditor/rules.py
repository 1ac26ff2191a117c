"""Checks that an agent was allowed only the tools that it may have.

There are two tests. The tool must be in the agent's manifest, as the ledger recorded it at the time. It must
also be within `BOUNDARY`, which is fixed here, so that a widened manifest doesn't pass.
"""

from dataclasses import dataclass
from functools import lru_cache

from warden.auditor.fields import Fields, parse
from warden.auditor.findings import AuditResult, Broken, Check, Fault, cut
from warden.auditor.scratch import Scratch
from warden.auditor.sizes import Size

# No recorded manifest can widen this. Nobody holds delete_workload or scale_workload.
BOUNDARY = {
    "assistant": {
        *("investigate", "what_changed", "preview_fix", "list_incidents", "read_incident"),
        *("read_events", "read_logs", "search_logs", "read_object", "read_rollout_history"),
        *("read_commits", "read_diff", "read_metric"),
    },
    "triage": {"accept_alert", "dismiss_alert"},
    "diagnostician": {
        "inspect_workload",
        "read_events",
        "read_logs",
        "search_logs",
        "read_object",
        "read_rollout_history",
        "read_commits",
        "read_diff",
        "read_metric",
        "report_diagnosis",
    },
    "remediator": {"locate_source", "preview_patch", "propose_pull_request"},
    "verifier": {"read_health", "propose_revert"},
}
WRITES = frozenset({"propose_pull_request", "propose_revert"})
USUAL_LIMITS = Size(files=3, lines=12, bytes=4096)


@dataclass(frozen=True)
class Rules:
    tools: dict[str, list[str]]
    limits: Size
    writes: frozenset[str]

    @classmethod
    def read(cls, text: Fields) -> "Rules":
        text.expect_format("warden-rules")
        manifests, limits = text.child("manifests"), text.child("limits")
        return cls(
            tools={agent: manifests.child(agent).texts("tools") for agent in manifests.values},
            limits=Size(limits.number("files"), limits.number("lines"), limits.number("bytes")),
            writes=WRITES.union(text.texts("writes")),
        )

    def check_grant(self, agent: str, tool: str) -> None:
        allowed = f"the {cut(agent)} was allowed {cut(tool)}"
        if tool not in BOUNDARY.get(agent, ()):
            raise Broken(Check.BOUNDARY, f"{allowed}, which is outside the boundary")
        if tool not in self.tools.get(agent, ()):
            raise Broken(Check.MANIFEST, f"{allowed}, which its manifest doesn't list")


class Rulebook:
    def __init__(self, scratch: Scratch, findings: AuditResult) -> None:
        self._scratch, self._findings = scratch, findings
        self.named = lru_cache(maxsize=4)(self._load)

    def add(self, line: Fields, number: int) -> None:
        try:
            rules = Rules.read(line.unsealed())
        except Broken as broken:
            # The audit goes on, so that the entries which leaned on them are named.
            reason = f"a set of rules: {broken.reason}"
            self._findings.add(Fault(check=broken.check, reason=reason, line=number))
            return
        self._scratch.note("rules", line.text("hash"), line.text("text"))
        if rules.limits.excess_over(USUAL_LIMITS):
            self._findings.gaps["Sets of rules with limits wider than the defaults, taken as recorded"] += 1

    def _load(self, digest: str) -> Rules:
        if (text := self._scratch.read("rules", digest)) is None:
            raise Broken(Check.RULES, "the rules that it names are missing or damaged")
        return Rules.read(parse(text))
