import pytest

from spread_scheduler.cache.events import ClusterEvent
from tests.objects import node, pod, uid_of
from tests.situations import cluster_of, fitting, place


def test_an_object_that_cannot_be_read_changes_nothing():
    cluster = cluster_of(node("a1", cpu="2"), pod("running", on="a1", cpu="1"))
    for unreadable in node("a1", cpu="lots"), pod("running", on="a1", cpu="some"):
        with pytest.raises(ValueError, match="is not a quantity"):
            cluster.apply(unreadable)
    assert fitting(pod("small", cpu="1"), cluster) == ["a1"]
    assert fitting(pod("large", cpu="2"), cluster) == []


def test_routine_status_updates_wake_no_pod():
    worker, running = node("a1"), pod("running", on="a1", cpu="1")
    cluster = cluster_of(worker, running)
    worker["status"]["images"] = [{"names": ["example.com/app:1"], "sizeBytes": 1}]
    running["status"] = {
        "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "1"}}}],
    }
    assert cluster.apply(worker, running) == ClusterEvent.NONE


def test_a_late_release_does_not_free_the_room_of_a_bound_pod():
    first = pod("first", cpu="1")
    cluster = cluster_of(node("a1", cpu="1"))
    place(first, cluster)
    cluster.apply(pod("first", cpu="1", on="a1"))
    assert cluster.release(uid_of(first)) == ClusterEvent.NONE
    assert place(pod("second", cpu="1"), cluster) is None


def test_a_pod_that_a_restored_backup_shows_unbound_again_holds_no_room():
    restored = pod("p", cpu="1")
    uid = uid_of(restored)
    cluster = cluster_of(node("a1", cpu="1"))
    cluster.apply(restored | {"spec": restored["spec"] | {"nodeName": "a1"}})
    assert uid in cluster.placed

    assert cluster.apply(restored) == ClusterEvent.DEPARTURE

    assert cluster.reserved() == []
    assert place(restored, cluster) == "a1"
