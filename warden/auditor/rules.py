"""What an agent may do: the boundary, restated here, and the rules that the ledger itself recorded."""

from dataclasses import dataclass
from functools import lru_cache

from warden.auditor.fields import Fields, parse
from warden.auditor.findings import Broken, Check, Fault, Findings, cut
from warden.auditor.notebook import Notebook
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
    def __init__(self, notebook: Notebook, findings: Findings) -> None:
        self._notebook, self._findings = notebook, findings
        self.named = lru_cache(maxsize=4)(self._load)

    def add(self, line: Fields, number: int) -> None:
        try:
            rules = Rules.read(line.unsealed())
        except Broken as broken:
            # The audit goes on, so that the entries which leaned on them are named.
            reason = f"a set of rules: {broken.reason}"
            self._findings.add(Fault(check=broken.check, reason=reason, line=number))
            return
        self._notebook.note("rules", line.text("hash"), line.text("text"))
        if rules.limits.excess_over(USUAL_LIMITS):
            self._findings.gaps["Sets of rules with limits wider than the defaults, taken as recorded"] += 1

    def _load(self, digest: str) -> Rules:
        if (text := self._notebook.read("rules", digest)) is None:
            raise Broken(Check.RULES, "the rules that it names are missing or damaged")
        return Rules.read(parse(text))
