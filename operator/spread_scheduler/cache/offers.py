"""The nodes that could be had: from Karpenter's pools and claims, or like those that have gone."""

import math
from collections.abc import Callable, Container, Iterator, Mapping

from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model.node import Node
from spread_scheduler.model.offers import Offer, another_like

REMEMBERED_SECONDS = 3600.0
_REMEMBERED_A_ZONE = 8


class Offers:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.pools: dict[str, Offer] = {}
        self.claims: dict[str, Offer] = {}
        self.cluster_autoscalers: dict[str, bool] = {}  # by namespace: whether it is scaling up
        self._gone: dict[str, list[tuple[Offer, float]]] = {}  # by zone, each with when it went
        self._on_change = on_change

    def __iter__(self) -> Iterator[Offer]:
        """Over copies, since the webhook's thread asks too."""
        yield from [*self.pools.values(), *self.claims.values()]
        yield from (offer for gone in list(self._gone.values()) for offer, _ in gone)

    def set(self, offers: dict[str, Offer], name: str, offer: Offer | None) -> ClusterEvent:
        """In `pools` or in `claims`."""
        if offers.pop(name, None) != offer:
            self._on_change()
            event = ClusterEvent.NODES
        else:
            event = ClusterEvent.NONE
        if offer is not None:
            offers[name] = offer
        return event

    def last_of(self, zones: Container[str | None]) -> dict[str, Offer]:
        """By zone, a node like the last that went, for each zone that is not among these."""
        return {zone: gone[-1][0] for zone, gone in self._gone.items() if zone not in zones}

    def recall(self, last: Mapping[str, Offer]) -> None:
        """What `last_of` gave in the running scheduler."""
        self._gone |= {zone: [(offer, math.inf)] for zone, offer in last.items()}
        self._on_change()

    def remember(self, node: Node, now: float) -> None:
        """A zone does not end with its last node."""
        if node.zone:
            offer, gone = another_like(node), self._gone.get(node.zone, [])
            others = [each for each in gone if each[0] != offer]
            self._gone[node.zone] = [*others, (offer, now)][-_REMEMBERED_A_ZONE:]
            self._on_change()

    def forget_old(self, now: float) -> None:
        for zone, gone in list(self._gone.items()):
            self._gone[zone] = [each for each in gone if now - each[1] < REMEMBERED_SECONDS]
            if not self._gone[zone]:
                del self._gone[zone]
        self._on_change()
