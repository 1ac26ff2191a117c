import gc
import os
import shutil

import pytest
from hypothesis import settings

from tests.support.lab import require
from warden.lab import toolbox

pytest.register_assert_rewrite(
    *(f"tests.support.{name}_contract" for name in ("forge", "ledger", "memory", "store"))
)
settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(20_000)  # as the command does


def pytest_collection_finish():
    """What has been imported stays to the end, so no collection of garbage need look at it."""
    gc.freeze()


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """No test sees the user's state, cluster or cloud credentials."""
    for name in list(os.environ):
        if name == "KUBECONFIG" or name.startswith(("WARDEN_", "GOOGLE_", "GEMINI_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("WARDEN_HOME", str(tmp_path_factory.mktemp("warden-home")))
    monkeypatch.setenv("NO_GCE_CHECK", "true")


@pytest.fixture(scope="session")
def renderers():
    """Puts the pinned kustomize and helm on PATH. Where they can't be installed, the user's own serve."""
    reason = toolbox.why_not_installable(toolbox.RENDERERS)
    with pytest.MonkeyPatch.context() as patch:
        if reason is None:
            patch.setenv("PATH", str(toolbox.install(toolbox.RENDERERS)), prepend=os.pathsep)
        elif not (shutil.which("kustomize") and shutil.which("helm")):
            require(f"kustomize and helm are missing, and {reason}")
        yield
