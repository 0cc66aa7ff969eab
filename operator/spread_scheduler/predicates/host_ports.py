"""Refuses nodes where one of the pod's host ports is taken."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.subject import Subject
from spread_scheduler.predicates.refusal import Refusal, Refusals


def port_holders(subject: Subject, cluster: Cluster) -> dict[str, int]:
    holders: dict[str, int] = {}
    for port in subject.template.host_ports:
        holders.update(cluster.exclusives.of_port(port.protocol, port.port, port.address))
    return holders


def ports_free(subject: Subject, cluster: Cluster) -> Refusals:
    if holders := port_holders(subject, cluster):
        taken = cluster.nodes.mask_of(holders.values())
        yield Refusal("node(s) didn't have free ports for the requested pod ports", taken, True)
