"""The scheduling gate of a pod with shares, and the node preference that takes its place.

An autoscaler must be told which kind of node to buy for each pod. Admission cannot know whose turn
it is, so it gates the pod, whose node affinity may then still be changed. An annotation marks the
preference as ours, and it is none of the pod's wishes.
"""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from spread_scheduler.model import api
from spread_scheduler.model.node import canonical
from spread_scheduler.model.shares import OTHERS, Shares

ADDED_PREFERENCE = "spread-scheduler/added-preference"  # KEY=VALUE, with commas between
_HEAVIEST = 100
_NONE = api.PodSpec().affinity

Values = Mapping[Shares, str]  # those that one pod is given


class Gates(Struct, frozen=True, gc=False):
    """What is kept of a pod only while it is gated."""

    names: tuple[str, ...]
    preferred: tuple[api.PreferredNodeTerm, ...]  # a patch has to repeat them


def gate_name(scheduler_name: str) -> str:
    return f"{scheduler_name}/shares"


def gates_of(spec: api.PodSpec) -> Gates | None:
    names = tuple(each.name for each in spec.scheduling_gates)
    return Gates(names, spec.affinity.node_affinity.preferred) if names else None


def annotation_for(values: Values) -> str:
    return ",".join(f"{shares.key}={value}" for shares, value in values.items())


def value_in(annotation: str, key: str) -> str | None:
    pairs = (each.partition("=") for each in annotation.split(","))
    return next((value for named, _, value in pairs if named == key), None)


def lifting_patch(name: str) -> dict[str, Any]:
    """A strategic merge patch, which suits any version of the pod."""
    return {"spec": {"schedulingGates": [{"$patch": "delete", "name": name}]}}


def preferring_patch(name: str, gates: Gates, values: Values, version: str) -> dict[str, Any]:
    """As `lifting_patch`, and it adds the preference. It is for that version alone."""
    preferred = api.NodeAffinity(preferred=(_term(values, gates.preferred), *gates.preferred))
    annotations = {ADDED_PREFERENCE: annotation_for(values)}
    return {
        "metadata": {"resourceVersion": version, "annotations": annotations},
        "spec": lifting_patch(name)["spec"] | {"affinity": {"nodeAffinity": preferred}},
    }


def _term(values: Values, own: tuple[api.PreferredNodeTerm, ...]) -> api.PreferredNodeTerm:
    """Karpenter tries one term at a time, the heaviest first. So ours repeats the pod's own."""
    keys = {shares.key for shares in values}
    heaviest = max(own, key=lambda term: term.weight).preference.match_expressions if own else ()
    kept = (each for each in heaviest if canonical(each.key) not in keys)
    expressions = (*(_requirement(*pair) for pair in values.items()), *kept)
    return api.PreferredNodeTerm(_HEAVIEST, api.NodeSelectorTerm(expressions))


def _requirement(shares: Shares, value: str) -> api.Requirement:
    if value != OTHERS:
        return api.Requirement(shares.key, "In", (value,))
    return api.Requirement(shares.key, "NotIn", tuple(v for v in shares.values if v != OTHERS))


def without_added_preference(spec: api.PodSpec, annotation: str) -> api.PodSpec:
    """An annotation that was copied must not disown a term of the pod's own."""
    nodes = spec.affinity.node_affinity
    if not (annotation and nodes.preferred and _is_ours(nodes.preferred[0], annotation)):
        return spec
    own = replace(nodes, preferred=nodes.preferred[1:])
    # Left empty, they must be the defaults themselves, for replicas to share one template.
    own = _NONE.node_affinity if own == _NONE.node_affinity else own
    affinity = replace(spec.affinity, node_affinity=own)
    return replace(spec, affinity=_NONE if affinity == _NONE else affinity)


def _is_ours(term: api.PreferredNodeTerm, annotation: str) -> bool:
    if term.weight != _HEAVIEST or not term.preference.match_expressions:
        return False
    first = term.preference.match_expressions[0]
    given = (OTHERS,) if first.operator == "NotIn" else first.values
    return given == (value_in(annotation, first.key),)
