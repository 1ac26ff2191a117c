"""An incident's page in real Chromium, on a phone. The cluster is a snapshot, and the forge is local."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
import uvicorn
from playwright.sync_api import expect

from tests.support import incident_states as states
from tests.support.browser import Tab, chromium, why_no_browser
from tests.support.lab import require
from tests.support.recorded_shop import ERROR, WORKLOAD, broken_shop
from tests.support.stepping import Stepper
from tests.support.storage import put
from tests.support.world import World
from warden.domain.alerts import Subject
from warden.domain.errors import ForgeError
from warden.domain.evidence import Citation
from warden.domain.incidents import ChangeEvidence, Standing
from warden.forge.local import LocalForge
from warden.web.app import create_app

SMALL_PHONE = {"width": 390, "height": 720}
HOSTILE = """"'></pre><img id=planted src=x onerror=alert(1)>{{7*7}}""" + "w" * 200
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    require(why_no_browser())
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser):
    """Opens an incident. The service has no worker, so nothing moves unless the test moves it."""
    with ExitStack() as stack:

        def opened(service, incident):
            server = uvicorn.Server(uvicorn.Config(create_app(service), log_config=None, lifespan="off"))
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            stack.enter_context(ThreadPoolExecutor(1)).submit(server.run, [listener])
            stack.callback(setattr, server, "should_exit", True)
            context = browser.new_context(
                viewport=SMALL_PHONE, permissions=["clipboard-read", "clipboard-write"]
            )
            tabs.append(tab := Tab(stack.enter_context(closing(context)).new_page()))
            tab.page.goto(f"http://127.0.0.1:{listener.getsockname()[1]}/incidents/{incident.id}")
            return tab

        tabs = []
        yield opened
        assert [(tab.faults(), tab.complaints) for tab in tabs] == [([], [])]


def copied(page, name):
    button = page.get_by_role("button", name=name)
    button.click()
    expect(button.locator("+ output")).to_have_text("Copied")
    return page.evaluate("navigator.clipboard.readText()")


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name, exact=True).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def test_the_first_screen_has_the_button_and_after_a_revert_the_old_cause_no_longer_leads(show, tmp_path):
    world = World(tmp_path)
    incident = states.revert_proposed(world)
    put(
        world.fleet.store,
        replace(incident, revert=replace(incident.revert, url="https://forge.test/pulls/2")),
    )

    page = show(world.service, incident).page

    expect(page.locator("#advice")).to_contain_text("Review and merge revert #2")
    expect(button := page.get_by_role("link", name="Open revert #2")).to_be_in_viewport(ratio=1)
    expect(button).to_have_attribute("href", "https://forge.test/pulls/2")
    expect(page.locator("#present")).to_be_in_viewport(ratio=1)
    expect(page.locator("#present")).to_contain_text("still fails with the merged change")
    order = ["What to do", "Present state", "The latest reading", "The revert", "The original cause"]
    assert page.locator("main h2").all_inner_texts()[:5] == order
    assert "+          value: http://catalg" in copied(page, "Copy the revert's diff")


def test_a_rollback_by_hand_shows_without_a_reload_and_promises_no_close(show, tmp_path):
    world = World(tmp_path)
    tab = show(world.service, states.in_review(world))
    expect(present := tab.page.locator("#present")).to_contain_text("Failing")

    states.rolled_back_by_hand(world)

    expect(present).to_contain_text("Git still holds it")
    expect(present).not_to_contain_text("Failing")
    expect(tab.page.locator("#advice")).to_contain_text("the next deploy will break web again")
    expect(tab.page.locator("#cause h2")).to_have_text("The original cause")
    assert len(tab.loads) == 1 and "close" not in world.fleet.store.alerts(1)[0].disposition


def test_the_timeline_has_the_alerts_the_merge_and_a_failed_call_in_people_s_words(
    show, tmp_path, monkeypatch
):
    def refuse(*_):
        raise ForgeError("The forge is down. Run `warden doctor`.")

    world = World(tmp_path)
    with monkeypatch.context() as broken:
        broken.setattr(LocalForge, "propose", refuse)
        world.alert()
    world.wait(120)
    states.not_applied(world)
    world.apply()
    world.alert("resolved")
    world.wait(states.SETTLED)

    page = show(world.service, world.incidents[0]).page

    rows = page.locator("#timeline li")
    expect(page.locator("#outcome")).to_have_text("Recovered")
    for said in (
        "Joined an open incident",
        "#1 was merged",
        "came in as resolved",
        "Not applied",
        "Recovery",
    ):
        expect(rows.filter(has_text=said)).to_have_count(1)
    calls = rows.filter(has=page.locator(".tool", has_text="propose_pull_request"))
    expect(calls.locator(".tag:first-of-type")).to_have_text(["Failed", "Allowed"])
    expect(rows.filter(has_text="The forge is down").locator("code")).to_have_text("warden doctor")
    assert not re.search(f"not_applied|`|{re.escape(ERROR)}", page.locator("#timeline").inner_text())
    expect(page.locator("#axis li b")).to_contain_text(["Last good", "Failing by", "Fix merged", "Recovery"])


def test_with_no_forge_the_patch_and_its_command_can_be_copied_and_saved(show, tmp_path):
    service = broken_shop(tmp_path).service()
    incident = Stepper(service.fleet).proposed(WORKLOAD)
    put(
        service.fleet.store, incident := replace(incident, diff=incident.diff.replace("\n", "\r\n") + HOSTILE)
    )

    page = show(service, incident).page

    expect(page.get_by_role("link", name="Download the patch")).to_be_in_viewport(ratio=1)
    name, patch = downloaded(page, "Download the patch")
    assert copied(page, "Copy the command") == f"git apply {name}"
    assert copied(page, "Copy the patch") == patch.decode() == incident.diff
    assert b'"format": "warden-receipt"' in downloaded(page, "Download the receipt")[1]

    page.evaluate(
        "Object.defineProperty(navigator, 'clipboard', {value: undefined}), 0"
    )  # as over plain HTTP
    page.get_by_role("button", name="Copy the digest").click()
    expect(page.locator("#receipt output")).to_contain_text("didn't allow")


def test_both_drawings_read_as_text_and_each_change_has_its_evidence(show, tmp_path):
    world = World(tmp_path)
    incident = states.in_review(world)
    diagnosis, against = incident.diagnosis, ChangeEvidence(sort="against", reason=HOSTILE)
    culprit = next(each for each in diagnosis.what_changed if each.commit)
    evidence = (replace(against, citation=Citation(HOSTILE, HOSTILE)),)
    cleared = replace(culprit, commit="c" * 40, standing=Standing.RULED_OUT, evidence=evidence)
    path = (replace(diagnosis.path[0], detail=HOSTILE), *diagnosis.path[1:])
    diagnosis = replace(diagnosis, what_changed=(*diagnosis.what_changed, cleared), path=path)
    alert = replace(incident.alert, subject=Subject(namespace="shop", kind="Ingress", name="shop"))
    put(world.fleet.store, replace(incident, diagnosis=diagnosis, alert=alert))

    page = show(world.service, incident).page

    hops = [
        re.compile("KubePodCrashLooping.*about Ingress shop", re.S),
        re.compile("leads to.*web Failing", re.S),
        re.compile("calls.*catalg", re.S),
    ]
    expect(page.locator("#path li")).to_contain_text(hops)
    expect(page.locator("#axis")).to_contain_text(f"Commit {culprit.commit[:7]} suspected")
    places = [each.bounding_box()["x"] for each in page.locator("#axis circle").all()]
    assert places == sorted(places) and places[-1] - places[0] > 80
    expect(page.locator(".candidate", has_text=culprit.commit[:7])).to_contain_text("For: proof")
    page.locator("#axis").get_by_role("link", name="Commit ccccccc").click()
    expect(page.locator(".candidate:target dt", has_text="Against")).to_be_in_viewport()
    expect(page.locator(".candidate:target pre")).to_have_text(HOSTILE)
    assert page.locator("#planted").count() == 0
