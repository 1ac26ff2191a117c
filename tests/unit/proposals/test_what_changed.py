"""A diagnosis's timeline, in each place that shows it."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import jsonschema
import pytest

from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, broken_shop
from tests.support.service import client_of
from tests.support.stepping import Stepper, page
from tests.support.storage import put
from tests.unit.proposals.test_pull_requests import outside_code
from warden.cli.investigate import _lines
from warden.domain.incidents import Outcome, Standing, TimelineEntry
from warden.domain.objects import Ref
from warden.gitops.patch import search
from warden.incidents.memory_lookup import MemoryLookup
from warden.notify.slack import Slack
from warden.proposals.messages import message_of
from warden.proposals.reports import report

HOSTILE = "@here <!channel> fixes #1 ![x](y) ```\n</details><script>x</script> \x1b[2J\u202e & " * 30
NOON = datetime(2026, 3, 10, 14, tzinfo=timezone(timedelta(hours=2)))
POOL = TimelineEntry(
    kind="commit",
    time=NOON,
    author="Ada",
    commit="a" * 40,
    target=Ref("shop", "ConfigMap", "settings"),
    change="POOL 5 → 50",
    standing=Standing.SUSPECTED,
    reason="it took effect at the onset",
)
CODEC = replace(POOL, commit="b" * 40, change="CODEC zstd → brotli")
EDIT = replace(POOL, kind="edit", time=None, author=None, commit=None, standing=Standing.NOT_IMPLICATED)
BANNER = replace(POOL, commit="c" * 40, change="BANNER a → b", standing=Standing.RULED_OUT)
NASTY = replace(POOL, author=HOSTILE, change=HOSTILE, reason=HOSTILE, target=Ref("shop", "Job", HOSTILE))


@pytest.fixture
def service(tmp_path):
    return broken_shop(tmp_path).service(forge=LOCAL_FORGE)


@pytest.fixture
def proposed(service, monkeypatch):
    """An incident with a pull request, whose diagnosis has these rows."""
    with_diagnosis = MemoryLookup.with_diagnosis

    def run(*rows, gap="The routes weren't read.", **fix):
        def with_rows(self, diagnosis):
            diagnosis = replace(
                diagnosis,
                what_changed=rows,
                last_good=NOON - timedelta(minutes=5),
                onset=NOON + timedelta(minutes=1),
                not_checked=(gap,),
                ruled_out=("An older sentence.",),
                fix=replace(diagnosis.fix, earlier_revisions=(), **fix),  # the rows' commits are made up
            )
            return with_diagnosis(self, diagnosis)

        monkeypatch.setattr(MemoryLookup, "with_diagnosis", with_rows)
        monkeypatch.setattr(search, "command_to_revert", lambda culprits, head: None)
        return Stepper(service.fleet).proposed(WORKLOAD)

    return run


def slack_texts(incident):
    message = message_of(incident, "outcome", message_id="m", now=datetime.now(UTC), public_url=None)
    blocks = json.loads(Slack(lambda: "").render(message))["blocks"]
    return [block["text"]["text"] for block in blocks if "What changed" in str(block)]


def test_the_json_is_in_utc_and_as_the_api_describes_it(service, proposed):
    incident, client = proposed(POOL, EDIT), client_of(service)
    put(service.fleet.store, incident)

    shown, document = client.get(f"/api/incidents/{incident.id}").json(), client.get("/openapi.json").json()

    jsonschema.validate(shown, {"$ref": "#/components/schemas/Report"} | document)
    assert {"what_changed", "last_good", "onset", "not_checked", "ruled_out"} < {
        *document["components"]["schemas"]["Report"]["required"]
    }
    assert shown["what_changed"][0] == {
        "kind": "commit",
        "time": "2026-03-10T12:00:00+00:00",
        "author": "Ada",
        "commit": "a" * 40,
        "target": "shop/ConfigMap/settings",
        "change": "POOL 5 → 50",
        "standing": "suspected",
        "reason": "it took effect at the onset",
        "evidence": [],
    }
    assert (shown["last_good"], shown["onset"]) == ("2026-03-10T11:55:00+00:00", "2026-03-10T12:01:00+00:00")


def test_the_terminal_has_one_line_for_each_change(proposed):
    lines = list(_lines(report(proposed(POOL, EDIT, NASTY))))
    pool, edit, nasty = (line for line in lines if "changed" in line[:16])

    assert "10 Mar 12:00  aaaaaaa  Ada  ConfigMap/settings: POOL 5 → 50  [suspected: it took" in pool
    assert "time unknown  edit" in edit and "not implicated" in edit
    assert len(nasty) < 500 and not any(each in nasty for each in ("\n", "\x1b[2J", "\u202e"))
    text = "\n".join(lines)
    assert "last good 10 Mar 11:55 UTC" in text and "routes weren't read" in text and "older" not in text


def test_a_draft_that_goes_back_lists_what_it_undoes_before_the_diff(proposed):
    incident = proposed(
        POOL, BANNER, CODEC, doubt="Either may be the cause.", culprits=(POOL.commit, CODEC.commit)
    )

    top, _, rest = page(incident).partition("```diff")

    assert (
        "one or more of 2 changes" in top and "POOL 5" in top and "CODEC zstd" in top and "BANNER" not in top
    )
    assert all(each in rest for each in ("What changed", "BANNER", "ruled out: ", "routes weren't read"))


@pytest.mark.parametrize("fix", [{}, {"doubt": "A model chose it.", "culprits": (POOL.commit,)}])
def test_a_pull_request_for_one_suspect_does_not_claim_to_undo_the_others(proposed, fix):
    assert "undoes each" not in page(proposed(POOL, CODEC, **fix))


def test_hostile_rows_stay_code_in_a_pull_request(proposed):
    body = page(proposed(*[NASTY] * 20, gap=HOSTILE, doubt="Any may be the cause.", culprits=()))

    assert "undoes each" in body and len(body) < 30_000
    assert not any(each in outside_code(body) for each in ("@", "script", "fixes #", "!["))


def test_slack_shows_a_few_rows_with_the_suspected_first(proposed):
    incident = proposed(*[BANNER] * 5, POOL)

    (text,) = slack_texts(incident)

    assert text.index("POOL") < text.index("BANNER") and text.endswith("And 2 more.")
    assert slack_texts(replace(incident, outcome=Outcome.REJECTED)) == []


def test_hostile_rows_are_inert_in_slack(proposed):
    (text,) = slack_texts(proposed(*[NASTY] * 20))

    assert len(text.encode("utf-16-le")) <= 6000 and text.count("`") == 6
    assert "<" not in text and "@here" not in text


def test_the_dashboard_lists_the_changes_and_escapes_them(service, proposed):
    put(service.fleet.store, incident := proposed(POOL, EDIT, BANNER, NASTY, gap=HOSTILE))

    html = client_of(service).get(f"/incidents/{incident.id}").text

    card = html.partition('id="changes"')[2].partition("</section>")[0]
    for said in ("POOL 5 → 50", "Edit of settings by hand", "Ruled out", "10 Mar 11:55:00", POOL.reason):
        assert said in card
    assert "<script>x" not in html and "Not checked" in html and "An older sentence" not in html
