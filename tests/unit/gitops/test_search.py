"""Which edit is chosen, to the byte."""

import pytest

from tests.support.repositories import (
    CONTAINER,
    DEPLOYMENT,
    JSON_PATCH,
    SERVICE,
    TEMPLATE,
    URL,
    Link,
    Repo,
    application,
    chart,
    flux,
    live,
    overlays,
    reason,
    result,
)
from warden.domain.objects import Ref
from warden.gitops.patch.outline import repeats

pytestmark = pytest.mark.usefixtures("renderers")
FILE, PROD = "k8s/web.yaml", "prod/kustomization.yaml"
PROBE = (
    "          readinessProbe:  # keep\n            httpGet:\n              path: /ready\n"
    "              port: 8080\n"
)


def with_args(args):
    return DEPLOYMENT + f"          args: {args}\n"


@pytest.mark.parametrize(
    ("good", "bad", "culprit", "expected"),
    [
        pytest.param(
            DEPLOYMENT,
            DEPLOYMENT.replace("catalog", "catalg").replace("calm", "busy").replace("in this", "our"),
            "catalg",
            DEPLOYMENT.replace("calm", "busy").replace("in this", "our"),
            id="one bad line among good ones",
        ),
        pytest.param(
            with_args("[--port=80, --log=info, -v]"),
            with_args("[--port=81, --log=debug, -v]"),
            "port=81",
            with_args("[--port=80, --log=debug, -v]"),
            id="one bad item in a flow line",
        ),
        pytest.param(
            with_args("[--log=1]"),
            with_args("[--turbo, --log=2]"),
            "turbo",
            with_args("[--log=2]"),
            id="an item added to a flow line",
        ),
        pytest.param(
            DEPLOYMENT,
            DEPLOYMENT.replace("calm\n", "busy\n            - name: URL\n              value: http://gone\n"),
            "gone",
            DEPLOYMENT.replace("calm", "busy"),
            id="a duplicate variable",
        ),
        pytest.param(
            DEPLOYMENT + PROBE,
            DEPLOYMENT.replace("64Mi", "96Mi"),
            "readinessProbe",
            DEPLOYMENT.replace("64Mi", "96Mi") + PROBE,
            id="a removed block",
        ),
        pytest.param(DEPLOYMENT, DEPLOYMENT + PROBE, "readinessProbe", DEPLOYMENT, id="an added block"),
        pytest.param(with_args("['8080']"), with_args("[http]"), "http", with_args("['8080']"), id="quotes"),
        pytest.param(with_args("[a/b]"), with_args("[a//b]"), "a//b", with_args("[a/b]"), id="punctuation"),
        pytest.param(
            with_args("[a]") + "          tty: true\n",
            with_args("[a]") + "          tty:  # why\n",
            "tty",
            with_args("[a]") + "          tty: true  # why\n",
            id="an empty value",
        ),
        pytest.param(
            with_args("[&port '80', *port]"),
            with_args("[&port '81', *port]"),
            "81",
            with_args("[&port '80', *port]"),
            id="an anchor that drives two fields",
        ),
        pytest.param(
            with_args("[&a one, &b two, *a]"),
            with_args("[&a one, &b two, *b]"),
            "args",
            with_args("[&a one, &b two, *a]"),
            id="an alias",
        ),
        pytest.param(
            DEPLOYMENT + "---\n" + SERVICE,
            DEPLOYMENT,
            "Service",
            DEPLOYMENT + "---\n" + SERVICE,
            id="an object",
        ),
    ],
)
def test_a_bad_change_is_undone_and_its_neighbours_stay(tmp_path, good, bad, culprit, expected):
    repo = Repo(tmp_path, {FILE: good})
    repo.commit({FILE: bad})
    assert result(repo.case().undo(culprit)) == {FILE: expected}


@pytest.mark.parametrize(
    ("good", "bad"), [("resources:", "resource:"), ("limits:", "limit:"), ("memory:", "ram:")]
)
def test_a_misspelt_key_is_mended_and_its_block_is_not_written_twice(tmp_path, good, bad):
    values = "resources:\n  limits:\n    memory: 128Mi\n"
    template = TEMPLATE.replace(
        "{{ toJson .Values.resources }}", "{limits: {memory: {{ .Values.resources.limits.memory }} } }"
    )
    repo = Repo(tmp_path, chart(template=template) | {"live.yaml": values})
    repo.change("live.yaml", good, bad)
    case = repo.case("chart", value_files=("live.yaml",), release="web")
    assert result(case.undo("memory")) == {"live.yaml": values}


def test_one_line_of_a_configuration_file_goes_back(tmp_path):
    config = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\ndata:\n  app.ini: |\n    a = 1\n    b = 2\n\n"
    )
    repo = Repo(tmp_path, {FILE: DEPLOYMENT, "k8s/c.yaml": config})
    repo.change("k8s/c.yaml", "a = 1\n    b = 2", "a = 5\n    b = two\n    c = 3")
    assert result(repo.case().undo("two")) == {
        "k8s/c.yaml": config.replace("1\n    b = 2", "5\n    b = 2\n    c = 3")
    }


def test_a_file_that_was_renamed_since_gets_its_block_back(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT + PROBE})
    repo.commit({FILE: DEPLOYMENT})
    repo.move(FILE, "k8s/front.yaml")
    assert result(repo.case().undo("readinessProbe")) == {"k8s/front.yaml": DEPLOYMENT + PROBE}


def test_a_file_that_was_reformatted_since_keeps_its_new_style(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT + PROBE})
    repo.commit({FILE: DEPLOYMENT.replace("catalog", "catalg")})
    tidy = DEPLOYMENT.replace('"', "'").replace("\n        ", "\n      ")
    repo.commit({FILE: tidy.replace("catalog", "catalg")})
    probe = "        readinessProbe:\n          httpGet:\n            path: /ready\n            port: 8080\n"
    assert result(repo.case().undo("catalg", "readinessProbe")) == {FILE: tidy + probe}


def test_a_shared_base_is_mended_where_it_broke_and_the_other_environments_are_named(tmp_path):
    repo = Repo(tmp_path, overlays())
    repo.change("base/web.yaml", "64Mi", "8Mi")
    for patch in (repo.case().undo("8Mi"), repo.case("prod").undo("8Mi")):
        assert result(patch) == {"base/web.yaml": DEPLOYMENT}
        assert patch.also_changes == ("staging",)


@pytest.mark.parametrize(
    ("layer", "old", "new"),
    [
        pytest.param(JSON_PATCH, "stock", "stok", id="a JSON patch in a string"),
        pytest.param('images:\n  - {name: example.test/web, newTag: "1.10"}\n', '"1.10"', "v2", id="newTag"),
        pytest.param(
            f"images:\n  - name: example.test/web\n    newTag: v1\n    digest: sha256:{'a' * 64}\n",
            f"v1\n    digest: sha256:{'a' * 64}",
            f"v2\n    digest: sha256:{'b' * 64}",
            id="a tag and its digest",
        ),
        pytest.param(
            "configMapGenerator:\n  - name: c\n    literals: [A=1, B=2]\n", "B=2", "B=x", id="a literal"
        ),
    ],
)
def test_a_value_that_hides_in_an_overlay_is_found(tmp_path, layer, old, new):
    files = overlays(layer, DEPLOYMENT + "          envFrom: [{configMapRef: {name: c}}]\n")
    repo = Repo(tmp_path, files)
    repo.change(PROD, old, new)
    case = repo.case("prod")
    assert len(case.changes()) == 1
    patch = case.undo("")
    assert (result(patch), patch.also_changes) == ({PROD: files[PROD]}, ())


def test_a_generated_file_with_tabs_changes_in_one_line_though_its_hash_renames_it(tmp_path):
    config = "server {\n\tlisten 80;\n\troot /srv;\n}\n"
    repo = Repo(
        tmp_path,
        overlays("configMapGenerator:\n  - {name: c, files: [site.conf]}\n") | {"prod/site.conf": config},
    )
    repo.commit({"prod/site.conf": config.replace("80", "eighty").replace("srv", "www")})
    assert result(repo.case("prod").undo("eighty")) == {"prod/site.conf": config.replace("srv", "www")}


def test_a_line_that_a_later_layer_overrides_is_left_alone(tmp_path):
    repo = Repo(tmp_path, overlays(JSON_PATCH.replace("stock:80", "catalog:8080")))
    patch = repo.case("prod").set(URL, "http://catalog:9090", "correction")
    assert result(patch) == {PROD: repo.text(PROD).replace("8080", "9090")}


def test_a_new_tag_that_reads_as_a_number_is_quoted(tmp_path):
    repo = Repo(tmp_path, overlays("images:\n  - {name: example.test/web, newTag: v2}\n"))
    patch = repo.case("prod").set((*CONTAINER, "image"), "example.test/web:1.10", "correction")
    assert result(patch) == {PROD: repo.text(PROD).replace("v2", '"1.10"')}


def test_a_linked_file_is_edited_where_it_really_is(tmp_path):
    repo = Repo(tmp_path, {"lib/web.txt": DEPLOYMENT, FILE: Link("../lib/web.txt")})
    repo.change("lib/web.txt", "64Mi", "8Mi")
    assert result(repo.case("k8s").undo("8Mi")) == {"lib/web.txt": DEPLOYMENT}


SCALER = (
    "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: h}\n"
    "spec: {scaleTargetRef: {kind: Deployment, name: web}}\n"
)
UPDATED = application("web", "k8s").replace(
    "argocd\n", "argocd\n  annotations: {argocd-image-updater.argoproj.io/image-list: web=example.test/web}\n"
)


@pytest.mark.parametrize(
    ("files", "old", "new", "expected"),
    [
        (
            {FILE: DEPLOYMENT + "sops: {mac: 'ENC[AES256_GCM,data:x]'}\n"},
            "64Mi",
            "8Mi",
            "k8s/web.yaml is encrypted with SOPS, and an edit would break its MAC. Edit it with sops.",
        ),
        (
            {FILE: "# Code generated by make. DO NOT EDIT.\n" + DEPLOYMENT},
            "64Mi",
            "8Mi",
            "k8s/web.yaml is generated. Change what it is generated from, or give that as --path.",
        ),
        (
            {FILE: DEPLOYMENT.replace("1.9", '1.9 # {"$imagepolicy": "flux-system:web"}')},
            "1.9",
            "2.0",
            "Image automation writes k8s/web.yaml:14 and would put it back. Narrow its policy.",
        ),
        (
            {FILE: DEPLOYMENT, "apps/web.yaml": UPDATED},
            "1.9",
            "2.0",
            "Argo CD Image Updater sets this image and would put it back. Pin the tag there.",
        ),
        (
            {FILE: DEPLOYMENT + "  replicas: 3\n", "k8s/h.yaml": SCALER},
            "replicas: 3",
            "replicas: 0",
            "HorizontalPodAutoscaler h owns the number of replicas. Change its bounds instead.",
        ),
    ],
)
def test_what_something_else_writes_is_declined(tmp_path, files, old, new, expected):
    repo = Repo(tmp_path, files)
    repo.change(FILE, old, new)
    assert reason(lambda: repo.case().undo("")) == expected


def test_a_value_from_a_secret_is_declined(tmp_path):
    variables = "targetNamespace: shop\npostBuild: {substituteFrom: [{kind: Secret, name: vars}]}"
    repo = Repo(
        tmp_path, {FILE: DEPLOYMENT.replace("catalog", "${HOST}"), "c/f.yaml": flux("f", "k8s", variables)}
    )
    assert reason(lambda: repo.case().set(URL, "http://catalog:8080", "correction")) == (
        "URL holds a secret, or a value that git doesn't have. Edit it by hand."
    )


def test_a_mask_is_never_written_in_place_of_a_secret(tmp_path):
    repo = Repo(tmp_path, {FILE: DEPLOYMENT})
    assert reason(lambda: repo.case().set(URL, "http://me:[redacted]@catalog", "correction")) == (
        "URL holds a secret, or a value that git doesn't have. Edit it by hand."
    )


def test_an_image_goes_back_and_other_tags_and_multiline_patches_stay(tmp_path):
    images = (
        "images:\n- {name: other, newTag: '2'}\n- name: example.test/web\n  newTag: v1\n- name: last\n"
        "  newTag: '2'\n"
    )
    files = overlays(JSON_PATCH + images + "namePrefix: eu-\n")
    repo = Repo(tmp_path, files)
    repo.change(PROD, "v1", "'2'")
    patch = repo.case(workload=live(Ref("shop", "Deployment", "eu-web"))).undo("web:2")
    assert result(patch) == {PROD: files[PROD].replace("v1", "'v1'")}


READS_SETTINGS = DEPLOYMENT + "          envFrom: [{configMapRef: {name: settings}}]\n"
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {CODEC: %s}\n"
GENERATOR = "configMapGenerator: [{name: settings, literals: [CODEC=zstd]}]\n"
CHECKSUM = "  template:\n    metadata:\n      annotations: {sum: '{{ sha256sum .Values.codec }}'}\n"


@pytest.mark.parametrize(
    ("files", "path", "edited", "restarts"),
    [
        ({FILE: READS_SETTINGS, "k8s/map.yaml": SETTINGS % "zstd"}, "k8s", "k8s/map.yaml", False),
        ({FILE: with_args("[zstd]")}, "k8s", FILE, True),
        (overlays(GENERATOR, READS_SETTINGS), "prod", PROD, True),
        (
            chart(template=READS_SETTINGS.replace("  template:\n    metadata:\n", CHECKSUM))
            | {
                "chart/values.yaml": "codec: zstd\n",
                "chart/templates/map.yaml": SETTINGS % "'{{ .Values.codec }}'",
            },
            "chart",
            "chart/values.yaml",
            True,
        ),
    ],
    ids=["a plain ConfigMap", "the pod", "a generated ConfigMap", "a chart's checksum"],
)
def test_a_patch_knows_whether_it_restarts_pods(tmp_path, files, path, edited, restarts):
    (repo := Repo(tmp_path, files)).change(edited, "zstd", "brotli")

    patch = repo.case(path, **({"release": "web"} if path == "chart" else {})).undo("brotli")

    assert [(each.workload.name, each.is_triggered) for each in patch.restarts] == [("web", restarts)]


def test_a_line_of_a_template_is_replaced_and_not_said_a_second_time(tmp_path):
    good = TEMPLATE.replace("value: calm", "value: {{ $.Release.Name }}")
    repo = Repo(tmp_path, chart(template=good))
    repo.change("chart/templates/web.yaml", "{{ $.Release.Name }}", '{{ "wild" | default ($.Release.Name) }}')
    assert result(repo.case("chart", release="web").undo("wild")) == {"chart/templates/web.yaml": good}


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("a:\n  app: {{ .One }}\n  app: {{ .Two }} x\n", 1),
        ("a:\n{{- if .On }}\n  app: one\n{{- else }}\n  app: two\n{{- end }}\n", 0),
        ("a:\n- name: {{ .One }} x\n  value: 1\n- name: two\n  value: 2\nb:\n  value: 3\n", 0),
    ],
    ids=["twice", "alternatives", "items of a list"],
)
def test_a_key_that_a_template_says_twice_is_counted(text, count):
    assert repeats(text.encode()) == count
