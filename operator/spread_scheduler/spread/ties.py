"""What ties pods together as one workload in their owner's eyes, whichever controllers they have.

An operator may give each member of a database its own controller, or one controller several shards.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from spread_scheduler.model.annotations import label_keys
from spread_scheduler.model.pod import GROUP_BY, Pod
from spread_scheduler.model.revision import (
    DEPLOYMENT_CONFIG,
    REVISION_HASH,
    ROLLOUT_HASH,
    TEMPLATE_HASH,
)
from spread_scheduler.model.selectors import (
    REVISION_OF,
    Labels,
    PodSelector,
    Requirement,
    equal_to,
    in_namespace,
)
from spread_scheduler.model.template import Constraint, Term

_REVISED_KINDS = {
    TEMPLATE_HASH: "Deployment",
    ROLLOUT_HASH: "Rollout",
    DEPLOYMENT_CONFIG: "DeploymentConfig",
}


class GroupName(NamedTuple):
    """A controller; or else the kind is "Group", and the name is the labels that its pods share."""

    namespace: str
    kind: str
    name: str


def grouped_by(pod: Pod, complaints: list[str]) -> PodSelector | None:
    """The pods that its annotation groups it with."""
    keys, labels = label_keys(GROUP_BY, pod.group_by, complaints), pod.label_set.labels
    if missing := [key for key in keys if key not in labels]:
        complaints.append(
            f"The annotation {GROUP_BY} names the label {missing[0]}, which the pod does not have. "
            "It is ignored."
        )
    if missing or not keys:
        return None
    return in_namespace(pod.namespace, equal_to({key: labels[key] for key in keys}))


def own_rules(pod: Pod, namespaces: Mapping[str, Labels]) -> Iterator[Constraint | Term]:
    """Its spread constraints and anti-affinity terms, hard or soft, that select the pod itself."""
    template, labels = pod.template, pod.label_set.labels
    rules: list[Constraint | Term] = [
        # kube-scheduler counts no pod for a constraint whose selector is empty.
        *(each for each in (*template.hard_spread, *template.soft_spread) if each.pods.labels),
        *template.anti_affinity,
        *(term for term in template.preferred_terms if term.weight < 0),
    ]
    return (rule for rule in rules if rule.pods.selects(pod.namespace, labels, namespaces))


def groups_of(pods: Iterable[Pod], namespaces: Mapping[str, Labels]) -> dict[GroupName, list[Pod]]:
    """Any pods, placed or not, by the workload that they belong to with all of its revisions.

    Pods belong together if their annotation says so, else if they have the same narrowest rule of
    their own, else if they have one controller. A pod that has none of these is left out.
    """
    ties: dict[object, GroupName | None] = {}  # replicas share theirs
    tied: dict[GroupName, list[Pod]] = {}
    for pod in pods:
        alike = pod.label_set, pod.template, pod.group_by
        if alike not in ties:
            ties[alike] = _tie(pod, namespaces) or _controller(pod)
        if name := ties[alike]:
            tied.setdefault(name, []).append(pod)
    controllers = {name: set(map(_controller, members)) for name, members in tied.items()}
    # A controller is split only into shards. While a rollout changes its rules, it stays whole.
    ties_of: dict[GroupName | None, list[GroupName]] = {}
    for name, owners in controllers.items():
        for owner in owners:
            ties_of.setdefault(owner, []).append(name)
    groups: dict[GroupName, list[Pod]] = {}
    for name, members in tied.items():
        owner, *others = controllers[name]
        has_shards = owner and _are_shards(ties_of[owner], owner)
        groups.setdefault(name if others or not owner or has_shards else owner, []).extend(members)
    return groups


def _controller(pod: Pod) -> GroupName | None:
    owner, labels = pod.label_set.owner, pod.label_set.labels
    if name := labels.get(REVISION_OF):
        kinds = (kind for label, kind in _REVISED_KINDS.items() if label in labels)
        return GroupName(pod.namespace, next(kinds, "Deployment"), name)
    return GroupName(pod.namespace, owner.kind, owner.name) if owner else None


def _are_shards(ties: list[GroupName], owner: GroupName) -> bool:
    return owner.kind not in _REVISED_KINDS.values() and len(set(ties) - {owner}) > 1


def _tie(pod: Pod, namespaces: Mapping[str, Labels]) -> GroupName | None:
    annotated = grouped_by(pod, [])
    selectors = [annotated] if annotated else [rule.pods for rule in own_rules(pod, namespaces)]
    revisions = TEMPLATE_HASH, ROLLOUT_HASH, REVISION_HASH
    texts = (sorted({_text(r) for r in s.labels if r.key not in revisions}) for s in selectors)
    narrowest = max(texts, key=len, default=None)
    return GroupName(pod.namespace, "Group", ",".join(narrowest)) if narrowest else None


def _text(requirement: Requirement) -> str:
    """As kubectl's --selector would take it."""
    key, operator, values = requirement.key, requirement.operator, sorted(requirement.values)
    if operator == "In" and len(values) == 1:
        return f"{key}={values[0]}"
    if values:
        return f"{key} {operator.lower()} ({','.join(values)})"
    return key if operator == "Exists" else f"!{key}"
