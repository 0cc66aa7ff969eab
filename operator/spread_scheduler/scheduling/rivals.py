"""Which of our binds could collide with one of another scheduler.

Neither sees the other's choice until it is bound. What the other is about to bind is taken to be
like its *rivals*: the pods that it has lately been given or has bound.
"""

import math
from collections import OrderedDict
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import PodSelector

RECENT_SECONDS = 0.5
# Until it sees our bind, the other scheduler may place this share of its rivals, all on our node.
UNSEEN_SHARE = 0.2
# Of requests, terms and ports, over all rivals. With more, any bind counts as contested.
MOST_COMPARED = 500


class _Rival(NamedTuple):
    pod: Pod
    until: float


class Rivals:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._recent: OrderedDict[str, _Rival] = OrderedDict()  # by uid, the oldest first
        self._size = 0
        self._too_many_until = -math.inf
        self._room: dict[str, int] = {}  # that they may take on one node; filled when asked for

    def note(self, pod: Pod, now: float) -> None:
        """A pod of another scheduler has begun or ceased to wait."""
        self._forget_old(now)
        self._forget(pod.uid)
        if self._size + _size(pod) > MOST_COMPARED:
            self._too_many_until = now + RECENT_SECONDS
            return
        self._recent[pod.uid] = _Rival(pod, now + RECENT_SECONDS)
        self._size += _size(pod)
        self._room.clear()

    def contest(self, pod: Pod, node_name: str, now: float) -> bool:
        """Whether a rival could make this reservation a wrong one."""
        if now < self._too_many_until:
            return True
        self._forget_old(now)
        return bool(self._recent) and (
            self._is_nearly_full(node_name, pod)
            or any(self._exclude(pod, rival.pod) for rival in self._recent.values())
        )

    def _is_nearly_full(self, node_name: str, pod: Pod) -> bool:
        nodes, requested = self._cluster.nodes, self._cluster.requested.total
        row = nodes.row_of[node_name]
        return any(
            nodes.allocatable.read(name)[row] - requested.on(name, row) < self._room_for(name)
            for name in pod.template.requests
        )

    def _room_for(self, resource: str) -> int:
        if resource not in self._room:
            rivals = self._recent.values()
            amounts = (rival.pod.template.requests.get(resource, 0) for rival in rivals)
            self._room[resource] = sum(nlargest(math.ceil(UNSEEN_SHARE * len(rivals)), amounts))
        return self._room[resource]

    def _exclude(self, one: Pod, other: Pod) -> bool:
        """Whether the place of one could rule out a place for the other."""
        if one.mounts and other.mounts:  # they may share a claim, or a node's attachments
            return True
        if one.template.host_ports and _ports(one) & _ports(other):
            return True
        return self._minds(one, other) or self._minds(other, one)

    def _minds(self, pod: Pod, other: Pod) -> bool:
        if not (pod.template.anti_affinity or pod.template.hard_spread):
            return False
        seen = other.namespace, other.label_set.labels, self._cluster.namespaces
        return any(selector.selects(*seen) for selector in _kept_apart(pod))

    def _forget_old(self, now: float) -> None:
        while self._recent and (oldest := next(iter(self._recent.values()))).until <= now:
            self._forget(oldest.pod.uid)

    def _forget(self, uid: str) -> None:
        if rival := self._recent.pop(uid, None):
            self._size -= _size(rival.pod)
            self._room.clear()


def _kept_apart(pod: Pod) -> Iterator[PodSelector]:
    yield from (term.pods for term in pod.template.anti_affinity)
    yield from (constraint.pods for constraint in pod.template.hard_spread)


def _ports(pod: Pod) -> set[tuple[str, int]]:
    return {(port.protocol, port.port) for port in pod.template.host_ports}


def _size(pod: Pod) -> int:
    spec = pod.template
    return sum(map(len, (spec.requests, spec.anti_affinity, spec.hard_spread, spec.host_ports)))
