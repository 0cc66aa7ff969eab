"""Prefers nodes that have the pod's images. A rare image counts less, or it would draw a crowd."""

from spread_scheduler.cache.arrays import Mask, Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.scores import FULL, Scores

_LEAST = 23 * 2**20
_MOST_PER_CONTAINER = 1000 * 2**20


def image_locality(state: CycleState, cluster: Cluster, fits: Mask) -> Scores:
    images = state.template.images
    found = (
        sizes for sizes in map(cluster.nodes.images.weighted_bytes, images) if sizes is not None
    )
    first = next(found, None)
    if first is None:
        return 0.0
    most = _MOST_PER_CONTAINER * len(images)
    present: Numbers = (sum(found, first) / len(cluster.nodes)).clip(_LEAST, most)
    return FULL * (present - _LEAST) / (most - _LEAST)
