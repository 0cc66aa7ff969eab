"""Selectors of labels, nodes and pods, as hashable values: equal ones share cached work."""

import re
from collections.abc import Iterable, Mapping
from typing import dataclass_transform

from msgspec import Struct

from spread_scheduler.model import api

Labels = Mapping[str, str]

# None is a legal label key, so they can stand for a field among the labels.
NODE_NAME = ":name"
OWNER = ":owner"
REVISION_OF = ":revision-of"

LABEL_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")


@dataclass_transform(frozen_default=True)
class Value(Struct, frozen=True, cache_hash=True, gc=False):
    pass


def _int64(text: str | None) -> int | None:
    if text is None or not _INTEGER.fullmatch(text) or not -(2**63) <= int(text) < 2**63:
        return None
    return int(text)


class Requirement(Value):
    key: str
    operator: str
    values: frozenset[str] = frozenset()

    def admits(self, value: str | None) -> bool:
        """Whether a label with this value, or None for no such label, meets the requirement."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1:
                number, bound = _int64(value), _int64(min(self.values))
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False


# Requirements that must all hold. The empty selector matches everything.
Selector = tuple[Requirement, ...]
# Selectors of which one must hold. The empty one matches no node.
NodeSelector = tuple[Selector, ...]


class AllOf(Requirement):
    """Many requirements on a node as one, so that many terms can share them without a copy each."""

    parts: Selector = ()


NOTHING: Selector = (Requirement("", "In"),)


def matches(selector: Selector, labels: Labels) -> bool:
    for requirement in selector:  # noqa: SIM110 - twice as fast as all(), on every pod event
        if not requirement.admits(labels.get(requirement.key)):
            return False
    return True


def admits(selector: NodeSelector, labels: Labels) -> bool:
    def holds(requirement: Requirement) -> bool:
        return matches(
            requirement.parts if isinstance(requirement, AllOf) else (requirement,), labels
        )

    return any(all(map(holds, term)) for term in selector)


def equal_to(labels: Labels) -> Selector:
    return tuple(Requirement(key, "In", frozenset([labels[key]])) for key in sorted(labels))


def _requirements(expressions: Iterable[api.Requirement]) -> Selector:
    return tuple(Requirement(e.key, e.operator, frozenset(e.values)) for e in expressions)


def label_selector(selector: api.LabelSelector | None) -> Selector:
    if selector is None:
        return NOTHING
    for expression in selector.match_expressions:
        if expression.operator not in LABEL_OPERATORS:
            raise ValueError(
                f"the operator {expression.operator!r} in matchExpressions is not one of "
                + ", ".join(LABEL_OPERATORS)
            )
    return equal_to(selector.match_labels) + _requirements(selector.match_expressions)


def node_term(term: api.NodeSelectorTerm) -> Selector:
    """An empty term matches no node, and neither does one that cannot be understood."""
    fields = tuple(
        Requirement(NODE_NAME, e.operator, frozenset(e.values))
        if e.key == "metadata.name" and e.operator in ("In", "NotIn") and len(e.values) == 1
        else NOTHING[0]
        for e in term.match_fields
    )
    return _requirements(term.match_expressions) + fields or NOTHING


def node_selector(selector: api.NodeSelector | None) -> NodeSelector | None:
    if selector is None:
        return None
    return tuple(node_term(term) for term in selector.node_selector_terms or ())


class PodSelector(Value):
    """Pods by their labels, in the namespaces named and in those that a selector matches."""

    labels: Selector
    namespaces: frozenset[str]
    namespace_selector: Selector | None = None

    def selects(self, namespace: str, labels: Labels, namespaces: Mapping[str, Labels]) -> bool:
        if namespace not in self.namespaces and (
            self.namespace_selector is None
            or not matches(self.namespace_selector, namespaces.get(namespace, {}))
        ):
            return False
        return matches(self.labels, labels)


def in_namespace(namespace: str, labels: Selector) -> PodSelector:
    return PodSelector(labels, frozenset([namespace]))


def owned_by(namespace: str, owner_uid: str) -> PodSelector:
    return in_namespace(namespace, equal_to({OWNER: owner_uid}))
