"""Where the API server keeps each kind of object."""

from typing import NamedTuple

from spread_scheduler.kube.client import path


class Kind(NamedTuple):
    api_version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None = None, name: str = "", subresource: str = "") -> str:
        scope = namespace if namespace and self.namespaced else ""
        return path(self.api_version, self.plural, scope, name, subresource)


_ADMISSION = "admissionregistration.k8s.io/v1"
_RBAC = "rbac.authorization.k8s.io/v1"
_STORAGE = "storage.k8s.io/v1"

# Whatever makes or guards other objects comes before them: the order in which to delete.
KINDS = {
    "MutatingWebhookConfiguration": Kind(_ADMISSION, "mutatingwebhookconfigurations", False),
    "ValidatingWebhookConfiguration": Kind(_ADMISSION, "validatingwebhookconfigurations", False),
    "ValidatingAdmissionPolicyBinding": Kind(
        _ADMISSION, "validatingadmissionpolicybindings", False
    ),
    "ValidatingAdmissionPolicy": Kind(_ADMISSION, "validatingadmissionpolicies", False),
    "Deployment": Kind("apps/v1", "deployments", True),
    "ReplicaSet": Kind("apps/v1", "replicasets", True),
    "StatefulSet": Kind("apps/v1", "statefulsets", True),
    "ControllerRevision": Kind("apps/v1", "controllerrevisions", True),
    "ReplicationController": Kind("v1", "replicationcontrollers", True),
    "Job": Kind("batch/v1", "jobs", True),
    "PodDisruptionBudget": Kind("policy/v1", "poddisruptionbudgets", True),
    "Pod": Kind("v1", "pods", True),
    "NetworkPolicy": Kind("networking.k8s.io/v1", "networkpolicies", True),
    "ResourceQuota": Kind("v1", "resourcequotas", True),
    "EndpointSlice": Kind("discovery.k8s.io/v1", "endpointslices", True),
    "Service": Kind("v1", "services", True),
    "PersistentVolumeClaim": Kind("v1", "persistentvolumeclaims", True),
    "PersistentVolume": Kind("v1", "persistentvolumes", False),
    "StorageClass": Kind(_STORAGE, "storageclasses", False),
    "CSIDriver": Kind(_STORAGE, "csidrivers", False),
    "CSINode": Kind(_STORAGE, "csinodes", False),
    "CSIStorageCapacity": Kind(_STORAGE, "csistoragecapacities", True),
    "VolumeAttachment": Kind(_STORAGE, "volumeattachments", False),
    "ResourceClaim": Kind("resource.k8s.io/v1", "resourceclaims", True),
    "DeviceClass": Kind("resource.k8s.io/v1", "deviceclasses", False),
    "Node": Kind("v1", "nodes", False),
    "PriorityClass": Kind("scheduling.k8s.io/v1", "priorityclasses", False),
    "RuntimeClass": Kind("node.k8s.io/v1", "runtimeclasses", False),
    "Lease": Kind("coordination.k8s.io/v1", "leases", True),
    "LimitRange": Kind("v1", "limitranges", True),
    "ConfigMap": Kind("v1", "configmaps", True),
    "ServiceAccount": Kind("v1", "serviceaccounts", True),
    "RoleBinding": Kind(_RBAC, "rolebindings", True),
    "Role": Kind(_RBAC, "roles", True),
    "ClusterRoleBinding": Kind(_RBAC, "clusterrolebindings", False),
    "ClusterRole": Kind(_RBAC, "clusterroles", False),
    "Event": Kind("events.k8s.io/v1", "events", True),
    "Namespace": Kind("v1", "namespaces", False),
}
