"""The pods that would have to leave one node for a more important pod, as kube-scheduler picks.

Take away every pod of lower priority. If the pod then fits, put them back one at a time, the most
deserving first, and keep each that leaves it fitting. So no victim's going is in vain.
"""

from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.selecting import EVERY_POD
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import OWNER
from spread_scheduler.model.settings import Settings
from spread_scheduler.predicates.resources import shortage
from spread_scheduler.scheduling.filtering import predicates_for

_NOT_STARTED = "~"  # sorts after every time


@dataclass(frozen=True)
class Candidate:
    node: str
    victims: list[Pod]  # the most important first
    broken_budgets: int

    @property
    def harm(self) -> tuple[int, int, int, int]:
        # The offset makes every victim add to the sum, whatever the sign of its priority.
        total = sum(victim.priority + 2**31 for victim in self.victims)
        return self.broken_budgets, self.victims[0].priority, total, len(self.victims)

    @property
    def started(self) -> str:
        return self.victims[0].started or _NOT_STARTED


def _importance(pod: Pod) -> tuple[int, str, str, str]:
    return -pod.template.priority, pod.started or _NOT_STARTED, pod.name, pod.uid


def _not_reprieved(
    pods: list[Pod], spare: dict[str, int], may_stay: Callable[[Pod], bool]
) -> list[Pod]:
    """Each pod in turn stays if its requests fit in what is spare, and `may_stay` agrees."""
    victims = []
    for pod in pods:
        requests = pod.template.requests
        left = {resource: amount - requests.get(resource, 0) for resource, amount in spare.items()}
        if (not left or min(left.values()) >= 0) and may_stay(pod):
            spare = left
        else:
            victims.append(pod)
    return victims


class VictimSelector:
    """`depended_on` has the uids of the pods that matter for more than their requests."""

    def __init__(
        self, pod: Pod, cluster: Cluster, settings: Settings, depended_on: Container[str]
    ) -> None:
        self._pod = pod
        self._cluster = cluster
        self._settings = settings
        self._depended_on = depended_on

    def select_victims(self, node_name: str, ask_all: bool) -> Candidate | list[str]:
        """The victims, or why none would do. Without `ask_all`, only resources stand in the way."""
        cluster, priority = self._cluster, self._pod.priority
        row = cluster.nodes.row_of[node_name]
        nominated_pods = cluster.nominated.on(node_name, self._pod)
        lower = [p for p in cluster.pods_on(node_name) if p.template.priority < priority]
        lower = sorted(filter(cluster.pod_groups.may_go_alone, lower), key=_importance)
        spare = self._spare(node_name, row, nominated_pods, lower)
        short = [shortage(resource) for resource, amount in spare.items() if amount < 0]
        away = {p.uid: p for p in lower if p.uid in self._depended_on} if ask_all else {}
        protected = self._protected(lower) if cluster.budget_status else set()
        if protected:
            lower.sort(key=lambda other: other.uid not in protected)
        if ask_all:
            with cluster.supposing(gone=away.values()) as bring_back:
                if reasons := self._reasons(row, nominated_pods, short):
                    return reasons

                def may_stay(other: Pod) -> bool:
                    if other.uid not in away:
                        return True
                    with cluster.supposing(added=[other]):
                        if self._reasons(row, nominated_pods, []):
                            return False
                    bring_back(other)
                    return True

                victims = _not_reprieved(lower, spare, may_stay)
        elif short:
            return short
        else:
            victims = _not_reprieved(lower, spare, lambda other: True)
        victims.sort(key=_importance)
        return Candidate(node_name, victims, sum(victim.uid in protected for victim in victims))

    def _spare(
        self, node_name: str, row: int, nominated_pods: list[Pod], gone: list[Pod]
    ) -> dict[str, int]:
        """What would be left beside the pod, of just those resources that it lacks at present."""
        allocatable = self._cluster.nodes.by_name[node_name].allocatable
        spare = {}
        for resource, amount in self._pod.template.requests.items():
            used = self._cluster.requested.total.on(resource, row)
            left = allocatable.get(resource, 0) - used - amount
            for nominated in nominated_pods:
                left -= nominated.template.requests.get(resource, 0)
            if left < 0:
                spare[resource] = left + sum([p.template.requests.get(resource, 0) for p in gone])
        return spare

    def _reasons(self, row: int, nominated_pods: list[Pod], short: list[str]) -> list[str]:
        for added in (nominated_pods, []) if nominated_pods else ([],):
            with self._cluster.supposing(added=added):
                state = CycleState(self._pod, self._cluster, self._settings)
                for predicate in predicates_for(self._pod):
                    if predicate.counts_requests:
                        reasons = short
                    else:
                        refusals = predicate.refusals(state, self._cluster)
                        reasons = [refusal.reason for refusal in refusals if refusal.nodes[row]]
                    if reasons:
                        return reasons
        return []

    def _protected(self, pods: list[Pod]) -> set[str]:
        """Those whose going, after that of the ones before them, would break a budget."""
        cluster = self._cluster
        protected = set()
        used: Counter[str] = Counter()
        for pod in pods:
            labelled = pod.label_set.labels.keys() - {OWNER}  # kube-scheduler protects no other pod
            for budget, selector in cluster.budgets.of(pod.label_set).items() if labelled else ():
                status = cluster.budget_status[budget]
                if selector.labels != EVERY_POD and pod.name not in status.disrupted_pods:
                    used[budget] += 1
                    if used[budget] > status.disruptions_allowed:
                        protected.add(pod.uid)
        return protected
