"""What a pod's spec asks of a node.

Selectors, node affinity, tolerations and topology spread constraints are read. Pod affinity, host
ports and volumes are not.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from spread_scheduler.sandbox.api import Object, Objects
from spread_scheduler.sandbox.autoscalers.state import Node, Pod
from spread_scheduler.sandbox.autoscalers.supply import NOT_READY
from spread_scheduler.sandbox.manifests import Labels


@dataclass(frozen=True)
class Rules:
    """Each of these must hold, whether or not the spec calls it a preference."""

    pod: Pod
    constraints: Objects
    preference: Objects  # the expressions of one preferred node affinity term

    def selects(self, node: Node) -> bool:
        required = _node_affinity(self.pod).get("requiredDuringSchedulingIgnoredDuringExecution")
        terms = required["nodeSelectorTerms"] if required else [{}]
        return self.pod.spec.get("nodeSelector", {}).items() <= node.labels.items() and any(
            _matches(term.get("matchExpressions", []), node.labels) for term in terms
        )

    def allows(self, node: Node) -> bool:
        """A node that is booting is judged as it will be."""
        return (
            self.selects(node)
            and _matches(self.preference, node.labels)
            and all(
                taint["effect"] == "PreferNoSchedule" or _tolerates(self.pod, taint)
                for taint in node.taints
                if taint["key"] != NOT_READY["key"]
            )
        )

    def counts(self, constraint: Object, other: Pod) -> bool:
        selector, own = constraint.get("labelSelector"), self.pod.labels
        shared = {key: own[key] for key in constraint.get("matchLabelKeys", []) if key in own}
        return (
            selector is not None
            and other.namespace == self.pod.namespace
            and (selector.get("matchLabels", {}) | shared).items() <= other.labels.items()
            and _matches(selector.get("matchExpressions", []), other.labels)
        )


def hard_rules(pod: Pod) -> Iterator[Rules]:
    yield Rules(pod, _constraints(pod, "DoNotSchedule"), [])


def strictest_first(pod: Pod) -> Iterator[Rules]:
    """Gives up the preferred node affinities, heaviest first, and then the soft constraints."""
    hard, soft = _constraints(pod, "DoNotSchedule"), _constraints(pod, "ScheduleAnyway")
    rules = Rules(pod, hard + soft, [])
    preferred = _node_affinity(pod).get("preferredDuringSchedulingIgnoredDuringExecution", [])
    for term in sorted(preferred, key=lambda term: -term["weight"]):
        yield replace(rules, preference=term["preference"].get("matchExpressions", []))
    for given_up in range(len(soft) + 1):
        yield replace(rules, constraints=hard + soft[given_up:])


def _constraints(pod: Pod, when_unsatisfiable: str) -> Objects:
    constraints = pod.spec.get("topologySpreadConstraints", [])
    return [each for each in constraints if each["whenUnsatisfiable"] == when_unsatisfiable]


def _node_affinity(pod: Pod) -> Object:
    return dict(pod.spec.get("affinity", {}).get("nodeAffinity", {}))


def _matches(expressions: Objects, labels: Labels) -> bool:
    return all(_holds(each, labels.get(each["key"])) for each in expressions)


def _holds(expression: Object, value: str | None) -> bool:
    listed = value in expression.get("values", [])
    return {
        "In": listed,
        "NotIn": not listed,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }[expression["operator"]]


def _tolerates(pod: Pod, taint: Object) -> bool:
    return any(
        each.get("key", taint["key"]) == taint["key"]
        and each.get("effect", taint["effect"]) == taint["effect"]
        and (each.get("operator") == "Exists" or each.get("value") == taint.get("value"))
        for each in pod.spec.get("tolerations", [])
    )
