"""Keeps time for the pods that have room and wait for a node: see `waiting`."""

import math

from spread_scheduler.scheduling.timers import Timers


class Patience:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends: dict[str, float] = {}  # by the pod's uid; a pod waits only once
        self.timers: Timers[str] = Timers()

    def lasts(self, uid: str, now: float) -> bool:
        """Whether the pod may go on waiting. Its time runs from the first call."""
        if uid not in self._ends:
            self._ends[uid] = now + self._seconds
            self.timers.set(uid, self._ends[uid])
        return now < self._ends[uid]

    def end(self, uid: str) -> None:
        self.forget(uid)
        self._ends[uid] = -math.inf

    def forget(self, uid: str) -> None:
        if self._ends.pop(uid, None) is not None:
            self.timers.discard(uid)
