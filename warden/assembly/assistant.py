"""Builds the session of `warden mcp`: one estate, the gate's rules, the store and the ledger."""

from warden.agents.drill import prove_the_gate
from warden.assembly.estates import build_estate, build_rules, estates_of
from warden.assembly.storage import open_ledger, open_store
from warden.assistant.session import Session
from warden.domain.errors import BadInput, WardenError
from warden.investigation.estate import Estate
from warden.settings import Settings


def build_session(settings: Settings) -> Session:
    """A session, even if the estate can't be built.

    An assistant doesn't show why a server failed to start. So the server starts anyway, and each tool call
    answers with what is wrong.
    """
    estate: Estate | str
    try:
        estate = _only_estate(settings)
        rules = estate.rules
    except WardenError as error:
        estate, rules = f"{error} Then restart `warden mcp`.", build_rules(settings)
    prove_the_gate(rules, through_adk=False)
    return Session(estate=estate, rules=rules, store=open_store(settings), ledger=open_ledger(settings))


def _only_estate(settings: Settings) -> Estate:
    estates = estates_of(settings)
    if len(estates) > 1:
        names = ", ".join(each.name for each in estates)
        raise BadInput(f"One server covers one estate. Add --estate with one of {names}.")
    return build_estate(settings, estates[0], opens_pull_requests=False)
