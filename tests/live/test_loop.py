"""The template's shop through a real `warden serve`, a real cluster and a real Gitea."""

import re

import pytest

from tests.support.loop import Loop, until
from warden.lab.template import URL_TYPO, Edit


@pytest.fixture
def loop(shop, tmp_path):
    return Loop.beside(shop, tmp_path)


def test_a_typo_is_mended_by_one_merged_line_which_is_cited_when_it_recurs(loop):
    shop = loop.shop
    # All three pods are replaced at once, so that all three fail.
    at_once = Edit(
        "overlays/prod/web.yaml", "replicas: 2", "replicas: 3\n  strategy: {rollingUpdate: {maxSurge: 3}}"
    )
    shop.checkout.commit("Scale web", at_once)
    culprit = shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.checkout.commit("Describe the shop", files={"NOTES.md": "A shop.\n"})
    shop.release()
    with loop.serving():
        until("Waiting for three pods to fail", lambda: len(loop.failing("web")) == 3)
        assert loop.alert(*loop.failing("web"))["alerts"] == 3
        incident = loop.reaches("web", "proposed")
        assert incident["cause"]["commit"] == culprit
        assert "bad address 'catalg:8080'" in incident["evidence"][0]["quote"]
        pull_request = shop.repository.pull_request(number := incident["pull_request"]["number"])
        assert pull_request["user"]["login"] == shop.repository.gitea.bot.name
        assert [pull_request[key] for key in ("changed_files", "additions", "deletions")] == [1, 1, 1]
        assert pull_request["title"] == f"Fix {shop.name}/web: CATALOG_URL catalg → catalog"
        assert "+ value: http://catalog:8080/products.json" in pull_request["body"]

        shop.repository.merge(number, "squash")
        incident = loop.reaches("web", "not_applied")
        assert shop.namespace.failing_pods()
        assert incident["revert"] is None

        shop.apply_main()
        incident = loop.reaches("web", "recovered")
        assert shop.namespace.is_healthy()
        assert incident["evidence_kind"] == "live"
        assert [each.split("**")[1] for each in loop.comments(incident)] == ["Not applied.", "Recovered."]
        assert len(loop.service.incidents()) == len(loop.read("pulls?state=all")) == 1
        assert loop.service.get("/api/status")["alerts_received"] == 3

        shop.repository.pull(shop.checkout.path)
        again = shop.checkout.commit("Tidy the settings again", URL_TYPO)
        shop.release()
        loop.alert(*loop.failing("web"))
        until("Waiting for a second incident", lambda: len(loop.incidents("web")) == 2)
        incident = loop.reaches("web", "proposed")
        assert incident["cause"]["commit"] == again
        body = shop.repository.pull_request(incident["pull_request"]["number"])["body"]
        assert re.search(rf"\*\*Before:\*\* seen on \d+ \w+, fixed by #{number}:", body)
    assert "are sound" in loop.warden.run("ledger", "verify").stdout


def test_a_fix_that_does_not_help_gets_a_revert_and_no_cluster_write(loop):
    shop, file = loop.shop, loop.shop.checkout.path / URL_TYPO.path
    shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.release()
    before_the_fix = file.read_bytes()
    with loop.serving():
        loop.alert(*loop.failing("web"))
        incident = loop.reaches("web", "proposed")
        # A second fault, which the typo was hiding.
        shop.checkout.commit(
            "Rename the products", Edit("base/catalog.yaml", ">products.json", ">goods.json")
        )
        shop.release()
        # The pods from before the typo take longer to give up than this test's window lasts.
        until("Waiting for every pod to fail", lambda: len(loop.failing("web")) == len(loop.pods("web")))
        shop.repository.merge(incident["pull_request"]["number"])
        shop.apply_main()
        applied, main = loop.generations(), loop.read("branches/main")["commit"]["id"]

        incident = loop.reaches("web", "revert_proposed")
        assert loop.generations() == applied
        assert loop.read("branches/main")["commit"]["id"] == main
        assert "404" in incident["verification"]["evidence"][0]["quote"]
        assert f"#{incident['revert']['number']}" in loop.comments(incident)[-1]

    assert file.read_bytes() != before_the_fix
    shop.repository.merge(incident["revert"]["number"])
    shop.repository.pull(shop.checkout.path)
    assert file.read_bytes() == before_the_fix
    assert ">goods.json" in (shop.checkout.path / "base/catalog.yaml").read_text()


def test_halt_holds_an_incident_across_a_restart_and_resume_completes_it(loop):
    shop = loop.shop
    shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.release()
    with loop.serving():
        loop.alert(*loop.failing("web"))
        incident = loop.reaches("web", "proposed")
        shop.repository.merge(incident["pull_request"]["number"])
        until("Waiting for verification", lambda: loop.incidents("web")[0]["stage"] == "verify")
        loop.warden.run("halt", "--reason", "A test")
        allowed = [call for call in loop.service.calls() if call["allowed"]]
        shop.apply_main()
        shop.namespace.wait_until_healthy()

    with loop.serving():
        assert loop.service.get("/api/status")["halted"]
        # An alert is still taken in. That it is routed shows that the worker has been round.
        loop.alert(loop.pods("basket")[0]["metadata"]["name"])
        until("Waiting for the alert to be routed", lambda: loop.incidents("basket"))
        assert [each["stage"] for each in loop.service.incidents()] == ["triage", "verify"]
        assert [call for call in loop.service.calls() if call["allowed"]] == allowed

        loop.warden.run("resume")
        assert loop.reaches("web", "recovered")["id"] == incident["id"]
        assert loop.reaches("basket", "no_action")["pull_request"] is None


def test_a_fix_that_was_overtaken_ends_and_does_not_hide_the_next_fault(loop):
    shop = loop.shop
    shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.release()
    with loop.serving():
        loop.alert(*loop.failing("web"))
        shop.repository.merge(loop.reaches("web", "proposed")["pull_request"]["number"])
        loop.reaches("web", "not_applied")
        shop.repository.pull(shop.checkout.path)
        better = Edit("overlays/prod/web.yaml", "catalog:8080", f"catalog.{shop.name}:8080")
        shop.checkout.commit("Name the namespace too", better)
        shop.release()
        until("Waiting for its end", lambda: loop.incidents("web")[-1]["outcome"] == "overtaken")
        until("Waiting for web to recover", shop.namespace.is_healthy)

        culprit = shop.checkout.commit("Tidy again", Edit("base/web.yaml", "//basket:8080", "//baskt:8080"))
        shop.release()
        loop.alert(*loop.failing("web"))

        until("Waiting for its fix", lambda: loop.incidents("web")[0]["outcome"] == "proposed")
        assert [each["outcome"] for each in loop.incidents("web")] == ["proposed", "overtaken"]
        assert loop.incidents("web")[0]["cause"]["commit"] == culprit
