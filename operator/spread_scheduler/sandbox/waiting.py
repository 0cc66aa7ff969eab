"""Waits for a condition."""

import time
from collections.abc import Callable
from typing import TypeVar

from spread_scheduler.sandbox.errors import SandboxError

T = TypeVar("T")


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = 120) -> T:
    """Calls `probe` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise SandboxError(f"waited {timeout:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result
