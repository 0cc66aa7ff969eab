"""How long each workload and node has been left alone, and how long failed moves must wait."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.backoff import backoff

LONGEST_BACKOFF = 6 * 3600.0
FORGIVEN_AFTER = 24 * 3600.0


def _wait(settle_seconds: float, times: int) -> float:
    return backoff(max(settle_seconds, 1), times, max(LONGEST_BACKOFF, settle_seconds))


@dataclass(slots=True)
class History:
    """Of one workload."""

    changed: float  # when somebody else last changed it
    generations: tuple[int, ...] | None = None  # of its controllers
    failures: int = 0  # moves in a row that were undone
    not_before: float = 0.0
    last_move: float = -math.inf
    relapses: int = 0  # times that somebody else has unbalanced it again after our moves
    told: str = ""  # the cause of the last refusal that its owner was told of

    def note_generations(self, generations: tuple[int, ...], now: float) -> None:
        if self.generations not in (None, generations):
            self.changed = now
        self.generations = generations

    def settles_at(self, settle_seconds: float) -> float:
        relapsed = self.relapses and self.changed > self.last_move
        wait = _wait(settle_seconds, self.relapses) if relapsed else settle_seconds
        return max(self.changed + wait, self.not_before)

    def moved(self, now: float) -> None:
        if self.changed > self.last_move:
            recent = now - self.last_move < FORGIVEN_AFTER
            self.relapses = self.relapses + 1 if recent else 0
        self.last_move, self.failures, self.told = now, 0, ""

    def failed(self, now: float, settle_seconds: float) -> None:
        self.failures += 1
        self.not_before = now + _wait(settle_seconds, self.failures)


class Targets:
    """Which nodes a pod may be moved to."""

    def __init__(self, cluster: Cluster, settle_seconds: float, clock: Callable[[], float]) -> None:
        self._nodes = cluster.nodes
        self._settle_seconds = settle_seconds
        self._clock = clock
        self._changed: dict[str, float] = {}  # only of the nodes that are not yet steady
        # By namespace and node: the moves in a row that failed, and when to try again. One
        # namespace's quota must not keep another's pods from a node.
        self._failed: dict[str, dict[str, tuple[int, float]]] = {}

    def changed(self, name: str) -> None:
        self._changed[name] = self._clock()

    def take_stock(self) -> None:
        """Nodes become steady only here, so that their room is offered to all workloads at once."""
        now = self._clock()
        self._changed = {
            n: at for n, at in self._changed.items() if now - at < self._settle_seconds
        }
        for namespace, failed in list(self._failed.items()):
            for name in [name for name, (_, at) in failed.items() if now - at > FORGIVEN_AFTER]:
                del failed[name]
            if not failed:
                del self._failed[namespace]

    def failed(self, namespace: str, name: str) -> None:
        failed = self._failed.setdefault(namespace, {})
        times = failed.get(name, (0, 0.0))[0] + 1
        # Longer than its workload waits, so that another node has a turn first.
        failed[name] = times, self._clock() + _wait(self._settle_seconds, times + 1)

    def succeeded(self, namespace: str, name: str) -> None:
        self._failed.get(namespace, {}).pop(name, None)

    def steady(self, namespace: str) -> Mask:
        now, row_of = self._clock(), self._nodes.row_of
        resting = [name for name, (_, at) in self._failed.get(namespace, {}).items() if now < at]
        return ~self._nodes.mask_of(row_of[n] for n in (*self._changed, *resting) if n in row_of)
