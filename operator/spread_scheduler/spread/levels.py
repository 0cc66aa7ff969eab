"""Levels: the node labels that a workload is spread over, the most important first.

A level's domains are compared only with the others that have the same parent. Racks that each lie
in one zone have that zone as their parent. Spot and on-demand nodes, which cut across zones, have
one parent, the whole cluster.

A domain need not have a node: a zone in which one can be had counts, as does a value with a share.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers, Rows, totals_by
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.topology import Topology
from spread_scheduler.model.node import HOST_LABEL, NO_ZONE, ZONE, ZONE_LABEL, canonical
from spread_scheduler.model.selectors import NODE_NAME
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.shares import OTHERS, Shares
from spread_scheduler.spread.turns import table_of_turns, turn_of

_COLUMNS = {ZONE_LABEL: ZONE, HOST_LABEL: NODE_NAME}
_NO_LABEL = "(none)"


@dataclass(frozen=True, eq=False)
class Level:
    """Valid until a node's labels change. Arrays "by domain" have `size` elements."""

    key: str
    domains: Rows  # by node
    parents: Rows  # by domain
    nested: bool  # each domain lies within one domain of every level above
    width: int  # how many values of the label the nodes have, or could
    divides: bool  # whether it has more than one domain
    values: list[str | None]  # by domain; the domains beyond it hold nodes without the label
    # Only for a level that lies within one above and cuts across another, as racks can with zones
    # and capacity types. By domain, how many domains of that other level it has nodes in.
    domains_crossed: Numbers | None = None
    shares: Shares | None = None  # without them, the domains of a parent are due equal counts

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

    def domain_of(self, value: str) -> int | None:
        """For a value of the label. A zone's name may have its region in front."""
        names = [each and each.rpartition("/")[2] for each in self.values]
        wanted = value if value in names or not self.shares else OTHERS
        return names.index(wanted) if wanted in names else None

    def turn(self, domain: int, count: int) -> float:
        """When a domain that has so many pods is due another. The lowest turn goes first."""
        return turn_of(self.shares, domain, count) if self.shares else count

    def turns(self, counts: Numbers, domains: Rows | None = None) -> Numbers:
        """`turn` for each of these domains, by default for all."""
        if not self.shares:
            return counts
        whole = counts.round().astype(np.intp)
        if domains is not None and len(domains) > self.size:  # as in a replay of all the pods
            table = table_of_turns(self.shares, 1 << int(whole.max()).bit_length())
            turns: Numbers = table[domains, whole]
            return turns
        each = range(self.size) if domains is None else domains.tolist()
        return np.fromiter(map(self.turn, each, whole.tolist()), np.float64)

    def totals(self, counts: Numbers) -> Numbers:
        """By domain, the sum over its nodes."""
        return totals_by(self.domains, counts, self.size)

    def holding(self, nodes: Mask) -> Mask:
        """By domain, whether it has one of these nodes."""
        by_domain = np.zeros(self.size, np.bool_)
        by_domain[self.domains[nodes]] = True
        return by_domain


def joined_keys(settings: Settings, own: Iterable[str], nodes: NodeTable) -> tuple[str, ...]:
    """`spreadOver`, with the other keys after it but before the host, the coarsest first."""
    given = list(dict.fromkeys(map(canonical, settings.spread_over)))
    more = {canonical(key) for key in (settings.service_anti_affinity_label, *own) if key}
    host = [HOST_LABEL] if HOST_LABEL in more.difference(given) or given[-1] == HOST_LABEL else []
    between = more.difference(given, host)
    coarsest_first = sorted(between, key=lambda key: (levels_of((key,), nodes)[0].width, key))
    return (*(key for key in given if key not in host), *coarsest_first, *host)


def with_shares(keys: tuple[str, ...], shares: tuple[Shares, ...]) -> tuple[str | Shares, ...]:
    """Shares take the place of their key, or else come before the host."""
    by_key = {each.key: each for each in shares}
    merged = [by_key.pop(key, key) for key in keys]
    end = len(merged) - (keys[-1] == HOST_LABEL)
    return (*merged[:end], *by_key.values(), *merged[end:])


def levels_of(
    keys: tuple[str | Shares, ...], nodes: NodeTable, zones: tuple[str, ...] = ()
) -> tuple[Level, ...]:
    """`zones` are those that the settings list."""

    def build() -> tuple[Level, ...]:
        above, key = levels_of(keys[:-1], nodes, zones) if len(keys) > 1 else (), keys[-1]
        if isinstance(key, Shares):
            return (*above, _level_with_shares(key, above, nodes))
        topology = nodes.topology(_COLUMNS.get(key, key))
        absent = _zones_without_a_node(topology, nodes, zones) if key == ZONE_LABEL else []
        return (*above, _level(key, topology, above, nodes.present, absent))

    return nodes.memo(("levels", keys, zones), build)


class WithinValues(NamedTuple):
    """A level's domains, split by the values that have shares: spot in zone a, spot in b..."""

    cells: Level
    by_value: Level
    by_zone: Level  # or by any other label


def within_values(by_value: Level, by_zone: Level, nodes: NodeTable) -> WithinValues:
    def build() -> WithinValues:
        pairs = list(product(range(by_value.size), range(by_zone.size)))
        cells = Level(
            key=f"{by_zone.key} for each {by_value.key}",
            domains=by_value.domains * by_zone.size + by_zone.domains,
            parents=np.array([value for value, _ in pairs], np.intp),
            nested=False,
            width=len(pairs),
            divides=True,
            values=[f"{by_value.name(value)} in {by_zone.name(zone)}" for value, zone in pairs],
        )
        return WithinValues(cells, by_value, by_zone)

    return nodes.memo(("within values", by_value, by_zone), build)


def _zones_without_a_node(zones: Topology, nodes: NodeTable, listed: tuple[str, ...]) -> list[str]:
    """Named as the others are, with the region in front if they have one."""
    offered = {*listed}.union(*(each.values.get(ZONE_LABEL, ()) for each in nodes.offers))
    known = [name.rpartition("/") for name in zones.names if name]
    regions = {region + slash for region, slash, _ in known}
    prefix = regions.pop() if len(regions) == 1 else ""
    return [prefix + zone for zone in sorted(offered.difference(zone for *_, zone in known))]


def _level_with_shares(shares: Shares, above: tuple[Level, ...], nodes: NodeTable) -> Level:
    topology = nodes.topology(_COLUMNS.get(shares.key, shares.key))
    number_of = {value: number for number, value in enumerate(shares.values)}
    names = (name and name.rpartition("/")[2] for name in topology.names)
    numbers = [number_of.get(OTHERS if n is None else n, number_of[OTHERS]) for n in names]
    return Level(
        key=shares.key,
        domains=np.array(numbers, np.intp).take(topology.domains),
        parents=np.zeros(len(shares.values), np.intp),
        nested=not above,
        width=len(shares.values) - 1,
        divides=True,
        values=list(shares.values),
        shares=shares,
    )


def cells_of(levels: tuple[Level, ...], nodes: NodeTable) -> Rows:
    """For each node a number, which it shares with the nodes that agree on all these levels."""
    return nodes.memo(("cells", levels), lambda: _cells(levels, len(nodes.present)))


def _level(
    key: str, topology: Topology, above: tuple[Level, ...], present: Mask, absent: list[str]
) -> Level:
    around = [level for level in above if _lies_within(topology, level)]
    parent_of_node = _cells(around, len(present))
    if any(level.divides for level in around):  # nothing tells which parent they would have
        absent = []
    values = [*topology.names, *absent]
    # The nodes without the label form one more domain in each parent.
    domains = np.where(topology.labelled, topology.domains, len(values) + parent_of_node)
    parents = np.zeros(max(int(domains.max(initial=0)) + 1, len(values)), np.intp)
    parents[domains] = parent_of_node
    occupied = np.bincount(domains[present], minlength=len(parents)) > 0
    parents[topology.size : len(values)] = parents[occupied.argmax()]
    width = int(np.count_nonzero(occupied[: topology.size])) + len(absent)
    crossed = [level for level in above if level not in around]
    partly_nested = crossed and any(level.divides for level in around)
    return Level(
        key=key,
        domains=domains,
        parents=parents,
        nested=len(around) == len(above),
        width=width,
        divides=width > 1 or (width == 1 and bool(occupied[len(values) :].any())),
        values=values,
        domains_crossed=_domains_crossed(domains, len(parents), crossed, present)
        if partly_nested
        else None,
    )


def _domains_crossed(domains: Rows, size: int, crossed: list[Level], present: Mask) -> Numbers:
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
