"""The state of our workloads, for /metrics. It walks every pod, so it has a timer of its own.

Each finding has a total that names nobody, and series that name the worst workloads. Those are in
a registry of their own, which is served only to authorised callers.
"""

import asyncio
import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import structlog
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from spread_scheduler.model.pod import Pod
from spread_scheduler.model.revision import ROLLOUT_HASH
from spread_scheduler.model.selectors import REVISION_OF
from spread_scheduler.scheduling.admission import NAMESPACE_LABEL, is_given_by_its_namespace
from spread_scheduler.scheduling.rebalancing.undo import verified
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.levels import joined_keys, levels_of
from spread_scheduler.spread.workloads import workloads

MAX_SERIES = 100  # of each metric, since users choose the labels' values
INTERVAL = 10.0
_WORKLOADS_A_SECOND = 1000  # in a larger cluster the interval grows
_BATCH = 50
# Other owners may create a pod on a node of their choice, which no scheduler sees.
_REPLICATED = ("ReplicaSet", "StatefulSet", "ReplicationController")

Series = Counter[tuple[str, ...]]  # by the labels' values

log = structlog.get_logger()


def workload_name(pod: Pod) -> str:
    """namespace/Kind/name. It is the same for every revision, so that it outlasts a rollout."""
    labels, owner = pod.label_set.labels, pod.label_set.owner
    assert owner is not None
    if name := labels.get(REVISION_OF):
        return f"{pod.namespace}/{'Rollout' if ROLLOUT_HASH in labels else 'Deployment'}/{name}"
    return f"{pod.namespace}/{owner.kind}/{owner.name}"


def _gauge(name: str, about: str, labels: list[str], series: Series) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"spread_scheduler_{name}", about, labels=labels)
    # Ties go by name, so that the same series are served each time.
    for key in heapq.nsmallest(MAX_SERIES, series, lambda key: (-series[key], key)):
        family.add_metric(key, series[key])
    return family


@dataclass
class Figures:
    levels: tuple[str, ...] = ()  # those of the settings, which are reported even at 0
    skew: Series = field(default_factory=Series)  # of uneven workloads, by workload and level
    # For those that do not meet their shares, by workload, level and value.
    held: Series = field(default_factory=Series)
    wanted: Series = field(default_factory=Series)
    slipped: Series = field(default_factory=Series)
    detached: Series = field(default_factory=Series)

    def add_uneven(self, workload: str, spread: LevelSpread) -> None:
        if spread.skew > self.skew[workload, spread.key]:
            self.skew[workload, spread.key] = spread.skew
            for value, wanted in spread.targets.items() if spread.level.shares else ():
                key = workload, spread.key, value
                self.held[key], self.wanted[key] = spread.counts[value], wanted

    def totals(self) -> Iterator[GaugeMetricFamily]:
        uneven = Series({(key,): 0 for key in self.levels})
        uneven.update((key,) for _, key in self.skew)
        about = "Our workloads that are uneven on this level."
        yield _gauge("level_uneven_workloads", about, ["level"], uneven)
        about = "Replicas that the default scheduler got although their namespace is labelled."
        yield _gauge("slipped_pods", about, [], Series({(): self.slipped.total()}))
        about = "Pods that are out of their ReplicaSet for a move."
        yield _gauge("detached_pods", about, [], Series({(): self.detached.total()}))

    def named(self) -> Iterator[GaugeMetricFamily]:
        about = "Fullest domain less emptiest domain, in the workload's most uneven revision."
        yield _gauge("workload_skew", about, ["workload", "level"], self.skew)
        worst = heapq.nsmallest(MAX_SERIES, self.held, lambda key: (-self.skew[key[:2]], key))
        for name, about, series in (
            ("share_pods", "The pods that a value has, while the shares are not met.", self.held),
            ("share_wanted_pods", "The pods that it is due.", self.wanted),
        ):
            kept = Series({key: series[key] for key in worst})
            yield _gauge(f"workload_{name}", about, ["workload", "level", "value"], kept)
        about = "The workload's replicas that slipped past the webhook."
        yield _gauge("workload_slipped_pods", about, ["workload"], self.slipped)
        about = "1 for each pod that is out of its ReplicaSet for a move."
        yield _gauge("workload_detached_pod", about, ["workload", "name"], self.detached)


class _Collector(Collector):
    def __init__(self, families: Callable[[], Iterator[GaugeMetricFamily]]) -> None:
        self._families = families

    def collect(self) -> Iterator[GaugeMetricFamily]:
        return self._families()


class WorkloadMetrics:
    def __init__(self, scheduler: Scheduler, is_due: Callable[[], bool]) -> None:
        """`is_due` is true on a leader whose cache is filled."""
        self.totals = _Collector(lambda: self._figures.totals())
        self.named = _Collector(lambda: self._figures.named())
        self._cluster, self._settings = scheduler.cluster, scheduler.settings
        self._is_due = is_due
        self._figures = Figures()
        self._unknown_keys: list[str] = []
        self._labelled_since: dict[str, str] = {}  # by namespace, in the API server's time

    async def run(self) -> None:
        while True:
            self._figures = await self.measure() if self._is_due() else Figures()
            await asyncio.sleep(INTERVAL if self._is_due() else 1)

    async def measure(self) -> Figures:
        cluster, settings = self._cluster, self._settings
        figures = Figures(self._levels(), slipped=self._slipped())
        await asyncio.sleep(0)
        # As in placement, a workload's pods count whoever placed them.
        pods = cluster.placed.values()
        owners = {pod.label_set.owner for pod in pods if pod.is_for(settings)}
        ours = [pod for pod in pods if pod.label_set.owner in owners]
        figures.detached.update(
            (workload_name(pod), pod.name)
            for pod in ours
            if verified(pod, cluster) and not pod.terminating
        )
        # Each is measured as it is made, since the cluster changes during the pauses.
        found = workloads(cluster, ours, settings)
        while batch := list(islice(found, _BATCH)):
            for workload in batch:
                for spread in workload.uneven if len(workload.pods) > 1 or workload.shares else ():
                    figures.add_uneven(workload_name(workload.pod), spread)
            await asyncio.sleep(_BATCH / _WORKLOADS_A_SECOND)
        return figures

    def _levels(self) -> tuple[str, ...]:
        nodes = self._cluster.nodes
        shared = (each.key for each in self._settings.parsed_shares)
        keys = joined_keys(self._settings, shared, nodes)
        levels = levels_of(keys, nodes, self._settings.autoscaling.zones)
        unknown = [level.key for level in levels if not level.width]
        if nodes:
            for key in set(unknown).difference(self._unknown_keys):
                log.warning("unknown level", key=key, message="no node has this label")
            self._unknown_keys = unknown
        return keys

    def _slipped(self) -> Series:
        """Pods that are older than the label did not slip, and a label has no date. It is taken to
        be as old as the namespace's oldest pod of ours, or else as our first sight of it."""
        cluster, settings = self._cluster, self._settings
        labelled: dict[str, list[Pod]] = {
            name: []
            for name, labels in cluster.namespaces.items()
            if labels.get(NAMESPACE_LABEL) == settings.scheduler_name
        }
        for pod in cluster.placed.values() if labelled else ():
            if (pods := labelled.get(pod.label_set.namespace)) is not None:
                pods.append(pod)
        known, self._labelled_since = self._labelled_since, {}
        slipped = Series()
        for name, pods in labelled.items():
            seen = known[name] if name in known else max((pod.created for pod in pods), default="")
            since = min([seen, *(pod.created for pod in pods if pod.is_for(settings))])
            self._labelled_since[name] = since
            slipped.update(
                (workload_name(pod),)
                for pod in pods
                if not pod.is_for(settings) and pod.created > since and self._is_for_us(pod)
            )
        return slipped

    def _is_for_us(self, pod: Pod) -> bool:
        owner = pod.label_set.owner
        is_replica = owner is not None and owner.kind in _REPLICATED and not pod.terminating
        return is_replica and is_given_by_its_namespace(pod, self._cluster, self._settings)
