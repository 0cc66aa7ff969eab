"""What a priority is."""

from collections.abc import Callable
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores
from spread_scheduler.model.settings import Settings


class Priority(NamedTuple):
    """A rule that scores nodes. Within a tier the weighted scores add up."""

    name: str  # users can weight those that `PriorityName` lists
    scores: Callable[[CycleState, Cluster, Mask], Scores]  # the mask has the nodes that fit
    weight: float = 1
    # True if it scores alike all the nodes that earlier tiers have left. It is then not asked.
    is_redundant: Callable[[CycleState], bool] | None = None
    # For one that comes before the levels, the end of "It is uneven. The cause is ...".
    cause: str = ""
    # True if a node without full marks is a last resort, even for a pod that is nominated to it.
    outranks_nomination: bool = False


Tiers = list[list[Priority]]


def weighted(tier: list[Priority], settings: Settings) -> list[Priority]:
    """With the weights of the settings, and without those that they turn off."""
    weights: dict[str, float] = {str(name): weight for name, weight in settings.weights.items()}
    given = (p._replace(weight=weights.get(p.name.partition("(")[0], p.weight)) for p in tier)
    return [priority for priority in given if priority.weight]
