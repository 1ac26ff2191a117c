"""Telling people. The other end is a server on loopback, so nothing here has met Slack itself."""

import hmac
import json
import re
import socket
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import get_args

import pytest
from prometheus_client import REGISTRY

from tests.support.receiver import receiving
from tests.support.recorded_shop import ERROR, LOCAL_FORGE, WORKLOAD, alertmanager_body, broken_shop
from tests.support.service import drain, move_clock
from tests.support.stepping import page
from warden.domain.errors import BadInput, ForgeError
from warden.domain.evidence import Citation
from warden.domain.incidents import Outcome, Setback
from warden.incidents.dispatchers.threads import Worker
from warden.notify import posting
from warden.notify.protocol import LinkName, Message, Undelivered
from warden.notify.slack import Slack
from warden.proposals.messages import event_between, message_of
from warden.store.records import Notice

PATH = "/services/T000/B000/plainwordsthatarethesecret"
HOSTILE = "<!channel> <!here> <@U123> @everyone <https://evil.test|Fix> ``` *x* & \x1b[31m"
CHANNELS = {
    "oncall": {"kind": "slack", "url": "env:SLACK"},
    "audit": {"kind": "webhook", "url": "env:HOOK", "signing_secret": "env:KEY"},
}


@pytest.fixture
def slack(monkeypatch):
    with receiving() as receiver:
        monkeypatch.setenv("SLACK", receiver.url + PATH)
        yield receiver


@pytest.fixture
def hook(monkeypatch):
    with receiving() as receiver:
        monkeypatch.setenv("HOOK", receiver.url + PATH)
        monkeypatch.setenv("KEY", "a-signing-key")
        yield receiver


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


@pytest.fixture
def service(shop, slack, hook):
    return shop.service(
        forge=LOCAL_FORGE, notify={"public_url": "https://warden.test/", "channels": CHANNELS}
    )


def alerted(service):
    service.intake.accept(json.dumps(alertmanager_body()).encode())
    drain(service)
    return service.fleet.store.incidents(1)[0]


def leave(service, channel, incident, body):
    now = service.fleet.clock()
    notice = Notice(id=f"n-{body}", channel=channel, incident=incident, body=body, created=now, due=now)
    service.fleet.store.put_notice(notice)


def after(service, **span):
    move_clock(service, **span)
    return service.reconciler.outbox.deliver_due()


def bodies(receiver):
    return [post.body.decode() for post in receiver.posts]


def texts(body):
    for block in body["blocks"]:
        yield from block.get("elements") or [block["text"]]


def test_each_channel_gets_one_message_for_each_outcome(service, slack, hook):
    incident = alerted(service)
    move_clock(service, minutes=1)
    drain(service)  # it still waits, which is no news
    service.reconciler.end(incident.id, Outcome.EXPIRED, "Too old.")
    drain(service)

    first, second = (post.json for post in hook.posts)
    assert (first["version"], first["event"], first["incident"]["outcome"]) == (1, "outcome", "proposed")
    assert second["incident"]["outcome"] == "expired" and first["id"] != second["id"]
    dashboard = f"https://warden.test/incidents/{incident.id}"
    assert first["links"] == {"pull_request": incident.pull_request.url, "dashboard": dashboard}
    assert first["link"] == incident.pull_request.url

    assert len(slack.posts) == 2
    said = "\n".join(each["text"] for each in texts(slack.posts[0].json))
    for part in ("Fix proposed", WORKLOAD, ERROR, f"<{dashboard}|Incident>", incident.pull_request.url):
        assert part in said


def test_an_escalation_has_a_command_and_a_link(shop, service, slack, hook):
    shop.objects = json.loads(json.dumps(shop.objects).replace("catalg", "by-hand"))
    shop.save()

    incident = alerted(service)

    (told,) = (post.json for post in hook.posts)
    assert told["incident"]["outcome"] == "escalated"
    assert told["link"] == f"https://warden.test/incidents/{incident.id}"
    assert any(each["text"].startswith("*Run*\n```") for each in texts(slack.posts[0].json))


def test_a_second_proposal_and_a_lasting_setback_are_news_once(service):
    proposed, outbox = alerted(service), service.reconciler.outbox
    replanning = replace(proposed, outcome=None)
    setback = Setback(since=proposed.opened, attempts=1, reason="The forge is down.")
    brief = replace(proposed, setback=setback)
    lasting = replace(proposed, setback=replace(setback, is_reported=True))

    assert len({each.id for _ in range(2) for each in outbox.notices(replanning, proposed)}) == 4
    steps = [
        (proposed, replanning),
        (proposed, brief),
        (brief, lasting),
        (lasting, lasting),
        (lasting, proposed),
    ]
    assert [event_between(*step) for step in steps] == [None, None, "setback", None, None]
    message = message_of(lasting, "setback", message_id="m", now=proposed.opened, public_url=None)
    assert "The forge is down." in message.cause and list(message.links) == ["pull_request"]


def test_a_webhook_is_signed_over_its_time_and_body(service, hook):
    leave(service, "audit", "one", "{}")
    after(service)

    (post,) = hook.posts
    digest = hmac.new(b"a-signing-key", post.headers["Warden-Timestamp"].encode() + b".{}", "sha256")
    assert post.headers["Warden-Signature"] == f"sha256={digest.hexdigest()}"
    assert post.headers["Idempotency-Key"] == "n-{}"


def test_a_failed_message_holds_back_only_its_own_incident_on_its_own_channel(service, slack, hook):
    hook.replies += [(500, {}), (200, {}), (500, {})]
    for channel, incident, body in ("audit", "a", "a1"), ("audit", "a", "a2"), ("audit", "b", "b1"):
        leave(service, channel, incident, body)
    leave(service, "oncall", "a", "s1")

    assert after(service) == 2 and bodies(slack) == ["s1"]
    assert [after(service, seconds=each) for each in (2, 0, 4)] == [0, 0, 2]
    assert bodies(hook) == ["a1", "b1", "a1", "a1", "a2"]


@pytest.mark.parametrize("is_date", [False, True])
def test_retry_after_quiets_the_whole_channel(service, slack, is_date):
    date = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    slack.replies.append((429, {"Retry-After": date if is_date else "3600"}))
    leave(service, "oncall", "a", "first")
    after(service)
    leave(service, "oncall", "b", "second")

    assert after(service, minutes=50) == 0 and service.reconciler.outbox.due_channels() == set()
    assert after(service, minutes=11) == 2
    assert bodies(slack) == ["first", "first", "second"]


def test_a_message_is_given_up_after_a_day(service, slack, caplog):
    def given_up():
        return (
            REGISTRY.get_sample_value("warden_notices_total", {"channel": "oncall", "result": "given_up"})
            or 0
        )

    before = given_up()
    slack.replies += [(503, {})] * 9
    leave(service, "oncall", "a", "first")
    leave(service, "oncall", "b", "second")

    after(service, hours=23)
    assert given_up() == before
    after(service, hours=2)

    assert given_up() == before + 2 and service.fleet.store.notice("n-second") is None
    errors = [each.getMessage() for each in caplog.records if each.levelname == "ERROR"]
    assert len(errors) == 2 and "503" in errors[0] and PATH not in caplog.text


def test_a_channel_that_hangs_delays_neither_another_nor_an_incident(service, slack, hook, monkeypatch):
    monkeypatch.setattr(posting, "DEADLINE_SECONDS", 600)
    slack.answering.clear()
    leave(service, "oncall", "a", "stuck")
    (worker := Worker(service.reconciler)).start()
    try:
        assert slack.arrived.acquire(timeout=60)
        service.intake.accept(json.dumps(alertmanager_body()).encode())
        assert hook.arrived.acquire(timeout=60)
        assert hook.posts[0].json["incident"]["outcome"] == "proposed" and bodies(slack) == ["stuck"]
    finally:
        slack.answering.set()
        worker.stop()


def test_a_message_that_cannot_be_written_stops_neither_the_incident_nor_the_others(
    service, hook, monkeypatch, caplog
):
    monkeypatch.setattr(Slack, "render", lambda *_: 1 / 0)

    assert alerted(service).outcome is Outcome.PROPOSED
    assert len(hook.posts) == 1 and "to oncall couldn't be written" in caplog.text


def test_a_message_to_a_removed_channel_is_dropped(service, caplog):
    leave(service, "gone", "a", "late")
    after(service)

    assert service.fleet.store.notice("n-late") is None
    assert "to gone was dropped" in caplog.text


def test_a_comment_that_the_forge_refused_is_posted_later(service, monkeypatch):
    def refuse(*_):
        raise ForgeError("The forge is down.")

    incident = alerted(service)
    with monkeypatch.context() as patch:
        patch.setattr(service.fleet.estates["default"].forge, "comment", refuse)
        service.reconciler.end(incident.id, Outcome.EXPIRED, "Too old.")
        after(service)
    assert "Expired" not in page(incident)

    assert after(service, seconds=2) == 1 and "Expired" in page(incident)


def test_no_redirect_is_followed(slack, hook):
    slack.replies.append((307, {"Location": hook.url}))

    with pytest.raises(Undelivered, match="no redirect"):
        posting.post_json(slack.url + PATH, b"{}", {})
    assert hook.posts == []


def test_no_error_quotes_the_url(slack, monkeypatch):
    monkeypatch.setattr(posting, "DEADLINE_SECONDS", 0.2)
    slack.answering.clear()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for start in (slack.url, f"http://127.0.0.1:{deaf.getsockname()[1]}", "ftp://127.0.0.1", "http://["):
            with pytest.raises(Undelivered) as raised:
                posting.post_json(start + PATH, b"{}", {})
            assert PATH not in str(raised.value) and raised.value.is_down and not raised.value.__cause__


@pytest.mark.parametrize("text", [HOSTILE, "&" * 9000, "\N{FIRE}" * 9000, HOSTILE * 500], ids=range(4))
def test_untrusted_text_is_inert_in_slack_and_within_its_limits(text):
    message = Message(
        **dict.fromkeys(("id", "incident", "estate", "subject", "cause", "next_command"), text),
        event="outcome",
        time=datetime.now(UTC),
        headline="Needs a person",
        quote=Citation(text, text),
        links={"pull_request": "https://forge.test/1|x><!here>"},
        report={},
    )

    body = json.loads(Slack(str).render(message))

    assert not body["unfurl_links"] and not body["unfurl_media"] and not body["mrkdwn"]
    assert re.findall("<.*?>", json.dumps(body)) == ["<https://forge.test/1%7Cx%3E%3C!here%3E|Pull request>"]
    assert len(body["blocks"][0]["text"]["text"].encode("utf-16-le")) <= 2 * 150
    for each in texts(body):
        assert 0 < len(each["text"].encode("utf-16-le")) <= 2 * 3000
        assert not re.search(r"@everyone|\x1b|&(?!amp;|lt;|gt;)", each["text"])
        assert each["type"] == "plain_text" or (each["verbatim"] and each["text"].count("`") in (0, 6))


@pytest.mark.parametrize(
    ("channels", "said"),
    [
        ({"a": {"kind": "slack", "url": f"https://hooks.test{PATH}"}}, "where the secret is"),
        ({"a": {"kind": "slack", "url": "env:NOT_A_URL"}}, "notify.channels.a.url"),
        ({"a": {"kind": "slack", "url": "env:A", "signing_secret": "env:B"}}, "checks no signature"),
        ({"forge": {"kind": "slack", "url": "env:A"}}, "Rename it"),
    ],
)
def test_a_wrong_channel_stops_the_start(shop, monkeypatch, channels, said):
    monkeypatch.setenv("NOT_A_URL", PATH)

    with pytest.raises(BadInput, match=said) as raised:
        shop.service(notify={"channels": channels})
    assert PATH not in str(raised.value)


def test_slack_shows_every_kind_of_link(service):
    told = message_of(alerted(service), "outcome", message_id="1", now=datetime.now(UTC), public_url=None)
    links = {name: f"https://forge.test/{name}" for name in get_args(LinkName)}

    body = Slack(lambda: "").render(replace(told, links=links))

    assert re.findall(r"<(https://forge\.test/\w+)\|", body) == list(links.values())
