"""Levels: the node labels that a workload is spread over, the most important first.

A level's domains are compared only with the others that have the same parent. Racks that each lie
in one zone have that zone as their parent. Spot and on-demand nodes, which cut across zones, have
one parent, the whole cluster.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows, totals_by
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.topology import Topology
from spread_scheduler.model.node import HOST_LABEL, NO_ZONE, OLDER_LABELS, ZONE, ZONE_LABEL
from spread_scheduler.model.selectors import NODE_NAME
from spread_scheduler.model.settings import Settings

_COLUMNS = {ZONE_LABEL: ZONE, HOST_LABEL: NODE_NAME}
_NO_LABEL = "(none)"


@dataclass(frozen=True, eq=False)
class Level:
    """Valid until a node's labels change. Arrays "by domain" have `size` elements."""

    key: str
    domains: Rows  # by node
    parents: Rows  # by domain
    weights: Numbers  # by domain; each is due its parent's pods in proportion to its weight
    nested: bool  # each domain lies within one domain of every level above
    width: int  # how many values of the label the nodes have
    divides: bool  # whether the nodes lie in more than one domain
    values: list[str | None]  # by domain; the domains beyond it hold nodes without the label
    # Only for a level that lies within one above and cuts across another, as racks can with zones
    # and capacity types. By domain, how many domains of that other level it has nodes in.
    domains_crossed: Numbers | None

    @property
    def size(self) -> int:
        return len(self.parents)

    @property
    def is_zone(self) -> bool:
        return self.key == ZONE_LABEL

    @property
    def is_host(self) -> bool:
        return self.key == HOST_LABEL

    @property
    def noun(self) -> str:
        """What people call one of its domains."""
        return "zone" if self.is_zone else "node" if self.is_host else self.key

    def name(self, domain: int) -> str:
        value = self.values[domain] if domain < len(self.values) else None
        return value if value is not None else NO_ZONE if self.is_zone else _NO_LABEL

    @property
    def unlabelled(self) -> Mask:
        """By node."""
        return self.domains >= len(self.values)

    def turn(self, domain: int, count: int) -> float:
        """When a domain that has so many pods is due another: the lowest turn goes first.

        This is the Sainte-Laguë method, shifted so that with a weight of 1 the turn is the count.
        """
        return (count + 0.5) / self.weights.item(domain) - 0.5

    def turns(self, counts: Numbers, domains: Rows | None = None) -> Numbers:
        """`turn` for each of these domains, by default for all."""
        return (counts + 0.5) / (self.weights if domains is None else self.weights[domains]) - 0.5

    def totals(self, counts: Numbers) -> Numbers:
        """By domain, the sum over its nodes."""
        return totals_by(self.domains, counts, self.size)

    def holding(self, nodes: Mask) -> Mask:
        """By domain, whether it has one of these nodes."""
        by_domain = np.zeros(self.size, np.bool_)
        by_domain[self.domains[nodes]] = True
        return by_domain


def canonical(key: str) -> str:
    return ZONE_LABEL if key == OLDER_LABELS[ZONE_LABEL] else key


def joined_keys(settings: Settings, own: Iterable[str], nodes: NodeTable) -> tuple[str, ...]:
    """`spreadOver`, with the other keys after it but before the host, the coarsest first."""
    given = list(dict.fromkeys(map(canonical, settings.spread_over)))
    more = {canonical(key) for key in (settings.service_anti_affinity_label, *own) if key}
    host = [HOST_LABEL] if HOST_LABEL in more.difference(given) or given[-1] == HOST_LABEL else []
    between = more.difference(given, host)
    coarsest_first = sorted(between, key=lambda key: (levels_of((key,), nodes)[0].width, key))
    return (*(key for key in given if key not in host), *coarsest_first, *host)


def levels_of(keys: tuple[str, ...], nodes: NodeTable) -> tuple[Level, ...]:
    def build() -> tuple[Level, ...]:
        above = levels_of(keys[:-1], nodes) if len(keys) > 1 else ()
        topology = nodes.topology(_COLUMNS.get(keys[-1], keys[-1]))
        return (*above, _level(keys[-1], topology, above, nodes.present))

    return nodes.memo(("levels", keys), build)


def cells_of(levels: tuple[Level, ...], nodes: NodeTable) -> Rows:
    """For each node a number, which it shares with the nodes that agree on all these levels."""
    return nodes.memo(("cells", levels), lambda: _cells(levels, len(nodes.present)))


def _level(key: str, topology: Topology, above: tuple[Level, ...], present: Mask) -> Level:
    around = [level for level in above if _lies_within(topology, level)]
    parent_of_node = _cells(around, len(present))
    # The nodes without the label form one more domain in each parent.
    domains = np.where(topology.labelled, topology.domains, topology.size + parent_of_node)
    parents = np.zeros(int(domains.max(initial=0)) + 1, np.intp)
    parents[domains] = parent_of_node
    occupied = np.bincount(domains[present], minlength=len(parents)) > 0
    width = int(np.count_nonzero(occupied[: topology.size]))
    crossed = [level for level in above if level not in around]
    partly_nested = crossed and any(level.divides for level in around)
    return Level(
        key=key,
        domains=domains,
        parents=parents,
        weights=np.ones(len(parents)),
        nested=len(around) == len(above),
        width=width,
        divides=width > 1 or (width == 1 and bool(occupied[topology.size :].any())),
        values=list(topology.names),
        domains_crossed=_domains_crossed(domains, crossed, present) if partly_nested else None,
    )


def _domains_crossed(domains: Rows, crossed: list[Level], present: Mask) -> Numbers:
    size = int(domains.max()) + 1
    pairs = np.unique((_cells(crossed, len(present)) * size + domains)[present])
    return np.bincount(pairs % size, minlength=size).astype(np.float64)


def _lies_within(topology: Topology, level: Level) -> bool:
    inner, outer = topology.domains[topology.labelled], level.domains[topology.labelled]
    one_outer = np.zeros(topology.size, np.intp)
    one_outer[inner] = outer
    return bool((one_outer[inner] == outer).all())


def _cells(levels: Iterable[Level], size: int) -> Rows:
    cells = np.zeros(size, np.intp)
    for level in levels:
        if level.nested:
            cells = level.domains
        else:
            cells = np.unique(cells * level.size + level.domains, return_inverse=True)[1]
    return cells
