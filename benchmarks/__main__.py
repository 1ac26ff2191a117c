"""Speed, memory and tokens, mostly on the lab. `python -m benchmarks PART...` runs only those parts."""

import os
import secrets
import sys
import tempfile
from dataclasses import replace

from benchmarks.breadth import with_log_lines, with_namespaces
from benchmarks.classification import classification_seconds
from benchmarks.dashboard import dashboard
from benchmarks.intake import intake
from benchmarks.large_files import cpu_seconds
from benchmarks.ledger import ledger
from benchmarks.measuring import Measure, cold
from benchmarks.pods import with_pods
from benchmarks.replays import path_with_renderers
from benchmarks.scale import by_repository_size
from benchmarks.start_up import RELEASE, beside_the_release
from benchmarks.tokens import tokens
from benchmarks.warm import warm_and_floor
from warden.lab import toolbox
from warden.lab.lab import Lab
from warden.lab.shop import Shop
from warden.lab.template import URL_TYPO


def warm(shop: Shop) -> None:
    seconds, floor, ratio = warm_and_floor(shop)
    print(f"warm, alert to patch: {seconds:.2f} s; floor {floor:.2f} s; ratio {ratio:.2f}")


def cold_start(shop: Shop) -> None:
    for source, then, now in beside_the_release(shop, _break(shop)):
        print(
            f"cold investigate, {source}, against {RELEASE}: "
            f"CPU {now.cpu_seconds:.2f} s and {then.cpu_seconds:.2f} s; "
            f"ratio {now.cpu_seconds / then.cpu_seconds:.2f}; "
            f"{now.megabytes:.0f} MB and {then.megabytes:.0f} MB"
        )
    print(f"--help: {cold('--help', runs=11).seconds:.2f} s")


def repositories(shop: Shop) -> None:
    _break(shop)
    for label, small, large in by_repository_size(shop):
        _compare(f"1,000 applications against 100, {label}", small, large)


def pods(shop: Shop) -> None:
    _compare("1,000 pods against 100", *with_pods(shop, (100, 1000)))


def namespaces(shop: Shop) -> None:
    _compare_cpu("100 namespaces against 10", *with_namespaces(shop, _break(shop), (10, 100)))


def logs() -> None:
    os.environ["PATH"] = path_with_renderers()
    (few, small), (many, large) = with_log_lines((1, 10))
    _compare_cpu(f"{many:,} log lines against {few:,}", small, large)


def large_files() -> None:
    os.environ["PATH"] = path_with_renderers()
    cpu_seconds(100_000, is_inline=True)  # so that neither size pays for the imports
    for label, is_inline in (("in its manifest", True), ("from a generator", False)):
        small, large = (cpu_seconds(size, is_inline=is_inline) for size in (100_000, 1_000_000))
        times = f"{large:.2f} s and {small:.2f} s"
        print(f"a ConfigMap {label}, 1 MB against 100 KB, CPU: {times}; ratio {large / small:.1f}")


def classification() -> None:
    for applications, environments in ((3, 1), (100, 3), (1000, 1), (100, 33)):
        seconds = classification_seconds(applications=applications, environments=environments)
        print(f"classification, {environments} x {3 * applications:,} objects: {seconds * 1000:.1f} ms CPU")


def _break(shop: Shop) -> str:
    culprit = shop.checkout.commit("Tidy", URL_TYPO)
    shop.release()
    shop.namespace.wait_until_crashing()
    return culprit


def _compare(label: str, small: Measure, large: Measure) -> None:
    ratio = large.seconds / small.seconds
    print(
        f"{label}: {large.seconds:.2f} s and {small.seconds:.2f} s; ratio {ratio:.2f}; "
        f"{large.megabytes:.0f} MB"
    )


def _compare_cpu(label: str, small: Measure, large: Measure) -> None:
    _compare(f"{label}, CPU", *(replace(each, seconds=each.cpu_seconds) for each in (small, large)))


WITHOUT_THE_LAB = {
    "classification": classification,
    "dashboard": dashboard,
    "intake": intake,
    "tokens": tokens,
    "ledger": ledger,
    "logs": logs,
    "files": large_files,
}
ON_THE_LAB = {
    "warm": warm,
    "cold": cold_start,
    "repositories": repositories,
    "pods": pods,
    "namespaces": namespaces,
}


def main(asked: list[str]) -> None:
    names = [*WITHOUT_THE_LAB, *ON_THE_LAB]
    if unknown := set(asked) - set(names):
        sys.exit(f"There is no part {min(unknown)}. Choose among {', '.join(names)}.")
    chosen = asked or names
    for name in (each for each in chosen if each in WITHOUT_THE_LAB):
        WITHOUT_THE_LAB[name]()
    if on_the_lab := [name for name in chosen if name in ON_THE_LAB]:
        with Lab.running() as lab, tempfile.TemporaryDirectory() as home:
            programs = toolbox.install(toolbox.RENDERERS)
            os.environ |= {"WARDEN_HOME": home, "PATH": f"{programs}:{os.environ['PATH']}"}
            for name in on_the_lab:
                with Shop.deployed(lab, f"speed-{secrets.token_hex(3)}") as deployed:
                    ON_THE_LAB[name](deployed)


if __name__ == "__main__":
    main(sys.argv[1:])
