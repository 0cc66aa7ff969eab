"""Real controllers roll real workloads out, and the zones end even."""

import pytest

from spread_scheduler.sandbox.rollouts import per_zone, roll_out, settle, skew
from tests.cluster.observe import bound, eventually
from tests.objects import (
    HOST,
    ZONE,
    anti_affinity,
    deployment,
    pod,
    pod_affinity,
    service,
    spread,
    stateful_set,
    term,
    zones,
)

pytestmark = pytest.mark.usefixtures("kubelet")

WEB = {"app": "web"}
ONE_AT_A_TIME = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}


@pytest.fixture(autouse=True)
def unequal_and_unevenly_loaded_zones(api):
    busy = {"a1": "6", "a2": "5", "b1": "3"}
    api.create(
        zones({"a": 2, "b": 3, "c": 5}),
        [pod(f"load-{node}", on=node, cpu=cpu, memory="16Gi") for node, cpu in busy.items()],
    )


def after_each_rollout(api, rollouts):
    counts = [settle(api, "web")]
    for version in range(rollouts):
        roll_out(api, "web", version)
        counts.append(settle(api, "web"))
    return counts


@pytest.mark.parametrize("replicas", [4, 12, 20])
def test_zones_are_even_after_each_rollout(api, scheduler, replicas):
    scheduler()
    api.create(service("web"), deployment("web", replicas, cpu="100m"))

    counts = after_each_rollout(api, 4)

    assert max(map(skew, counts)) <= 1, counts


@pytest.mark.parametrize(
    ("selectors", "expected"),
    [("all", {"a": 2, "b": 2, "c": 2}), ("any", {"a": 0, "b": 3, "c": 3})],
)
def test_counting_the_old_revision_makes_a_rollout_lopsided(
    api, scheduler, kubelet, selectors, expected
):
    scheduler(spreadSelectors=selectors)
    all_at_once = {"strategy": {"rollingUpdate": {"maxSurge": "100%", "maxUnavailable": 0}}}
    api.create(service("web"), deployment("web", 6, fields=all_at_once, nodeSelector={ZONE: "a"}))
    assert settle(api, "web") == {"a": 6, "b": 0, "c": 0}

    # Real pods take a while to start, so the old ones are still there when the new are placed.
    kubelet.hold()
    api.patch("Deployment", "web", {"spec": {"template": {"spec": {"nodeSelector": None}}}})
    eventually(lambda: len(api.list("Pod", labels="app=web", fields="spec.nodeName!=")) == 12)
    kubelet.release()

    assert settle(api, "web") == expected


@pytest.mark.parametrize(
    ("wish", "size"),
    [
        ({"affinity": anti_affinity(preferred=[(100, term(WEB, HOST))])}, 6),
        ({"affinity": anti_affinity(preferred=[(100, term(WEB, ZONE))])}, 9),
        ({"topologySpreadConstraints": [spread(WEB, ZONE, when="ScheduleAnyway")]}, 9),
        ({"topologySpreadConstraints": [spread(WEB, HOST, when="ScheduleAnyway")]}, 6),
    ],
    ids=["anti-affinity by host", "anti-affinity by zone", "spread by zone", "spread by host"],
)
def test_a_charts_own_wish_to_spread_does_not_unbalance_a_rollout(api, scheduler, wish, size):
    """Zone a has two nodes, so a host for each replica leaves room for even zones up to 6."""
    scheduler()
    api.create(service("web"), deployment("web", size, cpu="100m", fields=ONE_AT_A_TIME, **wish))

    assert after_each_rollout(api, 2) == [dict.fromkeys("abc", size // 3)] * 3


def test_a_neighbour_with_an_affinity_does_not_pull_the_service_onto_its_node(api, scheduler):
    scheduler()
    likes_web = pod_affinity(term(WEB), preferred=[(100, term(WEB))])
    api.create(pod("neighbour", on="c3", affinity=likes_web), service("web"), deployment("web", 6))

    assert after_each_rollout(api, 1) == [{"a": 2, "b": 2, "c": 2}] * 2
    nodes = [replica["spec"]["nodeName"] for replica in api.list("Pod", labels="app=web")]
    assert len(set(nodes)) == 6, nodes


def test_brokers_with_a_service_each_land_in_three_zones(api, scheduler):
    scheduler()
    names = [f"broker-{index}" for index in range(3)]
    own_services = [service(name, {"statefulset.kubernetes.io/pod-name": name}) for name in names]

    api.create(service("broker"), own_services, stateful_set("broker", 3, cpu="100m"))

    assert zones_of(api, names) == {"a": 1, "b": 1, "c": 1}


def test_a_primary_and_two_replicas_behind_one_service_land_in_three_zones(api, scheduler):
    scheduler()
    roles = ["primary", "replica-one", "replica-two"]

    api.create(
        service("db"),
        [stateful_set(role, 1, {"app": "db", "instance": role}, cpu="100m") for role in roles],
    )

    assert zones_of(api, [f"{role}-0" for role in roles]) == {"a": 1, "b": 1, "c": 1}


def test_a_statefulset_of_replicas_avoids_the_zone_of_its_primary(api, scheduler):
    scheduler()
    api.create(service("db"), stateful_set("primary", 1, {"app": "db", "role": "primary"}))
    bound(api, "primary-0")

    api.create(stateful_set("replica", 2, {"app": "db", "role": "replica"}, cpu="100m"))

    assert zones_of(api, ["primary-0", "replica-0", "replica-1"]) == {"a": 1, "b": 1, "c": 1}


def zones_of(api, names):
    for name in names:
        bound(api, name)
    return per_zone(api, [api.get("Pod", name) for name in names])
