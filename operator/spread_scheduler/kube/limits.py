"""Limits the requests in flight, so that those that hang in one namespace hold up no other.

An admission webhook picks requests by namespace, verb and resource, so those make a request's
*flow*. A flow can always have one request in flight. For more it borrows from a shared number of
seats, which waiting flows get in turn.
"""

import asyncio
from collections import deque

# Together below the 245 seats that the API server gives service accounts by default.
FLOW_SEATS = 64
SHARED_SEATS = 192

Flow = tuple[str, ...]


def flow_of(method: str, path: str, on_behalf_of: str = "") -> Flow:
    """`on_behalf_of` is the namespace that a request for a cluster-wide object counts against."""
    _, namespaced, rest = path.partition("/namespaces/")
    if not namespaced:
        return method, on_behalf_of
    namespace, *resource = rest.split("/")
    return method, namespace, *resource[::2]  # the plural and the subresource, without the name


class Limits:
    def __init__(self) -> None:
        self._in_flight: dict[Flow, int] = {}
        self._total = 0
        self._waiting: dict[Flow, deque[asyncio.Future[None]]] = {}  # the next in turn first

    async def acquire(self, flow: Flow) -> None:
        if flow not in self._waiting and self._has_seat(flow):
            self._seat(flow)
            return
        seated = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(flow, deque()).append(seated)
        try:
            await seated
        except asyncio.CancelledError:
            if not seated.cancelled():
                self.release(flow)
            raise

    def release(self, flow: Flow) -> None:
        self._total -= 1
        self._in_flight[flow] -= 1
        if not self._in_flight[flow]:
            del self._in_flight[flow]
            while flow in self._waiting and self._has_seat(flow):
                self._seat_first_of(flow)
        while self._can_borrow() and (other := next(filter(self._has_seat, self._waiting), None)):
            self._seat_first_of(other)

    def _can_borrow(self) -> bool:
        return self._total - len(self._in_flight) < SHARED_SEATS

    def _has_seat(self, flow: Flow) -> bool:
        seats = self._in_flight.get(flow, 0)
        return seats == 0 or (seats < FLOW_SEATS and self._can_borrow())

    def _seat(self, flow: Flow) -> None:
        self._in_flight[flow] = self._in_flight.get(flow, 0) + 1
        self._total += 1

    def _seat_first_of(self, flow: Flow) -> None:
        waiters = self._waiting.pop(flow)
        seated = waiters.popleft()
        if waiters:
            self._waiting[flow] = waiters
        if not seated.cancelled():
            self._seat(flow)
            seated.set_result(None)
