"""A status is judged by when it was read, however long the other reads take."""

from datetime import timedelta

import pytest

from tests.support.recorded_shop import POD, broken_shop
from warden.cluster.caching import CachingCluster
from warden.cluster.snapshot import SnapshotCluster, take_snapshot
from warden.diagnosis.health.examination import examine
from warden.domain.objects import Ref
from warden.investigation.gathering import gather
from warden.redaction import Redactor

WEB = Ref("shop", "Deployment", "web")


class SlowAfterPods(SnapshotCluster):
    """Once the pods have been read, each read takes a minute."""

    elapsed = timedelta()
    has_listed_pods = False

    def now(self):
        return super().now() + self.elapsed

    def objects(self, namespace, kind, labels=None):
        self.has_listed_pods |= kind == "Pod"
        self.elapsed += timedelta(minutes=self.has_listed_pods)
        return super().objects(namespace, kind, labels)

    def log(self, *arguments, **options):
        self.elapsed += timedelta(minutes=1)
        return super().log(*arguments, **options)


@pytest.fixture
def shop(tmp_path):
    return broken_shop(tmp_path)


def restarted(shop, seconds_ago):
    """Web's runs end at once, and it is caught ready in another."""
    status = shop.object("Pod", POD)["status"]
    running = {"running": {"startedAt": f"2026-03-10T03:08:{60 - seconds_ago}Z"}}
    status["containerStatuses"][0] |= {"state": running, "ready": True, "restartCount": 1}
    status["conditions"][0]["status"] = "True"
    shop.save()
    return SlowAfterPods(shop.snapshot, redactor=Redactor())


def is_sick(cluster):
    return examine(gather(cluster, WEB), WEB)[0].is_sick


@pytest.mark.parametrize(("seconds_ago", "is_looping"), [(1, True), (30, False)])
class TestALoopCaughtRunning:
    def test_in_a_live_cluster(self, shop, seconds_ago, is_looping):
        assert is_sick(restarted(shop, seconds_ago)) is is_looping

    def test_in_a_cluster_that_was_read_for_an_earlier_alert(self, shop, seconds_ago, is_looping):
        cluster = CachingCluster(restarted(shop, seconds_ago))

        assert [is_sick(cluster), is_sick(cluster)] == [is_looping] * 2

    def test_in_a_snapshot(self, shop, seconds_ago, is_looping):
        snapshot = take_snapshot(restarted(shop, seconds_ago), ["shop"], Redactor())
        shop.snapshot.write_text(snapshot.model_dump_json())

        assert is_sick(SnapshotCluster(shop.snapshot, redactor=Redactor())) is is_looping
