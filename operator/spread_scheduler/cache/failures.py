"""The nodes that have lately failed a workload: by refusing a pod, its volume or its bind.

A node is avoided for a minute after a failure, and for twice as long after each further one. Times
are seconds since 1970. A pod is judged as of its creation, so that the same objects give the same
answer in a dump as they did in the cluster.
"""

import re

import numpy as np

from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod

FIRST_AVOIDANCE = 60
_COUNTED = 5  # failures on one node, which makes 16 minutes the longest avoidance
REMEMBERED = FIRST_AVOIDANCE * 2**_COUNTED
_UTC = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?Z", re.ASCII)


def _workload(pod: Pod) -> tuple[str, str]:
    owner = pod.label_set.owner
    return pod.namespace, owner.uid if owner else pod.name


def _seconds(timestamp: str) -> int | None:
    match = _UTC.fullmatch(timestamp)
    try:
        return int(np.datetime64(match[1], "s").astype(np.int64)) if match else None
    except ValueError:  # such as a thirteenth month
        return None


def _avoided_until(times: list[int]) -> float:
    recent = sum(at > times[-1] - REMEMBERED for at in times)
    return times[-1] + backoff(FIRST_AVOIDANCE, recent - 1, REMEMBERED / 2)


class NodeFailures:
    def __init__(self) -> None:
        self.now = 0.0  # stands in for the creation time of a pod that has none
        # By workload and node, the times in order.
        self._times: MultiMap[tuple[str, str], str, list[int]] = MultiMap()

    def add(self, pod: Pod, node_name: str, at: float) -> None:
        """Failures within one second count as one."""
        times = {*self._times[_workload(pod)].get(node_name, ()), int(at)}
        self._times.add(_workload(pod), node_name, sorted(times)[-_COUNTED:])

    def add_refused(self, pod: Pod, timestamp: str) -> None:
        """For a pod that its kubelet has refused or evicted."""
        self.add(pod, pod.node_name, _seconds(timestamp) or self.now)

    def avoided(self, pod: Pod) -> dict[str, bool]:
        """The nodes to keep the pod off if it fits another, and for each whether its time had run
        out by the workload's last failure. A bound pod's annotation names them."""
        if pod.avoided_nodes and pod.node_name:
            return dict.fromkeys(pod.avoided_nodes.split(","), False)
        by_node = self._times[_workload(pod)] if self._times else None
        if not by_node:
            return {}
        created = _seconds(pod.created) or self.now
        last = max(times[-1] for times in by_node.values())
        ends = {name: _avoided_until(times) for name, times in by_node.items()}
        return {name: end <= last for name, end in ends.items() if created < end}

    def forget_old(self, now: float) -> None:
        """Also those from the far future, which a kubelet with a wrong clock reports."""
        self.now = now
        for workload, by_node in list(self._times.by_key.items()):
            for name, times in list(by_node.items()):
                if abs(now - times[-1]) > REMEMBERED:
                    self._times.discard(workload, name)
