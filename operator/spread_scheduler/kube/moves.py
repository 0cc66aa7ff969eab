"""The writes of a move: detaching a pod, evicting it, and putting it back."""

from collections.abc import Callable
from typing import Any

from spread_scheduler.kube.client import Client, path
from spread_scheduler.model.pod import Pod

Guard = Callable[[], bool]
OWN_EVICTION = "spread-scheduler/move"  # the label by which our webhook lets an Eviction pass


async def evict(client: Client, pod: Pod, guard: Guard, dry_run: bool = False) -> None:
    """Only the uid is a precondition: an eviction that fails one still uses up a disruption."""
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace, "labels": {OWN_EVICTION: ""}},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    target = path("v1", "pods", pod.namespace, pod.name, "eviction")
    params = {"dryRun": "All"} if dry_run else None
    await client.request("POST", target, params=params, body=body, guard=guard)


async def patch_pod(client: Client, pod: Pod, patch: dict[str, Any], guard: Guard) -> None:
    await client.request(
        "PATCH",
        path("v1", "pods", pod.namespace, pod.name),
        body=patch,
        content_type="application/strategic-merge-patch+json",
        guard=guard,
    )
