"""Reads a pod and its node as they are now, and writes the hold on the pod's eviction."""

from datetime import datetime
from typing import Any, Literal, TypeVar

from spread_scheduler.kube.client import Client, Guard, path
from spread_scheduler.kube.listing import list_all
from spread_scheduler.kube.pods import pod_path
from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.model import api
from spread_scheduler.model.hold import EVICTION_HELD
from spread_scheduler.model.node import Node, parse_node
from spread_scheduler.model.pod import Pod, parse_pod

T = TypeVar("T", bound=api.Object)

# A drain that comes this long after the last hold is taken for a new one.
FORGOTTEN_AFTER = 3600


def stage_of(
    hold: api.Condition | None, now: datetime, drain_seconds: int
) -> Literal["none", "held", "over"]:
    """Both times are the API server's, which tells only whole seconds. So it ends early."""
    if hold is None or hold.last_transition_time is None:
        return "none"
    age = (now - datetime.fromisoformat(hold.last_transition_time)).total_seconds()
    if age > FORGOTTEN_AFTER + drain_seconds:
        return "none"
    return "held" if hold.status == "True" and abs(age) < drain_seconds - 1.5 else "over"


async def _read(client: Client, collection: str, wire: type[T], name: str) -> T | None:
    """As a list, which needs no permission beyond the cache's."""
    found: list[T] = []
    await list_all(client, collection, wire, found.append, field_selector=f"metadata.name={name}")
    return next(iter(found), None)


async def read_pod(client: Client, namespace: str, name: str) -> Pod | None:
    pod = await _read(client, path("v1", "pods", namespace), api.Pod, name)
    return parse_pod(pod) if pod else None


async def read_node(client: Client, name: str) -> Node | None:
    node = await _read(client, path("v1", "nodes"), api.Node, name)
    return parse_node(node) if node else None


async def hold(client: Client, pod: Pod, message: str, now: datetime) -> None:
    since = {"lastTransitionTime": micro_time(now.timestamp())}
    await _write(client, pod, {"status": "True", "reason": "Draining", "message": message} | since)


async def release(client: Client, pod: Pod, message: str, guard: Guard) -> None:
    """The time stays that of the hold, which the API server's clock gave."""
    await _write(client, pod, {"status": "False", "reason": "Released", "message": message}, guard)


async def remove_hold(client: Client, pod: Pod, guard: Guard) -> None:
    await _write(client, pod, {"$patch": "delete"}, guard)


async def _write(
    client: Client, pod: Pod, fields: dict[str, Any], guard: Guard | None = None
) -> None:
    status = {"conditions": [{"type": EVICTION_HELD} | fields]}
    body = {"metadata": {"uid": pod.uid}, "status": status}
    await client.patch(pod_path(pod, "status"), body, guard)
