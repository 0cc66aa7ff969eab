"""With the real controllers, workloads stay even over zones, racks and hosts."""

import random
from itertools import combinations

import pytest

from spread_scheduler.sandbox.rollouts import settle
from tests import objects as o
from tests.cluster.observe import events_of, eventually, eventually_passes
from tests.objects import ZONE
from tests.spread.life import COST, RANK
from tests.spread.trees import THREE_LEVELS, can_be_even, host, random_tree, skews

pytestmark = pytest.mark.usefixtures("kubelet")

KINDS = {"web": "Deployment", "ordered": "StatefulSet", "parallel": "StatefulSet"}
STEPS = ["scale up", "scale down", "scale down", "roll out", "lose pods", "add nodes", "scale up"]


def settled(api, name):
    """The workload's pods, once they are all Ready and of its newest revision."""

    def pods():
        workload = api.get(KINDS.get(name, "Deployment"), name)
        wanted, status = workload["spec"]["replicas"], workload["status"]
        assert status.get("observedGeneration") == workload["metadata"]["generation"]
        assert status.get("updatedReplicas") == status.get("readyReplicas") == wanted
        found = api.list("Pod", labels=f"app={name}")
        assert [pod["status"]["phase"] for pod in found] == ["Running"] * wanted
        assert not any("deletionTimestamp" in pod["metadata"] for pod in found)
        return found

    return eventually(pods)


def hosts(pods):
    return [pod["spec"]["nodeName"] for pod in pods]


def place(pod):
    metadata = pod["metadata"]
    ordinal = metadata["labels"].get("apps.kubernetes.io/pod-index")
    return int(ordinal or metadata["annotations"][RANK])


def first(pods, size):
    """The pods that their controller would keep."""
    return sorted(pods, key=place)[:size]


@pytest.mark.parametrize(
    ("seed", "rounds"), [(3, 1), *(pytest.param(s, 8, marks=pytest.mark.long) for s in (1, 2, 4))]
)
def test_every_level_stays_even_through_a_random_life(api, scheduler, seed, rounds, capsys):
    dice = random.Random(seed)
    nodes, size = random_tree(dice), 9
    scheduler(spreadOver=THREE_LEVELS)
    parallel = o.stateful_set("parallel", size, fields={"podManagementPolicy": "Parallel"})
    api.create(nodes, o.deployment("web", size), o.stateful_set("ordered", size), parallel)
    checked, grown = 0, False
    steps = [step for _ in range(rounds) for step in dice.sample(STEPS, len(STEPS))]
    for number, step in enumerate(steps):
        staying = {name: settled(api, name) for name in KINDS}
        among = dict.fromkeys(KINDS, nodes)
        if step == "add nodes":
            nodes += api.create(host(dice.choice("abcd"), dice.randint(0, 3), f"new{number}"))
            grown = True
        elif step == "roll out":
            restart = {"metadata": {"annotations": {"example.com/version": str(number)}}}
            for name, kind in KINDS.items():
                api.patch(kind, name, {"spec": {"template": restart}})
            staying, grown = dict.fromkeys(KINDS, ()), False
        elif step == "lose pods":
            for pods in staying.values():
                pods.sort(key=lambda pod: pod["spec"]["nodeName"])  # their names are random
                for pod in dice.sample(pods, min(size, 3)):
                    api.delete("Pod", pod["metadata"]["name"])
                    pods.remove(pod)
        else:
            size = dice.randint(size, 18) if step == "scale up" else dice.randint(2, size)
            if step == "scale down":
                used = hosts(staying["web"])
                among["web"] = [n for n in nodes if not grown or n["metadata"]["name"] in used]
                if can_be_even(among["web"], used, size, THREE_LEVELS):
                    await_order(api, among["web"], size)
                staying |= {name: first(staying[name], size) for name in ("ordered", "parallel")}
            for name, kind in KINDS.items():
                api.patch(kind, name, {"spec": {"replicas": size}})
        for name in KINDS:
            if not grown or can_be_even(among[name], hosts(staying[name]), size, THREE_LEVELS):
                found = skews(among[name], hosts(settled(api, name)), THREE_LEVELS)
                assert max(found) <= 1, f"{name} has skews {found} after {steps[: number + 1]}"
                checked += 1
    assert checked >= 1.5 * len(steps)
    with capsys.disabled():
        print(f"\n{checked} of {3 * len(steps)} steps could end even, and all did")


def await_order(api, nodes, size):
    """Waits until a scale-down is even whichever of the pods of one rank the controller keeps."""

    def is_repaired():
        pods = settled(api, "web")
        last = place(first(pods, size)[-1])
        certain = [pod for pod in pods if place(pod) < last]
        tied = [pod for pod in pods if place(pod) == last]
        for chosen in combinations(tied, size - len(certain)):
            assert max(skews(nodes, hosts([*certain, *chosen]), THREE_LEVELS)) <= 1

    eventually_passes(is_repaired)


def test_pods_that_the_first_release_ranked_are_repaired_and_scale_down_evenly(api, scheduler):
    """That release gave a zone's lowest ranks to whichever pods came first."""
    api.create(o.zones({"a": 3}), o.deployment("web", 6))
    pods = eventually(lambda: len(found := api.list("Pod")) == 6 and found)
    for rank, (pod, name) in enumerate(zip(pods, ["a1"] * 4 + ["a2", "a3"], strict=True)):
        metadata = {
            "name": pod["metadata"]["name"],
            "annotations": {RANK: f"{rank}", COST: f"{-rank}"},
        }
        path = f"/api/v1/namespaces/default/pods/{metadata['name']}/binding"
        api.request("POST", path, {"metadata": metadata, "target": {"name": name}})
    settle(api, "web")

    assert scheduler().wait_for("ranks repaired")["pods"] == 6

    api.patch("Deployment", "web", {"spec": {"replicas": 3}})
    assert sorted(hosts(settled(api, "web"))) == ["a1", "a2", "a3"]


def test_a_level_that_no_node_has_is_said_so_and_blocks_nothing(api, scheduler):
    api.create(o.zones({"a": 1, "b": 1}))
    running = scheduler(spreadOver=["example.com/row", ZONE])
    api.create(o.deployment("web", 2, annotations={"spread-scheduler/spread-over": f"hall,{ZONE}"}))

    assert settle(api, "web") == {"a": 1, "b": 1}
    assert running.wait_for("unknown level")["key"] == "example.com/row"
    assert "the label hall" in eventually(lambda: events_of(api, reason="UnknownLevel"))[0]["note"]
