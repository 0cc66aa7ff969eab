"""The annotation with which pods say how many of them must be left."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from spread_scheduler.manifests.snapshot import Name, Snapshot
from spread_scheduler.model.pod import QUORUM, Pod
from spread_scheduler.reporting.replica_groups import ReplicaGroup, owner_of

_NUMBER = re.compile("[1-9][0-9]{0,8}")
_SHOWN = 64
_FEWEST_THAT_SPARE_ONE = 3


class Quorum(NamedTuple):
    needed: int
    members: int  # that are wanted
    ready: list[Pod]
    is_majority: bool
    complaint: str


def majority_of(members: int) -> int:
    return members // 2 + 1


def quorum_of(group: ReplicaGroup, snapshot: Snapshot) -> Quorum | None:
    """Its members are the pods of those owners that annotate any, such as the masters among a
    search cluster's nodes. Of values that differ, as in a rollout, the highest holds."""
    annotated = [pod for pod in group.pods if pod.quorum is not None]
    if not annotated:
        return None
    owners = {owner_of(pod, snapshot) for pod in annotated}
    members = sum(group.wanted_by[owner] for owner in owners)
    values = {(pod.quorum or "").strip() for pod in annotated}
    words = sorted(value for value in values if not _NUMBER.fullmatch(value))
    majority = majority_of(members) if words else 0
    needed = max([majority, *map(int, values.difference(words))])
    complaint = ""
    if wrong := [word for word in words if word.lower() != "majority"]:
        complaint = (
            f"The annotation {QUORUM} cannot be {wrong[0][:_SHOWN]!r}; allowed: majority, or a "
            "number from 1. Using majority."
        )
    ready = [pod for pod in group.ready if owner_of(pod, snapshot) in owners]
    return Quorum(needed, members, ready, needed == majority, complaint)


def quorums_by_owner(group: ReplicaGroup, snapshot: Snapshot) -> Iterator[Quorum]:
    """Of the owners that have members enough to be a cluster of their own."""
    ready, by_owner = {pod.uid for pod in group.ready}, defaultdict[Name, list[Pod]](list)
    for pod in group.pods:
        by_owner[owner_of(pod, snapshot)].append(pod)
    for owner, pods in sorted(by_owner.items()):
        wanted = group.wanted_by[owner]
        alone = ReplicaGroup(owner, pods, [p for p in pods if p.uid in ready], {owner: wanted})
        quorum = quorum_of(alone, snapshot)
        if quorum and wanted >= max(quorum.needed, _FEWEST_THAT_SPARE_ONE):
            yield quorum
