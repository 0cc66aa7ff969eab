"""Background writes, queued by namespace, so that a namespace waits only for its own."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class WorkQueues(Generic[T]):
    """Calls `work` for each item, in order, with up to `workers` at once for each namespace."""

    def __init__(self, work: Callable[[T], Awaitable[None]], workers: int) -> None:
        self._work = work
        self._workers = workers
        self._queues: dict[str, deque[T]] = {}
        self._working: Counter[str] = Counter()
        self._waiting = 0
        self._to_start: asyncio.Queue[str] = asyncio.Queue()

    def __len__(self) -> int:
        """The items whose work has not begun."""
        return self._waiting

    def add(self, namespace: str, item: T) -> None:
        self._queues.setdefault(namespace, deque()).append(item)
        self._waiting += 1
        if self._working[namespace] < self._workers:
            self._working[namespace] += 1
            self._to_start.put_nowait(namespace)

    def shed(self) -> T:
        """Removes the newest item of the longest queue."""
        self._waiting -= 1
        return max(self._queues.values(), key=len).pop()

    async def run(self) -> None:
        """For ever. An exception in `work` ends it."""
        async with asyncio.TaskGroup() as group:
            while True:
                group.create_task(self._drain(await self._to_start.get()))

    async def join(self) -> None:
        """Until the work on every item has ended."""
        await self._to_start.join()

    async def _drain(self, namespace: str) -> None:
        queue = self._queues[namespace]
        while queue:
            self._waiting -= 1
            await self._work(queue.popleft())
        self._working[namespace] -= 1
        if not self._working[namespace]:
            del self._working[namespace], self._queues[namespace]
        self._to_start.task_done()
