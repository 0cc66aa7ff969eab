"""When to send a request again: after a jittered back-off, and never before Retry-After."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    stop_after_attempt,
    stop_never,
    wait_random_exponential,
)

from spread_scheduler.kube.client import ApiError, NoReply

T = TypeVar("T")

# A mistaken Retry-After must not park a reservation or a watch for hours.
MAX_RETRY_AFTER_SECONDS = 60.0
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
    max_pause: float = 2.0,
) -> T:
    """Calls until it succeeds, fails in a way that `when` rejects, or is out of `attempts`."""
    # Nearly every call succeeds at once, and is spared the cost of setting tenacity up.
    try:
        return await call()
    except Exception as error:
        failures = [error]

    async def again() -> T:
        if failures:
            raise failures.pop()
        return await call()

    back_off = wait_random_exponential(multiplier=0.1, min=0.05, max=max_pause)

    def pause(state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.retry_after if isinstance(error, ApiError) else None
        return min(asked or 0.0, MAX_RETRY_AFTER_SECONDS) + back_off(state)

    return await AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, Exception) and when(error)),
        stop=stop_never if attempts is None else stop_after_attempt(attempts),
        wait=pause,
        sleep=asyncio.sleep,
        reraise=True,
    )(again)


async def persist(call: Callable[[], Awaitable[T]]) -> T:
    """Rides out a short spell of throttling or trouble. The request must be safe to repeat."""
    return await retry(lambda: outwait_throttling(call), when=_is_trouble, attempts=5)


async def outwait_throttling(call: Callable[[], Awaitable[T]]) -> T:
    return await retry(call, when=throttled, attempts=THROTTLED_ATTEMPTS)


def _is_trouble(error: BaseException) -> bool:
    return transient(error) and not throttled(error)
