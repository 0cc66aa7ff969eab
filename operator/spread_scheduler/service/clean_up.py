"""Lifts our gates and puts back every detached pod, once, where no scheduler runs any more."""

import asyncio
from collections.abc import Callable

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.listing import list_all
from spread_scheduler.kube.moves import patch_pod
from spread_scheduler.model import api
from spread_scheduler.model.detachment import detachment_of
from spread_scheduler.model.gate import gate_name, lifting_patch
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.scheduling.rebalancing.move import PATIENCE
from spread_scheduler.scheduling.rebalancing.undo import plan_undo, verified


async def lift_gates(
    client: Client, scheduler_name: str, on_lifted: Callable[[str], None]
) -> dict[str, str]:
    """Returns why each pod that still has our gate does."""
    name, gated, why = gate_name(scheduler_name), list[Pod](), dict[str, str]()

    def note(pod: api.Pod) -> None:
        if any(gate.name == name for gate in pod.spec.scheduling_gates):
            gated.append(parse_pod(api.Pod(pod.metadata)))

    await list_all(client, path("v1", "pods"), api.Pod, note, field_selector="spec.nodeName=")
    for pod in gated:
        try:
            await patch_pod(client, pod, lifting_patch(name), lambda: True)
        except (ApiError, NoReply) as error:
            if not (isinstance(error, ApiError) and error.is_missing):
                why[pod.key] = str(error)
        else:
            on_lifted(pod.key)
    return why


async def undo_moves(
    client: Client, scheduler_name: str, timeout: float, on_undone: Callable[[str], None]
) -> dict[str, str]:
    """Returns why each pod that is still detached is."""
    namespaces, why, started = set[str](), dict[str, str](), now()

    def note(pod: api.Pod) -> None:
        if detachment_of(pod.metadata):
            namespaces.add(pod.metadata.namespace)

    ours = f"spec.schedulerName={scheduler_name}"
    await list_all(client, path("v1", "pods"), api.Pod, note, field_selector=ours)
    while True:
        cluster = await _read(client, namespaces)
        strays = [
            (pod, origin)
            for pod in cluster.placed.values()
            if pod.template.scheduler_name == scheduler_name and not pod.terminating
            if (origin := verified(pod, cluster))
        ]
        if not strays or now() > started + timeout:
            return {pod.key: why.get(pod.key, "the time ran out") for pod, _ in strays}
        # A ReplicaSet takes back one pod at a time.
        for pod, origin in {origin.uid: (pod, origin) for pod, origin in strays}.values():
            undo = plan_undo(pod, origin, cluster)
            if undo.harm and now() < started + PATIENCE:
                continue
            try:
                for patched, patch in undo.patches:
                    await patch_pod(client, patched, patch, lambda: True)
            except (ApiError, NoReply) as error:
                why[pod.key] = str(error)
            else:
                on_undone(pod.key)
        await asyncio.sleep(1)


async def _read(client: Client, namespaces: set[str]) -> Cluster:
    handlers = EventHandlers(Cluster())

    def add(obj: api.Object) -> None:
        handlers.apply(obj)

    for namespace in namespaces:
        await list_all(client, path("apps/v1", "replicasets", namespace), api.ReplicaSet, add)
        await list_all(client, path("v1", "pods", namespace), api.Pod, add)
    return handlers.cluster
