"""The flags that several commands share, and `settings_from`, which lays them over warden.yaml.

Most flags can also be given as a variable, such as WARDEN_REPO for --repo.
"""

import os
from collections.abc import Callable, Mapping
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
from click.core import ParameterSource

if TYPE_CHECKING:
    from warden.settings import Settings

Command = TypeVar("Command", bound=Callable[..., None])
FILE = click.Path(path_type=Path, readable=False)
ENGINES = click.Choice(["rules", "gemini", "openai"])
_ENGINE_KEYS = ("engine", "model", "model_url")
_VARIABLES: set[str] = set()  # those that stand for a flag of any command


def _all(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _option(flag: str, *names: str, **settings: Any) -> Callable[[Any], Any]:
    variable = f"WARDEN_{flag[2:].upper()}"
    _VARIABLES.add(variable)
    return click.option(flag, *names, envvar=variable, **settings)


as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print JSON, and nothing else, to standard output."
)
config = _option(
    "--config", type=FILE, metavar="FILE", help="The settings. Default: ./warden.yaml, if it exists."
)
port = click.option(
    "--port",
    default=8080,
    envvar="PORT",
    show_default=True,
    show_envvar=True,
    type=click.IntRange(0, 65535),
    help="0 picks a free one.",
)
cluster = _all(
    _option(
        "--kubeconfig", type=FILE, metavar="FILE", help="A reader's credential. Default: as kubectl finds it."
    ),
    _option("--context", metavar="NAME", help="The kubeconfig's context."),
)
namespaces = _option(
    "--namespace", "namespaces", multiple=True, metavar="NS", help="A namespace to cover. Repeatable."
)
_branch = _option(
    "--branch", metavar="NAME", help="The branch that is deployed. Default: the repository's HEAD."
)
_folder = _all(
    _option(
        "--path",
        metavar="DIR",
        help="A folder of YAML, a kustomization, a chart or a helmfile. Default: discovered.",
    ),
    _option(
        "--values", multiple=True, metavar="FILE", help="Helm values, from the repository's top. Repeatable."
    ),
    # With no variable: WARDEN_ENVIRONMENT is a name that a deployment may well set for its own ends.
    click.option("--environment", metavar="NAME", help="The helmfile's environment. Default: the best fit."),
)
_estate = _option("--estate", metavar="NAME", help="Only this one of the settings' estates.")
_release = _option("--release", metavar="NAME", help="The Helm release. Default: from the live object.")
layout = _all(_estate, _branch, _folder, _release, config)
source = _all(
    _estate,
    _option("--repo", metavar="DIR|URL", help="The GitOps repository. Only what is committed is read."),
    _branch,
    _folder,
    namespaces,
    _release,
    cluster,
    _option("--snapshot", type=FILE, metavar="FILE", help="Read this snapshot instead of a cluster."),
    config,
)
engine = _all(
    click.option("--engine", type=ENGINES, help="Default: rules, or gemini if a model is set."),
    click.option("--model", metavar="NAME", help="The model's name."),
    click.option("--model-url", metavar="URL", help="The address of the model's API."),
)


def settings_from(flags: Mapping[str, Any]) -> "Settings":
    from warden.cli.variables import unread_variables
    from warden.settings import load_settings

    given = {key: value for key, value in flags.items() if value not in (None, ()) and key != "config"}
    # These two exclude each other, so a flag for one overrides a variable for the other.
    context = click.get_current_context()
    origin = context.get_parameter_source
    for typed, other in permutations(("kubeconfig", "snapshot")):
        if origin(typed) is ParameterSource.COMMANDLINE and origin(other) is ParameterSource.ENVIRONMENT:
            given.pop(other, None)
    settings = load_settings(
        flags["config"],
        source={key: value for key, value in given.items() if key not in _ENGINE_KEYS},
        engine={key: value for key, value in given.items() if key in _ENGINE_KEYS},
    )
    if not context.meta.get("warden.has_warned"):  # a command may load them twice
        context.meta["warden.has_warned"] = True
        named = {str(value).removeprefix("env:") for value in context.params.values()}  # a flag's secret
        for sentence in unread_variables(os.environ, settings, _VARIABLES | named):
            click.echo(f"warning: {sentence}", err=True)
    return settings
