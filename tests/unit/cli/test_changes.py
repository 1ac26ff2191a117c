"""`warden changes`, and the assistant's `what_changed`."""

import json

import pytest

from tests.support.assistant import assistant_of
from tests.support.forge_git import git
from tests.support.recorded_shop import WORKLOAD, broken_shop, complaint, heal, incidents, warden
from warden.investigation import changes as changes_module


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def changes(shop, *flags, target=WORKLOAD):
    result = warden("changes", target, *shop.flags, "--json", *flags)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def commits(found):
    return [row["commit"] for row in found["what_changed"] if row["kind"] == "commit"]


def set_banners(shop, count):
    """Each commit replaces the one before, and the last is live. Returns them, newest first."""
    text, made = (shop.repo / "k8s/settings.yaml").read_text(), []
    for number in range(count):
        files = {"k8s/settings.yaml": text.replace("Welcome", f"Sale {number}")}
        shop.commit("Advertise", files, f"2026-03-10T03:06:{number:02}Z")
        made.insert(0, git(shop.repo, "rev-parse", "HEAD"))
    shop.object("ConfigMap", "settings")["data"]["BANNER"] = f"Sale {count - 1}"
    shop.save()
    return made


def test_a_failing_workload_has_the_timeline_of_its_investigation(shop):
    (incident,) = incidents(warden("investigate", WORKLOAD, *shop.flags, "--json"))
    found = changes(shop, target="shop/deploy/web")
    with assistant_of(shop) as assistant:
        told = assistant.call("what_changed", workload=WORKLOAD)

    assert shop.culprit in commits(found)
    for key in ("workload", "what_changed", "last_good", "onset"):
        assert found[key] == incident[key]
    assert [row | {"evidence": []} for row in found["what_changed"]] == [
        row | {"evidence": []} for row in told["what_changed"]
    ]
    lines = warden("changes", WORKLOAD, *shop.flags).stdout.splitlines()
    assert any(shop.culprit[:7] in line and "[suspected: " in line for line in lines)


def test_a_healthy_workload_has_one_too(shop):
    heal(shop)

    found = changes(shop)

    assert shop.culprit in commits(found)
    assert {row["standing"] for row in found["what_changed"]} == {"not_implicated"}


def test_since_lists_every_change_from_then_on_and_those_that_were_replaced(shop):
    heal(shop)
    made = set_banners(shop, 25)

    assert commits(changes(shop, "--since", "2026-03-10T03:06Z")) == made
    assert commits(changes(shop, "--since", "2026-03-10T04:06:23+01:00")) == made[:2]
    assert commits(changes(shop, "--since", "1d"))[:26] == [*made, shop.culprit]
    assert "No change was found" in warden("changes", WORKLOAD, *shop.flags, "--since", "2099-01-01").stdout


def test_since_never_hides_a_suspect(shop):
    assert commits(changes(shop, "--since", "2099-01-01")) == [shop.culprit]


def test_it_says_where_it_stopped_reading(shop, monkeypatch):
    heal(shop)
    set_banners(shop, 3)
    monkeypatch.setattr(changes_module, "DEPTHS", (2,))

    assert (
        "Only the last 2 commits to this source were read." in changes(shop, "--since", "7d")["not_checked"]
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["web"], "is not NAMESPACE/KIND/NAME"),
        (["shop/Secret/db"], "not a kind"),
        (["shop/Node/one"], "Name a workload"),
        (["shop/Deployment/wbe"], "Deployment/web"),
        (["bank/Deployment/web", "--namespace", "shop"], "No estate covers namespace bank"),
        ([WORKLOAD, "--since", "yesterday"], "such as 2h"),
        ([WORKLOAD, "--since", "0001-01-01T00:00+05:00"], "such as 2h"),
    ],
)
def test_bad_input_gets_its_cause(shop, arguments, words):
    assert words in complaint(warden("changes", *arguments, *shop.flags), 2)
