"""Refuses nodes where one of the pod's host ports is taken."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def port_holders(state: CycleState, cluster: Cluster) -> dict[str, int]:
    holders: dict[str, int] = {}
    for port in state.template.host_ports:
        holders.update(cluster.exclusives.of_port(port.protocol, port.port, port.address))
    return holders


def ports_free(state: CycleState, cluster: Cluster) -> Refusals:
    if holders := port_holders(state, cluster):
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) didn't have free ports for the requested pod ports", taken, True)


PORTS_FREE = Predicate(
    "NodePorts",
    ports_free,
    wakes_on=ClusterEvent.DEPARTURE,
    applies_to=lambda pod: pod.template.host_ports,
    depends_on=port_holders,
    advice="Add a node there",
)
