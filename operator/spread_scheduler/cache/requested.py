"""The resources that placed pods take from each node, in all and by priority."""

from collections import Counter

import numpy as np

from spread_scheduler.cache.arrays import Amounts, Sums
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.model.template import SCORED, Template


class Requested:
    def __init__(self, nodes: NodeTable) -> None:
        self._nodes = nodes
        self.total = nodes.sums(common=("pods", *SCORED, *SCORED.values()))
        self._by_priority: dict[int, Sums] = {}
        self._pods: Counter[int] = Counter()

    def adjust(self, template: Template, row: int, by: int) -> None:
        self._pods[template.priority] += by
        level = self._by_priority.get(template.priority)
        if level is None:
            level = self._by_priority[template.priority] = self._nodes.sums(
                common=("pods", *SCORED)
            )
        self._nodes.usage_memo.changed(row)
        self.total.add(template.scored_requests, row, by)
        level.add(template.requests, row, by)
        if not self._pods[template.priority]:
            del self._pods[template.priority]
            self._nodes.drop_sums(self._by_priority.pop(template.priority))

    def priorities_below(self, priority: int) -> list[int]:
        return sorted(level for level in self._pods if level < priority)

    def at(self, priority: int, resource: str) -> Amounts:
        return self._by_priority[priority].read(resource)

    def below(self, priority: int, resource: str) -> Amounts:
        total = np.zeros(self._nodes.size, np.int64)
        for level in self.priorities_below(priority):
            total += self.at(level, resource)
        return total
