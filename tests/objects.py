"""Builders of plain manifests, for the pure tests and for those on a control plane.

Extra keywords are Kubernetes' own fields: `pod("p", {"app": "web"}, on="a1", cpu="2",
nodeSelector={...})`. A workload's extra keywords go to its pods.
"""

from spread_scheduler.sandbox import manifests
from spread_scheduler.sandbox.api import flatten
from spread_scheduler.sandbox.manifests import (
    HOST,
    ZONE,
    container,
    deployment,
    manifest,
    node,
    present,
    service,
    workload,
    zones,
)

__all__ = ["HOST", "ZONE", "container", "deployment", "flatten", "manifest", "node", "service"]
__all__ += ["workload", "zones"]


def uid_of(obj):
    """The stored uid; an object that has none yet is given one made of its name."""
    metadata = obj["metadata"]
    made_up = "-".join([obj["kind"].lower(), metadata.get("namespace", ""), metadata["name"]])
    return metadata.setdefault("uid", made_up)


def pod(name, labels=None, *, owner=None, status=None, terminating=False, **rest):
    """The API server ignores `status` and `terminating`."""
    built = manifests.pod(name, labels, **rest) | present(status=status)
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")}
        reference |= {"name": owner["metadata"]["name"], "uid": uid_of(owner), "controller": True}
        built["metadata"]["ownerReferences"] = [reference]
    if terminating:
        built["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z"
    return built


def pods(count, prefix, labels=None, **rest):
    return [pod(f"{prefix}-{index}", labels, **rest) for index in range(count)]


def namespace(name, labels=None):
    return manifest("Namespace", name, labels=labels)


def replica_set(name, replicas=1, labels=None, **rest):
    return workload("ReplicaSet", name, replicas, labels, **rest)


def replication_controller(name, replicas=1, labels=None, **rest):
    built = workload("ReplicationController", name, replicas, labels, **rest)
    built["spec"]["selector"] = built["spec"]["selector"]["matchLabels"]
    return built


def stateful_set(name, replicas=1, labels=None, *, claims=(), **rest):
    built = workload("StatefulSet", name, replicas, labels, **rest)
    templates = [{"metadata": {"name": c["metadata"]["name"]}, "spec": c["spec"]} for c in claims]
    built["spec"] |= {"serviceName": name, "volumeClaimTemplates": templates}
    return built


def job(name, parallelism=1, labels=None, **rest):
    built = workload("Job", name, parallelism, labels, restartPolicy="Never", **rest)
    del built["spec"]["replicas"], built["spec"]["selector"]
    built["spec"] |= {"parallelism": parallelism, "completions": parallelism}
    return built


def priority_class(name, value, **fields):
    return manifest("PriorityClass", name, value=value, **fields)


def disruption_budget(name, labels, namespace="default", **spec):
    return manifest("PodDisruptionBudget", name, namespace, spec={"selector": match(labels)} | spec)


def taint(key, value="", effect="NoSchedule"):
    return {"key": key, "value": value, "effect": effect}


def toleration(key, value=None, effect=None, **fields):
    operator = "Exists" if value is None else "Equal"
    return present(key=key, operator=operator, value=value, effect=effect, **fields)


def host_port(port, ip=None, protocol="TCP"):
    """For `container(ports=[...])`."""
    return present(containerPort=port, hostPort=port, hostIP=ip, protocol=protocol)


def expression(key, operator, *values):
    return present(key=key, operator=operator, values=list(values) or None)


def match(labels=None, *expressions):
    """A label selector."""
    return present(matchLabels=labels, matchExpressions=list(expressions) or None)


def node_term(*expressions):
    return {"matchExpressions": list(expressions)}


def term(labels, key=HOST, **fields):
    """A pod affinity term."""
    return {"labelSelector": match(labels), "topologyKey": key, **fields}


def node_affinity(*required, preferred=()):
    """For `affinity=`; join several with `|`. `preferred` holds (weight, term) pairs."""
    terms = {"nodeSelectorTerms": list(required)} if required else None
    return {"nodeAffinity": _affinity(terms, preferred, "preference")}


def pod_affinity(*required, preferred=()):
    return {"podAffinity": _affinity(list(required), preferred, "podAffinityTerm")}


def anti_affinity(*required, preferred=()):
    return {"podAntiAffinity": _affinity(list(required), preferred, "podAffinityTerm")}


def _affinity(required, preferred, term_field):
    weighted = [{"weight": weight, term_field: one} for weight, one in preferred]
    return present(
        requiredDuringSchedulingIgnoredDuringExecution=required or None,
        preferredDuringSchedulingIgnoredDuringExecution=weighted or None,
    )


def spread(labels, key=ZONE, max_skew=1, when="DoNotSchedule", **fields):
    """For `topologySpreadConstraints=[...]`."""
    return term(labels, key, maxSkew=max_skew, whenUnsatisfiable=when, **fields)


def storage_class(name, provisioner="csi.example.com", mode="WaitForFirstConsumer", **fields):
    return manifest("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


def claim(name, storage_class="", size="1Gi", *, mode="ReadWriteOnce", namespace="default", **spec):
    spec = {
        "storageClassName": storage_class,
        "accessModes": [mode],
        "resources": {"requests": {"storage": size}},
    } | spec
    return manifest("PersistentVolumeClaim", name, namespace, spec=spec)


def volume(
    name,
    storage_class="",
    size="1Gi",
    *,
    zone=None,
    mode="ReadWriteOnce",
    driver="csi.example.com",
    labels=None,
    **spec,
):
    """A PersistentVolume, with a node affinity if given a zone."""
    reach = zone and {"required": {"nodeSelectorTerms": [node_term(expression(ZONE, "In", zone))]}}
    defaults = present(
        storageClassName=storage_class,
        accessModes=[mode],
        capacity={"storage": size},
        csi={"driver": driver, "volumeHandle": name},
        nodeAffinity=reach,
    )
    return manifest("PersistentVolume", name, labels=labels, spec=defaults | spec)


def mounts(*claim_names):
    """For `volumes=`."""
    return [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claim_names]
