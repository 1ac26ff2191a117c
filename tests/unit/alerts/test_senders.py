import base64
import gzip
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from warden.alerts.parse_output import delivery_as_json
from warden.alerts.reader import MAX_BODY_BYTES, read_delivery, read_file
from warden.cli.alerts import alerts
from warden.common.text import printable
from warden.domain.errors import BadAlert, BadInput

SAMPLES = Path(__file__).parents[2] / "samples" / "alerts"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
READABLE = [name for name, expected in EXPECTED.items() if not expected["refused"]]
BODIES = [json.loads((SAMPLES / name).read_bytes()) for name in READABLE if name.endswith(".json")]
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=250)


def read(document):
    return read_delivery(json.dumps(document).encode())


def keys(name):
    return [alert.key for alert in read_file(SAMPLES / name).alerts]


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_reads_as_expected(name):
    result = CliRunner().invoke(alerts, ["parse", str(SAMPLES / name), "--json"])
    assert json.loads(result.stdout) | {"note": None} == EXPECTED[name] | {"note": None}
    assert isinstance(result.exception, BadAlert) if EXPECTED[name]["refused"] else result.exit_code == 0


@pytest.mark.parametrize("name", READABLE)
def test_how_a_body_was_saved_changes_nothing(name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    shouted = re.sub(
        r'("(?:status|state|monitorCondition|event_type|severity)": )'
        r'("(?:fir|[rR]es|Fir|op|inc|err|inf)[\w.]+")',
        lambda match: match[1] + match[2].upper(),
        text,
    )
    forms = [text.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")]
    forms += [text.replace("\n", "\r\n").encode(), shouted.encode()]
    forms += [re.sub(r"(?m)\{$", '{"extra": {"a": [null]},', text).encode()]
    assert {read_delivery(form) for form in forms} == {read_file(SAMPLES / name)}


def test_the_summary_names_the_subject_and_what_was_cut():
    output = CliRunner().invoke(alerts, ["parse", str(SAMPLES / "alertmanager-truncated.json")]).stdout
    assert "media/Pod/thumbnailer-5c8d9f7b66-2hj6d" in output
    assert "cut 38 more" in output


def test_an_odd_count_of_cut_alerts_loses_none():
    delivery = read({"alerts": [{"labels": {}}], "truncatedAlerts": "N/A"})
    assert (len(delivery.alerts), delivery.note) == (1, None)


def test_a_key_is_shared_only_by_deliveries_of_one_alert():
    assert keys("pubsub-wrapped-gcm-open.json") == keys("pubsub-wrapped-gcm-closed.json")
    assert keys("pagerduty-triggered.json") == keys("pagerduty-resolved.json")
    assert (
        keys("alertmanager-grouped-crashloop.json")[2] == keys("alertmanager-mixed-firing-resolved.json")[0]
    )
    every = [key for name in READABLE for key in keys(name)]
    assert len(set(every)) == len(every) - 3


def test_one_alert_in_two_clusters_has_two_keys():
    group = [{"labels": {"alertname": "A", "cluster": cluster}, "fingerprint": "1"} for cluster in "ab"]
    first, second = read({"alerts": group}).alerts
    assert first.key != second.key


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes])
def test_an_envelope_takes_each_form_of_base64(encode):
    text = "web is down ???>>> " * 9 + "!"
    delivery = read({"message": {"data": encode(text.encode()).decode().rstrip("="), "messageId": "7"}})
    assert (delivery.envelope, delivery.message_id, delivery.alerts[0].text) == ("pubsub", "7", text)


def test_text_is_redacted_printable_and_capped():
    text = "\x1b[31mpassword\x1b[0m=" + "hunter2xyz \ud800\u202e" + "long " * 9000
    (alert,) = read(
        {"alerts": [{"labels": {"alertname": text, "cluster": text}, "annotations": {"summary": text}}]}
    ).alerts
    assert alert.text.startswith("password=[redacted] long")
    assert "hunter2xyz" not in repr(alert)
    assert (len(alert.text), len(alert.name), len(alert.cluster)) == (4000, 253, 253)


REFUSED = {
    "larger than 4 MiB": b"x" * (MAX_BODY_BYTES + 1),
    "deeper than 64": b"[" * 100_000,
    "nests deeper": b'{"a":' * 65 + b"1" + b"}" * 65,
    "more than 5000": json.dumps({"alerts": [{}] * 5001}).encode(),
    "number too long": b'{"a": ' + b"1" * 5000 + b"}",
    "cut off": b'[{"labels": {',
    "binary": gzip.compress(b"web is down", mtime=0),
    "empty": b" \r\n",
    "not an object": b"[]",
    "not from a known sender": b'{"hello": 1}',
    "alerts[0].labels should be an object": b'{"alerts": [{"labels": []}]}',
    "alerts[0].status should be 'firing' or 'resolved'": b'{"alerts": [{"status": "ok", "labels": {}}]}',
    "incident.state is missing": b'{"incident": {}}',
    "message.data is empty": b'{"message": {}, "subscription": "s"}',
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause):
    with pytest.raises(BadAlert, match=re.escape(cause)):
        read_delivery(REFUSED[cause])


@pytest.mark.parametrize("name", ["absent.json", "."])
def test_an_unreadable_file_is_bad_input(tmp_path, name):
    with pytest.raises(BadInput, match="can't read"):
        read_file(tmp_path / name)


def assert_read_or_refused(body):
    try:
        delivery = read_delivery(body)
    except BadAlert as error:
        assert "; " in str(error)
        assert str(error).isprintable()
        return
    assert json.dumps(delivery_as_json(delivery), ensure_ascii=False).encode()
    for alert in delivery.alerts:
        assert printable(alert.text) == alert.text
        assert alert.subject is None or re.fullmatch(r"[a-z0-9.-]{1,253}", alert.subject.name)


@seeded
@given(st.binary() | st.text().map(str.encode))
def test_any_bytes_are_read_or_refused(body):
    assert_read_or_refused(body)


ODD_VALUES = [None, True, -1, 1e999, 10**400, "", "\ud800\x1b", "a/b c\n", "é" * 300, [], [[]], {}, {"a": {}}]


def with_one_value_replaced(node, data):
    if not isinstance(node, dict | list) or not node or data.draw(st.integers(0, 5)) == 5:
        return data.draw(st.sampled_from(ODD_VALUES))
    key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
    copy = node.copy()
    copy[key] = with_one_value_replaced(node[key], data)
    return copy


@seeded
@given(st.sampled_from(range(len(BODIES))), st.data())
def test_any_damaged_sample_is_read_or_refused(index, data):
    assert_read_or_refused(json.dumps(with_one_value_replaced(BODIES[index], data)).encode())
