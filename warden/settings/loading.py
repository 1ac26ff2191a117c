"""Loads the settings: from warden.yaml, then the environment, then flags. Each later one wins.

Unknown keys are refused, so that a typo can't silently leave a default in force.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from platformdirs import user_data_path
from pydantic import ValidationError, field_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError

from warden.common.settings_files import first_problem, read_mapping
from warden.domain.errors import BadInput
from warden.policy.diffs import Limits
from warden.redaction import use_patterns
from warden.settings.auth import AuthSettings, IntakeSettings
from warden.settings.engines import BudgetSettings, EngineSettings
from warden.settings.estates import EstateSettings, PullRequestSettings, VerificationSettings
from warden.settings.forges import ForgeSettings
from warden.settings.notify import NotifySettings, TelemetrySettings
from warden.settings.service import LedgerSettings, RedactionSettings, ServiceSettings
from warden.settings.storage import PubSubSettings, StoreSettings

_FILE_KEYS = ("kubeconfig", "snapshot", "manifests", "repo")
_CLUSTER_KEYS = ("kubeconfig", "context", "snapshot", "aks")


class Settings(EngineSettings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="WARDEN_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    manifests: Path | None = None
    forge: ForgeSettings | None = None
    limits: Limits = Limits()
    pull_requests: PullRequestSettings = PullRequestSettings()
    verification: VerificationSettings = VerificationSettings()
    budget: BudgetSettings = BudgetSettings()
    service: ServiceSettings = ServiceSettings()
    store: StoreSettings = StoreSettings()
    ledger: LedgerSettings = LedgerSettings()
    pubsub: PubSubSettings = PubSubSettings()
    auth: AuthSettings = AuthSettings()
    intake: IntakeSettings = IntakeSettings()
    notify: NotifySettings = NotifySettings()
    telemetry: TelemetrySettings = TelemetrySettings()
    redaction: RedactionSettings = RedactionSettings()
    estates: tuple[EstateSettings, ...] = ()

    @field_validator("estates")
    @classmethod
    def _named_apart(cls, estates: tuple[EstateSettings, ...]) -> tuple[EstateSettings, ...]:
        if len({estate.name for estate in estates}) != len(estates):
            raise ValueError("two estates have the same `name`. Give each its own")
        return estates

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings


def home() -> Path:
    return _with_home(os.environ.get("WARDEN_HOME") or str(user_data_path("warden")))


def load_settings(
    file: Path | None, *, source: dict[str, Any] | None = None, engine: Mapping[str, Any] | None = None
) -> Settings:
    """`source` and `engine` are the flags that were given."""
    file = file or (Path("warden.yaml") if Path("warden.yaml").exists() else None)
    stored = _with_resolved_paths(read_mapping(file), file.parent) if file else {}
    # Not a field, since images often set WARDEN_VERSION to the program's own.
    if str(stored.pop("version", 1)) != "1":
        raise BadInput(f"{file}: this Warden reads `version: 1`. Correct it, or upgrade Warden.")
    where = f"{file} or a WARDEN_ variable" if file else "A WARDEN_ variable"
    # BaseSettings would take a key such as _env_file as an option of its own.
    if private := next((key for key in stored if key.startswith("_")), None):
        raise BadInput(f"{file}: `{private}` is not a setting. Remove it.")
    try:
        settings = Settings(**stored)
    except ValidationError as error:
        raise first_problem(error, Settings, where) from None
    except SettingsError as error:
        raise BadInput(f"{where} is malformed: {error}. Correct it.") from None
    try:
        chosen = EngineSettings(**engine or {}).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise first_problem(error, EngineSettings, "The engine flags") from None
    use_patterns(settings.redaction.patterns)  # here, so that no command can forget them
    estates = _with_flags(settings.estates, source) if source else settings.estates
    return settings.model_copy(update={**chosen, "estates": estates})


def _with_flags(estates: tuple[EstateSettings, ...], flags: dict[str, Any]) -> tuple[EstateSettings, ...]:
    """Applies flags such as --repo and --kubeconfig to the estates.

    They adjust the estate that --estate names, or the only one. With none in the settings, or with several
    and --repo, they describe a new one. Otherwise they may only say how to reach a cluster that all the
    estates share.
    """
    names, flags = ", ".join(each.name for each in estates) or "none", dict(flags)
    if name := flags.pop("estate", None):
        estates = tuple(each for each in estates if each.name == name)
        if not estates:
            raise BadInput(f"There is no estate {name}. The settings have: {names}.")
    elif len(estates) > 1 and "repo" not in flags:
        clusters = {(each.cluster, *(repr(getattr(each, key)) for key in _CLUSTER_KEYS)) for each in estates}
        if len(clusters) > 1 or flags.keys() - _CLUSTER_KEYS:
            raise BadInput(f"The flags don't say which estate they adjust. Add --estate with one of {names}.")
        return tuple(_adjusted(each.model_dump(exclude_unset=True), flags) for each in estates)
    base = estates[0].model_dump(exclude_unset=True) if len(estates) == 1 else {}
    return (_adjusted(base, flags),)


def _adjusted(base: dict[str, Any], flags: dict[str, Any]) -> EstateSettings:
    """One estate with the flags applied. A flag also drops the settings that it takes the place of."""
    if "repo" in flags and os.path.realpath(flags["repo"]) != os.path.realpath(base.get("repo", "/")):
        base = {
            key: value
            for key, value in base.items()
            if key in (*_CLUSTER_KEYS, "namespaces", "cluster", "limits")
        }
    if "kubeconfig" in flags or "snapshot" in flags:
        base = {key: value for key, value in base.items() if key not in _CLUSTER_KEYS}
    if flags.keys() & {"path", "values", "release", "environment"}:
        base = {key: value for key, value in base.items() if key != "sources"}
    if "repo" not in base | flags:
        raise BadInput("No repository is given. Add --repo, or describe one estate in warden.yaml.")
    try:
        return EstateSettings(**base | flags)
    except ValidationError as error:
        raise first_problem(error, EstateSettings, "The source flags") from None


def _with_resolved_paths(value: Any, folder: Path, key: str = "", depth: int = 0) -> Any:
    """Makes the file's paths relative to its own folder, and drops the keys that were left empty."""
    if depth > 6 or key == "patterns":  # an expression may start with `file:` too
        return value
    if isinstance(value, dict):
        if key == "forge" and value.get("kind") == "local" and isinstance(value.get("repository"), str):
            value = value | {"repository": _with_resolved_paths(value["repository"], folder, "repo")}
        return {
            name: _with_resolved_paths(item, folder, name, depth + 1)
            for name, item in value.items()
            if item is not None
        }
    if isinstance(value, list):
        return [_with_resolved_paths(item, folder, "", depth + 1) for item in value]
    if isinstance(value, str) and (in_file := re.fullmatch(r"\s*file:(?!//)\s*(\S.*)", value)):
        return f"file:{folder / _with_home(in_file[1])}"
    is_path = (
        key in _FILE_KEYS and isinstance(value, str) and value and not re.match(r"\w+://|[\w.-]+@", value)
    )
    return str(folder / _with_home(value)) if is_path else value


def _with_home(path: str) -> Path:
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise BadInput(f"{path} names a home folder that doesn't exist. Write the whole path.") from None
