"""The parts of `warden mcp` that aren't the protocol."""

from warden.agents.drill import prove_the_gate
from warden.assembly.estates import build_estate, build_rules, estates_of
from warden.assembly.storage import open_ledger, open_store
from warden.assistant.session import Session
from warden.domain.errors import BadInput, WardenError
from warden.investigation.estate import Estate
from warden.settings import Settings


def build_session(settings: Settings) -> Session:
    """An assistant hides why a server didn't start. So this needs no estate, and each call then says so."""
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
