"""A *detached* pod has been taken out of its ReplicaSet, so that a replacement starts beside it.

It has no `pod-template-hash`, its Deployment is its controller, and an annotation holds all that is
needed to put it back. Every later release must be able to read that annotation.
"""

from typing import Any

import msgspec
from msgspec import Struct

from spread_scheduler.model import api
from spread_scheduler.model.revision import TEMPLATE_HASH

DETACHED_FROM = "spread-scheduler/detached-from"


class Detachment(Struct, frozen=True, gc=False, rename="camel"):
    replica_set: str
    uid: str  # the ReplicaSet's
    pod_template_hash: str
    deployment_uid: str


def detachment_of(metadata: api.Metadata) -> Detachment | None:
    """None for a pod that is not detached, whatever annotation it has been given."""
    text = metadata.annotations.detached_from
    if text is None:
        return None
    try:
        detachment = msgspec.json.decode(text, type=Detachment)
    except msgspec.DecodeError:
        return None
    owner = metadata.controller
    return detachment if owner and owner.uid == detachment.deployment_uid else None


def detaching_patch(detachment: Detachment, deployment: str) -> dict[str, Any]:
    """A strategic merge patch, which leaves the pod's other owners as they are."""
    return _patch(
        None,
        msgspec.json.encode(detachment).decode(),
        detachment.uid,
        {"kind": "Deployment", "name": deployment, "uid": detachment.deployment_uid},
    )


def reattaching_patch(detachment: Detachment) -> dict[str, Any]:
    owner = {"kind": "ReplicaSet", "name": detachment.replica_set, "uid": detachment.uid}
    return _patch(detachment.pod_template_hash, None, detachment.deployment_uid, owner)


def _patch(
    template_hash: str | None, annotation: str | None, old_owner: str, owner: dict[str, str]
) -> dict[str, Any]:
    return {
        "metadata": {
            "labels": {TEMPLATE_HASH: template_hash},
            "annotations": {DETACHED_FROM: annotation},
            "ownerReferences": [
                {"$patch": "delete", "uid": old_owner},
                {"apiVersion": "apps/v1", **owner, "controller": True},
            ],
        }
    }
