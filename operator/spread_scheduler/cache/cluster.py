"""The cache: every pod, and the columns and counts that placed pods add up to.

A pod is *pending* until the API shows it bound, and *placed* once it is bound or reserved. So a
reserved pod is both. A reservation ends when the pod is shown bound or gone, or is released.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.attachments import Attachments
from spread_scheduler.cache.counts import Counts, PodSet
from spread_scheduler.cache.device_classes import DeviceClasses
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.failures import NodeFailures
from spread_scheduler.cache.holdings import Exclusives, RunningTerms
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.nominated import NominatedPods
from spread_scheduler.cache.pod_groups import PodGroups
from spread_scheduler.cache.ranks import Ranks
from spread_scheduler.cache.requested import Requested
from spread_scheduler.cache.selecting import Selecting
from spread_scheduler.cache.storage import Storage
from spread_scheduler.model import api
from spread_scheduler.model.controller import Controller
from spread_scheduler.model.node import REGION_LABEL, ZONE_LABEL, Node
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Labels, PodSelector
from spread_scheduler.model.storage import Volume, VolumeChoice
from spread_scheduler.model.template import Term


def _footprint(pod: Pod) -> tuple[object, ...]:
    removal = pod.terminating, pod.rank, pod.foreign_cost
    return pod.node_name, pod.label_set, pod.template, pod.mounts, removal


def _owner_uid(pod: Pod) -> str:
    return pod.label_set.owner.uid if pod.label_set.owner else pod.uid


def _own_labels(pod: Pod) -> Labels:
    """Without those that an API server copies from the node when it binds the pod."""
    return {k: v for k, v in pod.label_set.labels.items() if k not in (ZONE_LABEL, REGION_LABEL)}


class Cluster:
    def __init__(self) -> None:
        self.nodes = NodeTable()
        self.namespaces: dict[str, Labels] = {}
        self.services = Selecting()
        self.controllers = Selecting()
        self.stateful_sets: dict[str, api.ControllerSpec] = {}  # by namespace/name
        # By kind, namespace and name. A ReplicaSet that is scaled to nothing is left out.
        self.workloads: dict[tuple[str, str, str], Controller] = {}
        # By namespace/name, the selectors in it that name pod-template-hash, if there are any.
        self.network_policies: dict[str, list[PodSelector]] = {}
        self.budgets = Selecting()
        self.budget_specs: dict[str, api.BudgetSpec] = {}
        self.budget_status: dict[str, api.BudgetStatus] = {}
        self.storage = Storage()
        self.failures = NodeFailures()
        self.device_classes = DeviceClasses()
        self.pod_groups = PodGroups()

        self.pending: dict[str, Pod] = {}
        self.placed: dict[str, Pod] = {}
        self.nominations: dict[str, str] = {}  # the node, by the pending pod's uid
        self.victims: set[str] = set()  # pods that we preempted and that are not gone yet
        self._waiting: MultiMap[str, str, Pod] = MultiMap()  # by the owner's uid
        self._nominated_here: set[str] = set()
        self._on_node: MultiMap[str, str, Pod] = MultiMap()

        self.requested = Requested(self.nodes)
        self.counts = Counts(self.nodes, self.namespaces)
        self.ranks = Ranks(self.nodes, self.counts)
        self.exclusives = Exclusives()
        self.anti_affinity_terms = RunningTerms(self.nodes, self.namespaces)
        self.affinity_terms = RunningTerms(self.nodes, self.namespaces)
        self.nominated = NominatedPods(self.nodes, self.namespaces)
        self.attachments = Attachments(self.nodes, self.storage, self.pods_on)

    def pods_on(self, node_name: str) -> Collection[Pod]:
        return self._on_node[node_name].values()

    def bound(self, uid: str) -> Pod | None:
        """The pod, if the API server has shown it on a node."""
        return None if uid in self.pending else self.placed.get(uid)

    def waiting_with(self, pod: Pod) -> Mapping[str, Pod]:
        """By uid, the pods of its controller that still need a node."""
        return self._waiting[_owner_uid(pod)]

    def reserved(self) -> list[str]:
        return [uid for uid in self.pending if uid in self.placed]

    def count(self, pods: PodSet) -> Numbers:
        return self.counts.per_node(pods)

    def count_around(self, term: Term) -> Numbers:
        """For each node, the pods in its domain that the term selects, terminating ones too."""
        if not self.nodes.has_label(term.topology_key):
            return np.zeros(self.nodes.size)
        selected = self.count(PodSet((term.pods,), with_terminating=True))
        return self.nodes.topology(term.topology_key).around(selected)

    def reach(self, volume: Volume) -> Mask:
        """The nodes that can use a volume once it is bound."""
        as_written = self.nodes.matching(volume.node_affinity)
        if volume.migration is None:
            return as_written
        migrated = self.attachments.installed(volume.migration.plugin)
        return np.where(migrated, self.nodes.matching(volume.migration.node_affinity), as_written)

    def forget_results(self) -> None:
        """Drops what is only remembered to save time, with the selectors of pods long gone."""
        self.nodes.forget_results()
        self.ranks.forget()
        for counts in self._all_counts():
            counts.forget()

    def begin_decision(self) -> None:
        for counts in self._all_counts():
            counts.begin_decision()

    def _all_counts(self) -> list[Counts]:
        return [self.counts, *self.nominated.all_counts()]

    def set_node(self, name: str, node: Node | None) -> ClusterEvent:
        came_or_went = (node is None) == (name in self.nodes.by_name)
        if not self.nodes.set(name, node):
            return ClusterEvent.NONE
        if came_or_went:
            self.ranks.forget_owners_of(self.pods_on(name))
        self.attachments.node_changed(name)
        for uid in [uid for uid, nominated in self.nominations.items() if nominated == name]:
            self._follow_nomination(uid)
        if not self._on_node[name]:
            self.nodes.release_row(name)
        return ClusterEvent.NODES

    def set_namespace(self, name: str, labels: Labels | None) -> ClusterEvent:
        if self.namespaces.get(name) == labels:
            return ClusterEvent.NONE
        if labels is None:
            del self.namespaces[name]
        else:
            self.namespaces[name] = labels
        for counts in self._all_counts():
            counts.namespaces_changed()
        return ClusterEvent.NODES

    def set_pod(self, pod: Pod) -> ClusterEvent:
        if pod.finished:
            if pod.failed_by_node_at is not None:
                self.failures.add_refused(pod, pod.failed_by_node_at)
            return self.drop_pod(pod.uid)
        old = self.placed.get(pod.uid)
        if pod.node_name:
            where_reserved = old is not None and old.node_name == pod.node_name
            as_reserved = where_reserved and pod.uid in self.pending
            return self._settle(pod.uid, where_reserved) | self._place(pod, as_reserved)
        if old and pod.uid not in self.pending:  # bound once, and then etcd was restored
            return self.drop_pod(pod.uid) | self.set_pod(pod)
        before, self.pending[pod.uid] = self.pending.get(pod.uid), pod
        if before:
            self._waiting.discard(_owner_uid(before), pod.uid)
        self._follow_waiting(pod.uid)
        event = ClusterEvent.NONE
        if before and pod.uid in self.nominations and _footprint(before) != _footprint(pod):
            self._follow_nomination(pod.uid)
            event = ClusterEvent.DEPARTURE  # others treat a nominated pod as if it had arrived
        if pod.uid not in self._nominated_here or pod.terminating:
            event |= self._follow_status(pod)
        return event | self._place(pod.on(old.node_name, old.rank)) if old else event

    def drop_pod(self, uid: str) -> ClusterEvent:
        self.victims.discard(uid)
        event = self._settle(uid, where_reserved=False)
        if uid in self.placed:
            self._remove(self.placed[uid])
            event |= ClusterEvent.DEPARTURE
        return event

    def reserve(
        self, pod: Pod, node_name: str, rank: int | None, volumes: tuple[VolumeChoice, ...]
    ) -> ClusterEvent:
        if volumes:
            self.storage.promise(pod.uid, node_name, volumes)
        elsewhere = self.nominations.get(pod.uid, node_name) != node_name
        event = self._place(pod.on(node_name, rank))
        self._follow_waiting(pod.uid)
        return event | ClusterEvent.DEPARTURE if elsewhere else event

    def release(self, uid: str) -> ClusterEvent:
        """Ends a reservation. A pod that has been shown bound since stays where it is."""
        if uid not in self.pending or uid not in self.placed:
            return ClusterEvent.NONE
        self._remove(self.placed[uid])
        self._follow_waiting(uid)
        return ClusterEvent.DEPARTURE | (
            ClusterEvent.STORAGE if self.storage.withdraw(uid) else ClusterEvent.NONE
        )

    def nominate(self, uid: str, node_name: str) -> ClusterEvent:
        """From here on the pod's status is ignored, since it lags behind our writes."""
        if uid not in self.pending:
            return ClusterEvent.NONE
        self._nominated_here.add(uid)
        return self._set_nomination(uid, node_name)

    def trust_nominations(self) -> None:
        """Takes each nomination from the pod's status again, as another replica left it."""
        self._nominated_here.clear()
        for pod in self.pending.values():
            self._follow_status(pod)

    def _follow_waiting(self, uid: str) -> None:
        if (pod := self.pending.get(uid)) is None:
            return
        if pod.terminating or uid in self.placed:
            self._waiting.discard(_owner_uid(pod), uid)
        else:
            self._waiting.add(_owner_uid(pod), uid, pod)

    def _follow_status(self, pod: Pod) -> ClusterEvent:
        return self._set_nomination(pod.uid, "" if pod.terminating else pod.nominated_node)

    def _set_nomination(self, uid: str, node_name: str) -> ClusterEvent:
        old = self.nominations.pop(uid, "")
        if node_name:
            self.nominations[uid] = node_name
        if old != node_name:
            self._follow_nomination(uid)
        return ClusterEvent.DEPARTURE if old not in ("", node_name) else ClusterEvent.NONE

    def _follow_nomination(self, uid: str) -> None:
        self.nominated.discard(uid)
        node_name = self.nominations.get(uid, "")
        if node_name in self.nodes.by_name and uid not in self.placed:
            self.nominated.add(self.pending[uid].on(node_name))

    def _settle(self, uid: str, where_reserved: bool) -> ClusterEvent:
        """The pod is pending no longer, so what was held for it elsewhere is free."""
        if (pod := self.pending.pop(uid, None)) is None:
            return ClusterEvent.NONE
        self._waiting.discard(_owner_uid(pod), uid)
        self._nominated_here.discard(uid)
        nomination = self._set_nomination(uid, "")
        volumes = ClusterEvent.STORAGE if self.storage.withdraw(uid) else ClusterEvent.NONE
        return volumes if where_reserved else nomination | volumes

    def _place(self, pod: Pod, just_bound: bool = False) -> ClusterEvent:
        old = self.placed.get(pod.uid)
        if old is None:
            self._add(pod)
            return ClusterEvent.ARRIVAL
        if _footprint(old) == _footprint(pod):
            self.placed[pod.uid] = pod
            self._on_node.add(pod.node_name, pod.uid, pod)
            self.counts.refresh(pod)
            return ClusterEvent.NONE
        self._remove(old)
        self._add(pod)
        # The kubelet's first report of a container's resources changes the template, no more.
        held = old.node_name, old.terminating, old.template.requests
        if held == (pod.node_name, pod.terminating, pod.template.requests):
            if old.label_set is pod.label_set:
                return ClusterEvent.NONE
            if just_bound and _own_labels(old) == _own_labels(pod):
                return ClusterEvent.ARRIVAL
        return ClusterEvent.ARRIVAL | ClusterEvent.DEPARTURE

    def _add(self, pod: Pod) -> None:
        row = self.nodes.claim_row(pod.node_name)
        self.placed[pod.uid] = pod
        self._on_node.add(pod.node_name, pod.uid, pod)
        self.counts.add(pod, row)
        self.exclusives.add(pod, row)
        self.anti_affinity_terms.add(pod.template.anti_affinity, pod.uid, row)
        self.affinity_terms.add(pod.template.running_terms, pod.uid, row)
        self._adjust(pod, row, 1)

    def _remove(self, pod: Pod) -> None:
        row = self.nodes.row_of[pod.node_name]
        del self.placed[pod.uid]
        self.counts.remove(pod, row)
        self.exclusives.remove(pod)
        self.anti_affinity_terms.remove(pod.template.anti_affinity, pod.uid)
        self.affinity_terms.remove(pod.template.running_terms, pod.uid)
        self._adjust(pod, row, -1)
        if self._on_node.discard(pod.node_name, pod.uid):
            self.nodes.release_row(pod.node_name)

    def _adjust(self, pod: Pod, row: int, by: int) -> None:
        self.requested.adjust(pod.template, row, by)
        if pod.rank is not None or pod.has_foreign_cost:
            self.ranks.adjust(pod, by)
        if pod.mounts:
            self.attachments.node_changed(pod.node_name)
        if pod.uid in self.nominations:
            self._follow_nomination(pod.uid)

    @contextmanager
    def supposing(
        self, gone: Iterable[Pod] = (), added: Iterable[Pod] = ()
    ) -> Iterator[Callable[[Pod], None]]:
        """The cluster without some placed pods and with some others, until the block ends. It
        gives a function that brings one of those that are gone back earlier."""
        away, added = {pod.uid: pod for pod in gone}, list(added)
        for pod in away.values():
            self._remove(pod)
        for pod in added:
            self._add(pod)
        try:
            yield lambda pod: self._add(away.pop(pod.uid))
        finally:
            for pod in added:
                self._remove(pod)
            for pod in away.values():
                self._add(pod)
