"""What a forge would make of the text that Warden quotes."""

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tests.support.recorded_shop import ERROR, LOCAL_FORGE, POD, WORKLOAD, broken_shop
from tests.support.stepping import Stepper, page
from warden.domain.changes import Delta
from warden.domain.objects import Ref
from warden.proposals.markdown import code, paragraphs, plain, section
from warden.proposals.pull_requests import _headline

HOSTILE = "@all fixes #1 ![x](http://example.test/x.png) ``` </details> <img src=x> ` [a](b)"
PIECES = st.sampled_from(
    ["`", "```", "~~~", "\n", "\r", "\n\n", " ", "\\", "</details>", "<!--", HOSTILE, "\0"]
)


def outside_code(markdown):
    """All that a forge would render as prose or as HTML."""
    tokens = MarkdownIt().parse(markdown)
    every = [*tokens, *(child for token in tokens for child in token.children or ())]
    return " ".join(each.content for each in every if each.type not in ("inline", "fence", "code_inline"))


@given(st.lists(PIECES, max_size=8).map("".join))
@example("`" * 2000 + HOSTILE)
def test_quoted_text_never_leaves_its_code(text):
    prose = outside_code(paragraphs(f"Before {code(text)} and {code(text)}", section("Log", [text]), "After"))

    assert not set(prose) & set("@#![`") and "img" not in prose
    assert prose.count("</details>") == 1 and "After" in prose


def test_a_title_has_nothing_that_mentions_or_closes():
    title = plain("Fixes #1, gh-2 and https://example.test/o/r/issues/3 @all\n\nWarden-Symptom: x")

    assert title == "Fixes 1, gh 2 and https://example.test/o/r/issues 3 all Warden-Symptom: x"


def test_a_whole_pull_request_keeps_hostile_text_as_text_and_leads_with_what_matters(tmp_path):
    shop = broken_shop(tmp_path, message=HOSTILE)
    shop.logs[f"{POD}/web/previous"] = [f"{ERROR} {HOSTILE}"]
    shop.save()

    body = page(Stepper(shop.fleet(forge=LOCAL_FORGE)).proposed(WORKLOAD))

    assert "@all" in body and not set(outside_code(body)) & set("@!")
    places = [
        body.index(part) for part in ("**Cause:**", "```diff", "**Proof:**", "**Undo:**", "**Failing:**")
    ]
    assert places == sorted(places)


def test_the_title_of_a_rename_shows_the_name_that_comes_back():
    halves = [("LENGTH", "8", None), ("HOURS", None, "8")]
    ref = Ref("shop", "ConfigMap", "settings")
    deltas = [Delta(ref=ref, path=("data", key), old=old, new=new) for key, old, new in halves]

    assert _headline(deltas) == "shop/settings: HOURS (none) → 8, and 1 more"


def test_the_title_says_what_kind_of_object_comes_back():
    delta = Delta(ref=Ref("shop", "Service", "api"), path=(), old=None, new={"kind": "Service"})

    assert _headline([delta]) == "shop/api: Service restored"
