"""The relay that stands for a network must lose nothing, and must not be quicker than it says."""

import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor

from spread_scheduler.sandbox.ports import LOOPBACK
from tests.benchmarks.network import relayed


def test_bytes_arrive_whole_in_order_and_no_sooner_than_half_the_round_trip(tmp_path):
    sent = random.Random(1).randbytes(2**22)

    def send(connection):
        with connection:
            connection.sendall(sent)

    with (
        socket.create_server((LOOPBACK, 0)) as server,
        relayed(tmp_path, server.getsockname()[1], round_trip_ms=400) as port,
        ThreadPoolExecutor() as threads,
    ):
        started = time.monotonic()
        threads.submit(send, socket.create_connection((LOOPBACK, port)))
        with server.accept()[0] as accepted, accepted.makefile("rb") as incoming:
            first = incoming.read(1)
            assert time.monotonic() - started >= 0.198  # the relay's clock counts milliseconds
            assert first + incoming.read() == sent
