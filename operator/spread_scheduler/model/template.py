"""The part of a pod's spec that its replicas have in common, parsed once and shared."""

from collections import Counter
from weakref import WeakValueDictionary

import msgspec
from msgspec import Struct

from spread_scheduler.model import api
from spread_scheduler.model.features import required_features
from spread_scheduler.model.requests import DEFAULT_REQUESTS, Granted, is_sidecar, pod_requests
from spread_scheduler.model.selectors import (
    AllOf,
    Labels,
    NodeSelector,
    PodSelector,
    Selector,
    Value,
    equal_to,
    in_namespace,
    label_selector,
    node_selector,
    node_term,
)

ANY_ADDRESS = "0.0.0.0"

# Pseudo-resources for scoring: cpu and memory, with default requests for what is not requested.
SCORED = {"cpu": ":scored-cpu", "memory": ":scored-memory"}


class Term(Value):
    """An affinity or anti-affinity term. A preferred anti-affinity has a negative weight."""

    pods: PodSelector
    topology_key: str
    weight: int = 1


class Constraint(Value):
    pods: PodSelector
    topology_key: str
    max_skew: int
    min_domains: int
    honours_affinity: bool
    honours_taints: bool


class HostPort(Value):
    protocol: str
    port: int
    address: str


class Template(Struct, frozen=True, eq=False, weakref=True):
    scheduler_name: str
    priority: int
    may_preempt: bool
    requests: dict[str, int]  # without zeros, and with 1 for "pods"
    scored_requests: dict[str, int]  # the requests and their SCORED counterparts
    images: tuple[str, ...]
    host_ports: tuple[HostPort, ...]
    tolerations: tuple[api.Toleration, ...]
    node_affinity: NodeSelector | None  # with the nodeSelector folded into each term
    preferred_nodes: tuple[tuple[int, Selector], ...]
    affinity: tuple[Term, ...]
    anti_affinity: tuple[Term, ...]
    preferred_terms: tuple[Term, ...]
    running_terms: tuple[Term, ...]  # how it draws or repels newcomers once it runs; each term once
    hard_spread: tuple[Constraint, ...]
    soft_spread: tuple[Constraint, ...]
    claims_devices: bool
    in_gang: bool
    pod_group: str  # the name of its PodGroup, if it has one
    extended_resources: tuple[str, ...]  # those of its requests whose name has a domain
    required_features: frozenset[str]


_templates: WeakValueDictionary[bytes, Template] = WeakValueDictionary()
_encode = msgspec.msgpack.Encoder().encode


def template_of(
    namespace: str, labels: Labels, spec: api.PodSpec, running: Granted, infeasible: bool
) -> Template:
    shared = msgspec.structs.replace(spec, node_name="", volumes=(), scheduling_gates=())
    own_values = {  # each once, however often it is named
        key: labels.get(key) for c in spec.topology_spread_constraints for key in c.match_label_keys
    }
    key = _encode((namespace, shared, own_values, running, infeasible))
    template = _templates.get(key)
    if template is None:
        template = _templates[key] = _parse(namespace, labels, spec, running, infeasible)
    return template


def _parse(
    namespace: str, labels: Labels, spec: api.PodSpec, running: Granted, infeasible: bool
) -> Template:
    requests = {"pods": 1} | pod_requests(spec, running, infeasible, {})
    scored = pod_requests(spec, running, infeasible, DEFAULT_REQUESTS)
    near, apart = spec.affinity.pod_affinity, spec.affinity.pod_anti_affinity
    constraints = [
        (c.when_unsatisfiable == "ScheduleAnyway", _constraint(namespace, labels, c))
        for c in spec.topology_spread_constraints
    ]
    affinity = tuple(_term(namespace, term, 1) for term in near.required)
    preferred = tuple(
        _term(namespace, term.pod_affinity_term, sign * term.weight)
        for sign, terms in ((1, near.preferred), (-1, apart.preferred))
        for term in terms
    )
    pull: Counter[tuple[PodSelector, str]] = Counter()
    for term in affinity + preferred:
        pull[term.pods, term.topology_key] += term.weight
    return Template(
        scheduler_name=spec.scheduler_name,
        priority=spec.priority,
        may_preempt=spec.preemption_policy != "Never",
        requests=requests,
        scored_requests=requests | {column: scored.get(name, 0) for name, column in SCORED.items()},
        images=tuple(_tagged(c.image) for c in spec.init_containers + spec.containers),
        host_ports=tuple(
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for container in (*filter(is_sidecar, spec.init_containers), *spec.containers)
            for port in container.ports
            if port.host_port > 0
        ),
        tolerations=spec.tolerations,
        node_affinity=_node_affinity(spec),
        preferred_nodes=tuple(
            (term.weight, node_term(term.preference))
            for term in spec.affinity.node_affinity.preferred
        ),
        affinity=affinity,
        anti_affinity=tuple(_term(namespace, term, 1) for term in apart.required),
        preferred_terms=preferred,
        running_terms=tuple(Term(pods, key, weight) for (pods, key), weight in pull.items()),
        hard_spread=tuple(constraint for soft, constraint in constraints if not soft),
        soft_spread=tuple(constraint for soft, constraint in constraints if soft),
        claims_devices=bool(spec.resource_claims),
        in_gang=spec.scheduling_group is not None or spec.workload_ref is not None,
        pod_group=spec.scheduling_group.pod_group_name if spec.scheduling_group else "",
        extended_resources=tuple(name for name in requests if "/" in name),
        required_features=required_features(spec),
    )


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"


def _node_affinity(spec: api.PodSpec) -> NodeSelector | None:
    labels = equal_to(spec.node_selector)
    terms = node_selector(spec.affinity.node_affinity.required)
    if terms is None:
        return (labels,) if labels else None
    shared = (AllOf("", "", parts=labels),) if len(labels) > 1 else labels
    return tuple(shared + term for term in terms)


def _term(namespace: str, term: api.PodAffinityTerm, weight: int) -> Term:
    # The API server has already folded matchLabelKeys and mismatchLabelKeys into the selector.
    labels = label_selector(term.label_selector)
    if term.namespace_selector is None:
        pods = PodSelector(labels, frozenset(term.namespaces or [namespace]))
    else:
        others = label_selector(term.namespace_selector)
        pods = PodSelector(labels, frozenset(term.namespaces), others)
    return Term(pods, term.topology_key, weight)


def _constraint(namespace: str, labels: Labels, constraint: api.SpreadConstraint) -> Constraint:
    # API servers before 1.34 leave a constraint's matchLabelKeys to the scheduler.
    own = equal_to({key: labels[key] for key in constraint.match_label_keys if key in labels})
    return Constraint(
        pods=in_namespace(namespace, label_selector(constraint.label_selector) + own),
        topology_key=constraint.topology_key,
        max_skew=constraint.max_skew,
        min_domains=constraint.min_domains,
        honours_affinity=constraint.node_affinity_policy == "Honor",
        honours_taints=constraint.node_taints_policy == "Honor",
    )
