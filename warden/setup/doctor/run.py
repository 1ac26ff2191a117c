"""Runs every check in order: first what the estates share, and then each estate's own.

Repositories are mirrored into a temporary folder, so that nothing is left in Warden's home.
"""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from warden.assembly.estates import estates_of
from warden.assembly.secrets import secret
from warden.domain.errors import BadInput
from warden.settings import Settings
from warden.settings.fields import SecretRef
from warden.setup.doctor import installation, storage
from warden.setup.doctor.checks import Check, run
from warden.setup.doctor.estate import EstateChecks


def run_checks(
    settings: Settings, *, applier_kubeconfig: Path | None, admin_token: str | None, may_call_model: bool
) -> Iterator[Check]:
    """`admin_token` says where the token is, as env:NAME or file:PATH."""
    estates = estates_of(settings)
    if applier_kubeconfig and len(estates) > 1:
        raise BadInput("An applier belongs to one estate. Add --estate.")
    token = _admin_token(settings, admin_token) if admin_token else None
    # First, so that every secret is known, and masked, before anything else is said.
    yield run("secrets", None, installation.secrets(settings), on_error="failed")
    yield run("store", None, storage.store(settings), on_error="failed")
    yield run("ledger.key", None, installation.ledger_key(settings), on_error="failed")
    yield run("model", None, installation.model(settings, may_call=may_call_model), on_error="failed")
    if len(estates) > 1:
        yield run("estates", None, installation.estates(estates), on_error="failed")
    with tempfile.TemporaryDirectory(prefix="warden-doctor-") as mirrors:
        for estate in estates:
            yield from EstateChecks(
                settings,
                estate,
                mirrors=Path(mirrors),
                applier_kubeconfig=applier_kubeconfig,
                admin_token=token,
            ).checks()


def _admin_token(settings: Settings, reference: str) -> str:
    forges = filter(None, (estate.forge or settings.forge for estate in settings.estates))
    if len({(forge.kind, forge.url) for forge in forges if forge.kind != "local"}) > 1:
        raise BadInput("--admin-token would be sent to more than one forge. Add --estate.")
    try:
        TypeAdapter(SecretRef).validate_python(reference)
    except ValidationError:
        raise BadInput("--admin-token must say where the token is. Write env:NAME or file:PATH.") from None
    if not re.fullmatch(r"[!-~]+", token := secret(reference, "--admin-token")()):
        raise BadInput("--admin-token refers to more than a token. Leave only the token there.")
    return token
