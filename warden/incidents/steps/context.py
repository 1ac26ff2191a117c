"""What a step is given: its incident, the fleet's services, and a way to run an agent behind the gate.

The context also adds up what those runs use. A step that raises has still spent its tokens, so the total
can't be part of a step's result.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

from warden.agents.engines.failures import failed
from warden.agents.engines.meter import Meter
from warden.agents.engines.protocol import Engine
from warden.agents.runtime import run_agent
from warden.agents.task import Answer, Task
from warden.domain.consequences import Consequence
from warden.domain.deployers import GITOPS_KINDS
from warden.domain.errors import Declined, Failure
from warden.domain.evidence import Citation
from warden.domain.incidents import Incident, Usage
from warden.domain.patches import Patch
from warden.incidents.fleet import Fleet
from warden.incidents.pull_requests.writer import ForgeWriter
from warden.investigation.estate import Estate
from warden.ledger import actors
from warden.policy.consequences import consequence_of
from warden.policy.gate import Gate, Verdict

_MAX_FLAGGED = 10


@dataclass
class GateDecisions:
    """The latest gate's verdicts. An agent may hold this, since it reaches no outside system."""

    verdicts: Sequence[Verdict] = ()

    def consequence(self, patch: Patch) -> Consequence:
        """The patch's consequence as the gate judged it, or worked out now if the gate never did."""
        judged = (
            v.consequence for v in self.verdicts if v.consequence and v.write["patch"]["id"] == patch.id
        )
        return next(judged, None) or consequence_of(patch)


@dataclass
class StepContext:
    fleet: Fleet
    estate: Estate
    engine: Engine
    incident: Incident
    renew_lease: Callable[[], None]
    used: Usage = field(default_factory=Usage)
    flagged: list[Citation] = field(default_factory=list)
    decisions: GateDecisions = field(default_factory=GateDecisions)

    @property
    def may_fall_back(self) -> bool:
        return bool(self.fleet.fallback and not self.incident.fallback)

    @property
    def writer(self) -> ForgeWriter:
        return self.fleet.writer(self.incident)

    def with_usage(self, incident: Incident, seconds: float = 0) -> Incident:
        """The incident with this step's usage added, and any text that was flagged as an instruction."""
        usage = self.incident.usage + self.used + Usage(seconds=seconds)
        return replace(incident, usage=usage, flagged=(*self.incident.flagged, *self.flagged))

    def run(
        self,
        agent: str,
        task: Task[Answer],
        namespaces: Collection[str] | None,
        confirm_write: Callable[[Patch], None] = lambda _: None,
    ) -> Answer:
        """Raises if the agent ends with no answer. The gate calls `confirm_write` before it allows one."""
        fleet = self.fleet
        meter = self._meter(agent) if self.engine.is_metered else None
        gate = self._gate(namespaces, task.patches, confirm_write, meter, task.deployers)
        try:
            run_agent(self.estate.rules.manifests[agent], self.engine, gate, task, fleet.show_prompt, meter)
        finally:
            denials = [verdict for verdict in gate.verdicts if verdict.call is None]
            self.used += Usage(tool_calls=len(gate.verdicts), denials=len(denials))
            self.used += meter.used if meter else Usage()
            self._flag(task.flagged)
        if (answer := task.answer()) is not None:
            return answer
        if denials:
            # A refusal of the patch itself tells people more than a refusal of some other call.
            of_the_patch = [each for each in denials if each.rule in ("diff", "consequence", "undo")]
            raise _refusal(agent, (of_the_patch or denials)[0])
        raise failed(self.engine.name, Failure.NO_RESULT, f"the {agent} stopped without a result")

    def permit(self, agent: str, tool: str, patch: Patch, confirm_write: Callable[[Patch], None]) -> None:
        """Returns only if the gate allows a write that code makes in the agent's name, with no engine."""
        gate = self._gate((), {patch.id: patch}, confirm_write, None)
        verdict = gate.decide(agent, tool, {"patch": patch.id})
        self.used += Usage(tool_calls=1, denials=int(verdict.call is None))
        if verdict.call is None:
            raise gate.stopped or _refusal(agent, verdict)

    def _gate(
        self,
        namespaces: Collection[str] | None,
        patches: Mapping[str, Patch],
        confirm_write: Callable[[Patch], None],
        meter: Meter | None,
        deployers: Collection[str] = (),
    ) -> Gate:
        fleet, subject = self.fleet, self.incident.workload

        def confirm(patch: Patch) -> None:
            confirm_write(patch)
            self.renew_lease()
            fleet.watch.before_write(fleet, self.incident)

        gate = Gate(
            self.estate.rules,
            fleet.ledger,
            incident=self.incident.id,
            estate=self.estate.name,
            is_halted=lambda: fleet.halts() is not None,
            namespaces=namespaces,
            deployer=str(subject) if subject and subject.kind in GITOPS_KINDS else None,
            readable=deployers,
            patches=patches,
            confirm_write=confirm,
            allowances=fleet.budget.allowances(self.incident, fleet.store, fleet.clock()) if meter else (),
            spent=lambda: meter.used if meter else Usage(),
        )
        self.decisions.verdicts = gate.verdicts
        return gate

    def _meter(self, agent: str) -> Meter:
        model = self.engine.model_name(agent)
        return Meter(
            ledger=self.fleet.ledger,
            incident=self.incident.id,
            agent=agent,
            engine=self.engine.name,
            model=model,
            price=self.fleet.prices.get(model),
        )

    def _flag(self, citations: Iterable[Citation]) -> None:
        for citation in citations:
            known = (*self.incident.flagged, *self.flagged)
            if len(known) < _MAX_FLAGGED and not any(
                citation.quote in each.quote or each.quote in citation.quote for each in known
            ):
                self.fleet.ledger.append(
                    self.incident.id, actor=actors.FLEET, kind="flag", body=asdict(citation)
                )
                self.flagged.append(citation)


def _refusal(agent: str, denial: Verdict) -> Declined:
    return Declined(f"The gate refused the {agent}: {denial.reason.rstrip('.')}.")
