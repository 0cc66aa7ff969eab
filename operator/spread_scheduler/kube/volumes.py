"""Tells the volume controller or the provisioner what a claim is to be bound to."""

from functools import partial
from typing import Any

from spread_scheduler.kube.client import ApiError, Client, Guard, path
from spread_scheduler.kube.retry import persist
from spread_scheduler.model.storage import SELECTED_NODE, VolumeChoice


async def request_volume(
    client: Client, choice: VolumeChoice, node_name: str, guard: Guard
) -> None:
    """Writes only over the version that the choice rests on, so no volume is given out twice.

    A conflict is no error here: the watch will show whether the newer version is what we wanted.
    """
    claim, volume = choice.claim, choice.volume
    body: dict[str, Any]
    if volume is None and claim.selected_node is None:
        target = path("v1", "persistentvolumeclaims", claim.namespace, claim.name)
        annotations = {SELECTED_NODE: node_name}
        body = {"metadata": {"resourceVersion": claim.resource_version, "annotations": annotations}}
    elif volume is not None and not volume.is_for(claim):
        target = path("v1", "persistentvolumes", name=volume.name)
        annotations = {"pv.kubernetes.io/bound-by-controller": "yes"}
        reference = {
            "apiVersion": "v1",
            "kind": "PersistentVolumeClaim",
            "namespace": claim.namespace,
            "name": claim.name,
            "uid": claim.uid,
        }
        body = {
            "metadata": {"resourceVersion": volume.resource_version, "annotations": annotations},
            "spec": {"claimRef": reference},
        }
    else:
        return
    try:
        await persist(partial(client.patch, target, body, guard))
    except ApiError as error:
        if error.status != 409:
            raise
