from tests.cluster.install import duties
from tests.cluster.install.release import Release
from tests.cluster.observe import bound, refused
from tests.objects import pod


def test_the_pods_do_all_their_work_with_just_the_charts_rights(plane, kubelet, start, audit):
    release = Release(plane).install()
    duties.does_all_its_work_with_just_its_rights(release, *start(release), audit)


def test_with_preemption_off_nothing_is_evicted_and_nothing_refused(plane, api, start, audit):
    release = Release(plane).install(replicas=1, config={"preemption": False})
    start(release)
    duties.add_nodes(api)
    duties.crowd_out_an_urgent_pod(api)
    refused(api, "urgent")
    duties.binds_volumes(api)
    duties.keeps_saying_why_a_pod_waits(api)

    assert not [p for p in api.list("Pod") if "deletionTimestamp" in p["metadata"]]
    assert audit.refused() == set()
    duties.used_every_right(release, audit)


def test_two_releases_in_one_namespace_each_place_their_own_pods(plane, api, start, audit):
    duties.add_nodes(api)
    leaders = {}
    for name in ("web", "batch"):
        release = Release(plane, name).install(replicas=1, config={"schedulerName": name})
        [leaders[name]] = start(release)
    api.create([pod(f"for-{name}", schedulerName=name) for name in leaders])

    for name, leader in leaders.items():
        bound(api, f"for-{name}")
        leader.wait_for("scheduled")
        assert [line["pod"] for line in leader.logged("scheduled")] == [f"default/for-{name}"]
    assert audit.refused() == set()
