"""The login in real Chromium, which alone decides what Origin, Sec-Fetch-Site and cookies are sent."""

from contextlib import closing

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import Tab, chromium, why_no_browser
from tests.support.forge_http import json_response, serve
from tests.support.google_tokens import IAP_AUDIENCE, iap_assertion, iap_keys
from tests.support.https_proxy import HttpsProxy
from tests.support.lab import require
from tests.support.people import TOKENS, people_settings
from tests.support.recorded_shop import broken_shop
from tests.support.serving import serving
from tests.support.storage import open_ledger

POST = """path => fetch(path, {method: 'POST', headers: {'Content-Type': 'application/json'},
    body: JSON.stringify({reason: 'A test'})}).then(reply => reply.status)"""
SUBMIT = """url => document.body.appendChild(
    Object.assign(document.createElement('form'), {method: 'post', action: url})).submit()"""


@pytest.fixture(scope="module")
def browser():
    require(why_no_browser())
    with chromium() as running:
        yield running


def sign_in(page, token):
    page.get_by_label("Your token").fill(token)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_person_signs_in_acts_and_signs_out_and_a_page_on_another_port_cannot(browser, tmp_path):
    settings = broken_shop(tmp_path).settings_file(auth=people_settings(tmp_path))
    with (
        serving(tmp_path / "log", "warden", "serve", "--config", settings, "--port", 0) as (url, _),
        serve(lambda _: json_response(200, {})) as neighbour,
        closing(browser.new_context()) as context,
    ):
        tab = Tab(page := context.new_page())
        page.goto(wanted := f"{url}/?from=a%20link")
        sign_in(page, "wrong")
        assert page.get_by_role("alert").is_visible() and tab.faults() == []
        sign_in(page, TOKENS["on-call"])
        assert (page.url, page.evaluate("document.cookie")) == (wanted, "")
        assert page.evaluate(POST, "/api/halt") == 200
        assert [each.actor for each in open_ledger().of_incident("kill-switch")] == ["person:on-call"]

        other = context.new_page()
        for path in ("/api/resume", "/logout"):
            other.goto(neighbour)
            with other.expect_navigation() as navigation:
                other.evaluate(SUBMIT, url + path)
            assert navigation.value.status == 403

        with page.expect_navigation():
            page.evaluate(SUBMIT, "/logout")
        assert (page.url, page.evaluate(POST, "/api/resume")) == (f"{url}/login", 401)
        tab.excuse("401")
        assert tab.complaints == []


def halt(page):
    page.get_by_role("button", name="Kill switch").click(timeout=60_000)
    page.get_by_label("Reason").fill("A test")
    page.get_by_role("button", name="Halt", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("Halted by", timeout=60_000)
    return [each.actor for each in open_ledger().of_incident("kill-switch")]


def test_behind_an_https_proxy_a_person_signs_in_acts_and_signs_out(browser, tmp_path):
    with HttpsProxy.serving(tmp_path) as proxy:
        given = {"auth": people_settings(tmp_path), "notify": {"public_url": proxy.url}}
        command = ("warden", "serve", "--config", broken_shop(tmp_path).settings_file(**given), "--port", 0)
        with (
            serving(tmp_path / "log", *command) as (proxy.upstream, _),
            closing(browser.new_context(ignore_https_errors=True)) as context,
        ):
            tab = Tab(page := context.new_page())
            page.goto(wanted := f"{proxy.url}/incidents?q=web")
            sign_in(page, TOKENS["on-call"])

            (cookie,) = context.cookies()
            assert (page.url, cookie["name"], cookie["secure"]) == (wanted, "__Host-warden-session", True)
            assert halt(page) == ["person:on-call"] and tab.complaints == []
            page.get_by_role("button", name="Sign out").click()
            page.wait_for_url(f"{proxy.url}/login*")
            assert context.cookies() == []


def test_through_a_stand_in_for_iap_the_signed_identity_decides(browser, tmp_path):
    with HttpsProxy.serving(tmp_path) as proxy, serve(iap_keys) as keys:
        iap = {
            "audience": IAP_AUDIENCE,
            "keys_url": keys,
            "operators": ["lead@a.test"],
            "viewers": ["a.test"],
        }
        settings = broken_shop(tmp_path).settings_file(auth={"iap": iap}, notify={"public_url": proxy.url})
        command = ("warden", "serve", "--config", settings, "--port", 0)
        with (
            serving(tmp_path / "log", *command) as (proxy.upstream, _),
            closing(browser.new_context(ignore_https_errors=True)) as context,
        ):
            tab = Tab(page := context.new_page())
            proxy.added = {"x-goog-iap-jwt-assertion": iap_assertion("intern@a.test", hd="a.test")}
            page.goto(proxy.url)
            assert page.locator(".who").inner_text() == "intern@a.test · viewer"
            assert page.locator("[data-opens], [action='/logout']").count() == 0

            proxy.added = {"x-goog-iap-jwt-assertion": iap_assertion("lead@a.test", hd="a.test")}
            assert halt(page) == ["person:lead@a.test"] and tab.complaints == []
            assert httpx.get(f"{proxy.upstream}/api/status", trust_env=False, timeout=60).status_code == 401
