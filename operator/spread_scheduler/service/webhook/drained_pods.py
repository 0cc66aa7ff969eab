"""Finds the pod that an eviction names, if its node is being drained."""

import asyncio

import numpy as np
import structlog

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.kube.client import ApiError, Client, NoReply
from spread_scheduler.kube.holds import read_node, read_pod
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.taints import is_draining

READ_SECONDS = 3.0  # the chart has the API server wait 5 s for the answer
READS_AT_ONCE = 16

log = structlog.get_logger()


class DrainedPods:
    def __init__(self, client: Client, cluster: Cluster, settings: Settings) -> None:
        self._client = client
        self._cluster = cluster
        self._settings = settings
        self._turns = asyncio.Semaphore(READS_AT_ONCE)

    async def find(self, namespace: str, name: str) -> Pod | None:
        """A large drain keeps the API server busy, so the cache answers where it can. But an
        eviction can come before the watch shows its node cordoned, or its pod Ready."""
        if (pod := self._cached(namespace, name)) and pod.ready:
            return pod
        try:
            async with asyncio.timeout(READ_SECONDS), self._turns:
                return await self._read(namespace, name)
        except (ApiError, NoReply, TimeoutError, ValueError) as error:
            log.warning("evicted pod not read", pod=f"{namespace}/{name}", error=repr(error))
            return self._cached(namespace, name)

    def _cached(self, namespace: str, name: str) -> Pod | None:
        cluster, nodes = self._cluster, self._cluster.nodes

        def by_name() -> dict[tuple[str, str], str]:
            rows = np.flatnonzero(nodes.where("draining", is_draining)).tolist()
            pods = (pod for row in rows for pod in cluster.pods_on(nodes.name(row)))
            return {(pod.namespace, pod.name): pod.uid for pod in pods}

        return cluster.bound(nodes.memo("drained pods", by_name).get((namespace, name), ""))

    async def _read(self, namespace: str, name: str) -> Pod | None:
        pod = await read_pod(self._client, namespace, name)
        if pod is None or not (pod.node_name and pod.is_for(self._settings)):
            return None
        return pod if is_draining(await read_node(self._client, pod.node_name)) else None
