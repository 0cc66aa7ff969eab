"""Shares the time between ordinary decisions and costly work, such as searches for victims."""

import math

HEAD_START = 0.01  # so that a short search ends before the cluster can change under it
SLOW = 0.1  # a step that takes this long is followed by a pause of the same length


class Turns:
    def __init__(self) -> None:
        self.pause_ends = -math.inf  # before which no costly work is done
        self._ahead = 0.0  # the seconds that costly work has had more than the rest
        self._slow_namespaces: set[str] = set()

    @property
    def is_costly_next(self) -> bool:
        return self._ahead < HEAD_START

    def is_slow(self, namespace: str) -> bool:
        """Whether the last decision for one of its pods was."""
        return namespace in self._slow_namespaces

    def decided(self, namespace: str, seconds: float) -> None:
        if seconds >= SLOW:
            self._slow_namespaces.add(namespace)
        else:
            self._slow_namespaces.discard(namespace)

    def forget(self) -> None:
        self._slow_namespaces.clear()

    def stepped(self, started: float, ended: float, costly: bool) -> None:
        seconds = ended - started
        if seconds >= SLOW:
            # The driver needs this time too: it cannot read a watch or send a bind during a step.
            self.pause_ends = ended + seconds
        else:
            self._ahead = min(max(self._ahead + (seconds if costly else -seconds), 0), SLOW)
