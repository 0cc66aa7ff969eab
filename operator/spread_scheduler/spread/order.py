"""Where a new pod belongs in the order in which a scale-down removes a workload's pods.

Every prefix of that order must be even on every level; then every scale-down is. A pod that takes a
place in the middle belongs in a domain that has the fewest pods before that place, and of those in
the one whose next pod comes latest.
"""

from collections.abc import Callable, Sequence

import numpy as np

from spread_scheduler.cache.arrays import Amounts, Mask, Numbers, Rows
from spread_scheduler.spread.levels import Level

# The order of a larger workload is not looked at for each pod, since that takes time in step with
# its size. Such a workload is still placed evenly.
LARGEST_ORDERED = 1000

_NEVER = 2**40


def disorder(level: Level, rows: Rows, places: Amounts, place: Amounts | int) -> list[Numbers]:
    """By domain, two figures to sort by, the lowest first.

    `rows` and `places` have each pod's node and place. `place` is the new pod's: one number, or for
    each pod the place that the new one would take beside it.
    """
    domains, earlier = level.domains[rows], places < place
    before = np.bincount(domains[earlier], minlength=level.size).astype(np.float64)
    following = np.full(level.size, float(_NEVER))
    np.minimum.at(following, domains[~earlier], places[~earlier])
    return [before, -following]


def lowest(figures: Sequence[Numbers], among: Mask) -> Mask:
    """Those with the lowest first figure; of them, those with the lowest second; and so on."""
    for figure in figures:
        among = among & (figure == figure[among].min())
    return among


def needs_a_pod(
    level: Level, below: Sequence[Level], totals: Callable[[Level], Numbers], nodes: Mask
) -> Mask | None:
    """By domain, whether one of these nodes in it would even out a level below. None if none would.

    Of two zones with two pods each, the next pod must go to the one that has both in one rack.
    """
    behind = None
    for lower in below:
        counts = totals(lower)
        if lower.nested and counts.max() > 1:
            most = np.zeros(lower.parents.max() + 1)
            np.maximum.at(most, lower.parents, counts)
            short = (counts < most.take(lower.parents) - 1).take(lower.domains)
            behind = short if behind is None else behind | short
    return None if behind is None else level.holding(behind & nodes)


def alternatives(level: Level, above: Sequence[Level], nodes: Mask) -> list[Numbers]:
    """By node, the figures that settle a tie on a level that cuts across those above it.

    If zone a has only spot nodes and zone b has both kinds, the spot pod must go to a. So a domain
    above that offers few kinds is used first, and then a kind that few of those domains offer.
    Likewise a rack that has only spot nodes is used before one that has both kinds.
    """
    if level.domains_crossed is not None:
        return [level.domains_crossed.take(level.domains)]
    outer = max(above, key=lambda each: each.width)
    pairs = np.unique(outer.domains[nodes] * level.size + level.domains[nodes])
    kinds = np.bincount(pairs // level.size, minlength=outer.size).astype(np.float64)
    offers = np.bincount(pairs % level.size, minlength=level.size).astype(np.float64)
    return [kinds.take(outer.domains), offers.take(level.domains)]
