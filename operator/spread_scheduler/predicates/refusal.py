"""What a predicate says."""

from collections.abc import Iterator
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask


class Refusal(NamedTuple):
    reason: str  # in kube-scheduler's words, which people and tools search for
    nodes: Mask
    resolvable: bool = False  # whether removing pods from the node might help


Refusals = Iterator[Refusal]


class Unplaceable(Exception):
    """The pod can go nowhere, for a reason that has nothing to do with any one node."""


class Unsupported(Unplaceable):
    """The pod needs something that this scheduler does not do. More nodes would not help."""
