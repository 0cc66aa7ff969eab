"""Where an autoscaler would add a node for a pod, and what to change if it would not."""

import numpy as np

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.hints import HARD
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.hinting import has_a_zone_constraint, is_due_a_constraint
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.wishes import Wishes


def domains_to_buy_in(pod: Pod, group: SpreadGroup, level: Level) -> Mask:
    """By domain, where a new pod like this member would get a node by being Unschedulable."""
    cluster, settings = group.cluster, group.settings
    is_due = is_due_a_constraint(pod, cluster, settings)
    # A new node has none of the pods that it would rather be near.
    is_told = (is_due or has_a_zone_constraint(pod)) and not Wishes(group).preferred_terms
    if not (is_told and level.is_zone and not level.shares):
        return np.zeros(level.size, np.bool_)
    if settings.autoscaling.constraint == "hard" and (is_due or has_a_zone_constraint(pod) == HARD):
        return group.eligible(level).by_domain
    return group.offered(level, cluster.nodes.offers.pools.values())


def can_get_a_node(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether an autoscaler is known that may add a node for it, in whichever zone."""
    offers, template = cluster.nodes.offers, pod.template
    return (
        settings.autoscaling.constraint == "hard"
        or bool(offers.cluster_autoscalers)
        or any(
            each.suits(template.node_affinity, template.tolerations)
            for each in offers.pools.values()
        )
    )
