"""Refuses nodes outside the zones and regions that a bound volume's labels name."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals, has_volumes
from spread_scheduler.model.node import OLDER_LABELS
from spread_scheduler.model.selectors import NodeSelector, Requirement

_NEWER_LABELS = {older: newer for newer, older in OLDER_LABELS.items()}
_KEYS = (*OLDER_LABELS, *_NEWER_LABELS)
_UNLABELLED = tuple(Requirement(key, "DoesNotExist") for key in _KEYS)


def _admitted(key: str, values: frozenset[str]) -> NodeSelector:
    terms = (_UNLABELLED, (Requirement(key, "In", values),))
    if key not in _NEWER_LABELS:
        return terms
    return *terms, (Requirement(key, "DoesNotExist"), Requirement(_NEWER_LABELS[key], "In", values))


def volume_zone(state: CycleState, cluster: Cluster) -> Refusals:
    assert state.pod.mounts is not None
    admitted, ephemeral = cluster.nodes.present, set(state.pod.mounts.ephemeral)
    for claim in state.claims:
        # kube-scheduler does not look at the labels of an ephemeral claim's volume.
        if not claim.bound or claim.name in ephemeral:
            continue
        labels = cluster.storage.volumes[claim.volume_name].labels
        for key in _KEYS:
            values = frozenset(labels.get(key, "").split("__"))
            if "" not in values:
                admitted = admitted & cluster.nodes.matching(_admitted(key, values))
    yield Refusal("node(s) had no available volume zone", ~admitted)


VOLUME_ZONE = Predicate(
    "VolumeZone",
    volume_zone,
    wakes_on=ClusterEvent.NODES | ClusterEvent.STORAGE,
    applies_to=has_volumes,
)
