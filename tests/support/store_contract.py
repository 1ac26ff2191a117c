"""What every store and every keeper of chains must do.

A subclass gives `connect`, a fixture whose function opens the same data again, as another replica would.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.storage import put, verified
from warden.domain.alerts import Alert, Subject
from warden.domain.errors import LeaseLost
from warden.domain.incidents import Incident, Outcome, Stage, Usage
from warden.domain.objects import Ref
from warden.ledger import actors
from warden.ledger.chain import Ledger
from warden.oversight.ages import count_time
from warden.store.calls import CallFilter, verdict_sort_key
from warden.store.records import Caps, Notice, ReceivedAlert, Spending, incident_lease
from warden.store.search import Search

NOW = datetime(2026, 3, 10, 3, tzinfo=UTC)
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)
EXPIRED = -MINUTE  # a term that has run out as it begins, so that no test waits
ALERT = Alert(key="key", status="firing", name="KubePodCrashLooping", text='{"__name__": [["up"]]}')
RACERS = 6
AWKWARD = pytest.mark.parametrize(
    "name",
    ["a/b//c", "__name__", "..", "a.b`c", "100% 'é' \U0001f525\n", "x" * 5000],
    ids=["slashes", "reserved", "dots", "path", "unicode", "long"],
)


def received(name, minutes=0, **fields):
    usual = {"time": NOW + minutes * MINUTE, "source": "alertmanager", "alert": ALERT, "estate": "shop"}
    return ReceivedAlert(id=name, **usual | fields)


def incident(name, minutes=0, **fields):
    usual = {"opened": NOW + minutes * MINUTE, "estate": "shop", "engine": "rules", "workload": None}
    return Incident(id=name, evidence_kind="recorded", alert=ALERT, **usual | fields)


def notice(name, minutes=0):
    return Notice(id=name, channel="slack", incident="a", body="Hi", created=NOW, due=NOW + minutes * MINUTE)


def ids(records):
    return [each.id for each in records]


def race(connect, act):
    """Each racer has its own connection, and is given it with its number."""
    connections, line = [connect() for _ in range(RACERS)], threading.Barrier(RACERS)

    def run(number):
        line.wait()
        return act(connections[number], number)

    with ThreadPoolExecutor(RACERS) as pool:
        return list(pool.map(run, range(RACERS)))


class StoreContract:
    @pytest.fixture
    def store(self, connect):
        return connect()

    def test_a_jump_of_the_wall_clock_ages_nothing(self, store, connect):
        tick = store.tick()
        count_time(store, NOW)

        elapsed = count_time(connect(), NOW + 100 * DAY)

        assert elapsed.tick.clock == tick.clock and elapsed.tick.seconds > tick.seconds
        assert elapsed.before(DAY) < NOW - DAY

    def test_an_empty_store_holds_nothing(self, store):
        assert (
            store.alerts(5) == store.unrouted(None, 5) == store.incidents(5) == store.open_incidents() == []
        )
        assert store.latest("a") is store.incident("a") is store.notice("a") is store.mark("a") is None
        assert (store.alert_count(), store.prune(NOW), store.due_at("a")) == (0, 0, None)
        assert store.spending(NOW) == Spending(tokens=0, usd=0)

    def test_alerts_come_back_as_they_went_in(self, store, connect):
        refused = received("b", alert=None, estate=None, disposition="Refused")
        alerts = [received("a"), refused, received("c", disposition="Joined", incident="one")]
        store.receive(alerts)
        assert connect().alerts(5) == alerts[::-1]
        assert store.alert_count() == 2

    def test_incidents_are_searched_and_paged(self, store):
        web, closed = Ref("shop", "Deployment", "web"), {"stage": Stage.CLOSED, "outcome": Outcome.ESCALATED}
        put(store, incident("a", 0, workload=web))
        put(store, incident("a", 0, workload=web, reason="The CAFÉ is 100% full", **closed))
        put(store, incident("b", 1, workload=replace(web, name="webhook"), estate="west", **closed))
        put(store, incident("c", 2, workload=web, reason="The disk is full"))

        def found(limit=9, before=None, **conditions):
            return "".join(ids(store.incidents(limit, before, Search(**conditions))))

        texts = ("full", "café ful", "0%", "%", "_", "kubepodcrash", "full absent")
        assert [found(words=tuple(each.split())) for each in texts] == ["ca", "a", "a", "a", "cba", "cba", ""]
        names = ("web", "shop/web", "deployment/web", "shop/deployment/web", "we", "shop")
        assert [found(workload=each) for each in names] == ["ca", "ca", "ca", "ca", "", ""]
        assert (found(outcome="escalated"), found(outcome="open"), found(estate="west")) == ("ba", "c", "b")
        assert found(since=NOW + MINUTE, until=NOW + 2 * MINUTE) == "b"
        assert (found(1, workload="web"), found(1, "c", workload="web")) == ("c", "a")

    def test_alerts_are_found_by_their_own_words_and_by_their_incident(self, store):
        web = Ref("shop", "Deployment", "web")
        put(store, incident("one", workload=web, stage=Stage.CLOSED, outcome=Outcome.RECOVERED))
        pod = replace(ALERT, name="Slow", subject=Subject(namespace="shop", kind="Pod", name="web-1"))
        refused = received("c", 2, alert=None, estate=None, disposition="Refused: no JSON")
        store.receive([received("a", alert=pod), received("b", 1), refused])
        store.dispose(["a"], "Opened an incident.", "one")

        def found(limit=9, before=None, **conditions):
            return "".join(ids(store.alerts(limit, before, Search(**conditions))))

        assert [found(words=each) for each in (("slow", "opened"), ("json",), ("no-such",))] == ["a", "c", ""]
        assert [found(workload=each) for each in ("web", "web-1", "cart")] == ["a", "a", ""]
        outcomes = ("recovered", "waiting", "no_incident", "open")
        assert [found(outcome=each) for each in outcomes] == ["a", "b", "c", ""]
        assert (found(incident="one"), found(since=NOW + MINUTE, until=NOW + 2 * MINUTE)) == ("a", "b")
        assert (found(1, estate="shop"), found(1, "b", estate="shop")) == ("b", "a")

    def test_a_redelivery_adds_only_what_is_new(self, store):
        store.receive([received("a"), received("a", source="twice")])
        store.dispose(["a"], "Opened", "one")
        store.receive([received("a", 1), received("b", 1)])
        assert store.alerts(5) == [received("b", 1), received("a", disposition="Opened", incident="one")]

    def test_racing_redeliveries_are_kept_once(self, store, connect):
        race(connect, lambda own, number: own.receive([received("a"), received("b"), received(str(number))]))
        assert sorted(ids(store.alerts(50))) == [*map(str, range(RACERS)), "a", "b"]

    def test_the_largest_delivery_is_kept_in_order_routed_and_pruned(self, store):
        names = [f"alert {number}" for number in range(5000)]
        store.receive([received(name) for name in names])
        assert (store.alert_count(), ids(store.unrouted("shop", 500))) == (5000, names[:500])
        store.dispose(names[:900], "Joined")
        assert (store.prune(NOW + DAY), ids(store.unrouted("shop", 1))) == (900, [names[900]])

    def test_unrouted_alerts_are_listed_oldest_first_by_estate(self, store):
        store.receive([received("z"), received("y", 1, estate="other"), received("x", 2), received("w", 3)])
        store.dispose(["x"], "Joined")
        assert ids(store.unrouted("shop", 5)) == ["z", "w"]
        assert ids(store.unrouted(None, 2)) == ["z", "y"]

    def test_an_incident_s_alerts_are_listed_oldest_first(self, store):
        store.receive([received("z"), received("y", 1), received("x", 2), received("w", 3)])
        store.dispose(["x", "z"], "Joined", "one")
        store.dispose(["y"], "Joined", "two")
        assert (ids(store.alerts_of("one", 5)), len(store.alerts_of("one", 1))) == (["z", "x"], 1)

    def test_the_first_word_on_an_alert_stands(self, store):
        store.receive([received("a")])
        store.dispose(["a", "a", "unknown"], "Opened", "one")
        store.dispose(["a"], "Joined", "two")
        store.dispose([], "Nothing")
        assert store.alerts(5) == [received("a", disposition="Opened", incident="one")]

    def test_pages_miss_nothing_that_shares_a_time(self, store):
        store.receive([received(name) for name in "abcde"])
        for name in "abcde":
            put(store, incident(name, int(name == "e")))
        for listing in (store.alerts, store.incidents):
            pages = [ids(listing(2, before)) for before in (None, "d", "b", "a", "unknown")]
            assert pages == [["e", "d"], ["c", "b"], ["a"], [], []]

    def test_an_incident_opens_only_after_the_latest(self, store):
        assert not store.open(incident("a"), "key", after="unknown")
        assert store.open(incident("a"), "key", after=None)
        assert not store.open(incident("b"), "key", after=None)
        assert store.incident("b") is None
        assert store.open(incident("c"), "key", after="a")
        assert (store.latest("key"), store.due_at("c")) == (incident("c"), NOW)

    @pytest.mark.parametrize("after", [None, "first"])
    def test_one_racer_opens_the_incident(self, store, connect, after):
        if after:
            store.open(incident(after, -1), "key", after=None)
        won = race(connect, lambda own, number: own.open(incident(str(number)), "key", after=after))
        assert won.count(True) == 1
        assert store.latest("key").id == str(won.index(True))
        assert len(store.incidents(50)) == 1 + bool(after)

    def test_open_incidents_fall_due_in_order(self, store):
        for each in (incident("z"), incident("y", 1), incident("x", 9), incident("w", 2, estate="other")):
            store.open(each, each.id, after=None)
        put(store, incident("closed", stage=Stage.CLOSED))
        assert store.due("shop", NOW + MINUTE, 5) == ["z", "y"]
        assert store.due("shop", NOW + MINUTE, 1) == ["z"]
        assert ids(store.open_incidents()) == ["z", "y", "w", "x"]

    def test_hastening_only_brings_an_open_incident_forward(self, store):
        store.open(incident("a", 5), "key", after=None)
        put(store, incident("closed", stage=Stage.CLOSED))
        for name in ("a", "closed", "unknown"):
            store.hasten(name, NOW)
            store.hasten(name, NOW + DAY)
        assert store.due("shop", NOW + DAY, 5) == ["a"]
        assert (store.due_at("a"), store.due_at("closed"), store.incident("unknown")) == (NOW, None, None)

    def test_a_step_is_saved_with_its_notices(self, store):
        lease, stepped = store.claim(incident_lease("a"), MINUTE), incident("a", stage=Stage.VERIFY)
        store.save(stepped, lease, due=NOW + DAY, notices=[notice("n")])
        assert (store.incident("a"), store.due_at("a"), store.notice("n")) == (
            stepped,
            NOW + DAY,
            notice("n"),
        )

    @pytest.mark.parametrize("loss", ["expired", "taken", "released", "another incident's"])
    def test_a_holder_without_its_lease_writes_nothing(self, store, loss):
        store.open(incident("a"), "key", after=None)
        name = incident_lease("b" if loss == "another incident's" else "a")
        lease = store.claim(name, EXPIRED if loss in ("expired", "taken") else MINUTE)
        if loss == "taken":
            assert store.claim(name, MINUTE)
        if loss == "released":
            store.release(lease)
        with pytest.raises(LeaseLost):
            store.save(incident("a", stage=Stage.CLOSED), lease, due=NOW, notices=[notice("n")])
        assert (store.incident("a"), store.notice("n")) == (incident("a"), None)

    def test_renewing_and_saving_at_once_lose_nothing(self, store, connect):
        lease = store.claim(incident_lease("a"), DAY)

        def act(own, number):
            own.renew(lease, DAY)
            own.save(incident("a"), lease, due=NOW, notices=[notice(str(number))])

        race(connect, act)
        assert len(store.due_notices(NOW, 50)) == RACERS

    def test_a_lease_is_one_holders_until_it_ends(self, store):
        first = store.claim("sweep", MINUTE)
        assert store.claim("sweep", MINUTE) is None
        store.renew(first, EXPIRED)
        with pytest.raises(LeaseLost):
            store.renew(first, MINUTE)
        second = store.claim("sweep", MINUTE)
        store.release(first)
        assert store.claim("sweep", MINUTE) is None
        store.release(second)
        assert store.claim("sweep", MINUTE)

    @pytest.mark.parametrize("was_held", [False, True])
    def test_one_racer_gets_the_lease(self, store, connect, was_held):
        if was_held:
            store.claim("sweep", EXPIRED)
        assert sum(map(bool, race(connect, lambda own, _: own.claim("sweep", DAY)))) == 1

    def test_spending_counts_the_incidents_opened_since(self, store):
        for minutes in (-1, 0, 1):
            put(store, incident(str(minutes), minutes, usage=Usage(tokens=100, usd=0.25)))
        assert store.spending(NOW) == Spending(tokens=200, usd=0.5)

    def test_caps_count_causes_in_one_estate(self, store):
        def reserve(name, cause, when=NOW, estate="shop"):
            put(store, waiting := incident(name, stage=Stage.AWAIT_MERGE, estate=estate))
            return store.reserve_pull_request(waiting, cause, when, Caps(open=1, per_day=1))

        assert [reserve("a", "one"), reserve("a", "one"), reserve("b", "one")] == [None] * 3
        assert (reserve("c", "two", NOW + 2 * DAY), reserve("d", "three", estate="other")) == ("open", None)
        assert sorted(ids(store.incidents_of_cause("one"))) == ["a", "b"]
        assert store.incidents_of_cause("two") == []
        for name in "ab":
            put(store, incident(name, stage=Stage.CLOSED))
        assert (reserve("c", "two"), reserve("c", "two", NOW + DAY)) == ("per_day", None)

    def test_racers_stay_within_the_cap(self, connect):
        def act(own, number):
            return own.reserve_pull_request(incident(str(number)), str(number), NOW, Caps(open=2, per_day=9))

        caps = race(connect, act)
        assert (caps.count(None), caps.count("open")) == (2, RACERS - 2)

    def test_notices_fall_due_in_order_until_dropped(self, store):
        for each in (notice("z"), notice("y", 1), notice("x", 2), notice("w", 2)):
            store.put_notice(each)
        store.put_notice(later := replace(notice("x", 9), attempts=1))
        store.drop_notice("w")
        store.drop_notice("unknown")
        assert ids(store.due_notices(NOW + 2 * MINUTE, 5)) == ["z", "y"]
        assert (ids(store.due_notices(NOW + DAY, 1)), store.notice("x")) == (["z"], later)

    def test_marks_are_found_by_prefix(self, store):
        for name in ("halt", "silence a", "silence b", "silence \U0001f525", "silenced"):
            store.set_mark(name, "old")
        store.set_mark("silence a", "")
        store.set_mark("silence b", None)
        assert store.marks("silence ") == {"silence a": "", "silence \U0001f525": "old"}
        assert (store.mark("silence a"), store.mark("silence b")) == ("", None)

    @AWKWARD
    def test_any_text_may_be_a_name(self, store, name):
        store.receive([received(name), received(f"{name}!")])
        store.dispose([name], name, "a")
        assert [each.disposition for each in store.alerts(5, f"{name}!")] == [name]
        assert store.open(incident("a"), name, after=None)
        assert (store.latest(name).id, store.latest(f"{name}!")) == ("a", None)
        assert store.reserve_pull_request(incident("a"), name, NOW, Caps(open=1, per_day=1)) is None
        assert ids(store.incidents_of_cause(name)) == ["a"]
        assert store.claim(name, MINUTE) and store.claim(f"{name}!", MINUTE) and not store.claim(name, MINUTE)
        store.put_notice(notice(name))
        assert store.notice(name) == notice(name)
        store.set_mark(name, "one")
        store.set_mark(f"{name}!", "two")
        assert (store.mark(name), store.marks(f"{name}!")) == ("one", {f"{name}!": "two"})

    def test_a_record_of_several_megabytes_is_kept(self, store):
        put(store, large := incident("a", diff="".join(f"+  line: é {n % 999}\n" for n in range(200_000))))
        assert store.incident("a") == large

    def test_pruning_takes_only_what_is_old_and_finished(self, store):
        done = {"disposition": "Joined"}
        store.receive([received("old", -1, **done), received("waiting", -1), received("new", **done)])
        for each in (incident("old", -1), incident("open", -1), incident("new")):
            store.open(each, each.id, after=None)
            store.reserve_pull_request(each, each.id, NOW, Caps(open=9, per_day=9))
            put(store, each if each.id == "open" else replace(each, stage=Stage.CLOSED))
        store.claim("held", DAY)
        store.claim("expired", EXPIRED)
        assert store.prune(NOW) == 2
        assert (ids(store.alerts(5)), ids(store.incidents(5))) == (["new", "waiting"], ["new", "open"])
        assert store.claim("held", DAY) is None
        assert store.open(again := incident("again"), "old", after=None)
        assert store.reserve_pull_request(again, "again", NOW, Caps(open=9, per_day=3)) is None

    def test_digests_hold_what_the_charts_need(self, store):
        usage = Usage(denials=2, tokens=30, usd=0.5, unpriced_calls=1)
        proposed = incident("c", 2, key="k", outcome=Outcome.PROPOSED, proposed=NOW + 3 * MINUTE, usage=usage)
        for each in (incident("a"), incident("b", 1), proposed):
            store.open(each, each.id, after=None)

        newest, other = store.digests(NOW + MINUTE)

        assert newest == ("c", "k", proposed.opened.timestamp(), "proposed", 60, 2, 30, 0.5, 1)
        assert (other.id, other.outcome, other.seconds_to_pull_request) == ("b", None, None)

    def test_a_lease_is_seen_to_be_held_until_it_ends(self, store):
        store.claim("expired", EXPIRED)
        store.release(store.claim("released", MINUTE))
        store.claim("held", MINUTE)

        assert [name for name in ("expired", "released", "held", "other") if store.is_held(name)] == ["held"]


class ChainsContract:
    @pytest.fixture
    def ledger(self, connect):
        return Ledger(connect())

    def test_each_incident_has_its_own_chain(self, ledger, connect):
        for number, name in enumerate("babab"):
            ledger.append(name, actor="triage", kind="allow", body={"number": number})
        assert [entry.body["number"] for entry in ledger.of_incident("b")] == [0, 2, 4]
        assert ledger.of_incident("unknown") == []
        places = [f"{link.incident}{link.position}" for link in connect().links()]
        assert (places, verified(ledger)) == (["a1", "a2", "b1", "b2", "b3"], (5, None))

    def test_links_are_read_across_pages(self, ledger, small_pages):
        for name in "a" * 11 + "bb":
            ledger.append(name, actor="triage", kind="allow", body={})
        assert verified(ledger) == (13, None)

    def test_the_newest_are_found_by_kind(self, ledger, connect):
        for name, kind in zip("dcba", ("deny", "allow", "outcome", "deny"), strict=True):
            ledger.append(name, actor="triage", kind=kind, body={})
        assert [entry.incident for entry in ledger.verdicts(limit=2)] == ["a", "c"]
        assert [entry.incident for entry in ledger.verdicts(limit=5, matching=CallFilter(kind="deny"))] == [
            "a",
            "d",
        ]
        assert connect().newest((), 5) == []

    def test_verdicts_are_found_by_any_of_their_labels_and_by_time(self, ledger):
        rows = ["triage accept prod allowed", "verifier read prod scope", "verifier read test allowed"]
        for number, (agent, tool, estate, rule) in enumerate(map(str.split, 2 * rows)):
            kind, body = (
                "allow" if rule == "allowed" else "deny",
                {"tool": tool, "estate": estate, "rule": rule},
            )
            ledger.append(str(number), actor=actors.agent(agent), kind=kind, body=body)
        middle = ledger.of_incident("3")[0]
        turn = verdict_sort_key(middle.time, middle.incident, middle.position)

        def found(limit=9, **given):
            return "".join(
                each.incident for each in ledger.verdicts(limit=limit, matching=CallFilter(**given))
            )

        assert (found(), found(2), found(before=turn), found(since=turn)) == ("543210", "54", "210", "543")
        assert (found(agent="triage"), found(tool="read"), found(rule="scope")) == ("30", "5421", "41")
        assert found(agent="verifier", estate="prod", kind="deny", before=turn) == "1"
        assert found(tool="' OR 1=1 --") == ""

    def test_racers_never_fork_a_chain(self, ledger, connect):
        def act(own, number):
            for _ in range(2):
                Ledger(own).append("a", actor=str(number), kind="allow", body={})

        race(connect, act)
        assert sorted(entry.actor for entry in ledger.of_incident("a")) == sorted(
            2 * [*map(str, range(RACERS))]
        )
        assert verified(ledger) == (2 * RACERS, None)

    @pytest.mark.parametrize("name", ["a/b", "__name__", "..", "x" * 1000], ids=lambda name: name[:8])
    def test_any_name_and_body_are_kept(self, ledger, name):
        body = {"__name__": [["a.b"]], "diff": "+ line\n" * 300_000}
        for _ in range(2):
            ledger.append(name, actor="triage", kind="plan", body=body)
        assert [entry.body for entry in ledger.of_incident(name)] == [body, body]
        assert verified(ledger) == (2, None)
