"""The order in which shares hand out pods. Growth never takes a pod from a value, so one order
serves every size.

Minimums fill first. Each further pod takes the value with the lowest (count + ½) / weight, the
first listed in a tie: the Sainte-Laguë method. A pod's *turn* is its place in that order.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from spread_scheduler.model.shares import Shares

OVERFLOW = 10**9  # the first turn of a value whose weight is 0
_LOOKS_AHEAD_AT_MOST = 3000  # steps
_ROUNDS_AHEAD = 6

Step = tuple[int, int | None]  # a pod's value, and its zone if that is settled


@lru_cache(8192)
def turn_of(shares: Shares, value: int, count: int) -> int:
    """When the value with this index, which has so many pods, is due another."""
    if count < shares.minimums[value]:
        return sum(_served(shares.minimums, value, count))
    if not shares.weights[value]:
        return OVERFLOW + count
    return sum(map(max, shares.minimums, _served(shares.weights, value, count)))


def _served(weights: tuple[int, ...], value: int, count: int) -> list[int]:
    """How many pods each value has by then. Whole numbers keep the ties exact."""
    limits = ((2 * count + 1) * weight + (n < value) - 1 for n, weight in enumerate(weights))
    return [(limit // weights[value] + 1) // 2 for limit in limits]


@lru_cache(64)
def table_of_turns(shares: Shares, counts: int) -> np.ndarray:
    """`turn_of`, by value and for each count below this one."""
    turns = [[turn_of(shares, v, n) for n in range(counts)] for v in range(len(shares.values))]
    return np.array(turns, np.float64)


def values_in_turn(shares: Shares, held: Iterable[int]) -> Iterator[int]:
    """The value of each further pod. `held` is by value."""
    queue = sorted((turn_of(shares, value, n), value, n) for value, n in enumerate(held))
    while True:
        _, value, count = queue[0]
        yield value
        heapq.heapreplace(queue, (turn_of(shares, value, count + 1), value, count + 1))


def dead_ends(shares: Shares, counts: np.ndarray, coming: Sequence[Step], own: int) -> list[bool]:
    """By zone, whether the pod `coming[own]` would there leave the others no way to keep both the
    zones and each value's pods in them even. `counts` is by value and zone, before any of those
    come. The zones may be any level's domains."""
    rows, zones = counts.astype(int).tolist(), counts.shape[1]
    leads = tuple(tuple(count - min(row) for count in row) for row in rows)
    held = list(map(sum, rows))
    for value, _ in coming:
        held[value] += 1
    later = islice(values_in_turn(shares, held), _ROUNDS_AHEAD * zones)
    before, after = coming[:own], (*coming[own + 1 :], *((value, None) for value in later))
    return [
        not _can_be_taken((*before, (coming[own][0], zone), *after), leads) for zone in range(zones)
    ]


@lru_cache(1024)
def _can_be_taken(steps: tuple[Step, ...], leads: tuple[tuple[int, ...], ...]) -> bool:
    """`leads` has each value's pods beyond its emptiest zone's. Both come round again and again."""
    states, seen = [(0, leads)], set[object]()
    while states and len(seen) < _LOOKS_AHEAD_AT_MOST:
        step, state = states.pop()
        if step == len(steps):
            return True
        value, fixed = steps[step]
        own, totals = state[value], [sum(column) for column in zip(*state, strict=True)]
        for zone in range(len(own)) if fixed is None else [fixed]:
            if own[zone] == min(own) and totals[zone] == min(totals):
                row = tuple(count + (n == zone) for n, count in enumerate(own))
                after = step + 1, (*state[:value], row, *state[value + 1 :])
                if after not in seen:
                    seen.add(after)
                    states.append(after)
    return bool(states)
