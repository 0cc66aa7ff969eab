"""uvloop, with a clock that the lease and the metrics can rely on."""

import time

import uvloop

_CLOCK = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class EventLoop(uvloop.Loop):
    def time(self) -> float:
        """uvloop's own counts whole milliseconds, more than a decision takes. It also stands still
        while the machine is suspended, in which time another replica can take the lease."""
        return time.clock_gettime(_CLOCK)
