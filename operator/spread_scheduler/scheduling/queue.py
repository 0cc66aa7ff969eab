"""The pods that wait for a decision. The caller supplies the time.

A pod is in one of five states. An active pod has never been tried, and a woken one has.

    active, woken  --pop-->                          in flight
    in flight      --mark_unschedulable-->           unschedulable
    in flight      --back_off, delay-->              backoff
    unschedulable  --an event that it wakes on, or a minute-->  woken
    backoff        --its time is up-->                          woken

Pods go by priority, then active before woken, then age. Two exceptions keep that fair:
- Once a run of woken pods has failed again, active pods go first, whatever their priority.
- A woken pod that has waited long gets one turn in every few.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.pod import Pod

WAKE_INTERVAL = 0.25  # events are collected for this long, so that churn costs a bounded effort
RETRY_ANYWAY = 60.0  # in case a helpful event was not recognised
FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 10.0
FUTILE_RUN = 16
STARVING_AFTER = 3.0
STARVING_SHARE = 8

State = Literal["active", "woken", "in flight", "unschedulable", "backoff"]


@dataclass(slots=True)
class Entry:
    uid: str
    order: tuple[int, str, int]
    queued_at: float
    state: State = "active"
    attempts: int = 0
    errors: int = 0
    missed: ClusterEvent = ClusterEvent.NONE  # the events while the pod was in flight


class Queue:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._active: set[str] = set()
        # Heaps keep an item after its pod has moved on; it is dropped when it comes up.
        self._heaps: dict[State, list[tuple[tuple[int, str, int], str]]] = {
            "active": [],
            "woken": [],
        }
        self._woken_at: dict[str, float] = {}  # the longest waiting first
        self._unschedulable: dict[str, ClusterEvent] = {}
        self._backoff: dict[str, float] = {}
        self._in_flight: dict[str, Entry] = {}
        self._events = ClusterEvent.NONE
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
    def active(self) -> int:
        return len(self._active)

    def sizes(self) -> Counter[State]:
        return Counter(entry.state for entry in self._entries.values())

    def add(self, pod: Pod, now: float) -> None:
        if pod.uid not in self._entries:
            order = (-pod.priority, pod.created, next(self._arrival))
            self._entries[pod.uid] = Entry(pod.uid, order, now)
            self._active.add(pod.uid)
            self._push("active", self._entries[pod.uid])

    def discard(self, uid: str) -> None:
        if self._entries.pop(uid, None):
            self._leave_state(uid)

    def _leave_state(self, uid: str) -> None:
        self._active.discard(uid)
        for holder in (self._woken_at, self._unschedulable, self._backoff, self._in_flight):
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
            entry.state, entry.missed = "in flight", ClusterEvent.NONE
            entry.attempts += 1
            self._in_flight[entry.uid] = entry
        return entry

    def _next(self, now: float) -> Entry | None:
        active, woken = self._head("active"), self._head("woken")
        if woken is None:
            self._futile = 0
            return active
        longest, since = next(iter(self._woken_at.items()))
        if next(self._turn) % STARVING_SHARE == 0 and now - since >= STARVING_AFTER:
            return self._entries[longest]
        if active and (self._futile >= FUTILE_RUN or active.order[0] <= woken.order[0]):
            return active
        return woken

    def _due(self, now: float) -> Iterator[str]:
        events, self._events = self._events, ClusterEvent.NONE
        if events or self._backoff:
            self._next_wake = now + WAKE_INTERVAL
        yield from (uid for uid, until in self._backoff.items() if until <= now)
        if now >= self._next_sweep:
            self._next_sweep = now + RETRY_ANYWAY
            yield from self._unschedulable
        elif events:
            yield from (uid for uid, wakes_on in self._unschedulable.items() if wakes_on & events)

    def next_due(self, now: float) -> float:
        """When `pop` may next have a pod, if nothing else happens."""
        if self._active or self._woken_at:
            return now
        sweep = now if self._events or self._backoff else self._next_sweep
        return max(now, self._next_wake, sweep)

    def on_event(self, event: ClusterEvent) -> None:
        self._events |= event
        for entry in self._in_flight.values():
            entry.missed |= event

    def wake(self, uid: str, now: float) -> None:
        entry = self._entries.get(uid)
        if entry and entry.state in ("unschedulable", "backoff"):
            self._leave_state(uid)
            self._woken_at[uid] = now
            self._push("woken", entry)
        elif entry and entry.state == "in flight":
            entry.missed = ~ClusterEvent.NONE

    def placed(self, entry: Entry) -> None:
        """The pod has a node. It stays in flight until it is discarded or backs off."""
        self._in_flight.pop(entry.uid, None)
        if entry.attempts > 1:
            self._futile = 0

    def mark_unschedulable(self, entry: Entry, wakes_on: ClusterEvent, now: float) -> None:
        if entry.missed & wakes_on:
            self.delay(entry, now)
        elif self._entries.get(entry.uid) is entry:
            self._leave_state(entry.uid)
            entry.state, self._unschedulable[entry.uid] = "unschedulable", wakes_on

    def back_off(self, entry: Entry, now: float) -> None:
        self.delay(entry, now + min(FIRST_BACKOFF * 2 ** min(entry.errors, 8), LONGEST_BACKOFF))
        entry.errors += 1

    def delay(self, entry: Entry, until: float) -> None:
        if self._entries.get(entry.uid) is entry:
            self._leave_state(entry.uid)
            entry.state, self._backoff[entry.uid] = "backoff", until
