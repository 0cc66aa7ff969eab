"""Refuses what the API server would, where reading on would give a wrong answer in silence.

Rules are nested like the objects that they check. A list holds the rule for its elements.
Under the key `*` is the rule for every value of a mapping, and under `.` one for the whole of it.
"""

import re
from collections.abc import Callable
from typing import Any

from spread_scheduler.analysis.documents import MAX_DEPTH, TOO_DEEP, BadInput, Fields
from spread_scheduler.model.quantity import nanos

Rule = Callable[[Any], object] | dict[str, "Rule"] | list["Rule"]

_LABEL_MAPS = ("labels", "matchLabels", "nodeSelector")


class FieldError(ValueError):
    def __init__(self, problem: str, path: str = "") -> None:
        self.problem, self.path = problem, path

    def __str__(self) -> str:
        return f"{self.path.removeprefix('.')}: {self.problem}"


def without_nulls(value: Any, depth: int = 0, labels: bool = False) -> Any:
    """A copy. To the API server null is a missing field, or an empty value for a label."""
    if depth > MAX_DEPTH:
        raise BadInput(TOO_DEEP)
    if isinstance(value, list):
        return [without_nulls(item, depth + 1) for item in value if item is not None]
    if isinstance(value, dict):
        return {
            key: "" if item is None else without_nulls(item, depth + 1, key in _LABEL_MAPS)
            for key, item in value.items()
            if item is not None or labels
        }
    return value


def check(kind: str, fields: Fields) -> None:
    _apply(_METADATA, fields)
    _apply(_RULES.get(kind, {}), fields)


def _apply(rule: Rule, value: Any) -> None:
    step: str | int = ""
    try:
        if isinstance(rule, dict):
            if not isinstance(value, dict):
                raise FieldError(f"expected a mapping, not {_shown(value)}")
            for step in value:
                if value[step] is not None and (inner := rule.get(step) or rule.get("*")):
                    _apply(inner, value[step])
            if "." in rule:
                step = ""
                _apply(rule["."], value)
        elif isinstance(rule, list):
            if not isinstance(value, list):
                raise FieldError(f"expected a list, not {_shown(value)}")
            for step in range(len(value)):
                _apply(rule[0], value[step])
        else:
            rule(value)
    except FieldError as error:
        error.path = (f"[{step}]" if isinstance(step, int) else step and f".{step}") + error.path
        raise


def _shown(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:60]}..."


def _one_of(*allowed: str) -> Rule:
    def rule(value: Any) -> None:
        if value not in allowed:
            raise FieldError(f"{_shown(value)} is not one of {', '.join(filter(None, allowed))}")

    return rule


def _text(value: Any) -> None:
    if not isinstance(value, str):
        raise FieldError(f"{_shown(value)} is not text; put it in quotes")


def _quantity(value: Any) -> None:
    try:
        nanos(str(value))
    except ValueError as error:
        raise FieldError(str(error)) from None


def _whole(least: int, most: int = 2**31 - 1) -> Rule:
    def rule(value: Any) -> None:
        if type(value) is not int or not least <= value <= most:
            raise FieldError(f"{_shown(value)} is not a whole number from {least} to {most}")

    return rule


def _share(value: Any) -> None:
    if not re.fullmatch("[0-9]{1,9}%" if isinstance(value, str) else "[0-9]{1,9}", str(value)):
        raise FieldError(f"{_shown(value)} is neither a whole number nor a percentage")


def _only(*allowed: str) -> Rule:
    def rule(value: Fields) -> None:
        for key in value:
            if key not in allowed:
                raise FieldError(f"unknown field; allowed: {', '.join(allowed)}", f".{key}")

    return rule


def _closed(rules: dict[str, Rule]) -> Rule:
    """For the parts whose fields are all known, so that a misspelt one is not passed over."""
    return {**rules, ".": _only(*rules)}


def _has_containers(spec: Fields) -> None:
    if not spec.get("containers"):
        raise FieldError("at least one is required", ".containers")


def _requirement(*operators: str) -> Rule:
    return [_closed({"key": _text, "operator": _one_of(*operators), "values": [_text]})]


def _affinity(required: Rule, preferred_field: str, preferred: Rule) -> Rule:
    return _closed(
        {
            "requiredDuringSchedulingIgnoredDuringExecution": required,
            "preferredDuringSchedulingIgnoredDuringExecution": [
                _closed({"weight": _whole(1, 100), preferred_field: preferred})
            ],
        }
    )


_LABELS: Rule = {"*": _text}
_AMOUNTS: Rule = {"*": _quantity}
_METADATA: dict[str, Rule] = {"metadata": {"name": _text, "namespace": _text, "labels": _LABELS}}
_RESOURCES: Rule = _closed({"requests": _AMOUNTS, "limits": _AMOUNTS, "claims": [{}]})
_SET_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")
_SELECTOR = _closed({"matchLabels": _LABELS, "matchExpressions": _requirement(*_SET_OPERATORS)})
_NODE_TERM = _closed(
    {
        "matchExpressions": _requirement(*_SET_OPERATORS, "Gt", "Lt"),
        "matchFields": _requirement("In", "NotIn"),
    }
)
_NODE_SELECTOR = _closed({"nodeSelectorTerms": [_NODE_TERM]})
_POD_TERM = _closed(
    {
        "labelSelector": _SELECTOR,
        "topologyKey": _text,
        "namespaces": [_text],
        "namespaceSelector": _SELECTOR,
        "matchLabelKeys": [_text],
        "mismatchLabelKeys": [_text],
    }
)
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_TOLERATION: Rule = {
    "operator": _one_of("", "Equal", "Exists"),
    "value": _text,
    "effect": _one_of("", *_EFFECTS),
}
_PREEMPTION_POLICY = _one_of("PreemptLowerPriority", "Never")
_CONTAINER: Rule = {
    "resources": _RESOURCES,
    "restartPolicy": _one_of("Always", "OnFailure", "Never"),
    "ports": [{"protocol": _one_of("", "TCP", "UDP", "SCTP"), "containerPort": _whole(0, 65535)}],
}
_ACCESS_MODES = _one_of("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
_VOLUME_MODE = _one_of("Filesystem", "Block")
_CLAIM: Rule = {
    **_METADATA,
    "spec": {
        "accessModes": [_ACCESS_MODES],
        "resources": _RESOURCES,
        "selector": _SELECTOR,
        "volumeMode": _VOLUME_MODE,
    },
}
_POD_SPEC: Rule = {
    ".": _has_containers,
    "containers": [_CONTAINER],
    "initContainers": [_CONTAINER],
    "resources": _RESOURCES,
    "overhead": _AMOUNTS,
    "nodeSelector": _LABELS,
    "tolerations": [_TOLERATION],
    "priority": _whole(-(2**31)),
    "priorityClassName": _text,
    "runtimeClassName": _text,
    "preemptionPolicy": _PREEMPTION_POLICY,
    "affinity": _closed(
        {
            "nodeAffinity": _affinity(_NODE_SELECTOR, "preference", _NODE_TERM),
            "podAffinity": _affinity([_POD_TERM], "podAffinityTerm", _POD_TERM),
            "podAntiAffinity": _affinity([_POD_TERM], "podAffinityTerm", _POD_TERM),
        }
    ),
    "topologySpreadConstraints": [
        _closed(
            {
                "maxSkew": _whole(1),
                "topologyKey": _text,
                "whenUnsatisfiable": _one_of("DoNotSchedule", "ScheduleAnyway"),
                "labelSelector": _SELECTOR,
                "minDomains": _whole(1),
                "nodeAffinityPolicy": _one_of("Honor", "Ignore"),
                "nodeTaintsPolicy": _one_of("Honor", "Ignore"),
                "matchLabelKeys": [_text],
            }
        )
    ],
    "volumes": [{"ephemeral": {"volumeClaimTemplate": _CLAIM}}],
}
_ROLLING: Rule = {"maxSurge": _share, "maxUnavailable": _share, "partition": _whole(0)}
_CONTROLLER: dict[str, Rule] = {
    "replicas": _whole(0),
    "parallelism": _whole(0),
    "completions": _whole(0),
    "selector": _SELECTOR,
    "template": {**_METADATA, "spec": _POD_SPEC},
    "strategy": {"type": _one_of("RollingUpdate", "Recreate"), "rollingUpdate": _ROLLING},
    "updateStrategy": {"type": _one_of("RollingUpdate", "OnDelete"), "rollingUpdate": _ROLLING},
    "podManagementPolicy": _one_of("OrderedReady", "Parallel"),
    "volumeClaimTemplates": [_CLAIM],
}
_LIMITS: Rule = dict.fromkeys(("min", "max", "default", "defaultRequest"), _AMOUNTS)
_RULES: dict[str, Rule] = {
    "Pod": {"spec": _POD_SPEC},
    "Node": {
        "spec": {"taints": [{"value": _text, "effect": _one_of(*_EFFECTS)}]},
        "status": {"capacity": _AMOUNTS, "allocatable": _AMOUNTS},
    },
    "Service": {"spec": {"selector": _LABELS}},
    **{
        kind: {"spec": _CONTROLLER}
        for kind in ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job")
    },
    "ReplicationController": {"spec": {**_CONTROLLER, "selector": _LABELS}},
    "PodDisruptionBudget": {
        "spec": {"selector": _SELECTOR, "minAvailable": _share, "maxUnavailable": _share}
    },
    "PersistentVolumeClaim": _CLAIM,
    "PersistentVolume": {
        "spec": {
            "accessModes": [_ACCESS_MODES],
            "capacity": _AMOUNTS,
            "nodeAffinity": _closed({"required": _NODE_SELECTOR}),
            "volumeMode": _VOLUME_MODE,
        }
    },
    "StorageClass": {"volumeBindingMode": _one_of("Immediate", "WaitForFirstConsumer")},
    "CSIStorageCapacity": {
        "nodeTopology": _SELECTOR,
        "capacity": _quantity,
        "maximumVolumeSize": _quantity,
    },
    "PriorityClass": {"value": _whole(-(2**31)), "preemptionPolicy": _PREEMPTION_POLICY},
    "RuntimeClass": {
        "overhead": {"podFixed": _AMOUNTS},
        "scheduling": {"nodeSelector": _LABELS, "tolerations": [_TOLERATION]},
    },
    "LimitRange": {"spec": {"limits": [_LIMITS]}},
}
