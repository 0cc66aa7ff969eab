"""One workload's pods by revision, and the order in which the ReplicaSet controller removes them.

It follows each change of a pod, so a step of a rollout costs what it changes and no walk.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod

Revision = api.OwnerReference | None  # None for a workload that is not a Deployment
_Order = tuple[bool, bool, int, int, str]  # bound, Ready, deletion cost, age, uid
_NodeOrder = tuple[bool, bool, int, int, int, str]  # with the node's crowding, and its name


class Revisions:
    def __init__(self, snapshot: Snapshot, name: Name) -> None:
        self._snapshot, self._name = snapshot, name
        self.pods: defaultdict[Revision, dict[str, Pod]] = defaultdict(dict)  # oldest first
        self.ready: Counter[Revision] = Counter()
        self._beside: Counter[str] = Counter()  # pods of any revision, by node
        # Heaps keep an item after it has changed; it is dropped when it comes up.
        self._on_node: defaultdict[tuple[Revision, str], list[_Order]] = defaultdict(list)
        self._nodes: defaultdict[Revision, list[_NodeOrder]] = defaultdict(list)
        self._changed_nodes: defaultdict[Revision, set[str]] = defaultdict(set)
        pods = snapshot.pods_of(name)
        newest_first = sorted(pods, key=lambda pod: pod.created, reverse=True)
        self._age = {pod.uid: age for age, pod in enumerate(newest_first)}
        for pod in sorted(pods, key=lambda pod: pod.created):
            self._add(pod)

    @contextmanager
    def following(self) -> Iterator["Revisions"]:
        before, self._snapshot.on_pod = self._snapshot.on_pod, self._update
        try:
            yield self
        finally:
            self._snapshot.on_pod = before

    def __len__(self) -> int:
        return sum(map(len, self.pods.values()))

    def revision_of(self, pod: Pod) -> Revision:
        return pod.label_set.owner if self._name.kind == "Deployment" else None

    def _update(self, old: Pod | None, new: Pod | None) -> None:
        if old and (held := self.pods.get(self.revision_of(old), {}).pop(old.uid, None)):
            self._count(held, -1)
        if new and not new.terminating and self._snapshot.workload_of(new) == self._name:
            self._age.setdefault(new.uid, -len(self._age) - 1)
            self._add(new)
        elif new and not new.terminating and new.uid in self._age:  # adopted, or a ReplicaSet's
            self._add(new)

    def _add(self, pod: Pod) -> None:
        self.pods[self.revision_of(pod)][pod.uid] = pod
        heapq.heappush(self._on_node[self.revision_of(pod), pod.node_name], self._order(pod))
        self._count(pod, 1)

    def _count(self, pod: Pod, by: int) -> None:
        self.ready[self.revision_of(pod)] += by * pod.ready
        self._beside[pod.node_name] += by
        for revision in self.pods:
            self._changed_nodes[revision].add(pod.node_name)

    def _order(self, pod: Pod) -> _Order:
        return bool(pod.node_name), pod.ready, pod.deletion_cost, self._age[pod.uid], pod.uid

    def first_to_go(self, revision: Revision, number: int) -> list[Pod]:
        """Unbound pods, then unready, cheap, crowded and new ones. The caller must remove them."""
        pods, nodes = self.pods[revision], self._nodes[revision]
        chosen: dict[str, Pod] = {}

        def best_on(node: str) -> _NodeOrder | None:
            heap = self._on_node[revision, node]
            while heap:
                bound, ready, cost, age, uid = heap[0]
                pod = pods.get(uid)
                if pod and uid not in chosen and self._order(pod) == heap[0]:
                    return bound, ready, cost, -self._beside[node], age, node
                heapq.heappop(heap)
            return None

        for best in filter(None, map(best_on, self._changed_nodes.pop(revision, ()))):
            heapq.heappush(nodes, best)
        while len(chosen) < number:
            best = heapq.heappop(nodes)
            node = best[-1]
            if best == best_on(node):
                uid = self._on_node[revision, node][0][-1]
                chosen[uid] = pods[uid]
                if following := best_on(node):
                    heapq.heappush(nodes, following)
        return list(chosen.values())
