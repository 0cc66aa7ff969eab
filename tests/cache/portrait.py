"""A cache's state as plain values, by node name, since row numbers depend on its history."""

from spread_scheduler.cache.ranks import FIRST_RANK
from spread_scheduler.spread.levels import levels_of
from tests.cache.inventions import DRIVER, GPU

_RESOURCES = ["cpu", "memory", "pods", GPU]


def portrait(cluster, like):
    """With the counts and ranks that `like` keeps, so that a stale one cannot hide."""
    nodes, load = cluster.nodes, cluster.requested

    def by_name(column):
        return {name: column[row].item() for name, row in nodes.row_of.items()}

    def ranks(owner, scope):
        [level] = levels_of((scope or "no such label",), nodes)
        held = cluster.ranks.held(*owner, scope, level.domains)
        free = {level.name(domain): each.lowest_free for domain, each in held.by_domain.items()}
        ranked = {uid: (rank, nodes.name(row)) for uid, (rank, row) in held.ranked.items()}
        return {name: n for name, n in free.items() if n > FIRST_RANK}, ranked, held.foreign_costs

    kept_counts, kept_ranks = list(like.counts._counts), dict(like.ranks._by_owner)
    return {
        "nodes": dict(nodes.by_name),
        "pending": dict(cluster.pending),
        "placed": dict(cluster.placed),
        "waiting": {uid: dict(cluster.waiting_with(p)) for uid, p in cluster.pending.items()},
        "nominations": dict(cluster.nominations),
        "pods on": {name: {p.uid: p for p in cluster.pods_on(name)} for name in nodes.row_of},
        "allocatable": {name: by_name(nodes.allocatable.read(name)) for name in _RESOURCES},
        "load": {name: by_name(load.total.read(name)) for name in _RESOURCES},
        "load by priority": {
            (priority, name): by_name(load.at(priority, name))
            for priority in load.priorities_below(2**31)
            for name in _RESOURCES
        },
        "counts": {pods: by_name(cluster.count(pods)) for pods in kept_counts},
        "ranks": {owner: ranks(owner, kept.scope) for owner, kept in kept_ranks.items()},
        "headroom": by_name(cluster.attachments.headroom(DRIVER)),
    }
