"""Prefers the domains that the pod's ScheduleAnyway constraints on other pods find emptiest."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first
from spread_scheduler.model.template import Constraint


def topology_spread(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    constraints = state.wishes.constraints_on_others
    return constraint_scores(constraints, state, cluster, fits) if constraints else FULL


def constraint_scores(
    constraints: tuple[Constraint, ...], state: CycleState, cluster: Cluster, fits: Mask
) -> Scores:
    """kube-scheduler's formula."""
    keyed = state.keyed_for(constraints)
    scored = fits & keyed
    if not scored.any():
        return 0.0
    crowding = np.zeros(cluster.nodes.size)
    for constraint in constraints:
        topology = cluster.nodes.topology(constraint.topology_key)
        _, by_domain = state.spread(constraint, keyed)
        domains = np.count_nonzero(topology.holding(scored))
        # The more domains there are to choose from, the more a pod in one weighs.
        crowding += by_domain.take(topology.domains) * np.log(domains + 2) + constraint.max_skew - 1
    low, high = crowding[scored].min(), crowding[scored].max()
    return fewest_first(crowding - low, high) * keyed
