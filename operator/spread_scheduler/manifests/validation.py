"""Refuses what the API server would, where reading on would give a wrong answer in silence."""

from spread_scheduler.manifests.checks import (
    FieldError,
    Rule,
    apply,
    both,
    closed,
    extensible,
    number_or_percentage,
    one_of,
    quantity,
    text,
    whole,
    without_nulls,
)
from spread_scheduler.manifests.documents import Fields
from spread_scheduler.model.selectors import LABEL_OPERATORS

_PLACING = (
    "affinity",
    "nodeSelector",
    "priorityClassName",
    "schedulerName",
    "tolerations",
    "topologySpreadConstraints",
)


def check(kind: str, fields: Fields) -> None:
    apply(_METADATA, fields)
    apply(_RULES.get(kind, {}), fields)


def _has_containers(spec: Fields) -> None:
    if not spec.get("containers"):
        raise FieldError("at least one is required", ".containers")


def _selects_its_pods(spec: Fields) -> None:
    spec = without_nulls(spec)
    if "template" not in spec:  # the selector still tells siblings apart
        return
    labels = spec["template"].get("metadata", {}).get("labels", {})
    for key, value in spec.get("selector", {}).get("matchLabels", {}).items():
        if labels.get(key) != value:
            raise FieldError(f"the template has no label {key}={value}", ".selector")


def _suits_operator(requirement: Fields) -> None:
    operator = requirement.get("operator")
    takes_values = operator not in ("Exists", "DoesNotExist")
    if operator and takes_values != bool(requirement.get("values")):
        raise FieldError(f"{operator} takes {'one or more' if takes_values else 'none'}", ".values")


def _requirement(*operators: str) -> Rule:
    fields: dict[str, Rule] = {"key": text, "operator": one_of(*operators), "values": [text]}
    return [both(closed(fields), _suits_operator)]


def _affinity(required: Rule, preferred_field: str, preferred: Rule) -> Rule:
    return closed(
        {
            "requiredDuringSchedulingIgnoredDuringExecution": required,
            "preferredDuringSchedulingIgnoredDuringExecution": [
                closed({"weight": whole(1, 100), preferred_field: preferred})
            ],
        }
    )


_LABELS: Rule = {"*": text}
_AMOUNTS: Rule = {"*": quantity}
_METADATA: dict[str, Rule] = {"metadata": {"name": text, "namespace": text, "labels": _LABELS}}
_RESOURCES: Rule = closed({"requests": _AMOUNTS, "limits": _AMOUNTS, "claims": [{}]})
_SELECTOR = closed({"matchLabels": _LABELS, "matchExpressions": _requirement(*LABEL_OPERATORS)})
_NODE_TERM = closed(
    {
        "matchExpressions": _requirement(*LABEL_OPERATORS, "Gt", "Lt"),
        "matchFields": _requirement("In", "NotIn"),
    }
)
_NODE_SELECTOR = closed({"nodeSelectorTerms": [_NODE_TERM]})
_POD_TERM = closed(
    {
        "labelSelector": _SELECTOR,
        "topologyKey": text,
        "namespaces": [text],
        "namespaceSelector": _SELECTOR,
        "matchLabelKeys": [text],
        "mismatchLabelKeys": [text],
    }
)
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TOLERATION: dict[str, Rule] = {
    "key": text,
    "operator": one_of("", "Equal", "Exists", "Gt", "Lt"),
    "value": text,
    "effect": one_of("", *_EFFECTS),
}
_PREEMPTION_POLICY = one_of("PreemptLowerPriority", "Never")
_CONTAINER: dict[str, Rule] = {
    "resources": _RESOURCES,
    "restartPolicy": one_of("Always", "OnFailure", "Never"),
    "ports": [{"protocol": one_of("", "TCP", "UDP", "SCTP"), "containerPort": whole(0, 65535)}],
}
_ACCESS_MODES = one_of("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
_VOLUME_MODE = one_of("Filesystem", "Block")
_CLAIM: Rule = {
    **_METADATA,
    "spec": {
        "accessModes": [_ACCESS_MODES],
        "resources": _RESOURCES,
        "selector": _SELECTOR,
        "volumeMode": _VOLUME_MODE,
    },
}
_POD_FIELDS: dict[str, Rule] = {
    "schedulerName": text,
    "containers": [extensible(_CONTAINER, _PLACING)],
    "initContainers": [extensible(_CONTAINER, _PLACING)],
    "resources": _RESOURCES,
    "overhead": _AMOUNTS,
    "nodeSelector": _LABELS,
    "tolerations": [extensible(_TOLERATION)],
    "priority": whole(-(2**31)),
    "priorityClassName": text,
    "runtimeClassName": text,
    "preemptionPolicy": _PREEMPTION_POLICY,
    "affinity": closed(
        {
            "nodeAffinity": _affinity(_NODE_SELECTOR, "preference", _NODE_TERM),
            "podAffinity": _affinity([_POD_TERM], "podAffinityTerm", _POD_TERM),
            "podAntiAffinity": _affinity([_POD_TERM], "podAffinityTerm", _POD_TERM),
        }
    ),
    "topologySpreadConstraints": [
        closed(
            {
                "maxSkew": whole(1),
                "topologyKey": text,
                "whenUnsatisfiable": one_of("DoNotSchedule", "ScheduleAnyway"),
                "labelSelector": _SELECTOR,
                "minDomains": whole(1),
                "nodeAffinityPolicy": one_of("Honor", "Ignore"),
                "nodeTaintsPolicy": one_of("Honor", "Ignore"),
                "matchLabelKeys": [text],
            }
        )
    ],
    "volumes": [{"ephemeral": {"volumeClaimTemplate": _CLAIM}}],
}
_POD_SPEC = both(extensible(_POD_FIELDS), _has_containers)
_ROLLING: Rule = {
    "maxSurge": number_or_percentage,
    "maxUnavailable": number_or_percentage,
    "partition": whole(0),
}
_CONTROLLER: dict[str, Rule] = {
    "replicas": whole(0),
    "parallelism": whole(0),
    "completions": whole(0),
    "selector": _SELECTOR,
    "template": extensible({**_METADATA, "spec": _POD_SPEC}, _PLACING),
    "strategy": {"type": one_of("RollingUpdate", "Recreate"), "rollingUpdate": _ROLLING},
    "updateStrategy": {"type": one_of("RollingUpdate", "OnDelete"), "rollingUpdate": _ROLLING},
    "podManagementPolicy": one_of("OrderedReady", "Parallel"),
    "volumeClaimTemplates": [_CLAIM],
}
_LIMITS: Rule = dict.fromkeys(("min", "max", "default", "defaultRequest"), _AMOUNTS)
_RULES: dict[str, Rule] = {
    "Pod": {"spec": _POD_SPEC},
    "Node": {
        "spec": {"taints": [{"value": text, "effect": one_of(*_EFFECTS)}]},
        "status": {"capacity": _AMOUNTS, "allocatable": _AMOUNTS},
    },
    "Service": {"spec": {"selector": _LABELS}},
    **{
        kind: {"spec": both(extensible(_CONTROLLER, _PLACING), _selects_its_pods)}
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
    },
    "ReplicationController": {"spec": extensible({**_CONTROLLER, "selector": _LABELS}, _PLACING)},
    "PodDisruptionBudget": {
        "spec": {
            "selector": _SELECTOR,
            "minAvailable": number_or_percentage,
            "maxUnavailable": number_or_percentage,
        }
    },
    "PersistentVolumeClaim": _CLAIM,
    "PersistentVolume": {
        "spec": {
            "accessModes": [_ACCESS_MODES],
            "capacity": _AMOUNTS,
            "nodeAffinity": closed({"required": _NODE_SELECTOR}),
            "volumeMode": _VOLUME_MODE,
        }
    },
    "StorageClass": {"volumeBindingMode": one_of("Immediate", "WaitForFirstConsumer")},
    "CSIStorageCapacity": {
        "nodeTopology": _SELECTOR,
        "capacity": quantity,
        "maximumVolumeSize": quantity,
    },
    "PriorityClass": {"value": whole(-(2**31)), "preemptionPolicy": _PREEMPTION_POLICY},
    "RuntimeClass": {
        "overhead": {"podFixed": _AMOUNTS},
        "scheduling": {"nodeSelector": _LABELS, "tolerations": [extensible(_TOLERATION)]},
    },
    "LimitRange": {"spec": {"limits": [_LIMITS]}},
}
