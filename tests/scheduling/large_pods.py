"""Valid pods that are large in one way each. A builder takes a size, and gives the fields of the
pod; under "with" are the other objects that it needs."""

from tests.objects import (
    HOST,
    ZONE,
    anti_affinity,
    claim,
    container,
    expression,
    host_port,
    match,
    mounts,
    node_affinity,
    node_term,
    pod_affinity,
    spread,
    storage_class,
    term,
    toleration,
    volume,
)


def _names(size, prefix="x"):
    return [f"{prefix}{number}" for number in range(size)]


def _all_but(value, key=HOST):
    return term(
        None,
        key,
        labelSelector=match(None, expression("app", "NotIn", value)),
        namespaceSelector={},
    )


def namespaces_and_values(size):
    wide = term(
        None,
        labelSelector=match(None, expression("app", "In", *_names(size))),
        namespaces=_names(size),
    )
    return {"affinity": anti_affinity(wide, preferred=[(1, wide)])}


def namespaces_and_labels(size):
    wide = term(dict.fromkeys(_names(size), "yes"), namespaces=_names(size))
    return {"affinity": anti_affinity(wide, preferred=[(1, wide)])}


def broad_preferred_terms(size):
    return {"affinity": pod_affinity(preferred=[(1, _all_but(name)) for name in _names(size)])}


def broad_required_terms(size):
    terms = [_all_but(name) for name in _names(size)]
    return {
        "affinity": anti_affinity(*terms),
        "annotations": {"spread-scheduler/anti-affinity-terms": "any"},
    }


def required_affinity_terms(size):
    return {"affinity": pod_affinity(*(_all_but(name, ZONE) for name in _names(size)))}


def topology_keys(size):
    terms = [_all_but("none", key) for key in _names(size)]
    return {"affinity": anti_affinity(*terms, preferred=[(1, each) for each in terms])}


def spread_constraints(size):
    kinds = "DoNotSchedule", "ScheduleAnyway"
    each = [spread({"app": key}, key, when=when) for key in _names(size) for when in kinds]
    return {"topologySpreadConstraints": each}


def node_selector_and_terms(size):
    terms = [node_term(expression(HOST, "NotIn", name)) for name in _names(size)]
    return {"nodeSelector": dict.fromkeys(_names(size), "yes"), "affinity": node_affinity(*terms)}


def preferred_node_terms(size):
    terms = [(1, node_term(expression(key, "DoesNotExist"))) for key in _names(size)]
    return {"affinity": node_affinity(preferred=terms)}


def extended_resources(size):
    return {"containers": [container(resources=dict.fromkeys(_names(size, "example.com/r"), "1"))]}


def containers_with_a_resource_each(size):
    def each(prefix, **fields):
        return [
            container(n, resources={f"example.com/{n}": "1"}, **fields)
            for n in _names(size, prefix)
        ]

    return {
        "containers": each("c"),
        "initContainers": each("s", restartPolicy="Always") + each("i"),
    }


def host_ports(size):
    return {"containers": [container(ports=[host_port(1 + port) for port in range(size)])]}


def tolerations(size):
    return {"tolerations": [toleration(key) for key in _names(size)]}


def labels(size):
    return {"labels": dict.fromkeys(_names(size), "yes")}


def claims_of_many_drivers(size):
    names = _names(size)
    needs = [storage_class(name, f"{name}.example.com") for name in names]
    needs += [claim(name, name) for name in names]
    return {"volumes": mounts(*names), "with": needs}


def claims_that_compete_for_volumes(size):
    free = [volume(name, "local") | {"status": {"phase": "Available"}} for name in _names(8)]
    claims = [claim(name, "local") for name in _names(size)]
    return {"volumes": mounts(*_names(size)), "with": [storage_class("local"), *free, *claims]}


def monitors_of_a_long_image(size):
    return {"volumes": [{"name": "v", "rbd": {"monitors": _names(size), "image": "i" * 50 * size}}]}


BUILDERS = [
    namespaces_and_values,
    namespaces_and_labels,
    broad_preferred_terms,
    broad_required_terms,
    required_affinity_terms,
    topology_keys,
    spread_constraints,
    node_selector_and_terms,
    preferred_node_terms,
    extended_resources,
    containers_with_a_resource_each,
    host_ports,
    tolerations,
    labels,
    claims_of_many_drivers,
    claims_that_compete_for_volumes,
    monitors_of_a_long_image,
]
