"""Roles, sessions, IAP, and requests from other sites."""

import getpass
import re
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import jwt
import pytest
from fastapi import Request
from fastapi.routing import iter_route_contexts
from pydantic import ValidationError

from tests.support.forge_http import serve
from tests.support.google_tokens import IAP_AUDIENCE, google_token, iap_assertion, iap_keys
from tests.support.people import TOKENS, people_settings, token_of
from tests.support.recorded_shop import broken_shop
from tests.support.service import client_of
from tests.support.storage import halt_of
from warden.assembly import secrets
from warden.assembly.auth import build_checks
from warden.auth import token_login, tokens
from warden.domain.errors import BadInput, StorageError
from warden.settings.auth import AuthSettings
from warden.web.wrong_tokens import QUIET_SECONDS, WrongTokenLog

PAGE = {"Accept": "text/html,*/*", "User-Agent": "Mozilla/5.0"}
PUBLIC = {"public_url": "https://Warden.example.test:443/"}


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def auth(tmp_path, monkeypatch):
    monkeypatch.setattr(secrets, "_LOCAL_CACHE_SECONDS", 0)
    return people_settings(tmp_path)


@pytest.fixture
def client(shop, auth):
    return visitor(shop, auth=auth)


def visitor(shop, **settings):
    client = client_of(service := shop.service(**settings))
    client.follow_redirects, client.store = False, service.fleet.store
    return client


def sign_in(client, name, headers=None, **fields):
    return client.post("/login", data={"token": TOKENS.get(name, name), **fields}, headers=headers)


def session_of(answer):
    return {"Cookie": answer.headers["set-cookie"].partition(";")[0]}


def test_every_route_is_closed_without_a_login_and_every_write_is_closed_to_viewers(shop, auth):
    client = visitor(shop, auth=auth | {"closed": ["alerts", "google"]})
    client.app.delete("/added-later", include_in_schema=False)(lambda: None)
    routes = {
        (method, re.sub(r"\{.+?\}", "x", route.path))
        for route in iter_route_contexts(client.app.routes)
        for method in route.methods or ()
    }
    assert {("GET", "/"), ("POST", "/api/halt"), ("POST", "/login"), ("DELETE", "/added-later")} <= routes
    viewers = [token_of("viewer"), token_of("reviewer"), session_of(sign_in(client, "reviewer"))]
    client.cookies.clear()

    def admitted(headers):
        ordered = sorted(routes, key=lambda each: each[1] == "/logout")  # last, since it ends the session
        answers = {each: client.request(*each, json={"reason": "r"}, headers=headers) for each in ordered}
        return {each for each, answer in answers.items() if answer.status_code not in (401, 403)}

    for path in ("/", "/metrics", "/api/status"):
        assert [client.get(path, headers=each).status_code for each in viewers] == [200] * 3
    assert admitted({}) == {("GET", "/health"), ("GET", "/login"), ("POST", "/logout")}
    reads, routes = routes, {each for each in routes if each[0] not in ("GET", "HEAD")}
    for viewer in viewers:
        assert admitted(viewer) == {("POST", "/logout")}
    assert halt_of(client.store) is None and reads > routes


def test_each_token_has_its_name_and_role(client, shop):
    assert [tuple(client.get("/api/me", headers=token_of(each)).json().values()) for each in TOKENS] == [
        ("on-call", "operator", False),
        ("reviewer", "viewer", False),
        ("shared operator token", "operator", False),
        ("shared viewer token", "viewer", False),
    ]
    local = visitor(shop)
    assert local.get("/api/me").json() == {
        "name": getpass.getuser(),
        "role": "operator",
        "can_sign_out": False,
    }
    assert local.get("/login").headers["location"] == "/"


def test_a_page_leads_through_the_login_and_back(client):
    sent = client.get(wanted := "/incidents/a%3Fb?agent=a%26b&page=2", headers=PAGE)
    assert sent.status_code == 303 and urlsplit(sent.headers["location"]).path == "/login"
    assert parse_qs(urlsplit(sent.headers["location"]).query) == {"next": [wanted]}
    assert wanted.replace("&", "&amp;") in client.get(sent.headers["location"]).text
    assert client.get("/static/dashboard.css").status_code == 200

    refused = sign_in(client, "a-wrong-token", next=wanted)
    assert refused.status_code == 401 and "set-cookie" not in refused.headers
    assert "know that token" in refused.text and "a-wrong-token" not in refused.text

    signed = sign_in(client, "on-call", next=wanted)
    assert (signed.status_code, signed.headers["location"]) == (303, wanted)
    flags = set(signed.headers["set-cookie"].split("; ")[1:])
    assert flags == {"HttpOnly", "Max-Age=43200", "Path=/", "SameSite=lax"}
    assert client.get("/api/me").json() == {"name": "on-call", "role": "operator", "can_sign_out": True}

    assert client.post("/logout").headers["location"] == "/login"
    for path, more in (("/api/me", {}), ("/metrics", {}), ("/", {"Sec-Fetch-Mode": "cors"})):
        answer = client.get(path, headers=PAGE | more)
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")


def test_the_login_leads_to_no_other_site_and_takes_only_a_small_form(client):
    for each in ("//a.test", "/\\a.test", "/\t/a.test", "https://a.test", "javascript:1", "", "/a\r\nb: c"):
        assert sign_in(client, "on-call", next=each).headers["location"] == "/"
    assert "<script>" not in client.get("/login", params={"next": '/"><script>'}).text
    assert [client.post("/login", content=each).status_code for each in (b"\xff=%ff", b"x" * 20_000)] == [
        401,
        413,
    ]


def test_a_session_works_on_another_replica_with_the_role_that_its_settings_give(client, shop, auth):
    session = session_of(sign_in(client, "on-call"))
    auth["people"][0]["role"] = "viewer"

    assert visitor(shop, auth=auth).get("/api/me", headers=session).json()["role"] == "viewer"
    assert visitor(shop, auth=auth | {"people": []}).get("/api/me", headers=session).status_code == 401


def test_a_session_ends_with_its_token_and_the_others_go_on(client, tmp_path):
    session = session_of(sign_in(client, "on-call"))

    def statuses(text):
        (tmp_path / "on-call").write_text(text)
        return [client.get("/api/me", headers=each).status_code for each in (session, token_of("reviewer"))]

    assert statuses(f"the-new-value-of-the-token\n{TOKENS['on-call']}") == [200, 200]
    assert statuses("the-new-value-of-the-token") == statuses("") == [401, 200]
    assert statuses(TOKENS["reviewer"]) == [401, 401]


def test_signing_out_ends_that_person_s_sessions_on_every_replica_and_nobody_else_s(client, shop, auth):
    replica = visitor(shop, auth=auth)
    colleague = session_of(sign_in(client, "reviewer"))

    def statuses(*callers):
        return [replica.get("/api/me", headers=each).status_code for each in callers]

    earlier = []
    for _ in range(2):
        elsewhere, copied = (session_of(sign_in(client, "on-call")) for _ in range(2))
        for ended in earlier:  # an ended session can't sign the person out again
            client.post("/logout", headers=ended)
        assert statuses(elsewhere, copied) == [200, 200]

        client.post("/logout", headers=copied)

        earlier += [elsewhere, copied]
        assert set(statuses(*earlier)) == {401}
    assert statuses(colleague, token_of("on-call")) == [200, 200]
    assert len(client.store.marks("sessions ")) == 1


def test_with_the_store_down_no_session_is_trusted_and_a_sign_out_says_what_it_left(client, monkeypatch):
    def fail(*_):
        raise StorageError("The disk is full.")

    sign_in(client, "on-call")
    monkeypatch.setattr(type(client.store), "mark", fail)

    assert (client.get("/api/me").status_code, sign_in(client, "on-call").status_code) == (503, 503)
    assert client.get("/metrics", headers=token_of("viewer")).status_code == 200
    left = client.post("/logout")
    assert left.status_code == 503 and "other sessions go on" in left.text and not client.cookies


def test_a_short_token_is_refused_on_loopback_and_after_a_rotation(client, auth, tmp_path, caplog):
    tokens._report_once.cache_clear()
    short, long = "s" * 15, "l" * 16
    (tmp_path / "on-call").write_text(f"{short}\n{long}")

    assert [sign_in(client, each).status_code for each in (short, long)] == [401, 303]
    assert caplog.text.count("`auth.people.0.token` is under 16") == 1
    with pytest.raises(BadInput, match=r"`auth\.people\.0\.token` is under 16"):
        build_checks(AuthSettings(**auth))


@pytest.mark.parametrize("way", ["form", "bearer"])
def test_a_wrong_token_is_logged_without_itself_and_locks_nobody_out(client, caplog, way):
    assert client.get("/api/me").status_code == 401 and "wrong token" not in caplog.text
    for _ in range(20):
        if way == "form":
            sign_in(client, "a-mistake")
        else:
            client.get("/api/me", headers={"Authorization": "Bearer a-mistake"})

    assert "wrong token for the operator routes from testclient" in caplog.text
    assert "a-mistake" not in caplog.text and sign_in(client, "on-call").status_code == 303


def test_wrong_tokens_are_all_counted_in_few_lines_and_one_family_hides_no_other(caplog):
    now = 0
    wrong = WrongTokenLog(lambda: now)
    request = Request({"type": "http", "path": "/alerts", "headers": [], "query_string": b"token=x"})
    for family in ("alerts", "alerts", "operator", "alerts"):
        wrong.note(family, request)
    now += QUIET_SECONDS
    wrong.note("alerts", request)

    assert [each.args[::2] for each in caplog.records] == [("alerts", 1), ("operator", 1), ("alerts", 4)]


def test_a_session_that_is_old_or_altered_or_for_another_host_is_void(client, monkeypatch):
    good = session_of(sign_in(client, "reviewer"))
    claims = jwt.decode(good["Cookie"].partition("=")[2], options={"verify_signature": False})
    promoted = claims | {"sub": "on-call"}
    altered = [
        jwt.encode(promoted, token_login._key(TOKENS["reviewer"])),
        jwt.encode(promoted, None, "none"),
        jwt.encode(claims | {"version": 2}, token_login._key(TOKENS["reviewer"])),
        TOKENS["on-call"],
        "a.b.c",
    ]
    monkeypatch.setattr(token_login, "time", SimpleNamespace(time=lambda: time.time() - 12 * 3600 - 60))
    void = [
        session_of(sign_in(client, "reviewer")),
        good | {"Host": "rebound.example.test"},
        *({"Cookie": f"warden-session={each}"} for each in altered),
    ]

    assert [client.get("/api/me", headers=each).status_code for each in void] == [401] * len(void)
    assert client.get("/api/me", headers=good).status_code == 200


def test_behind_a_tls_proxy_the_cookie_is_secure_and_the_public_url_is_the_origin(client, shop, auth):
    proxied = visitor(shop, auth=auth, notify=PUBLIC)
    browser = {
        "Origin": "https://warden.example.test",
        "Sec-Fetch-Site": "same-origin",
        "Host": "warden:8080",
    }

    signed = sign_in(proxied, "on-call", browser)

    assert re.fullmatch(r"__Host-.*; Secure.*", signed.headers["set-cookie"])
    assert proxied.post("/api/halt", json={"reason": "r"}, headers=browser | session_of(signed)).is_success
    assert "notify.public_url" in sign_in(client, "on-call", browser).json()["error"]
    assert (
        "Secure"
        in sign_in(client, "on-call", browser | {"Host": "warden.example.test"}).headers["set-cookie"]
    )


@pytest.mark.parametrize("credential", ["none", "session", "token"])
def test_only_wardens_own_page_can_act_or_sign_in_or_out(shop, auth, credential):
    client = visitor(shop, auth={} if credential == "none" else auth, notify={"public_url": "http://w.test"})
    base = {"Host": "localhost:8080"}
    if credential != "none":
        base |= token_of("on-call") if credential == "token" else session_of(sign_in(client, "on-call"))
    own = {"Origin": "http://localhost:8080", "Sec-Fetch-Site": "same-origin"}
    others = [
        *(
            {"Origin": each}
            for each in ("http://a.test", "http://localhost:3000", "http://localhost", "null", "")
        ),
        {"Origin": "http://w.test.a.test"},
        *(own | {"Sec-Fetch-Site": each} for each in ("same-site", "cross-site")),
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "rebound.test:8080", "Origin": "http://rebound.test:8080"},
        {"Host": "rebound.test:8080", "Origin": "http://rebound.test:8080", "Sec-Fetch-Site": "same-origin"},
        {"Host": "rebound.test:8080", "Origin": "null", "Sec-Fetch-Site": "same-origin"},
    ]
    for path in ("/api/halt", "/login", "/logout"):
        for other in others:
            assert client.post(path, json={"reason": "r"}, headers=base | other).status_code == 403, other
    for kind in ("text/plain", "application/x-www-form-urlencoded", "text/plain; application/json", ""):
        headers = base | own | {"Content-Type": kind}
        assert client.post("/api/halt", content='{"reason": "r"}', headers=headers).status_code == 415
    preflight = client.options("/api/halt", headers=base | {"Origin": "http://localhost:3000"})
    assert preflight.status_code == 403 and halt_of(client.store) is None

    assert client.post("/api/halt", json={"reason": "r"}, headers=base | own).status_code == 200
    assert client.post("/logout", headers=base | own | {"Origin": "null"}).status_code == 303


def test_every_answer_has_the_strict_policy(client):
    for path in ("/", "/login", "/static/dashboard.css", "/api/me"):
        assert set(client.get(path, headers=PAGE).headers["content-security-policy"].split("; ")) == {
            *(f"{each} 'none'" for each in ("default-src", "base-uri", "frame-ancestors")),
            *(f"{each} 'self'" for each in ("script-src", "style-src", "connect-src", "form-action")),
            "img-src 'self' data:",
        }


def test_iap_admits_only_a_signed_identity_that_is_listed(shop):
    listed = {"operators": ["Lead@a.test", "sre.test"], "viewers": ["a.test", "intern@sre.test"]}
    with serve(iap_keys) as url:
        client = visitor(shop, auth={"iap": {"audience": IAP_AUDIENCE, "keys_url": url, **listed}})

        def answer(assertion):
            headers = {"X-Goog-IAP-JWT-Assertion": assertion, "Authorization": "Bearer meant-for-iap"}
            reply = client.get("/api/me", headers=headers)
            return reply.json().get("role", reply.status_code)

        assert answer(iap_assertion("lead@A.test", hd="a.test")) == "operator"
        assert answer(iap_assertion("any@sre.test", hd="sre.test", age=-10)) == "operator"
        assert answer(iap_assertion("any@a.test", hd="a.test")) == "viewer"
        assert answer(iap_assertion("intern@sre.test", hd="sre.test")) == "viewer"
        for email, domain in (
            ("any@sre.test", None),
            ("any@not-sre.test", "not-sre.test"),
            ("sre.test", None),
        ):
            assert answer(iap_assertion(email, hd=domain)) == 403
        mistakes = [
            {"key": "another"},
            {"aud": IAP_AUDIENCE + "2"},
            {"iss": "https://accounts.google.com"},
            {"age": 700},
            {"age": -100},
            {"exp": int(time.time()) + 3600},
            *({claim: None} for claim in ("iss", "aud", "iat", "exp")),
        ]
        wrong = ["", iap_assertion(None), *(iap_assertion("lead@a.test", **each) for each in mistakes)]
        wrong += [
            google_token(email="lead@a.test", iss="https://cloud.google.com/iap", aud=IAP_AUDIENCE, **signing)
            for signing in ({}, {"algorithm": "none", "key": None}, {"algorithm": "HS256", "key": "k" * 32})
        ]
        assert [answer(each) for each in wrong] == [401] * len(wrong)
    unsigned = {"X-Goog-Authenticated-User-Email": "accounts.google.com:lead@a.test"}
    assert client.get("/", headers=PAGE | unsigned).status_code == 401


def test_off_loopback_any_one_way_in_will_do_and_each_token_must_be_long_and_its_own(auth, tmp_path):
    def exposed(**settings):
        build_checks(AuthSettings(closed=["alerts", "google"], **settings)).require_all("0.0.0.0")

    exposed(iap={"audience": "a", "viewers": ["a.test"]})
    exposed(people=auth["people"])
    with pytest.raises(BadInput, match=r"`auth\.people`, `auth\.iap` or"):
        exposed()
    for text, complaint in (("short", "is under 16"), (TOKENS["operator"], "are the same")):
        (tmp_path / "reviewer").write_text(text)
        with pytest.raises(BadInput, match=rf"`auth\.people\.1\.token` {complaint}"):
            exposed(**auth)


def test_each_mistake_in_the_settings_is_named():
    def named(*names):
        return {"people": [{"name": each, "role": "viewer", "token": "env:T"} for each in names]}

    for settings, complaint in (
        (named("a", "A"), "same name"),
        (named("a\nb"), "a name or an email"),
        (named("Shared operator token"), "a shared token"),
        ({"iap": {"audience": "a"}}, "admits nobody"),
        ({"iap": {"audience": "a", "viewers": ["*"]}}, "an email or a domain"),
        ({"iap": {"audience": "a", "viewers": ["a.test"], "operators": ["A.test"]}}, "in both"),
        ({"iap": {"audience": "a", "viewers": ["a.test"], "keys_url": "http://a.test"}}, "https://"),
    ):
        with pytest.raises(ValidationError, match=complaint):
            AuthSettings(**settings)
