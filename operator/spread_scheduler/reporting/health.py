"""Which domains are down, and how many of a workload's pods are left."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.simulation.controllers import is_pinned
from spread_scheduler.simulation.outage import down_nodes
from spread_scheduler.spread.evenness import LevelSpread
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.workloads import Workload


class DownDomain(NamedTuple):
    level: Level
    name: str
    nodes: int


class Health(NamedTuple):
    ready: int  # a pod on a node that is down is not Ready, whatever its last status says
    down: dict[str, int]  # its pods on such nodes, by domain
    skew_of_the_rest: int


def down_domains(nodes: NodeTable, levels: Iterable[Level]) -> Iterator[DownDomain]:
    """Those whose every node is unreachable or not ready."""
    down = down_nodes(nodes)
    for level in levels if down.any() else ():
        counts = level.totals(down.astype(np.float64))
        for domain in np.flatnonzero((counts > 0) & ~level.holding(nodes.present & ~down)).tolist():
            yield DownDomain(level, level.name(domain), int(counts[domain]))


def pods_on_down_nodes(cluster: Cluster) -> list[Pod]:
    """Without those that are terminating, and those that could run nowhere else."""
    rows = np.flatnonzero(down_nodes(cluster.nodes) & cluster.nodes.present).tolist()
    pods = (pod for row in rows for pod in cluster.pods_on(cluster.nodes.name(row)))
    return sorted((p for p in pods if not (p.terminating or is_pinned(p))), key=lambda p: p.key)


def health_of(workload: Workload, spread: LevelSpread) -> Health:
    down = down_nodes(workload.cluster.nodes)
    is_up = [not down.item(row) for row in workload.rows]
    ready = sum(pod.ready and up for pod, up in zip(workload.pods, is_up, strict=True))
    if all(is_up):
        return Health(ready, {}, spread.skew)
    lost, rest = (
        LevelSpread(
            spread.level,
            spread.eligible,
            [row for row, up in zip(workload.rows, is_up, strict=True) if up == wanted],
        )
        for wanted in (False, True)
    )
    # With none left, every domain has 0; but that is the worst case and not an even one.
    skew = rest.skew if any(is_up) else len(is_up)
    return Health(ready, {name: n for name, n in lost.counts.items() if n}, skew)
