"""Scores run from 0 to 100. A priority that cannot tell the nodes apart gives one number."""

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers

Scores = Numbers | float

FULL = 100.0


def fewest_first(counts: Numbers, most: float) -> Numbers:
    """Full marks for none, and none for the most."""
    return FULL * (most - counts) / most if most else np.full(len(counts), FULL)


def stretched(figures: Numbers, fits: Mask) -> Scores:
    """0 for the lowest figure among the nodes that fit, and full marks for the highest."""
    low, high = figures[fits].min(), figures[fits].max()
    return FULL * (figures - low) / float(high - low) if high > low else 0.0
