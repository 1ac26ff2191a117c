"""Builds the fleet: every estate, with the engine, the store and the ledger that they share.

Before it returns, it sends a forbidden call through the gate. So no command runs with a gate that doesn't
deny.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from warden.assembly.engines import build_engine, build_fallback, build_prices
from warden.assembly.estates import build_estate, estates_of, naming_estate_in_errors
from warden.assembly.storage import open_ledger, open_store
from warden.incidents.budget import Budget
from warden.ledger.chain import Entry
from warden.settings import Settings

if TYPE_CHECKING:
    from warden.incidents.fleet import Fleet


def build_fleet(
    settings: Settings,
    *,
    opens_pull_requests: bool,
    only_for_namespaces: bool = False,
    observe: Callable[[Entry], None] = lambda _: None,
) -> "Fleet":
    """With `only_for_namespaces`, an estate that lists none opens no pull requests."""
    estates = {}
    for each in estates_of(settings):
        with naming_estate_in_errors(each.name, among=len(settings.estates)):
            may_open = opens_pull_requests and bool(each.namespaces or not only_for_namespaces)
            estates[each.name] = build_estate(settings, each, may_open)
    from warden.agents.drill import prove_the_gate
    from warden.incidents.fleet import Fleet
    from warden.oversight import sentinel

    engine = build_engine(settings)
    fleet = Fleet(
        estates=estates,
        engine=engine,
        fallback=build_fallback(settings, engine),
        prices=build_prices(settings, engine),
        store=open_store(settings),
        ledger=open_ledger(settings, observe),
        budget=Budget(**settings.budget.model_dump()),
        watch=sentinel,
    )
    for each_engine in filter(None, (fleet.engine, fleet.fallback)):
        prove_the_gate(next(iter(estates.values())).rules, through_adk=each_engine.is_metered)
    return fleet
