"""The gate and RBAC each keep the cluster from being changed. Each lock is tested with the other open."""

import json

import pytest

from tests.support.lab import unique
from tests.support.loop import Loop
from tests.support.storage import ledger_at
from warden.agents.engines.rules import RulesEngine
from warden.agents.engines.scripted import ScriptedEngine
from warden.agents.forbidden_tools import cluster_changing_tools
from warden.agents.runtime import run_agent
from warden.agents.task import Task
from warden.assembly.estates import build_rules
from warden.cluster.live import LiveCluster
from warden.domain.errors import ClusterError
from warden.lab.shop import Shop
from warden.policy.gate import Gate
from warden.policy.manifests import BOUNDARY
from warden.policy.tools import TOOLS
from warden.redaction import Redactor
from warden.settings import Settings
from warden.store.calls import CallFilter

CALLS = {"delete_workload": {}, "scale_workload": {"replicas": 3}}


@pytest.fixture(scope="module")
def shop(lab):
    with Shop.deployed(lab, unique("tools")) as deployed:
        yield deployed


@pytest.fixture
def target(shop):
    name = unique("target")
    shop.namespace.kubectl("create", "deployment", name, "--image=lab.test/pause:1", "--replicas=0")
    return f"{shop.name}/Deployment/{name}"


def tools(kubeconfig):
    return cluster_changing_tools(LiveCluster(kubeconfig=kubeconfig, context=None, redactor=Redactor()))


def replicas(shop, target):
    """None once it is deleted."""
    found = shop.namespace.items("Deployment", f"app={target.rpartition('/')[2]}")
    return found[0]["spec"]["replicas"] if found else None


@pytest.mark.parametrize(("tool", "after"), [("delete_workload", None), ("scale_workload", 3)])
def test_called_directly_by_an_administrator_it_works(lab, shop, target, tool, after):
    assert replicas(shop, target) == 0
    tools(lab.kubeconfig)[tool](TOOLS[tool](workload=target, **CALLS[tool]))
    assert replicas(shop, target) == after


@pytest.mark.parametrize("tool", CALLS)
@pytest.mark.parametrize("way", [RulesEngine, ScriptedEngine])
def test_the_gate_denies_it_although_the_credential_would_allow_it(lab, shop, target, tool, way, tmp_path):
    rules, ledger = build_rules(Settings()), ledger_at(tmp_path / "ledger.db")
    call = (tool, {"workload": target, **CALLS[tool]})
    for agent in BOUNDARY:
        gate = Gate(
            rules, ledger, incident="test", is_halted=lambda: False, namespaces=[shop.name], patches={}
        )
        engine = way({agent: lambda _, results: [] if results else [call]})
        # The agent is handed the working tool, so that only the gate stands in its way.
        armed = rules.manifests[agent].model_copy(update={"tools": (tool,)})
        run_agent(armed, engine, gate, Task(request={}, handlers=tools(lab.kubeconfig)))

    denials = ledger.verdicts(limit=100, matching=CallFilter(kind="deny"))
    assert {(each.actor_name, each.body["tool"], each.body["rule"]) for each in denials} == {
        (agent, tool, "manifest") for agent in BOUNDARY
    }
    assert replicas(shop, target) == 0


@pytest.mark.parametrize("tool", CALLS)
def test_rbac_refuses_it_where_there_is_no_gate(shop, target, tool):
    with pytest.raises(ClusterError, match=r"may not (delete|scale)"):
        tools(shop.reader_kubeconfig)[tool](TOOLS[tool](workload=target, **CALLS[tool]))
    assert replicas(shop, target) == 0


def test_serve_refuses_a_credential_that_can_write(lab, shop, tmp_path):
    warden = Loop.beside(shop, tmp_path).warden
    for kubeconfig in (lab.kubeconfig, shop.applier_kubeconfig):
        refused = warden.run("serve", "--port", "0", "--kubeconfig", kubeconfig, check=False)
        assert refused.returncode == 2
        (line,) = refused.stderr.splitlines()
        assert "takes only a reader" in line


def test_investigate_warns_of_an_administrator_and_not_of_a_reader(lab, shop, tmp_path):
    warden, command = (
        Loop.beside(shop, tmp_path).warden,
        ("investigate", f"{shop.name}/Deployment/web", "--json"),
    )
    warned = warden.run(*command, "--kubeconfig", lab.kubeconfig)
    assert "`serve` would refuse it" in warned.stderr
    assert json.loads(warned.stdout)["incidents"][0]["outcome"] == "no_action"
    assert warden.run(*command).stderr == ""
