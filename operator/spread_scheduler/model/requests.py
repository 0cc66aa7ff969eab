"""What a pod takes from a node, from its containers, its own requests and its overhead."""

from collections import Counter
from collections.abc import Mapping, Sequence

from spread_scheduler.model import api
from spread_scheduler.model.quantity import in_units, nanos

# What scoring assumes for a container that requests nothing, as kube-scheduler does.
DEFAULT_REQUESTS: api.ResourceList = {"cpu": "100m", "memory": "200Mi"}

# For each container, the request lists that the kubelet reports for it.
Granted = Mapping[str, tuple[api.ResourceList, ...]]
_WHOLE_POD = ":pod"  # in Granted, the pod-level lists; not a legal name for a container


def is_sidecar(container: api.Container) -> bool:
    return container.restart_policy == "Always"


def granted(status: api.PodStatus) -> Granted:
    lists: dict[str, tuple[api.ResourceList, ...]] = {
        container.name: (container.resources.requests, container.allocated_resources)
        for container in status.container_statuses + status.init_container_statuses
        if container.resources is not None
    }
    if status.resources is not None:
        lists[_WHOLE_POD] = status.resources.requests, status.allocated_resources
    return lists


def _exact(resources: api.ResourceList) -> Counter[str]:
    return Counter({name: nanos(quantity) for name, quantity in resources.items()})


def _missing(wanted: api.ResourceList, lists: Sequence[api.ResourceList]) -> api.ResourceList:
    return {name: amount for name, amount in wanted.items() if not any(name in r for r in lists)}


def pod_requests(
    spec: api.PodSpec, running: Granted, infeasible: bool, defaults: api.ResourceList
) -> dict[str, int]:
    """While a resize is under way a container, or the pod as a whole, holds the larger of its old
    and new requests, unless the kubelet has found the resize infeasible."""

    app_containers = {container.name for container in spec.containers}

    def in_force(
        asked: api.Resources, reported: tuple[api.ResourceList, ...]
    ) -> tuple[api.ResourceList, ...]:
        return reported if reported and infeasible else (asked.requests, *reported)

    def lists(container: api.Container) -> tuple[api.ResourceList, ...]:
        resizable = is_sidecar(container) or container.name in app_containers
        return in_force(container.resources, running.get(container.name, ()) if resizable else ())

    def held(container: api.Container) -> dict[str, int]:
        given, largest = lists(container), dict[str, int]()
        for resources in (_missing(defaults, given), *given):
            for name, quantity in resources.items():
                largest[name] = max(largest.get(name, 0), nanos(quantity))
        return largest

    if spec.resources.requests:  # then only what is requested nowhere gets a default request
        everywhere = [r for each in spec.init_containers + spec.containers for r in lists(each)]
        defaults = _missing(defaults, [spec.overhead, *everywhere])
    total: Counter[str] = Counter()
    starting: Counter[str] = Counter()
    # Counter's operators would walk every resource so far, for each container.
    for container in spec.init_containers:
        if is_sidecar(container):
            total.update(held(container))
        else:
            for name, amount in held(container).items():
                starting[name] = max(starting[name], total[name] + amount)
    for container in spec.containers:
        total.update(held(container))
    total |= starting
    pod_level = in_force(spec.resources, running.get(_WHOLE_POD, ()))
    for name in spec.resources.requests:
        if name in ("cpu", "memory") or name.startswith("hugepages-"):
            total[name] = max(nanos(resources.get(name, 0)) for resources in pod_level)
    total += _exact(spec.overhead)  # adding Counters also drops the zeros
    return {name: in_units(name, amount) for name, amount in total.items()}
