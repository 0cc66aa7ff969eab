"""What a pod's owner should hear about a decision, with advice where there is one."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.node import NO_ZONE
from spread_scheduler.model.pod import ANTI_AFFINITY_TERMS
from spread_scheduler.scheduling.filtering import FilterResult, listed


class PodWarning(NamedTuple):
    reason: str  # of the Warning event
    note: str


def bad_annotations(state: CycleState) -> list[PodWarning]:
    return [PodWarning("InvalidAnnotation", complaint) for complaint in state.complaints]


def about_placement(
    state: CycleState, cluster: Cluster, filtered: FilterResult, row: int
) -> Iterator[PodWarning]:
    if state.uses_all_terms and state.breaks_a_term[row]:
        yield PodWarning(
            "AntiAffinityRelaxed",
            f"Placed on {cluster.nodes.name(row)}, which breaks some but not all of the pod's "
            "required anti-affinity terms; kube-scheduler would have refused it. To keep such a "
            f"pod Pending instead, annotate it with {ANTI_AFFINITY_TERMS}: any",
        )
    if note := _short_zones(state, cluster, filtered, row):
        yield PodWarning("UnevenSpread", note)


def _short_zones(state: CycleState, cluster: Cluster, filtered: FilterResult, row: int) -> str:
    by_zone, zones = state.siblings_by_zone, cluster.nodes.zones
    if by_zone is None:
        return ""
    chosen = zones.domains[row]
    usable = cluster.nodes.open_zones(state.template.node_affinity, state.template.tolerations)
    short = usable & (by_zone < by_zone[chosen])
    if not short.any():
        return ""
    parts = [
        f"{zones.names[zone] or NO_ZONE} has {by_zone[zone]:.0f} and no node that fits: "
        + listed(filtered.reasons(zones.domains == zone))
        for zone in np.flatnonzero(short & ~zones.holding(filtered.fits))
    ]
    here = f"{zones.names[chosen] or NO_ZONE} now has {by_zone[chosen] + 1:.0f} replicas"
    return f"Zone {here}, while zone {'; zone '.join(sorted(parts))}." if parts else ""
