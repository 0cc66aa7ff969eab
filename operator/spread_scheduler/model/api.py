"""API objects as they come over the wire, cut down to the fields that scheduling reads.

msgspec skips every other field without building it, which is what makes a large list cheap.
A field is optional where the API server may send null for it.
"""

from typing import dataclass_transform

from msgspec import Struct, field

Quantity = str | int | float
ResourceList = dict[str, Quantity]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
class Wire(Struct, rename="camel", gc=False, frozen=True, omit_defaults=True):
    pass


class OwnerReference(Wire):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Annotations(Wire):
    """The annotations that mean something here. The rest, often large, are never decoded."""

    anti_affinity_terms: str | None = field(
        default=None, name="spread-scheduler/anti-affinity-terms"
    )
    spread_selectors: str | None = field(default=None, name="spread-scheduler/spread-selectors")
    spread_over: str | None = field(default=None, name="spread-scheduler/spread-over")
    quorum: str | None = field(default=None, name="spread-scheduler/quorum")
    shares: str | None = field(default=None, name="spread-scheduler/shares")
    added_constraint: str = field(default="", name="spread-scheduler/added-constraint")
    added_preference: str = field(default="", name="spread-scheduler/added-preference")
    group_by: str | None = field(default=None, name="spread-scheduler/group-by")
    rebalance: str | None = field(default=None, name="spread-scheduler/rebalance")
    detached_from: str | None = field(default=None, name="spread-scheduler/detached-from")
    safe_to_evict: str | None = field(
        default=None, name="cluster-autoscaler.kubernetes.io/safe-to-evict"
    )
    safe_to_evict_local_volumes: str = field(
        default="", name="cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
    )
    do_not_disrupt: str | None = field(default=None, name="karpenter.sh/do-not-disrupt")
    do_not_evict: str | None = field(default=None, name="karpenter.sh/do-not-evict")
    prefer_no_eviction: str | None = field(
        default=None, name="descheduler.alpha.kubernetes.io/prefer-no-eviction"
    )
    avoided_nodes: str = field(default="", name="spread-scheduler/avoided-nodes")
    zone_rank: str | None = field(default=None, name="spread-scheduler/zone-rank")
    deletion_cost: str | None = field(
        default=None, name="controller.kubernetes.io/pod-deletion-cost"
    )
    bind_completed: str | None = field(default=None, name="pv.kubernetes.io/bind-completed")
    selected_node: str | None = field(default=None, name="volume.kubernetes.io/selected-node")
    migrated_plugins: str | None = field(
        default=None, name="storage.alpha.kubernetes.io/migrated-plugins"
    )
    storage_class: str | None = field(default=None, name="volume.beta.kubernetes.io/storage-class")
    is_default_class: str = field(default="", name="storageclass.kubernetes.io/is-default-class")
    topology_mode: str = field(default="", name="service.kubernetes.io/topology-mode")


class Metadata(Wire):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: dict[str, str] = {}
    annotations: Annotations = Annotations()
    owner_references: tuple[OwnerReference, ...] = ()
    generate_name: str = ""

    @property
    def controller(self) -> OwnerReference | None:
        return next((ref for ref in self.owner_references if ref.controller), None)


class Object(Wire):
    metadata: Metadata = Metadata()


class Requirement(Wire):
    key: str
    operator: str
    values: tuple[str, ...] = ()


class LabelSelector(Wire):
    match_labels: dict[str, str] = {}
    match_expressions: tuple[Requirement, ...] = ()


class NodeSelectorTerm(Wire):
    match_expressions: tuple[Requirement, ...] = ()
    match_fields: tuple[Requirement, ...] = ()


class NodeSelector(Wire):
    node_selector_terms: tuple[NodeSelectorTerm, ...] | None = None


class PreferredNodeTerm(Wire):
    weight: int
    preference: NodeSelectorTerm = NodeSelectorTerm()


class NodeAffinity(Wire):
    required: NodeSelector | None = field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[PreferredNodeTerm, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class PodAffinityTerm(Wire):
    topology_key: str
    label_selector: LabelSelector | None = None
    namespaces: tuple[str, ...] = ()
    namespace_selector: LabelSelector | None = None


class PreferredPodTerm(Wire):
    weight: int
    pod_affinity_term: PodAffinityTerm


class PodAffinity(Wire):
    required: tuple[PodAffinityTerm, ...] = field(
        default=(), name="requiredDuringSchedulingIgnoredDuringExecution"
    )
    preferred: tuple[PreferredPodTerm, ...] = field(
        default=(), name="preferredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire):
    node_affinity: NodeAffinity = NodeAffinity()
    pod_affinity: PodAffinity = PodAffinity()
    pod_anti_affinity: PodAffinity = PodAffinity()


class SpreadConstraint(Wire):
    max_skew: int
    topology_key: str
    when_unsatisfiable: str
    label_selector: LabelSelector | None = None
    min_domains: int = 1
    node_affinity_policy: str = "Honor"
    node_taints_policy: str = "Ignore"
    match_label_keys: tuple[str, ...] = ()


class Taint(Wire):
    key: str
    value: str = ""
    effect: str = ""


class Toleration(Wire):
    key: str = ""
    operator: str = ""
    value: str = ""
    effect: str = ""
    toleration_seconds: int | None = None


class Resources(Wire):
    requests: ResourceList = {}


class Port(Wire):
    host_port: int = 0
    host_ip: str = field(default="", name="hostIP")
    protocol: str = ""


class RestartRule(Wire):
    action: str = ""


class VolumeMount(Wire):
    bind_mount_options: tuple[str, ...] = ()


class Container(Wire):
    name: str = ""
    image: str = ""
    resources: Resources = Resources()
    ports: tuple[Port, ...] = ()
    restart_policy: str = ""
    restart_policy_rules: tuple[RestartRule, ...] = ()
    volume_mounts: tuple[VolumeMount, ...] = ()


class ClaimSource(Wire):
    claim_name: str


class Disk(Wire):
    """The identifying fields of every kind of disk that a pod or a volume names directly."""

    read_only: bool = False
    pd_name: str = ""
    volume_id: str = field(default="", name="volumeID")
    disk_uri: str = field(default="", name="diskURI")
    iqn: str = ""
    monitors: tuple[str, ...] | None = None
    pool: str = "rbd"
    image: str = ""


class DiskSources(Wire):
    gce_persistent_disk: Disk | None = None
    aws_elastic_block_store: Disk | None = None
    azure_disk: Disk | None = None
    cinder: Disk | None = None
    portworx_volume: Disk | None = None
    iscsi: Disk | None = None
    rbd: Disk | None = None


class EmptyDir(Wire):
    medium: str = ""


class Volume(DiskSources):
    name: str = ""
    persistent_volume_claim: ClaimSource | None = None
    ephemeral: Wire | None = None
    empty_dir: EmptyDir | None = None
    host_path: Wire | None = None


class SchedulingGroup(Wire):
    pod_group_name: str = ""


class SchedulingGate(Wire):
    name: str = ""


class PodSpec(Wire):
    containers: tuple[Container, ...] = ()
    init_containers: tuple[Container, ...] = ()
    node_name: str = ""
    scheduler_name: str = "default-scheduler"
    priority: int = 0
    preemption_policy: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: tuple[Toleration, ...] = ()
    topology_spread_constraints: tuple[SpreadConstraint, ...] = ()
    resources: Resources = Resources()
    overhead: ResourceList = {}
    volumes: tuple[Volume, ...] = ()
    scheduling_gates: tuple[SchedulingGate, ...] = ()
    resource_claims: tuple[Wire, ...] = ()
    host_network: bool = False
    host_users: bool = True
    scheduling_group: SchedulingGroup | None = None
    workload_ref: Wire | None = None  # the earlier name of schedulingGroup


class Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


class ContainerStatus(Wire):
    name: str = ""
    resources: Resources | None = None
    allocated_resources: ResourceList = {}


class PodStatus(Wire):
    phase: str = ""
    reason: str = ""
    conditions: tuple[Condition, ...] = ()
    nominated_node_name: str = ""
    start_time: str | None = None
    container_statuses: tuple[ContainerStatus, ...] = ()
    init_container_statuses: tuple[ContainerStatus, ...] = ()
    resources: Resources | None = None
    allocated_resources: ResourceList = {}


class Pod(Object):
    spec: PodSpec = PodSpec()
    status: PodStatus = PodStatus()


class Image(Wire):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class NodeSpec(Wire):
    unschedulable: bool = False
    taints: tuple[Taint, ...] = ()


class NodeStatus(Wire):
    allocatable: ResourceList = {}
    images: tuple[Image, ...] = ()
    declared_features: tuple[str, ...] = ()


class Node(Object):
    spec: NodeSpec = NodeSpec()
    status: NodeStatus = NodeStatus()


class Namespace(Object):
    pass


class PlainSelectorSpec(Wire):
    selector: dict[str, str] = {}


class ServiceSpec(PlainSelectorSpec):
    traffic_distribution: str | None = None


class Service(Object):
    spec: ServiceSpec = ServiceSpec()

    @property
    def keeps_traffic_in_zone(self) -> bool:
        """The mode Auto outranks the field, and lends endpoints to the zones that lack them."""
        is_auto = self.metadata.annotations.topology_mode in ("Auto", "auto")
        return self.spec.traffic_distribution in ("PreferClose", "PreferSameZone") and not is_auto


class ReplicationController(Object):
    spec: PlainSelectorSpec = PlainSelectorSpec()


class RollingUpdate(Wire):
    max_surge: int | str = "25%"
    max_unavailable: int | str = "25%"
    partition: int = 0


class Strategy(Wire):
    type: str = "RollingUpdate"
    rolling_update: RollingUpdate = RollingUpdate()


class Ordinals(Wire):
    start: int = 0


class RolloutSpec(Wire):
    """How a controller replaces its pods. Each kind has some of these fields."""

    min_ready_seconds: int = 0
    paused: bool = False
    strategy: Strategy = Strategy()
    update_strategy: Strategy = Strategy()
    pod_management_policy: str = "OrderedReady"
    ordinals: Ordinals = Ordinals()


class Named(Wire):
    name: str | None = None


class TemplateSpec(Wire):
    """Enough to tell what admission has added to a pod. A manifest may have nulls here."""

    scheduler_name: str | None = None
    node_name: str | None = None
    volumes: tuple[Named | None, ...] | None = None


class PodTemplate(Wire):
    spec: TemplateSpec | None = None


class ControllerSpec(RolloutSpec):
    selector: LabelSelector | None = None
    replicas: int = 1
    template: PodTemplate = PodTemplate()


class ControllerStatus(Wire):
    """The fields of a ReplicaSet's, a Deployment's and a StatefulSet's status."""

    observed_generation: int = 0
    replicas: int = 0
    updated_replicas: int = 0
    conditions: tuple[Condition, ...] = ()


class Controller(Object):
    spec: ControllerSpec = ControllerSpec()
    status: ControllerStatus = ControllerStatus()


class ReplicaSet(Controller):
    pass


class Deployment(Controller):
    pass


class StatefulSet(Controller):
    pass


class NetworkPeer(Wire):
    pod_selector: LabelSelector | None = None
    namespace_selector: LabelSelector | None = None


class NetworkRule(Wire):
    sources: tuple[NetworkPeer, ...] = field(default=(), name="from")
    to: tuple[NetworkPeer, ...] = ()


class NetworkPolicySpec(Wire):
    pod_selector: LabelSelector = LabelSelector()
    ingress: tuple[NetworkRule, ...] = ()
    egress: tuple[NetworkRule, ...] = ()


class NetworkPolicy(Object):
    spec: NetworkPolicySpec = NetworkPolicySpec()


class BudgetSpec(Wire):
    selector: LabelSelector | None = None
    min_available: int | str | None = None
    max_unavailable: int | str | None = None


class BudgetStatus(Wire):
    disruptions_allowed: int = 0
    current_healthy: int = 0
    desired_healthy: int = 0
    disrupted_pods: dict[str, str | None] = {}


class PodDisruptionBudget(Object):
    spec: BudgetSpec = BudgetSpec()
    status: BudgetStatus = BudgetStatus()


class ClaimSpec(Wire):
    access_modes: tuple[str, ...] = ()
    resources: Resources = Resources()
    selector: LabelSelector | None = None
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"
    volume_name: str = ""


class Phase(Wire):
    phase: str = ""


class PersistentVolumeClaim(Object):
    spec: ClaimSpec = ClaimSpec()
    status: Phase = Phase()


class ClaimReference(Wire):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class CSISource(Wire):
    driver: str
    volume_handle: str


class VolumeNodeAffinity(Wire):
    required: NodeSelector | None = None


class PersistentVolumeSpec(DiskSources):
    access_modes: tuple[str, ...] = ()
    capacity: ResourceList = {}
    claim_ref: ClaimReference | None = None
    csi: CSISource | None = None
    node_affinity: VolumeNodeAffinity = VolumeNodeAffinity()
    storage_class_name: str = ""
    volume_attributes_class_name: str = ""
    volume_mode: str = "Filesystem"


class PersistentVolume(Object):
    spec: PersistentVolumeSpec = PersistentVolumeSpec()
    status: Phase = Phase()


class TopologyRequirement(Wire):
    key: str
    values: tuple[str, ...] = ()


class TopologyTerm(Wire):
    match_label_expressions: tuple[TopologyRequirement, ...] = ()


class StorageClass(Object):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[TopologyTerm, ...] = ()


class VolumeLimit(Wire):
    count: int | None = None


class CSINodeDriver(Wire):
    name: str
    allocatable: VolumeLimit = VolumeLimit()


class CSINodeSpec(Wire):
    drivers: tuple[CSINodeDriver, ...] | None = None


class CSINode(Object):
    spec: CSINodeSpec = CSINodeSpec()


class CSIDriverSpec(Wire):
    storage_capacity: bool = False
    prevent_pod_scheduling_if_missing: bool = False


class CSIDriver(Object):
    spec: CSIDriverSpec = CSIDriverSpec()


class CSIStorageCapacity(Object):
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None


class AttachmentSource(Wire):
    persistent_volume_name: str = ""


class AttachmentSpec(Wire):
    attacher: str = ""
    node_name: str = ""
    source: AttachmentSource = AttachmentSource()


class VolumeAttachment(Object):
    spec: AttachmentSpec = AttachmentSpec()


class DeviceClassSpec(Wire):
    extended_resource_name: str = ""


class DeviceClass(Object):
    spec: DeviceClassSpec = DeviceClassSpec()


class DisruptionMode(Wire):
    all: Wire | None = None


class PodGroupSpec(Wire):
    disruption_mode: DisruptionMode = DisruptionMode()
    parent_composite_pod_group_name: str = ""


class PodGroup(Object):
    spec: PodGroupSpec = PodGroupSpec()


class NodeClaimSpec(Wire):
    requirements: tuple[Requirement, ...] = ()
    taints: tuple[Taint, ...] = ()


class NodeClaimStatus(Wire):
    conditions: tuple[Condition, ...] = ()


class NodeClaim(Object):
    """Karpenter's, as is the NodePool."""

    spec: NodeClaimSpec = NodeClaimSpec()
    status: NodeClaimStatus = NodeClaimStatus()


class NodePoolSpec(Wire):
    template: NodeClaim = NodeClaim()


class NodePool(Object):
    spec: NodePoolSpec = NodePoolSpec()


class AutoscalerStatus(Object):
    """The ConfigMap in which cluster-autoscaler reports."""

    data: dict[str, str] = {}
