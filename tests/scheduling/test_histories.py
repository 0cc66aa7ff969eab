"""What must hold of decisions in any cluster."""

from spread_scheduler.scheduling.algorithm import Failure, Placement
from spread_scheduler.scheduling.preemption import preempt_now
from tests.cache.histories import World, for_histories, lived
from tests.cache.portrait import portrait
from tests.predicates.plain import Plain
from tests.situations import parsed


@for_histories(examples=60)
def test_a_change_that_lets_a_pod_fit_is_one_that_the_pod_waits_for(start, steps):
    world = World(start, probes=8)
    pods = [parsed(probe) for probe in world.probes]
    decisions = [world.algorithm.decide(pod) for pod in pods]
    for seed in steps:
        change = world.step(seed)
        earlier, decisions = decisions, [world.algorithm.decide(pod) for pod in pods]
        for before, after in zip(earlier, decisions, strict=True):
            if isinstance(before, Failure) and isinstance(after, Placement):
                assert change & before.wakes_on, before.message


@for_histories(examples=80)
def test_victims_are_of_lower_priority_and_enough_and_each_needed(start, steps):
    world = lived(start, steps, probes=16)
    cluster = world.cluster
    for probe in world.probes:
        pod = parsed(probe)
        failure = world.algorithm.decide(pod)
        if isinstance(failure, Placement) or Plain(probe, world).shares_a_promised_claim():
            continue
        before = portrait(cluster, like=cluster)
        preemption = preempt_now(pod, failure, world.algorithm)
        after = portrait(cluster, like=cluster)
        after["counts"] = {pods: after["counts"][pods] for pods in before["counts"]}
        assert after == before
        assert not preemption.outdated
        if not preemption.node:
            continue

        node, gone = world.get("Node", preemption.node), {v.uid for v in preemption.victims}
        assert {victim.node_name for victim in preemption.victims} == {preemption.node}
        assert all(victim.priority < pod.priority for victim in preemption.victims)
        assert Plain(probe, world, gone).fits(node)
        assert not any(Plain(probe, world, gone - {spared}).fits(node) for spared in gone)
        with cluster.supposing(gone=preemption.victims):
            assert isinstance(world.algorithm.decide(pod), Placement)
