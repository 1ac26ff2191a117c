import pytest

from tests.support.gates import change, patch
from warden.policy.diffs import Limits, objections


def refusals(made, **limits):
    return " | ".join(objections(made, Limits(**limits)))


def test_the_default_limits_are_three_files_and_twelve_lines():
    def files(count):
        return patch(*(change(f"k8s/{number}.yaml") for number in range(count)))

    assert refusals(files(3)) == ""
    assert refusals(files(4)) == "the patch touches 4 files, and the limit is 3"
    assert refusals(patch(change(after=b"b\n" * 11))) == ""
    assert refusals(patch(change(after=b"b\n" * 12))) == "the patch changes 13 lines, and the limit is 12"


def test_one_long_line_meets_the_byte_cap():
    assert refusals(patch(change(before=b"", after=b"x" * 4095 + b"\n"))) == ""
    assert "4097 bytes" in refusals(patch(change(before=b"", after="é".encode() * 2048 + b"\n")))


def test_lines_are_summed_across_files_and_hunks():
    before = b"".join(b"%d\n" % number for number in range(100))
    after = before.replace(b"0\n", b"zero\n")

    assert "40 lines" in refusals(patch(change("a.yaml", before, after), change("b.yaml", before, after)))


@pytest.mark.parametrize(
    "line",
    [
        b"++ b/other.yaml\n",
        b"-- a/other.yaml\n",
        b"---\n",
        b"@@ -1,0 +1,0 @@\n",
        b"diff --git a/x b/x\n",
        b"Binary files a/x and b/x differ\n",
        b"rename from x\n",
        b"new mode 120000\n",
        b"\\ No newline at end of file\n",
        b"\n",
        b"b: 2\r\n",
        b"b: 2\r",
        b"\xff\xfe\n",
        "b: 2\u2028".encode(),
    ],
)
def test_content_that_looks_like_diff_syntax_or_hides_its_line_ends_is_counted(line):
    for before, after in ((b"", line * 13), (line * 13, b"")):
        assert "lines, and the limit is 12" in refusals(patch(change(before=before, after=after)))


@pytest.mark.parametrize("path", ["my app/web.yaml", "größe/設定.yaml", 'a"b.yaml', "a\tb.yaml", "a b/c b/d"])
def test_an_awkward_file_name_is_counted_like_any_other(path):
    assert refusals(patch(change(path))) == ""
    assert "2 lines" in refusals(patch(change(path)), lines=1)


FORBIDDEN = {
    "a CI workflow": ".github/workflows/a.yaml x/.gitea/a.yml .gitlab-ci.yml .woodpecker.yml CODEOWNERS",
    "one of Warden's own rules": "warden.yaml ops/.warden/a.yaml manifests/triage.yaml Warden.YML",
    "application code": "src/main.py k8s/start.sh ui/App.tsx a.cjs MAIN.PY Dockerfile Dockerfile.prod",
}


@pytest.mark.parametrize(
    ("path", "what"), [(p, what) for what, paths in FORBIDDEN.items() for p in paths.split()]
)
def test_some_files_are_refused_even_where_the_render_reads_them(path, what):
    assert refusals(patch(change(path))) == f"{path} is {what}"


@pytest.mark.parametrize(
    "path", ["base/web.yaml", "values.json", "prod/settings.env", "nginx.conf", "a.toml"]
)
def test_deployment_configuration_may_be_patched(path):
    assert refusals(patch(change(path))) == ""


@pytest.mark.parametrize(
    ("made", "why"),
    [
        (patch(change(mode="120000")), "a symlink"),
        (patch(change(mode="160000")), "a submodule"),
        (patch(change(before=b"\0")), "binary"),
        (patch(change(after=b"\0")), "binary"),
        (patch(rendered_files=frozenset({"k8s/other.yaml"})), "not among the files that the render reads"),
        (patch(secret_files=frozenset({"k8s/web.yaml"})), "the source of a Secret"),
        (patch(changes_secrets=True), "a Secret or a credential"),
        (patch(kind="Secret"), "a Secret"),
        (patch(kind="SealedSecret"), "a Secret"),
        (patch(name="warden"), "Warden's own deployment"),
        (patch(deltas=()), "nothing that is deployed"),
        (patch(files=()), "nothing that is deployed"),
    ],
)
def test_each_other_kind_of_change_is_refused(made, why):
    assert why in refusals(made)
