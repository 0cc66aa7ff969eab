"""The cache: every pod, and the columns and counts that placed pods add up to.

A pod is *pending* until the API shows it bound, and *placed* once it is bound or reserved. So a
reserved pod is both. A reservation ends when the pod is shown bound or gone, or is released.
"""

import enum
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.attachments import Attachments
from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.holdings import Exclusives, RunningTerms
from spread_scheduler.cache.links import Links
from spread_scheduler.cache.load import Load
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.ranks import Ranks
from spread_scheduler.cache.selecting import Selecting
from spread_scheduler.cache.storage import Storage
from spread_scheduler.model import api
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels
from spread_scheduler.model.storage import VolumeChoice
from spread_scheduler.model.template import Term


class Change(enum.Flag):
    """What happened, as coarsely as is needed to tell which waiting pods it could help."""

    NONE = 0
    NODES = enum.auto()  # or namespaces
    ARRIVAL = enum.auto()
    DEPARTURE = enum.auto()
    STORAGE = enum.auto()


def _footprint(pod: Pod) -> tuple[object, ...]:
    return pod.node_name, pod.cohort, pod.template, pod.mounts, pod.terminating, pod.rank


class Cluster:
    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.namespaces: dict[str, Labels] = {}
        self.services = Selecting()
        self.controllers = Selecting()
        self.budgets = Selecting()
        self.budget_status: dict[str, api.BudgetStatus] = {}
        self.storage = Storage()

        self.pending: dict[str, Pod] = {}
        self.placed: dict[str, Pod] = {}
        self.nominations: dict[str, str] = {}  # the node, by the pending pod's uid
        self.victims: set[str] = set()  # pods that we preempted and that are not gone yet
        self._nominated_here: set[str] = set()
        self._on_node: Links[str, str, Pod] = Links()

        self.load = Load(self.nodes)
        self.counts = Counts(self.nodes, self.namespaces)
        self.ranks = Ranks(self.nodes, self.counts)
        self.exclusives = Exclusives()
        self.repelling = RunningTerms(self.namespaces)
        self.pulling = RunningTerms(self.namespaces)
        self.attachments = Attachments(self.nodes, self.storage, self.pods_on)

    def pods_on(self, node_name: str) -> Iterable[Pod]:
        return self._on_node[node_name].values()

    def reserved(self) -> list[str]:
        return [uid for uid in self.pending if uid in self.placed]

    def count(self, pods: PodSet) -> Numbers:
        return self.counts.per_node(pods)

    def count_around(self, term: Term) -> Numbers:
        """For each node, the pods in its domain that the term selects, terminating ones too."""
        selected = self.count(PodSet((term.pods,), with_terminating=True))
        return self.nodes.topology(term.topology_key).around(selected)

    def set_node(self, name: str, node: Node | None) -> Change:
        if not self.nodes.set(name, node):
            return Change.NONE
        self.attachments.node_changed(name)
        if not self._on_node[name]:
            self.nodes.release_row(name)
        return Change.NODES

    def set_namespace(self, name: str, labels: Labels | None) -> Change:
        if self.namespaces.get(name) == labels:
            return Change.NONE
        if labels is None:
            del self.namespaces[name]
        else:
            self.namespaces[name] = labels
        self.counts.forget()
        return Change.NODES

    def set_pod(self, pod: Pod) -> Change:
        if pod.finished:
            return self.drop_pod(pod.uid)
        old = self.placed.get(pod.uid)
        if pod.node_name:
            where_reserved = old is not None and old.node_name == pod.node_name
            return self._settle(pod.uid, where_reserved) | self._place(pod)
        if old and pod.uid not in self.pending:  # bound once, and then etcd was restored
            return self.drop_pod(pod.uid) | self.set_pod(pod)
        before, self.pending[pod.uid] = self.pending.get(pod.uid), pod
        change = Change.NONE
        if before and pod.uid in self.nominations and _footprint(before) != _footprint(pod):
            change = Change.DEPARTURE  # others treat a nominated pod as if it had arrived
        if pod.uid not in self._nominated_here or pod.terminating:
            change |= self._follow_status(pod)
        return change | self._place(pod.on(old.node_name, old.rank)) if old else change

    def drop_pod(self, uid: str) -> Change:
        self.victims.discard(uid)
        change = self._settle(uid, where_reserved=False)
        if uid in self.placed:
            self._remove(self.placed[uid])
            change |= Change.DEPARTURE
        return change

    def reserve(
        self, pod: Pod, node_name: str, rank: int | None, volumes: tuple[VolumeChoice, ...]
    ) -> Change:
        if volumes:
            self.storage.promise(pod.uid, node_name, volumes)
        elsewhere = self.nominations.get(pod.uid, node_name) != node_name
        change = self._place(pod.on(node_name, rank))
        return change | Change.DEPARTURE if elsewhere else change

    def release(self, uid: str) -> Change:
        """Ends a reservation. A pod that has been shown bound since stays where it is."""
        if uid not in self.pending or uid not in self.placed:
            return Change.NONE
        self._remove(self.placed[uid])
        return Change.DEPARTURE | (Change.STORAGE if self.storage.withdraw(uid) else Change.NONE)

    def nominate(self, uid: str, node_name: str) -> Change:
        """From here on our word counts for this pod, since its status lags behind our writes."""
        if uid not in self.pending:
            return Change.NONE
        self._nominated_here.add(uid)
        return self._set_nomination(uid, node_name)

    def trust_nominations(self) -> None:
        """Goes back to what the pods' statuses say, for when another replica has written them."""
        self._nominated_here.clear()
        for pod in self.pending.values():
            self._follow_status(pod)

    def _follow_status(self, pod: Pod) -> Change:
        return self._set_nomination(pod.uid, "" if pod.terminating else pod.nominated_node)

    def _set_nomination(self, uid: str, node_name: str) -> Change:
        old = self.nominations.pop(uid, "")
        if node_name:
            self.nominations[uid] = node_name
        return Change.DEPARTURE if old not in ("", node_name) else Change.NONE

    def _settle(self, uid: str, where_reserved: bool) -> Change:
        """The pod is pending no longer, so what was held for it elsewhere is free."""
        if self.pending.pop(uid, None) is None:
            return Change.NONE
        self._nominated_here.discard(uid)
        nomination = self._set_nomination(uid, "")
        volumes = Change.STORAGE if self.storage.withdraw(uid) else Change.NONE
        return volumes if where_reserved else nomination | volumes

    def _place(self, pod: Pod) -> Change:
        old = self.placed.get(pod.uid)
        if old is None:
            self._add(pod)
            return Change.ARRIVAL
        if _footprint(old) == _footprint(pod):
            self.placed[pod.uid] = pod
            self._on_node.add(pod.node_name, pod.uid, pod)
            self.counts.refresh(pod)
            return Change.NONE
        self._remove(old)
        self._add(pod)
        # The kubelet's first report of a container's resources changes the template, no more.
        same = (old.node_name, old.cohort, old.terminating, old.template.requests)
        if same == (pod.node_name, pod.cohort, pod.terminating, pod.template.requests):
            return Change.NONE
        return Change.ARRIVAL | Change.DEPARTURE

    def _add(self, pod: Pod) -> None:
        row = self.nodes.claim_row(pod.node_name)
        self.placed[pod.uid] = pod
        self._on_node.add(pod.node_name, pod.uid, pod)
        self.counts.add(pod, row)
        self.exclusives.add(pod, row)
        self.repelling.add(pod.template.anti_affinity, pod.uid, row)
        self.pulling.add(pod.template.pull, pod.uid, row)
        self._adjust(pod, row, 1)

    def _remove(self, pod: Pod) -> None:
        row = self.nodes.row_of[pod.node_name]
        del self.placed[pod.uid]
        self.counts.remove(pod, row)
        self.exclusives.remove(pod)
        self.repelling.remove(pod.template.anti_affinity, pod.uid)
        self.pulling.remove(pod.template.pull, pod.uid)
        self._adjust(pod, row, -1)
        if self._on_node.discard(pod.node_name, pod.uid):
            self.nodes.release_row(pod.node_name)

    def _adjust(self, pod: Pod, row: int, by: int) -> None:
        self.load.adjust(pod.template, row, by)
        if pod.rank is not None:
            self.ranks.adjust(pod, by)
        if pod.mounts:
            self.attachments.node_changed(pod.node_name)

    @contextmanager
    def supposing(self, gone: Iterable[Pod] = (), added: Iterable[Pod] = ()) -> Iterator[None]:
        """The cluster without some placed pods and with some others, until the block ends."""
        gone, added = list(gone), list(added)
        for pod in gone:
            self._remove(pod)
        for pod in added:
            self._add(pod)
        try:
            yield
        finally:
            for pod in added:
                self._remove(pod)
            for pod in gone:
                self._add(pod)
