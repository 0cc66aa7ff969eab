"""Gives a running pod a new rank and deletion cost."""

from collections.abc import Callable

from spread_scheduler.kube.client import ApiError, Client, path
from spread_scheduler.model.pod import Pod, rank_annotations


async def write_rank(client: Client, pod: Pod, rank: int, guard: Callable[[], bool]) -> bool:
    """False if the pod has changed or gone since we saw it, when its cost may be another's.

    A patch of the status may carry annotations, so this needs no permission to patch pods.
    """
    metadata = {"resourceVersion": pod.resource_version, "annotations": rank_annotations(rank)}
    try:
        await client.request(
            "PATCH",
            path("v1", "pods", pod.namespace, pod.name, "status"),
            body={"metadata": metadata},
            content_type="application/merge-patch+json",
            guard=guard,
        )
    except ApiError as error:
        if not error.is_outdated:
            raise
        return False
    return True
