"""Every example of settings in the manual loads."""

import re
import textwrap
from pathlib import Path

import pytest
import yaml

from warden.redaction import use_patterns
from warden.settings import load_settings

TOP = Path(__file__).parents[3]
_BLOCK = re.compile(r"^ *```ya?ml\n(.*?)^ *```|^cat >> warden\.yaml <<END\n(.*?)^END", re.M | re.S)
# What marks a block as another program's: Kubernetes, Alertmanager, Prometheus or GitHub Actions.
_FOREIGN = {"apiVersion", "route", "receivers", "scrape_configs", "groups", "jobs"}


def examples():
    for page in (TOP / "README.md", *sorted(TOP.glob("docs/*.md"))):
        text = page.read_text()
        for found in _BLOCK.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            yield pytest.param(textwrap.dedent(found[1] or found[2]), id=f"{page.name}:{line}")


def test_the_examples_are_found():
    pages = {example.id.partition(":")[0] for example in examples()}
    assert {"configuration.md", "forges.md", "getting-started.md"} <= pages


@pytest.mark.parametrize("text", list(examples()))
def test_an_example_loads(text, tmp_path, request):
    keys = {key for document in yaml.safe_load_all(text) for key in document}
    if keys & _FOREIGN:
        return  # it parses, and that is all that can be known here
    request.addfinalizer(lambda: use_patterns(()))  # loading sets them for the whole process
    (tmp_path / "warden.yaml").write_text(text)
    assert load_settings(tmp_path / "warden.yaml").model_fields_set >= keys - {"version"}
