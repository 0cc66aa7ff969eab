"""Refuses nodes by the pod's own required anti-affinity.

With `any`, as in Kubernetes, one broken term refuses a node. With `all` it takes one pod that
matches every term and shares every term's domain with the node.
"""

from collections.abc import Iterator
from itertools import islice

from spread_scheduler.cache.arrays import Mask
from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.counts import PodSet
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.topology import Topology
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import (
    FitsWithout,
    Predicate,
    Refusal,
    Refusals,
)

_OLD_PODS_TRIED = 8


def _repelled(state: CycleState) -> PodSet:
    selectors = tuple(term.pods for term in state.template.anti_affinity)
    return PodSet(selectors, needs_all=state.uses_all_terms, with_terminating=True)


def _expecting(pods: PodSet, topology: Topology, state: CycleState, cluster: Cluster) -> Mask:
    """The nodes with the key to which one of these pods is nominated."""
    return (cluster.nominated.count(pods, state.pod) > 0) & topology.labelled


def apart_from_repelled_pods(state: CycleState, cluster: Cluster) -> Refusals:
    if state.uses_all_terms:
        keys = (term.topology_key for term in state.template.anti_affinity)
        topology, pods = cluster.nodes.joint_topology(keys), _repelled(state)
        refused = topology.around(cluster.count(pods)) > 0
        if cluster.nominated:
            refused |= _expecting(pods, topology, state, cluster)
    else:
        refused = state.breaks_a_term
        for key, pods in state.repelled_by_key.items() if cluster.nominated else ():
            refused = refused | _expecting(pods, cluster.nodes.topology(key), state, cluster)
    yield Refusal("node(s) didn't match pod anti-affinity rules", refused, True)


def repelled_pods(state: CycleState, cluster: Cluster) -> Iterator[str]:
    return (pod.uid for pod in cluster.counts.members(_repelled(state)))


def stuck_rollout(state: CycleState, cluster: Cluster, fits_without: FitsWithout) -> str:
    """Says so if the pod waits for an older revision of its Deployment that is not leaving."""
    pod = state.pod
    if not pod.deployment:
        return ""
    repelled = (cluster.placed[uid] for uid in repelled_pods(state, cluster))
    old = [
        other
        for other in repelled
        if (other.namespace, other.deployment) == (pod.namespace, pod.deployment)
        and other.label_set.owner != pod.label_set.owner
    ]
    leaving = any(other.terminating for other in old)
    if leaving or not any(map(fits_without, islice(old, _OLD_PODS_TRIED))):
        return ""
    return (
        "The rollout cannot go on until an old pod goes: this pod's required "
        "anti-affinity also repels the old revision, which leaves it no node. Set the "
        "Deployment's maxUnavailable to 1 or more, or add matchLabelKeys: "
        "[pod-template-hash] to the term (which helps from the rollout after that)."
    )


APART_FROM_REPELLED_PODS = Predicate(
    "PodAntiAffinity",
    apart_from_repelled_pods,
    wakes_on=ClusterEvent.NODES | ClusterEvent.DEPARTURE,
    applies_to=lambda pod: pod.template.anti_affinity,
    depends_on=repelled_pods,
    diagnose=stuck_rollout,
)
