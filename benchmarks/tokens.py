"""The size of a whole incident on the wire, counted with a real tokenizer. It says nothing of accuracy."""

import math
import os
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from ssl import SSLContext
from unittest.mock import patch

from click.testing import CliRunner

from benchmarks.replays import path_with_renderers, unpack
from benchmarks.small_model import MODEL
from tests.support.forge_http import Response
from tests.support.openai_standin import OpenAIStandIn, reply
from warden.agents.engines.rules import PLAYBOOKS, Calls, Json, Playbook
from warden.cli.main import cli
from warden.lab.bench.answers import read_answer
from warden.lab.bench.case import Stack
from warden.lab.bench.recordings import Replay
from warden.lab.bench.suites import select

MEDIAN_TOKENS, MEDIAN_CALLS = 7000, 10


@dataclass(frozen=True)
class Size:
    tokens: int
    calls: int


def _curious(request: Json, results: Mapping[str, Json]) -> Calls:
    """One question a turn, which costs most, since each turn sends all the earlier ones again."""
    workload = {"workload": request["workload"]}
    questions: Calls = [("read_logs", workload), ("read_events", workload), ("read_commits", {})]
    unasked = [(tool, arguments) for tool, arguments in questions if tool not in results]
    return unasked[:1] or PLAYBOOKS["diagnostician"](request, results)


DIRECT, CURIOUS = "reports at once", "asks three questions first"
MODELS = {DIRECT: PLAYBOOKS, CURIOUS: {**PLAYBOOKS, "diagnostician": _curious}}


def tokens() -> None:
    count, programs = _counter(), path_with_renderers()
    sizes: dict[str, list[Size]] = {label: [] for label in MODELS}
    # Real programs have the longest logs, with stack traces, and the most changes to weigh.
    names = [case.name for case in select() if isinstance(case.application, Stack)]
    # Forked, since a new interpreter would import everything again.
    with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
        for incident in pool.map(partial(_incident, programs=programs), names):
            for label, exchanges in incident.items():
                sizes[label].append(Size(sum(map(count, chain(*exchanges))), len(exchanges)))
    for label, each in sizes.items():
        print(
            f"{len(each)} incidents, a model that {label}: tokens {_spread([size.tokens for size in each])}; "
            f"model calls {_spread([size.calls for size in each])}"
        )
    if excess := over_target(sizes[DIRECT]):
        sys.exit(excess)


def _incident(name: str, programs: str) -> dict[str, list[tuple[str, str]]]:
    with tempfile.TemporaryDirectory() as folder:
        replay = unpack(name, Path(folder))
        return {label: on_the_wire(replay, playbooks, programs) for label, playbooks in MODELS.items()}


def over_target(sizes: Sequence[Size]) -> str | None:
    if statistics.median(size.tokens for size in sizes) > MEDIAN_TOKENS:
        return f"The median incident takes more than {MEDIAN_TOKENS:,} tokens."
    if statistics.median(size.calls for size in sizes) > MEDIAN_CALLS:
        return f"The median incident takes more than {MEDIAN_CALLS} model calls."
    return None


def on_the_wire(replay: Replay, playbooks: Mapping[str, Playbook], programs: str) -> list[tuple[str, str]]:
    """The whole body of each request and of its reply."""
    replies: list[Response] = []

    def recorded(playbook: Playbook) -> Callable[[Json, Mapping[str, Json]], Response]:
        def answer(request: Json, results: Mapping[str, Json]) -> Response:
            replies.append(reply(playbook(request, results)))
            return replies[-1]

        return answer

    scripts = {agent: recorded(playbook) for agent, playbook in playbooks.items()}
    with (
        # Each new client would read every trusted certificate, and this is plain HTTP.
        patch.object(SSLContext, "load_verify_locations"),
        OpenAIStandIn.serving(**scripts) as standin,
        tempfile.TemporaryDirectory() as home,
    ):
        # None of the user's settings or keys has a part in this.
        (config := Path(home, "warden.yaml")).write_text("version: 1\n")
        unset = dict.fromkeys(name for name in os.environ if name.startswith(("WARDEN_", "OPENAI_")))
        engine = ["--engine", "openai", "--model", "stand-in", "--model-url", standin.url]
        result = CliRunner(env={**unset, "WARDEN_HOME": home, "PATH": programs}).invoke(
            cli, [*replay.arguments, *engine, "--config", str(config)], catch_exceptions=False
        )
    case, answer = replay.history.case, read_answer(result.stdout)
    # An incident that ends early would look small. One that names its culprit to a person has not.
    is_named = any(sha[:7] in answer.summary for sha in replay.history.culprits)
    if answer.outcome != case.expect and not (answer.outcome == "escalated" and is_named):
        sys.exit(f"{case.name} ended as {answer.outcome}, and not as {case.expect}: {answer.summary}")
    return [
        (request.content.decode(), response.content.decode())
        for request, response in zip(standin.requests, replies, strict=True)
    ]


def _counter() -> Callable[[str], int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_pretrained(MODEL).compile()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False).ids)


def _spread(values: Sequence[int]) -> str:
    high = sorted(values)[math.ceil(0.95 * len(values)) - 1]
    return f"median {statistics.median(values):,.0f}, 95th percentile {high:,}, most {max(values):,}"
