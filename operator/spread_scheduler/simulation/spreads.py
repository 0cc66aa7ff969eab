"""How each workload lies at one moment of a simulation, with all its revisions taken together."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.controllers import is_pinned
from spread_scheduler.spread.evenness import Eligible, LevelSpread
from spread_scheduler.spread.levels import Level
from spread_scheduler.spread.workloads import Workload


class Spreads(NamedTuple):
    """It stays true of its moment, whatever happens to the cluster later."""

    levels: dict[str, LevelSpread]  # by key, the most important first
    unknown_keys: list[str]
    only_node: str  # that has all of several replicas, if there is one


def spreads_of(
    snapshot: Snapshot, settings: Settings, key: str = "", failed: Collection[str] = ()
) -> dict[Name, Spreads]:
    """`key` is one more level to count on. Failed nodes count as if they were not there."""
    cluster, nodes = snapshot.cluster, snapshot.cluster.nodes
    pods_of = defaultdict(list)
    for pod in cluster.placed.values():
        counts = pod.node_name in nodes.by_name and pod.node_name not in failed
        if counts and pod.label_set.owner and not pod.terminating and not is_pinned(pod):
            pods_of[snapshot.workload_of(pod)].append(pod)
    up = ~nodes.mask_of(nodes.row_of[name] for name in failed)

    def spread(workload: Workload, level: Level) -> LevelSpread:
        if not failed:
            return workload.spread(level)
        about = "eligible and up", level, workload.eligibility
        eligible = nodes.memo(about, partial(_eligible, workload, level, up))
        return LevelSpread(level, eligible, workload.rows)

    found = {}
    for name, pods in pods_of.items():
        workload = Workload(pods, cluster, settings)
        levels = [level for level in workload.levels if level.width]
        levels += [workload.level(key)] if key else []
        together = len(pods) > 1 and len(set(workload.rows)) == 1
        found[name] = Spreads(
            levels={level.key: spread(workload, level) for level in levels},
            unknown_keys=workload.unknown_keys,
            only_node=pods[0].node_name if together else "",
        )
    return found


def _eligible(workload: Workload, level: Level, up: Mask) -> Eligible:
    has_a_node = level.holding(workload.cluster.nodes.present)
    to_be_had = workload.to_be_had(level) & ~has_a_node
    return Eligible(level, level.holding(workload.eligible_nodes(level) & up) | to_be_had)


class BeforeAndAfter(NamedTuple):
    """None where the workload has no running pod."""

    before: Spreads | None
    after: Spreads | None

    @property
    def main_level(self) -> LevelSpread | None:
        """The first level that has two domains at either time."""
        moments = list(filter(None, (self.after, self.before)))
        keys = dict.fromkeys(key for moment in moments for key in moment.levels)
        spreads = [m.levels[key] for key in keys for m in moments if key in m.levels]
        return next((s for s in spreads if s.has_two_domains), next(iter(spreads), None))
