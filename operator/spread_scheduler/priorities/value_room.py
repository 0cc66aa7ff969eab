"""Prefers the zones that leave the siblings which wait a way to end even, in the room there is.

Karpenter buys just enough of each kind of node, in zones that it chooses. If spot pods took the
emptiest zone each time, they could fill up the one zone that has an on-demand node.
"""

from collections import Counter
from itertools import product

import numpy as np

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores, fewest_first
from spread_scheduler.model.gate import value_in

_MOST_ZONES, _MOST_WAITING = 6, 1000


def value_room(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    if (by_zone := unevenness_ahead(state, fits)) is None:
        return FULL
    assert state.spread_group.within_values is not None
    return fewest_first(by_zone, by_zone.max()).take(
        state.spread_group.within_values.by_zone.domains
    )


def unevenness_ahead(state: CycleState, fits: Mask) -> Numbers | None:
    """By zone, 0 if the workload can end even once the pod is there, with each pod on the value
    that it was given. None for a pod that was given no value, and past the limits."""
    group = state.spread_group
    if not state.pod.added_preference or group.within_values is None:
        return None
    if group.number_waiting >= _MOST_WAITING:
        return None
    cells, by_value, by_zone = group.within_values
    zones = np.flatnonzero(group.eligible(by_zone).by_domain)
    if (own := group.given_domain(by_value)) is None or not 0 < len(zones) <= _MOST_ZONES:
        return None
    needs = np.zeros(by_value.size)
    for annotation, pods in Counter(pod.added_preference for pod in group.waiting).items():
        if (value := value_in(annotation, by_value.key)) in by_value.values:
            needs[by_value.values.index(value)] += pods
    requests = (each for each in state.template.requests.items() if each[1])
    by_node = np.min([state.free(name) // amount for name, amount in requests], axis=0)
    room = cells.totals(by_node * fits).reshape(-1, by_zone.size)[:, zones]
    held, found = group.totals(by_zone)[zones], np.zeros(by_zone.size)
    for taken, zone in zip(np.eye(len(zones)), zones.tolist(), strict=True):
        left = room.copy()
        left[own] -= taken
        found[zone] = _shortfall(held + taken, needs, left.clip(0))
    return found


def _shortfall(held: Numbers, needs: Numbers, room: Numbers) -> float:
    """Hall's condition: no set of zones is forced to take too many, or unable to get enough.
    `held` is by zone, `needs` by value, and `room` by both."""
    mean = (held.sum() + needs.sum()) / len(held)
    sets = np.array(list(product((0, 1), repeat=len(held))))
    inside = sets @ room.T  # by set and value
    forced = (needs - (room.sum(axis=1) - inside)).clip(0).sum(axis=1)
    available = np.minimum(needs, inside).sum(axis=1)
    too_many = forced - sets @ (np.ceil(mean) - held)
    too_few = sets @ (np.floor(mean) - held) - available
    return float(too_many.clip(0).sum() + too_few.clip(0).sum())
