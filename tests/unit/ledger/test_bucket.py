"""Exports through Google's real client, to a stand-in for Cloud Storage."""

import gc
import re
import threading

import pytest

from tests.support.bucket_standin import SESSION, BucketStandIn, refusal
from tests.support.recorded_shop import complaint, warden
from warden.auditor.command import main as audit
from warden.domain.errors import StorageError
from warden.ledger import bucket

CHUNK = 2**18


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setattr(bucket, "CHUNK_BYTES", CHUNK)
    monkeypatch.setattr(bucket, "DEFAULT_RETRY", bucket.DEFAULT_RETRY.with_delay(0.01, 0.01))
    with BucketStandIn.serving(monkeypatch) as standin:
        yield standin
    assert standin.forbidden == []


def export(out, *flags):
    return warden("ledger", "export", "--out", out, *flags)


def upload(pieces):
    bucket.upload("audit", "big", pieces, "text/plain")


def test_each_export_is_a_new_object_that_the_auditor_accepts(cloud, tmp_path):
    warden("halt", "--reason", "Déjeuner")
    (tmp_path / "key").write_text(warden("ledger", "key").stdout)

    said = [export("gs://audit/prod eu/").stdout for _ in range(2)]

    for line, (name, content) in zip(said, cloud.objects.items(), strict=True):
        assert re.fullmatch(r"prod eu/ledger-\d{8}T\d{6}\.\d{6}Z\.jsonl", name)
        assert line.startswith(f"Wrote gs://audit/{name}. Latest checkpoint: 1:")
        (tmp_path / "arrived").write_bytes(content)
        assert b"kill-switch" in content
        assert audit([str(tmp_path / "arrived"), "--key", str(tmp_path / "key")]) == 0


def test_a_report_goes_to_the_top_of_a_bare_bucket(cloud):
    export("gs://audit", "--format", "html")

    (name,) = cloud.objects
    assert re.fullmatch(r"ledger-[^/]+\.html", name) and cloud.types[name].startswith("text/html")


def test_a_whole_name_is_used_as_it_is_and_never_overwritten(cloud):
    export("gs://audit/may")
    first = cloud.objects["may"]

    assert "overwrites nothing" in complaint(export("gs://audit/may"), 2)
    assert cloud.objects == {"may": first}


@pytest.mark.parametrize(
    ("out", "said"),
    [
        *((out, "gs://BUCKET/PREFIX/") for out in ("gs://", "gs:/audit/", "gs://Audit/", "s3://audit/")),
        ("gs://audit/\r", "printable"),
        (f"gs://audit/{'x' * 1000}/", "1024 bytes"),
        ("gs://other/", "no such bucket"),
    ],
)
def test_a_wrong_place_is_named(cloud, out, said):
    assert said in complaint(export(out), 2)


@pytest.mark.parametrize("tail", ["", "é"])
def test_it_reads_only_a_chunk_ahead_and_resends_what_failed(cloud, tail):
    lines, faults = [f"{number:1023}\n" for number in range(3 * 256)], [None, refusal(503, "Busy.")]
    cloud.before_chunk = lambda: faults.pop(0) if faults else None

    def pieces():
        for number, line in enumerate(lines):
            assert number * 1024 - len(cloud.received) < CHUNK
            yield line
        yield tail

    upload(pieces())

    assert (cloud.objects["big"].decode(), faults) == ("".join(lines) + tail, [])


def test_an_export_that_fails_midway_leaves_no_object(cloud):
    def pieces():
        yield "x" * (CHUNK + 5)
        raise StorageError("The store went away.")

    with pytest.raises(StorageError, match="went away"):
        upload(pieces())
    gc.collect()

    assert (len(cloud.received), cloud.objects) == (CHUNK, {})


def test_bytes_that_changed_on_the_way_leave_no_object(cloud):
    cloud.before_chunk = lambda: setattr(cloud, "received", cloud.received.upper())

    with pytest.raises(StorageError, match="CRC32C"):
        upload(["x" * (CHUNK + 5)])
    assert cloud.objects == {}


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (refusal(403, "No create."), "(403: No create). Check that Warden has roles/"),
        (refusal(503, "Busy"), "503"),
    ],
)
def test_a_refusal_is_one_line_without_the_sessions_address(cloud, monkeypatch, answer, said):
    monkeypatch.setattr(bucket, "RETRY_SECONDS", 0.05)
    cloud.before_chunk = lambda: answer

    line = complaint(export("gs://audit/"), 1)

    assert said in line and SESSION not in line


def test_a_silent_service_and_an_endless_export_meet_deadlines(cloud, monkeypatch):
    for name in ("REQUEST_SECONDS", "RETRY_SECONDS"):
        monkeypatch.setattr(bucket, name, 0.2)
    over = threading.Event()
    cloud.before_chunk = lambda: over.wait(30) and refusal(503, "Late.")

    with pytest.raises(StorageError, match="ReadTimeout"):
        upload(["x"])
    over.set()
    monkeypatch.setattr(bucket, "UPLOAD_SECONDS", 0.2)
    cloud.before_chunk = lambda: None
    with pytest.raises(StorageError, match="Timeout"):
        upload(iter(lambda: "x" * 1000, None))
