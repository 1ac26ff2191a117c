from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from tests.support.recorded_shop import complaint, warden
from warden.assembly.estates import build_rules
from warden.cli import options
from warden.domain.errors import BadInput
from warden.policy.diffs import Limits
from warden.redaction import use_patterns

FILE = """\
version: 1
model: from-file
limits: {files: 2, lines: 4}
estates:
  - repo: shop
    branch: from-file
    path: prod
    namespaces: [shop]
    snapshot: shop.json
    limits: {files: 1}
"""


@pytest.fixture(autouse=True)
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "warden.yaml").write_text(FILE)
    return tmp_path / "warden.yaml"


def loaded(*arguments):
    found = []

    @click.command()
    @options.source
    @options.engine
    def command(**flags):
        found.append(options.settings_from(flags))

    CliRunner().invoke(command, arguments, catch_exceptions=False)
    return found[0]


def test_the_environment_beats_the_file_and_flags_beat_both(monkeypatch):
    def chosen(*flags):
        settings = loaded(*flags)
        return settings.model, settings.estates[0].branch, settings.estates[0].path

    assert chosen() == ("from-file", "from-file", "prod")
    monkeypatch.setenv("WARDEN_MODEL", "from-env")
    monkeypatch.setenv("WARDEN_BRANCH", "from-env")
    assert chosen() == ("from-env", "from-env", "prod")
    assert chosen("--model", "from-flag", "--branch", "from-flag") == ("from-flag", "from-flag", "prod")


def test_one_limit_is_overridden_without_loosening_the_others(monkeypatch):
    monkeypatch.setenv("WARDEN_LIMITS__BYTES", "99")

    settings = loaded("--branch", "main")

    assert build_rules(settings, settings.estates[0]).limits == Limits(files=1, lines=4, bytes=99)


def test_a_kubeconfig_flag_beats_a_snapshot_from_the_file_or_the_environment(monkeypatch):
    monkeypatch.setenv("WARDEN_SNAPSHOT", "other.json")

    (estate,) = loaded("--kubeconfig", "reader").estates

    assert (estate.kubeconfig, estate.snapshot) == (Path("reader"), None)


def test_a_kubeconfig_flag_serves_every_estate_of_one_cluster_and_no_others(file):
    two = "estates: [{name: a, repo: r, path: a, kubeconfig: k}, {name: b, repo: r, kubeconfig: k%s}]"
    file.write_text(two % "")
    estates = loaded("--kubeconfig", "mine").estates
    assert [(each.path, each.kubeconfig) for each in estates] == [("a", Path("mine")), (None, Path("mine"))]

    for difference, flag in (("2", "kubeconfig"), (", context: c", "kubeconfig"), ("", "path")):
        file.write_text(two % difference)
        with pytest.raises(BadInput, match="Add --estate with one of a, b"):
            loaded(f"--{flag}", "mine")


def test_the_same_repository_spelt_otherwise_keeps_its_settings():
    assert loaded("--repo", "./shop/").estates[0].path == "prod"


def test_another_repository_drops_the_path_and_never_turns_a_snapshot_into_a_live_cluster():
    (estate,) = loaded("--repo", "other").estates

    assert (estate.path, estate.branch, estate.snapshot) == (None, None, Path("shop.json"))


def test_paths_in_the_file_are_relative_to_it(file, tmp_path):
    (tmp_path / "etc").mkdir()
    file.rename(tmp_path / "etc/w.yaml")

    (estate,) = loaded("--config", "etc/w.yaml").estates

    assert (estate.repo, estate.snapshot) == ("etc/shop", Path("etc/shop.json"))


def test_a_local_forge_is_relative_to_the_file_and_a_pattern_is_no_path(tmp_path, request):
    request.addfinalizer(lambda: use_patterns(()))  # loading sets them for the whole process
    (tmp_path / "etc").mkdir()
    text = "forge: {kind: local, repository: bare.git}\nredaction: {patterns: ['file:key-[0-9]{8}']}\n"
    (tmp_path / "etc/w.yaml").write_text(text)

    settings = loaded("--config", "etc/w.yaml")

    assert settings.forge.repository == "etc/bare.git"
    assert settings.redaction.patterns == ("file:key-[0-9]{8}",)


def test_a_key_that_overrides_a_merged_one_is_not_given_twice(file):
    file.write_text(
        "estates: [{repo: a, limits: &own {<<: {lines: 1}, lines: 2}}]\nlimits: {<<: *own, files: 1}\n"
    )

    assert loaded().limits == Limits(lines=2, files=1)


def test_variables_that_an_image_or_kubernetes_sets_are_no_settings(monkeypatch):
    monkeypatch.setenv("WARDEN_VERSION", "0.1.0")
    monkeypatch.setenv("WARDEN_PORT", "tcp://192.0.2.1:80")

    assert loaded().model == "from-file"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_pasted_and_saved_on_windows_reads_the_same(file, encoding):
    expected = loaded()
    file.write_bytes(FILE.replace(" ", "\xa0").replace("\n", " \t\r\n").encode(encoding))

    assert loaded() == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("engin: rules", "Did you mean `engine`?"),
        ("engine: oracle", "'gemini' or 'openai'"),
        ("version: 2", "upgrade Warden"),
        ("limits: {lines: -1}", "`limits.lines`"),
        ("limits: {lines: 1}\nlimits: {files: 1}", "line 2 is not YAML: `limits` is given twice"),
        ("limits: {<<: {lines: 1, lines: 2}}", "`lines` is given twice"),
        ("estates: [", "is not YAML"),
        ("limits:\n\tlines: 1", "line 2 is not YAML: it has a tab"),
        ("- rules", "`key: value`"),
        ("model_timeout_seconds: .inf", "`model_timeout_seconds`"),
        ("model_url: http://me:hunter2@127.0.0.1", "hold no password"),
        ("manifests: ~no-such-user/m", "home folder"),
        ("_env_file: x", "not a setting"),
        ("estates: [{path: prod}]", "`estates.0.repo`"),
        ("estates: [{repo: a, namespaces: [Shop]}]", "lower-case"),
        ("estates: [{repo: a}, {repo: b}]", "same `name`"),
        ("forge: {kind: github, token: hunter2}", "personal token is refused"),
        ("forge: {kind: gitea, url: 'http://127.0.0.1'}", "needs `token`"),
    ],
)
def test_a_mistake_in_the_file_is_named_and_its_value_is_not_quoted(file, text, cause):
    file.write_text(text)

    line = complaint(warden("drill"), 2)

    assert cause in line
    assert "hunter2" not in line


@pytest.mark.parametrize("name", ["ENGINE", "LIMITS", "LIMITS__LINES", "ESTATES"])
def test_a_mistake_in_a_variable_is_named(monkeypatch, name):
    monkeypatch.setenv(f"WARDEN_{name}", "{oops")

    assert name.partition("_")[0].lower() in complaint(warden("drill"), 2)
