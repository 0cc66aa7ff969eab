"""The pods that wait for a decision. The caller supplies the time.

A pod is in one of six states. An active pod has never been tried, and a woken one has.

    active, woken  --pop-->                                     in flight
    in flight      --mark_unschedulable-->                      unschedulable
    in flight      --back_off, delay-->                         backoff
    in flight      --defer-->                                   deferred
    unschedulable  --an event that it wakes on, or a minute-->  woken, or backoff if just retried
    backoff        --its time is up-->                          woken
    deferred       --pop_deferred-->                            in flight

Pods go by priority, then active before woken, then age. Two exceptions keep that fair:
- Once a run of woken pods has failed again, active pods go first, whatever their priority.
- A woken pod that has waited long gets one turn in every few.

A pod is deferred when its turn would be costly. Namespaces take turns among those.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.timers import Heap, Timers

WAKE_INTERVAL = 0.25  # between two retries of a pod, so that churn costs a bounded effort
RETRY_ANYWAY = 60.0  # in case a helpful event was not recognised
FIRST_BACKOFF, LONGEST_BACKOFF = 1.0, 10.0
FUTILE_RUN = 16
STARVING_AFTER = 3.0
STARVING_SHARE = 8

State = Literal["active", "woken", "in flight", "unschedulable", "backoff", "deferred"]
Order = tuple[int, str, int]


@dataclass(slots=True)
class Entry:
    uid: str
    namespace: str
    priority: int
    order: Order
    queued_at: float
    state: State = "active"
    attempts: int = 0
    errors: int = 0
    missed: ClusterEvent = ClusterEvent.NONE  # the events while the pod was in flight
    wakes_on: ClusterEvent = ClusterEvent.NONE  # while it is unschedulable
    not_before: float = -math.inf  # when an event may wake it at the earliest


class Queue:
    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._active: Heap[str, Order] = Heap()
        self._woken: Heap[str, Order] = Heap()
        self._woken_at: dict[str, float] = {}  # the longest waiting first
        self._in_flight: dict[str, Entry] = {}
        self._unschedulable: MultiMap[ClusterEvent, str, Entry] = MultiMap()  # by `wakes_on`
        self._backoff: Timers[str] = Timers()
        self._deferred: dict[str, Heap[str, Order]] = {}  # by namespace, the next to go first
        self._owed_a_turn: MultiMap[int, str, Entry] = MultiMap()  # by priority
        self._events = ClusterEvent.NONE
        self._next_sweep = -math.inf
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

    @property
    def has_deferred(self) -> bool:
        return bool(self._deferred)

    def sizes(self) -> Counter[State]:
        """Deferred pods count as active."""
        states = (entry.state for entry in self._entries.values())
        return Counter("active" if state == "deferred" else state for state in states)

    def owed_a_turn(self, above: int) -> Iterator[Entry]:
        """The pods above a priority that have not been tried since the last event that could
        help them, the most important first."""
        by_priority = self._owed_a_turn.by_key
        for priority in sorted((p for p in by_priority if p > above), reverse=True):
            yield from by_priority[priority].values()

    def add(self, pod: Pod, now: float) -> None:
        if pod.uid not in self._entries:
            order = (-pod.priority, pod.created, next(self._arrival))
            entry = self._entries[pod.uid] = Entry(pod.uid, pod.namespace, pod.priority, order, now)
            self._activate(entry)

    def discard(self, uid: str) -> None:
        if entry := self._entries.pop(uid, None):
            self._leave_state(entry)

    def _leave_state(self, entry: Entry) -> None:
        uid = entry.uid
        self._owed_a_turn.discard(entry.priority, uid)
        match entry.state:
            case "active":
                self._active.discard(uid)
            case "woken":
                self._woken.discard(uid)
                del self._woken_at[uid]
            case "in flight":
                self._in_flight.pop(uid, None)
            case "unschedulable":
                self._unschedulable.discard(entry.wakes_on, uid)
            case "backoff":
                self._backoff.discard(uid)
            case "deferred":
                self._deferred[entry.namespace].discard(uid)
                if not self._deferred[entry.namespace]:
                    del self._deferred[entry.namespace]

    def _move(self, entry: Entry, state: State) -> bool:
        """False if the pod has been discarded."""
        if self._entries.get(entry.uid) is not entry:
            return False
        self._leave_state(entry)
        entry.state = state
        return True

    def _owe_a_turn(self, entry: Entry) -> None:
        self._owed_a_turn.add(entry.priority, entry.uid, entry)

    def _activate(self, entry: Entry) -> None:
        self._active.set(entry.uid, entry.order)
        self._owe_a_turn(entry)

    def _wake(self, entry: Entry, now: float) -> None:
        self._move(entry, "woken")
        self._woken.set(entry.uid, entry.order)
        self._woken_at[entry.uid] = now
        self._owe_a_turn(entry)

    # Giving turns.

    def pop(self, now: float) -> Entry | None:
        self._wake_those_due(now)
        entry = self._next(now)
        if entry and entry.state == "woken":
            self._futile += 1  # until `placed` says otherwise
        return entry and self.take(entry)

    def pop_deferred(self, now: float) -> Entry:
        self._wake_those_due(now)
        namespace = next(iter(self._deferred))
        waiting = self._deferred[namespace] = self._deferred.pop(namespace)
        return self.take(self._entries[waiting.first()])

    def take(self, entry: Entry) -> Entry:
        """Gives the pod its turn now."""
        self._move(entry, "in flight")
        entry.missed = ClusterEvent.NONE
        entry.attempts += 1
        self._in_flight[entry.uid] = entry
        return entry

    def _next(self, now: float) -> Entry | None:
        active = self._entries[self._active.first()] if self._active else None
        if not self._woken:
            self._futile = 0
            return active
        longest, since = next(iter(self._woken_at.items()))
        if next(self._turn) % STARVING_SHARE == 0 and now - since >= STARVING_AFTER:
            return self._entries[longest]
        woken = self._entries[self._woken.first()]
        if active and (self._futile >= FUTILE_RUN or active.priority >= woken.priority):
            return active
        return woken

    def _helped(self, events: ClusterEvent) -> Iterator[dict[str, Entry]]:
        return (pods for wakes_on, pods in self._unschedulable.by_key.items() if wakes_on & events)

    def _wake_those_due(self, now: float) -> None:
        events, self._events = self._events, ClusterEvent.NONE
        groups = self._helped(events)
        if now >= self._next_sweep:
            self._next_sweep = now + RETRY_ANYWAY
            groups = iter(self._unschedulable.by_key.values())
        for entry in [entry for group in groups for entry in group.values()]:
            self.delay(entry, entry.not_before)
        while (uid := self._backoff.pop(now)) is not None:
            self._wake(self._entries[uid], now)

    def next_due(self, now: float) -> float:
        """When `pop` may next have a pod, if nothing else happens."""
        if self._active or self._woken or any(self._helped(self._events)):
            return now
        return max(now, min(self._backoff.next_due(), self._next_sweep))

    # What happens meanwhile.

    def on_event(self, event: ClusterEvent) -> None:
        if self._unschedulable:
            self._events |= event
        for entry in self._in_flight.values():
            entry.missed |= event

    def wake(self, uid: str, now: float) -> None:
        entry = self._entries.get(uid)
        if entry and entry.state in ("unschedulable", "backoff"):
            self._wake(entry, now)
        elif entry and entry.state == "in flight":
            entry.missed = ~ClusterEvent.NONE

    # How a turn ends.

    def placed(self, entry: Entry) -> None:
        """The pod has a node. It stays in flight until it is discarded or backs off."""
        self._in_flight.pop(entry.uid, None)
        if entry.attempts > 1:
            self._futile = 0

    def mark_unschedulable(self, entry: Entry, wakes_on: ClusterEvent, now: float) -> None:
        entry.not_before = now + WAKE_INTERVAL if entry.attempts > 1 else now
        if entry.missed & wakes_on:
            self.delay(entry, entry.not_before)
        elif self._move(entry, "unschedulable"):
            entry.wakes_on = wakes_on
            self._unschedulable.add(wakes_on, entry.uid, entry)

    def back_off(self, entry: Entry, now: float) -> None:
        """After an error. Until the time is up, other pods may take the room that it wanted."""
        if self._move(entry, "backoff"):
            self._backoff.set(
                entry.uid, now + backoff(FIRST_BACKOFF, entry.errors, LONGEST_BACKOFF)
            )
            entry.errors += 1

    def delay(self, entry: Entry, until: float) -> None:
        if self._move(entry, "backoff"):
            self._backoff.set(entry.uid, until)
            self._owe_a_turn(entry)

    def put_back(self, entry: Entry, now: float) -> None:
        """The turn does not count, and the pod keeps its place."""
        entry.attempts -= 1
        if entry.attempts:
            self._wake(entry, now)
        else:
            self._move(entry, "active")
            self._activate(entry)

    def defer(self, entry: Entry) -> None:
        """The turn does not count, and the pod waits for `pop_deferred`."""
        entry.attempts -= 1
        self._move(entry, "deferred")
        self._deferred.setdefault(entry.namespace, Heap()).set(entry.uid, entry.order)
        self._owe_a_turn(entry)
