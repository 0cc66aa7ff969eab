"""Kubernetes quantities, such as `250m` and `1.5Gi`, as exact numbers."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache

from spread_scheduler.model.api import Quantity

NANO = 10**9
# Far above any real machine, and low enough that a node's sum stays within an int64 column.
LARGEST = 2**54

_SUFFIXES = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate("num kMGTPE", -3)},
    **{f"{prefix}i": Fraction(1024) ** power for power, prefix in enumerate("KMGTPE", 1)},
}
_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,64}\.?\d{0,64}|\.\d{1,64})(?:[eE][+-]?\d{1,3}$)?)([KMGTPE]i|[numkMGTPE])?",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def nanos(quantity: Quantity) -> int:
    """The quantity in billionths, rounded up as the API server rounds it."""
    match = _QUANTITY.fullmatch(str(quantity).strip())
    if not match:
        raise ValueError(f"{quantity!r} is not a quantity, such as 500m, 2 or 1.5Gi")
    value = Fraction(match[1]) * _SUFFIXES[match[2] or " "] * NANO
    if value < 0:
        raise ValueError(f"the quantity {quantity!r} is negative")
    return -(-value.numerator // value.denominator)


def in_units(resource: str, billionths: int) -> int:
    """Millicores for cpu and whole units for everything else, rounded up."""
    unit = NANO // 1000 if resource == "cpu" else NANO
    return min(-(-billionths // unit), LARGEST)


def amounts(resources: Mapping[str, Quantity]) -> dict[str, int]:
    return {name: in_units(name, nanos(quantity)) for name, quantity in resources.items()}


def size(quantity: Quantity) -> int:
    return in_units("storage", nanos(quantity))
