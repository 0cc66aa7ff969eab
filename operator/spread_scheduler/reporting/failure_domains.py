"""The zones, or other domains, that may fail."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.pod import Pod
from spread_scheduler.simulation.outage import down_nodes
from spread_scheduler.spread.levels import Level

NO_DOMAIN = ""  # stands for the cluster as it is, with nothing more lost


class FailureDomains:
    """The nodes without the label are one domain, since nothing says that they lie apart."""

    def __init__(self, level: Level, nodes: NodeTable) -> None:
        self.level = level
        self.of_node: dict[str, str] = {}
        self.up: set[str] = set()  # the domains with a node that is
        self.down_nodes: set[str] = set()
        by_domain, down = defaultdict(list), down_nodes(nodes)
        for row in np.flatnonzero(nodes.present).tolist():
            node, domain = nodes.name(row), level.name(level.domains.item(row)) or '""'
            self.of_node[node] = domain
            by_domain[domain].append(node)
            if down.item(row):
                self.down_nodes.add(node)
            else:
                self.up.add(domain)
        self.nodes: dict[str, list[str]] = dict(sorted(by_domain.items()))

    def count(self, pods: Iterable[Pod]) -> Counter[str]:
        """Of pods on known nodes."""
        return Counter([self.of_node[pod.node_name] for pod in pods])
