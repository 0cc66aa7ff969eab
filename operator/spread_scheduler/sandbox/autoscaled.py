"""The demo's first scene: each scheduler in turn, an empty cluster and Karpenter's stand-in."""

from typing import NamedTuple

from spread_scheduler.sandbox import manifests, rollouts
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers.autoscaler import Autoscaling
from spread_scheduler.sandbox.autoscalers.karpenter import KarpenterStandIn
from spread_scheduler.sandbox.autoscalers.machines import Machines
from spread_scheduler.sandbox.autoscalers.state import State
from spread_scheduler.sandbox.autoscalers.supply import Supply, offerings
from spread_scheduler.sandbox.waiting import wait_for

ZONES = "a", "b", "c"
NODE_CPUS = 2
SIZES = {"Deploy 12": 12, "Scale to 6": 6}
_WORKLOAD = "autoscaled"


class Rest(NamedTuple):
    """What a step ends with, once no node is being bought or removed."""

    per_zone: dict[str, int]
    cpus: int


def autoscaling(api: Api) -> Autoscaling:
    supply = Supply(offerings([NODE_CPUS], ZONES))
    return Autoscaling(api, KarpenterStandIn(api), Machines(api), supply)


def play(api: Api, autoscaler: Autoscaling, scheduler_name: str) -> list[Rest]:
    """One result for each of SIZES. No pod and no node is left."""

    def rest_at(replicas: int) -> Rest:
        rollouts.scale(api, _WORKLOAD, replicas)
        return wait_for("the autoscaler to come to rest", at_rest)

    def at_rest() -> Rest | None:
        autoscaler.require_running()
        state = State.read(api)
        counts = dict.fromkeys(ZONES, 0) | rollouts.settle(api, _WORKLOAD)
        is_done = autoscaler.is_done_with(state) and not any(n.is_booting for n in state.nodes)
        return Rest(counts, state.cpus) if is_done and state == State.read(api) else None

    api.create(manifests.deployment(_WORKLOAD, 0, cpu="450m", schedulerName=scheduler_name))
    results = list(map(rest_at, SIZES.values()))
    rest_at(0)
    api.delete("Deployment", _WORKLOAD)
    return results
