"""Which pods are truly detached, and how to put one back so that only its replacement goes.

The ReplicaSet then has a pod too many. It removes an unbound one first, then one that is not Ready,
and then the one with the lowest deletion cost, and asks no budget. Somebody else's cost on the
replacement stays, and then decides among Ready pods as it would in any scale-down.
"""

import re
from collections.abc import Container
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.detachment import Detachment, reattaching_patch
from spread_scheduler.model.pod import DELETION_COST, Pod
from spread_scheduler.spread.workloads import Owner, pods_of

Patches = tuple[tuple[Pod, dict[str, Any]], ...]  # to be applied in this order

_LOWEST_COST = -(2**31)
_GENERATED_HASH = re.compile("[4-9bcdf]{6,10}")  # all that the Deployment controller makes
# The garbage collector removes a pod whose owner has this uid, as its empty ReplicaSet would.
_NO_UID = "00000000-0000-0000-0000-000000000000"


def verified(pod: Pod, cluster: Cluster) -> Detachment | None:
    """Where the pod came from, as far as the cluster bears out what the pod says."""
    claim = pod.detached
    if claim is None:
        return None
    replica_set = cluster.workloads.get(("ReplicaSet", pod.namespace, claim.replica_set))
    if replica_set is None:  # scaled to nothing, or deleted
        is_revision = _GENERATED_HASH.fullmatch(claim.pod_template_hash)
        return replace(claim, uid=claim.uid or _NO_UID) if is_revision else None
    if replica_set.owner and replica_set.owner.uid != claim.deployment_uid:
        return None
    return replace(claim, uid=replica_set.uid)


class Undo(NamedTuple):
    patches: Patches
    # Why it is better to wait: the ReplicaSet would remove another pod, or break a budget.
    harm: Literal["another pod", "budget"] | None = None


def plan_undo(old: Pod, origin: Detachment, cluster: Cluster, others: Container[str] = ()) -> Undo:
    """`others` has the uids of the pods that are known not to be its replacement."""
    patch = reattaching_patch(origin)
    patch["metadata"]["resourceVersion"] = old.resource_version  # so that it cannot land late
    reattach = ((old, patch),)
    replica_set = cluster.workloads.get(("ReplicaSet", old.namespace, origin.replica_set))
    pods = list(pods_of(Owner(old.namespace, origin.uid), cluster))
    newer = [pod for pod in pods if pod.uid not in others and pod.created >= old.created]
    if replica_set is None or len(pods) < replica_set.replicas or not newer:
        return Undo(reattach)

    new = max(newer, key=lambda pod: (pod.created, not pod.ready))
    cheapest = {"metadata": {"uid": new.uid, "annotations": {DELETION_COST: str(_LOWEST_COST)}}}
    patches: Patches = reattach if new.has_foreign_cost else ((new, cheapest), *reattach)
    is_cheapest = new.foreign_cost in (None, _LOWEST_COST)
    is_removing_one = len(pods) > replica_set.replicas
    goes_first = not new.ready and is_cheapest
    if is_removing_one or not (goes_first or all(p.ready for p in (old, *pods) if p is not new)):
        return Undo(patches, "another pod")
    budgets = (cluster.budget_status[key] for key in cluster.budgets.of(new.label_set))
    if new.ready and any(budget.disruptions_allowed < 1 for budget in budgets):
        return Undo(patches, "budget")
    return Undo(patches)
