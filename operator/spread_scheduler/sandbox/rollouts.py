"""Changes a Deployment, waits until it has settled, and counts its pods by zone."""

from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.manifests import ZONE
from spread_scheduler.sandbox.waiting import wait_for


def roll_out(api: Api, name: str, version: int, namespace: str = "default") -> None:
    """Starts a rolling update. A version that was rolled out before is a rollback."""
    template = {"metadata": {"annotations": {"example.com/version": str(version)}}}
    api.patch("Deployment", name, {"spec": {"template": template}}, namespace)


def scale(api: Api, name: str, replicas: int, namespace: str = "default") -> None:
    api.patch("Deployment", name, {"spec": {"replicas": replicas}}, namespace)


def settle(api: Api, name: str, namespace: str = "default") -> dict[str, int]:
    """Waits until only ready pods of the newest revision are left; returns how many a zone."""

    def has_settled() -> bool:
        deployment = api.get("Deployment", name, namespace)
        wanted, status = deployment["spec"]["replicas"], deployment["status"]
        counts = ("replicas", "updatedReplicas", "readyReplicas")
        if status.get("observedGeneration") != deployment["metadata"]["generation"] or any(
            status.get(count, 0) != wanted for count in counts
        ):
            return False
        labels = deployment["spec"]["selector"]["matchLabels"]
        selector = ",".join(f"{key}={value}" for key, value in labels.items())
        pods[:] = api.list("Pod", namespace, labels=selector)
        return len(pods) == wanted and all(map(_is_running, pods))

    pods: list[Object] = []
    wait_for(f"Deployment {namespace}/{name} to settle", has_settled)
    return per_zone(api, pods)


def per_zone(api: Api, pods: list[Object]) -> dict[str, int]:
    """Counts bound pods. Every zone is there, also one that holds none."""
    zone_of = {
        node["metadata"]["name"]: node["metadata"]["labels"].get(ZONE, "")
        for node in api.list("Node")
    }
    held = [zone_of.get(pod["spec"].get("nodeName")) for pod in pods]
    return {zone: held.count(zone) for zone in sorted(set(zone_of.values()))}


def skew(counts: dict[str, int]) -> int:
    return max(counts.values()) - min(counts.values())


def _is_running(pod: Object) -> bool:
    return pod["status"]["phase"] == "Running" and "deletionTimestamp" not in pod["metadata"]
