"""The demo's scene about shares, which kube-scheduler has no way to express.

Every figure is read back from the API server.
"""

from collections import Counter
from collections.abc import Iterator

from spread_scheduler.model.pod import SHARES
from spread_scheduler.sandbox import manifests, rollouts
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.waiting import wait_for

KEY = "karpenter.sh/capacity-type"
ON_DEMAND, SPOT = "on-demand", "spot"
WISH = f"{KEY}: {{{ON_DEMAND}: {{weight: 1, min: 2}}, {SPOT}: 3}}"
REPLICAS, FEWER_REPLICAS = 20, 4
_NAMESPACE, _WORKLOAD = "shares", "web"


def play(api: Api) -> Iterator[tuple[str, Counter[str]]]:
    """Each step's title, with the replicas by kind of node. It leaves no pod behind."""
    kind_of = _label_nodes(api)
    spot_nodes = [name for name, kind in kind_of.items() if kind == SPOT]

    def counts() -> Counter[str]:
        rollouts.settle(api, _WORKLOAD, _NAMESPACE)
        return Counter(
            kind_of.get(p["spec"].get("nodeName"), "") for p in api.list("Pod", _NAMESPACE)
        )

    def taint_spot(taints: list[Object]) -> None:
        for name in spot_nodes:
            api.patch("Node", name, {"spec": {"taints": taints}})

    api.create(manifests.manifest("Namespace", _NAMESPACE))
    annotations = {SHARES: WISH}
    api.create(
        manifests.deployment(_WORKLOAD, REPLICAS, namespace=_NAMESPACE, annotations=annotations)
    )
    yield f"Deploy {REPLICAS}", counts()

    rollouts.scale(api, _WORKLOAD, FEWER_REPLICAS, _NAMESPACE)
    yield f"Scale to {FEWER_REPLICAS}", (before := counts())

    taint_spot([{"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"}])
    for pod in api.list("Pod", _NAMESPACE):
        if pod["spec"].get("nodeName") in spot_nodes:
            api.delete("Pod", pod["metadata"]["name"], _NAMESPACE)
    yield "Lose spot", counts()

    taint_spot([])
    wait_for("the pods to return to spot", lambda: counts() == before)
    yield "It returns", counts()

    api.delete("Deployment", _WORKLOAD, _NAMESPACE)
    wait_for("its pods to go", lambda: not api.list("Pod", _NAMESPACE))


def _label_nodes(api: Api) -> dict[str, str]:
    """One node in each zone is on demand. Returns each node's kind."""
    zone_of = {
        n["metadata"]["name"]: n["metadata"]["labels"][manifests.ZONE] for n in api.list("Node")
    }
    on_demand = {zone: name for name, zone in zone_of.items()}.values()
    kind_of = {name: ON_DEMAND if name in on_demand else SPOT for name in zone_of}
    for name, kind in kind_of.items():
        api.patch("Node", name, {"metadata": {"labels": {KEY: kind}}})
    return kind_of
