"""Each command with --out replaces only an ordinary file."""

import os

import pytest

from tests.support.cluster_standin import ClusterStandIn
from tests.support.recorded_shop import broken_shop, complaint, warden


@pytest.fixture(params=["snapshot", "export"])
def command(request, tmp_path):
    if request.param == "export":
        yield ("ledger", "export")
        return
    with ClusterStandIn.serving(broken_shop(tmp_path)) as api:
        yield ("snapshot", "--namespace", "shop", "--kubeconfig", api.kubeconfig)


def test_a_pipe_is_refused_and_a_link_is_written_through(command, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    (link := tmp_path / "latest").symlink_to(target := tmp_path / "today")

    assert "isn't an ordinary file" in complaint(warden(*command, "--out", pipe), 2)
    assert warden(*command, "--out", link).exit_code == 0

    assert pipe.is_fifo() and link.is_symlink()
    assert target.read_text().startswith("{")
