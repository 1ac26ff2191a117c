"""Authenticated, durable intake on loopback, with routing at work behind it. Needs Linux, and no lab."""

import asyncio
import itertools
import json
import os
import re
import secrets
import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import httpx

from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop, clones
from tests.support.serving import serving

ALERTS = int(os.environ.get("BENCHMARK_ALERTS", "100000"))
_CONNECTIONS, _ROUNDS, _ROUND, _SICK = 8, 5, 2000, 40
_SENDER, _OPERATOR = secrets.token_hex(), secrets.token_hex()
_numbers = itertools.count()


def intake() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, sick = Path(name), [f"app{number}" for number in range(_SICK)]
        clones(shop := broken_shop(folder), sick)
        file = shop.settings_file(
            forge=LOCAL_FORGE,
            auth={"sender_token": "env:SENDER", "operator_token": "env:OPERATOR"},
            intake={"requests_per_second": 1_000_000},
            service={"sweep_seconds": 0},
        )
        variables = {"SENDER": _SENDER, "OPERATOR": _OPERATOR, "WARDEN_HOME": str(folder / "home")}
        command = ("warden", "serve", "--config", file, "--port", 0)
        with (
            serving(folder / "warden.log", *command, **variables) as (url, process),
            serving(folder / "bare.log", "benchmarks.bare_route", folder / "bare.db") as (bare, _),
            httpx.Client(base_url=url, auth=("", _OPERATOR), timeout=60) as api,
        ):
            _while_investigating(url, api, sick)
            _against_the_floor(url, bare, api)
            _memory(url, api, process.pid)


def _while_investigating(url: str, api: httpx.Client, sick: list[str]) -> None:
    replies = _send(url, (_body(deployment=name) for name in ("web", *sick)))
    deadline = time.monotonic() + 600
    while sum(bool(each["outcome"]) for each in _listed(api, "incidents", 100)) <= len(sick):
        if time.monotonic() > deadline:
            sys.exit("The investigations didn't end within 600 s.")
        replies += _send(url, _storm(500))
    cuts = statistics.quantiles(replies, n=100)
    print(
        f"{len(replies):,} replies during {len(sick) + 1} investigations: "
        f"p50 {cuts[49] * 1000:.0f} ms, p99 {cuts[98] * 1000:.0f} ms, slowest {max(replies) * 1000:.0f} ms"
    )


def _against_the_floor(url: str, bare: str, api: httpx.Client) -> None:
    """In turns, so that whatever else the machine does falls on both."""
    rounds = []
    for _ in range(_ROUNDS):
        _wait_until_routed(api)
        rounds.append((_rate(bare), _rate(url)))
    floor, rate = map(statistics.median, zip(*rounds, strict=True))
    ratios = sorted(ours / theirs for theirs, ours in rounds)
    print(
        f"durable intake: {rate:,.0f} a second; bare route {floor:,.0f}; "
        f"ratio {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    )


def _memory(url: str, api: httpx.Client, pid: int) -> None:
    before, sizes = api.get("/api/status").json()["alerts_received"], [_megabytes(pid)]
    for _ in range(5):
        _send(url, _storm(ALERTS // 5))
        sizes.append(_megabytes(pid))
    _wait_until_routed(api)
    stored = api.get("/api/status").json()["alerts_received"] - before
    print(f"memory over {stored:,} stored alerts: {', '.join(f'{size:.0f}' for size in sizes)} MB")


def _megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


def _listed(api: httpx.Client, kind: str, limit: int) -> list[dict[str, object]]:
    return api.get(f"/api/{kind}", params={"limit": limit}).raise_for_status().json()[kind]


def _wait_until_routed(api: httpx.Client) -> None:
    deadline = time.monotonic() + 600
    while not _listed(api, "alerts", 1)[0]["incident"]:
        if time.monotonic() > deadline:
            sys.exit(f"The last alert joined no incident: {_listed(api, 'alerts', 1)[0]['disposition']}")
        time.sleep(0.2)


def _body(**labels: str) -> bytes:
    """Each has its own identity and text, so that no cache flatters the figures."""
    number = next(_numbers)
    text = f"Pod shop/web (web) is in waiting state (reason: CrashLoopBackOff), after {number} restarts."
    return json.dumps(alertmanager_body(description=text, uid=str(number), **labels)).encode()


def _storm(count: int) -> Iterator[bytes]:
    return (_body() for _ in range(count))


def _rate(url: str) -> float:
    bodies = list(_storm(_ROUND))
    started = time.perf_counter()
    _send(url, bodies)
    return _ROUND / (time.perf_counter() - started)


def _send(url: str, bodies: Iterable[bytes]) -> list[float]:
    """Each reply's seconds. Plain sockets, since an HTTP library would be slower than either server."""
    replies, pending = [], iter(bodies)
    head = f"POST /alerts HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {_SENDER}\r\n".encode()

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(url).port)
        for body in pending:
            started = time.perf_counter()
            writer.write(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
            async with asyncio.timeout(60):
                answer = await reader.readuntil(b"\r\n\r\n")
                answer += await reader.readexactly(int(re.findall(rb"content-length: (\d+)", answer)[0]))
            if not answer.startswith(b"HTTP/1.1 202"):
                sys.exit(f"An alert was not accepted: {answer.decode()}")
            replies.append(time.perf_counter() - started)
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))

    asyncio.run(together())
    return replies
