"""What a priority is."""

from collections.abc import Callable
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores


class Priority(NamedTuple):
    """A rule that scores nodes. Within a tier the weighted scores add up."""

    name: str  # users can weight those that `PriorityName` lists
    scores: Callable[[CycleState, Cluster, Mask], Scores]  # the mask has the nodes that fit
    weight: float = 1
    # True if it scores alike all the nodes that earlier tiers have left. It is then not asked.
    is_redundant: Callable[[CycleState], bool] | None = None


Tiers = list[list[Priority]]
