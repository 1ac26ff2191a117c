"""Runs cases side by side, and leaves the lab as it found it."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from warden.lab import images
from warden.lab.bench.case import Case
from warden.lab.bench.trial import Options, Result, Trial
from warden.lab.lab import Lab
from warden.lab.progress import wait_until
from warden.lab.signals import uninterrupted


def run_cases(
    lab: Lab, cases: Sequence[Case], options: Options, on_result: Callable[[Result], None] = lambda _: None
) -> list[Result]:
    images.load(lab.node, (image for case in cases for image in case.all_images))
    stop = threading.Event()
    trials = [Trial(lab, case, options, stop) for case in cases]
    batches = [[trial for trial in trials if not trial.case.alone]]
    batches += [[trial] for trial in trials if trial.case.alone]
    results: dict[str, Result] = {}
    # Signals reach only this thread, so they never cut a trial's clean-up short.
    pool = ThreadPoolExecutor(options.jobs)
    try:
        for batch in batches:
            for future in as_completed([pool.submit(trial.run) for trial in batch]):
                result = future.result()
                results[result.case.name] = result
                on_result(result)
    finally:
        with uninterrupted():
            stop.set()
            pool.shutdown(cancel_futures=True)
    _await_removal(lab, tuple(f"namespace/{trial.namespace}" for trial in trials))
    return [results[case.name] for case in cases]


def _await_removal(lab: Lab, prefixes: tuple[str, ...]) -> None:
    def gone() -> bool:
        names = lab.kubectl("get", "namespaces", "--output=name").stdout.split()
        return not any(name.startswith(prefixes) for name in names)

    remedy = "see what holds the namespaces named bench-*"
    wait_until("Removing the namespaces", gone, seconds=180, remedy=remedy, interval=1)
