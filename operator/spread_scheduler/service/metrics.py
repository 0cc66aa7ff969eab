"""Prometheus metrics, under kube-scheduler's names where it has them. Every label is bounded.

Anyone may read `registry`, so no label there names a workload or a namespace. Such series go in
`named`.
"""

from collections.abc import Callable, Iterator

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.workload_metrics import WorkloadMetrics

_RESULTS = ("scheduled", "unschedulable", "error")
_MANY_ATTEMPTS = 15


def _doubling(first: float, count: int) -> list[float]:
    return [first * 2**step for step in range(count)]


def _gauge(name: str, about: str, label: str, values: dict[str, int]) -> GaugeMetricFamily:
    family = GaugeMetricFamily(name, about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class Metrics(Collector):
    def __init__(
        self, scheduler: Scheduler, informers: Informers, leads: Callable[[], bool]
    ) -> None:
        self._informers = informers
        self._scheduler = scheduler
        self._name = scheduler.settings.scheduler_name
        self._leads = leads
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        registry.register(self)
        self.workloads = WorkloadMetrics(scheduler, lambda: leads() and informers.synced)
        registry.register(self.workloads.totals)
        self.named = CollectorRegistry()
        self.named.register(self.workloads.named)
        ProcessCollector(registry=registry)

        def counter(name: str, about: str, *labels: str) -> Counter:
            return Counter(name, about, labels, registry=registry)

        def histogram(name: str, about: str, buckets: list[float], *labels: str) -> Histogram:
            return Histogram(name, about, labels, buckets=buckets, registry=registry)

        attempts = counter(
            "scheduler_schedule_attempts", "Attempts, by result.", "result", "profile"
        )
        seconds = histogram(
            "scheduler_scheduling_attempt_duration_seconds",
            "One attempt, its bind included.",
            _doubling(0.001, 15),
            "result",
            "profile",
        )
        self._by_result = {
            result: (attempts.labels(result, self._name), seconds.labels(result, self._name))
            for result in _RESULTS
        }
        self.decision_seconds = histogram(
            "scheduler_scheduling_algorithm_duration_seconds",
            "Filtering and ranking for one attempt.",
            _doubling(0.000125, 18),
        )
        self._attempts_per_pod = histogram(
            "scheduler_pod_scheduling_attempts", "Attempts that a bound pod took.", _doubling(1, 5)
        )
        self._wait_seconds = histogram(
            "scheduler_pod_scheduling_sli_duration_seconds",
            "From a pod's entering the queue to its bind.",
            _doubling(0.01, 20),
            "attempts",
        )
        self._wait_seconds.labels("1")
        self._preemptions = counter("scheduler_preemption_attempts", "Preemptions started.")
        self._victims = histogram(
            "scheduler_preemption_victims", "Victims of one preemption.", _doubling(1, 7)
        )
        self._requests = counter("rest_client_requests", "API requests.", "code", "method")
        self.ranks_repaired = counter("spread_scheduler_ranks_repaired", "Pods given a new rank.")
        self.anti_affinity_relaxed = counter(
            "spread_scheduler_anti_affinity_relaxed", "Pods bound against a required term."
        )
        self.events_dropped = counter("spread_scheduler_events_dropped", "Events not posted.")

    def attempt_ended(self, result: str, duration: float) -> None:
        attempts, seconds = self._by_result[result]
        attempts.inc()
        seconds.observe(duration)

    def pod_scheduled(self, attempts: int, waited: float) -> None:
        self._attempts_per_pod.observe(attempts)
        label = str(attempts) if attempts < _MANY_ATTEMPTS else f"{_MANY_ATTEMPTS}+"
        self._wait_seconds.labels(label).observe(waited)

    def preempting(self, victims: int) -> None:
        self._preemptions.inc()
        self._victims.observe(victims)

    def replied(self, method: str, code: str) -> None:
        self._requests.labels(code, method).inc()

    def collect(self) -> Iterator[GaugeMetricFamily]:
        cluster, states = self._scheduler.cluster, self._scheduler.queue.sizes()
        ours = [p for p in cluster.pending.values() if p.template.scheduler_name == self._name]
        queues = {
            "active": states["active"] + states["woken"],
            "backoff": states["backoff"],
            "unschedulable": states["unschedulable"],
            "gated": sum(pod.gated for pod in ours),
        }
        sizes = {
            "nodes": len(cluster.nodes),
            "pods": len(cluster.placed),
            "assumed_pods": len(cluster.reserved()),
        }
        leads = {self._name: int(self._leads())}
        yield _gauge("scheduler_pending_pods", "Waiting pods.", "queue", queues)
        yield _gauge("scheduler_cache_size", "Objects in the cache.", "type", sizes)
        yield _gauge("leader_election_master_status", "1 on the leader.", "name", leads)
        yield GaugeMetricFamily(
            "spread_scheduler_cache_fresh",
            "1 while the view of nodes and pods is current.",
            self._informers.fresh,
        )
