import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warden.common.text import decode, printable, some

TEXT = "café € web\r\n"


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
        *(TEXT.encode(name) for name in ("utf-16-le", "utf-16-be")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        codecs.BOM_UTF32_BE + TEXT.encode("utf-32-be"),
    ],
)
def test_every_encoding_gives_the_same_text(data):
    assert decode(data) == TEXT


def test_a_stray_zero_does_not_make_it_utf16():
    assert decode(b"web is down\x00") == "web is down\x00"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[1;31mred\x1b[0m", "red"),
        ("\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x07", "link"),
        ("a\tb\r\nc\x00\x08\x7f", "a\tb\nc"),
        ("a\u202eb\u2066c\ud800\U000e0041", "abc"),
        ("größe 日本語", "größe 日本語"),
    ],
)
def test_printable_keeps_only_what_a_reader_sees(text, shown):
    assert printable(text) == shown


@settings(derandomize=True, database=None, deadline=None)
@given(st.binary())
def test_any_bytes_become_text_that_can_be_written(data):
    text = printable(decode(data))
    assert printable(text.encode().decode()) == text


def test_a_long_list_names_its_first_few_once_each_and_counts_the_rest():
    assert some("abab", 2) == "a, b"
    assert some([1, 1, 2, 3, 4], 2) == "1, 2 and 2 more"
