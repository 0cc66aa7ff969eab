"""What the loss of a domain does to a workload.

A workload has needs, each for a number of Ready pods: one to be up at all, its quorum, and what its
disruption budgets ask. The verdict names the gravest need that the pods which are left do not
meet. If all are met, it says whether the replacements find room, which survival.py simulates.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from propcache.api import cached_property

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.reporting.failure_domains import NO_DOMAIN, FailureDomains
from spread_scheduler.reporting.quorum import Quorum, quorum_of, quorums_by_owner
from spread_scheduler.reporting.replica_groups import (
    ReplicaGroup,
    is_of_a_job,
    owner_of,
    ready_pods,
)
from spread_scheduler.reporting.traffic import HottestPod, ZoneLocalTraffic
from spread_scheduler.spread.group import SpreadGroup

MAX_DOMAINS_LISTED = 9  # past this, a workload has outcomes only for the domains that touch it


class Verdict(IntEnum):
    """The gravest first."""

    DOWN = 0
    QUORUM = 1
    BUDGET = 2
    ROOM = 3
    SURVIVES = 4

    @property
    def words(self) -> str:
        return ("down", "quorum lost", "budget broken", "no room to refill", "survives")[self]


class Need(NamedTuple):
    verdict: Verdict  # if it is not met
    needed: int
    members: int  # the replicas that are wanted, of those that it counts
    ready: list[Pod]
    by_domain: Counter[str]  # the Ready ones
    budget: str = ""  # its key
    service: str = ""  # the key of one that only some of a Group's owners serve
    preempted: Mapping[str, int] = MappingProxyType({})  # Ready ones, by the domain that is lost

    def left(self, without: str) -> int:
        return len(self.ready) - self.by_domain[without] - self.preempted.get(without, 0)

    def can_be_met(self, domains: int) -> bool:
        """Through any one loss, if all its members were Ready and even over so many domains."""
        return self.members * (domains - 1) // domains >= self.needed


class Stranded(NamedTuple):
    """The replicas that do not come back while a domain is down."""

    no_room: tuple[Pod, ...] = ()
    why_no_room: str = ""
    not_replaced: int = 0


class Outcome(NamedTuple):
    domain: str
    verdict: Verdict
    lost: int  # Ready pods, at once
    preempted: int  # Ready pods elsewhere, whose room the replacements of other pods take
    left: int
    unmet: list[Need]  # the gravest first
    stranded: Stranded
    hottest: HottestPod | None


@dataclass(frozen=True, eq=False)
class Judgement:
    """One workload's outcomes. None lacks room or is preempted until survival.py has run."""

    group: ReplicaGroup
    domains: FailureDomains
    by_domain: Counter[str]  # its Ready pods
    needs: list[Need]
    quorum: Quorum | None
    usable_domains: int  # that it runs in, or could
    traffic: ZoneLocalTraffic
    services: set[str]  # those that keep its traffic in the zone
    held_whole: dict[str, list[Name]]  # by domain, the owners that have no Ready pod elsewhere
    stranded: dict[str, Stranded] = field(default_factory=dict)  # by domain
    preempted: Counter[str] = field(default_factory=Counter)  # by the domain that is lost

    def outcome(self, domain: str) -> Outcome:
        lost, preempted = self.by_domain[domain], self.preempted[domain]
        # A budget that it shares is not its concern where only the others lose pods.
        without = domain if lost or preempted else NO_DOMAIN
        unmet = [need for need in self.needs if need.left(without) < need.needed]
        stranded = self.stranded.get(domain) or self.stranded.get(NO_DOMAIN, Stranded())
        otherwise = Verdict.ROOM if stranded.no_room else Verdict.SURVIVES
        return Outcome(
            domain,
            unmet[0].verdict if unmet else otherwise,
            lost,
            preempted,
            len(self.group.ready) - lost - preempted,
            unmet,
            stranded,
            self.traffic.hottest(self.services, domain) if self.services else None,
        )

    @cached_property
    def now(self) -> Outcome:
        """Also that of each domain which `outcomes` leaves out."""
        return self.outcome(NO_DOMAIN)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """By the domain's name."""
        names: Iterable[str] = self.domains.nodes
        if len(self.domains.nodes) > MAX_DOMAINS_LISTED:
            names = sorted({*self.by_domain, *self.stranded, *self.preempted} - {NO_DOMAIN})
        return [self.outcome(domain) for domain in names]

    @cached_property
    def worst(self) -> Outcome:
        """`now`, if no loss makes it worse."""
        return min(
            [self.now, *self.outcomes],
            key=lambda each: (
                each.verdict,
                each.domain not in self.held_whole,
                each.left,
                -len(each.stranded.no_room),
                -each.hottest.load if each.hottest else 0,
            ),
        )

    def out_of_reach(self, outcome: Outcome) -> Need | None:
        """The gravest of its unmet needs that no placement could meet through every loss."""
        domains = max(self.usable_domains, 1)
        return next((need for need in outcome.unmet if not need.can_be_met(domains)), None)


def judge(
    groups: list[ReplicaGroup],
    everyone: list[ReplicaGroup],
    snapshot: Snapshot,
    settings: Settings,
    domains: FailureDomains,
) -> list[Judgement]:
    """By counting alone. `everyone` has the workloads that may share a budget with these."""
    budgets = _budget_needs(everyone, snapshot, domains)
    traffic = ZoneLocalTraffic(snapshot, domains)
    judgements = []
    for group in groups:
        by_domain, quorum = domains.count(group.ready), quorum_of(group, snapshot)
        needs = []
        # A Job serves nobody, and only has to get its pods back.
        if not any(map(is_of_a_job, group.pods[:1])):
            needs.append(Need(Verdict.DOWN, 1, group.wanted, group.ready, by_domain))
            needs += _service_needs(group, snapshot, domains)
        quorums = [quorum] if quorum else []
        if quorum and _may_be_unlike(group):
            quorums += (q for q in quorums_by_owner(group, snapshot) if q.members < quorum.members)
        needs += (
            Need(Verdict.QUORUM, q.needed, q.members, q.ready, domains.count(q.ready))
            for q in quorums
        )
        needs += (budgets[key] for key in sorted(snapshot.budgets.count(group.pods)))
        usable = _usable_domains(group, snapshot, settings, domains, by_domain)
        whole = _held_whole(group, snapshot, domains)
        services = traffic.services_of(group.pods)
        judgements.append(
            Judgement(group, domains, by_domain, needs, quorum, usable, traffic, services, whole)
        )
    return judgements


def tally(judgements: list[Judgement], domains: FailureDomains) -> dict[str, Counter[Verdict]]:
    """By domain, how many workloads its loss gives each verdict."""
    as_they_are = Counter(each.now.verdict for each in judgements)
    counts = {domain: as_they_are.copy() for domain in domains.nodes}
    for each in judgements:
        for outcome in each.outcomes:
            counts[outcome.domain][each.now.verdict] -= 1
            counts[outcome.domain][outcome.verdict] += 1
    return counts


def _budget_needs(
    groups: list[ReplicaGroup], snapshot: Snapshot, domains: FailureDomains
) -> dict[str, Need]:
    """Kubernetes expects the replicas that the controllers want, and not those that they have."""
    budgets, expected = snapshot.budgets, Counter[str]()
    for group in groups:
        if not budgets.count(group.pods):
            continue
        by_owner = defaultdict(list)
        for pod in group.pods:
            by_owner[owner_of(pod, snapshot)].append(pod)
        for owner, pods in by_owner.items():
            for key, covered in budgets.count(pods).items():
                expected[key] += group.wanted_by[owner] if covered == len(pods) else covered
    ready, covering = defaultdict(list), dict[LabelSet, list[str]]()
    for pod in ready_pods(snapshot, snapshot.pods() if expected else ()):
        if pod.label_set not in covering:
            covering[pod.label_set] = budgets.covering(pod)
        for key in covering[pod.label_set]:
            ready[key].append(pod)
    needs = {}
    for key, members in expected.items():
        counts = ready[key], domains.count(ready[key])
        needs[key] = Need(Verdict.BUDGET, budgets.needed(key, members), members, *counts, key)
    return needs


def _may_be_unlike(group: ReplicaGroup) -> bool:
    """A rule may tie together owners that cannot stand in for each other. The annotation says that
    they can."""
    return len(group.wanted_by) > 1 and not any(pod.group_by for pod in group.pods)


def _service_needs(
    group: ReplicaGroup, snapshot: Snapshot, domains: FailureDomains
) -> Iterator[Need]:
    """Owners that have Services of their own and none in common do different work, as a chart's
    components do. Each of those Services needs a pod, unless it leads to a member of a quorum."""
    if not _may_be_unlike(group):
        return
    selecting: dict[Name, set[str]] = {}  # by owner, the Services that select all its pods
    for label_set, pod in {pod.label_set: pod for pod in group.pods}.items():
        keys = set(snapshot.cluster.services.of(label_set))
        selecting.setdefault(owner_of(pod, snapshot), keys).intersection_update(keys)
    if set.intersection(*selecting.values()):
        return
    selecting |= {owner_of(p, snapshot): set() for p in group.pods if p.quorum is not None}
    members, ready = Counter[str](), defaultdict(list)
    for owner, keys in selecting.items():
        members.update(dict.fromkeys(keys, group.wanted_by[owner]))
    for pod in group.ready:
        for key in selecting[owner_of(pod, snapshot)]:
            ready[key].append(pod)
    for key, wanted in sorted(members.items()):
        yield Need(Verdict.DOWN, 1, wanted, ready[key], domains.count(ready[key]), service=key)


def _held_whole(
    group: ReplicaGroup, snapshot: Snapshot, domains: FailureDomains
) -> dict[str, list[Name]]:
    if not _may_be_unlike(group):
        return {}
    places, held = defaultdict(set), defaultdict(list)
    for pod in group.ready:
        places[owner_of(pod, snapshot)].add(domains.of_node[pod.node_name])
    for owner, (domain, *others) in sorted(places.items()):
        if not others and owner.kind != "Pod":
            held[domain].append(owner)
    return dict(held)


def _usable_domains(
    group: ReplicaGroup,
    snapshot: Snapshot,
    settings: Settings,
    domains: FailureDomains,
    by_domain: Counter[str],
) -> int:
    """Each of its owners may be held to a zone of its own."""
    level = domains.level
    usable = np.zeros(level.size, np.bool_)
    for pod in {pod.template: pod for pod in group.pods}.values():
        usable |= SpreadGroup(pod, snapshot.cluster, settings).eligible(level).by_domain
    labelled = len(level.values)
    count = int(np.count_nonzero(usable[:labelled])) + bool(usable[labelled:].any())
    return max(count, len(by_domain)) if group.pods else len(domains.nodes)
