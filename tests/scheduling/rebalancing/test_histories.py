"""Moves under crashes, lost replies and other people's writes, at each of their steps."""

import random
from itertools import count

import pytest

from spread_scheduler.model.detachment import DETACHED_FROM
from tests import objects as o
from tests.scheduling.rebalancing.test_planning import budget
from tests.scheduling.rebalancing.world import World

QUICK = {"settleSeconds": 2, "readySeconds": 20, "trialSeconds": 2}


class History:
    """A Deployment of 3/3/0, the faults that can befall its moves, and what must hold always."""

    def __init__(self, seed, starts, stop_seconds=0):
        self.dice = random.Random(seed)
        self.world = world = World(o.zones({"a": 2, "b": 2, "c": 2}, cpu="4"), rebalance=QUICK)
        world.deploy("web", "a1 a2 a1 b1 b2 b1", cpu="1", priority=5, revision="7d9f8c6b54")
        world.stop_seconds = stop_seconds
        self.replicas, self.faults, self.later = 6, [], []
        self.unready = set()  # the names of the pods that somebody else keeps from being Ready
        self.starts = starts
        world.starts = lambda pod: (
            pod["metadata"]["name"] not in self.unready
            and (self.starts or pod["spec"]["nodeName"][0] != "c")
        )
        world.intercepts = self._write
        self.fault_at = lambda: None

    def after(self, seconds, what):
        self.later.append((self.world.driver.now + seconds, what))

    def _write(self, action):
        """Each write is a step, and may be hit by a fault that answers it."""
        fault, executor = self.fault_at(), self.world.executor
        if fault:
            self.faults.append((self.world.driver.now, fault.__name__, action.write))
        if fault in OF_WRITES:
            fault(self, action, executor)
        else:
            if fault:
                self.after(0, lambda: fault(self))
            executor.written(action, self.land(action))
        return True

    def land(self, action):
        """An eviction takes only a detached pod, and an undo only a replacement."""
        world, before = self.world, set(self.world.ready())
        detached, removed = world.detached(), len(world.scaled_down)
        outcome = world.land(action)
        if outcome == "accepted" and action.write == "evict":
            assert action.plan.pod.name in detached or set(world.ready()) == before, self.faults
        if outcome == "accepted" and action.write == "reattach":
            world.control()
            for pod in world.scaled_down[removed:]:
                newest = max(p["metadata"]["creationTimestamp"] for p in (pod, *world.running()))
                is_newest = pod["metadata"]["creationTimestamp"] == newest
                assert is_newest or self.has(scaled, a_pod_is_deleted), self.faults
        return outcome

    def has(self, *faults):
        return any(name == fault.__name__ for _, name, _ in self.faults for fault in faults)

    def run(self, seconds):
        world = self.world
        for _ in range(seconds):
            world.run(1)
            due = [each for each in self.later if each[0] <= world.driver.now]
            self.later = [each for each in self.later if each not in due]
            for _, what in due:
                what()
            if not self.has(scaled, a_pod_is_deleted, the_old_pod_is_deleted):
                assert len({*world.ready(), *self.unready}) >= 6, self.faults
                assert len(world.running()) <= 7 + self.has(lands_late, crash_and_lands_late)

    def end(self):
        """Once the faults have passed and rebalancing is off, nothing is left of any move."""
        self.fault_at, self.starts, world = lambda: None, True, self.world
        self.run(12)
        world.new_leader(enabled=False)
        self.run(30)
        assert (world.detached(), len(world.ready())) == ([], self.replicas), self.faults
        assert len(world.of("web")) == self.replicas
        assert not world.executor.moves
        assert not world.driver.cluster.pending

    def any_pod(self):
        return self.dice.choice(self.world.running())["metadata"]["name"]


def lost(history, action, executor):
    executor.written(action, "in doubt")


def reply_lost(history, action, executor):
    history.land(action)
    executor.written(action, "in doubt")


def lands_late(history, action, executor):
    executor.written(action, "in doubt")
    history.after(history.dice.randint(1, 10), lambda: history.land(action))


def refused(history, action, executor):
    executor.written(action, "refused")


def applied_but_refused(history, action, executor):
    """As when a proxy repeats it."""
    history.land(action)
    executor.written(action, "outdated")


def crash_before(history, action, executor):
    history.after(0, history.world.new_leader)


def crash_after(history, action, executor):
    history.land(action)
    history.after(0, history.world.new_leader)


def crash_and_lands_late(history, action, executor):
    history.after(0, history.world.new_leader)
    history.after(history.dice.randint(1, 10), lambda: history.land(action))


def crash(history):
    history.world.new_leader()


def mark_removed(history):
    for name in history.world.detached():
        history.world.annotate(name, {DETACHED_FROM: None})
    history.world.new_leader()


def mark_copied(history):
    pods = history.world.pods
    for name in history.world.detached():
        mark = pods[name]["metadata"]["annotations"].get(DETACHED_FROM)
        history.world.annotate(history.any_pod(), {DETACHED_FROM: mark})


def a_pod_is_briefly_unready(history):
    name = history.any_pod()
    history.unready.add(name)
    history.world.make_unready(name)
    history.after(4, lambda: recover(history, name))


def recover(history, name):
    history.unready.discard(name)
    history.world.run(1)


def a_pod_is_deleted(history):
    history.world.stop(history.any_pod())


def the_old_pod_is_deleted(history):
    for name in history.world.detached():
        history.world.stop(name)


def annotated_to_stay(history):
    for name in history.world.detached():
        history.world.annotate(name, {"karpenter.sh/do-not-disrupt": "true"})


def scaled(history):
    history.replicas = history.dice.choice([4, 5, 7])
    history.world.scale("web", history.replicas)


def room_taken(history):
    for host in ("c1", "c2"):
        history.world.put(o.pod(f"low-{host}", {"app": "low"}, on=host, cpu="4", owner=o.job("j")))


def budget_spent(history):
    history.world.apply(budget({"app": "web"}, 0))
    history.after(10, lambda: history.world.apply(budget({"app": "web"}, 1)))


OF_WRITES = [lost, reply_lost, lands_late, refused, applied_but_refused]
OF_WRITES += [crash_before, crash_after, crash_and_lands_late]
FAULTS = [*OF_WRITES, crash, mark_removed, mark_copied, a_pod_is_briefly_unready, a_pod_is_deleted]
FAULTS += [the_old_pod_is_deleted, annotated_to_stay, scaled, room_taken, budget_spent]


@pytest.mark.parametrize("starts", [True, False], ids=["a move", "an undo"])
@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_at_each_step(fault, starts):
    for step in range(3):  # ask, detach, and then evict or reattach
        history, steps = History(step, starts, stop_seconds=2), count()
        history.fault_at = lambda step=step, steps=steps: fault if next(steps) == step else None
        history.run(40)
        assert history.has(fault)
        history.end()


def random_history(seed):
    dice = random.Random(seed)
    history = History(seed, dice.random() < 0.6, dice.choice([0, 3]))
    history.fault_at = lambda: dice.choice(FAULTS) if dice.random() < 0.5 else None
    for _ in range(15):
        history.run(dice.randint(1, 15))
        fault = dice.choice(FAULTS)
        if fault not in OF_WRITES and history.world.executor.moves:
            history.faults.append((history.world.driver.now, fault.__name__, "between writes"))
            fault(history)
    history.end()


@pytest.mark.parametrize("seed", range(8))
def test_many_faults(seed):
    random_history(seed)


@pytest.mark.long
def test_many_faults_with_more_seeds():
    for seed in range(8, 400):
        random_history(seed)
