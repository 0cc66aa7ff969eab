"""Scores run from 0 to 100. A priority that cannot tell the nodes apart gives one number."""

from collections.abc import Sequence

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers

Scores = Numbers | float

FULL = 100.0


def fewest_first(counts: Numbers, most: float) -> Numbers:
    """Full marks for none, and none for the most."""
    return FULL * (most - counts) / most if most else np.full(len(counts), FULL)


def lowest_first(figures: Sequence[Numbers]) -> Numbers:
    """Full marks for the lowest first figure; later figures only break its ties."""
    order = np.lexsort(figures[::-1])
    differs = np.diff(np.stack(figures)[:, order]).any(axis=0)
    places = np.zeros(len(order))
    places[order[1:]] = differs.cumsum()
    return fewest_first(places, places.max(initial=0))


def stretched(figures: Numbers, fits: Mask) -> Scores:
    """0 for the lowest figure among the nodes that fit, and full marks for the highest."""
    low, high = figures[fits].min(), figures[fits].max()
    return FULL * (figures - low) / float(high - low) if high > low else 0.0
