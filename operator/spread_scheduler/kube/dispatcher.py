"""Makes the scheduler's writes, so that no namespace and no kind of write holds up another.

An admission webhook picks requests by namespace and resource, so the writes of one kind in one
namespace queue in a *lane* of their own. A write starts when three rules allow it:

- Each kind has a *window* of writes in flight, for which its lanes take turns. A write leaves the
  window once it is slow. Its lane's others stay outside too, until none is slow and one was quick.
- A lane has only so many in flight, slow or not.
- A lane can always have one. For more it borrows from seats that all kinds share. A freed seat goes
  to the most important kind, and the least important ones leave some of them alone.

An event costs the API server about as much as a bind, and no pod waits for one. So during a backlog
of binds the events' window is narrow. Once they are far behind, both have the events' full window,
so that they fall no further.
"""

import asyncio
import math
from collections import OrderedDict, deque
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from enum import Enum
from typing import TypeVar

from spread_scheduler.kube.clock import now

T = TypeVar("T")
Task = asyncio.Task[None]
Work = Callable[[], Awaitable[None]]

SLOW_SECONDS = 0.2
SHARED_SEATS = 192  # below the 245 that the API server gives service accounts by default
NARROW_WINDOW, FAR_BEHIND = 8, 5_000  # events in flight, and waiting


class Write(Enum):
    """The kinds, the most important first: a name, the window, a lane's limit, the shared seats."""

    REVOCATION = "revocation", 64, 32, SHARED_SEATS
    BIND = "bind", 64, 64, SHARED_SEATS
    GATE = "gate", 32, 32, SHARED_SEATS
    VOLUME = "volume", 32, 64, SHARED_SEATS
    PREEMPTION = "preemption", 16, 64, SHARED_SEATS
    DELETION = "deletion", 64, 64, SHARED_SEATS
    MOVE = "move", 32, 16, SHARED_SEATS
    RANK = "rank", 16, 8, SHARED_SEATS * 2 // 3
    CONDITION = "condition", 8, 4, SHARED_SEATS * 2 // 3
    EVENT = "event", 32, 32, SHARED_SEATS // 2

    def __init__(self, _name: str, window: int, in_a_lane: int, shared_seats: int) -> None:
        self.window = window
        self.in_a_lane = in_a_lane
        self.shared_seats = shared_seats


@dataclass(slots=True)
class _Lane:
    namespace: str
    waiting: deque[Work] = field(default_factory=deque)
    in_flight: int = 0
    slow: set[Task] = field(default_factory=set)
    last_was_slow: bool = False  # of those that have ended

    @property
    def is_slow(self) -> bool:
        return bool(self.slow) or self.last_was_slow


@dataclass(slots=True)
class _Queue:
    """The writes of one kind."""

    kind: Write
    lanes: dict[str, _Lane] = field(default_factory=dict)
    window: set[Task] = field(default_factory=set)
    waiting: int = 0
    # The lanes that wait for their first seat, and for a shared one. The next in turn is first.
    unseated: OrderedDict[str, _Lane] = field(default_factory=OrderedDict)
    borrowing: OrderedDict[str, _Lane] = field(default_factory=OrderedDict)

    def line_up(self, lane: _Lane) -> None:
        """To be called after each change of the lane. It keeps its place in a line."""
        line = self.borrowing if lane.in_flight else self.unseated
        other = self.unseated if lane.in_flight else self.borrowing
        other.pop(lane.namespace, None)
        if lane.waiting and lane.in_flight < self.kind.in_a_lane:
            line[lane.namespace] = lane
        else:
            line.pop(lane.namespace, None)
        if not (lane.waiting or lane.in_flight):
            del self.lanes[lane.namespace]


class Dispatcher:
    def __init__(self, spawn: Callable[[Coroutine[None, None, None]], Task]) -> None:
        """Each write runs in a task from `spawn`, whose owner hears of errors and may cancel it."""
        self.on_progress: Callable[[], None] = lambda: None  # a write has ended, or become slow
        self._spawn = spawn
        self._queues = {kind: _Queue(kind) for kind in Write}
        self._borrowed = 0
        self._backlog_until = -math.inf

    def submit(self, kind: Write, namespace: str, work: Work) -> None:
        """`work` is called when its turn has come, so it can write what is true by then."""
        queue = self._queues[kind]
        if namespace not in queue.lanes:
            queue.lanes[namespace] = _Lane(namespace)
        lane = queue.lanes[namespace]
        lane.waiting.append(work)
        queue.waiting += 1
        queue.line_up(lane)
        self._start_what_may(queue)

    async def call(self, kind: Write, namespace: str, work: Callable[[], Awaitable[T]]) -> T:
        """As `submit`, but the result or the exception is the caller's."""
        started: asyncio.Future[asyncio.Future[T]] = asyncio.Future()

        async def start() -> None:
            if not started.cancelled():
                started.set_result(asyncio.ensure_future(work()))
                await asyncio.wait([started.result()])

        self.submit(kind, namespace, start)
        return await (await started)

    def shed(self, kind: Write, beyond: int) -> Work | None:
        """If more writes than that wait, removes the newest of the longest lane."""
        queue = self._queues[kind]
        if queue.waiting <= beyond:
            return None
        lane = max(queue.lanes.values(), key=lambda lane: len(lane.waiting))
        work = lane.waiting.pop()
        queue.waiting -= 1
        queue.line_up(lane)
        return work

    def is_done_with(self, *kinds: Write) -> bool:
        return not any(self._queues[kind].lanes for kind in kinds)

    def in_window(self, kind: Write) -> int:
        return len(self._queues[kind].window)

    def is_slow(self, kind: Write, namespace: str) -> bool:
        lane = self._queues[kind].lanes.get(namespace)
        return lane is not None and lane.is_slow

    def window(self, kind: Write) -> int:
        """Its size at present."""
        if self._queues[Write.EVENT].waiting >= FAR_BEHIND:
            return Write.EVENT.window if kind is Write.BIND else kind.window
        gives_way = kind is Write.EVENT and now() < self._backlog_until
        return NARROW_WINDOW if gives_way else kind.window

    def _start_what_may(self, *queues: _Queue) -> None:
        for queue in queues:
            while queue.waiting and len(queue.window) < self.window(queue.kind):
                may_borrow = self._borrowed < queue.kind.shared_seats
                line = queue.unseated or (queue.borrowing if may_borrow else None)
                if not line:
                    break
                self._start_next(queue, line.popitem(last=False)[1])

    def _start_next(self, queue: _Queue, lane: _Lane) -> None:
        task = self._spawn(self._make(queue, lane, lane.waiting.popleft()))
        queue.waiting -= 1
        self._borrowed += lane.in_flight > 0
        lane.in_flight += 1
        queue.line_up(lane)
        if not lane.is_slow:
            queue.window.add(task)
        if queue.kind is Write.BIND and len(queue.window) > queue.kind.window / 2:
            self._backlog_until = now() + SLOW_SECONDS

    async def _make(self, queue: _Queue, lane: _Lane, work: Work) -> None:
        task = asyncio.current_task()
        assert task is not None
        timer = task.get_loop().call_later(SLOW_SECONDS, self._leave_window, queue, lane, task)
        try:
            await work()
        finally:
            timer.cancel()
            if not task.cancelling():  # which it is only when the process stops
                self._end(queue, lane, task)

    def _end(self, queue: _Queue, lane: _Lane, task: Task) -> None:
        queue.window.discard(task)
        lane.last_was_slow = task in lane.slow
        lane.slow.discard(task)
        lane.in_flight -= 1
        self._borrowed -= lane.in_flight > 0
        queue.line_up(lane)
        self._start_what_may(*self._queues.values())
        self.on_progress()

    def _leave_window(self, queue: _Queue, lane: _Lane, task: Task) -> None:
        lane.slow.add(task)
        if task in queue.window:
            queue.window.remove(task)
            self._start_what_may(queue)
            self.on_progress()
