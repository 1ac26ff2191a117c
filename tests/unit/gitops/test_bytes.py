"""An edit changes its target and no other byte, and git takes its diff."""

from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.repositories import Repo, live, result
from warden.comparison.text_diffs import applicable_diff, readable_diff
from warden.domain.objects import Ref
from warden.domain.patches import FileChange, Patch
from warden.gitops.patch.yaml_edits import YamlFile
from warden.gitops.render.documents import read_first

CONFIG = Ref("shop", "ConfigMap", "c")
KEYS = ["alpha", "beta", "gamma", "delta"]
WORDS = st.sampled_from(["left", "right", "a-b", "naïve", "x/y.z", "世界"])
SECRET = "hunter2-Xyzzy9"


@st.composite
def layouts(draw):
    """A ConfigMap's text for any values, in a style that stays the same."""
    order = draw(st.permutations(KEYS))
    quotes = {key: draw(st.sampled_from(["", "'", '"'])) for key in KEYS}
    gaps = {key: draw(st.sampled_from([" ", "   "])) for key in KEYS}
    notes = {
        key: draw(st.sampled_from(["", "  # left é", " #right", "\t", "\n", "\n# alpha: left"]))
        for key in KEYS
    }
    margin, is_flow = " " * draw(st.integers(1, 4)), draw(st.booleans())
    start = draw(st.sampled_from(["", "\ufeff"])) + draw(st.sampled_from(["", "---\n", "# ☃ left\n"]))
    newline, end = draw(st.sampled_from(["\n", "\r\n"])), draw(st.sampled_from(["\n", "", "\n\n"]))

    def text(values):
        entries = {k: f"{k}:{gaps[k]}{quotes[k]}{values[k]}{quotes[k]}" for k in order if k in values}
        block = "".join(f"\n{margin}{entry}{notes[key]}" for key, entry in entries.items())
        data = f" {{{', '.join(entries.values())}}}" if is_flow else block
        return f"{start}apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: c}}\ndata:{data}{end}".replace(
            "\n", newline
        )

    return text


VALUES = st.fixed_dictionaries(dict.fromkeys(KEYS, WORDS))


@settings(max_examples=25)
@given(layout=layouts(), good=VALUES, later=VALUES, key=st.sampled_from(KEYS))
def test_an_undone_value_is_the_only_thing_that_changes(layout, good, later, key):
    with TemporaryDirectory() as folder:
        repo = Repo(folder, {"c.yaml": layout(good)})
        repo.commit({"c.yaml": layout(later | {key: "broken"})})
        patch = repo.case("", live(CONFIG)).undo("broken")
    assert result(patch) == {"c.yaml": layout(later | {key: good[key]})}


def edited(text, key, value):
    file = YamlFile("c.yaml", text.encode())
    return next(file.setting(file.documents()[0], ("data", key), value)).applied_to(file.content).decode()


@given(layout=layouts(), values=VALUES, key=st.sampled_from(KEYS), new=WORDS)
def test_a_value_that_is_set_by_its_path_keeps_its_quotes_and_everything_else(layout, values, key, new):
    assert edited(layout(values), key, new) == layout(values | {key: new})


@given(
    layout=layouts(), values=VALUES, new=st.sampled_from(["on", "1.10", "a: b", "", "it's #1", "two\nlines"])
)
def test_adding_a_key_only_inserts_and_removing_it_restores_every_byte(layout, values, new):
    added = edited(layout(values), "extra", new)
    assert read_first(added, "c.yaml")["data"] == values | {"extra": new}
    assert edited(added, "extra", None) == layout(values)


def patch_of(before, after, path="app.yaml"):
    change = FileChange(path=path, mode="100644", before=before, after=after)
    return Patch(
        base_commit="0" * 40, files=(change,), deltas=(), rendered_files=frozenset(), secret_files=frozenset()
    )


ROWS = st.sampled_from(
    [
        b"a: 1\n",
        b"a: 1\r\n",
        b"b: 2",
        b"\n",
        b"\r",
        b"\xef\xbb\xbf",
        b"\xe9\n",
        b"--- x\n",
        b"\\ No\n",
        b"\x0c",
        f"password: {SECRET}\n".encode(),
    ]
)
PATHS = st.sampled_from(["a.yaml", "a b/c d.yaml", "é/世.yaml", 'q"\\.yaml', "-t\tab.yaml"])


@settings(max_examples=80)
@given(parts=st.lists(st.lists(ROWS, max_size=4).map(b"".join), min_size=4, max_size=4), path=PATHS)
def test_git_applies_the_diff_of_any_bytes(parts, path):
    start, old, new, end = parts
    after = start + new + b"c" + end
    assert result(patch_of(start + old + end, after, path)) == {path: after.decode(errors="surrogateescape")}


@pytest.mark.parametrize(
    ("text", "is_binary"),
    [
        (f"url: postgres://app:{SECRET}@wrong/db\n", True),
        (f"password: {SECRET}\nhost: wrong\n", True),
        (f"password: {SECRET}\na: 1\nhost: wrong\nb: 2\n", False),
        (f"kind: Secret # db\nstringData:\n  x: {SECRET}\n---\nhost: wrong\nb: 2\n", False),
        ("valuesFrom:\n  - name: s\n    kind: Secret\nvalues:\n  host: wrong\n", False),
    ],
)
def test_a_secret_on_or_beside_the_changed_line_is_not_in_the_diff(text, is_binary):
    patch = patch_of(text.encode(), text.replace("wrong", "right").encode())
    assert result(patch) == {"app.yaml": text.replace("wrong", "right")}
    assert ("GIT binary patch" in applicable_diff(patch)) == is_binary
    assert SECRET not in applicable_diff(patch) + readable_diff(patch)
    assert "right" in readable_diff(patch)
