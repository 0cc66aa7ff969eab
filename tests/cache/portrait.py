"""A cache's state as plain values, by node name, since row numbers depend on its history."""

from tests.cache.inventions import DRIVER, GPU

_RESOURCES = ["cpu", "memory", "pods", GPU]


def portrait(cluster, like):
    """With the counts and ranks that `like` keeps, so that a stale one cannot hide."""
    nodes, load = cluster.nodes, cluster.requested

    def by_name(column):
        return {name: column[row].item() for name, row in nodes.row_of.items()}

    def ranks(owner):
        by_zone = zip(nodes.zones.names, cluster.ranks.lowest_free(*owner), strict=True)
        return dict(by_zone)

    kept_counts, kept_ranks = list(like.counts._counts), list(like.ranks._by_owner)
    return {
        "nodes": dict(nodes.by_name),
        "pending": dict(cluster.pending),
        "placed": dict(cluster.placed),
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
        "ranks": {owner: ranks(owner) for owner in kept_ranks},
        "headroom": by_name(cluster.attachments.headroom(DRIVER)),
    }
