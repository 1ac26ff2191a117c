"""Ties terraform/ to the code. No cloud is called.

Evidence: the real providers' schemas with mock results, and Google's emulators.
Secret Manager and Google's signing keys are stand-ins.
"""

import json
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import pytest
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from fastapi.testclient import TestClient
from google.auth import identity_pool

from tests.support.forge_http import serve
from tests.support.github_standin import pem, rsa_key
from tests.support.google_tokens import KeyServer, google_token
from tests.support.lab import require
from tests.support.recorded_shop import LOCAL_FORGE, alertmanager_body, broken_shop, warden
from tests.support.tofu import ROOT, TERRAFORM, Tofu
from tests.support.topics import pushed
from warden.assembly.auth import build_checks
from warden.assembly.pubsub import build_relay_checks
from warden.assembly.service import build_service
from warden.cli.main import cli
from warden.cluster import aks
from warden.domain.incidents import Stage
from warden.lab import toolbox
from warden.lab.commands import run
from warden.settings import load_settings
from warden.store.firestore.documents import Documents
from warden.store.firestore.queries import COMPOSITE_INDEXES, Collection, Query
from warden.web import work
from warden.web.app import create_app

SERVICE, JOB = "google_cloud_run_v2_service", "google_cloud_run_v2_job"
WORKFLOW = TERRAFORM / "modules" / "azure-aks" / "apply.yaml"
PAGE = ROOT / "docs" / "deployment.md"
COSTS = (ROOT / "docs" / "benchmarks.md").read_text().partition("## Cost on Google Cloud")[2]
VIEWER = {"Authorization": "Bearer the-value-of-warden-token-wall"}
LEDGER_KEY = Ed25519PrivateKey.generate().private_bytes(
    serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
)


@pytest.fixture(scope="module")
def tofu(tmp_path_factory):
    (tofu := Tofu(tmp_path_factory.mktemp("tofu"))).init("example")
    return tofu


@pytest.fixture(scope="module")
def runs(tofu):
    return tofu.mocked("example", "-var-file=terraform.tfvars.example")


@pytest.fixture
def made(runs):
    return runs["whole"]


def grants(made):
    """As (who, role, on what)."""
    places = ("secret_id", "topic", "subscription", "bucket", "service_account_id", "name")
    return {
        (
            re.split("[:/]", each["member"].split("@")[0])[-1],
            each["role"].removeprefix("roles/"),
            each["condition"][0]["expression"]
            if each["condition"]
            else next(
                (each[key].split("@")[0].split("/")[-1] for key in places if key in each), "the project"
            ),
        )
        for kind in made.kinds()
        if re.search("_iam_(member|binding|policy)$", kind)
        for each in made.all(kind)
    }


def become(template, made, monkeypatch):
    """Takes on a container's variables, and the secrets that its account may read. Returns its arguments."""
    (container,), account = template["containers"], template["service_account"].split("@")[0]
    assert not container["command"]  # which would replace the image's ENTRYPOINT
    for each in container["env"]:
        monkeypatch.setenv(each["name"], each["value"])

    def read_version(path):
        name = path.removeprefix("projects/acme-ops/secrets/")
        assert (account, "secretmanager.secretAccessor", name) in grants(made)
        keys = {"warden-ledger-key": LEDGER_KEY, "warden-app-key": pem(rsa_key()).encode()}
        return keys.get(name, f"the-value-of-{name}".encode())

    monkeypatch.setattr("warden.secrets.manager.read_version", read_version)
    return container["args"]


def flags_of(name, arguments):
    assert arguments[0] == name
    return cli.commands[name].make_context(name, arguments[1:]).params


@pytest.fixture
def mounted(made, firestore, pubsub, monkeypatch, tmp_path):
    """The service's surroundings, with its root in `tmp_path`. Gives its warden.yaml and its host."""
    (template,) = made.one(SERVICE)["template"]
    arguments = become(template, made, monkeypatch)
    monkeypatch.setenv("K_SERVICE", "warden")
    monkeypatch.setenv("WARDEN_STORE__PREFIX", firestore["prefix"])
    (container,), (volume,) = template["containers"], template["volumes"]
    (mount,), (item,) = container["volume_mounts"], volume["secret"][0]["items"]
    version = made.one("google_secret_manager_secret_version", version=item["version"])
    assert item["mode"] & 0o004  # the file is root's, and Warden isn't root
    file = tmp_path / PurePosixPath(mount["mount_path"], item["path"]).relative_to("/")
    file.parent.mkdir(parents=True)
    file.write_text(version["secret_data"])
    named = next(each["value"] for each in container["env"] if each["name"] == "WARDEN_CONFIG")
    monkeypatch.setenv("WARDEN_CONFIG", f"{tmp_path}{named}")
    flags = flags_of("serve", arguments)
    return flags["config"], flags["host"]


def test_it_is_formatted_and_valid(tofu):
    assert tofu.run(".", "fmt", "-check", "-recursive") == ""
    report = json.loads(tofu.run("example", "validate", "-json"))
    assert (report["valid"], report["diagnostics"]) == (True, [])
    joined = re.findall(r'"\.\./modules/([\w-]+)"', (TERRAFORM / "example" / "main.tf").read_text())
    assert sorted(joined) == sorted(each.name for each in (TERRAFORM / "modules").iterdir())


def test_the_service_module_stands_alone_and_refuses_mistakes(tofu):
    tofu.init("modules/google-service")
    assert "4 passed, 0 failed" in tofu.run("modules/google-service", "test", "-no-color")


def test_nothing_starts_before_the_secrets_can_be_filled(runs, made):
    first = runs["before_the_image"]
    assert not first.kinds() & {SERVICE, JOB, "google_storage_bucket"}
    empty = {each["secret_id"] for each in first.all("google_secret_manager_secret")}
    assert (
        empty
        == set(first.outputs["secrets"])
        == set(re.findall(r"/secrets/([\w-]+)", made.outputs["settings"]))
    )


def test_the_indexes_are_those_that_the_queries_need(made):
    indexes = made.all("google_firestore_index")
    found = [(i["collection"], tuple((f["field_path"], f["order"]) for f in i["fields"])) for i in indexes]
    assert sorted(found) == sorted((each.collection, each.fields) for each in COMPOSITE_INDEXES)
    assert {each["query_scope"] for each in indexes} == {"COLLECTION"}


def test_the_database_is_backed_up_each_day(made):
    backup = made.one("google_firestore_backup_schedule")
    assert backup["database"] == made.one("google_firestore_database")["name"]
    assert (backup["retention"], len(backup["daily_recurrence"])) == ("604800s", 1)


def test_no_query_needs_an_exempted_field(made):
    queried = {name for each in Query for name in (*each.value.equal, *each.value.order)}
    exempted = made.all("google_firestore_field")
    assert len(exempted) == 7
    for each in exempted:
        assert each["collection"] in set(Collection)
        assert each["field"] not in queried
        assert [config["indexes"] for config in each["index_config"]] == [[]]


def test_the_rendered_settings_pass_the_checks_of_a_start(mounted, made):
    """All but `check_estates`, which would call the cluster and GitHub."""
    file, host = mounted
    settings = load_settings(file)
    assert host == "0.0.0.0"
    build_checks(settings.auth).require_all(host)
    estates = build_service(settings).fleet.estates
    assert [(name, bool(each.forge)) for name, each in estates.items()] == [("prod", True), ("staging", True)]
    assert settings.store.database == made.one("google_firestore_database")["name"]
    for estate in settings.estates:
        overlay = ROOT / "gitops-repo-template" / estate.path / "kustomization.yaml"
        assert estate.namespaces == (yaml.safe_load(overlay.read_text())["namespace"],)


class Google:
    """Calls the service as the subscriptions and the job are set up to."""

    def __init__(self, made, client, pubsub):
        self._made, self._client, self._pubsub = made, client, pubsub
        topic = made.one("google_pubsub_subscription", name="warden-work")["topic"]
        pubsub.call("PUT", topic, {})
        self._waiting = pubsub.subscription(topic)

    def push(self, subscription, body):
        return self._call(
            self._made.one("google_pubsub_subscription", name=subscription)["push_config"][0], body
        )

    def push_work(self):
        (got,) = self._pubsub.call("POST", f"{self._waiting}:pull", {"maxMessages": 1})["receivedMessages"]
        self._pubsub.call("POST", f"{self._waiting}:acknowledge", {"ackIds": [got["ackId"]]})
        self.push("warden-work", json.dumps({"message": got["message"], "subscription": self._waiting}))

    def report_the_shop(self):
        self.push("warden-alerts", pushed(json.dumps(alertmanager_body()).encode()))
        for _ in ("the estate", "its incident"):
            self.push_work()

    def sweep(self):
        (target,) = self._made.one("google_cloud_scheduler_job", name="warden-sweep")["http_target"]
        assert target["http_method"] == "POST"
        return self._call(target)

    def _call(self, target, body=None):
        (token,), address = target["oidc_token"], target.get("push_endpoint") or target["uri"]
        assert address == self._made.outputs["url"] + urlsplit(address).path
        assert self._client.post(address, content=body).status_code == 401
        signed = google_token(aud=token["audience"], email=token["service_account_email"])
        reply = self._client.post(address, content=body, headers={"Authorization": f"Bearer {signed}"})
        return reply.raise_for_status().json()


@pytest.fixture
def deployed(mounted, made, pubsub, tmp_path, monkeypatch):
    """The rendered settings, with one recorded estate and the local forge in place of AKS and GitHub."""
    file, _ = mounted
    recorded = yaml.safe_load(broken_shop(tmp_path).settings_file(forge=LOCAL_FORGE).read_text())
    file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | recorded))
    with serve(KeyServer()) as keys:
        monkeypatch.setenv("WARDEN_AUTH__GOOGLE__KEYS_URL", keys)
        service = build_service(load_settings(file))
        with TestClient(create_app(service), base_url=made.outputs["url"]) as client:
            yield Google(made, client, pubsub), client, service
    pubsub.call("DELETE", made.one("google_pubsub_subscription", name="warden-work")["topic"])


def test_googles_calls_take_an_alert_to_a_pull_request(deployed, made):
    google, client, _ = deployed
    (probe,) = made.one(SERVICE)["template"][0]["containers"][0]["startup_probe"]
    assert client.get(probe["http_get"][0]["path"]).status_code == 200
    google.report_the_shop()
    (incident,) = client.get("/api/incidents", headers=VIEWER).json()["incidents"]
    assert (incident["outcome"], incident["pull_request"]["number"]) == ("proposed", 1)
    assert google.sweep()["checkpoint"]
    assert client.get("/api/incidents").status_code == 401


@pytest.fixture
def billed(monkeypatch):
    """Ask for it before the store is built, which keeps the methods that it finds."""
    billed = Counter()

    def bill(method, kind, amount):
        real = getattr(Documents, method)

        def counting(self, *arguments, **options):
            result = real(self, *arguments, **options)
            billed[kind] += amount(arguments, result)
            return result

        monkeypatch.setattr(Documents, method, counting)

    bill("find", "reads", lambda _, found: max(1, len(found)))
    bill("get_all", "reads", lambda _, found: len(found))
    bill("count", "reads", lambda _, total: max(1, math.ceil(total / 1000)))
    bill("commit", "writes", lambda writes, _: len(writes))
    return billed


def test_the_cost_estimate_covers_what_firestore_would_bill(billed, deployed):
    google, client, service = deployed

    def check(row):
        reads, writes = re.search(rf"\| {row}[^|]*\| (\d+) \| (\d+) \|", COSTS).groups()
        assert int(reads) / 2 < billed["reads"] <= int(reads)
        assert int(writes) / 2 <= billed["writes"] <= int(writes)

    billed.clear()
    google.report_the_shop()
    check("An alert")
    (first,) = service.fleet.store.open_incidents()
    for number in range(100):
        service.fleet.store.open(
            replace(first, id=f"old-{number}", stage=Stage.CLOSED), f"{number}", after=None
        )
    for _ in ("one that signs", "a usual one"):
        billed.clear()
        google.sweep()
        google.push_work()
    check("A sweep")
    billed.clear()
    client.get("/", headers=VIEWER).raise_for_status()
    check("One refresh")


def test_a_push_outlasts_the_work_and_a_dead_letter_is_kept(made):
    steps = made.one("google_pubsub_subscription", name="warden-work")
    timeout = int(made.one(SERVICE)["template"][0]["timeout"].removesuffix("s"))
    assert min(steps["ack_deadline_seconds"], timeout) > work._WORK_SECONDS
    dead = made.one("google_pubsub_subscription", name="warden-dead")
    for each in made.all("google_pubsub_subscription"):
        assert each["expiration_policy"] == [{"ttl": ""}]
        assert each is dead or each["dead_letter_policy"][0]["dead_letter_topic"] == dead["topic"]


def test_the_job_exports_a_signed_ledger_to_the_locked_bucket(made, firestore, monkeypatch):
    job, bucket, uploads = made.one(JOB), made.one("google_storage_bucket"), {}
    arguments = become(job["template"][0]["template"][0], made, monkeypatch)
    monkeypatch.setenv("CLOUD_RUN_JOB", job["name"])
    monkeypatch.setenv("WARDEN_STORE__PREFIX", firestore["prefix"])
    monkeypatch.setattr(
        "warden.ledger.bucket.upload", lambda bucket, name, pieces, _: uploads.update({bucket: list(pieces)})
    )
    assert load_settings(None).store.kind == "firestore"
    assert warden(*arguments).exit_code == 0
    assert json.loads(uploads[bucket["name"]][-1])["signature"]
    (retention,) = bucket["retention_policy"]
    assert (retention["is_locked"], int(retention["retention_period"])) == (True, 365 * 86400)
    (target,) = made.one("google_cloud_scheduler_job", name="warden-export")["http_target"]
    assert target["uri"].endswith(f"/projects/acme-ops/locations/{job['location']}/jobs/{job['name']}:run")
    assert target["oauth_token"][0]["service_account_email"].startswith("warden-timer@")


def test_a_person_hears_of_a_dead_letter_a_failed_sweep_and_an_export_that_fails_or_never_starts(made):
    watched, timers = {}, []
    for policy in made.all("google_monitoring_alert_policy"):
        assert policy["notification_channels"] == ["projects/acme-ops/notificationChannels/1"]
        (condition,) = policy["conditions"]
        (rule,) = condition["condition_threshold"] or condition["condition_matched_log"]
        if condition["condition_threshold"]:  # one is enough
            assert (rule["comparison"], rule["threshold_value"], rule["duration"]) == (
                "COMPARISON_GT",
                0,
                "0s",
            )
        else:  # Google refuses it otherwise
            assert policy["alert_strategy"][0]["notification_rate_limit"]
        terms = dict(re.findall(r'([\w.]+) >?= "?([^" ]+)', rule["filter"]))
        if (kind := terms.pop("resource.type")) == "cloud_scheduler_job":
            timers.append((terms["resource.labels.job_id"], terms["severity"]))
        else:
            watched[kind] = terms
    dead = made.one("google_pubsub_subscription", topic="projects/acme-ops/topics/warden-dead")
    assert sorted(timers) == sorted(
        (each["name"], "ERROR") for each in made.all("google_cloud_scheduler_job")
    )
    assert watched == {
        "pubsub_subscription": {
            "metric.type": "pubsub.googleapis.com/subscription/num_undelivered_messages",
            "resource.labels.subscription_id": dead["name"],
        },
        "cloud_run_job": {
            "metric.type": "run.googleapis.com/job/completed_execution_count",
            "metric.labels.result": "failed",
            "resource.labels.job_name": made.one(JOB)["name"],
        },
    }
    for api in ("logging", "monitoring"):
        made.one("google_project_service", service=f"{api}.googleapis.com")


def test_the_cost_estimate_adds_up_and_counts_each_alert_policy(made):
    total = sum(map(float, re.findall(r"^\|[^|]+\|[^|]+\| (\d+\.\d\d) \|", COSTS, re.M)))
    assert f"| **{total:.2f}** |" in COSTS
    assert f"**About ${total:.0f} for Warden**" in COSTS
    assert f"| Alert policies | {len(made.all('google_monitoring_alert_policy'))} " in COSTS


def test_each_account_has_only_its_documented_rights(made):
    database, agent = 'resource.name == "projects/acme-ops/databases/(default)"', "service-123456789012"
    secrets = ("settings", "ledger-key", "app-key", "webhook", "token-oncall", "token-wall")
    assert grants(made) == {
        *(("warden-service", "secretmanager.secretAccessor", f"warden-{each}") for each in secrets),
        ("warden-service", "datastore.user", database),
        ("warden-service", "pubsub.publisher", "warden-work"),
        ("warden-export", "datastore.user", database),
        ("warden-export", "secretmanager.secretAccessor", "warden-ledger-key"),
        ("warden-export", "storage.objectCreator", "acme-ops-warden-ledger"),
        ("warden-timer", "run.invoker", "warden-export"),
        ("warden-relay", "pubsub.publisher", "warden-alerts"),
        (agent, "iam.serviceAccountTokenCreator", "warden-push"),
        (agent, "pubsub.publisher", "warden-dead"),
        (agent, "pubsub.subscriber", "warden-alerts"),
        (agent, "pubsub.subscriber", "warden-work"),
    }
    page = PAGE.read_text()
    assert [role for _, role, _ in grants(made) if f"`{role}`" not in page] == []
    assert not made.kinds() & {
        "google_service_account_key",
        "azuread_application_password",
        "azurerm_role_assignment",
    }


def test_each_identity_of_the_cluster_trusts_one_subject(made):
    assert made.one("azurerm_kubernetes_cluster")["local_account_disabled"]
    runs_as = made.one("google_service_account", email=made.one(SERVICE)["template"][0]["service_account"])
    credentials = made.all("azuread_application_federated_identity_credential")
    reader, prod, staging = (
        made.one("azuread_application", display_name=f"shop-{name}")
        for name in ("reader", "applier-prod", "applier-staging")
    )
    github, repository = "https://token.actions.githubusercontent.com", "repo:example@1234/deploy@5678"
    assert {(each["application_id"], each["issuer"], each["subject"]) for each in credentials} == {
        (reader["id"], "https://accounts.google.com", runs_as["unique_id"]),
        (prod["id"], github, f"{repository}:environment:prod"),
        (staging["id"], github, f"{repository}:environment:staging"),
    }
    assert all(each["audiences"] == [aks.AUDIENCE] for each in credentials)
    estates = yaml.safe_load(made.outputs["settings"])["estates"]
    assert {each["aks"]["client_id"] for each in estates} == {reader["client_id"]}


def test_the_bindings_give_each_identity_the_role_that_is_shipped_for_it(made):
    def roles_in(path):
        objects = yaml.safe_load_all((ROOT / path).read_text())
        return {(each["kind"], each["metadata"]["name"]) for each in objects if each["kind"].endswith("Role")}

    bindings = [each for each in yaml.safe_load_all(made.outputs["rbac"]) if "roleRef" in each]
    for name, path in (
        ("shop-reader", "manifests/kubernetes/reader.yaml"),
        ("shop-applier-prod", "gitops-repo-template/rbac/applier.yaml"),
    ):
        client = made.one("azuread_application", display_name=name)["client_id"]
        users = [
            each["object_id"] for each in made.all("azuread_service_principal") if each["client_id"] == client
        ]
        bound = [each["roleRef"] for each in bindings if each["subjects"][0]["name"] in users]
        # The module's cluster is deployed by a pipeline, and has no namespace of Flux's or Argo CD's.
        expected = roles_in(path) - {("ClusterRole", "warden-gitops-reader")}
        assert {(each["kind"], each["name"]) for each in bound} == expected
    assert [each["roleRef"]["name"] for each in bindings if "namespace" not in each["metadata"]] == [
        "warden-node-reader"
    ]


def test_the_relay_starts_and_presents_the_token_that_the_pool_trusts(made, tmp_path, monkeypatch):
    objects = {each["kind"]: each for each in yaml.safe_load_all(made.outputs["relay"])}
    pod = objects["Deployment"]["spec"]["template"]["spec"]
    (container,), (token, _, secret) = pod["containers"], pod["volumes"][0]["projected"]["sources"]
    folder, token = container["volumeMounts"][0]["mountPath"], token["serviceAccountToken"]
    (tmp_path / token["path"]).write_text("the-pods-token")
    (tmp_path / secret["secret"]["items"][0]["path"]).write_text("the-token-of-a-sender")
    variables = {each["name"]: each["value"].replace(folder, str(tmp_path)) for each in container["env"]}
    described = objects["ConfigMap"]["data"][
        PurePosixPath(variables.pop("GOOGLE_APPLICATION_CREDENTIALS")).name
    ]
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    flags = flags_of("relay", container["args"])
    build_relay_checks(load_settings(None)).require_all(flags["host"])
    assert flags["topic"] == made.one("google_pubsub_subscription", name="warden-alerts")["topic"]
    assert flags["port"] == objects["Service"]["spec"]["ports"][0]["port"]
    info = json.loads(described.replace(folder, str(tmp_path)))
    assert token["audience"] == f"https:{info['audience']}"
    assert identity_pool.Credentials.from_info(info).retrieve_subject_token(None) == "the-pods-token"
    provider = made.one("google_iam_workload_identity_pool_provider")
    subject = (
        f"system:serviceaccount:{objects['Deployment']['metadata']['namespace']}:{pod['serviceAccountName']}"
    )
    assert provider["attribute_condition"] == f'assertion.sub == "{subject}"'
    assert provider["oidc"][0]["issuer_uri"] == made.one("azurerm_kubernetes_cluster")["oidc_issuer_url"]


def test_only_people_change_the_base_and_only_the_base_is_applied(made):
    reviewed = made.one("github_repository_ruleset", bypass_actors=[])
    (rules,) = reviewed["rules"]
    assert reviewed["conditions"][0]["ref_name"] == [{"include": ["refs/heads/main"], "exclude": []}]
    assert rules["non_fast_forward"]
    assert rules["pull_request"][0]["dismiss_stale_reviews_on_push"]
    for target, free in (("branch", ["refs/heads/warden/**/*"]), ("tag", [])):
        ruleset = made.one("github_repository_ruleset", name=f"Only people change a {target}", target=target)
        assert ruleset["conditions"][0]["ref_name"] == [{"include": ["~ALL"], "exclude": free}]
        assert all(ruleset["rules"][0][rule] for rule in ("creation", "update", "deletion"))
    bypassing = {
        ruleset["name"]: {(each["actor_type"], each["actor_id"]) for each in ruleset["bypass_actors"]}
        for ruleset in made.all("github_repository_ruleset")
    }
    people, bot, queue = ("Team", 4242), ("Integration", 1111), ("Integration", 2222)
    assert bypassing == {
        "Changes to main are reviewed": set(),
        "Only people merge into main": {people, queue},
        "Only people change a branch": {people, bot, queue},
        "Only people change a tag": {people},
    }
    assert {each["enforcement"] for each in made.all("github_repository_ruleset")} == {"active"}

    workflow = yaml.safe_load(text := WORKFLOW.read_text())
    for name in workflow["jobs"]["apply"]["strategy"]["matrix"]["overlay"]:
        (policy,) = made.one("github_repository_environment", environment=name)["deployment_branch_policy"]
        assert policy["custom_branch_policies"]
        made.one("github_repository_environment_deployment_policy", environment=name, branch_pattern="main")
        given = [
            each for each in made.all("github_actions_environment_variable") if each["environment"] == name
        ]
        assert {each["variable_name"] for each in given} == set(re.findall(r"vars\.(\w+)", text))


def test_the_federated_workflow_passes_actionlint(tmp_path):
    require(toolbox.why_not_installable(toolbox.ACTIONLINT))
    programs = toolbox.install(toolbox.ACTIONLINT)
    result = run([programs / "actionlint", WORKFLOW], env={"PATH": str(programs)}, cwd=tmp_path, check=False)
    assert (result.returncode, result.stdout) == (0, "")
    assert aks.SERVER_APPLICATION in WORKFLOW.read_text()
