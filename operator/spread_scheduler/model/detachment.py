"""A *detached* pod has been taken out of its ReplicaSet, so that a replacement starts beside it.

It has no `pod-template-hash`, and its Deployment is its controller. An annotation, the *mark*,
says where it came from, and every later release must be able to read it. Anybody can write or
remove a mark, so it counts only where it agrees with the pod's controller and generated name.
"""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from spread_scheduler.model import api
from spread_scheduler.model.revision import TEMPLATE_HASH
from spread_scheduler.model.selectors import PodSelector, label_selector

DETACHED_FROM = "spread-scheduler/detached-from"
_RANDOM_SUFFIX = 5  # of a generated name


class Detachment(Struct, frozen=True, gc=False, rename="camel"):
    replica_set: str
    uid: str  # the ReplicaSet's; empty if the mark is missing or false
    pod_template_hash: str
    deployment_uid: str


def detachment_of(metadata: api.Metadata) -> Detachment | None:
    """None for a pod that is not detached, whatever annotation it has been given."""
    owner = metadata.controller
    if owner is None or owner.kind != "Deployment":
        return None
    replica_set = (metadata.generate_name or metadata.name[:-_RANDOM_SUFFIX]).removesuffix("-")
    deployment, _, template_hash = replica_set.rpartition("-")
    unmarked = Detachment(replica_set, "", template_hash, owner.uid)
    with suppress(msgspec.DecodeError, RecursionError):
        text = metadata.annotations.detached_from or ""
        mark = msgspec.json.decode(text, type=Detachment)
        if replace(mark, uid="") == unmarked:
            return mark
    return unmarked if deployment == owner.name else None


def selectors_by_hash(policy: api.NetworkPolicy) -> list[PodSelector] | None:
    """Those of its own pods and of its peers, in any namespace, that detaching could change."""
    spec, own = policy.spec, frozenset([policy.metadata.namespace])
    peers = [peer for rule in spec.ingress + spec.egress for peer in rule.sources + rule.to]
    found = []
    for peer in (api.NetworkPeer(spec.pod_selector), *peers):
        labels, namespaces = label_selector(peer.pod_selector), peer.namespace_selector
        if any(requirement.key == TEMPLATE_HASH for requirement in labels):
            scope = (frozenset[str](), label_selector(namespaces)) if namespaces else (own, None)
            found.append(PodSelector(labels, *scope))
    return found or None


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
