"""The template's scripts/rehearse.sh, between a stand-in for Warden and one for a forge's statuses API."""

import json
import os
import shutil

import pytest

from tests.support.forge_http import json_response, serve
from tests.support.lab import require
from warden.lab.commands import run
from warden.lab.template import URL_TYPO, Checkout

STANDIN = '#!/bin/sh\necho "$* token=$STATUS_TOKEN" >&2\nprintf %s "$REPORT"\nexit "$EXIT"\n'


@pytest.mark.parametrize(
    ("verdict", "status", "state"),
    [
        ("healed", 0, "success"),
        ("inconclusive", 0, "success"),
        ("not_healed", 1, "failure"),
        (None, 2, "success"),
    ],
)
def test_it_posts_pending_and_then_the_verdict(tmp_path, verdict, status, state):
    require(None if shutil.which("curl") and shutil.which("jq") else "curl or jq is missing")
    checkout = Checkout.from_template(tmp_path / "shop", "shop")
    fork = checkout.git("rev-parse", "HEAD")
    head = checkout.commit("Change", URL_TYPO)
    checkout.git("switch", "--detach", fork)
    checkout.commit("Move on", files={"notes.md": "later\n"})
    (tmp_path / "warden").write_text(STANDIN)
    (tmp_path / "warden").chmod(0o755)
    posts = []

    def respond(request):
        posts.append(request)
        return json_response(201, {})

    with serve(respond) as url:
        env = {
            "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}",
            "SANDBOX_KUBECONFIG": "unused",
            "STATUS_API": f"{url}/repos/team/shop",
            "STATUS_TOKEN": "sample",
            "REPORT": json.dumps({"verdict": verdict, "summary": '"é" ' * 100}) if verdict else "",
            "EXIT": str(status),
        }
        done = run(["bash", checkout.path / "scripts/rehearse.sh", "HEAD", head], env=env, check=False)

    assert done.returncode == status
    assert f"--base {fork} --head {head}" in done.stderr
    assert done.stderr.endswith("token=\n")
    assert {(post.path, post.headers["authorization"], post.json["context"]) for post in posts} == {
        (f"/repos/team/shop/statuses/{head}", "token sample", "warden/rehearsal")
    }
    assert [post.json["state"] for post in posts] == ["pending", state]
    description = posts[1].json["description"]
    assert description.startswith(f"{verdict or 'inconclusive'}: ") and len(description.encode()) <= 140
