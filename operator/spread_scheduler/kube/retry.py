"""When to send a request again: after a jittered back-off, and never before Retry-After."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from spread_scheduler.kube.client import ApiError, NoReply
from spread_scheduler.model.backoff import backoff

T = TypeVar("T")

# A mistaken Retry-After must not park a reservation or a watch for hours.
MAX_RETRY_AFTER_SECONDS = 60.0
SHORTEST_PAUSE, LONGEST_PAUSE = 0.05, 2.0
THROTTLED_ATTEMPTS = 11  # as client-go


def throttled(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 429


def transient(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status in (401, 429) or error.status >= 500
    return isinstance(error, NoReply)


async def retry(
    call: Callable[[], Awaitable[T]],
    *,
    when: Callable[[BaseException], bool],
    attempts: int | None = None,
) -> T:
    """Calls until it succeeds, fails in a way that `when` rejects, or is out of `attempts`."""
    failures = 0
    while True:
        try:
            return await call()
        except Exception as error:
            failures += 1
            if not when(error) or failures == attempts:
                raise
            asked = error.retry_after if isinstance(error, ApiError) else None
        pause = random.uniform(SHORTEST_PAUSE, backoff(SHORTEST_PAUSE, failures, LONGEST_PAUSE))
        await asyncio.sleep(min(asked or 0.0, MAX_RETRY_AFTER_SECONDS) + pause)


async def persist(call: Callable[[], Awaitable[T]]) -> T:
    """Rides out a short spell of throttling or trouble. The request must be safe to repeat."""
    return await retry(lambda: outwait_throttling(call), when=_is_trouble, attempts=5)


async def outwait_throttling(call: Callable[[], Awaitable[T]]) -> T:
    return await retry(call, when=throttled, attempts=THROTTLED_ATTEMPTS)


def _is_trouble(error: BaseException) -> bool:
    return transient(error) and not throttled(error)
