"""A network with a round-trip time: a program that relays TCP on loopback, and delays each way."""

import asyncio
import sys
from contextlib import contextmanager

import uvloop

from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.waiting import wait_for


@contextmanager
def relayed(folder, port, round_trip_ms):
    """Yields a port that leads to this one."""
    with reserved_port() as entry:
        command = [sys.executable, "-m", __name__, *map(str, (entry, port, round_trip_ms))]
        with Process(command, folder / f"relay-{entry}.log") as relay:
            wait_for("the relay to listen", lambda: relay.require_running() or relay.output())
            yield entry
            relay.require_running()


class _End(asyncio.Protocol):
    """Passes what it gets on to the other end, late. Timers of one length fire in order."""

    def __init__(self, seconds, other=None):
        self._seconds, self.other = seconds, other
        self._later = asyncio.get_running_loop().call_later
        self._transport, self._early = None, []

    def connection_made(self, transport):
        self._transport = transport
        for data in self._early:
            self.deliver(data)

    def data_received(self, data):
        self._later(self._seconds, self.other.deliver, data)

    def connection_lost(self, _error):
        self._later(self._seconds, self.other.deliver, None)

    def deliver(self, data):
        """None closes the connection."""
        if self._transport is None:
            self._early.append(data)
        elif data is None:
            self._transport.close()
        elif not self._transport.is_closing():
            self._transport.write(data)


async def main(entry, port, round_trip_ms):
    loop, one_way = asyncio.get_running_loop(), round_trip_ms / 2000

    async def connect(far):
        try:
            await loop.create_connection(lambda: far, LOOPBACK, port)
        except OSError as error:
            far.connection_lost(error)

    def accept():
        near = _End(one_way)
        near.other = _End(one_way, near)
        group.create_task(connect(near.other))
        return near

    async with asyncio.TaskGroup() as group:
        server = await loop.create_server(accept, LOOPBACK, entry, backlog=1024)
        print("listening", flush=True)
        await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
