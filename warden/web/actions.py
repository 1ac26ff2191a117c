"""The routes with which an operator changes something, such as a halt or an acknowledgement.

No route here checks a role. The middleware has already refused any write from a viewer or from another site.
"""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from warden.assembly.service import Service
from warden.assembly.signing import trusted_keys
from warden.auth.people import Person
from warden.common.text import printable
from warden.domain.beliefs import Standing
from warden.domain.errors import HaltUnseen, StorageError
from warden.oversight import switch
from warden.oversight.acknowledgements import LONGEST_NOTE
from warden.oversight.ledger_check import check_ledger
from warden.store.marks import Halt, Verified
from warden.web.refusals import refusing_with
from warden.web.views.attention import Acknowledged, acknowledge_item


async def _person(request: Request) -> Person:
    person: Person = request.state.person
    return person


def _not_blank(reason: str) -> str:
    if not (reason := printable(reason).strip()):
        raise ValueError("it must say why")
    return reason


Caller = Annotated[Person, Depends(_person)]
BeliefId = Annotated[str, Path(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$")]
ItemId = Annotated[str, Path(pattern=r"^[0-9a-f]{16}$")]
HaltId = Annotated[str | None, Query(max_length=64, description="The `halt_id` of the halt that you saw.")]


class NoArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reason(NoArguments):
    reason: Annotated[str, Field(max_length=switch.LONGEST_REASON), AfterValidator(_not_blank)]


class Note(NoArguments):
    note: Annotated[str, Field(max_length=LONGEST_NOTE), AfterValidator(_not_blank)]


class SwitchPosition(BaseModel):
    halt: Halt | None
    halt_id: str | None


class ChangedBelief(BaseModel):
    id: str
    standing: Standing


def routes(service: Service) -> APIRouter:
    router, fleet = APIRouter(prefix="/api"), service.fleet

    def existing(belief_id: str) -> str:
        with refusing_with(404):
            fleet.memory.of_belief(belief_id)
        return belief_id

    @router.get("/me")
    async def get_me(person: Caller) -> Person:
        return person

    @router.post("/halt")
    def halt(body: Reason, person: Caller) -> SwitchPosition:
        """Stops every incident at its next tool or model call. 409 if Warden is halted."""
        with suppress(StorageError):  # whichever copy can still be written must get the halt
            if earlier := fleet.halts():
                raise HTTPException(409, f"Warden is already halted, {earlier}.")
        halts = switch.halt(
            lambda: fleet.store, lambda: fleet.ledger, by=person.name, reason=body.reason, now=fleet.clock()
        )
        return SwitchPosition(halt=halts.first, halt_id=halts.id)

    @router.post("/resume")
    def resume(body: NoArguments, person: Caller, halt_id: HaltId = None) -> SwitchPosition:
        """Each incident goes on from its last finished step.

        409 if Warden isn't halted, or `halt_id` isn't the halt's. Only your own halt needs no `halt_id`.
        """
        try:
            lifted = switch.resume(fleet.store, fleet.ledger, by=person.name, seen=halt_id)
        except HaltUnseen as unseen:
            hint = "Read that first." if halt_id else f"To lift that, add `?halt_id={unseen.halt_id}`."
            raise HTTPException(409, f"{unseen} {hint}") from None
        if not lifted:
            raise HTTPException(409, "Warden isn't halted.")
        return SwitchPosition(halt=None, halt_id=None)

    @router.post("/attention/{item_id}/acknowledge")
    def acknowledge(item_id: ItemId, body: Note, person: Caller) -> Acknowledged:
        """It leaves the list until its fault changes. 409 if it has left or changed already."""
        with refusing_with(409):
            return acknowledge_item(service, item_id, by=person.name, note=body.note)

    @router.post("/memory/{belief_id}/confirm")
    def confirm_belief(belief_id: BeliefId, body: NoArguments, person: Caller) -> ChangedBelief:
        """Answers with its new id. The earlier one still names it. 409 if it is confirmed or revoked."""
        with refusing_with(409):
            new = fleet.memory.confirm(existing(belief_id), person=person.name, now=fleet.clock())
        return ChangedBelief(id=new.id, standing=new.standing)

    @router.post("/memory/{belief_id}/revoke")
    def revoke_belief(belief_id: BeliefId, body: Reason, person: Caller) -> ChangedBelief:
        """The next sweep takes back what leaned on it. 409 if it is revoked."""
        with refusing_with(409):
            revoked = fleet.memory.revoke(existing(belief_id), person=person.name, reason=body.reason)
        return ChangedBelief(id=belief_id, standing=revoked.standing)

    @router.post("/ledger/verify")
    def verify_ledger(body: NoArguments, person: Caller) -> Verified:
        """Recomputes every chain and signature. A broken ledger is 200 with a `fault`. 409 while one runs."""
        with refusing_with(409):
            return check_ledger(fleet, trusted_keys(service.settings), by=person.name)

    return router
