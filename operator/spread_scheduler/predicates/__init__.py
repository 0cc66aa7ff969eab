"""The rules that refuse nodes, one a file, in the order in which kube-scheduler asks them."""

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

PREDICATES = (
    unsupported.SUPPORTED,
    node_affinity.NAMED_NODES,
    claims.CLAIMS_USABLE,
    cordon.NOT_CORDONED,
    taints.TAINTS_TOLERATED,
    node_affinity.NODE_AFFINITY,
    host_ports.PORTS_FREE,
    resources.ENOUGH_RESOURCES,
    volume_conflicts.DISKS_FREE,
    volume_conflicts.CLAIMS_FREE,
    volume_limits.ATTACHABLE,
    volume_binding.VOLUMES_BINDABLE,
    volume_zone.VOLUME_ZONE,
    topology_spread.WITHIN_SKEW,
    pod_affinity.NEAR_WANTED_PODS,
    anti_affinity.APART_FROM_REPELLED_PODS,
    existing_anti_affinity.NOT_REPELLED,
)
