"""A node of Karpenter's stand-in, from its purchase to its end, shown as a NodeClaim."""

import time

from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.autoscalers.karpenter_api import NODE_CLAIMS, POOL, put, requirement
from spread_scheduler.sandbox.autoscalers.state import Node
from spread_scheduler.sandbox.autoscalers.supply import Offering
from spread_scheduler.sandbox.manifests import Labels

_POOL_LABEL = {"karpenter.sh/nodepool": POOL}
_STAGES = ("Launched", "Registered", "Initialized")


class NodeClaim:
    def __init__(
        self,
        api: Api,
        name: str,
        options: list[Offering],
        offering: Offering,
        image: int,
        registration_seconds: float,
    ) -> None:
        """Until it is launched as `offering`, it shows only its `options`, as requirements."""
        self.offering = offering
        self.image = image
        self._api = api
        self._name = name
        self._registers_at = time.monotonic() + registration_seconds
        self._reached: dict[str, str] = {}  # the time of each stage
        self._requirements = [
            requirement(key, *(each.labels[key] for each in options)) for key in offering.labels
        ]
        self._write({})

    @property
    def is_initialized(self) -> bool:
        return "Initialized" in self._reached

    def node(self) -> Object:
        node = self.offering.node(self._name, _POOL_LABEL | {"karpenter.sh/registered": "true"})
        node["metadata"]["finalizers"] = ["karpenter.sh/termination"]
        node["spec"]["providerID"] = self._provider_id
        return node

    def follow(self, node: Node | None) -> bool:
        """Takes the next step, given its node as last read. Returns False once both are gone."""
        if "Launched" not in self._reached:
            self._reach("Launched")
        elif "Registered" not in self._reached:
            if time.monotonic() >= self._registers_at:
                self._api.create(self.node())
                self._reach("Registered")
        elif node is None:
            self._api.request("DELETE", NODE_CLAIMS.path(None, self._name))
            return False
        elif not node.is_booting and not self.is_initialized:
            labels = {"karpenter.sh/initialized": "true"}
            self._api.patch("Node", self._name, {"metadata": {"labels": labels}})
            self._reach("Initialized")
        return True

    @property
    def _provider_id(self) -> str:
        return f"stand-in://{self._name}"

    def _reach(self, stage: str) -> None:
        self._reached[stage] = micro_time(time.time())
        conditions = [self._condition(each, each) for each in _STAGES]
        status = {
            "conditions": [*conditions, self._condition("Ready", "Initialized")],
            "providerID": self._provider_id,
            "capacity": self.offering.capacity,
            "allocatable": self.offering.allocatable,
        }
        if "Registered" in self._reached:
            status["nodeName"] = self._name
        self._write(self.offering.labels, status=status)

    def _write(self, labels: Labels, **status: Object) -> None:
        metadata = {"name": self._name, "labels": labels | _POOL_LABEL}
        head = {"apiVersion": NODE_CLAIMS.api_version, "kind": "NodeClaim", "metadata": metadata}
        put(self._api, NODE_CLAIMS, head | {"spec": {"requirements": self._requirements}, **status})

    def _condition(self, kind: str, stage: str) -> Object:
        return {
            "type": kind,
            "status": "True" if stage in self._reached else "Unknown",
            "lastTransitionTime": self._reached.get(stage, self._reached["Launched"]),
        }
