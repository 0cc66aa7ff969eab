"""The kinds of object that a decision depends on, and where the API serves them."""

from dataclasses import dataclass
from functools import partial

from spread_scheduler.model import api


@dataclass(frozen=True)
class Kind:
    wire: type[api.Object]
    api_version: str
    plural: str
    namespaced: bool
    field_selector: str = ""
    optional: bool = False  # older servers lack it, and then there are none of it
    dispensable: bool = False  # nothing waits for it, whatever keeps it from being read

    @property
    def name(self) -> str:
        return self.wire.__name__


# A Failed pod takes no room, but it may show that its node refuses pods.
PODS = Kind(api.Pod, "v1", "pods", True, "status.phase!=Succeeded")
NODES = Kind(api.Node, "v1", "nodes", False)
BUDGETS = Kind(api.PodDisruptionBudget, "policy/v1", "poddisruptionbudgets", True)
POD_GROUPS = Kind(api.PodGroup, "scheduling.k8s.io/v1beta1", "podgroups", True, optional=True)

AUTOSCALER_STATUS_NAME = "cluster-autoscaler-status"
_dispensable = partial(Kind, optional=True, dispensable=True)
AUTOSCALER_STATUS = _dispensable(
    api.AutoscalerStatus, "v1", "configmaps", True, f"metadata.name={AUTOSCALER_STATUS_NAME}"
)
OF_AUTOSCALERS = (
    _dispensable(api.NodePool, "karpenter.sh/v1", "nodepools", False),
    _dispensable(api.NodeClaim, "karpenter.sh/v1", "nodeclaims", False),
    AUTOSCALER_STATUS,
)

KINDS = (
    NODES,
    Kind(api.Namespace, "v1", "namespaces", False),
    Kind(api.Service, "v1", "services", True),
    Kind(api.ReplicationController, "v1", "replicationcontrollers", True),
    Kind(api.ReplicaSet, "apps/v1", "replicasets", True),
    Kind(api.StatefulSet, "apps/v1", "statefulsets", True),
    BUDGETS,
    Kind(api.PersistentVolumeClaim, "v1", "persistentvolumeclaims", True),
    Kind(api.PersistentVolume, "v1", "persistentvolumes", False),
    Kind(api.StorageClass, "storage.k8s.io/v1", "storageclasses", False),
    Kind(api.CSINode, "storage.k8s.io/v1", "csinodes", False),
    Kind(api.CSIDriver, "storage.k8s.io/v1", "csidrivers", False),
    Kind(api.CSIStorageCapacity, "storage.k8s.io/v1", "csistoragecapacities", True),
    Kind(api.VolumeAttachment, "storage.k8s.io/v1", "volumeattachments", False),
    Kind(api.DeviceClass, "resource.k8s.io/v1", "deviceclasses", False, optional=True),
    POD_GROUPS,
    *OF_AUTOSCALERS,
    PODS,
)
DEPLOYMENTS = Kind(api.Deployment, "apps/v1", "deployments", True)
# No decision about a waiting pod depends on the last two.
FOR_REBALANCING = (
    BUDGETS,
    DEPLOYMENTS,
    Kind(api.NetworkPolicy, "networking.k8s.io/v1", "networkpolicies", True),
)
FOR_PREEMPTION = (BUDGETS, POD_GROUPS)
KIND_NAMED = {kind.name: kind for kind in KINDS}
