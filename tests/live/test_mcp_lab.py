"""The official MCP client and a real `warden mcp`, against a failing workload in the lab."""

import json

import yaml

from tests.support.assistant import over_stdio
from tests.support.forge_git import git
from tests.support.recorded_shop import warden
from tests.support.storage import open_ledger
from warden.lab.template import URL_TYPO


def test_an_assistant_gets_from_a_failing_workload_to_a_patch_and_no_further(shop, tmp_path):
    culprit = shop.checkout.commit("Tidy the settings", URL_TYPO)
    shop.release()
    shop.namespace.wait_until_crashing()
    web, repo = {"workload": f"{shop.name}/Deployment/web"}, shop.checkout.path
    own = {"repo": str(repo), "kubeconfig": str(shop.reader_kubeconfig)}
    estates = [
        own | {"name": "shop", "namespaces": [shop.name]},
        own | {"name": "system", "namespaces": ["kube-system"]},
    ]
    (settings := tmp_path / "warden.yaml").write_text(yaml.safe_dump({"estates": estates}))
    flags = ["--config", settings, "--estate", "shop"]

    with over_stdio(*flags) as assistant:
        found = assistant.call("investigate", **web)
        timeline = assistant.call("what_changed", **web, since="1h")["what_changed"]
        lines = assistant.call("search_logs", **web, text="catalg")["evidence"]
        preview = assistant.call("preview_fix", suspects=[found["suspects"][0]["id"]], evidence=[*lines][:1])
        assistant.refusal("delete_workload", **web)
        assistant.refusal("read_object", object=f"{shop.name}/Secret/database")
        assistant.refusal("read_logs", workload="kube-system/Deployment/coredns")
    with over_stdio(*flags, "--kubeconfig", shop.applier_kubeconfig) as assistant:
        assert "takes only a reader" in assistant.refusal("investigate", **web)["denied"]

    assert lines and preview["commit"] == culprit
    assert (culprit, "suspected") in [(row["commit"], row["standing"]) for row in timeline]
    git(repo, "apply", stdin=preview["patch"]["diff"].encode())
    assert git(repo, "diff", f"{culprit}~") == ""
    denials = [each for each in reversed(open_ledger().verdicts(limit=20)) if each.kind == "deny"]
    assert [(each.actor_name, each.body["tool"], each.body["rule"]) for each in denials] == [
        ("assistant", "delete_workload", "manifest"),
        ("assistant", "read_object", "arguments"),
        ("assistant", "read_logs", "scope"),
        ("assistant", "investigate", "credential"),
    ]
    assert "web" in [each["metadata"]["name"] for each in shop.namespace.items("Deployment")]
    healthy = warden("changes", f"{shop.name}/Deployment/catalog", *flags, "--json", "--since", "1h")
    assert json.loads(healthy.stdout)["workload"] == f"{shop.name}/Deployment/catalog"
