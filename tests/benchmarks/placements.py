"""Checks where pods were put, with none of the product's code.

It knows the rules that the benchmarks' pods use: container requests, and required anti-affinity
and hard spread constraints with `matchLabels` in the pod's own namespace.
"""

from collections import Counter, defaultdict
from functools import cache

from kubernetes.utils import parse_quantity

_amount = cache(parse_quantity)


def require_sound(api, may_wait=lambda pod: False):
    pods = [pod for pod in api.list("Pod", None) if "nodeName" in pod["spec"] or not may_wait(pod)]
    if found := problems(api.list("Node"), pods):
        raise AssertionError(f"{len(found)} broken placements, such as: {'; '.join(found[:3])}")


def problems(nodes, pods):
    labels_of = {node["metadata"]["name"]: node["metadata"]["labels"] for node in nodes}
    placed = [pod for pod in pods if pod["spec"].get("nodeName") in labels_of]
    return [
        *(f"{_name(p)} is on no node" for p in pods if p["spec"].get("nodeName") not in labels_of),
        *(f"{name} is overfull" for name in overfull(nodes, placed)),
        *_broken_rules(labels_of, placed),
    ]


def overfull(nodes, pods):
    used = defaultdict(Counter)
    for pod in pods:
        total = used[pod["spec"].get("nodeName")]
        total["pods"] += 1
        for container in pod["spec"]["containers"]:
            for resource, amount in container["resources"].get("requests", {}).items():
                total[resource] += _amount(amount)
    return [
        _name(node)
        for node in nodes
        if any(
            total > _amount(node["status"]["allocatable"].get(resource, "0"))
            for resource, total in used[_name(node)].items()
        )
    ]


def _broken_rules(labels_of, pods):
    having = defaultdict(set)
    for index, pod in enumerate(pods):
        for label in pod["metadata"].get("labels", {}).items():
            having[pod["metadata"]["namespace"], label].add(index)

    @cache
    def domains(key):
        return {labels[key] for labels in labels_of.values()}

    @cache
    def census(namespace, wanted, key):
        """The pods that a term selects, and how many of them each domain holds."""
        selected = set.intersection(*(having[namespace, label] for label in wanted))
        return selected, Counter(labels_of[pods[i]["spec"]["nodeName"]][key] for i in selected)

    def look_up(pod, term):
        wanted, key = frozenset(term["labelSelector"]["matchLabels"].items()), term["topologyKey"]
        return *census(pod["metadata"]["namespace"], wanted, key), key

    for index, pod in enumerate(pods):
        here = labels_of[pod["spec"]["nodeName"]]
        avoids = pod["spec"].get("affinity", {}).get("podAntiAffinity", {})
        for term in avoids.get("requiredDuringSchedulingIgnoredDuringExecution", []):
            selected, counts, key = look_up(pod, term)
            if counts[here[key]] > (index in selected):
                yield f"{_name(pod)} shares {here[key]} with a pod that it must avoid"
        for term in pod["spec"].get("topologySpreadConstraints", []):
            if term["whenUnsatisfiable"] == "DoNotSchedule":
                _, counts, key = look_up(pod, term)
                if counts[here[key]] - min(counts[d] for d in domains(key)) > term["maxSkew"]:
                    yield f"{_name(pod)} is in {here[key]}, which is over its skew"


def _name(obj):
    return obj["metadata"]["name"]
