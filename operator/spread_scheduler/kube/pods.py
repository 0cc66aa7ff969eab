"""Writes to pods other than the bind: why one waits, revoking binds, ranks, deleting a victim."""

import asyncio
import time
from functools import partial
from typing import Any

import msgspec

from spread_scheduler.kube.client import ApiError, Client, Guard, path
from spread_scheduler.kube.listing import names_of
from spread_scheduler.kube.retry import persist
from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod, parse_pod, rank_annotations


def pod_path(pod: Pod, subresource: str = "") -> str:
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
    await client.patch(pod_path(pod, "status"), body)


async def nominate(client: Client, pod: Pod, node_name: str, guard: Guard) -> None:
    body = {"metadata": {"uid": pod.uid}, "status": {"nominatedNodeName": node_name}}
    await client.patch(pod_path(pod, "status"), body, guard)


async def revoke_binds(client: Client, pod: Pod, message: str, guard: Guard) -> bool:
    """Changes the pod, after which the API server refuses every bind that names this version.

    False if it had changed already, perhaps by such a bind. A pod that is marked as not scheduled
    keeps its words, and any other gets `message`. A bind replaces the condition, so nothing stays.
    """
    condition = {"type": "PodScheduled"}
    if not pod.unscheduled:
        condition = _condition(pod, "PodScheduled", "False", "SchedulerError", message)
    while True:
        status = {"conditions": [condition | {"lastProbeTime": micro_time(time.time())}]}
        version = await _patch_unchanged(client, pod, {}, status, guard)
        if version != pod.resource_version:
            return version is not None
        await asyncio.sleep(1)  # The time is stored in whole seconds, so the patch changed nothing.


async def write_rank(client: Client, pod: Pod, rank: int, guard: Guard) -> bool:
    """False if the pod has changed or gone since we saw it, when its cost may be another's.

    A patch of the status may carry annotations, so this needs no permission to patch pods.
    """
    metadata = {"annotations": rank_annotations(rank)}
    return await _patch_unchanged(client, pod, metadata, {}, guard) is not None


async def _patch_unchanged(
    client: Client, pod: Pod, metadata: dict[str, Any], status: dict[str, Any], guard: Guard
) -> str | None:
    """The pod's new version, or None if it had changed or gone."""
    body = {"metadata": metadata | {"resourceVersion": pod.resource_version}, "status": status}
    try:
        return names_of(await client.patch(pod_path(pod, "status"), body, guard)).resource_version
    except ApiError as error:
        if not error.is_outdated:
            raise
        return None


async def still_waits(client: Client, pod: Pod) -> bool:
    """Asks the API server itself, not the cache."""
    try:
        reply = await persist(partial(client.request, "GET", pod_path(pod)))
    except ApiError as error:
        if error.is_missing:
            return False
        raise
    current = parse_pod(msgspec.json.decode(reply, type=api.Pod))
    return current.uid == pod.uid and current.schedulable


async def delete_victim(client: Client, victim: Pod, scheduler_name: str, guard: Guard) -> bool:
    """False if the victim was already gone. A newer pod of its name is never touched."""
    message = f"{scheduler_name}: preempting to accommodate a higher priority pod"
    condition = _condition(victim, "DisruptionTarget", "True", "PreemptionByScheduler", message)
    mark = {"metadata": {"uid": victim.uid}, "status": {"conditions": [condition]}}
    options = {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": victim.uid}}
    try:
        await persist(partial(client.patch, pod_path(victim, "status"), mark, guard))
        await persist(
            partial(client.request, "DELETE", pod_path(victim), body=options, guard=guard)
        )
    except ApiError as error:
        replaced = error.status in (409, 422) and "uid" in error.message.lower()
        if error.is_missing or replaced:
            return False
        raise
    return True
