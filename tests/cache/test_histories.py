"""Whatever has happened, the cache is a function of the present state alone."""

from unittest.mock import patch

from spread_scheduler.cache import counts
from spread_scheduler.cache.arrays import Columns, Sums
from spread_scheduler.cache.lru import LRUCache
from tests.cache.histories import for_histories, lived
from tests.cache.inventions import DRIVER
from tests.cache.portrait import portrait
from tests.situations import cluster_of, explained


def explanations(world, cluster):
    accounts = []
    for probe in world.probes + world.waiting():
        told = explained(probe, cluster, **world.settings)
        decision = told.chosen, told.decided_by, told.warnings
        accounts.append((told.nodes, decision, told.message, told.nominated, told.victims))
    return accounts


@for_histories(examples=50)
def test_the_cache_equals_one_built_afresh(start, steps):
    with patch.object(counts, "KEPT_COUNTS", 4 if start % 3 == 0 else counts.KEPT_COUNTS):
        world = lived(start, steps)
        fresh = world.afresh()
        assert portrait(world.cluster, like=world.cluster) == portrait(fresh, like=world.cluster)
        assert explanations(world, world.cluster) == explanations(world, fresh)


def contents(holder, path="cluster", seen=None):
    """Whatever a cache's parts hold. Memos are bounded, so they may keep what they like."""
    seen = seen or set()
    seen.add(id(holder))
    for name, part in vars(holder).items():
        if isinstance(part, LRUCache) or id(part) in seen:
            continue
        if isinstance(part, Columns):
            fill = part.read("no such column")
            yield from (f"{path}.{name}[{key}]" for key in part if (part[key] != fill).any())
        elif isinstance(part, Sums):
            yield from (f"{path}.{name}[{key}]" for key in (*part._rare, *part._totals))
            yield from (f"{path}.{name}[{key}]" for key, a in part._arrays.items() if a.any())
        elif isinstance(part, dict | set) and name != "_columns":
            yield from (f"{path}.{name}[{key}]" for key in part)
        elif type(part).__module__.startswith("spread_scheduler.cache"):
            yield from contents(part, f"{path}.{name}", seen)


@for_histories(examples=30)
def test_deleting_everything_leaves_nothing_behind(start, steps):
    world = lived(start, steps)
    cluster = world.cluster
    assert any(contents(cluster))
    for obj in world.dice.sample(list(world.objects.values()), len(world.objects)):
        world.delete(obj)

    assert not any(count.per_node.any() for count in cluster.counts._counts.values())
    cluster.forget_results()
    cluster.attachments.headroom(DRIVER)  # which works out the outdated rows
    assert list(contents(cluster)) == []
    assert len(cluster.nodes._columns) == len(cluster_of().nodes._columns)
    assert len(cluster.nodes._spare_rows) == cluster.nodes.size
