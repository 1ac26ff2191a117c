"""What `warden rehearse` decides before it deploys anything, against a stand-in that takes no write."""

import json

import pytest

from tests.support.cluster_standin import kubeconfig
from tests.support.forge_http import Response, json_response, serve
from tests.support.recorded_shop import complaint, warden
from warden.lab.template import URL_TYPO, Checkout, Edit

MARKED = {"/api/v1/namespaces/warden-sandbox": {"metadata": {"labels": {"warden/sandbox": "true"}}}}


@pytest.fixture
def checkout(renderers, tmp_path):
    return Checkout.from_template(tmp_path / "shop", "shop")


@pytest.fixture
def rehearse(checkout, tmp_path):
    def rehearse(*flags, holds=MARKED):
        def respond(request):
            methods.add(request.method)
            found = {"/api/v1/namespaces": {"items": []}, **holds}.get(request.path)
            return json_response(200, found) if found else Response(404)

        methods = set()
        with serve(respond) as url:
            source = ("--repo", checkout.path, "--kubeconfig", kubeconfig(tmp_path, url))
            result = warden("rehearse", *source, "--base", "HEAD~1", "--head", "HEAD", "--json", *flags)
        assert methods <= {"GET"}
        return result

    return rehearse


@pytest.mark.parametrize(
    ("holds", "words"),
    [
        ({}, "may be the estate's own"),
        ({"/api/v1/namespaces/warden-sandbox": {"metadata": {}}}, "may be the estate's own"),
        (MARKED | {"/api/v1/namespaces/shop": {"metadata": {}}}, "it has Namespace/shop"),
    ],
)
def test_only_a_marked_cluster_without_the_estate_is_a_sandbox(checkout, rehearse, holds, words):
    checkout.commit("Change", URL_TYPO)
    assert words in complaint(rehearse(holds=holds), 2)


@pytest.mark.parametrize(
    ("trailers", "flags", "words"),
    [
        ("Warden-Workload: shop/Secret/web", (), "Warden-Workload trailer must be"),
        ("Warden-Workload: shop/Job/a\nWarden-Workload: shop/Job/b", (), "several"),
        ("Warden-Symptom: crash, gloom", (), "unknown symptom"),
        ("", ("--head", "--output=x"), "has no commit"),
        ("", ("--base", "missing"), "Check --base"),
        ("", ("--path", "missing"), "Check --path"),
        ("", ("--window", "300"), "--timeout must be longer"),
        ("", (), "reaches shop, shop-staging"),
    ],
)
def test_bad_input(checkout, rehearse, trailers, flags, words):
    checkout.commit(f"Change\n\n{trailers}", Edit("base/web.yaml", "Welcome", "Hello"))
    assert words in complaint(rehearse(*flags), 2)


def test_it_never_falls_back_to_the_default_cluster(checkout):
    result = warden("rehearse", "--repo", checkout.path, "--base", "HEAD", "--head", "HEAD", "--lab")
    assert "--kubeconfig" in complaint(result, 2)


@pytest.mark.parametrize(
    ("edit", "flags", "expected"),
    [
        (Edit("README.md", "# Shop", "# Store"), (), (0, "inconclusive", "no_source")),
        (URL_TYPO, ("--workload", "shop/Deployment/gone"), (0, "inconclusive", "no_workload")),
        (Edit("overlays/prod/kustomization.yaml", "web.yaml", "gone.yaml"), (), (1, "not_healed", "render")),
    ],
)
def test_verdicts_that_need_no_pods(checkout, rehearse, edit, flags, expected):
    checkout.commit("Change", edit)
    result = rehearse(*flags)
    report = json.loads(result.stdout)
    assert (result.exit_code, report["verdict"], report["reason"]) == expected
