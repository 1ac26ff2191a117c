"""Firestore's emulator asks for no index, so nothing else would notice a missing one."""

import re
from pathlib import Path

from warden.store.firestore.queries import COMPOSITE_INDEXES, Query

ROOT = Path(__file__).parents[3]


def test_the_manual_lists_exactly_the_indexes():
    listed = re.findall(r"^\| `(warden_\w+)` \| (.+) \|$", (ROOT / "docs/deployment.md").read_text(), re.M)
    assert listed == [
        (
            each.collection,
            ", ".join(f"`{name}`" + " descending" * (way == "DESCENDING") for name, way in each.fields),
        )
        for each in COMPOSITE_INDEXES
    ]


def test_every_query_comes_from_the_table_and_each_is_used():
    package = {path.name: path.read_text() for path in (ROOT / "warden/store/firestore").glob("*.py")}
    assert [name for name, text in package.items() if re.search(r"\.(where|order_by)\(", text)] == [
        "documents.py"
    ]
    used = set(re.findall(r"\bQuery\.([A-Z_]+)", package["store.py"] + package["chains.py"]))
    assert used == {each.name for each in Query}
