"""Refuses nodes where one of the pod's host ports is taken."""

from functools import partial

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.cache.holdings import Exclusives
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusal, Refusals


def _holders(state: CycleState, exclusives: Exclusives) -> dict[str, int]:
    holders: dict[str, int] = {}
    for port in state.template.host_ports:
        holders.update(exclusives.of_port(port.protocol, port.port, port.address))
    return holders


def ports_free(state: CycleState, cluster: Cluster) -> Refusals:
    nominated = cluster.nominated.holders(partial(_holders, state), state.pod)
    if holders := _holders(state, cluster.exclusives) | nominated:
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) didn't have free ports for the requested pod ports", taken, True)


PORTS_FREE = Predicate(
    "NodePorts",
    ports_free,
    wakes_on=ClusterEvent.DEPARTURE,
    applies_to=lambda pod: pod.template.host_ports,
    depends_on=lambda state, cluster: _holders(state, cluster.exclusives),
)
