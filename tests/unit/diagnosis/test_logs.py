"""Lines become events, in the formats that common programs write."""

from datetime import UTC, datetime

import pytest

from warden.diagnosis.logs.events import events_in
from warden.diagnosis.logs.streaks import streaks_in
from warden.domain.evidence import Log, LogLine

PYTHON = """\
[2030-01-01 03:00:00,000] ERROR in app: Exception on /orders [GET]
Traceback (most recent call last):
  File "/app/db.py", line 3, in read
    return rows[0]
           ~~~~^^^
IndexError: list index out of range
During handling of the above exception, another exception occurred:
Traceback (most recent call last):
  File "/app/shop.py", line 9, in order
    raise NoRate("eu-west-2")
shop.NoRate: no rate is known"""
JAVA = """\
03:00:00 ERROR [main] c.e.App : Application run failed
java.lang.IllegalStateException: bean failed
\tat com.example.App.main(App.java:9)
Caused by: java.lang.NumberFormatException: For input string: "5s"
\tat java.base/java.lang.Integer.parseInt(Integer.java:668)
\t... 3 more"""
NODE = """\
TypeError: Cannot read properties of undefined (reading 'id')
    at handle (/app/server.js:12:9)
    at Server.emit (node:events:513:28)
Node.js v18.19.0"""
GO = """\
panic: assignment to entry in nil map
goroutine 1 [running]:
\t/src/main.go:9 +0x2c"""


def events(text):
    now = datetime(2030, 1, 1, tzinfo=UTC)
    return events_in(Log(lines=tuple(LogLine(now, line) for line in text.splitlines())))


@pytest.mark.parametrize("is_stripped", [False, True], ids=["indented", "as older snapshots hold it"])
@pytest.mark.parametrize(
    ("trace", "quote"),
    [
        (PYTHON, "shop.NoRate: no rate is known"),
        (JAVA, 'java.lang.NumberFormatException: For input string: "5s"'),
        (NODE, "TypeError: Cannot read properties of undefined (reading 'id')"),
        (GO, "panic: assignment to entry in nil map"),
    ],
)
def test_a_stack_trace_is_one_event_that_is_quoted_by_its_exception(trace, quote, is_stripped):
    text = "\n".join(line.strip() if is_stripped else line for line in trace.splitlines())

    before, event, after = events(f"INFO ready\n{text}\nINFO next")

    assert (event.quote, event.is_failure, before.is_failure, after.quote) == (
        quote,
        True,
        False,
        "INFO next",
    )
    assert "eu-west-2" not in event.message  # it is in a frame's source line


@pytest.mark.parametrize(
    ("line", "status", "route"),
    [
        ('10.0.0.1 - - [01/Jan/2030:03:00:00 +0000] "GET /a/17?x=1 HTTP/1.1" 502 9 "-" "curl"', 502, "/a/0"),
        (
            "10.0.0.1:5 [01/Jan/2030:03:00:00.1] in be/s1 0/0/1/2/3 503 217 - - SC-- 1/1/0/0/0 0/0 "
            '"GET /a HTTP/1.1"',
            503,
            "/a",
        ),
        ("GET /a 200 3.2 ms - 12", 200, "/a"),
        ('{"level":30,"req":{"method":"GET","url":"/a"},"res":{"statusCode":201},"msg":"done"}', 201, "/a"),
        ("ts=1 level=info method=POST path=/a status=500", 500, "/a"),
        ("ERROR GET http://db/rows: 404 Not Found", None, None),
    ],
)
def test_a_request_has_its_status_and_its_route(line, status, route):
    (event,) = events(line)
    assert (event.status, event.route) == (status, route)


@pytest.mark.parametrize(
    ("line", "is_failure"),
    [
        ('{"level":"error","msg":"no such page","path":"/x?REGION=west","status":404}', False),
        ('{"level":"error","msg":"the bank refused","status":402}', True),
        ('{"level":50,"msg":"query failed","err":{"message":"timeout","stack":"Error: time', True),
        ("E0101 03:00:00.000000 1 sync.go:9] lost the lease", True),
        ("WARNING could not load the optional plugin", False),
        ("finished with 0 errors", False),
        ("2030-01-01 03:00:00 UTC [9] LOG:  server process (PID 7) was terminated by signal 9: Killed", True),
    ],
)
def test_a_visitor_s_mistake_and_a_warning_are_no_failure(line, is_failure):
    assert events(line)[0].is_failure is is_failure


@pytest.mark.parametrize(
    "line",
    [
        '{"level":"error","region":"west","msg":"cannot price","path":"/a?c=west","user_agent":"west"}',
        'level=error region=west msg="cannot price" uri=/west',
        "region=west zone=b ERROR cannot price, request /west?c=west",
    ],
)
def test_labels_and_what_a_visitor_sent_are_not_the_program_s_words(line):
    (event,) = events(line)
    assert "cannot price" in event.message and "west" not in event.message


def test_events_that_differ_in_ids_and_quoted_values_have_one_pattern():
    one, other = events(
        "ERROR job 4ddc37b5b2ea: no user 'ada' in 3 s\nERROR job 020e2d172baf: no user 'bo' in 41 s"
    )
    assert one.pattern == other.pattern


def test_a_sentence_names_a_route_by_its_pattern_and_invents_no_address():
    failures = events("\n".join(['"GET /v2/1042 HTTP/1.1" 502 9'] * 3))

    (streak,) = streaks_in(failures, failures[-1].time, counts_refusals=False)

    assert streak.named_routes == "/v*/*"


@pytest.mark.parametrize("level", ["SUCCESS", "silly", "FINE", "FINEST", "CONFIG", "audit", "access"])
def test_an_ordinary_level_is_no_failure_whatever_letter_it_starts_with(level):
    found = events(f'{{"level":"{level}","msg":"order stored"}}\nlevel={level} msg="order stored"')

    assert [event.is_failure for event in found] == [False, False]


@pytest.mark.parametrize(
    "level",
    [
        "error",
        "ERR",
        "eror",
        "emerg",
        "SEVERE",
        "fatal",
        "FTL",
        "fail",
        "crit",
        "panic",
        "alert",
        "E",
        "F",
        "50",
    ],
)
def test_an_error_level_is_a_failure_in_any_common_spelling(level):
    (event,) = events(f'{{"level":"{level}","msg":"order stored"}}')

    assert event.is_failure
