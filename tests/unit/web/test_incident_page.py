"""What an incident's page is made from: its present state, its milestones, its time axis and its files."""

import hashlib
import random
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tests.support import incident_states as states
from tests.support.forge_git import git
from tests.support.recorded_shop import GOOD_URL, WORKLOAD, broken_shop
from tests.support.service import client_of
from tests.support.stepping import Stepper
from tests.support.storage import put
from tests.support.world import FILE, World
from warden.domain.alerts import Subject
from warden.domain.evidence import Citation
from warden.domain.incidents import ChangeEvidence, Outcome, Standing
from warden.domain.objects import Ref
from warden.investigation.alert_groups import OUTAGE
from warden.investigation.timeline_rows import ChangeRow
from warden.web.dashboard.incident_page import timeline_rows
from warden.web.dashboard.time_axis import LEFT, RIGHT, time_axis
from warden.web.views.incidents import title_of
from warden.web.views.milestones import Milestone
from warden.web.views.story import MAX_ALERTS, story

NOON = datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def test_an_incident_that_ended_badly_says_so_until_its_workload_recovers(world):
    incident = states.rejected(world)
    before = story(world.service, incident.id)
    world.commit(CATALOG_URL=GOOD_URL)
    world.apply()
    world.alert("resolved")

    after = story(world.service, incident.id)

    assert (before.present.health, before.advice.needs_person) == ("failing", True)
    assert (after.present.health, after.advice.needs_person) == ("well", False)
    assert after.milestones[-1].kind == "recovery"


def test_both_merges_keep_their_times_and_no_page_of_the_timeline_loses_or_repeats_a_row(world):
    incident = states.failing_after_the_revert(world)

    whole = story(world.service, incident.id)
    pages = [story(world.service, incident.id, 4, skip) for skip in range(0, len(whole.timeline), 4)]

    merges = [each for each in whole.milestones if each.kind.endswith("merge")]
    assert [each.kind for each in merges] == ["merge", "revert_merge"] and merges[0].time < merges[1].time
    assert [row for page in pages for row in timeline_rows(page)] == timeline_rows(whole)
    assert whole.present.health == "failing" and f"-          value: {GOOD_URL}" in whole.revert_diff


def test_one_change_to_many_objects_is_one_row_and_the_axis_still_leads_to_it(world):
    incident = states.in_review(world)
    culprit = next(each for each in incident.diagnosis.what_changed if each.commit)
    label = replace(culprit, commit="c" * 40, standing=Standing.NOT_IMPLICATED)
    labels = [replace(label, target=Ref("shop", "Service", f"s{number}")) for number in range(3)]
    diagnosis = replace(incident.diagnosis, what_changed=(*labels, culprit))
    put(world.fleet.store, replace(incident, diagnosis=diagnosis))

    page = client_of(world.service).get(f"/incidents/{incident.id}").text

    assert "shop/Service/s0, shop/Service/s1, shop/Service/s2" in page
    rows, links = (set(re.findall(rf'{start}change-(\d+)"', page)) for start in ('id="', 'href="#'))
    assert rows == links == {"0", "3"}


def test_a_claim_from_contrast_cites_the_last_good_line_and_marks_nothing_in_it(world):
    incident = states.in_review(world)
    diagnosis, good = incident.diagnosis, Citation("log web", "GET / 200")
    (failure, cause), reason = diagnosis.grounds, "a container without it did the same work"
    cause = replace(cause, statement=f"One commit changed it: {reason}.", values=("200",))
    culprit = next(each for each in diagnosis.what_changed if each.standing is Standing.SUSPECTED)
    diagnosis = replace(
        diagnosis,
        summary=f"{failure.statement} {cause.statement}",
        grounds=(failure, cause),
        evidence=(*diagnosis.evidence, good),
        what_changed=(
            replace(culprit, evidence=(ChangeEvidence(sort="contrast", reason=reason, citation=good),)),
        ),
    )
    put(world.fleet.store, replace(incident, diagnosis=diagnosis))

    told = story(world.service, incident.id)

    assert [len(told.evidence) - 1 in each.lines for each in told.claims] == [False, True]
    assert not any(each.marked for each in told.evidence[-1].spans)


def test_a_storm_is_one_row_and_says_where_its_count_stops(world):
    incident = states.in_review(world)
    (first,) = world.fleet.store.alerts(1)
    joined = replace(first, disposition="Joined an open incident.")
    world.fleet.store.receive([replace(joined, id=str(number)) for number in range(MAX_ALERTS)])

    found = story(world.service, incident.id)

    (row,) = [each.sentence for each in found.milestones if each.kind == "received"]
    assert row.startswith(f"{MAX_ALERTS} alerts (KubePodCrashLooping)") and found.has_more_alerts


def test_the_downloaded_patch_applies_its_undo_undoes_it_and_the_receipt_has_its_digest(tmp_path):
    shop = broken_shop(tmp_path)
    service = shop.service()
    incident, client = Stepper(service.fleet).proposed(WORKLOAD), client_of(service)

    def saved(name):
        reply = client.get(f"/incidents/{incident.id}/{name}")
        path = tmp_path / reply.headers["content-disposition"].split('"')[1]
        path.write_bytes(reply.content)
        return path

    git(shop.repo, "apply", saved("fix.patch"))
    assert GOOD_URL in (shop.repo / FILE).read_text()
    git(shop.repo, "apply", saved("undo.patch"))
    assert git(shop.repo, "status", "--porcelain") == ""
    assert hashlib.sha256(saved("receipt.json").read_bytes()).hexdigest() == incident.receipt

    put(service.fleet.store, replace(incident, diff=None))
    missing = [client.get(f"/incidents/{each}/fix.patch") for each in (incident.id, "absent")]
    assert [each.status_code for each in missing] == [404, 404] and "has no patch" in missing[0].text


def test_an_incident_with_no_workload_is_named_for_what_its_alert_is_about(tmp_path):
    service = broken_shop(tmp_path).service()
    incident = Stepper(service.fleet).open(WORKLOAD)
    unnamed = replace(incident, alert=replace(incident.alert, subject=None))
    node = replace(incident.alert, subject=Subject(namespace=None, kind="Node", name="pool-1"))

    titles = map(title_of, (unnamed, replace(incident, alert=node), replace(incident, situation=OUTAGE)))
    put(service.fleet.store, service.fleet.record_outcome(unnamed.closed(Outcome.NO_ACTION)))

    assert list(titles) == ["KubePodCrashLooping", "Node/pool-1", "The cluster of default"]
    assert story(service, incident.id).timeline[0].sentence == "Outcome: no action."


def commit(sha, seconds, standing=Standing.SUSPECTED):
    time = (NOON + timedelta(seconds=seconds)).isoformat()
    said = dict.fromkeys(("author", "target", "change", "reason"), "")
    return ChangeRow(kind="commit", time=time, commit=sha, standing=standing, evidence=[], **said)


def milestones(**seconds):
    return [Milestone(kind=k, time=NOON + timedelta(seconds=n), sentence="") for k, n in seconds.items()]


def test_the_axis_is_to_scale_but_for_its_long_gaps_and_shades_the_failure():
    changes = [commit("b", 5, Standing.RULED_OUT), commit("b", 5), commit("a", -86400, Standing.RULED_OUT)]

    axis = time_axis(changes, milestones(last_good=0, onset=10, alert=20, opened=21, recovery=40))

    x = {point.name: place for place, point in axis.points}
    assert list(x) == ["Commit a", "Last good", "Commit b", "Failing by", "Alert", "Recovery"]
    assert x["Recovery"] - x["Alert"] == pytest.approx(2 * (x["Alert"] - x["Failing by"]), abs=0.05)
    assert [x["Commit a"] < cut < x["Last good"] for cut in axis.cuts] == [True]
    ends = [end for band in axis.bands for end in (band.x, band.x + band.width)]
    assert ends == pytest.approx([x["Last good"], x["Failing by"], x["Failing by"], x["Recovery"]])
    assert (axis.points[2][1].standing, axis.points[2][1].row) == ("Suspected", 1)


def test_whatever_the_times_the_axis_keeps_their_order_and_stays_in_the_drawing():
    chance = random.Random(0)

    def moment():
        return chance.choice((-1, 0, 1)) * 10 ** chance.randrange(8)

    for _ in range(300):
        kinds = chance.sample(("last_good", "onset", "alert", "merge", "recovery"), chance.randrange(5))
        changes = [commit(str(number), moment()) for number in range(chance.randrange(1, 4))]
        axis = time_axis(changes, milestones(opened=moment(), **{kind: moment() for kind in kinds}))
        places = [place for place, _ in axis.points]
        assert places == sorted(places) and places[0] >= LEFT and places[-1] <= RIGHT
        assert all(band.width > 0 and round(band.x + band.width) <= 100 for band in axis.bands)
