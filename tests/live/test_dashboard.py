"""The dashboard in real Chromium. The first test has a live cluster and Gitea, and the rest a recording."""

import re
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect

from tests.support.browser import DESKTOP, PHONE, Tab, chromium, why_no_browser
from tests.support.cluster_standin import ClusterStandIn
from tests.support.forge_http import Response
from tests.support.lab import require
from tests.support.loop import Loop, until
from tests.support.openai_standin import API_KEY, OpenAIStandIn
from tests.support.people import TOKENS, people_settings
from tests.support.recorded_shop import (
    ERROR,
    GOOD_URL,
    LOCAL_FORGE,
    POD,
    WORKLOAD,
    alertmanager_body,
    broken_shop,
    heal,
    warden,
)
from tests.support.rivals import shop_with_rivals
from tests.support.service import move_clock
from tests.support.serving import serving
from warden.agents.engines.rules import PLAYBOOKS
from warden.lab.template import URL_TYPO
from warden.settings import home
from warden.web.app import create_app

VIEWS = ("/", "/incidents", "/calls", "/policy", "/alerts", "/memory")
HOSTILE = """"'></pre></td><img id=planted src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    require(why_no_browser())
    with chromium() as running:
        yield running


@pytest.fixture
def tab(browser):
    with closing(browser.new_context(viewport=DESKTOP)) as context:
        yield (opened := Tab(context.new_page()))
    assert opened.complaints == []


def aside(function, *arguments, **named):
    """Playwright's event loop has this thread, and Warden's agents start one of their own."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments, **named).result()


@contextmanager
def served(page, shop, **settings):
    """With its worker, and in this process, which saves each test the imports."""
    service = aside(shop.service, **settings)
    server = uvicorn.Server(uvicorn.Config(create_app(service), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        running = pool.submit(server.run, [listener])
        try:
            with closing(page):  # or it would log the lost connection
                yield f"http://127.0.0.1:{listener.getsockname()[1]}", service
        finally:
            server.should_exit = True
            running.result()


def send(url, body=None):
    httpx.post(
        f"{url}/alerts", json=body or alertmanager_body(), trust_env=False, timeout=60
    ).raise_for_status()


def settled(service, count=1):
    """The newest incident, once there are that many and it has an outcome."""
    store = service.fleet.store
    until("Waiting for an outcome", lambda: sum(bool(each.outcome) for each in store.incidents(9)) == count)
    return max(store.incidents(9), key=lambda each: each.opened)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_live_incident_is_followed_from_alert_to_receipt_without_a_reload(shop, tab, tmp_path):
    page, loop = tab.page, Loop.beside(shop, tmp_path)
    culprit = shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.release()
    with loop.serving(), closing(page):
        page.goto(loop.service.url)
        expect(page.get_by_text("No incidents")).to_be_visible()
        loop.alert(*loop.failing("web"))
        page.locator("#recent").get_by_role("link", name="web").click(timeout=60_000)

        expect(page.locator("#outcome")).to_have_text("Fix proposed")
        expect(page.locator("#cause")).to_contain_text(culprit[:7])
        expect(page.locator("#fix ins")).to_contain_text("http://catalog:8080")
        expect(page.locator("#now")).to_contain_text("Waiting for a person")
        page.locator("#cause a.cite").last.click()
        expect(page.locator(".quote:target mark").first).to_contain_text("catalg")
        pull_request = loop.incidents("web")[0]["pull_request"]
        expect(page.locator("#review a").first).to_have_attribute("href", pull_request["url"])

        shop.repository.merge(pull_request["number"])
        shop.apply_main()
        receipt = loop.reaches("web", "recovered")["receipt"]["digest"]
        expect(page.locator("#receipt")).to_contain_text(receipt)
        expect(page.locator("#outcome")).to_have_text("Recovered")
        expect(page.locator("#present")).to_contain_text("healthy")
        expect(page.locator("#timeline")).to_contain_text("read_health")
        assert len(tab.loads) == 2  # the overview, and the incident
        assert tab.faults() == []


def test_a_denial_stands_out_and_the_kill_switch_refuses_the_next_call(tab, tmp_path, monkeypatch):
    page, is_halted = tab.page, threading.Event()

    def diagnostician(request, results):
        if is_halted.is_set():
            return PLAYBOOKS["diagnostician"](request, results)
        if "delete_workload" not in results:
            return [("delete_workload", {"workload": request["workload"]})]
        is_halted.wait(120)
        return [("read_events", {"workload": request["workload"]})]

    monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
    with OpenAIStandIn.serving(diagnostician=diagnostician) as model:
        settings = {"engine": "openai", "model": "small", "model_url": model.url, "forge": LOCAL_FORGE}
        with served(page, broken_shop(tmp_path), **settings) as (url, _):
            send(url)
            page.goto(f"{url}/calls?denied=true")
            expect(row := page.locator("tr.denied")).to_contain_text("delete_workload")
            row.locator("a.id").click()
            expect(page.locator(".denied:target")).to_contain_text("manifest")
            expect(page.locator("#now")).to_contain_text("Running")

            button(page, "Kill switch").click()
            page.get_by_label("Reason").fill(HOSTILE)
            assert tab.faults() == []
            button(page, "Halt").click()
            expect(page.get_by_role("alert")).to_contain_text(HOSTILE)
            expect(page.get_by_role("main")).to_be_focused()
            is_halted.set()
            expect(page.locator(".denied", has_text="read_events")).to_contain_text("kill_switch")
            expect(page.locator("#now")).to_contain_text("Halted")
            assert tab.faults() == []

            button(page, "Resume").click()
            expect(page.locator("#outcome")).to_have_text("Fix proposed")
            expect(page.get_by_role("alert")).to_be_hidden()

            page.goto(f"{url}/calls")
            page.get_by_role("combobox", name="Rule").fill("kill_switch")
            button(page, "Filter").click()
            expect(page.locator("#calls tbody tr").first).to_contain_text("kill_switch")
            expect(page.locator("#calls")).not_to_contain_text("Allowed")


def test_every_view_is_accessible_and_keeps_hostile_text_as_text(tab, tmp_path):
    page, shop = tab.page, broken_shop(tmp_path, message=HOSTILE)
    shop.logs[f"{POD}/web/previous"] = [f"{ERROR} {HOSTILE} {'w' * 200}"]
    shop.save()
    with served(page, shop, forge=LOCAL_FORGE) as (url, service):
        send(url, alertmanager_body(description=f"A known issue. {HOSTILE}", alertname=HOSTILE))
        incident = f"/incidents/{settled(service).id}"
        body = dict.fromkeys(("tool", "arguments", "rule", "reason"), HOSTILE) | {"drill": False}
        service.fleet.ledger.append("another", actor=HOSTILE, kind="deny", body=body)
        assert aside(warden, "drill").exit_code == 0
        shown = {incident: "#cause", "/calls": "#calls", "/alerts": "tbody", "/memory": "main"}

        for path in (*VIEWS, incident):
            page.goto(url + path)
            if path in shown:
                expect(page.locator(shown[path])).to_contain_text(HOSTILE)
            assert (path, page.locator("#planted, body script").count(), tab.faults()) == (path, 0, [])
        expect(page.locator("#cause .quote").first).to_contain_text(HOSTILE)
        expect(page.locator("#review")).to_contain_text("Pull request #1")
        assert page.locator("#review a").count() == 0  # the local forge's address is a file's


def test_the_page_outlasts_a_restart_and_keeps_what_a_person_was_doing(tab, tmp_path):
    page, config = tab.page, broken_shop(tmp_path).settings_file(forge=LOCAL_FORGE)
    serve = (tmp_path / "log", "warden", "serve", "--config", config, "--port")
    with serving(*serve, 0) as (url, _):
        page.goto(url)
        page.keyboard.press("Tab")
        expect(page.get_by_role("link", name="Skip to the content")).to_be_focused()
        page.get_by_text("As a table").first.click()
        button(page, "Kill switch").click()
        page.keyboard.type("Half a thou")
        scrolled = page.evaluate("scrollTo(0, 40), scrollY")
    expect(page.locator("#connection")).to_have_text("Reconnecting")
    expect(page.locator("#stale")).to_be_visible()

    with serving(*serve, url.rpartition(":")[2]), closing(page):
        expect(page.locator("#connection")).to_have_text("Live")
        assert page.evaluate("scrollY") == scrolled > 0
        send(url)
        expect(page.locator("#attention")).to_contain_text("Review the fix")
        expect(page.locator("#stale")).to_be_hidden()
        expect(page.locator("details[open]")).to_contain_text("1 working or proposed")
        page.keyboard.type("ght")
        expect(page.get_by_label("Reason")).to_have_value("Half a thought")
        assert len(tab.loads) == 1
    tab.excuse("net::ERR_")


def test_only_an_operator_gets_controls_and_a_lost_login_leads_back_to_the_form(tab, tmp_path):
    page = tab.page

    def sign_in(name):
        page.get_by_label("Your token").fill(TOKENS[name])
        button(page, "Sign in").click()
        expect(page.locator(".who")).to_contain_text(name)

    with served(page, broken_shop(tmp_path), auth=people_settings(tmp_path)) as (url, service):
        send(url)
        settled(service)
        until("Waiting for a belief", lambda: service.fleet.memory.everything()[0])
        page.goto(f"{url}/alerts")
        sign_in("reviewer")
        for path in (*VIEWS, f"/memory/{service.fleet.memory.everything()[0][0].id}/rewind"):
            assert page.goto(url + path).ok
            assert page.locator("[data-post], [data-opens]").count() == 0
        button(page, "Sign out").click()

        sign_in("on-call")
        page.get_by_role("link", name="Policy").click()
        button(page, "Verify the ledger").click()
        expect(page.locator("#ledger")).to_contain_text("Sound")
        expect(page.locator("#ledger")).to_contain_text("by on-call")

        page.context.clear_cookies()
        expect(page).to_have_url(f"{url}/login?next=%2Fpolicy")
        tab.excuse("401")


def test_a_belief_is_confirmed_previewed_and_revoked(tab, tmp_path):
    page = tab.page
    with served(page, shop_with_rivals(tmp_path)) as (url, service):
        send(url)
        settled(service)
        page.goto(f"{url}/memory")
        button(page, "Confirm and mute for 7 days").click()
        expect(confirmed := page.locator(".belief", has_text="Confirmed")).to_contain_text("May suppress")

        move_clock(service, days=1)
        send(url, alertmanager_body(description="It is failing again."))
        duplicate = settled(service, 2)
        assert duplicate.outcome == "dismissed"
        confirmed.get_by_role("link", name="Revoke").click()
        expect(page.locator("#decisions tr", has_text=duplicate.id).first).to_contain_text("Would change")
        assert tab.faults() == []

        page.get_by_label("Why is it wrong?").fill(" ")
        button(page, "Revoke").click()
        expect(page.locator("#revoke output")).to_contain_text("must say why")
        expect(page.locator("#revoke output code")).to_have_text("reason")
        tab.excuse("status of 4")
        page.get_by_label("Why is it wrong?").fill("It hides a real fault")
        button(page, "Revoke").click()
        expect(page.locator("#belief")).to_contain_text(
            re.compile("Revoked by .+ UTC: It hides a real fault")
        )
        assert "revoked" in [each.standing for each in service.fleet.memory.everything()[0]]


def test_the_theme_lasts_and_reading_needs_no_script(browser, tab, tmp_path):
    page, background = tab.page, "getComputedStyle(document.body).backgroundColor"
    with served(page, broken_shop(tmp_path)) as (url, service):
        page.goto(url)
        light = page.evaluate(background)
        button(page, "Switch between light and dark").click()
        page.goto(f"{url}/absent")
        assert page.evaluate(background) != light
        page.evaluate("delete document.documentElement.dataset.theme")
        assert tab.faults() == []
        tab.excuse("404")

        send(url)
        settled(service)
        with closing(browser.new_context(java_script_enabled=False)) as context:
            (plain := context.new_page()).goto(url)
            plain.locator("#recent").get_by_role("link", name="web").click()
            expect(plain.locator("#cause")).to_contain_text(ERROR)
            assert plain.get_by_role("button").count() == 0


def test_what_needs_a_person_comes_and_goes_with_its_cause(tab, tmp_path):
    page, shop = tab.page, broken_shop(tmp_path)
    attention, banner = page.locator("#attention"), page.locator("#outages")
    with (
        ClusterStandIn.serving(shop) as api,
        served(page, shop, estate={"snapshot": None, "kubeconfig": str(api.kubeconfig)}) as (url, service),
    ):
        page.set_viewport_size(PHONE)
        page.goto(url)
        expect(attention).to_contain_text("Nothing is waiting for you")
        api.answers = {"": Response(400)}
        send(url)
        expect(banner).to_contain_text("Warden can't use the cluster of default")
        expect(attention).to_contain_text("Its alerts wait")
        expect(page.locator("#running [data-label=Cluster]")).to_contain_text("Down")
        assert tab.faults() == []

        api.answers = {}
        move_clock(service, minutes=1)
        expect(attention).to_contain_text("Apply the patch")  # there is no forge
        expect(banner).to_be_hidden()
        button(page, "Acknowledge…").click()
        page.get_by_label("Note").fill(HOSTILE)
        assert tab.faults() == []
        button(page, "Acknowledge").click()
        expect(attention).to_contain_text("Nothing new is waiting for you")
        page.get_by_text("1 acknowledged").click()
        expect(page.locator("#acknowledged")).to_contain_text(HOSTILE)

        heal(shop, GOOD_URL)
        aside(service.sweep.run)
        expect(attention).to_contain_text("Nothing is waiting for you")


def test_things_are_found_by_a_search_and_a_storm_is_one_row(tab, tmp_path):
    page, storm = tab.page, alertmanager_body()
    storm["alerts"] = [alertmanager_body(alertname=f"Rule{n}")["alerts"][0] for n in range(40)]
    with served(page, broken_shop(tmp_path), forge=LOCAL_FORGE) as (url, service):
        send(url, storm)
        settled(service)
        page.goto(f"{url}/alerts")
        expect(rows := page.locator("main tbody tr")).to_have_count(1)
        page.get_by_role("link", name="40 alerts").click()
        expect(rows).to_have_count(40)
        page.get_by_label("Search").fill(" RULE39 ")
        button(page, "Search").click()
        expect(rows).to_have_count(1)

        page.goto(f"{url}/incidents")
        page.get_by_text("Filters", exact=True).click()
        page.get_by_label("Workload").fill("Shop / Web ")
        page.get_by_label("Outcome").select_option("Recovered")
        button(page, "Search").click()
        expect(page.get_by_text("No incident matches")).to_be_visible()
        page.get_by_label("Outcome").select_option("Still open")
        button(page, "Search").click()
        expect(rows).to_have_count(1)
        assert tab.faults() == []
        page.get_by_role("link", name="History").click()
        expect(page.locator("#incidents")).to_contain_text("Fix proposed")
        expect(page.locator("#beliefs .belief").first).to_be_visible()
        assert tab.faults() == []

        aside(warden, "drill")
        page.goto(f"{url}/calls")
        expect(page.locator(".drill").first).to_be_visible()
        page.get_by_label("Hide drills").check()
        page.get_by_role("combobox", name="Agent").fill("Diagnostician ")
        button(page, "Filter").click()
        expect(page.locator(".drill")).to_have_count(0)
        expect(page.locator("#calls")).to_contain_text("inspect_workload")

        page.goto(f"{url}/policy")
        button(page, "Verify the ledger").click()
        expect(page.locator("#ledger")).to_contain_text("Sound")
        with closing(sqlite3.connect(home() / "ledger.db")) as database, database:
            database.execute("UPDATE entries SET content = 'torn' WHERE tool = 'accept_alert'")
        aside(warden, "ledger", "verify")
        expect(page.locator("#ledger")).to_contain_text("Damaged")


def test_the_header_is_right_in_every_tab_and_on_an_error_page(tab, tmp_path):
    page, other = tab.page, tab.page.context.new_page()

    def sign_in_from_the_other_tab(name):
        other.goto(f"{url}/login")
        other.get_by_label("Your token").fill(TOKENS[name])
        button(other, "Sign in").click()
        expect(other.locator(".who")).to_contain_text(name)

    with served(page, broken_shop(tmp_path), auth=people_settings(tmp_path)) as (url, _), closing(other):
        sign_in_from_the_other_tab("reviewer")
        page.goto(f"{url}/incidents/absent")
        tab.excuse("404")
        expect(button(page, "Kill switch")).to_have_count(0)

        sign_in_from_the_other_tab("on-call")
        expect(page.locator(".who")).to_contain_text("on-call")
        button(page, "Kill switch").click()
        page.get_by_label("Reason").fill("From an error page")
        button(page, "Halt").click()
        for each in (page, other):
            expect(each.get_by_role("alert")).to_contain_text("Halted by on-call")
        assert tab.faults() == []

        sign_in_from_the_other_tab("reviewer")
        expect(button(page, "Resume")).to_have_count(0)
        expect(page.get_by_role("main")).to_contain_text("There is no such incident")
        assert len(tab.loads) == 1


def test_on_a_phone_nothing_moves_under_the_finger_and_a_lost_connection_stays_in_sight(tab, tmp_path):
    page = tab.page
    page.set_viewport_size(PHONE)
    with served(page, shop_with_rivals(tmp_path)) as (url, service):
        for count in (1, 2):
            send(url, alertmanager_body(description="A known issue."))
            settled(service, count)
            move_clock(service, days=1)
        for name in (WORKLOAD, "shop/Deployment/catalog"):
            aside(warden, "memory", "add", name, "A later note")
        page.goto(f"{url}/memory")
        rows = "[...document.querySelectorAll('.belief')].map(row => row.id)"
        before, repeated = page.evaluate(rows), page.locator(".belief", has_text="Said 2 times")

        repeated.get_by_role("button", name="Confirm").click()
        expect(repeated.locator(".standing")).to_have_text("Confirmed")
        expect(repeated).to_be_in_viewport()
        assert page.evaluate(rows) == before and repeated.get_by_role("button").count() == 0

        page.evaluate("scrollTo(0, document.body.scrollHeight)")
        expect(page.locator(".brand")).not_to_be_in_viewport()
        page.context.set_offline(True)
        expect(page.locator("#stale")).to_be_in_viewport(ratio=1)
    tab.excuse("net::ERR_")


def test_the_checks_can_fail(tab):
    tab.page.set_content('<p style="width: 900px; color: #eee">Pale and wide</p>')
    faults = " ".join(tab.faults())
    assert "color-contrast" in faults and "sideways" in faults
