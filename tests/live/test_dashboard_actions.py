"""What an operator does, carried through by real `warden serve` processes, Firestore's emulator and Gitea."""

from contextlib import ExitStack, closing, contextmanager

import httpx

from tests.support.emulators import eventually
from tests.support.lab import unique
from tests.support.people import TOKENS, people_settings
from tests.support.recorded_shop import LOCAL_FORGE, WORKLOAD, alertmanager_body, broken_shop, warden
from tests.support.rivals import CODEC, shop_with_rivals
from tests.support.serving import serving


@contextmanager
def replica(settings, folder, **variables):
    command = ("warden", "serve", "--config", settings, "--port", 0)
    with (
        serving(folder / unique("log"), *command, **variables) as (url, _),
        closing(httpx.Client(base_url=url, timeout=120, trust_env=False)) as client,
    ):
        yield client


def read(client, path):
    return client.get(f"/api/{path}").raise_for_status().json()


def test_two_replicas_on_firestore_show_one_dashboard(firestore, tmp_path):
    given = {"store": firestore, "forge": LOCAL_FORGE, "auth": people_settings(tmp_path)}
    settings = broken_shop(tmp_path).settings_file(**given)
    with ExitStack() as stack:
        first, second = (
            stack.enter_context(replica(settings, tmp_path, WARDEN_HOME=str(tmp_path / name)))
            for name in "ab"
        )
        first.post("/login", data={"token": TOKENS["on-call"]})
        second.cookies = first.cookies
        for each in (first, second):
            each.post("/alerts", json=alertmanager_body()).raise_for_status()

        (item,) = eventually(lambda: read(second, "attention")["wanted"])
        assert [each["id"] for each in read(first, "attention")["wanted"]] == [item["id"]]
        assert (
            f'id="incident-{item["incident"]["id"]}"' in second.get("/incidents?q=CATALG&workload=web").text
        )
        eventually(lambda: [row["count"] for row in read(first, "alerts?fold=true")["alerts"]] == [2])
        eventually(lambda: all(each["answered"] for each in read(second, "status")["connections"]))

        first.post(f"/api/attention/{item['id']}/acknowledge", json={"note": "Reading it"}).raise_for_status()
        seen = read(second, "attention")
        assert (seen["wanted"], seen["acknowledged"][0]["by"]) == ([], "on-call")
        halt_id = second.post("/api/halt", json={"reason": "A freeze"}).json()["halt_id"]
        assert "A freeze" in first.get("/frame").text
        first.post(f"/api/resume?halt_id={halt_id}", json={}).raise_for_status()
        assert not read(second, "status")["halted"]
        first.post("/logout")
        assert second.get("/api/me").status_code == 401


def test_a_revocation_withdraws_a_real_pull_request(gitea, tmp_path):
    shop, token = shop_with_rivals(tmp_path), tmp_path / "bot.token"
    hosted = gitea.create_repository(unique("shop"), shop.repo)
    token.write_text(gitea.bot.token)
    forge = {"kind": "gitea", "url": gitea.url, "token": f"file:{token}"}
    settings = shop.settings_file({"repo": hosted.clone_url}, forge=forge)
    belief = warden("memory", "add", WORKLOAD, "Brotli breaks it", "--fixed-by", CODEC).stdout.split()[0]

    with replica(settings, tmp_path) as client:
        client.post("/alerts", json=alertmanager_body()).raise_for_status()
        (item,) = eventually(lambda: read(client, "attention")["wanted"])
        assert (item["need"], hosted.pull_request(1)["state"]) == ("review", "open")
        assert read(client, f"memory/{belief}/rewind")["would_change"] == 1

        client.post(f"/api/memory/{belief}/revoke", json={"reason": "It was the address"}).raise_for_status()
        assert client.post("/sweep").json()["errors"] == []

        eventually(lambda: read(client, f"incidents/{item['incident']['id']}")["outcome"] == "withdrawn")
        assert (hosted.pull_request(1)["state"], hosted.pull_request(1)["merged"]) == ("closed", False)
        comments = gitea.api(gitea.human, "GET", f"{hosted.path}/issues/1/comments")
        assert any("It was the address" in each["body"] for each in comments)
        assert all(each["answered"] and not each["error"] for each in read(client, "status")["connections"])
        # Web still fails, and now nothing chooses between the two suspects.
        client.post("/sweep").raise_for_status()
        eventually(lambda: [each["need"] for each in read(client, "attention")["wanted"]] == ["escalation"])
