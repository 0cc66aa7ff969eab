"""Which of our binds could collide with one of another scheduler.

Neither sees the other's choice until it is bound. What the other is about to bind is taken to be
like its *rivals*: the pods that it has yet to try, and those that it has just tried.
"""

import math
from collections import OrderedDict
from heapq import nlargest

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import PodSelector

RECENT_SECONDS = 0.5
# Until it sees our bind, the other scheduler may place this share of its rivals, all on our node.
UNSEEN_SHARE = 0.2
# Of requests, terms and ports, for one bind. With more, it counts as contested.
MOST_COMPARED = 500


class Rivals:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._pods: dict[str, Pod] = {}  # by uid
        self._tried: OrderedDict[str, float] = OrderedDict()  # until when each counts, in order
        self._size = 0
        self._active_until = -math.inf
        self._room: dict[str, int] = {}  # that they may take on one node; filled when asked for

    def note(self, pod: Pod, now: float) -> None:
        """A pod of another scheduler waits, or has just ceased to."""
        self._forget_old(now)
        self.forget(pod.uid)
        self._pods[pod.uid] = pod
        self._size += _size(pod)
        self._room.clear()
        self._active_until = now + RECENT_SECONDS
        if not pod.schedulable or (pod.unscheduled and pod.unscheduled.reason == "Unschedulable"):
            self._tried[pod.uid] = now + RECENT_SECONDS

    def forget(self, uid: str) -> None:
        if rival := self._pods.pop(uid, None):
            self._tried.pop(uid, None)
            self._size -= _size(rival)
            self._room.clear()

    def contest(self, pod: Pod, node_name: str, now: float) -> bool:
        """Whether a rival could make this reservation a wrong one."""
        if now >= self._active_until:
            return False
        self._forget_old(now)
        return (
            self._size + len(_selectors(pod)) * len(self._pods) > MOST_COMPARED
            or self._is_nearly_full(node_name, pod)
            or any(self._exclude(pod, rival) for rival in self._pods.values())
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
            rivals = self._pods.values()
            amounts = (rival.template.requests.get(resource, 0) for rival in rivals)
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
        if not (pod.template.anti_affinity or pod.template.affinity or pod.template.hard_spread):
            return False
        seen = other.namespace, other.label_set.labels, self._cluster.namespaces
        return any(selector.selects(*seen) for selector in _selectors(pod))

    def _forget_old(self, now: float) -> None:
        while self._tried and self._tried[oldest := next(iter(self._tried))] <= now:
            self.forget(oldest)


def _selectors(pod: Pod) -> list[PodSelector]:
    """Of its hard rules about other pods. With affinity, the first pod of a group picks for all."""
    spec = pod.template
    terms = [term.pods for term in (*spec.anti_affinity, *spec.affinity)]
    return terms + [constraint.pods for constraint in spec.hard_spread]


def _ports(pod: Pod) -> set[tuple[str, int]]:
    return {(port.protocol, port.port) for port in pod.template.host_ports}


def _size(pod: Pod) -> int:
    return len(pod.template.requests) + len(pod.template.host_ports) + len(_selectors(pod))
