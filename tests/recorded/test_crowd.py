"""Two hundred workloads that all fail at once. It is here because it takes too long for the fast tests."""

import threading

from tests.support.recorded_shop import LOCAL_FORGE, broken_shop, clones
from tests.support.service import sweep
from warden.agents.engines.rules import PLAYBOOKS


def test_two_hundred_sick_workloads_stay_within_the_caps(tmp_path, monkeypatch):
    clones(shop := broken_shop(tmp_path), [f"app{n:03}" for n in range(199)])
    service = shop.service(forge=LOCAL_FORGE, pull_requests={"open": 3}, service={"concurrency": 2})
    threads, usual = set(), PLAYBOOKS["diagnostician"]
    monkeypatch.setitem(
        PLAYBOOKS, "diagnostician", lambda *a: threads.add(threading.get_ident()) or usual(*a)
    )

    assert len(sweep(service).opened) == 200

    incidents = service.fleet.store.incidents(500)
    # A pull request also mends the neighbours that share its mistake, and their incidents follow it.
    assert len({each.pull_request.number for each in incidents if each.pull_request}) == 3
    assert all(each.outcome == ("proposed" if each.pull_request else "escalated") for each in incidents)
    assert all("`pull_requests.open` allows 3" in each.reason for each in incidents if not each.pull_request)
    assert (len(shop.branches()), len(threads)) == (4, 2)
