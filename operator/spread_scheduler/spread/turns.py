"""The order in which shares hand out pods. Growth never takes a pod from a value, so one order
serves every size.

Minimums fill first. Each further pod takes the value with the lowest (count + ½) / weight, the
first listed in a tie: the Sainte-Laguë method. A pod's *turn* is its place in that order.
"""

from functools import lru_cache

import numpy as np

from spread_scheduler.model.shares import Shares

OVERFLOW = 10**9  # the first turn of a value whose weight is 0
_LOOKS_AHEAD_AT_MOST = 3000  # steps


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


def keeps_every_value_even(shares: Shares, counts: np.ndarray, value: int, zone: int) -> bool:
    """Whether, after one more pod there, the pods that follow can keep both the zones and each
    value's pods in them even. `counts` is by value and zone, which may be any level's domains."""
    after = counts.astype(int)
    after[value, zone] += 1
    rounds = after.min(axis=1)
    leads = tuple(map(tuple, (after - rounds[:, None]).tolist()))
    return _can_go_on(shares, tuple(after.sum(axis=1).tolist()), leads)


@lru_cache(4096)
def _can_go_on(shares: Shares, held: tuple[int, ...], leads: tuple[tuple[int, ...], ...]) -> bool:
    """A search of the next rounds. `leads` has each value's pods beyond its emptiest zone's."""
    zones, counts, coming = range(len(leads[0])), list(held), []
    for _ in range(6 * len(zones)):
        coming.append(min(range(len(counts)), key=lambda n: turn_of(shares, n, counts[n])))
        counts[coming[-1]] += 1
    states, seen = [(0, leads)], set[object]()
    while states and len(seen) < _LOOKS_AHEAD_AT_MOST:
        step, state = states.pop()
        if step == len(coming):
            return True
        own, totals = state[coming[step]], [sum(column) for column in zip(*state, strict=True)]
        for zone in zones:
            if own[zone] == min(own) and totals[zone] == min(totals):
                row = tuple(count + (n == zone) for n, count in enumerate(own))
                after = step + 1, (*state[: coming[step]], row, *state[coming[step] + 1 :])
                if after not in seen:
                    seen.add(after)
                    states.append(after)
    return bool(states)
