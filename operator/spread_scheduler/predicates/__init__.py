"""The rules that refuse nodes, one a file, in the order in which kube-scheduler asks them."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates import (
    anti_affinity,
    claims,
    cordon,
    existing_anti_affinity,
    host_ports,
    node_affinity,
    pod_affinity,
    resources,
    taints,
    topology_spread,
    unsupported,
    volume_binding,
    volume_conflicts,
    volume_limits,
    volume_zone,
)
from spread_scheduler.predicates.refusal import Refusals


class Predicate(NamedTuple):
    refusals: Callable[[Subject, Cluster], Refusals]
    # The uids of the placed pods whose going could change the answer. Preemption asks the rule
    # again only for those; every pod takes resources, so it works those out itself.
    depends_on: Callable[[Subject, Cluster], Iterable[str]] | None = None


RESOURCES = Predicate(resources.enough_resources)

PREDICATES = (
    Predicate(unsupported.supported),
    Predicate(node_affinity.named_nodes),
    Predicate(claims.claims_usable),
    Predicate(cordon.not_cordoned),
    Predicate(taints.taints_tolerated),
    Predicate(node_affinity.node_affinity),
    Predicate(host_ports.ports_free, host_ports.port_holders),
    RESOURCES,
    Predicate(volume_conflicts.disks_free, volume_conflicts.disk_holders),
    Predicate(volume_conflicts.claims_free, volume_conflicts.sole_users),
    Predicate(volume_limits.attachable, volume_limits.volume_holders),
    Predicate(volume_binding.volumes_bindable),
    Predicate(volume_zone.volume_zone),
    Predicate(topology_spread.within_skew, topology_spread.counted_pods),
    Predicate(pod_affinity.near_wanted_pods, pod_affinity.wanted_pods),
    Predicate(anti_affinity.apart_from_repelled_pods, anti_affinity.repelled_pods),
    Predicate(existing_anti_affinity.not_repelled, existing_anti_affinity.repelling_pods),
)
