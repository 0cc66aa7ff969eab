"""How far deciding may run ahead of the API server's answers.

A decision goes stale while its write waits, so only a few are made ahead. But a namespace whose
writes hang must not stop the deciding. A write therefore leaves the window once it is slow, and
for as long as that write lasts, no other of its namespace enters.
"""

import time
from collections import Counter
from itertools import islice

SLOW_SECONDS = 0.2


class Window:
    def __init__(self) -> None:
        self._inside: dict[str, tuple[str, float]] = {}  # namespace and time, the oldest first
        self._slow: dict[str, str] = {}  # the namespace, by the pod's uid
        self._slow_in: Counter[str] = Counter()

    def enter(self, uid: str, namespace: str) -> None:
        if namespace in self._slow_in:
            self._count_as_slow(uid, namespace)
        else:
            self._inside[uid] = namespace, time.monotonic()

    def leave(self, uid: str) -> None:
        self._inside.pop(uid, None)
        if (namespace := self._slow.pop(uid, None)) is not None:
            self._slow_in[namespace] -= 1
            if not self._slow_in[namespace]:
                del self._slow_in[namespace]

    def holds_fewer_than(self, size: int) -> bool:
        while len(self._inside) >= size:
            uid, (namespace, since) = next(iter(self._inside.items()))
            if time.monotonic() - since < SLOW_SECONDS:
                return False
            del self._inside[uid]
            self._count_as_slow(uid, namespace)
        return True

    def holds_fewer_recent_than(self, size: int, seconds: float) -> bool:
        """Counts only the writes that entered within that many seconds."""
        earliest = time.monotonic() - seconds
        newest = islice(reversed(self._inside.values()), size)
        return sum(since > earliest for _, since in newest) < size

    def _count_as_slow(self, uid: str, namespace: str) -> None:
        self._slow[uid] = namespace
        self._slow_in[namespace] += 1
