"""Deployments and StatefulSets under the pure Scheduler, with the rest of the cluster by hand."""

from collections import Counter
from copy import deepcopy
from itertools import count

from spread_scheduler.scheduling.actions import Bind, Unschedulable
from spread_scheduler.scheduling.rank_repairs import Rerank
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite
from tests import objects as o
from tests.scheduling.driver import Driver
from tests.spread.life import COST, RANK

SETTLE, READY = 300, 600
IS_READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def _with_status(controller):
    replicas = controller["spec"]["replicas"]
    return controller | {"status": {"replicas": replicas, "updatedReplicas": replicas}}


class World:
    """Extra keywords are settings. A pod is Ready a second after its bind, if `starts(pod)`."""

    def __init__(self, *objects, rebalance=None, **settings):
        self._settings = settings | {"rebalance": {"enabled": True} | (rebalance or {})}
        self._objects = {}
        self.pods, self._owners, self._specs = {}, {}, {}
        self.log = []  # of each MoveEnded, with its time
        self.fewest_ready = {}
        self.starts = lambda pod: True
        self.refuses = lambda action: False
        self.reported = lambda action: "accepted"  # of a write that was applied
        self.replaces = True
        self._serial = count()
        self.driver = None
        self.new_leader()
        self.apply(*objects)

    def new_leader(self, **rebalance):
        now = self.driver.now if self.driver else 0.0
        self._settings["rebalance"] |= rebalance
        self.driver = Driver(*self._objects.values(), *self.pods.values(), **self._settings)
        self.driver.now = now
        self.driver.scheduler.start_leading(1)
        self.executor = self.driver.scheduler.upkeep.rebalancer.executor

    def apply(self, *objects):
        for obj in o.flatten(objects):
            self._objects[obj["kind"], obj["metadata"]["name"]] = obj
        self.driver.apply(*objects)

    def get(self, kind, name):
        return deepcopy(self._objects[kind, name])

    def deploy(self, name, nodes, kind="Deployment", fields=None, namespace="default", **spec):
        """A running workload with a pod on each of the space-separated nodes."""
        hosts, labels = nodes.split(), {"app": name}
        template = {key: spec[key] for key in ("volumes", "schedulerName") if key in spec}
        template |= {"namespace": namespace}
        owner = o.workload(kind, name, len(hosts), fields=fields, **template)
        if kind == "Deployment":
            self.apply(_with_status(owner))
            reference = o.pod("x", owner=owner)["metadata"]["ownerReferences"]
            labels |= {"pod-template-hash": "1"}
            owner = o.replica_set(f"{name}-1", len(hosts), labels, **template)
            owner["metadata"]["ownerReferences"] = reference
            owner["spec"]["minReadySeconds"] = (fields or {}).get("minReadySeconds", 0)
        return self.run_pods(name, nodes, owner, labels, namespace=namespace, **spec)

    def run_pods(self, name, nodes, owner, labels, **spec):
        hosts = nodes.split()
        self.apply(_with_status(owner))
        self._owners[name] = owner
        self._specs[name] = {"labels": labels, "owner": owner, **spec}
        for number, host in enumerate(hosts):
            self._create(name, f"{name}-{number}", on=host, status=IS_READY)
        self.fewest_ready[name] = len(hosts)
        return self

    def _create(self, app, name, **fields):
        made = deepcopy(o.pod(name, **self._specs[app] | fields))
        made["metadata"]["uid"] = f"{name}-{next(self._serial)}"
        self.put(made)

    def put(self, pod):
        self.pods[pod["metadata"]["name"]] = pod
        self.driver.apply(pod)

    def delete(self, name):
        gone = self.pods.pop(name)
        self.driver.delete(gone)
        app = gone["metadata"]["labels"]["app"]
        ready = sum("status" in pod for pod in self.of(app))
        self.fewest_ready[app] = min(self.fewest_ready[app], ready)

    def of(self, app):
        return [pod for pod in self.pods.values() if pod["metadata"]["labels"]["app"] == app]

    def zones(self, app="web"):
        return Counter(pod["spec"].get("nodeName", "-")[0] for pod in self.of(app))

    def detached(self):
        owners = {name: pod["metadata"]["ownerReferences"][0] for name, pod in self.pods.items()}
        return [name for name, owner in owners.items() if owner["kind"] == "Deployment"]

    def results(self):
        return [ended.result for _, ended in self.log]

    def run(self, seconds, until=lambda: False):
        for _ in range(seconds):
            for action in self.driver.actions(1):
                self._carry_out(action)
                self._control()
                if until():
                    return self
            for pod in list(self.pods.values()):
                if "status" not in pod and "nodeName" in pod["spec"] and self.starts(pod):
                    self.put(pod | {"status": IS_READY})
            self._control()
        return self

    def _control(self):
        """What the ReplicaSet and StatefulSet controllers do."""
        for app, owner in self._owners.items():
            wanted, uid = owner["spec"]["replicas"], o.uid_of(owner)
            own = [p for p in self.of(app) if p["metadata"]["ownerReferences"][0]["uid"] == uid]
            if len(own) > wanted:
                self.delete(min(own, key=lambda pod: "status" in pod)["metadata"]["name"])
            elif len(own) < wanted and self.replaces:
                free = (f"{app}-{n}" for n in count() if f"{app}-{n}" not in self.pods)
                self._create(app, next(free))

    def _carry_out(self, action):
        if isinstance(action, Bind):
            pod = self.pods[action.attempt.pod.name]
            pod["spec"]["nodeName"] = action.placement.node
            self._patch(pod, {"annotations": action.placement.annotations})
        elif isinstance(action, Rerank):
            for pod, rank in action.ranks:
                self._patch(
                    self.pods[pod.name], {"annotations": {RANK: f"{rank}", COST: f"{-rank}"}}
                )
            self.driver.scheduler.upkeep.rank_repairs.ended(action)
        elif isinstance(action, MoveWrite):
            self._write(action)
        elif isinstance(action, MoveEnded):
            self.log.append((self.driver.now, action))
        else:
            assert type(action) is Unschedulable, action

    def _write(self, action):
        name = action.plan.pod.name
        if self.refuses(action):
            return self.executor.written(action, "refused", "refused")
        if action.patch:
            self._patch(self.pods[name], action.patch["metadata"])
        elif action.write == "evict":
            self.delete(name)
        return self.executor.written(action, self.reported(action))

    def _patch(self, pod, changes):
        metadata = pod["metadata"]
        for field in ("labels", "annotations"):
            merged = metadata.get(field, {}) | changes.get(field, {})
            metadata[field] = {key: value for key, value in merged.items() if value is not None}
        metadata["ownerReferences"] = changes.get("ownerReferences", metadata["ownerReferences"])[
            -1:
        ]
        self.put(pod)
