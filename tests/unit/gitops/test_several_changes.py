"""One fix that spans several commits, workloads, sources or namespaces."""

import pytest
from pydantic import TypeAdapter

from tests.support.repositories import DEPLOYMENT, SERVICE, WEB, Repo, application, live, overlays, result
from warden.comparison.objects import compare
from warden.domain.consequences import Ruling, Tier
from warden.domain.incidents import Fix
from warden.domain.objects import Ref
from warden.domain.sources import Source
from warden.gitops.patch import search
from warden.gitops.patch.search import find_patch
from warden.policy.consequences import consequence_of


@pytest.fixture(autouse=True)
def fewer_trials(monkeypatch):
    """Real repositories are noisier than these, so these must leave most of the trials spare."""
    monkeypatch.setattr(search, "MAX_TRIALS", search.MAX_TRIALS // 4)


def going_back(case, culprits, environment=None):
    """The patch that undoes all that these commits changed."""
    environment = environment or case.environment
    changes = [change for change in case.timeline.history(16).changes if change.commit.sha in culprits]
    commits = list(dict.fromkeys(change.commit for change in changes))
    fix = Fix(
        deltas=tuple(change.delta.inverse() for change in changes),
        kind="restore",
        earlier_revisions=tuple(map(case.timeline.revision_before, commits)),
        culprits=tuple(commit.sha for commit in commits),
    )
    return find_patch(environment, case.head, fix)


def edit(repo, files, *pairs):
    """One commit that makes each replacement in every file that it fits."""
    texts = {path: repo.text(path) for path in files}
    for old, new in pairs:
        assert any(old in text for text in texts.values())
        texts = {path: text.replace(old, new) for path, text in texts.items()}
    return repo.commit(texts)


def indented(text, depth):
    return "".join(" " * depth + row for row in text.splitlines(keepends=True))


CONF = "workers 4;\ntimeout 30;\nbuffer 8k;\nlog info;\nretries 3;\n"
VARIABLES = {"MODE": "calm", "POOL": "'10'", "REGION": "west", "TEAM": "red"}
ENV = "".join(f"- name: {name}\n  value: {value}\n" for name, value in VARIABLES.items())
APP = DEPLOYMENT.replace(indented("- name: MODE\n  value: calm\n", 12), indented(ENV, 12))
APP += "      volumes: [{name: conf, configMap: {name: conf}}]\n"
MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: conf\ndata:\n  app.conf: |\n"
RANGE = "{{- range $k, $v := .Values.env }}\n- name: {{ $k }}\n  value: {{ $v | quote }}\n{{- end }}\n"
CHART = {"k8s/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n"}
LAYOUTS = {
    "plain": {"k8s/web.yaml": APP, "k8s/conf.yaml": MAP + indented(CONF, 4)},
    "kustomize": {
        "k8s/web.yaml": APP.replace(":1.9", ""),
        "k8s/app.conf": CONF,
        "k8s/kustomization.yaml": "resources: [web.yaml]\nimages:\n- name: example.test/web\n"
        "  newTag: '1.9'\nconfigMapGenerator:\n- name: conf\n  files: [app.conf]\n",
    },
    "helm": CHART
    | {
        "k8s/values.yaml": "tag: '1.9'\nenv:\n" + "".join(f"  {k}: {v}\n" for k, v in VARIABLES.items()),
        "k8s/app.conf": CONF,
        "k8s/templates/web.yaml": APP.replace("1.9", "{{ .Values.tag }}").replace(
            indented(ENV, 12), indented(RANGE, 12)
        ),
        "k8s/templates/conf.yaml": MAP + '{{ .Files.Get "app.conf" | indent 4 }}\n',
    },
}
TAG, MODE, POOL = ("1.9", "2.0"), ("calm", "brisk"), ("'10'", "'400'")
WORKERS, TIMEOUT, RETRIES = (
    ("workers 4", "workers 64"),
    ("timeout 30", "timeout 3"),
    ("retries 3", "retries 0"),
)
HARMLESS = [("west", "east"), ("log info", "log debug")]
HISTORIES = {
    "two commits": [[TAG, MODE, WORKERS], [POOL, RETRIES]],
    "three commits": [[TAG], [MODE, POOL], [WORKERS, RETRIES]],
    "neighbouring lines, the upper first": [[WORKERS, MODE], [TIMEOUT, POOL], [TAG]],
    "neighbouring lines, the lower first": [[TIMEOUT, POOL], [WORKERS, MODE, TAG]],
    "the same fields twice": [[TAG, WORKERS, MODE], [("2.0", "2.1"), ("workers 64", "workers 32"), POOL]],
    "lines added and removed": [[TAG, ("buffer 8k;\n", "")], [MODE, ("retries 3;", "retries 3; gzip on;")]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("history", HISTORIES)
def test_several_commits_go_back_and_a_harmless_one_stays(tmp_path, layout, history):
    files = LAYOUTS[layout]
    repo = Repo(tmp_path, files)
    commits = HISTORIES[history]
    if layout == "plain":
        commits = [[("    " + old if not new else old, new) for old, new in pairs] for pairs in commits]
    culprits = [edit(repo, files, *pairs) for pairs in commits]
    edit(repo, files, *HARMLESS)

    patch = going_back(repo.case("k8s"), culprits)

    wanted = {path: text.replace(*HARMLESS[0]).replace(*HARMLESS[1]) for path, text in files.items()}
    assert {path: repo.text(path) for path in files} | result(patch) == wanted


SERVERS = "a {\n  x 1;\n}\nb {\n  y 2;\n}\nlog info;\ngzip on;\nretries 3;\nbacklog 9;\n"


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("deleted", "later"),
    [
        ("gzip on;\n", ("log info", "log debug")),
        ("gzip on;\n", ("retries 3", "retries 5")),
        ("log info;\n", ("backlog 9", "backlog 10")),
    ],
    ids=["the line above changed", "the line below changed", "the line above occurs twice"],
)
def test_a_deleted_line_comes_back_in_its_place(tmp_path, layout, deleted, later):
    path, depth = ("k8s/conf.yaml", 4) if layout == "plain" else ("k8s/app.conf", 0)
    text = LAYOUTS[layout][path].replace(indented(CONF, depth), indented(SERVERS, depth))
    repo = Repo(tmp_path, LAYOUTS[layout] | {path: text})
    culprit = repo.change(path, indented(deleted, depth), "")
    repo.change(path, *later)

    assert result(going_back(repo.case("k8s"), [culprit])) == {path: text.replace(*later)}


def workloads(names):
    return [DEPLOYMENT.replace("name: web\nspec", f"name: {name}\nspec") for name in names]


NAMES = ["web", "cart", "mail", "search", "stock", "users"]
SEVERAL = {
    "a file each": {f"k8s/{name}.yaml": text for name, text in zip(NAMES, workloads(NAMES), strict=True)},
    "one file": {"k8s/all.yaml": "---\n".join(workloads(NAMES))},
    "one patch": {
        "k8s/all.yaml": "---\n".join(workloads(NAMES)).replace("calm", "unset"),
        "k8s/kustomization.yaml": "resources: [all.yaml]\n"
        "patches:\n- target: {kind: Deployment}\n  patch: |\n"
        "    - {op: replace, path: /spec/template/spec/containers/0/env/1/value, value: calm}\n",
    },
    "one value": CHART
    | {
        "k8s/values.yaml": "mode: calm\n",
        "k8s/templates/all.yaml": "---\n".join(workloads(NAMES)).replace("calm", "{{ .Values.mode }}"),
    },
    "a value each": CHART
    | {
        "k8s/values.yaml": "".join(f"{name}:\n  mode: calm\n" for name in NAMES),
        "k8s/templates/all.yaml": "---\n".join(
            text.replace("calm", f"{{{{ .Values.{name}.mode }}}}")
            for name, text in zip(NAMES, workloads(NAMES), strict=True)
        ),
    },
}


@pytest.mark.parametrize("layout", SEVERAL)
def test_one_change_to_several_workloads_goes_back_in_all(tmp_path, layout):
    files = SEVERAL[layout]
    repo = Repo(tmp_path, files)
    culprit = edit(repo, files, MODE)

    patch = going_back(repo.case("k8s"), [culprit])

    assert {path: repo.text(path) for path in files} | result(patch) == files
    assert sorted(delta.ref.name for delta in patch.deltas) == sorted(NAMES)


INGRESS = """\
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
spec:
  rules:
    - host: shop.example.test
      http:
        paths:
          - path: /shop
            pathType: Prefix
            backend:
              service:
                name: catalog
                port:
                  number: 8080
"""
ROUTE = """\
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.test]
  rules:
    - matches: [{path: {value: /shop}}]
      backendRefs:
        - name: catalog
          port: 8080
"""


def route_restored(tmp_path, route, *pair):
    files = {"k8s/route.yaml": route}
    repo = Repo(tmp_path, files | {"k8s/web.yaml": DEPLOYMENT, "k8s/service.yaml": SERVICE})
    culprit = edit(repo, files, pair)
    kind = route.splitlines()[1].removeprefix("kind: ")
    patch = going_back(repo.case(workload=live(Ref("shop", kind, "shop")), related=[live()]), [culprit])
    assert result(patch) == files
    return consequence_of(patch)


@pytest.mark.parametrize(
    ("route", "old", "new"),
    [
        (INGRESS, "8080", "80"),
        (INGRESS, "number: 8080", "name: http"),
        (INGRESS, "catalog", "stock"),
        (ROUTE, "8080", "80"),
        (ROUTE, "catalog", "stock"),
        (ROUTE.replace("HTTPRoute", "GRPCRoute"), "8080", "80"),
    ],
    ids=lambda value: value.split()[-1],
)
def test_a_routes_backend_is_an_ordinary_restore(tmp_path, route, old, new):
    assert route_restored(tmp_path, route, old, new).ruling is Ruling.ALLOW


@pytest.mark.parametrize(
    ("old", "new", "tier"),
    [
        ("shop.example", "store.example", Tier.SHARED),
        ("/shop", "/store", Tier.SHARED),
        ("name: edge", "name: inner", Tier.IRREVERSIBLE),
        ("port: 8080", "port: 8080\n          namespace: other", Tier.IRREVERSIBLE),
    ],
)
def test_the_rest_of_a_route_is_not(tmp_path, old, new, tier):
    assert route_restored(tmp_path, ROUTE, old, new).tier is tier


DATABASE = Ref("data", "Deployment", "db")
DB = DEPLOYMENT.replace("web", "db").replace("calm", "strict")
DATA = {
    "plain": {"data/db.yaml": DB},
    "named in the file": {"data/db.yaml": DB.replace("name: db\nspec", "name: db\n  namespace: data\nspec")},
    "kustomize": {"data/db.yaml": DB, "data/kustomization.yaml": "resources: [db.yaml]\n"},
    "helm": {"data/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n", "data/templates/db.yaml": DB},
    "declared": {"data/db.yaml": DB, "argo/db.yaml": application("db", "data", namespace="data")},
    "declared with no namespace": {
        "data/db.yaml": DB,
        "argo/db.yaml": application("db", "data", namespace="''"),
    },
}


@pytest.mark.parametrize("layout", DATA)
def test_a_second_source_renders_into_its_own_namespace_and_is_patched_there(tmp_path, layout):
    repo = Repo(tmp_path, overlays() | DATA[layout])
    files = {path: text for path, text in DATA[layout].items() if "strict" in text}
    culprit = edit(repo, files, ("strict", "lax"))
    case = repo.case(related=[live(DATABASE)])
    stored = TypeAdapter(tuple[Source, ...])
    sources = stored.validate_json(stored.dump_json(case.environment.sources))
    rebuilt = repo.gitops().environment(sources, "shop")

    patch = going_back(case, [culprit], rebuilt)

    assert set(rebuilt.render(case.head).objects) == {WEB, DATABASE}
    assert result(patch) == files and [delta.ref for delta in patch.deltas] == [DATABASE]
    assert consequence_of(patch).ruling is Ruling.ALLOW and patch.undo.is_proven


def test_the_namespace_that_an_environment_is_rebuilt_with_moves_nothing(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": DEPLOYMENT} | DATA["plain"])
    case = repo.case(workload=live(DATABASE), related=[live()])

    rebuilt = repo.gitops().environment(case.environment.sources, "edge")

    assert not compare(case.environment.render(case.head).objects, rebuilt.render(case.head).objects)


def test_a_namesake_in_another_namespace_does_not_make_a_source_count_twice(tmp_path):
    repo = Repo(tmp_path, {"k8s/web.yaml": DEPLOYMENT, "k8s/service.yaml": SERVICE} | DATA["plain"])

    case = repo.case(related=[live(Ref("data", "Service", "catalog"))])

    assert len(case.environment.sources) == 1


def test_history_follows_a_second_source_that_moved(tmp_path):
    repo = Repo(tmp_path, overlays() | {"old/all.yaml": f"{DB}---\n{SERVICE}"})
    culprit = repo.change("old/all.yaml", "strict", "lax")
    repo.commit({"old/all.yaml": SERVICE, "data/db.yaml": DB.replace("strict", "lax")})

    assert repo.case(related=[live(DATABASE)]).change("MODE strict").commit.sha == culprit
