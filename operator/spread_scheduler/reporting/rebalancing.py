"""Whether rebalancing would even a workload out, and how to put back a pod that a move has left."""

import json
import shlex
from typing import NamedTuple

from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model.detachment import reattaching_patch
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.algorithm import Algorithm
from spread_scheduler.scheduling.rebalancing.planner import plan_moves
from spread_scheduler.scheduling.rebalancing.undo import verified
from spread_scheduler.simulation.rebalancing import why_not_planned
from spread_scheduler.spread.workloads import Workload

MAX_MOVES = 3000  # planned for one report


class Forecast(NamedTuple):
    mends: bool | None  # None if it was not worked out
    moves: int
    why_not: str


class Forecaster:
    """Each workload is planned as if no other moved."""

    def __init__(self, snapshot: Snapshot, settings: Settings) -> None:
        self._snapshot = snapshot
        self._algorithm = Algorithm(snapshot.cluster, settings)
        self._moves_left = MAX_MOVES

    def forecast(self, pods: list[Pod], key: str) -> Forecast:
        if self._moves_left <= 0:
            return Forecast(None, 0, "")
        workload = Workload(pods, self._snapshot.cluster, self._algorithm.settings)
        if why := why_not_planned(workload, self._snapshot):
            return Forecast(False, 0, why)
        moves, after, obstacle = plan_moves(workload, self._algorithm)
        self._moves_left -= len(moves) + 1
        if after.spread(after.level(key)).is_even:
            return Forecast(True, len(moves), "")
        why = obstacle.message if obstacle else f"It makes no move for the sake of {key}."
        return Forecast(False, len(moves), why)


def reattach_commands(snapshot: Snapshot, namespace: str) -> dict[str, str]:
    """By detached pod, in one namespace or in all."""
    commands = {}
    for pod in snapshot.pods():
        origin = verified(pod, snapshot.cluster)
        if origin and not pod.terminating and namespace in ("", pod.namespace):
            patch = json.dumps(reattaching_patch(origin), separators=(",", ":"))
            words = ["kubectl", "patch", "pod", "-n", pod.namespace, pod.name, "-p", patch]
            commands[pod.key] = shlex.join(words)
    return commands
