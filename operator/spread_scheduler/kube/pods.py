"""Writes to pods other than the bind: why one waits, revoking binds, deleting a victim."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from spread_scheduler.kube.client import ApiError, Client, path
from spread_scheduler.kube.listing import names_of
from spread_scheduler.kube.retry import persist
from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod, parse_pod

_STRATEGIC = "application/strategic-merge-patch+json"


def _path(pod: Pod, subresource: str = "") -> str:
    return path("v1", "pods", pod.namespace, pod.name, subresource)


def _condition(pod: Pod, kind: str, status: str, reason: str, message: str) -> dict[str, Any]:
    return {
        "type": kind,
        "status": status,
        "reason": reason,
        "message": message,
        "observedGeneration": pod.generation,
        "lastTransitionTime": micro_time(time.time()),
    }


async def mark_unscheduled(
    client: Client, pod: Pod, reason: str, message: str, nominated_node: str
) -> None:
    """Fails with 409 if the pod has changed, so that a bound pod is never marked."""
    condition = _condition(pod, "PodScheduled", "False", reason, message)
    if pod.unscheduled:
        del condition["lastTransitionTime"]
    body = {
        "metadata": {"resourceVersion": pod.resource_version},
        "status": {"conditions": [condition], "nominatedNodeName": nominated_node or None},
    }
    await client.request("PATCH", _path(pod, "status"), body=body, content_type=_STRATEGIC)


async def nominate(client: Client, pod: Pod, node_name: str, guard: Callable[[], bool]) -> None:
    body = {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": node_name}}
    await client.request(
        "PATCH", _path(pod, "status"), body=body, content_type=_STRATEGIC, guard=guard
    )


async def revoke_binds(client: Client, pod: Pod, message: str, guard: Callable[[], bool]) -> bool:
    """Changes the pod, after which the API server refuses every bind that names this version.

    False if it had changed already, perhaps by such a bind. A pod that is marked as not scheduled
    keeps its words, and any other gets `message`. A bind replaces the condition, so nothing stays.
    """
    condition = {"type": "PodScheduled"}
    if not pod.unscheduled:
        condition = _condition(pod, "PodScheduled", "False", "SchedulerError", message)
    patch = partial(client.request, "PATCH", content_type=_STRATEGIC, guard=guard)
    while True:
        body = {
            "metadata": {"resourceVersion": pod.resource_version},
            "status": {"conditions": [condition | {"lastProbeTime": micro_time(time.time())}]},
        }
        try:
            reply = await patch(_path(pod, "status"), body=body)
        except ApiError as error:
            if not error.is_outdated:
                raise
            return False
        if names_of(reply).resource_version != pod.resource_version:
            return True
        await asyncio.sleep(1)  # The time is stored in whole seconds, so the patch changed nothing.


async def still_waits(client: Client, pod: Pod) -> bool:
    """Asks the API server itself, not the cache."""
    try:
        reply = await persist(partial(client.request, "GET", _path(pod)))
    except ApiError as error:
        if error.is_missing:
            return False
        raise
    current = parse_pod(msgspec.json.decode(reply, type=api.Pod))
    return current.uid == pod.uid and current.schedulable


async def delete_victim(
    client: Client, victim: Pod, scheduler_name: str, guard: Callable[[], bool]
) -> bool:
    """False if the victim was already gone. A newer pod of its name is never touched."""
    message = f"{scheduler_name}: preempting to accommodate a higher priority pod"
    condition = _condition(victim, "DisruptionTarget", "True", "PreemptionByScheduler", message)
    mark = {"metadata": {"uid": victim.uid}, "status": {"conditions": [condition]}}
    options = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": victim.uid}}
    request = partial(client.request, guard=guard)
    try:
        await persist(
            partial(request, "PATCH", _path(victim, "status"), body=mark, content_type=_STRATEGIC)
        )
        await persist(partial(request, "DELETE", _path(victim), body=options))
    except ApiError as error:
        replaced = error.status in (409, 422) and "uid" in error.message.lower()
        if error.is_missing or replaced:
            return False
        raise
    return True
