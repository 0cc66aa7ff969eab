"""Holds moves back until the pods that were moved before them have stayed Ready.

A workload may have one move on trial, and one more for each that has passed, so the number doubles
with each round. The same holds for all of a namespace's moves into one domain. A moved pod that
stops being Ready closes both until it has passed anew. No namespace waits for another.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.rebalancing.planner import Move
from spread_scheduler.spread.workloads import Workload, owner_of

REMEMBERED = 3600.0  # for so long a trial counts, for good or ill

Scope = tuple[str, ...]


@dataclass(slots=True)
class _Trial:
    scopes: tuple[Scope, Scope]
    began: float
    ready_since: float | None = None
    has_faltered: bool = False


class Trials:
    def __init__(self, trial_seconds: float, clock: Callable[[], float]) -> None:
        self._seconds = trial_seconds
        self._clock = clock
        self._trials: dict[str, _Trial] = {}  # by the uid of the old pod, and then of the new one
        self._waiting: Counter[Scope] = Counter()  # the trials under way, less those passed
        self._closed: set[Scope] = set()

    def admit(self, move: Move, workload: Workload) -> bool:
        """Whether the move may start. If so, its trial begins."""
        level, row_of = workload.level(move.level), workload.cluster.nodes.row_of
        domain = move.awaits or level.name(level.domains.item(row_of[move.target]))
        scopes = owner_of(move.pod), (workload.namespace, level.key, domain)
        if any(self._waiting[scope] > 0 or scope in self._closed for scope in scopes):
            return False
        if self._seconds:
            self._trials[move.pod.uid] = _Trial(scopes, self._clock())
            self._waiting.update(scopes)
        return True

    def ended(self, move: Move, new: Pod | None) -> None:
        """With the replacement, if it stays, the trial goes on."""
        if trial := self._trials.pop(move.pod.uid, None):
            if new:
                self._trials[new.uid], trial.began = trial, self._clock()
                self._observe(trial, new)
            else:
                self._waiting.subtract(trial.scopes)

    def on_pod(self, uid: str, pod: Pod | None) -> None:
        """Of a pod that is not being moved."""
        if trial := self._trials.get(uid):
            if pod and not pod.terminating:
                self._observe(trial, pod)
            else:
                del self._trials[uid]

    def _observe(self, trial: _Trial, pod: Pod) -> None:
        if not pod.ready:
            trial.ready_since, trial.has_faltered = None, True
            self._closed.update(trial.scopes)
        elif trial.ready_since is None:
            trial.ready_since = self._clock()

    def take_stock(self) -> None:
        """Trials pass only here, so that all workloads are offered the room at once."""
        now = self._clock()
        self._trials = {uid: t for uid, t in self._trials.items() if now < t.began + REMEMBERED}
        self._waiting, self._closed = Counter(), set()
        for trial in self._trials.values():
            if trial.ready_since is not None and now >= trial.ready_since + self._seconds:
                self._waiting.subtract(trial.scopes)
            elif trial.has_faltered:
                self._closed.update(trial.scopes)
            else:
                self._waiting.update(trial.scopes)
