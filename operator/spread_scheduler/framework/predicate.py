"""What a predicate is, and what it answers."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod


class Refusal(NamedTuple):
    reason: str  # in kube-scheduler's words, which people and tools search for
    nodes: Mask
    resolvable: bool = False  # whether removing pods from the node might help


Refusals = Iterator[Refusal]
# Whether the pod that is being placed would fit somewhere if this placed pod were gone.
FitsWithout = Callable[[Pod], bool]


class Predicate(NamedTuple):
    """A rule that refuses nodes, with all that the scheduler needs to know about it."""

    name: str
    refusals: Callable[[CycleState, Cluster], Refusals]
    # The events after which it may admit a node that it has refused.
    wakes_on: ClusterEvent
    # False for a pod about which it has nothing to say. It is then not asked.
    applies_to: Callable[[Pod], object] = lambda pod: True
    # The uids of the placed pods whose removal could change its answer. Preemption needs them.
    depends_on: Callable[[CycleState, Cluster], Iterable[str]] | None = None
    # The nominated pods that could change its answer on their node, unless it allows for them
    # itself. Each of their nodes costs one more run of the predicates that have `depends_on`.
    minds_nominated: Callable[[CycleState, Cluster], Iterable[Pod]] | None = None
    # True if it only compares requests with what is free, which preemption works out by itself.
    counts_requests: bool = False
    # Sentences to add to the message of a pod that fits nowhere, partly because of this rule.
    diagnose: Callable[[CycleState, Cluster, FitsWithout], str] | None = None


def has_volumes(pod: Pod) -> bool:
    return pod.mounts is not None


class Unplaceable(Exception):
    """The pod can go nowhere, for a reason that has nothing to do with any one node."""

    wakes_on = ClusterEvent.NONE  # set to that of the predicate that raised it


class Unsupported(Unplaceable):
    """The pod needs something that this scheduler does not do. More nodes would not help."""
