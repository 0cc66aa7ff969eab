"""What the disruption controller would make of PodDisruptionBudgets, which files may not say."""

from collections import Counter
from collections.abc import Iterable

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.manifests.workload_api import share
from spread_scheduler.model import api
from spread_scheduler.model.pod import Pod


class Budgets:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_key: dict[str, api.PodDisruptionBudget] = {}

    def add(self, budget: api.PodDisruptionBudget) -> None:
        self._by_key[f"{budget.metadata.namespace}/{budget.metadata.name}"] = budget

    def covering(self, pod: Pod) -> list[str]:
        return list(self._cluster.budgets.of(pod.label_set))

    def count(self, pods: Iterable[Pod]) -> Counter[str]:
        """By budget, how many of these pods it covers."""
        covered: Counter[str] = Counter()
        for label_set, number in Counter(pod.label_set for pod in pods if self._by_key).items():
            covered.update(dict.fromkeys(self._cluster.budgets.of(label_set), number))
        return covered

    def spare(self) -> dict[str, int]:
        """By budget, its Ready pods less those that it needs."""
        every = (self._cluster.placed | self._cluster.pending).values()
        pods = [pod for pod in every if not pod.terminating]
        covered, ready = self.count(pods), self.count(pod for pod in pods if pod.ready)
        return {key: ready[key] - self.needed(key, covered[key]) for key in self._by_key}

    def needed(self, key: str, expected: int) -> int:
        """The Ready pods that a budget needs, if the controllers of its pods want so many."""
        spec = self._by_key[key].spec
        if spec.max_unavailable is not None:
            return max(expected - share(spec.max_unavailable, expected, round_up=True), 0)
        return share(spec.min_available or 0, expected, round_up=True)

    def fill_in_statuses(self) -> None:
        """Gives each hand-written budget without a status the one that its controller would."""
        blank = [
            key
            for key, budget in self._by_key.items()
            if not budget.metadata.resource_version and budget.status == api.BudgetStatus()
        ]
        spare = self.spare() if blank else {}
        for key in blank:
            status = api.BudgetStatus(disruptions_allowed=max(spare[key], 0))
            self._cluster.budget_status[key] = status
