"""Two parts of kube-scheduler's inter-pod score. The third, a pod's anti-affinity to its own kind,
is a wish to be spread.

Each part sums a term's weight for every pod that the term ties to a node's domain.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores, stretched
from spread_scheduler.model.template import Term


def own_weights(terms: Sequence[Term], cluster: Cluster) -> list[Numbers]:
    weights = (term.weight * cluster.count_around(term) for term in terms)
    return [reduce(np.add, weights)] if terms else []


def running_weights(state: CycleState, cluster: Cluster) -> list[Numbers]:
    weights = cluster.affinity_terms.around(state.pod.label_set)
    return [] if weights is None else [weights]


def _score(weights: list[Numbers], fits: Mask) -> Scores:
    return stretched(np.add.reduce(weights), fits) if weights else 0.0


def inter_pod_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """The pod's preferred terms about other pods."""
    return _score(own_weights(state.wishes.preferred_terms, cluster), fits)


def existing_pod_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """The terms of running pods that select this one."""
    return _score(running_weights(state, cluster), fits)
