"""Whether a preemption is still called for, in a cluster that has changed since its choice."""

from collections.abc import Iterable

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Unplaceable
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.filtering import run_predicates
from spread_scheduler.scheduling.preemption import Preemption


def revalidate(pod: Pod, preemption: Preemption, cluster: Cluster, settings: Settings) -> bool:
    """The pod fits nowhere, will fit once the victims have gone, and can spare none of them."""
    if preemption.node not in cluster.nodes.by_name:
        return False
    row = cluster.nodes.row_of[preemption.node]
    here = {other.uid: other for other in cluster.pods_on(preemption.node)}
    victims = {victim.uid for victim in preemption.victims} & here.keys()
    # A later preemptor may have joined us on the node, with victims to make its own room.
    leaving = victims | (here.keys() & cluster.victims)

    def fits_without(gone: Iterable[str]) -> Mask:
        with cluster.supposing(gone=[here[uid] for uid in gone]):
            return run_predicates(CycleState(pod, cluster, settings), cluster).fits

    try:
        return (
            not fits_without(()).any()
            and bool(fits_without(leaving)[row])
            and not any(fits_without(victims - {spared})[row] for spared in victims)
        )
    except Unplaceable:
        return False
