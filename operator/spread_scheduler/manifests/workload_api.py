"""What making a pod depends on, beyond what placing it does: controllers and admission."""

from dataclasses import replace
from typing import Any

from msgspec import field

from spread_scheduler.model import api
from spread_scheduler.model.kinds import FOR_REBALANCING, KIND_NAMED, Kind


def share(amount: int | str, of: int, round_up: bool) -> int:
    """A number, or a percentage of `of`."""
    if isinstance(amount, int):
        return amount
    return (int(amount.removesuffix("%")) * of + 99 * round_up) // 100


class ControllerSpec(api.RolloutSpec):
    """The fields of every kind of controller. Templates stay whole, to tell when one changes."""

    selector: dict[str, Any] | None = None  # a ReplicationController's has only labels
    replicas: int | None = None  # a manifest may leave it to an autoscaler
    template: dict[str, Any] = field(default_factory=dict)
    volume_claim_templates: tuple[dict[str, Any], ...] = ()
    parallelism: int = 1
    completions: int | None = None
    suspend: bool = False


class Controller(api.Object):
    spec: ControllerSpec = ControllerSpec()
    status: api.ControllerStatus = api.ControllerStatus()


class Deployment(Controller):
    pass


class ReplicaSet(Controller):
    pass


class ReplicationController(Controller):
    pass


class StatefulSet(Controller):
    pass


class DaemonSet(Controller):
    pass


class Job(Controller):
    pass


class PriorityClass(api.Object):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = "PreemptLowerPriority"


class Overhead(api.Wire):
    pod_fixed: api.ResourceList = field(default_factory=dict)


class RuntimeScheduling(api.Wire):
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: tuple[api.Toleration, ...] = ()


class RuntimeClass(api.Object):
    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()


class Limit(api.Wire):
    type: str = ""
    min: api.ResourceList = field(default_factory=dict)
    max: api.ResourceList = field(default_factory=dict)
    default: api.ResourceList = field(default_factory=dict)
    default_request: api.ResourceList = field(default_factory=dict)


class LimitRangeSpec(api.Wire):
    limits: tuple[Limit, ...] = ()


class LimitRange(api.Object):
    spec: LimitRangeSpec = LimitRangeSpec()


_FULLER = tuple(
    replace(KIND_NAMED[wire.__name__], wire=wire)
    for wire in (ReplicaSet, ReplicationController, StatefulSet)
)
FOR_MAKING = (
    Kind(Deployment, "apps/v1", "deployments", True),
    Kind(DaemonSet, "apps/v1", "daemonsets", True),
    Kind(Job, "batch/v1", "jobs", True),
    Kind(PriorityClass, "scheduling.k8s.io/v1", "priorityclasses", False),
    Kind(RuntimeClass, "node.k8s.io/v1", "runtimeclasses", False),
    Kind(LimitRange, "v1", "limitranges", True),
)
READABLE = KIND_NAMED | {kind.name: kind for kind in FOR_REBALANCING + _FULLER + FOR_MAKING}
FOR_MOVING = tuple(READABLE[kind.name] for kind in FOR_REBALANCING)
FOR_PLACING = tuple(READABLE[name] for name in KIND_NAMED)
