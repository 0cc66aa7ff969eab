"""How uneven our workloads are, for /metrics. It walks every pod, so it has a clock of its own."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import structlog
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.spread.levels import joined_keys, levels_of
from spread_scheduler.spread.workloads import Workload, workloads

NAMED_WORKLOADS = 20
NAMED_LEVELS = 20  # pods can name keys of their own
INTERVAL = 10.0
_WORKLOADS_A_SECOND = 1000  # in a larger cluster the interval grows
_BATCH = 50

log = structlog.get_logger()


@dataclass
class _Figures:
    """Only of workloads that are uneven."""

    skew: dict[tuple[str, str], int] = field(default_factory=dict)  # by workload and level
    by_level: Counter[str] = field(default_factory=Counter)

    def add(self, workload: Workload) -> None:
        name = f"{workload.namespace}/{workload.kind}/{workload.name}"
        for spread in workload.uneven:
            self.skew[name, spread.key] = spread.skew
            self.by_level[spread.key] += 1


class SkewMetrics(Collector):
    def __init__(
        self, scheduler: Scheduler, informers: Informers, leads: Callable[[], bool]
    ) -> None:
        self._scheduler = scheduler
        self._informers = informers
        self._leads = leads
        self._figures = _Figures()
        self._unknown_keys: list[str] = []

    async def run(self) -> None:
        while not self._informers.synced:
            await asyncio.sleep(1)
        while True:
            self._figures = await self._measure() if self._leads() else _Figures()
            await asyncio.sleep(INTERVAL if self._leads() else 1)

    async def _measure(self) -> _Figures:
        cluster, settings = self._scheduler.cluster, self._scheduler.settings
        keys = joined_keys(settings, (), cluster.nodes)
        unknown = [level.key for level in levels_of(keys, cluster.nodes) if not level.width]
        if cluster.nodes:
            for key in set(unknown).difference(self._unknown_keys):
                log.warning("unknown level", key=key, message="no node has this label")
            self._unknown_keys = unknown
        figures = _Figures(by_level=Counter(dict.fromkeys(keys, 0)))
        # As in placement, a workload's pods count whoever placed them.
        pods = cluster.placed.values()
        owners = {pod.label_set.owner for pod in pods if pod.is_for(settings)}
        ours = [pod for pod in pods if pod.label_set.owner in owners]
        # Each is measured as it is made, since the cluster changes during the pauses.
        found = workloads(cluster, ours, settings)
        while batch := list(islice(found, _BATCH)):
            for workload in batch:
                if len(workload.pods) > 1:
                    figures.add(workload)
            await asyncio.sleep(_BATCH / _WORKLOADS_A_SECOND)
        return figures

    def collect(self) -> Iterator[GaugeMetricFamily]:
        figures = self._figures
        by_level = GaugeMetricFamily(
            "spread_scheduler_level_uneven_workloads",
            "Our workloads whose domains on this level differ by more than 1.",
            labels=["level"],
        )
        for key, count in figures.by_level.most_common(NAMED_LEVELS):
            by_level.add_metric([key], count)
        skew = GaugeMetricFamily(
            "spread_scheduler_workload_skew",
            "Fullest domain less emptiest domain, for the most uneven workloads and levels.",
            labels=["workload", "level"],
        )
        for pair in heapq.nlargest(NAMED_WORKLOADS, figures.skew, figures.skew.__getitem__):
            skew.add_metric(pair, figures.skew[pair])
        yield from (by_level, skew)
