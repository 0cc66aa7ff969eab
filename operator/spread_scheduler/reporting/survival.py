"""Fails each domain of a level in turn, and keeps the worst that befalls each workload."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spread_scheduler.manifests.documents import BadInput
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.changes import finish_deletions
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.simulation.outage import Outage, down_nodes, fail_nodes
from spread_scheduler.spread.levels import Level

MAX_DOMAINS = 1000


class Worst(NamedTuple):
    """A number of pods, and the first domain by name whose failure gives it."""

    pods: int = 0
    domain: str = ""

    def or_worse(self, pods: int, domain: str) -> "Worst":
        return Worst(pods, domain) if pods > self.pods else self


@dataclass
class Survival:
    replicas: int  # bound
    ready: int
    lost: Worst = field(default_factory=Worst)  # Ready pods, at once
    no_room: Worst = field(default_factory=Worst)  # replacements that fit nowhere
    why_no_room: str = ""
    not_replaced: Worst = field(default_factory=Worst)  # while the nodes are unreachable
    budgets: dict[str, Worst] = field(default_factory=dict)  # the Ready pods that each would lack

    @property
    def share_lost(self) -> float:
        return self.lost.pods / max(self.ready, 1)

    @property
    def is_at_risk(self) -> bool:
        stranded = self.no_room.pods or self.not_replaced.pods
        return bool(self.lost.pods == self.ready or stranded or self.budgets)


def survive(
    snapshot: Snapshot,
    settings: Settings,
    level: Level,
    names: Collection[Name],
    progress: Callable[[str], None],
) -> dict[Name, Survival]:
    """Uses the snapshot up."""
    finish_deletions(snapshot)
    domains = _domains(snapshot, level, names)
    outages = _Outages(snapshot, settings, names)
    # A waiting pod takes the room that it is about to take. One that fits nowhere never will.
    Controllers(snapshot, settings).settle()
    _drop_waiting_pods(snapshot)
    outages.lose_nodes_that_are_down(level)
    snapshot.sink = snapshot.handlers
    _drop_waiting_pods(snapshot)
    for domain, nodes in sorted(domains.items()):
        progress(f"Failing {level.noun} {domain}")
        with snapshot.trial():
            outages.fail(domain, nodes)
    return outages.found


def _drop_waiting_pods(snapshot: Snapshot) -> None:
    for pod in list(snapshot.cluster.pending.values()):
        snapshot.drop_pod(pod)


def _domains(snapshot: Snapshot, level: Level, names: Collection[Name]) -> dict[str, list[str]]:
    """The nodes of each. Nodes without the label are in no domain."""
    table = snapshot.cluster.nodes
    domains = defaultdict(list)
    for row in np.flatnonzero(table.present & (level.domains < len(level.values))).tolist():
        domains[level.name(level.domains.item(row))].append(table.name(row))
    if len(domains) <= MAX_DOMAINS:
        return domains
    used = {pod.node_name for name in names for pod in snapshot.pods_of(name)}
    occupied = {domain: nodes for domain, nodes in domains.items() if not used.isdisjoint(nodes)}
    if len(occupied) > MAX_DOMAINS:
        raise BadInput(
            f"the workloads run in {len(occupied):,} domains of {level.key}, and the limit is "
            f"{MAX_DOMAINS:,}; select fewer with -n, -l or names"
        )
    return occupied


class _Outages:
    def __init__(self, snapshot: Snapshot, settings: Settings, names: Collection[Name]) -> None:
        self._snapshot, self._settings = snapshot, settings
        self._ready = {pod.uid for pod in snapshot.cluster.placed.values() if pod.ready}
        self._spare = snapshot.budgets.spare()
        self._already_no_room: Counter[Name] = Counter()
        self._already_not_replaced: Counter[Name] = Counter()
        self._down: set[str] = set()
        self.found: dict[Name, Survival] = {}
        for name in names:
            pods = [pod for pod in snapshot.pods_of(name) if pod.node_name]
            self.found[name] = Survival(len(pods), sum(pod.ready for pod in pods))

    def lose_nodes_that_are_down(self, level: Level) -> None:
        """Their pods' replacements take room, and those that find none add to every outage."""
        snapshot, nodes = self._snapshot, self._snapshot.cluster.nodes
        rows = np.flatnonzero(down_nodes(nodes) & nodes.present).tolist()
        if not rows:
            return
        self._down = set(map(nodes.name, rows))
        controllers = Controllers(snapshot, self._settings)
        outage = fail_nodes(snapshot, controllers, self._down)
        domain_of = {
            name: level.name(level.domains.item(nodes.row_of[pods[0].node_name]))
            for name, pods in self._by_workload(outage.hit).items()
        }
        # Another workload's pod can be left waiting too, after a preemption.
        first = level.name(level.domains.item(rows[0]))
        self._count_stranded(controllers, outage, lambda name: domain_of.get(name, first))
        for name, survival in self.found.items():
            self._already_no_room[name] = survival.no_room.pods
            self._already_not_replaced[name] = survival.not_replaced.pods

    def fail(self, domain: str, nodes: list[str]) -> None:
        snapshot = self._snapshot
        controllers = Controllers(snapshot, self._settings)
        outage = fail_nodes(snapshot, controllers, [n for n in nodes if n not in self._down])

        lost = [pod for pod in outage.hit if pod.uid in self._ready]
        lacking = {key: n - self._spare[key] for key, n in snapshot.budgets.count(lost).items()}
        for name, pods in self._by_workload(lost).items():
            survival = self.found[name]
            survival.lost = survival.lost.or_worse(len(pods), domain)
            for key in snapshot.budgets.count(pods):
                if lacking[key] > 0:
                    so_far = survival.budgets.get(key, Worst())
                    survival.budgets[key] = so_far.or_worse(lacking[key], domain)
        self._count_stranded(controllers, outage, lambda name: domain)

    def _count_stranded(
        self, controllers: Controllers, outage: Outage, domain_of: Callable[[Name], str]
    ) -> None:
        staying = [*outage.not_evicted, *controllers.abandoned]
        for name, pods in self._by_workload(staying).items():
            survival, total = self.found[name], len(pods) + self._already_not_replaced[name]
            survival.not_replaced = survival.not_replaced.or_worse(total, domain_of(name))

        unplaced = [*self._snapshot.cluster.pending.values(), *outage.bound_in_vain]
        for name, pods in self._by_workload(unplaced).items():
            survival, total = self.found[name], len(pods) + self._already_no_room[name]
            if total > survival.no_room.pods:
                survival.no_room = Worst(total, domain_of(name))
                survival.why_no_room = controllers.server.messages.get(pods[0].uid, "")

    def _by_workload(self, pods: list[Pod]) -> dict[Name, list[Pod]]:
        by_name = defaultdict(list)
        for pod in pods:
            by_name[self._snapshot.workload_of(pod)].append(pod)
        return {name: own for name, own in by_name.items() if name in self.found}
