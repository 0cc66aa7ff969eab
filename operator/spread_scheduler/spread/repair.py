"""Gives a ReplicaSet's pods new ranks where the order is wrong, and keeps as many as it can.

An order is right when each level's domains take turns: no domain has its second pod before the
others of its parent have had their first, and so on. One turn of every domain is a *round*.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple, TypeVar

from spread_scheduler.model.pod import Pod
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.interleaving import MOST_PODS_TIMES_CELLS, interleave

K = TypeVar("K")


class _Member(NamedTuple):
    uid: str
    rank: int | None
    domains: tuple[int, ...]  # one for each level
    parents: tuple[int, ...]


def repaired_ranks(group: SpreadGroup) -> list[tuple[Pod, int]]:
    """The pods that need a new rank, with that rank. None do if the order is right."""
    levels = group.levels
    pods = {pod.uid: pod for pod in group.pods if not pod.has_foreign_cost}
    members = []
    for pod in sorted(pods.values(), key=lambda pod: (pod.created, pod.name)):
        row = group.cluster.nodes.row_of[pod.node_name]
        domains = tuple(level.domains.item(row) for level in levels)
        parents = tuple(level.parents.item(d) for level, d in zip(levels, domains, strict=True))
        members.append(_Member(pod.uid, pod.rank, domains, parents))
    if all(member.rank is not None for member in members) and all(
        _takes_turns(members, depth) for depth in range(len(levels))
    ):
        return []

    # Below the last level that cuts across another, every level nests.
    depth = 1 + max((n for n, level in enumerate(levels) if not level.nested), default=0)
    cells = _by(members, lambda member: member.domains[:depth])
    if depth == 1:
        ranks = {cell: list(range(len(inside))) for cell, inside in cells.items()}
    elif len(members) * len(cells) > MOST_PODS_TIMES_CELLS:
        # Too large to search. The first level takes turns, and each later one within those above.
        depth, cells, ranks = 0, {(): _as_if_nested(members)}, {(): list(range(len(members)))}
    else:
        parents_of = {cell: inside[0].parents[:depth] for cell, inside in cells.items()}
        held = {cell: [member.rank for member in inside] for cell, inside in cells.items()}
        ranks = interleave(held, parents_of)
    return [
        (pods[member.uid], rank)
        for cell, inside in cells.items()
        for member, rank in _assign(
            inside, ranks[cell], depth, _keepable(inside, ranks[cell], depth)
        )
        if rank != member.rank
    ]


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


def _keepable(members: list[_Member], ranks: list[int], depth: int) -> set[str]:
    """As many pods as can be found whose ranks all belong to one right order.

    A pod's rank says which turn of each of its domains it takes. No two can take the same turn.
    """
    place_of = {rank: place for place, rank in enumerate(ranks)}
    places = {member: place_of[member.rank] for member in members if member.rank in place_of}
    turns: dict[_Member, list[Hashable]] = {member: [place] for member, place in places.items()}
    for level in range(depth, len(members[0].domains)):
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
