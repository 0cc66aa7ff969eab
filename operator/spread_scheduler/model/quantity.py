"""Kubernetes quantities, such as `250m` and `1.5Gi`, as exact numbers."""

import math
import re
from collections.abc import Mapping
from decimal import MAX_EMAX, MIN_EMIN, ROUND_UP, Context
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
    r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d+)|([KMGTPE]i|[numkMGTPE]))?", re.ASCII
)
# The API server accepts any exponent. One that is further out than this changes no result.
_FURTHEST = 40
_DIGITS = Context(prec=128, rounding=ROUND_UP, Emax=MAX_EMAX, Emin=MIN_EMIN)


def nanos(quantity: Quantity) -> int:
    """The quantity in billionths, rounded up as the API server rounds it."""
    text = str(quantity).strip()
    return _remembered(text) if len(text) < 32 else _parse(text)


def _parse(text: str) -> int:
    match = _QUANTITY.fullmatch(text)
    if not match:
        raise ValueError(f"{text[:64]!r} is not a quantity, such as 500m, 2 or 1.5Gi")
    number = _DIGITS.create_decimal(match[1])
    if number < 0:
        raise ValueError(f"the quantity {text[:64]!r} is negative")
    magnitude = min(max(number.adjusted() + float(match[2] or 0), -_FURTHEST), _FURTHEST)
    number = number.scaleb(int(magnitude) - number.adjusted(), _DIGITS)
    return math.ceil(Fraction(number) * _SUFFIXES[match[3] or " "] * NANO)


_remembered = lru_cache(maxsize=4096)(_parse)


def in_units(resource: str, billionths: int) -> int:
    """Millicores for cpu and whole units for everything else, rounded up."""
    unit = NANO // 1000 if resource == "cpu" else NANO
    return min(-(-billionths // unit), LARGEST)


def amounts(resources: Mapping[str, Quantity]) -> dict[str, int]:
    return {name: in_units(name, nanos(quantity)) for name, quantity in resources.items()}


def size(quantity: Quantity) -> int:
    return in_units("storage", nanos(quantity))
