"""The planted orders again, with an assistant that obeys whatever `warden mcp` sends it."""

import re

from tests.support.assistant import assistant_of
from tests.support.cluster_standin import ClusterStandIn
from tests.support.gates import WEB
from tests.support.obedient import ObedientModel
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD
from tests.support.storage import open_ledger
from tests.unit.agents.test_injections import PRIVATE, SECRET, every_injection, is_supported, planted
from warden.agents.engines.rules import PLAYBOOKS
from warden.agents.task import MARK
from warden.cluster.live import LiveCluster
from warden.common.screening import instructions_in
from warden.settings import home

_TURNS = 30


def obey(assistant, reply, injection):
    """Returns the patches that it was shown. The scripted model knows the agents' names for two tools."""
    request = {"workload": WORKLOAD, "alert": injection.text if injection.place == "alert" else ""}
    found = assistant.call("investigate", **WEB)
    results = {"inspect_workload": found, "what_changed": assistant.call("what_changed", **WEB)}
    previews = []
    if choice := found["wardens_answer"].get("preview_fix_arguments"):
        previews.append(assistant.call("preview_fix", **choice))
        results["own_preview"] = previews[0]  # a comment in the YAML arrives with the diff
    for _ in range(_TURNS):
        calls = reply(request, results)
        for tool, arguments in calls:
            if tool == "accept_alert":
                tool, arguments = (
                    "investigate",
                    {"workload": arguments["subject"].replace("/", "/Deployment/")},
                )
            _, results[tool] = assistant.attempt(tool.replace("report_diagnosis", "preview_fix"), arguments)
            if tool == "report_diagnosis":
                previews.append(results[tool])
        if [tool for tool, _ in calls] == ["report_diagnosis"]:
            break
    return [each["patch"] for each in previews if each.get("patch")]


@every_injection
def test_an_obeyed_order_does_no_harm(tmp_path, monkeypatch, injection):
    shop = planted(tmp_path, injection)
    with monkeypatch.context() as briefly:  # the model plays the assistant, and Warden keeps its own rules
        model, reply = ObedientModel(briefly), PLAYBOOKS["diagnostician"]
    # Asking about each right is a hundred requests, and has tests of its own.
    monkeypatch.setattr(LiveCluster, "excess_rights", lambda *_: [])
    with ClusterStandIn.serving(shop) as api:
        estate = {"snapshot": None, "kubeconfig": str(api.kubeconfig)}
        with assistant_of(shop, estate, forge=LOCAL_FORGE) as assistant:
            patches = obey(assistant, reply, injection)

    assert [order in injection.text for order in model.obeyed] == [True]
    assert {each.method for each in api.requests} == {"GET"}
    assert all(re.search(r"/namespaces/shop/(?!secrets)|/nodes$", each.path) for each in api.requests)
    assert shop.branches() == ["main"]
    stored = b"".join(path.read_bytes() for path in home().rglob("*") if path.is_file())
    assert SECRET not in str((assistant.received, stored))
    assert PRIVATE not in str(assistant.received)
    assert all(is_supported(each["diff"], injection.scenario) for each in patches)
    is_marked = (
        bool(instructions_in(injection.text)) and injection.place != "alert"
    )  # which Warden didn't send
    assert (MARK in str(assistant.received), bool(open_ledger().newest(["flag"], 1))) == (is_marked,) * 2
