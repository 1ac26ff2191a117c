"""Each command on a private repository. A test module subclasses this, and supplies the fixture `hosted`."""

import json
import os
import re

import pytest

from tests.support.cluster_standin import kubeconfig
from tests.support.forge_git import git
from tests.support.forge_http import Response, json_response, serve
from tests.support.recorded_shop import WORKLOAD, broken_shop, complaint, incidents, warden


class PrivateRepositoryContract:
    """`hosted` is the address of a private copy of `shop.repo`, and the `forge` settings that reach it."""

    @pytest.fixture
    def shop(self, tmp_path, monkeypatch):
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)  # so that no credential helper answers
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        return broken_shop(tmp_path)

    @pytest.fixture
    def config(self, shop, hosted):
        url, forge = hosted
        return "--config", shop.settings_file({"repo": url}, forge=forge)

    def test_it_cannot_be_read_without_the_forge(self, shop, hosted):
        result = warden("map", "--config", shop.settings_file({"repo": hosted[0]}))
        assert "could not read Username" in complaint(result, 1)

    def test_map(self, config):
        assert "k8s/web.yaml" in warden("map", *config).stdout

    def test_investigate_opens_nothing(self, config):
        (incident,) = incidents(warden("investigate", WORKLOAD, *config, "--json"))
        assert incident["diff"] and incident["pull_request"] is None

    def test_mark(self, shop, hosted):
        config = shop.settings_file({"repo": hosted[0], "namespaces": []}, forge=hosted[1])
        commit = git(shop.repo, "rev-parse", "HEAD")
        result = warden("mark", "change", commit, "--reason", "Wrong", "--config", config)
        assert "marked as bad" in result.stdout, result.output

    def test_init_again(self, hosted, config):
        result = warden("init", *config, "--repo", hosted[0], "--offline", "--print", "rbac")
        assert "namespace: shop" in result.stdout, result.output

    def test_rehearse(self, shop, config, tmp_path):
        def empty_cluster(request):
            is_listing = request.path == "/api/v1/namespaces"
            return json_response(200, {"items": []}) if is_listing else Response(404)

        with serve(empty_cluster) as url:
            flags = ("--base", "main", "--head", "main", "--lab", "--kubeconfig", kubeconfig(tmp_path, url))
            result = warden("rehearse", *config, *flags, "--json")
        assert result.exit_code == 0, result.output
        assert json.loads(result.stdout)["head"] == git(shop.repo, "rev-parse", "HEAD")

    def test_a_credential_that_is_missing_is_named(self, config, monkeypatch):
        monkeypatch.delenv("FORGE_CREDENTIAL")
        assert re.search(r"wasn't used: .*forge\.(token|private_key)", complaint(warden("map", *config), 1))

    def test_gits_own_credentials_serve_where_the_forges_is_missing(self, config, own_header, monkeypatch):
        monkeypatch.delenv("FORGE_CREDENTIAL")
        for name, value in {"COUNT": "1", "KEY_0": "http.extraHeader", "VALUE_0": own_header}.items():
            monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
        assert "k8s/web.yaml" in warden("map", *config).stdout

    @pytest.mark.parametrize("command", [("map",), ("investigate", WORKLOAD, "--open-pr")])
    def test_the_credential_goes_to_no_other_host(self, hosted, config, command):
        def refuse(request):
            sent.append(request.headers.get("authorization"))
            return Response(404)

        sent = []
        with serve(refuse) as url:
            elsewhere = url.replace("127.0.0.1", "localhost") + "/" + hosted[0].split("/", 3)[3]
            result = warden(*command, *config, "--repo", elsewhere)
        assert set(sent) == {None} and "only to the host of forge.url" in result.output
