"""The writes of a move: detaching a pod, evicting it, and putting it back."""

from typing import Any

from spread_scheduler.kube.client import Client, Guard
from spread_scheduler.kube.pods import pod_path
from spread_scheduler.model.pod import Pod

OWN_EVICTION = "spread-scheduler/move"  # the label by which our webhook lets an Eviction pass


async def evict(client: Client, pod: Pod, guard: Guard, dry_run: bool = False) -> None:
    """Only the uid is a precondition: an eviction that fails one still uses up a disruption."""
    body = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace, "labels": {OWN_EVICTION: ""}},
        "deleteOptions": {"preconditions": {"uid": pod.uid}},
    }
    params = {"dryRun": "All"} if dry_run else None
    await client.request("POST", pod_path(pod, "eviction"), params=params, body=body, guard=guard)


async def patch_pod(client: Client, pod: Pod, patch: dict[str, Any], guard: Guard) -> None:
    await client.patch(pod_path(pod), patch, guard)
