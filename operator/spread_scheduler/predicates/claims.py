"""Stops a pod whose claims are missing, going, or in another controller's hands."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.framework.cycle_state import CycleState
from spread_scheduler.framework.predicate import Predicate, Refusals, Unplaceable, has_volumes


def claims_usable(state: CycleState, cluster: Cluster) -> Refusals:
    pod, storage = state.pod, cluster.storage
    assert pod.mounts is not None
    ephemeral = set(pod.mounts.ephemeral)
    found = {claim.name: claim for claim in state.claims}
    for name in pod.mounts.claims:
        if name not in found and name not in ephemeral:
            raise Unplaceable(f'persistentvolumeclaim "{name}" not found')
    for name in pod.mounts.claims:
        claim, described = found.get(name), f'persistentvolumeclaim "{name}"'
        if claim is None:
            raise Unplaceable(f"waiting for ephemeral volume controller to create the {described}")
        if claim.lost:
            volume = f'persistentvolume "{claim.volume_name}"'
            raise Unplaceable(f"{described} bound to non-existent {volume}")
        if claim.terminating:
            raise Unplaceable(f"{described} is being deleted")
        if name in ephemeral and claim.owner_uid != pod.uid:
            raise Unplaceable(
                f"PVC {claim.key} was not created for pod {pod.key} (pod is not owner)"
            )
    for claim in state.claims:
        storage_class = storage.classes.get(claim.storage_class)
        ours_to_bind = storage_class and storage_class.waits_for_pod and not claim.volume_name
        if not claim.bound and not ours_to_bind:
            raise Unplaceable("pod has unbound immediate PersistentVolumeClaims")
    for claim in state.claims:
        missing = claim.bound and claim.volume_name not in storage.volumes
        if missing and claim.name not in ephemeral:  # volume binding reports those
            raise Unplaceable(f'persistentvolume "{claim.volume_name}" not found')
    return iter(())


CLAIMS_USABLE = Predicate(
    "ClaimsUsable", claims_usable, wakes_on=ClusterEvent.STORAGE, applies_to=has_volumes
)
