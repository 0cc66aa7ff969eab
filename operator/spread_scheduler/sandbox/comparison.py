"""The demo's story: one Deployment under each scheduler, on the same nodes, through the same steps.

Each lives in a namespace named after its scheduler. Every figure is read back from the API server.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import partial

from spread_scheduler.sandbox import drains, manifests, rollouts
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.control_plane import ControlPlane
from spread_scheduler.sandbox.waiting import wait_for

NODES_PER_ZONE = {"a": 3, "b": 5, "c": 7}
SCHEDULER_NAMES = {
    "kube-scheduler": "default-scheduler",
    "spread-scheduler": manifests.SCHEDULER_NAME,
}
WORKLOAD = "web"
REPLICAS = 30
FEWER_REPLICAS = 12
NEEDED_REPLICAS = 8
OVERSIZED_POD = "too-big"
LOST_ZONE = "c"
DRAINED_ZONE = "a"
SETTINGS = {"rebalance": {"enabled": True, "drains": True, "settleSeconds": 2, "trialSeconds": 0}}

PerScheduler = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Step:
    title: str
    start: Callable[[Api, str], object]
    lost_zone: str = ""

    def run(self, api: Api) -> PerScheduler:
        """The replicas afterwards in each zone that is up, by scheduler."""
        for scheduler in SCHEDULER_NAMES:
            self.start(api, scheduler)
        result = {name: rollouts.settle(api, WORKLOAD, name) for name in SCHEDULER_NAMES}
        for counts in result.values():
            counts.pop(self.lost_zone, None)
        return result


@dataclass(frozen=True)
class EventSummary:
    scheduler: str
    type: str
    reason: str
    count: int
    latest_note: str


def create_cluster(api: Api) -> None:
    namespaces = [manifests.manifest("Namespace", scheduler) for scheduler in SCHEDULER_NAMES]
    api.create(manifests.zones(NODES_PER_ZONE), namespaces)


def drain_a_zone(plane: ControlPlane) -> dict[str, int]:
    """The fewest Ready pods meanwhile, by scheduler. The zone is uncordoned afterwards."""
    api = plane.api
    nodes = _nodes_in(api, DRAINED_ZONE)

    def counting(namespace: str) -> AbstractContextManager[drains.ReadyPods]:
        return drains.counting_ready_pods(api, lambda pod: pod.namespace == namespace)

    with ExitStack() as watches:
        ready = {name: watches.enter_context(counting(name)) for name in SCHEDULER_NAMES}
        drains.drain_at_once(plane, nodes)
        for scheduler in SCHEDULER_NAMES:
            rollouts.settle(api, WORKLOAD, scheduler)
    drains.cordon(api, nodes, cordoned=False)
    _await_rebalancing(api)
    return {scheduler: each.lowest for scheduler, each in ready.items()}


def submit_oversized_pods(api: Api) -> None:
    for scheduler, name in SCHEDULER_NAMES.items():
        api.create(manifests.pod(OVERSIZED_POD, namespace=scheduler, cpu="64", schedulerName=name))
        refusals = partial(api.list, "Event", scheduler, fields=f"regarding.name={OVERSIZED_POD}")
        wait_for(f"{scheduler} to refuse a pod", refusals)


def create_budgets(api: Api) -> None:
    spec = {"selector": {"matchLabels": {"app": WORKLOAD}}, "minAvailable": NEEDED_REPLICAS}
    for scheduler in SCHEDULER_NAMES:
        api.create(manifests.manifest("PodDisruptionBudget", WORKLOAD, scheduler, spec=spec))


def summarize_events(api: Api) -> list[EventSummary]:
    summaries = []
    for scheduler, name in SCHEDULER_NAMES.items():
        events = api.list("Event", scheduler, fields=f"reportingController={name}")
        events.sort(key=lambda event: event["eventTime"])
        for reason, latest in {event["reason"]: event for event in events}.items():
            count = sum(event["reason"] == reason for event in events)
            summaries.append(EventSummary(scheduler, latest["type"], reason, count, latest["note"]))
    return summaries


def _deploy(api: Api, scheduler: str) -> None:
    api.create(
        manifests.service(WORKLOAD, namespace=scheduler),
        manifests.deployment(
            WORKLOAD,
            REPLICAS,
            namespace=scheduler,
            cpu="100m",
            memory="128Mi",
            schedulerName=SCHEDULER_NAMES[scheduler],
        ),
    )


def _roll_out(api: Api, scheduler: str, version: int) -> None:
    rollouts.roll_out(api, WORKLOAD, version, scheduler)


def _scale_down(api: Api, scheduler: str) -> None:
    rollouts.scale(api, WORKLOAD, FEWER_REPLICAS, scheduler)


def _lose_zone(api: Api, scheduler: str) -> None:
    """Does what the node controllers would, without their five minutes of patience."""
    lost = _taint_zone(api, [{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
    for pod in api.list("Pod", scheduler):
        if pod["spec"].get("nodeName") in lost:
            api.delete("Pod", pod["metadata"]["name"], scheduler)


def _restore_zone(api: Api, scheduler: str) -> None:
    _taint_zone(api, [])
    if SCHEDULER_NAMES[scheduler] == manifests.SCHEDULER_NAME:  # the other never moves a pod
        _await_rebalancing(api)


def _await_rebalancing(api: Api) -> None:
    def has_healed() -> bool:
        return rollouts.skew(rollouts.settle(api, WORKLOAD, "spread-scheduler")) <= 1

    wait_for("the Deployment to be rebalanced", has_healed)


def _nodes_in(api: Api, zone: str) -> list[str]:
    nodes = api.list("Node", labels=f"{manifests.ZONE}={zone}")
    return [node["metadata"]["name"] for node in nodes]


def _taint_zone(api: Api, taints: list[Object]) -> list[str]:
    names = _nodes_in(api, LOST_ZONE)
    for name in names:
        api.patch("Node", name, {"spec": {"taints": taints}})
    return names


STEPS = (
    Step(f"Deploy {REPLICAS}", _deploy),
    Step("Roll out v2", partial(_roll_out, version=2)),
    Step("Roll out v3", partial(_roll_out, version=3)),
    Step(f"Scale to {FEWER_REPLICAS}", _scale_down),
    Step(f"Lose zone {LOST_ZONE}", _lose_zone, LOST_ZONE),
    Step("It returns", _restore_zone),
)
