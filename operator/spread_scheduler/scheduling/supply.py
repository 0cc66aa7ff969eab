"""Where an autoscaler would add a node for a pod, and what to change if it would not."""

import numpy as np
from msgspec.structs import replace

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.gate import value_in
from spread_scheduler.model.hints import HARD
from spread_scheduler.model.node import ZONE_LABEL
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Autoscaling, Settings
from spread_scheduler.scheduling.gating import gains_by_a_gate
from spread_scheduler.scheduling.hinting import has_a_zone_constraint, is_due_a_constraint
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.wishes import Wishes


def can_get_a_node(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """Whether an autoscaler is known that may add a node for it, in whichever zone."""
    offers, template = cluster.nodes.offers, pod.template
    pools = offers.pools.values()
    return (
        settings.autoscaling.constraint == "hard"
        or bool(offers.cluster_autoscalers)
        or any(each.suits(template.node_affinity, template.tolerations) for each in pools)
    )


def domains_to_buy_in(pod: Pod, group: SpreadGroup, level: Level) -> Mask:
    """By domain, where a new pod like this member would get a node by being Unschedulable."""
    cluster, settings = group.cluster, group.settings
    if level.shares and value_in(pod.added_preference, level.key) is not None:  # so it was gated
        every = {level.key: frozenset(level.shares.values)}
        pools = cluster.nodes.offers.pools.values()
        return group.offered(level, (replace(p, values=every | dict(p.values)) for p in pools))
    is_due, own = is_due_a_constraint(pod, cluster, settings), has_a_zone_constraint(pod)
    # A new node has none of the pods that it would rather be near.
    is_told = (is_due or own) and not Wishes(group).preferred_terms
    if not (is_told and level.is_zone and not level.shares):
        return np.zeros(level.size, np.bool_)
    is_hard = settings.autoscaling.constraint == "hard" if is_due else own == HARD
    if is_hard and not cluster.nodes.offers.pools and can_get_a_node(pod, cluster, settings):
        return group.eligible(level).by_domain
    return _in_a_pool(group, level)


def _in_a_pool(group: SpreadGroup, zones: Level) -> Mask:
    """By zone. Most NodePools name none, and then offer all."""
    every = {ZONE_LABEL: frozenset(name.rpartition("/")[2] for name in zones.values if name)}
    pools = group.cluster.nodes.offers.pools.values()
    return group.offered(zones, (replace(p, values=every | dict(p.values)) for p in pools))


def advice_on_autoscalers(group: SpreadGroup, level: Level, no_room: Mask) -> str:
    """Sentences for a pod whose short domains have no room; nothing without an autoscaler."""
    pod, cluster, settings = group.pod, group.cluster, group.settings
    if level.shares and no_room.any() and gains_by_a_gate(pod.on(""), cluster, settings):
        return (
            "Karpenter was not told which kind of node to buy for the pod. The webhook sees to "
            "that, if admissionWebhook.gates is on and the API server reaches it."
        )
    if not (level.is_zone and no_room.any() and pod.is_for(settings)) or level.shares:
        return ""
    has_karpenter = bool((_in_a_pool(group, level) & no_room).any())
    if not (has_karpenter or cluster.nodes.offers.cluster_autoscalers):
        return ""
    constraint, setting = has_a_zone_constraint(pod), settings.autoscaling.constraint
    is_ours = is_due_a_constraint(pod, cluster, replace(settings, autoscaling=Autoscaling()))
    if not (is_ours or constraint):
        return ""
    fix = "set autoscaling.constraint to hard" if is_ours else f"make its constraint {HARD}"
    if not has_karpenter and (setting != "hard" if is_ours else constraint != HARD):
        return f"cluster-autoscaler keeps zones even only for a {HARD} constraint: {fix}."
    if not constraint and setting == "none":
        return "Karpenter is not told to keep zones even: set autoscaling.constraint to soft."
    if is_ours and not (constraint == HARD or (constraint and has_karpenter)):
        return (
            "The pod lacks the zone constraint that the autoscaler reads. The webhook gives it to "
            "new pods, if admissionWebhook.enabled is set and the API server reaches it."
        )
    words = "An autoscaler adds a node only for a pod that waits"
    words += "." if settings.rebalance.enabled else "; with rebalance.enabled, a move starts one."
    if has_karpenter and constraint != HARD:
        words += f" If Karpenter runs with --preference-policy=Ignore, {fix}."
    return words
