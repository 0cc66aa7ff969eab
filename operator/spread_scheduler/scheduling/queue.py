"""The pods that wait for a decision. The caller supplies the time.

A pod is in one of four states:

    untried  --pop-->  out  --park-->     parked   --a helpful change, or time-->  woken
                            --back_off--> delayed  --its back-off ends---------->  woken
    woken    --pop-->  out

Pods go by priority, then untried before woken, then age. Two exceptions keep that fair:
- Once a run of woken pods has failed again, untried pods go first, whatever their priority.
- A woken pod that has waited long gets one turn in every few.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from spread_scheduler.cache.cluster import Change
from spread_scheduler.model.pod import Pod

WAKE_INTERVAL = 0.25  # changes are collected for this long, so that churn costs a bounded effort
RETRY_ANYWAY = 60.0  # in case a helpful change was not recognised
FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 10.0
FUTILE_RUN = 16
STARVING_AFTER = 3.0
STARVING_SHARE = 8

State = Literal["untried", "woken", "out", "parked", "delayed"]


@dataclass(slots=True)
class Entry:
    uid: str
    order: tuple[int, str, int]
    queued_at: float
    state: State = "untried"
    attempts: int = 0
    errors: int = 0
    missed: Change = Change.NONE  # what changed while the pod was out


class Queue:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._untried: set[str] = set()
        # Heaps keep an item after its pod has moved on; it is dropped when it comes up.
        self._heaps: dict[State, list[tuple[tuple[int, str, int], str]]] = {
            "untried": [],
            "woken": [],
        }
        self._woken_at: dict[str, float] = {}  # the longest waiting first
        self._parked: dict[str, Change] = {}
        self._delayed: dict[str, float] = {}
        self._out: dict[str, Entry] = {}
        self._changes = Change.NONE
        self._next_wake = 0.0
        self._next_sweep = 0.0
        self._futile = 0
        self._turn = count(1)
        self._arrival = count()

    def __contains__(self, uid: str) -> bool:
        return uid in self._entries

    def __len__(self) -> int:
        return len(self._entries)

    @property
    def untried(self) -> int:
        return len(self._untried)

    def sizes(self) -> Counter[State]:
        return Counter(entry.state for entry in self._entries.values())

    def add(self, pod: Pod, now: float) -> None:
        if pod.uid not in self._entries:
            order = (-pod.priority, pod.created, next(self._arrival))
            self._entries[pod.uid] = Entry(pod.uid, order, now)
            self._untried.add(pod.uid)
            self._push("untried", self._entries[pod.uid])

    def discard(self, uid: str) -> None:
        if self._entries.pop(uid, None):
            self._leave_state(uid)

    def _leave_state(self, uid: str) -> None:
        self._untried.discard(uid)
        for holder in (self._woken_at, self._parked, self._delayed, self._out):
            holder.pop(uid, None)

    def _push(self, state: State, entry: Entry) -> None:
        entry.state = state
        heap = self._heaps[state]
        heapq.heappush(heap, (entry.order, entry.uid))
        if len(heap) > 2 * len(self._entries) + 64:  # a standby never pops
            heap[:] = sorted((e.order, e.uid) for e in self._entries.values() if e.state == state)

    def _head(self, state: State) -> Entry | None:
        heap = self._heaps[state]
        while heap:
            entry = self._entries.get(heap[0][1])
            if entry and entry.state == state:
                return entry
            heapq.heappop(heap)
        return None

    def pop(self, now: float) -> Entry | None:
        if now >= self._next_wake:
            for uid in list(self._due(now)):
                self.wake(uid, now)
        entry = self._next(now)
        if entry:
            if entry.state == "woken":
                self._futile += 1  # until `placed` says otherwise
            self._leave_state(entry.uid)
            entry.state, entry.missed = "out", Change.NONE
            entry.attempts += 1
            self._out[entry.uid] = entry
        return entry

    def _next(self, now: float) -> Entry | None:
        untried, woken = self._head("untried"), self._head("woken")
        if woken is None:
            self._futile = 0
            return untried
        longest, since = next(iter(self._woken_at.items()))
        if next(self._turn) % STARVING_SHARE == 0 and now - since >= STARVING_AFTER:
            return self._entries[longest]
        if untried and (self._futile >= FUTILE_RUN or untried.order[0] <= woken.order[0]):
            return untried
        return woken

    def _due(self, now: float) -> Iterator[str]:
        changes, self._changes = self._changes, Change.NONE
        if changes or self._delayed:
            self._next_wake = now + WAKE_INTERVAL
        yield from (uid for uid, until in self._delayed.items() if until <= now)
        if now >= self._next_sweep:
            self._next_sweep = now + RETRY_ANYWAY
            yield from self._parked
        elif changes:
            yield from (uid for uid, helped_by in self._parked.items() if helped_by & changes)

    def next_due(self, now: float) -> float:
        """When `pop` may have a pod although nothing else has happened."""
        sweep = now if self._changes or self._delayed else self._next_sweep
        return max(now, self._next_wake, sweep)

    def notice(self, change: Change) -> None:
        self._changes |= change
        for entry in self._out.values():
            entry.missed |= change

    def wake(self, uid: str, now: float) -> None:
        entry = self._entries.get(uid)
        if entry and entry.state in ("parked", "delayed"):
            self._leave_state(uid)
            self._woken_at[uid] = now
            self._push("woken", entry)
        elif entry and entry.state == "out":
            entry.missed = ~Change.NONE

    def placed(self, entry: Entry) -> None:
        """The pod has a node. It stays out until it is discarded or backs off."""
        self._out.pop(entry.uid, None)
        if entry.attempts > 1:
            self._futile = 0

    def park(self, entry: Entry, helped_by: Change, now: float) -> None:
        if entry.missed & helped_by:
            self.delay(entry, now)
        elif self._entries.get(entry.uid) is entry:
            self._leave_state(entry.uid)
            entry.state, self._parked[entry.uid] = "parked", helped_by

    def back_off(self, entry: Entry, now: float) -> None:
        self.delay(entry, now + min(FIRST_BACKOFF * 2 ** min(entry.errors, 8), LONGEST_BACKOFF))
        entry.errors += 1

    def delay(self, entry: Entry, until: float) -> None:
        if self._entries.get(entry.uid) is entry:
            self._leave_state(entry.uid)
            entry.state, self._delayed[entry.uid] = "delayed", until
