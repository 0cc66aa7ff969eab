"""Pods that only buy room, for the pods that our hard constraint keeps an autoscaler from helping.

The constraint lets it buy in the emptiest zone alone. If that sells no node, it buys none. A
placeholder needs what such a pod needs, in any zone. No scheduler has its name, so it never runs.
"""

from collections import Counter
from typing import Any

import msgspec

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model import taints
from spread_scheduler.model.hints import HARD, PLACEHOLDER_FOR
from spread_scheduler.model.node import HOST_LABEL
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.selectors import (
    NODE_NAME,
    AllOf,
    Selector,
    equal_to,
    in_namespace,
)
from spread_scheduler.model.template import Term
from spread_scheduler.scheduling.actions import Unschedulable
from spread_scheduler.scheduling.hinting import shared_labels

MOST = 200  # at once; the pods that get room make way for others
# A placeholder would buy a second node beside one that is on its way. But on a busy cluster some
# node always is.
LONGEST_BOOT = 300.0
EXPENDABLE_BELOW = -10  # by default cluster-autoscaler adds no node for a pod of such a priority
IMAGE = "placeholder.invalid/never-runs"  # the chart's policy lets us create no pod with another

Object = dict[str, Any]


def placeholder_name(pod: Pod) -> str:
    return f"placeholder-{pod.uid}"


class Stranded:
    """The pods with our hard constraint that fit nowhere."""

    def __init__(self, cluster: Cluster, wait_seconds: float) -> None:
        self._cluster = cluster
        self._wait_seconds = wait_seconds
        self._since: dict[str, float] = {}  # by uid
        self._served: set[str] = set()  # those that keep their placeholder while its node comes

    def on_unschedulable(self, action: Unschedulable, now: float) -> None:
        pod = action.attempt.pod
        lacks_room = action.failure.filtered is not None or not self._cluster.nodes
        has_karpenter = bool(self._cluster.nodes.offers.pools)
        is_worth_a_node = has_karpenter or pod.template.priority >= EXPENDABLE_BELOW
        is_stranded = lacks_room and not action.preemption.node
        if pod.added_constraint == HARD and is_stranded and is_worth_a_node:
            self._since.setdefault(pod.uid, now)
        else:
            self.forget(pod.uid)

    def forget(self, uid: str) -> bool:
        """True if it was due a placeholder."""
        return self._since.pop(uid, None) is not None and uid in self._served

    def due_a_placeholder(self, now: float) -> list[Pod]:
        """Namespaces take turns."""
        cluster, turns, due = self._cluster, Counter[str](), []
        patience = self._wait_seconds
        if self._since and self._is_growing():
            patience = max(patience, LONGEST_BOOT)
        for uid, since in self._since.items():
            pod = cluster.pending.get(uid)
            if pod and (uid in self._served or now >= since + patience):
                turns[pod.namespace] += 1
                due.append((turns[pod.namespace], pod))
        pods = [pod for _, pod in sorted(due, key=lambda pair: pair[0])[:MOST]]
        self._served = {pod.uid for pod in pods}
        return pods

    def _is_growing(self) -> bool:
        nodes = self._cluster.nodes
        starting = nodes.where("starting", lambda node: any(map(taints.is_starting, node.taints)))
        return bool(
            any(nodes.offers.cluster_autoscalers.values()) or nodes.offers.claims or starting.any()
        )


def placeholder_for(pod: Pod, scheduler_name: str) -> Object:
    """It meets the restricted Pod Security level, and any quota that asks for limits."""
    template = pod.template
    amounts = {
        name: f"{amount}m" if name == "cpu" else str(amount)
        for name, amount in template.requests.items()
        if name != "pods"
    }
    container = {
        "name": "placeholder",
        "image": IMAGE,
        "imagePullPolicy": "Never",
        "resources": {"requests": amounts, "limits": amounts},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    affinity: Object = {"podAntiAffinity": {required: list(map(_pod_term, _repelled_by(pod)))}}
    if template.node_affinity is not None:
        terms = list(map(_node_term, template.node_affinity))
        affinity["nodeAffinity"] = {required: {"nodeSelectorTerms": terms}}
    return {
        "metadata": {
            "name": placeholder_name(pod),
            "labels": {
                "app.kubernetes.io/name": "spread-scheduler",
                PLACEHOLDER_FOR: scheduler_name,
            },
            "annotations": {PLACEHOLDER_FOR: pod.key},
        },
        "spec": {
            "schedulerName": f"{scheduler_name}-placeholder",
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
            "containers": [container],
            "tolerations": msgspec.to_builtins(template.tolerations),
            "affinity": affinity,
        },
    }


def _repelled_by(pod: Pod) -> tuple[Term, ...]:
    """It cannot have the pod's host ports or constraints, so it asks for a node of its own."""
    template = pod.template
    if not (template.host_ports or template.hard_spread):
        return template.anti_affinity
    siblings = in_namespace(pod.namespace, equal_to(shared_labels(pod)))
    return *template.anti_affinity, Term(siblings, HOST_LABEL)


def _expressions(selector: Selector) -> list[Object]:
    """What matches nothing has no key."""
    parts = (p for each in selector for p in (each.parts if isinstance(each, AllOf) else (each,)))
    return [
        {"key": each.key, "operator": each.operator, "values": sorted(each.values)}
        if each.key
        else {"key": "spread-scheduler/nothing", "operator": "Exists"}
        for each in parts
    ]


def _node_term(term: Selector) -> Object:
    expressions = _expressions(term)
    by_name = [each | {"key": "metadata.name"} for each in expressions if each["key"] == NODE_NAME]
    by_label = [each for each in expressions if each["key"] != NODE_NAME]
    return {"matchExpressions": by_label, "matchFields": by_name}


def _pod_term(term: Term) -> Object:
    pods = term.pods
    built = {
        "topologyKey": term.topology_key,
        "labelSelector": {"matchExpressions": _expressions(pods.labels)},
        "namespaces": sorted(pods.namespaces),
    }
    if pods.namespace_selector is not None:
        built["namespaceSelector"] = {"matchExpressions": _expressions(pods.namespace_selector)}
    return built
