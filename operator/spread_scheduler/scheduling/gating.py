"""Which pods are gated at admission, and which value of its shares each is then given."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from spread_scheduler.cache.arrays import Numbers
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.gate import Values, value_in
from spread_scheduler.model.node import ZONE_LABEL, canonical
from spread_scheduler.model.offers import Offer
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import Requirement
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.shares import OTHERS, Shares
from spread_scheduler.spread.group import SpreadGroup
from spread_scheduler.spread.ordinals import goes_by_ordinal
from spread_scheduler.spread.turns import turn_of

# Karpenter can choose these even where a NodePool does not mention them.
_ON_EVERY_NODE = (
    "karpenter.sh/capacity-type",
    "node.kubernetes.io/instance-type",
    "kubernetes.io/arch",
    ZONE_LABEL,
)


def gains_by_a_gate(pod: Pod, cluster: Cluster, settings: Settings) -> bool:
    """The webhook asks from its own thread, so this adds nothing to the cache."""
    return any(_worth_telling(SpreadGroup(pod, cluster, settings)))


def _worth_telling(group: SpreadGroup) -> Iterator[Shares]:
    """The shares that leave the pod a choice, and for which a NodePool could buy it a node."""
    pod, template = group.pod, group.pod.template
    if pod.node_name or pod.added_preference or not pod.is_for(group.settings):
        return
    if group.selectors == "none" or group.owner_kind == "DaemonSet":
        return
    if not (group.owner_kind or group.grouped_by):  # it would be the first of its kind
        return
    pools = list(group.cluster.nodes.offers.pools.values())
    suitable = [each for each in pools if each.suits(template.node_affinity, template.tolerations)]
    preferred = (each for _, term in template.preferred_nodes for each in term)
    wished = {canonical(each.key) for each in preferred if isinstance(each, Requirement)}
    for shares in group.shares:
        is_outranked = shares.key in wished and not group.has_own_shares
        anywhere = (
            Offer({shares.key: frozenset([v])}, may_have_any_label=True) for v in shares.values
        )
        choices = sum(each.suits(template.node_affinity, ()) for each in anywhere)
        if choices > 1 and not is_outranked and any(_sells(each, shares) for each in suitable):
            yield shares


def _sells(pool: Offer, shares: Shares) -> bool:
    return shares.key in pool.values or shares.key in _ON_EVERY_NODE


def hand_out(
    pods: list[Pod], cluster: Cluster, settings: Settings, given: Callable[[Pod], str]
) -> list[Values]:
    """For gated pods that are alike. Each takes the next turn, after the siblings that are placed
    and those that wait with a value. `given` is a pod's annotation, be it written yet or not."""
    group = SpreadGroup(pods[0], cluster, settings)
    found: list[dict[Shares, str]] = [{} for _ in pods]
    for shares in _worth_telling(group):
        [level] = group.levels_of((shares,))
        counts = group.totals(level).copy()
        for sibling in group.waiting:
            if (value := value_in(given(sibling), shares.key)) in shares.values:
                counts[shares.values.index(value)] += 1
        closed = ~group.eligible(level).by_domain
        closed[shares.values.index(OTHERS)] = False  # nothing tells which other nodes can be had
        for pod, values in zip(pods, found, strict=True):
            domain = _by_ordinal(pod, group, shares, counts)
            if domain is None or closed[domain]:
                domain = int(np.where(closed, np.inf, level.turns(counts)).argmin())
            counts[domain] += 1
            values[shares] = shares.values[domain]
    return list(found)


def _by_ordinal(pod: Pod, group: SpreadGroup, shares: Shares, counts: Numbers) -> int | None:
    """A StatefulSet's pods can come in any order, so each takes the turn of its ordinal, unless
    that value has all that it is due."""
    owner = pod.label_set.owner
    spec = group.cluster.stateful_sets.get(f"{pod.namespace}/{owner.name}") if owner else None
    if spec is None or not goes_by_ordinal(group):
        return None
    turn = pod.ordinal - spec.ordinals.start
    for domain in range(len(shares.values)):
        count = bisect_left(range(turn), turn, key=partial(turn_of, shares, domain))
        if turn_of(shares, domain, count) == turn:
            is_due = turn_of(shares, domain, int(counts[domain])) < (spec.replicas or 1)
            return domain if is_due else None
    return None
