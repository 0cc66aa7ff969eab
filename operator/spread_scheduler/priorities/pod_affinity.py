"""kube-scheduler's one inter-pod score, in three parts that belong in different tiers.

Each part sums a term's weight for every pod that the term ties to a node's domain.
"""

from functools import reduce

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import Scores, stretched
from spread_scheduler.model.template import Term


def _spreads_itself(state: CycleState, term: Term) -> bool:
    return term.weight < 0 and state.selected_by(term.pods)


def own_weights(state: CycleState, cluster: Cluster, spreading: bool) -> list[Numbers]:
    terms = [t for t in state.template.preferred_terms if _spreads_itself(state, t) == spreading]
    weights = (term.weight * cluster.count_around(term) for term in terms)
    return [reduce(np.add, weights)] if terms else []


def running_weights(state: CycleState, cluster: Cluster) -> list[Numbers]:
    weights = cluster.affinity_terms.around(state.pod.label_set)
    return [] if weights is None else [weights]


def _score(weights: list[Numbers], fits: Mask) -> Scores:
    return stretched(np.add.reduce(weights), fits) if weights else 0.0


def inter_pod_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """The pod's preferred terms about other pods."""
    return _score(own_weights(state, cluster, spreading=False), fits)


def self_anti_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """The pod's preferred anti-affinity to its own kind, which counts the old revision too."""
    return _score(own_weights(state, cluster, spreading=True), fits)


def existing_pod_affinity(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    """The terms of running pods that select this one."""
    return _score(running_weights(state, cluster), fits)
