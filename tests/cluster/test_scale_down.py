"""The real ReplicaSet controller removes pods so that the zones stay even."""

import random

import pytest

from spread_scheduler.sandbox.rollouts import per_zone, roll_out, scale, settle, skew
from tests.cluster.observe import bound, events_of, eventually
from tests.objects import deployment, pod, service, stateful_set, zones

pytestmark = pytest.mark.usefixtures("kubelet")

COST = "controller.kubernetes.io/pod-deletion-cost"
RANK = "spread-scheduler/zone-rank"
STEPS = ["scale up", "scale down", "scale down", "roll out", "roll back", "delete", "restart"]


def replicas(api):
    return api.list("Pod", labels="app=web")


def annotations(replica):
    return replica["metadata"].get("annotations", {})


def by_rank(api):
    """Names by zone and place in its order, such as "a0"."""
    return {
        f"{one['spec']['nodeName'][0]}{int(annotations(one)[RANK]) - 11}": one["metadata"]["name"]
        for one in replicas(api)
    }


@pytest.mark.parametrize(
    ("seed", "rounds"),
    [(1, 5), *(pytest.param(seed, 20, marks=pytest.mark.long) for seed in (2, 3, 4))],
)
def test_zones_stay_even_through_a_random_history(api, scheduler, seed, rounds):
    chance = random.Random(seed)
    operator = scheduler()
    size, version = 14, 0
    api.create(
        zones({"a": 2, "b": 3, "c": 5}),
        pod("load", on="a1", cpu="5"),
        service("web"),
        deployment("web", size, cpu="100m", annotations={"example.com/version": "0"}),
    )
    history = [("create", settle(api, "web"))]

    for step in [step for _ in range(rounds) for step in chance.sample(STEPS, len(STEPS))]:
        match step:
            case "scale up":
                size = chance.randint(size, 30)
                scale(api, "web", size)
            case "scale down":
                size = chance.randint(max(2, size // 3), size)
                scale(api, "web", size)
            case "roll out" | "roll back":
                version += 1 if step == "roll out" else -1
                roll_out(api, "web", version)
            case "delete":
                ranked = by_rank(api)
                for place in chance.sample(sorted(ranked), chance.randint(1, min(size, 4))):
                    api.delete("Pod", ranked[place], grace=30)
            case "restart":
                operator.kill()
                operator = scheduler()
        history.append((step, settle(api, "web")))
        assert skew(history[-1][1]) <= 1, history


def test_a_replacement_fills_the_lowest_free_rank_even_in_the_busiest_zone(api, scheduler):
    scheduler()
    api.create(zones({"a": 1, "b": 1, "c": 1}), service("web"), deployment("web", 4, cpu="100m"))
    settle(api, "web")
    assert sorted(by_rank(api)) == ["a0", "a1", "b0", "c0"]
    api.create(pod("load", on="a1", cpu="7", memory="28Gi"))

    api.delete("Pod", by_rank(api)["a0"])
    settle(api, "web")

    assert sorted(by_rank(api)) == ["a0", "a1", "b0", "c0"]
    scale(api, "web", 3)
    assert settle(api, "web") == {"a": 1, "b": 1, "c": 1}


def test_ranks_are_read_back_after_a_restart_and_cost_less_as_they_grow(api, scheduler):
    first = scheduler()
    api.create(zones({"a": 1, "b": 2}), deployment("web", 4))
    settle(api, "web")
    first.kill()
    api.delete("Pod", by_rank(api)["b0"])

    scheduler()
    scale(api, "web", 6)
    settle(api, "web")

    assert sorted(by_rank(api)) == ["a0", "a1", "a2", "b0", "b1", "b2"]
    costs = {(annotations(one)[RANK], annotations(one)[COST]) for one in replicas(api)}
    assert costs == {("11", "-11"), ("12", "-12"), ("13", "-13")}


def test_a_pods_own_deletion_cost_is_left_alone(api, scheduler):
    scheduler()
    api.create(zones({"a": 1, "b": 1}), deployment("web", 4, annotations={COST: "77"}))

    assert settle(api, "web") == {"a": 2, "b": 2}
    assert [annotations(replica)[COST] for replica in replicas(api)] == ["77"] * 4
    [event] = eventually(lambda: events_of(api, reason="UnevenScaleDown"))
    assert event["regarding"]["kind"] == "ReplicaSet"


def give_cost(api, name, cost):
    api.patch("Pod", name, {"metadata": {"annotations": {COST: str(cost)}}})


def test_a_cost_that_is_set_while_the_bind_is_on_its_way_is_kept(api, proxy, scheduler):
    held = proxy.hold("POST .*/binding")
    scheduler(kubeconfig=proxy.kubeconfig())
    api.create(zones({"a": 1}), deployment("web", 1))
    eventually(lambda: held.hits)

    give_cost(api, replicas(api)[0]["metadata"]["name"], 100)
    held.end()

    settle(api, "web")
    assert [annotations(replica) for replica in replicas(api)] == [{COST: "100"}]


def test_the_pod_that_is_given_a_negative_cost_goes_first(api, scheduler):
    scheduler()
    api.create(zones({"a": 3, "b": 3, "c": 3}), deployment("web", 9))
    settle(api, "web")
    chosen = by_rank(api)["b1"]

    give_cost(api, chosen, -1)
    eventually(lambda: sum(int(annotations(one)[COST]) >= 0 for one in replicas(api)) == 8)
    scale(api, "web", 8)

    settle(api, "web")
    assert chosen not in [one["metadata"]["name"] for one in replicas(api)]
    scale(api, "web", 3)
    assert settle(api, "web") == {"a": 1, "b": 1, "c": 1}


def test_nothing_is_annotated_when_even_scale_down_is_off(api, scheduler):
    scheduler(evenScaleDown=False)
    api.create(zones({"a": 1, "b": 1}), deployment("web", 4))

    assert settle(api, "web") == {"a": 2, "b": 2}
    assert [annotations(replica) for replica in replicas(api)] == [{}] * 4


def test_only_pods_of_a_replicaset_get_a_cost(api, scheduler):
    scheduler()
    api.create(zones({"a": 1, "b": 1}), stateful_set("web", 2))
    bound(api, "web-1")

    assert per_zone(api, replicas(api)) == {"a": 1, "b": 1}
    assert [annotations(replica) for replica in replicas(api)] == [{}] * 2
