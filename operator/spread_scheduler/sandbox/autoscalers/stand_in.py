"""What both stand-ins do alike: buy first, remove only in a quiet cluster, and drain."""

import time
from abc import abstractmethod
from typing import ClassVar

from spread_scheduler.kube.client import ApiError
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.autoscalers.autoscaler import Autoscaler
from spread_scheduler.sandbox.autoscalers.state import Node, Pod, State
from spread_scheduler.sandbox.autoscalers.supply import Supply
from spread_scheduler.sandbox.resources import KINDS

# Pods that come together are bought for together.
_BATCH_SECONDS = 0.3
_PATIENCE_SECONDS = 0.6
_GONE_OR_PROTECTED = (404, 429)


class StandIn(Autoscaler):
    taint: ClassVar[Object]  # a node that has it is drained, once no node is on its way

    def __init__(self, api: Api) -> None:
        self._api = api
        self._supply = Supply()
        self._seen: State | None = None
        self._seen_since = 0.0
        self._done_with: State | None = None

    def apply(self, supply: Supply) -> None:
        self._supply, self._done_with = supply, None

    def step(self, state: State) -> None:
        now = time.monotonic()
        if state != self._seen:
            self._seen, self._seen_since, self._done_with = state, now, None
        quiet = now - self._seen_since
        leaving, has_nodes_coming = self._leaving(state), self._has_nodes_coming(state)
        if not has_nodes_coming:
            for node in leaving:
                self._drain(node, [pod for pod in state.pods if pod.node == node.name])
        if quiet < _BATCH_SECONDS:
            return
        if self._buy(state) or has_nodes_coming or leaving or quiet < _PATIENCE_SECONDS:
            return
        self._done_with = None if self._shrink(state) else state

    def is_done_with(self, state: State) -> bool:
        return state == self._done_with

    @abstractmethod
    def _buy(self, state: State) -> bool:
        """Returns whether it bought a node."""

    @abstractmethod
    def _shrink(self, state: State) -> bool:
        """Returns whether it changed anything."""

    @abstractmethod
    def _drain(self, node: Node, pods: list[Pod]) -> None:
        """Takes the next step in removing a node."""

    def _leaving(self, state: State) -> list[Node]:
        return [
            node for node in state.nodes if node.is_terminating or node.has_taint(self.taint["key"])
        ]

    def _has_nodes_coming(self, state: State) -> bool:
        return any(node.is_booting for node in state.nodes)

    def _set_taint(self, node: Node, taint: Object, *, is_present: bool = True) -> None:
        taints = self._api.get("Node", node.name)["spec"].get("taints", [])
        taints = [each for each in taints if each["key"] != taint["key"]] + [taint] * is_present
        self._api.patch("Node", node.name, {"spec": {"taints": taints}})

    def _evict(self, pods: list[Pod]) -> None:
        """All at once, as far as their budgets allow."""
        for pod in pods:
            if pod.is_terminating:
                continue
            path = KINDS["Pod"].path(pod.namespace, pod.name, "eviction")
            eviction: Object = {"apiVersion": "policy/v1", "kind": "Eviction"}
            try:
                self._api.request("POST", path, eviction | {"metadata": {"name": pod.name}})
            except ApiError as error:
                if error.status not in _GONE_OR_PROTECTED:
                    raise
