"""Builds plain manifests. Extra keywords are fields of the pod's spec, as Kubernetes names them."""

from typing import Any

from spread_scheduler.sandbox.api import Object
from spread_scheduler.sandbox.resources import KINDS

Labels = dict[str, str]

SCHEDULER_NAME = "spread-scheduler"
HOST = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"


def present(**fields: Any) -> Object:
    return {key: value for key, value in fields.items() if value is not None}


def manifest(
    kind: str,
    name: str,
    namespace: str = "default",
    labels: Labels | None = None,
    annotations: Labels | None = None,
    **fields: Any,
) -> Object:
    metadata = present(
        name=name,
        namespace=namespace if KINDS[kind].namespaced else None,
        labels=labels and dict(labels),
        annotations=annotations and dict(annotations),
    )
    return present(apiVersion=KINDS[kind].api_version, kind=kind, metadata=metadata, **fields)


def node(
    name: str,
    zone: str | None = None,
    *,
    cpu: str = "8",
    memory: str = "32Gi",
    pods: int = 110,
    resources: Labels | None = None,
    labels: Labels | None = None,
    **spec: Any,
) -> Object:
    room = {"cpu": cpu, "memory": memory, "pods": str(pods), **(resources or {})}
    place = present(**{HOST: name, ZONE: zone})
    status = {"capacity": room, "allocatable": dict(room)}
    return manifest("Node", name, labels=place | (labels or {}), spec=spec, status=status)


def zones(sizes: dict[str, int], **node_fields: Any) -> list[Object]:
    """`{"a": 2, "b": 1}` gives the nodes a1, a2 and b1."""
    return [
        node(f"{zone}{number}", zone, **node_fields)
        for zone, size in sizes.items()
        for number in range(1, size + 1)
    ]


def container(
    name: str = "main",
    *,
    cpu: str | None = None,
    memory: str | None = None,
    resources: Labels | None = None,
    image: str = "example.com/app:1",
    **fields: Any,
) -> Object:
    """`resources` are extended ones, whose limit must equal their request."""
    requests = present(cpu=cpu, memory=memory) | (resources or {})
    needs = present(requests=requests or None, limits=resources)
    return {"name": name, "image": image, "resources": needs, **fields}


def pod_spec(
    *,
    on: str | None = None,
    cpu: str | None = None,
    memory: str | None = None,
    resources: Labels | None = None,
    **spec: Any,
) -> Object:
    containers = [container(cpu=cpu, memory=memory, resources=resources)]
    return present(schedulerName=SCHEDULER_NAME, nodeName=on, containers=containers) | spec


def pod(
    name: str,
    labels: Labels | None = None,
    *,
    namespace: str = "default",
    annotations: Labels | None = None,
    **spec: Any,
) -> Object:
    return manifest("Pod", name, namespace, labels, annotations, spec=pod_spec(**spec))


def service(name: str, selector: Labels | None = None, namespace: str = "default") -> Object:
    """Selects `app: <name>` unless told otherwise."""
    selector = {"app": name} if selector is None else selector
    spec = {"selector": selector, "clusterIP": "None", "ports": [{"port": 80}]}
    return manifest("Service", name, namespace, spec=spec)


def workload(
    kind: str,
    name: str,
    replicas: int = 1,
    labels: Labels | None = None,
    *,
    namespace: str = "default",
    annotations: Labels | None = None,
    fields: Object | None = None,
    **spec: Any,
) -> Object:
    """Labels, `app: <name>` by default, and annotations are the pods'; `fields` its own spec's."""
    labels = labels or {"app": name}
    metadata = present(labels=dict(labels), annotations=annotations)
    own_spec = {
        "replicas": replicas,
        "selector": {"matchLabels": dict(labels)},
        "template": {"metadata": metadata, "spec": pod_spec(**spec)},
    }
    return manifest(kind, name, namespace, labels, spec=own_spec | (fields or {}))


def deployment(name: str, replicas: int = 1, labels: Labels | None = None, **rest: Any) -> Object:
    return workload("Deployment", name, replicas, labels, **rest)
