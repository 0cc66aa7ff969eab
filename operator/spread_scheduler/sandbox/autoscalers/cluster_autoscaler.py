"""A stand-in for cluster-autoscaler, with one node group for each offering.

It reads hard rules only, and a zone that has no node is no domain to it. It grows the group that
wastes least, and shares the new nodes among similar groups (`--balance-similar-node-groups`). It
removes one half-empty node at a time, after a while with a soft taint, and never replaces one.
"""

import itertools
from dataclasses import dataclass

from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers.packing import Packing
from spread_scheduler.sandbox.autoscalers.rules import hard_rules
from spread_scheduler.sandbox.autoscalers.stand_in import StandIn
from spread_scheduler.sandbox.autoscalers.state import Node, Pod, State
from spread_scheduler.sandbox.autoscalers.supply import Offering

_CANDIDATE = {"key": "DeletionCandidateOfClusterAutoscaler", "effect": "PreferNoSchedule"}
_TO_BE_DELETED = {"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}
_LOWEST_PRIORITY = -10
_UTILIZATION_THRESHOLD = 0.5


@dataclass(frozen=True)
class _Expansion:
    group: Offering
    nodes: int
    pods: list[Pod]

    @property
    def waste(self) -> float:
        used = sum(pod.requests["cpu"] for pod in self.pods)
        return 1 - used / (self.nodes * self.group.cpus * 1000)


class ClusterAutoscalerStandIn(StandIn):
    taint = _TO_BE_DELETED

    def __init__(self, api: Api) -> None:
        super().__init__(api)
        self._serial = itertools.count(1)

    def close(self) -> None:
        """It installs nothing."""

    def _drain(self, node: Node, pods: list[Pod]) -> None:
        if pods:
            self._evict(pods)
        else:
            self._api.delete("Node", node.name)

    def _buy(self, state: State) -> bool:
        groups = self._supply.for_sale(state.cpus)
        expansions = [each for group in groups if (each := self._expand(state, group)).nodes]
        if not expansions:
            return False
        best = min(expansions, key=lambda each: each.waste)
        similar = [
            each.group
            for each in expansions
            if (each.group.cpus, each.group.capacity_type)
            == (best.group.cpus, best.group.capacity_type)
            and all(pod in each.pods for pod in best.pods)
        ]
        owned = [node.offering for node in state.nodes]
        for _ in range(best.nodes):
            group = min(similar, key=owned.count)
            owned.append(group)
            self._api.create(group.node(f"{group.name}-{next(self._serial)}"))
        return True

    def _expand(self, state: State, group: Offering) -> _Expansion:
        def for_sale(cpus_bought: int) -> set[Offering]:
            return {group}.intersection(self._supply.for_sale(state.cpus + cpus_bought))

        packing = Packing(state, hard_rules, for_sale=for_sale)
        packing.place(_unschedulable(state))
        pods = [pod for bin_ in packing.new for pod in bin_.pods]
        return _Expansion(group, len(packing.new), pods)

    def _shrink(self, state: State) -> bool:
        expected = Packing(state, hard_rules)
        expected.place(state.pending)
        unneeded = [
            node
            for node in sorted(state.nodes, key=lambda node: len(state.pods_on(node)))
            if node.name not in expected.nominated and self._can_spare(state, node)
        ][:1]
        wrongly_marked = [
            node for node in state.nodes if node.has_taint(_CANDIDATE["key"]) != (node in unneeded)
        ]
        for node in wrongly_marked:
            self._set_taint(node, _CANDIDATE, is_present=node in unneeded)
        if unneeded and not wrongly_marked:
            self._set_taint(unneeded[0], self.taint)
            self._api.patch("Node", unneeded[0].name, {"spec": {"unschedulable": True}})
        return bool(unneeded or wrongly_marked)

    def _can_spare(self, state: State, node: Node) -> bool:
        pods = state.pods_on(node)
        used = sum(pod.requests["cpu"] for pod in pods)
        return (
            node.offering in self._supply.in_pool
            and used < _UTILIZATION_THRESHOLD * node.allocatable["cpu"]
            and all(pod.has_controller for pod in pods)
            and not Packing(state, hard_rules, emptied=[node]).place(pods)
        )


def _unschedulable(state: State) -> list[Pod]:
    return [
        pod
        for pod in state.pending
        if pod.wants_a_node and pod.spec.get("priority", 0) >= _LOWEST_PRIORITY
    ]
