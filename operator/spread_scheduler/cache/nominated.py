"""The pods that are nominated to a node and not placed yet, added up as placed pods are.

A pod leaves room for those of its own priority or above, so each priority has its own sums. A
nominated pod bears only on the node that it is nominated to, since it may never get there.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from spread_scheduler.cache.arrays import Amounts, Mask, Numbers
from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.holdings import Exclusives, Holders, RunningTerms
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels


class _OfOnePriority:
    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Labels]) -> None:
        self.size = 0
        self.requested = nodes.sums(common=("pods", "cpu", "memory"))
        self.counts = Counts(nodes, namespaces)
        self.exclusives = Exclusives()
        self.anti_affinity_terms = RunningTerms(nodes, namespaces)
        self.with_volumes: dict[str, Pod] = {}


class NominatedPods:
    """Each query is about the pods that the given one must leave room for. Each pod in an answer
    has its nominated node as `node_name`."""

    def __init__(self, nodes: NodeTable, namespaces: Mapping[str, Labels]) -> None:
        self._nodes = nodes
        self._namespaces = namespaces
        self._pods: dict[str, Pod] = {}
        self._on_node: MultiMap[str, str, Pod] = MultiMap()
        self._by_priority: dict[int, _OfOnePriority] = {}

    def __bool__(self) -> bool:
        return bool(self._pods)

    def add(self, pod: Pod) -> None:
        row = self._nodes.row_of[pod.node_name]
        if pod.priority not in self._by_priority:
            self._by_priority[pod.priority] = _OfOnePriority(self._nodes, self._namespaces)
        level = self._by_priority[pod.priority]
        self._pods[pod.uid] = pod
        self._on_node.add(pod.node_name, pod.uid, pod)
        level.size += 1
        level.requested.add(pod.template.requests, row, 1)
        level.counts.add(pod, row)
        level.exclusives.add(pod, row)
        level.anti_affinity_terms.add(pod.template.anti_affinity, pod.uid, row)
        if pod.mounts:
            level.with_volumes[pod.uid] = pod

    def discard(self, uid: str) -> None:
        pod = self._pods.pop(uid, None)
        if pod is None:
            return
        row, level = self._nodes.row_of[pod.node_name], self._by_priority[pod.priority]
        self._on_node.discard(pod.node_name, uid)
        level.size -= 1
        level.requested.add(pod.template.requests, row, -1)
        level.counts.remove(pod, row)
        level.exclusives.remove(pod)
        level.anti_affinity_terms.remove(pod.template.anti_affinity, uid)
        level.with_volumes.pop(uid, None)
        if not level.size:
            self._nodes.drop_sums(self._by_priority.pop(pod.priority).requested)

    def all_counts(self) -> list[Counts]:
        return [level.counts for level in self._by_priority.values()]

    def _levels(self, pod: Pod) -> list[_OfOnePriority]:
        return [level for priority, level in self._by_priority.items() if priority >= pod.priority]

    def _itself(self, pod: Pod) -> Pod | None:
        """Its own record, if that is among the pods of `_levels`."""
        own = self._pods.get(pod.uid)
        return own if own and own.priority >= pod.priority else None

    def on(self, node_name: str, pod: Pod) -> list[Pod]:
        others = self._on_node[node_name].values()
        return [o for o in others if o.priority >= pod.priority and o.uid != pod.uid]

    def with_volumes(self, pod: Pod) -> Iterator[Pod]:
        for level in self._levels(pod):
            yield from (other for uid, other in level.with_volumes.items() if uid != pod.uid)

    def members(self, pods: PodSet, pod: Pod) -> Iterator[Pod]:
        for level in self._levels(pod):
            yield from (other for other in level.counts.members(pods) if other.uid != pod.uid)

    def subtract_requests(self, free: Amounts, resource: str, pod: Pod) -> None:
        for level in self._levels(pod):
            free -= level.requested.read(resource)
        if own := self._itself(pod):
            free[self._nodes.row_of[own.node_name]] += own.template.requests.get(resource, 0)

    def count(self, pods: PodSet, pod: Pod) -> Numbers:
        total = np.zeros(self._nodes.size)
        for level in self._levels(pod):
            total += level.counts.per_node(pods)
        own = self._itself(pod)
        if own and pods.includes(own.label_set, self._namespaces):
            total[self._nodes.row_of[own.node_name]] -= 1
        return total

    def holders(self, held: Callable[[Exclusives], Holders], pod: Pod) -> dict[str, int]:
        found: dict[str, int] = {}
        for level in self._levels(pod):
            found.update(held(level.exclusives))
        found.pop(pod.uid, None)
        return found

    def refused_by_anti_affinity(self, pod: Pod) -> Mask:
        """The nodes where a required anti-affinity term of one of them would refuse the pod."""
        by_key: dict[str, dict[str, int]] = {}
        for level in self._levels(pod):
            for term, holders in level.anti_affinity_terms.selecting(pod.label_set):
                by_key.setdefault(term.topology_key, {}).update(holders)
        refused = np.zeros(self._nodes.size, np.bool_)
        for key, rows in by_key.items():
            rows.pop(pod.uid, None)
            refused |= self._nodes.mask_of(rows.values()) & self._nodes.topology(key).labelled
        return refused
