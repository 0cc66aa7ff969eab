"""A stand-in for Karpenter, with one NodePool.

It treats preferences as rules for as long as they can be met, and each zone that the pool offers is
a domain to it, also a sold-out one. It buys the cheapest node that holds a batch of pods. It
replaces drifted nodes one at a time, and consolidates nodes into the others and at most one
cheaper new one. It removes a tenth of the nodes at once, rounded up.
"""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers import karpenter_api
from spread_scheduler.sandbox.autoscalers.karpenter_api import NODE_CLAIMS, NODE_POOLS, POOL
from spread_scheduler.sandbox.autoscalers.node_claim import NodeClaim
from spread_scheduler.sandbox.autoscalers.packing import Bin, Packing
from spread_scheduler.sandbox.autoscalers.rules import strictest_first
from spread_scheduler.sandbox.autoscalers.stand_in import StandIn
from spread_scheduler.sandbox.autoscalers.state import Node, Pod, State
from spread_scheduler.sandbox.autoscalers.supply import SPOT, Offering, Supply

_DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}
_DEFINITIONS = [
    karpenter_api.schemaless_definition("NodePool", NODE_POOLS),
    karpenter_api.schemaless_definition("NodeClaim", NODE_CLAIMS),
]


class KarpenterStandIn(StandIn):
    taint = _DISRUPTED

    def __init__(self, api: Api, registration_seconds: float = 0.3) -> None:
        """For `registration_seconds`, a node that was bought is only a NodeClaim."""
        super().__init__(api)
        self._registration_seconds = registration_seconds
        self._claims: dict[str, NodeClaim] = {}
        self._serial = itertools.count(1)
        self._dice = random.Random(0)
        karpenter_api.install(api, _DEFINITIONS)

    def apply(self, supply: Supply) -> None:
        super().apply(supply)
        karpenter_api.put(self._api, NODE_POOLS, karpenter_api.node_pool(supply))

    def step(self, state: State) -> None:
        nodes = {node.name: node for node in state.nodes}
        for name, claim in list(self._claims.items()):
            if not claim.follow(nodes.get(name)):
                del self._claims[name]
        super().step(state)

    def close(self) -> None:
        karpenter_api.uninstall(self._api, _DEFINITIONS)

    def _has_nodes_coming(self, state: State) -> bool:
        return not all(claim.is_initialized for claim in self._claims.values())

    def _drain(self, node: Node, pods: list[Pod]) -> None:
        """The node is deleted first, and its finalizer keeps it until it is empty."""
        if not node.is_terminating:
            self._api.delete("Node", node.name)
        elif pods:
            self._evict(pods)
        else:
            self._api.patch("Node", node.name, {"metadata": {"finalizers": None}})

    def _buy(self, state: State) -> bool:
        leaving = self._leaving(state)
        packing = self._packing(state, leaving)
        packing.place([pod for pod in state.pending if pod.wants_a_node] + state.pods_on(*leaving))
        self._launch(packing.new)
        return bool(packing.new)

    def _shrink(self, state: State) -> bool:
        expected = self._packing(state, [])
        expected.place(state.pending)
        free = [
            node
            for node in sorted(state.nodes, key=lambda node: len(state.pods_on(node)))
            if node.name in self._claims and node.name not in expected.nominated
        ]
        for nodes, has_drifted in self._candidates(state, free):
            packing = self._packing(state, nodes)
            if packing.place(state.pods_on(*nodes)):
                continue
            if has_drifted or _saves_money(nodes, packing.new):
                for node in nodes:
                    self._set_taint(node, self.taint)
                self._launch(packing.new)
                return True
        return False

    def _candidates(self, state: State, free: list[Node]) -> Iterator[tuple[list[Node], bool]]:
        """The sets of nodes to try to remove, in order, and whether the reason is drift."""
        at_once = math.ceil(len(self._claims) / 10)
        if empty := [node for node in free if not state.pods_on(node)]:
            yield empty[:at_once], False
        for node in free:
            claim = self._claims[node.name]
            if claim.image != self._supply.image or claim.offering not in self._supply.in_pool:
                yield [node], True
        for size in range(min(len(free), at_once), 1, -1):
            yield free[:size], False
        for node in free:
            yield [node], False

    def _packing(self, state: State, emptied: Sequence[Node]) -> Packing:
        registered = {node.name for node in state.nodes}
        coming = [
            Node.of(claim.node()) for name, claim in self._claims.items() if name not in registered
        ]
        state = replace(state, nodes=state.nodes + coming)
        owned = state.cpus - sum(node.cpus for node in emptied)
        return Packing(
            state,
            strictest_first,
            emptied=emptied,
            known=self._supply.in_pool,
            for_sale=lambda bought: self._supply.for_sale(owned + bought),
        )

    def _launch(self, bins: list[Bin]) -> None:
        for bin_ in bins:
            price = _cheapest(bin_).price
            offering = self._dice.choice([each for each in bin_.offerings if each.price == price])
            name = f"{POOL}-{next(self._serial)}"
            self._claims[name] = NodeClaim(
                self._api,
                name,
                bin_.offerings,
                offering,
                self._supply.image,
                self._registration_seconds,
            )


def _cheapest(bin_: Bin) -> Offering:
    return min(bin_.offerings, key=lambda each: each.price)


def _saves_money(nodes: list[Node], new: list[Bin]) -> bool:
    """By default, Karpenter does not trade spot nodes for another spot node."""
    if len(new) != 1:
        return not new
    old, replacement = [node.offering for node in nodes if node.offering], _cheapest(new[0])
    is_all_spot = all(each.capacity_type == SPOT for each in (*old, replacement))
    return not is_all_spot and replacement.price < sum(each.price for each in old)
