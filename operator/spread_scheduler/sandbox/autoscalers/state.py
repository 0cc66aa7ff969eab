"""The cluster's pods and nodes, as far as an autoscaler cares about them."""

from collections import Counter
from dataclasses import dataclass

from spread_scheduler.model.quantity import amounts
from spread_scheduler.sandbox.api import Api, Object, Objects
from spread_scheduler.sandbox.autoscalers.supply import NOT_READY, Offering
from spread_scheduler.sandbox.manifests import Labels


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    labels: Labels
    spec: Object
    requests: Counter[str]
    has_controller: bool
    is_terminating: bool
    is_ready: bool
    wants_a_node: bool  # a scheduler has found it Unschedulable, and has nominated no node

    @classmethod
    def of(cls, pod: Object) -> "Pod":
        metadata, spec, status = pod["metadata"], pod["spec"], pod["status"]
        conditions = {each["type"]: each for each in status.get("conditions", [])}
        requests = Counter(pods=1)
        for container in spec["containers"]:
            requests.update(amounts(container["resources"].get("requests", {})))
        return cls(
            metadata["namespace"],
            metadata["name"],
            metadata.get("labels", {}),
            spec,
            requests,
            has_controller=any(
                each.get("controller") for each in metadata.get("ownerReferences", [])
            ),
            is_terminating="deletionTimestamp" in metadata,
            is_ready=conditions.get("Ready", {}).get("status") == "True",
            wants_a_node=conditions.get("PodScheduled", {}).get("reason") == "Unschedulable"
            and not status.get("nominatedNodeName"),
        )

    @property
    def node(self) -> str:
        return str(self.spec.get("nodeName", ""))


@dataclass(frozen=True)
class Node:
    name: str
    labels: Labels
    taints: Objects
    allocatable: dict[str, int]
    is_terminating: bool = False

    @classmethod
    def of(cls, node: Object) -> "Node":
        taints = node["spec"].get("taints", [])
        if node["spec"].get("unschedulable"):
            taints = [*taints, {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]
        allocatable = amounts(node["status"].get("allocatable", {}))
        metadata = node["metadata"]
        is_terminating = "deletionTimestamp" in metadata
        return cls(
            metadata["name"], metadata.get("labels", {}), taints, allocatable, is_terminating
        )

    @property
    def offering(self) -> Offering | None:
        return Offering.of(self.labels)

    @property
    def cpus(self) -> int:
        """Those that were paid for."""
        return self.offering.cpus if self.offering else 0

    @property
    def is_booting(self) -> bool:
        return self.has_taint(NOT_READY["key"])

    def has_taint(self, key: str) -> bool:
        return any(taint["key"] == key for taint in self.taints)


@dataclass(frozen=True)
class State:
    pods: list[Pod]
    nodes: list[Node]

    @classmethod
    def read(cls, api: Api) -> "State":
        # Pods first, so that a pod's node is missing only if it is gone.
        pods = api.list("Pod", None, fields="status.phase!=Succeeded,status.phase!=Failed")
        return cls(list(map(Pod.of, pods)), list(map(Node.of, api.list("Node"))))

    @property
    def cpus(self) -> int:
        return sum(node.cpus for node in self.nodes)

    @property
    def pending(self) -> list[Pod]:
        return [pod for pod in self.pods if not pod.node and not pod.is_terminating]

    def pods_on(self, *nodes: Node) -> list[Pod]:
        names = {node.name for node in nodes}
        return [pod for pod in self.pods if pod.node in names and not pod.is_terminating]
