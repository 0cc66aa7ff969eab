"""Stands in for the machines behind bought nodes: boots them, and ends their pods with them."""

import time
from collections.abc import Collection, Mapping
from contextlib import suppress

from spread_scheduler.kube.client import ApiError
from spread_scheduler.kube.timestamps import micro_time
from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.autoscalers.state import State
from spread_scheduler.sandbox.autoscalers.supply import NOT_READY, Offering
from spread_scheduler.sandbox.manifests import HOST

# No two zones are as quick as each other, so one node is always the first.
BOOT_SECONDS = {"a": 0.3, "b": 0.6, "c": 0.9}
_GONE_OR_CHANGED = (404, 409)


class Machines:
    def __init__(self, api: Api, boot_seconds: Mapping[str, float] = BOOT_SECONDS) -> None:
        self._api = api
        self._boot_seconds = boot_seconds
        self._ready_at: dict[str, float] = {}
        self._held: Collection[str] = ()

    @property
    def bought(self) -> int:
        """How many nodes have ever registered."""
        return len(self._ready_at)

    def hold(self, *zones: str) -> None:
        """Keeps the new nodes of these zones, and of no others, from becoming Ready."""
        self._held = zones

    def step(self, state: State) -> None:
        now = time.monotonic()
        for node in state.nodes:
            if offering := node.offering:
                boot = self._boot_seconds[offering.zone]
                is_due = self._ready_at.setdefault(node.name, now + boot) <= now
                if node.is_booting and is_due and offering.zone not in self._held:
                    self._boot(node.name, offering)
        gone = self._ready_at.keys() - {node.name for node in state.nodes}
        for pod in state.pods:
            if pod.node in gone:
                with suppress(ApiError):  # the next step tries again
                    self._api.delete("Pod", pod.name, pod.namespace)

    def _boot(self, name: str, offering: Offering) -> None:
        now = micro_time(time.time())
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": now}
        status = {"conditions": [ready], "capacity": offering.capacity}
        try:
            node = self._api.patch_status("Node", name, status)
            taints = [each for each in node["spec"]["taints"] if each["key"] != NOT_READY["key"]]
            # With the version, a taint that the autoscaler has set since is not overwritten.
            version = node["metadata"]["resourceVersion"]
            metadata = {"resourceVersion": version, "labels": {HOST: name}}
            self._api.patch("Node", name, {"metadata": metadata, "spec": {"taints": taints}})
        except ApiError as error:
            if error.status not in _GONE_OR_CHANGED:
                raise
