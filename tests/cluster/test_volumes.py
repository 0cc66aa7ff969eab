"""Pods with volumes, beside the real PersistentVolume controller."""

import pytest

from spread_scheduler.kube.dispatcher import Write
from spread_scheduler.sandbox.rollouts import per_zone
from tests.cluster.observe import bound, condition_of, eventually, node_of, refused
from tests.cluster.provisioner import give_up, provision, provisioning, selected_node
from tests.objects import (
    ZONE,
    anti_affinity,
    claim,
    job,
    manifest,
    match,
    mounts,
    pod,
    stateful_set,
    storage_class,
    term,
    volume,
    zones,
)

DRIVER = "csi.example.com"
LOCAL = storage_class("local", provisioner="kubernetes.io/no-provisioner")
DYNAMIC = storage_class("dynamic")
THREE_ZONES = {"a": 1, "b": 1, "c": 1}


def with_claim(name, class_name="dynamic", **spec):
    """A pod, and a claim of the same name that it mounts."""
    return [claim(name, class_name), pod(name, volumes=mounts(name), **spec)]


def volume_of(api, name):
    return api.get("PersistentVolumeClaim", name)["spec"].get("volumeName")


def told(api, name, words):
    eventually(lambda: words in refused(api, name)["message"])


def test_a_pod_follows_its_bound_volume(api, scheduler):
    api.create(
        zones(THREE_ZONES),
        volume("by-affinity", "one", zone="b"),
        volume("by-label", "other", labels={ZONE: "c"}),
        with_claim("in-b", "one"),
        with_claim("in-c", "other"),
    )
    scheduler()

    assert (bound(api, "in-b"), bound(api, "in-c")) == ("b1", "c1")


def test_two_pods_never_get_the_same_static_volume(api, scheduler):
    names = [f"db-{index}" for index in range(12)]
    disks = [volume(f"{zone}-{index}", "local", zone=zone) for zone in "abc" for index in range(3)]
    api.create(zones(THREE_ZONES), LOCAL, disks, *(with_claim(name, "local") for name in names))
    eventually(
        lambda: {v["status"]["phase"] for v in api.list("PersistentVolume")} == {"Available"}
    )
    running = scheduler()

    eventually(lambda: len(api.list("Pod", fields="spec.nodeName!=")) == 9)

    placed = {volume_of(api, name): node_of(api, name) for name in names if node_of(api, name)}
    assert placed == {f"{zone}-{index}": f"{zone}1" for zone in "abc" for index in range(3)}
    assert not running.logged("scheduling error")
    left_over = [name for name in names if not node_of(api, name)]
    told(api, left_over[0], "didn't find available persistent volumes to bind")

    api.create([volume(f"new-{index}", "local", zone="c") for index in range(3)])
    assert [bound(api, name) for name in left_over] == ["c1"] * 3


def test_a_static_volume_that_is_taken_at_the_last_moment_is_left_alone(api, proxy, scheduler):
    api.create(zones(THREE_ZONES), LOCAL, volume("first", "local", zone="a"))
    held = proxy.hold("PATCH .*/persistentvolumes/first")
    scheduler(kubeconfig=proxy.kubeconfig())
    api.create(with_claim("db", "local"))
    eventually(lambda: held.hits)

    theirs = {"namespace": "default", "name": "theirs"}
    api.patch("PersistentVolume", "first", {"spec": {"claimRef": theirs}})
    api.create(volume("second", "local", zone="b"))
    held.end()

    assert (bound(api, "db"), volume_of(api, "db")) == ("b1", "second")
    assert api.get("PersistentVolume", "first")["spec"]["claimRef"] == theirs


def test_a_pod_is_bound_only_after_all_its_claims(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, claim("data", "dynamic"), claim("log", "dynamic"))
    api.create(pod("db", volumes=mounts("data", "log")))
    scheduler()
    chosen = selected_node(api, "data")
    assert selected_node(api, "log") == chosen

    provision(api, "data")
    eventually(lambda: volume_of(api, "data") is not None)
    api.create(pod("later"))
    bound(api, "later")
    assert node_of(api, "db") is None

    provision(api, "log")
    assert bound(api, "db") == chosen


def test_a_pod_holds_its_room_while_it_waits_and_frees_it_when_deleted(api, scheduler):
    api.create(zones({"a": 1}, cpu="4"), DYNAMIC, with_claim("db", cpu="3"))
    scheduler()
    selected_node(api, "db")

    api.create(pod("large", cpu="2"))
    told(api, "large", "Insufficient cpu")

    api.delete("Pod", "db")
    assert bound(api, "large") == "a1"


def test_pods_that_wait_for_volumes_hold_up_no_other(api, scheduler):
    names = [f"db-{index}" for index in range(Write.VOLUME.window + 8)]
    api.create(zones(THREE_ZONES), DYNAMIC, *map(with_claim, names))
    scheduler()
    for name in names:
        selected_node(api, name)

    api.create(pod("plain"))
    provision(api, names[-1])

    assert bound(api, "plain")
    assert bound(api, names[-1])
    assert len(api.list("Pod", fields="spec.nodeName!=")) == 2


def test_pods_whose_claims_cannot_be_written_hold_up_no_other(api, proxy, scheduler):
    names = [f"db-{index}" for index in range(Write.VOLUME.window + 8)]
    api.create(zones(THREE_ZONES), DYNAMIC, *map(with_claim, names))
    throttled = proxy.answer(429, "PATCH .*/persistentvolumeclaims/", times=None, retry_after=60)
    scheduler(kubeconfig=proxy.kubeconfig())
    eventually(lambda: throttled.hits >= Write.VOLUME.window)

    api.create(pod("plain"))

    assert bound(api, "plain")


def test_a_pod_is_tried_afresh_when_provisioning_fails(api, scheduler):
    api.create(zones({"a": 1, "b": 1}, cpu="4"), DYNAMIC, with_claim("db", cpu="3"))
    scheduler()
    assert selected_node(api, "db") == "a1"
    api.create(pod("rival", cpu="3", nodeSelector={ZONE: "a"}))
    refused(api, "rival")

    give_up(api, "db")

    assert bound(api, "rival") == "a1"
    assert selected_node(api, "db") == "b1"
    told(api, "db", "provisioning failed for claim default/db")
    assert condition_of(api, "db")["reason"] == "SchedulerError"
    provision(api, "db")
    assert bound(api, "db") == "b1"


def test_a_volume_made_in_another_zone_takes_the_pod_there(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, with_claim("db"))
    scheduler()
    assert selected_node(api, "db") == "a1"

    provision(api, "db", zone="c")

    assert bound(api, "db") == "c1"


def test_a_pod_is_not_bound_to_a_node_that_went_while_it_waited(api, scheduler):
    api.create(zones({"a": 2}), DYNAMIC, with_claim("db"))
    running = scheduler()
    assert selected_node(api, "db") == "a1"

    api.delete("Node", "a1")
    assert "node a1 was deleted" in running.wait_for("scheduling error")["message"]
    provision(api, "db", zone="a")

    assert bound(api, "db") == "a2"


def test_a_successor_keeps_the_node_that_a_claim_was_given(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, with_claim("db", cpu="1"))
    first = scheduler(leader_elect=True)
    chosen = selected_node(api, "db")
    assert first.stop() == 0
    api.create(pod("makes-it-the-busiest", on=chosen, cpu="6"))

    second = scheduler(leader_elect=True)
    api.create(pod("later"))
    bound(api, "later")
    provision(api, "db")

    assert bound(api, "db") == chosen
    assert not second.logged("scheduling error")


def test_two_pods_that_share_a_new_claim_get_the_same_node(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, claim("shared", "dynamic"))
    api.create([pod(name, cpu="1", volumes=mounts("shared")) for name in ("one", "two")])
    running = scheduler()

    with provisioning(api):
        assert bound(api, "one") == bound(api, "two") == selected_node(api, "shared")
    assert not running.logged("scheduling error")


def test_a_volume_is_provisioned_where_the_class_allows_and_storage_is_free(api, scheduler):
    allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b", "c"]}]}]

    def capacity(zone, size):
        fields = {"storageClassName": "dynamic", "nodeTopology": match({ZONE: zone})}
        return manifest("CSIStorageCapacity", zone, capacity=size, **fields)

    api.create(
        zones(THREE_ZONES),
        storage_class("dynamic", allowedTopologies=allowed),
        manifest("CSIDriver", DRIVER, spec={"storageCapacity": True}),
        [capacity("a", "9Gi"), capacity("b", "1Mi")],
        with_claim("db"),
    )
    scheduler()
    told(api, "db", "2 node(s) did not have enough free storage")

    api.create(capacity("c", "9Gi"))

    assert selected_node(api, "db") == "c1"


def test_a_volume_still_being_provisioned_counts_against_the_attach_limit(api, scheduler):
    driver = {"name": DRIVER, "nodeID": "a1", "allocatable": {"count": 1}}
    api.create(zones({"a": 1}), manifest("CSINode", "a1", spec={"drivers": [driver]}), DYNAMIC)
    api.create(with_claim("first"), with_claim("second"))
    scheduler()
    told(api, "second", "exceed max volume count")

    api.delete("Pod", "first")

    with provisioning(api):
        assert bound(api, "second") == "a1"


def test_a_read_write_once_pod_claim_serves_one_pod_at_a_time(api, scheduler):
    api.create(zones(THREE_ZONES), volume("disk", mode="ReadWriteOncePod"))
    api.create(claim("data", mode="ReadWriteOncePod"))
    api.create([pod(name, volumes=mounts("data")) for name in ("first", "second")])
    scheduler()
    bound(api, "first")
    told(api, "second", "ReadWriteOncePod")

    api.delete("Pod", "first")

    assert bound(api, "second")


def test_a_generic_ephemeral_volume_is_provisioned(api, scheduler):
    template = {"volumeClaimTemplate": {"spec": claim("scratch", "dynamic")["spec"]}}
    api.create(zones(THREE_ZONES), DYNAMIC)
    scheduler()

    with provisioning(api):
        api.create(pod("build", volumes=[{"name": "scratch", "ephemeral": template}]))
        assert bound(api, "build") == selected_node(api, "build-scratch")
    assert volume_of(api, "build-scratch") == "for-build-scratch"


def test_a_pod_waits_for_a_missing_claim(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, pod("db", volumes=mounts("data")))
    scheduler()
    told(api, "db", 'persistentvolumeclaim "data" not found')

    with provisioning(api):
        api.create(claim("data", "dynamic"))
        assert bound(api, "db")


def test_a_pod_is_not_bound_with_a_claim_that_starts_terminating(api, scheduler):
    api.create(zones(THREE_ZONES), DYNAMIC, with_claim("db"))
    api.patch("PersistentVolumeClaim", "db", {"metadata": {"finalizers": ["example.com/keep"]}})
    scheduler()
    selected_node(api, "db")

    api.delete("PersistentVolumeClaim", "db")
    provision(api, "db")

    told(api, "db", 'persistentvolumeclaim "db" is being deleted')


@pytest.mark.usefixtures("kubelet")
def test_a_stateful_set_spreads_and_a_replica_returns_to_its_volume(api, scheduler):
    api.create(zones({"a": 3, "b": 2, "c": 1}), DYNAMIC)
    scheduler()

    with provisioning(api):
        api.create(stateful_set("db", 3, claims=[claim("data", "dynamic")]))
        homes = [bound(api, f"db-{index}")[0] for index in range(3)]
    assert sorted(homes) == ["a", "b", "c"]

    old = api.get("Pod", "db-1")["metadata"]["uid"]
    api.patch("Node", "a1", {"spec": {"unschedulable": True}})
    api.delete("Pod", "db-1")
    eventually(lambda: old not in {one["metadata"]["uid"] for one in api.list("Pod")})
    assert bound(api, "db-1")[0] == homes[1]


@pytest.mark.usefixtures("kubelet")
def test_volumes_first_mounted_by_a_database_operators_jobs_end_in_three_zones(api, scheduler):
    instance = {"cluster": "pg", "role": "instance"}
    apart = anti_affinity(preferred=[(100, term(instance))])
    api.create(zones({"a": 3, "b": 2, "c": 1}), DYNAMIC)
    scheduler()

    with provisioning(api):
        for name in ("pg-1", "pg-2", "pg-3"):
            shared = {"affinity": apart, "volumes": mounts(name)}
            api.create(claim(name, "dynamic"), job(f"{name}-init", **shared))
            finish(api, f"app={name}-init")
            api.create(pod(name, instance, **shared))
            bound(api, name)

    assert per_zone(api, api.list("Pod", labels="role=instance")) == THREE_ZONES


def finish(api, labels):
    [running] = eventually(lambda: api.list("Pod", labels=labels, fields="status.phase=Running"))
    api.patch_status("Pod", running["metadata"]["name"], {"phase": "Succeeded"})
