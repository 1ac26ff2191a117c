"""What every estate shares: the secrets, the ledger's key and the model."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

from pydantic import TypeAdapter, ValidationError

from warden.agents.engines.rules import RulesEngine
from warden.assembly.auth import build_checks
from warden.assembly.engines import build_engine, build_prices
from warden.assembly.secrets import secret
from warden.assembly.signing import retired_keys, signing_key
from warden.common.text import some
from warden.domain.errors import ModelError
from warden.secrets.errors import SecretError
from warden.settings import Settings, home
from warden.settings.estates import EstateSettings
from warden.settings.fields import SecretRef
from warden.setup.doctor.checks import Finding, failed, of_error, passed, unchecked

_REFERENCE: TypeAdapter[str] = TypeAdapter(SecretRef)


def secrets(settings: Settings) -> Iterator[Finding]:
    references = dict(_references(settings.model_dump(exclude={"redaction"}), ""))
    unresolved = []
    for name, reference in references.items():
        try:
            secret(reference, name)
        except SecretError as error:
            unresolved.append(of_error(error, "failed"))
    yield from unresolved
    if not unresolved:
        build_checks(settings.auth)  # as `serve` does, which refuses a token that has two owners
    yield passed(f"Each reference resolves: {some(list(references))}." if references else "None is set.")


def _references(value: Any, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _references(item, f"{name}.{key}" if name else str(key))
    elif isinstance(value, str) and not name.endswith(".repo"):  # which may be a file: URL
        try:
            yield name, _REFERENCE.validate_python(value)
        except ValidationError:
            return


def estates(every: Sequence[EstateSettings]) -> Iterator[Finding]:
    is_clear = True
    for one, other in combinations(every, 2):
        is_apart = one.cluster and other.cluster and one.cluster != other.cluster
        shared = [name for name in one.namespaces if name in other.namespaces]
        if not is_apart and (shared or not (one.namespaces and other.namespaces)):
            is_clear = False
            yield failed(
                f"{one.name} and {other.name} both cover {some(shared) or 'the same namespaces'}, "
                "so each would take the other's alerts too.",
                "In one cluster, make them one estate with `sources`. In two, give each its `cluster`.",
            )
    if is_clear:
        yield passed("No two estates cover one namespace of one cluster.")


def ledger_key(settings: Settings) -> Iterator[Finding]:
    retired_keys(settings)
    if key := signing_key(settings, may_create=False):
        yield passed(f"Checkpoints are signed by the key that begins {key().public[:12]}.")
    elif settings.store.kind == "sqlite":
        yield unchecked(
            f"There is no key yet. Warden makes {home() / 'ledger.key'} when it first signs.",
            "Run this again after `warden serve`, or set `ledger.signing_key`.",
        )
    else:
        yield failed("Nothing signs the ledger, so a cut tail won't show.", "Set `ledger.signing_key`.")


def model(settings: Settings, *, may_call: bool) -> Iterator[Finding]:
    engine = build_engine(settings)
    if isinstance(engine, RulesEngine):
        yield passed("The rules engine needs no model, so none was called.")
        return
    build_prices(settings, engine)
    if not may_call:
        yield unchecked("The model wasn't called.", "Leave out --skip-model. It costs a few tokens.")
        return
    from warden.agents.engines.probe import probe

    for name, agent in {engine.model_name(agent): agent for agent in settings.models.model_dump()}.items():
        try:
            answer = probe(engine, agent)
        except ModelError as error:
            yield of_error(error, "failed")
            continue
        cost = f"That cost {answer.tokens or 'an unreported number of'} tokens."
        if answer.called_the_tool:
            yield passed(f"{name} answered one request, and called its tool. {cost}")
        else:
            how = "Check that the model and its server support tool calls."
            yield unchecked(f"{name} answered, but didn't call the tool as it was asked to. {cost}", how)
