"""Gives a ReplicaSet's pods new ranks where the order is wrong, and keeps as many as it can.

An order by levels is right when each level's domains take turns: no domain has its second pod
before the others of its parent have had their first, and so on. One turn of every domain is a
*round*. Any other order is that of a `Replay`.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple, TypeVar

import numpy as np

from spread_scheduler.cache.arrays import Numbers, Rows
from spread_scheduler.cache.ranks import FIRST_RANK
from spread_scheduler.model.pod import Pod
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.numbering import Numbering
from spread_scheduler.spread.ranks import RemovalOrder
from spread_scheduler.spread.replay import Replay
from spread_scheduler.spread.wishes import Wishes
from spread_scheduler.spread.workloads import owner_of, pods_of

# A replay takes time in step with the pods times their nodes. Past this, only the levels count.
LARGEST_REPLAY = 3000 * 3000

K = TypeVar("K")


class _Member(NamedTuple):
    uid: str
    rank: int | None
    domains: tuple[int, ...]  # one for each level
    parents: tuple[int, ...]


def repaired_ranks(wishes: Wishes, preference: Numbers) -> list[tuple[Pod, int]]:
    """Those of the pod's ReplicaSet that need a new rank, with that rank. `preference` is by
    node."""
    group, order = wishes.group, RemovalOrder(wishes)
    owned = pods_of(owner_of(group.pod), group.cluster)
    placed = [pod for pod in owned if pod.node_name in group.cluster.nodes.by_name]
    placed.sort(key=lambda pod: (pod.created, pod.name))
    pods = [pod for pod in placed if not pod.has_foreign_cost]
    numbering = order.numbering
    members = _members(pods, group) if order.goes_by_levels else []
    if order.goes_by_levels and _are_right(members, numbering):
        return []
    stored = any(member.rank in range(FIRST_RANK) for member in members)
    if stored and order.by_domain and _are_right(raised := _raised(members), numbering):
        ranks = {member.uid: member.rank or 0 for member in raised}
    elif order.by_domain:
        ranks = _by_domain(members)
    elif len(pods) * len({pod.node_name for pod in pods}) <= LARGEST_REPLAY:
        leaving = [pod for pod in placed if pod.has_foreign_cost and pod.deletion_cost < 0]
        pods.sort(key=lambda pod: (pod.rank is None, pod.rank))
        gone = np.bincount(_rows(leaving, group), minlength=len(preference)).astype(np.float64)
        replay = Replay(wishes, preference, _rows(pods, group), beforehand=-gone)
        pods = [pods[index] for index in replay.order()]
        ranks = _numbered(pods, numbering)
    else:
        members = _as_if_nested(members or _members(pods, group))
        if _are_right(members, numbering):
            return []
        place = {m.uid: n for m, n in _assign(members, range(len(members)), 0, set())}
        ranks = _numbered(sorted(pods, key=lambda pod: place[pod.uid]), numbering)
    return [(pod, ranks[pod.uid]) for pod in pods if ranks[pod.uid] != pod.rank]


def _rows(pods: list[Pod], group: SpreadGroup) -> Rows:
    return np.array([group.cluster.nodes.row_of[pod.node_name] for pod in pods], np.intp)


def _members(pods: list[Pod], group: SpreadGroup) -> list[_Member]:
    rows = _rows(pods, group)
    domains = np.stack([level.domains[rows] for level in group.levels], axis=1)
    parents = np.stack([level.parents[level.domains[rows]] for level in group.levels], axis=1)
    return [
        _Member(pod.uid, pod.rank, tuple(own), tuple(above))
        for pod, own, above in zip(pods, domains.tolist(), parents.tolist(), strict=True)
    ]


def _are_right(members: list[_Member], numbering: Numbering) -> bool:
    """Stored ranks may count from 0. Only 0 can stay: the next are costs that people type."""
    allowed, ranks = range(numbering.lowest, numbering.highest + 1), {m.rank for m in members}
    return all(rank is not None and (rank == 0 or rank in allowed) for rank in ranks) and all(
        _takes_turns(members, depth)
        for member in members[:1]
        for depth in range(len(member.domains))
    )


def _raised(members: list[_Member]) -> list[_Member]:
    """Ranks that count from 0, in the same order from the first rank on."""
    ranks = sorted({member.rank for member in members if member.rank is not None})
    new: dict[int | None, int] = {rank: n for n, rank in enumerate(ranks, FIRST_RANK)}
    return [member._replace(rank=new.get(member.rank)) for member in members]


def _numbered(pods: list[Pod], numbering: Numbering) -> dict[str, int]:
    ranks = numbering.renumber([pod.rank for pod in pods])
    return {pod.uid: rank for pod, rank in zip(pods, ranks, strict=True)}


def _by_domain(members: list[_Member]) -> dict[str, int]:
    ranks = {}
    for inside in _by(members, lambda member: member.domains[0]).values():
        numbers = range(FIRST_RANK, FIRST_RANK + len(inside))
        dealt = _assign(inside, numbers, 1, _keepable(inside, numbers))
        ranks.update({member.uid: rank for member, rank in dealt})
    return ranks


def _by(members: Iterable[_Member], key: Callable[[_Member], K]) -> dict[K, list[_Member]]:
    grouped = defaultdict(list)
    for member in members:
        grouped[key(member)].append(member)
    return grouped


def _as_if_nested(members: list[_Member]) -> list[_Member]:
    """Splits each domain by the domains above it: the spot nodes of zone a, and those of b."""
    numbers: dict[tuple[int, ...], int] = {}
    split = []
    for member in members:
        paths = (member.domains[: depth + 1] for depth in range(len(member.domains)))
        domains = tuple(numbers.setdefault(path, len(numbers)) for path in paths)
        split.append(member._replace(domains=domains, parents=(0, *domains[:-1])))
    return split


def _takes_turns(members: list[_Member], depth: int) -> bool:
    for children in _by(members, lambda member: member.parents[depth]).values():
        if len({member.domains[depth] for member in children}) == 1:
            continue
        children.sort(key=lambda member: member.rank or 0)
        turns: Counter[int] = Counter()
        this_round = 0
        # The controller removes pods of one rank in any order, so they must be of one round.
        for _, tied in groupby(children, lambda member: member.rank):
            rounds = set()
            for member in tied:
                rounds.add(turns[member.domains[depth]])
                turns[member.domains[depth]] += 1
            if len(rounds) > 1 or min(rounds) < this_round:
                return False
            this_round = min(rounds)
    return True


def _round_ends(sizes: Iterable[int]) -> list[int]:
    """For domains of these sizes, the place in their parent's order at which each round ends."""
    taking_part = Counter(turn for size in sizes for turn in range(size))
    return list(accumulate(taking_part.values()))


def _keepable(members: list[_Member], ranks: Sequence[int]) -> set[str]:
    """As many pods as can be found whose ranks all belong to one right order.

    A pod's rank says which turn of each of its domains it takes. No two can take the same turn.
    """
    place_of = {rank: place for place, rank in enumerate(ranks)}
    places = {member: place_of[member.rank] for member in members if member.rank in place_of}
    turns: dict[_Member, list[Hashable]] = {member: [place] for member, place in places.items()}
    for level in range(1, len(members[0].domains)):
        for children in _by(members, lambda member: member.parents[level]).values():  # noqa: B023
            sizes = Counter(member.domains[level] for member in children)
            ends = _round_ends(sizes.values())
            for member in (member for member in children if member in turns):
                domain = member.domains[level]
                places[member] = turn = bisect_right(ends, places[member])
                turns[member].append((level, domain, turn))
                if turn >= sizes[domain]:
                    del turns[member]
    wanted = Counter(turn for each in turns.values() for turn in each)
    taken: set[Hashable] = set()
    kept = set()
    for member in sorted(turns, key=lambda member: sum(wanted[turn] > 1 for turn in turns[member])):
        if taken.isdisjoint(turns[member]):
            taken.update(turns[member])
            kept.add(member.uid)
    return kept


def _assign(
    members: list[_Member], ranks: Sequence[int], depth: int, kept: set[str]
) -> Iterator[tuple[_Member, int]]:
    """Deals these ranks out, round by round, around those of the pods that keep theirs."""
    fixed = {member.rank: member for member in members if member.uid in kept}
    if depth == len(members[0].domains):
        others = (member for member in members if member.uid not in kept)
        yield from ((fixed.get(rank) or next(others), rank) for rank in ranks)
        return
    children = _by(members, lambda member: member.domains[depth])
    dealt: dict[int, list[int]] = {domain: [] for domain in children}
    taking_part, start = list(children), 0
    while taking_part:
        this_round = ranks[start : start + len(taking_part)]
        served = {rank: fixed[rank].domains[depth] for rank in this_round if rank in fixed}
        waiting = iter(sorted(set(taking_part) - set(served.values())))
        for rank in this_round:
            dealt[served[rank] if rank in served else next(waiting)].append(rank)
        start += len(taking_part)
        taking_part = [d for d in taking_part if len(dealt[d]) < len(children[d])]
    for domain, inside in children.items():
        yield from _assign(inside, dealt[domain], depth + 1, kept)
