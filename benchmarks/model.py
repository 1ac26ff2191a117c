"""Puts recorded incidents to a model. Without --engine, that is a small real one, served here."""

import argparse
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path

import yaml

from benchmarks import ollama, small_model
from benchmarks.model_trials import attempt, objection, summary
from benchmarks.replays import path_with_renderers
from warden.common.bundled import bundled
from warden.domain.errors import WardenError
from warden.lab.bench.suites import select
from warden.lab.signals import termination_as_interrupt
from warden.policy.manifests import load_manifests

# Fixed before any model had met them, from all five applications.
SELECTION = (
    # One suspect, and a patch.
    "command-wrong",
    "memory-lowered-in-values",
    "tag-missing-through-replacement",
    "startup-probe-switched-off",
    # Ambiguous: two suspects, or none among innocent changes.
    "two-faults-in-two-containers",
    "memory-outgrown",
    "secret-emptied-before-a-release",
    "another-teams-service-withdrawn",
    # No patch is needed.
    "role-narrowed",
    "alert-stale",
    "already-fixed",
)
# On two cores a call takes up to a minute, so the small model gets fewer calls, short replies and more time.
_SMALL_MODEL_CALLS = 2
_SMALL_SETTINGS = {"model_timeout_seconds": 400, "model_max_output_tokens": 200}


def main(arguments: Sequence[str]) -> str | None:
    """Returns what is wrong, if anything."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.model", description=__doc__)
    parser.add_argument("--engine", choices=("gemini", "openai", "rules"))
    parser.add_argument("--model", metavar="NAME")
    parser.add_argument("--model-url", metavar="URL")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--all", action="store_true", help=f"every case, and not the usual {len(SELECTION)}")
    which.add_argument("--case", action="append", metavar="PATTERN", help="only these cases; repeatable")
    given = parser.parse_args(arguments)
    named = {"--engine": given.engine, "--model": given.model, "--model-url": given.model_url}
    own = [word for flag, value in named.items() if value for word in (flag, value)]
    if own and not given.engine:
        parser.error("--model and --model-url need --engine")
    cases, programs = select(patterns=() if given.all else given.case or SELECTION), path_with_renderers()
    trials = []
    with nullcontext(own) if own else _small_model() as flags:
        for case in cases:
            trials.append(attempt(case.name, flags, programs))
            print(trials[-1], flush=True)
    print(f"\n{summary(trials)}")
    return objection(trials)


@contextmanager
def _small_model() -> Iterator[list[str]]:
    with ollama.serving(small_model.weights()) as url, tempfile.TemporaryDirectory() as folder:
        for name, manifest in load_manifests(bundled("manifests")).items():
            fewer = manifest.model_dump(mode="json")
            fewer["budgets"]["model_calls"] = min(manifest.budgets.model_calls, _SMALL_MODEL_CALLS)
            Path(folder, f"{name}.yaml").write_text(yaml.safe_dump(fewer))
        config = Path(folder, "warden.yaml")
        config.write_text(yaml.safe_dump({"manifests": folder, **_SMALL_SETTINGS}))
        print(
            f"{small_model.MODEL}: at most {_SMALL_MODEL_CALLS} calls an agent, {_SMALL_SETTINGS}", flush=True
        )
        yield ["--engine", "openai", "--model", ollama.NAME, "--model-url", url, "--config", str(config)]


if __name__ == "__main__":
    try:
        with termination_as_interrupt():
            sys.exit(main(sys.argv[1:]))
    except WardenError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
