"""One workload under the pure Scheduler, with its controller and the API server played by hand."""

import random
from itertools import count

from spread_scheduler.scheduling.actions import Bind, Unschedulable
from spread_scheduler.scheduling.rank_repairs import CostsTakenOver, Rerank
from tests.objects import pod, replica_set, stateful_set
from tests.scheduling.driver import Driver

COST, RANK = "controller.kubernetes.io/pod-deletion-cost", "spread-scheduler/zone-rank"
SETTLE_SECONDS = 5


class Life:
    """`spec` has the pods' fields, and extra keywords are settings."""

    def __init__(self, nodes, seed=0, spec=None, **settings):
        self.dice = random.Random(seed)
        self.nodes = list(nodes)
        self.driver = Driver(self.nodes, **settings)
        self.driver.scheduler.start_leading(1)
        self.pods = {}  # manifests, by name
        self.writes = 0  # of repaired ranks
        self.warnings = []
        self.revision = 0
        self._spec = spec or {}
        self._serial = count()

    def hosts(self):
        return [each["spec"]["nodeName"] for each in self.pods.values()]

    def add_nodes(self, *nodes):
        names = {each["metadata"]["name"] for each in nodes}
        self.nodes = [n for n in self.nodes if n["metadata"]["name"] not in names] + list(nodes)
        self.driver.apply(*nodes)

    def put(self, manifest):
        manifest["metadata"].setdefault("uid", str(next(self._serial)))
        self.pods[manifest["metadata"]["name"]] = manifest
        self.driver.apply(manifest)

    def delete(self, name):
        self.driver.delete(self.pods.pop(name))

    def run(self, seconds=SETTLE_SECONDS):
        for action in self.driver.actions(seconds):
            self.carry_out(action)

    def carry_out(self, action):
        if isinstance(action, Bind):
            self.warnings += action.placement.warnings
            self._write(action.attempt.pod, action.placement.annotations, action.placement.node)
        elif isinstance(action, Rerank):
            for member, rank in action.ranks:
                self._write(member, {RANK: str(rank), COST: str(-rank)}, member.node_name)
                self.writes += 1
            self.driver.scheduler.reconciler.rank_repairs.ended(action)
        elif isinstance(action, CostsTakenOver):
            self.warnings.append(action)
        else:
            assert isinstance(action, Unschedulable), action

    def _write(self, member, annotations, node_name):
        manifest = self.pods[member.name]
        manifest["spec"]["nodeName"] = node_name
        metadata = manifest["metadata"]
        metadata["annotations"] = metadata.get("annotations", {}) | annotations
        self.put(manifest)

    def lose(self, names):
        for name in names:
            self.delete(name)
        self.scale(len(self.pods) + len(names))


class ReplicaSetLife(Life):
    def new_pod(self, **fields):
        labels = {"app": "web", "pod-template-hash": str(self.revision)}
        owner = replica_set(f"web-{self.revision}")
        return pod(f"web-{next(self._serial)}", labels, owner=owner, **self._spec | fields)

    def scale(self, size):
        while len(self.pods) < size:
            self.put(self.new_pod())
        self._remove(list(self.pods), len(self.pods) - size)
        self.run()

    def _remove(self, names, how_many):
        """Of the pods of equal cost, any may go."""
        self.dice.shuffle(names)
        names.sort(
            key=lambda name: int(self.pods[name]["metadata"].get("annotations", {}).get(COST, 0))
        )
        for name in names[:how_many]:
            self.delete(name)

    def roll_out(self):
        old, step = list(self.pods), self.dice.randint(1, 4)
        self.revision += 1
        while old := [name for name in old if name in self.pods]:
            for _ in old[:step]:
                self.put(self.new_pod())
            self.run(self.dice.choice([0, 0, SETTLE_SECONDS]))
            self._remove(old, step)
        self.run()


class StatefulSetLife(Life):
    """With `parallel`, the pods that it lacks arrive in any order."""

    def __init__(self, *arguments, parallel=False, first=0, **keywords):
        super().__init__(*arguments, **keywords)
        fields, namespace = {"ordinals": {"start": first}}, self._spec.get("namespace", "default")
        self._owner = stateful_set("web", namespace=namespace, fields=fields)
        self._parallel, self._first = parallel, first
        self.driver.apply(self._owner)

    def _create(self, ordinal):
        labels = {"app": "web", "controller-revision-hash": str(self.revision)}
        self.put(pod(f"web-{ordinal}", labels, owner=self._owner, **self._spec))
        self.run(0)

    def scale(self, size):
        wanted = range(self._first, self._first + size)
        for name in self.pods.keys() - {f"web-{ordinal}" for ordinal in wanted}:
            self.delete(name)
        missing = [ordinal for ordinal in wanted if f"web-{ordinal}" not in self.pods]
        if self._parallel:
            self.dice.shuffle(missing)
        for ordinal in missing:
            self._create(ordinal)

    def roll_out(self):
        self.revision += 1
        for ordinal in reversed(range(self._first, self._first + len(self.pods))):
            self.delete(f"web-{ordinal}")
            self._create(ordinal)
