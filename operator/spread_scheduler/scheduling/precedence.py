"""Keeps a pod from taking a node that a more important pod waits for and could now use.

The queue's order alone does not: a pod rests between retries, and new pods overtake a run of
hopeless ones. So each chosen node is first offered to the more important pods that are owed a turn.
"""

from collections.abc import Callable, Hashable, Iterable

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.filtering import run_predicates
from spread_scheduler.scheduling.queue import Entry

# For one placement, the predicates are run for this many kinds of pod at most.
MOST_ASKED = 32


class Precedence:
    def __init__(self, cluster: Cluster, settings_for: Callable[[Pod], Settings]) -> None:
        self._cluster = cluster
        self._settings_for = settings_for
        self._fit_nowhere: set[Hashable] = set()
        self._await_an_arrival: set[Hashable] = set()  # of those, the ones that it could help

    def on_event(self, event: ClusterEvent) -> None:
        if event is ClusterEvent.ARRIVAL:
            self._fit_nowhere.difference_update(self._await_an_arrival)
            self._await_an_arrival.clear()
        else:
            self.forget()

    def forget(self) -> None:
        self._fit_nowhere.clear()
        self._await_an_arrival.clear()

    def first_that_fits(self, waiting: Iterable[Entry], node_name: str) -> Entry | None:
        cluster = self._cluster
        row = cluster.nodes.row_of[node_name]
        seen: set[Hashable] = set()
        asked = 0
        for entry in waiting:
            pod = cluster.pending[entry.uid]
            # Replicas fit the same nodes, unless one has room kept for it.
            kind = pod.needs, pod.mounts, cluster.nominations.get(pod.uid)
            if kind in seen or kind in self._fit_nowhere or pod.uid in cluster.placed:
                continue
            seen.add(kind)
            try:
                if not self._has_room(pod, row):
                    continue
                asked += 1
                state = CycleState(pod, cluster, self._settings_for(pod))
                filtered = run_predicates(state, cluster)
            except Exception:  # whatever it is, the pod's own turn will report it
                self._fit_nowhere.add(kind)
                continue
            if filtered.fits[row]:
                return entry
            if not filtered.fits.any():
                self._fit_nowhere.add(kind)
                if ClusterEvent.ARRIVAL in filtered.wakes_on:
                    self._await_an_arrival.add(kind)
            if asked >= MOST_ASKED:
                break
        return None

    def _has_room(self, pod: Pod, row: int) -> bool:
        """The predicates that can be asked about one node, at little cost."""
        nodes, requested, template = self._cluster.nodes, self._cluster.requested, pod.template
        for resource, amount in template.requests.items():
            if nodes.allocatable.on(resource, row) - requested.total.on(resource, row) < amount:
                return False
        admitted = nodes.matching(template.node_affinity)[row]
        return bool(admitted and not nodes.tainted(template.tolerations)[row])
