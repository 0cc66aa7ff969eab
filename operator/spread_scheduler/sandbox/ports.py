"""Loopback ports that stay ours while the server on them restarts."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from spread_scheduler.sandbox.errors import SandboxError

LOOPBACK = "127.0.0.1"
# Below the range from which the kernel gives ports to outgoing connections.
_PORTS = range(20_000, 32_000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free TCP port. Holding the UDP port of the same number keeps other sandboxes off it."""
    for port in random.SystemRandom().sample(_PORTS, 100):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            try:
                claim.bind((LOOPBACK, port))
                with socket.socket() as probe:
                    probe.bind((LOOPBACK, port))
            except OSError:
                continue
            yield port
            return
    raise SandboxError(f"no free port on {LOOPBACK}")
