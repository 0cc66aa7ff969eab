"""Nodes that are not there, but that an autoscaler could add or is adding."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from spread_scheduler.model import api, taints
from spread_scheduler.model.node import HOST_LABEL, ZONE, ZONE_LABEL, Node, canonical
from spread_scheduler.model.selectors import NODE_NAME, AllOf, NodeSelector, Requirement

# A provider gives a new node labels in these domains, and we cannot know their values.
_PROVIDERS = ("kubernetes.io", "k8s.io", "karpenter.sh", "k8s.aws", "azure.com", "google.com")


class Offer(Struct, frozen=True):
    values: Mapping[str, frozenset[str]]  # by key, those that the node's label may have
    taints: tuple[api.Taint, ...] = ()
    is_coming: bool = False  # it has been bought, and is not ready yet
    has_no_other_labels: bool = False  # not even a provider's
    may_have_any_label: bool = False

    def suits(self, selector: NodeSelector | None, tolerations: tuple[api.Toleration, ...]) -> bool:
        """Whether such a pod could run there, as far as can be known."""
        if any(taints.keeps_off(t, tolerations) and not taints.is_passing(t) for t in self.taints):
            return False
        return selector is None or any(self._may_meet(term) for term in selector)

    def _may_meet(self, term: Iterable[Requirement]) -> bool:
        return all(
            self._may_meet(each.parts) if isinstance(each, AllOf) else self._may_have(each)
            for each in term
        )

    def _may_have(self, requirement: Requirement) -> bool:
        if (values := self.values.get(canonical(requirement.key))) is not None:
            return any(map(requirement.admits, values))
        if requirement.admits(None):
            return True
        if self.has_no_other_labels or requirement.key in (NODE_NAME, HOST_LABEL):
            return False
        return self.may_have_any_label or requirement.key.partition("/")[0].endswith(_PROVIDERS)

    def narrowed(self, key: str, value: str) -> "Offer":
        return replace(self, values={**self.values, key: frozenset([value])})


def listed(zones: Iterable[str]) -> Offer:
    """The zones that the settings name."""
    return Offer({ZONE_LABEL: frozenset(zones)}, may_have_any_label=True)


def another_like(node: Node, is_coming: bool = False) -> Offer:
    own = NODE_NAME, HOST_LABEL, ZONE
    values = {canonical(k): frozenset([v]) for k, v in node.labels.items() if k not in own}
    return Offer(values, node.taints, is_coming, has_no_other_labels=True)


def parse_node_pool(pool: api.NodePool) -> Offer:
    template = pool.spec.template
    return Offer(_values(template.metadata.labels, template.spec), template.spec.taints)


def parse_node_claim(claim: api.NodeClaim) -> Offer | None:
    """None once its node is ready, or if it never will be."""
    states = {each.type: each.status for each in claim.status.conditions}
    has_failed = "False" in (states.get("Launched"), states.get("Registered"))
    if claim.metadata.deletion_timestamp or has_failed or states.get("Initialized") == "True":
        return None
    return Offer(_values(claim.metadata.labels, claim.spec), claim.spec.taints, is_coming=True)


def _values(labels: Mapping[str, str], spec: api.NodeClaimSpec) -> dict[str, frozenset[str]]:
    values: dict[str, frozenset[str]] = {}
    for each in (each for each in spec.requirements if each.operator == "In"):
        key = canonical(each.key)
        values[key] = values.get(key, frozenset(each.values)).intersection(each.values)
    for each in (each for each in spec.requirements if each.operator == "NotIn"):
        if (key := canonical(each.key)) in values:
            values[key] = values[key].difference(each.values)
    return values | {canonical(key): frozenset([value]) for key, value in labels.items()}


def is_scaling_up(status: api.AutoscalerStatus) -> bool:
    """The report is YAML, and before cluster-autoscaler 1.30 was prose. Both have this word."""
    return "InProgress" in status.data.get("status", "")
