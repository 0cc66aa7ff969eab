"""Deployments and StatefulSets under the pure Scheduler, with the rest of the cluster by hand."""

import math
from collections import Counter
from copy import deepcopy
from itertools import count

from spread_scheduler.model.hold import EVICTION_HELD
from spread_scheduler.scheduling.actions import Bind, Unschedulable
from spread_scheduler.scheduling.rank_repairs import CostsTakenOver, Rerank
from spread_scheduler.scheduling.rebalancing.holds import HoldWrite
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite
from tests import objects as o
from tests.scheduling.driver import Driver
from tests.spread.life import COST, RANK

SETTLE, READY = 300, 600
IS_READY = {"conditions": [{"type": "Ready", "status": "True"}]}


def _with_status(controller):
    replicas = controller["spec"]["replicas"]
    return controller | {"status": {"replicas": replicas, "updatedReplicas": replicas}}


def _removal_order(pod):
    cost = int(pod["metadata"].get("annotations", {}).get(COST, 0))
    return "nodeName" in pod["spec"], "status" in pod, cost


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
        self.intercepts = lambda action: False  # true if the test has dealt with the write itself
        self.replaces = True
        self.stop_seconds = 0  # from a pod's eviction or scaling down until it is gone
        self.quota = math.inf  # of pods, in all
        self.scaled_down = []  # each pod that a controller has removed
        self.most_pods = 0
        self._stopping = {}  # when it is gone, by the pod's name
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
        self.executor = self.driver.scheduler.reconciler.rebalancer.executor

    def apply(self, *objects):
        for obj in o.flatten(objects):
            self._objects[obj["kind"], obj["metadata"]["name"]] = obj
        self.driver.apply(*objects)

    def get(self, kind, name):
        return deepcopy(self._objects[kind, name])

    def deploy(
        self, name, nodes, kind="Deployment", fields=None, namespace="default", revision="1", **spec
    ):
        """A running workload with a pod on each of the space-separated nodes."""
        hosts, labels = nodes.split(), {"app": name}
        template = {key: spec[key] for key in ("volumes", "schedulerName") if key in spec}
        template |= {"namespace": namespace}
        owner = o.workload(kind, name, len(hosts), fields=fields, **template)
        if kind == "Deployment":
            self.apply(_with_status(owner))
            reference = o.pod("x", owner=owner)["metadata"]["ownerReferences"]
            labels |= {"pod-template-hash": revision}
            owner = o.replica_set(f"{name}-{revision}", len(hosts), labels, **template)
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
        made["metadata"] |= {
            "uid": f"{name}-{next(self._serial)}",
            "generateName": self._owners[app]["metadata"]["name"] + "-",
            "creationTimestamp": self.driver.timestamp(),
        }
        self.put(made)

    def put(self, pod):
        pod["metadata"]["resourceVersion"] = str(next(self._serial))
        self.pods[pod["metadata"]["name"]] = pod
        self.most_pods = max(self.most_pods, len(self.pods))
        self.driver.apply(pod)

    def delete(self, name):
        gone = self.pods.pop(name)
        self._stopping.pop(name, None)
        self.driver.delete(gone)
        self._count_ready(gone)

    def stop(self, name):
        pod = self.pods[name]
        if not self.stop_seconds or "nodeName" not in pod["spec"]:
            self.delete(name)
        elif name not in self._stopping:
            self._stopping[name] = self.driver.now + self.stop_seconds
            pod["metadata"]["deletionTimestamp"] = self.driver.timestamp()
            self.put(pod)
            self._count_ready(pod)

    def _count_ready(self, pod):
        app = pod["metadata"]["labels"]["app"]
        self.fewest_ready[app] = min(self.fewest_ready.get(app, 0), len(self.ready(app)))

    def make_unready(self, name):
        self.put({key: part for key, part in self.pods[name].items() if key != "status"})

    def annotate(self, name, annotations):
        """None removes one."""
        self._patch(self.pods[name], {"annotations": annotations})

    def scale(self, app, replicas):
        self._owners[app]["spec"]["replicas"] = replicas
        for controller in (self.get("Deployment", app), self._owners[app]):
            controller["spec"]["replicas"] = replicas
            controller = _with_status(controller)
            generation = controller["metadata"].get("generation", 0) + 1
            controller["metadata"]["generation"] = generation
            controller["status"]["observedGeneration"] = generation
            self.apply(controller)

    def running(self, app="web"):
        return [pod for pod in self.of(app) if "deletionTimestamp" not in pod["metadata"]]

    def ready(self, app="web"):
        return [pod["metadata"]["name"] for pod in self.running(app) if "status" in pod]

    def of(self, app):
        return [pod for pod in self.pods.values() if pod["metadata"]["labels"]["app"] == app]

    def zones(self, app="web"):
        return Counter(pod["spec"].get("nodeName", "-")[0] for pod in self.of(app))

    def detached(self):
        owners = {name: pod["metadata"]["ownerReferences"][0] for name, pod in self.pods.items()}
        found = [name for name, owner in owners.items() if owner["kind"] == "Deployment"]
        return [name for name in found if name not in self._stopping]

    def results(self):
        return [ended.result for _, ended in self.log]

    def run(self, seconds, until=lambda: False):
        for _ in range(seconds):
            for action in self.driver.actions(1):
                self._carry_out(action)
                self.control()
                if until():
                    return self
            for pod in list(self.pods.values()):
                if "status" not in pod and "nodeName" in pod["spec"] and self.starts(pod):
                    self.put(pod | {"status": IS_READY})
            for name in [name for name, at in self._stopping.items() if at <= self.driver.now]:
                self.delete(name)
            self.control()
        return self

    def control(self):
        """What the ReplicaSet and StatefulSet controllers do."""
        for app, owner in self._owners.items():
            wanted, uid = owner["spec"]["replicas"], o.uid_of(owner)
            owned = [p for p in self.of(app) if p["metadata"]["ownerReferences"][0]["uid"] == uid]
            own = [pod for pod in owned if "deletionTimestamp" not in pod["metadata"]]
            lacks = len(owned if owner["kind"] == "StatefulSet" else own) < wanted
            self._report_refusal(owner, lacks and len(self.pods) >= self.quota)
            if len(own) > wanted:
                self.scaled_down.append(min(reversed(own), key=_removal_order))
                self.stop(self.scaled_down[-1]["metadata"]["name"])
            elif lacks and self.replaces and len(self.pods) < self.quota:
                free = (f"{app}-{n}" for n in count() if f"{app}-{n}" not in self.pods)
                self._create(app, next(free))

    def _report_refusal(self, owner, is_refused):
        stored = self._objects[owner["kind"], owner["metadata"]["name"]]
        if bool(stored["status"].get("conditions")) != is_refused:
            failure = {"type": "ReplicaFailure", "status": "True", "message": "exceeded quota"}
            self.apply(
                stored | {"status": stored["status"] | {"conditions": [failure] * is_refused}}
            )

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
            self.driver.scheduler.reconciler.rank_repairs.ended(action)
        elif isinstance(action, MoveWrite):
            self._write(action)
        elif isinstance(action, HoldWrite):
            self._write_hold(action)
        elif isinstance(action, MoveEnded):
            self.log.append((self.driver.now, action))
        else:
            assert type(action) in (Unschedulable, CostsTakenOver), action

    def _write_hold(self, action):
        pod = self.pods[action.pod.name]
        self.set_hold(pod, action.why and {"status": "False", "message": action.why})
        self.driver.scheduler.reconciler.rebalancer.holds.written(action)

    def set_hold(self, pod, fields):
        """Of a pod that is Ready. With no fields it is removed."""
        hold = [{"type": EVICTION_HELD} | fields] if fields else []
        if "status" in pod:
            self.put(pod | {"status": {"conditions": IS_READY["conditions"] + hold}})

    def _write(self, action):
        if self.refuses(action):
            self.executor.written(action, "refused", "refused")
        elif not self.intercepts(action):
            outcome = self.land(action)
            self.executor.written(
                action, self.reported(action) if outcome == "accepted" else outcome
            )

    def land(self, action):
        """What the API server does with a write, and its answer."""
        for pod, patch in action.patches or [(action.plan.pod, {"metadata": {}})]:
            stored, changes = self.pods.get(pod.name), patch["metadata"]
            if stored is None or stored["metadata"]["uid"] != pod.uid:
                return "outdated"
            version = stored["metadata"]["resourceVersion"]
            if changes.get("resourceVersion", version) != version:
                return "outdated"
            if changes:
                self._patch(stored, changes)
            elif any(b.disruptions_allowed < 1 for b in self.driver.cluster.budget_status.values()):
                return "refused"
            elif action.write == "evict":
                self.stop(pod.name)
        return "accepted"

    def _patch(self, pod, changes):
        metadata = pod["metadata"]
        for field in ("labels", "annotations"):
            merged = metadata.get(field, {}) | changes.get(field, {})
            metadata[field] = {key: value for key, value in merged.items() if value is not None}
        metadata["ownerReferences"] = changes.get("ownerReferences", metadata["ownerReferences"])[
            -1:
        ]
        self.put(pod)
