"""The load on the hottest pod of a Service that keeps traffic in its zone.

Every zone with a working node is taken to send the same traffic. It stays with the zone's own
endpoints, however few; a zone that has none sends it to all alike.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from spread_scheduler.manifests.snapshot import Snapshot
from spread_scheduler.model.node import NO_ZONE, ZONE_LABEL
from spread_scheduler.model.pod import LabelSet, Pod
from spread_scheduler.reporting.failure_domains import FailureDomains
from spread_scheduler.reporting.replica_groups import ready_pods
from spread_scheduler.spread.levels import levels_of


class HottestPod(NamedTuple):
    load: float  # as a multiple of the mean
    service: str


def hottest_load(endpoints: Counter[str], zones: int) -> float:
    """`endpoints` is by zone, without the empty ones, and `zones` send traffic."""
    if NO_ZONE in endpoints:  # kube-proxy follows hints only if every endpoint has one
        return 1.0
    return (endpoints.total() / min(endpoints.values()) + zones - len(endpoints)) / zones


class ZoneLocalTraffic:
    def __init__(self, snapshot: Snapshot, domains: FailureDomains) -> None:
        self._services, self._local = snapshot.cluster.services, snapshot.zone_local_services
        self._selecting: dict[LabelSet, list[str]] = {}
        nodes = snapshot.cluster.nodes
        zones = FailureDomains(levels_of((ZONE_LABEL,), nodes)[0], nodes)
        self._sending, self._zones_fail = zones.up - {NO_ZONE}, domains.level.is_zone
        # By Service, its Ready pods by zone; and the same for those in each domain that may fail.
        self._endpoints: dict[str, Counter[str]] = defaultdict(Counter)
        self._lost: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for pod in ready_pods(snapshot, snapshot.pods() if self._local else ()):
            zone, domain = zones.of_node[pod.node_name], domains.of_node[pod.node_name]
            for service in self._of(pod.label_set):
                self._endpoints[service][zone] += 1
                self._lost[service, domain][zone] += 1

    def _of(self, label_set: LabelSet) -> list[str]:
        if label_set not in self._selecting:
            selecting = self._services.of(label_set)
            self._selecting[label_set] = [key for key in selecting if key in self._local]
        return self._selecting[label_set]

    def services_of(self, pods: Iterable[Pod]) -> set[str]:
        return {key for pod in pods for key in self._of(pod.label_set)} if self._local else set()

    def hottest(self, services: Iterable[str], without: str) -> HottestPod | None:
        """Of all these Services, once a domain is lost. None if no endpoint is left."""
        zones = len(self._sending) - (self._zones_fail and without in self._sending)
        loads = (
            HottestPod(round(hottest_load(left, zones), 2), service)
            for service in services
            if (left := self._endpoints[service] - self._lost.get((service, without), Counter()))
        )
        return max(loads, default=None)
