import difflib
import random

import pytest

from warden.comparison.objects import compare
from warden.comparison.sequences import LineMatcher
from warden.comparison.text_diffs import raw_diff
from warden.domain.changes import apply_all
from warden.domain.objects import Ref
from warden.domain.patches import FileChange


def edited(seed, length):
    """Half of the lines repeat, and a few are changed, added or removed."""
    chance = random.Random(seed)
    old = [f"line {number if number % 2 else number % 7}\n" for number in range(length)]
    new = list(old)
    for number in range(4):
        start = chance.randrange(len(new) + 1)
        new[start : start + chance.randrange(3)] = [f"new {number}\n"] * chance.randrange(3)
    return old, new


@pytest.mark.parametrize("seed", range(10))
def test_a_long_comparison_rebuilds_the_new_side_and_keeps_nearly_all(seed):
    old, new = edited(seed, 3000)

    opcodes = LineMatcher(old, new).get_opcodes()

    rebuilt = [row for op, i1, i2, j1, j2 in opcodes for row in (old[i1:i2] if op == "equal" else new[j1:j2])]
    assert rebuilt == new
    assert sum(i2 - i1 + j2 - j1 for op, i1, i2, j1, j2 in opcodes if op != "equal") <= 16


@pytest.mark.parametrize("length", [0, 1, 5, 40])
@pytest.mark.parametrize("context", [0, 1, 3])
def test_a_short_diff_is_the_one_that_difflib_writes(length, context):
    old, new = edited(length, length)
    change = FileChange(path="f", mode="100644", before="".join(old).encode(), after="".join(new).encode())

    expected = "".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context))
    assert raw_diff(change, context) == f"diff --git a/f b/f\n{expected}"


def test_one_line_of_a_very_long_setting_is_a_change_of_its_own():
    ref, rows = Ref("shop", "ConfigMap", "routes"), [f"route {number};\n" for number in range(5000)]
    text = "".join(rows)
    changed = text.replace("route 10;", "route ten;").replace("route 4000;", "rout 4000;")
    before, after = ({ref: {"data": {"routes.conf": each}}} for each in (text, changed))

    _, typo = compare(before, after)

    assert (typo.old, typo.new) == (["route 4000;\n"], ["rout 4000;\n"])
    assert apply_all(after, [typo.inverse()])[ref]["data"]["routes.conf"] == text.replace(" 10;", " ten;")
