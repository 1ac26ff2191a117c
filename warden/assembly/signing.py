"""Chooses the key that signs the ledger's checkpoints, and the keys that a verification trusts."""

import logging
from collections.abc import Callable
from datetime import timedelta

from warden.assembly.secrets import secret
from warden.domain.errors import BadInput
from warden.ledger.actors import service
from warden.ledger.checkpoints import CheckpointSigner
from warden.ledger.keys import SigningKey, key_in, public_keys
from warden.oversight.ledger_maintenance import LedgerMaintenance
from warden.settings import Settings, home
from warden.store.chains import Chains

UNSIGNED = (
    "Nothing in the ledger is being signed, so a cut tail or a deleted incident won't show. "
    "Set `ledger.signing_key`."
)


def signing_key(settings: Settings, *, may_create: bool = True) -> Callable[[], SigningKey] | None:
    """The configured key, or else with SQLite one that is kept in Warden's home.

    With Firestore no key is generated, since each replica would make its own and then lose it.
    """
    if ref := settings.ledger.signing_key:
        pem = secret(ref, "ledger.signing_key")
        return lambda: SigningKey(pem(), "`ledger.signing_key`")
    path = home() / "ledger.key"
    if settings.store.kind == "sqlite" and (may_create or path.exists()):
        return lambda: key_in(path)
    return None


def retired_keys(settings: Settings) -> list[str]:
    pem = settings.ledger.retired_keys
    return public_keys(pem, "`ledger.retired_keys`") if pem else []


def trusted_keys(settings: Settings) -> list[str]:
    key = signing_key(settings, may_create=False)
    return list(dict.fromkeys([*([key().public] if key else []), *retired_keys(settings)]))


def build_signer(settings: Settings, chains: Chains, name: str) -> CheckpointSigner | None:
    """`name` is the service that signs."""
    if (key := signing_key(settings)) is None:
        return None
    key()  # a bad key stops the start, and not the first checkpoint
    return CheckpointSigner(chains=chains, key=key, actor=service(name))


def build_ledger_maintenance(settings: Settings, chains: Chains) -> LedgerMaintenance | None:
    days = settings.ledger.retention_days
    if days and not signing_key(settings):
        raise BadInput("`ledger.retention_days` needs a key to sign its removals. Set `ledger.signing_key`.")
    if (signer := build_signer(settings, chains, "sweep")) is None:
        logging.getLogger(__name__).warning(UNSIGNED)
        return None
    retention = timedelta(days=days) if days else None
    return LedgerMaintenance(signer=signer, retention=retention, retired_keys=retired_keys(settings))
