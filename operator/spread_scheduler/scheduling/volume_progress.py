"""Whether the volumes chosen for a reserved pod have been bound, are on their way, or failed."""

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.storage import VolumeChoice


class VolumeFailed(Exception):
    pass


class ProvisioningFailed(VolumeFailed):
    """Another node might do better."""


def is_bound(choice: VolumeChoice, node_name: str, cluster: Cluster) -> bool:
    """An object is judged only in a version newer than the one chosen, which our write follows."""
    nodes, storage, key = cluster.nodes, cluster.storage, choice.claim.key
    claim = storage.claims.get(key)
    if node_name not in nodes.by_name:
        raise VolumeFailed(f"node {node_name} was deleted")
    if claim is None or claim.uid != choice.claim.uid or claim.terminating:
        raise VolumeFailed(f"claim {key} was deleted")
    if claim.bound:
        volume = storage.volumes.get(claim.volume_name)
        if volume and not cluster.reach(volume)[nodes.row_of[node_name]]:
            raise VolumeFailed(
                f"claim {key} got volume {volume.name}, which {node_name} cannot use"
            )
        return volume is not None
    if choice.volume:
        volume = storage.volumes.get(choice.volume.name)
        if volume is None or (volume != choice.volume and not volume.is_for(claim)):
            raise VolumeFailed(f"volume {choice.volume.name} was changed or taken")
    elif claim != choice.claim and claim.selected_node != node_name:
        raise ProvisioningFailed(f"provisioning failed for claim {key}")
    return False
