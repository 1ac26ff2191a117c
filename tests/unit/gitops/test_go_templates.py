"""Warden's reading of Go templates, beside Go's own in the real helm."""

import json

import pytest

from warden.domain.errors import OverLimit
from warden.gitops.render.programs import Programs
from warden.gitops.sources.go_templates.evaluation import UNKNOWN_TEXT, Evaluator
from warden.gitops.sources.go_templates.parsing import TemplateError

DATA = {"name": "web", "on": True, "none": "", "list": ["a", "b"], "map": {"y": {"z": "deep"}, "x": "1"}}
TEMPLATES = [
    "a {{- .name }} \n {{ .name -}} \n b {{/* }} */}} c {{- /* x */ -}} d",
    "{{ if .none }}1{{ else if not .on }}2{{ else }}3{{ end }}{{ with .map.y }}{{ .z }}{{ $.name }}{{ end }}",
    "{{ range $k, $v := .map }}{{ $k }}={{ $v }},{{ end }}{{ range list }}x{{ else }}empty{{ end }}",
    "{{ range $i, $v := until 5 }}{{ if eq $i 1 }}{{ continue }}{{ else if gt $i 2 }}{{ break }}{{ end }}"
    "{{ $v }}{{ end }}",
    '{{ $a := "x" }}{{ if .on }}{{ $a = "y" }}{{ end }}{{ if .on }}{{ $a := "z" }}{{ end }}{{ $a }}',
    '{{ `{{ raw }}` }} {{ "a\\n\\"}}" }} {{ (index .map "y").z }} {{ index .list 1 }} {{ .list }} {{ -3 }}',
    '{{ and .on .name }} {{ or .none "b" }} {{ and .none (fail "no") }} {{ .none | default "d" | quote }}',
    '{{ printf "%s-%03d-%v-%q%%" .name 7 .on .name }} {{ print "a" 1 2 "b" }} {{ eq .name "x" "web" }}',
    '{{ .name | upper | trunc 2 }} {{ replace "e" "3" .name }} {{ trimSuffix "b" .name }} {{ b64enc .name }}',
    '{{ toYaml .map | nindent 2 }}{{ toJson .map }} {{ (fromYaml "a: b").a }} {{ join "," .list }}',
    '{{ has "a" .list }} {{ hasKey .map "q" }} {{ dig "y" "z" "-" .map }} {{ ternary 1 2 .on }}',
    '{{ merge (dict "x" "0") .map | toJson }} {{ mergeOverwrite (dict "x" "0") .map | toJson }}',
    '{{ omit .map "y" }} {{ keys .map | sortAlpha }} {{ splitList "/" "a/b" | last }} {{ base "a/b/" }}',
    '{{ add 1 "2" }} {{ div 7 2 }} {{ mul 2 3 }} {{ max 1 4 }} {{ coalesce .none .name }} {{ len .list }}',
    '{{ define "t" }}<{{ . }}>{{ end }}{{ template "t" .name }}{{ include "t" 1 }}{{ tpl "{{ .on }}" . }}',
]


def fill(text):
    return Evaluator({}, missing=lambda key: None).fill(text, DATA)


@pytest.mark.usefixtures("renderers")
def test_templates_are_filled_in_as_go_fills_them():
    body = "filled: {{ $all := list }}{{ range .Values.texts }}"
    body += "{{ $all = append $all (tpl . $.Values.data) }}{{ end }}{{ toJson $all }}"
    files = {
        "Chart.yaml": b"apiVersion: v2\nname: t\nversion: 1.0.0\n",
        "values.yaml": json.dumps({"texts": TEMPLATES, "data": DATA}).encode(),
        "templates/t.yaml": body.encode(),
    }
    by_go = json.loads(Programs().run("helm", ["template", "."], files).partition("filled: ")[2])
    assert list(map(fill, TEMPLATES)) == by_go


def test_a_function_that_is_not_run_gives_an_unknown_value():
    evaluator = Evaluator({}, missing=lambda key: None)
    assert evaluator.fill('{{ exec "id" | upper }} {{ now | default "d" }}', {}) == f"{UNKNOWN_TEXT} d"
    assert evaluator.not_run == ["exec", "now"]


@pytest.mark.parametrize(
    "text",
    [
        "{{ .a",
        "{{ end }}",
        "{{ (1 }}",
        "{{ 1 | }}",
        "{{ $x }}",
        "{{ upper 1 }}",
        "{{ range 3.5 }}{{ end }}",
        "{{ " + "(" * 500 + " }}",
        '{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}',
    ],
)
def test_a_wrong_template_is_an_error_that_says_so(text):
    with pytest.raises(TemplateError):
        fill(text)


@pytest.mark.parametrize("step", ["print $a $a", "list $a $a", 'set $d "self" $d'])
def test_a_template_that_grows_without_end_is_stopped(step):
    with pytest.raises(OverLimit):
        fill('{{ $a := "x" }}{{ $d := dict }}{{ range until 99 }}{{ $a = ' + step + " }}{{ end }}")
