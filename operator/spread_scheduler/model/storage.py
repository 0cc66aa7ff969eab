"""Claims, volumes and classes, and what a pod mounts."""

from collections.abc import Iterator

from spread_scheduler.model import api
from spread_scheduler.model.migration import DRIVERS, Migration, migration_of, plugin_of
from spread_scheduler.model.quantity import size
from spread_scheduler.model.selectors import (
    NODE_NAME,
    Labels,
    NodeSelector,
    Requirement,
    Selector,
    Value,
    label_selector,
    matches,
    node_selector,
)

SELECTED_NODE = "volume.kubernetes.io/selected-node"

DiskName = tuple[str, ...]


class Attachment(Value):
    """One volume that counts against a CSI driver's limit on a node."""

    driver: str
    handle: str


class Mounts(Value):
    claims: tuple[str, ...]
    ephemeral: tuple[str, ...]  # those of the claims that are made for this pod
    disks: tuple[tuple[DiskName, bool], ...]  # each inline disk, and whether it can be shared
    attachments: tuple[Attachment, ...]  # of inline disks


def _in_tree_attachment(source: api.DiskSources) -> Attachment | None:
    plugin = plugin_of(source)
    if plugin is None:
        return None
    disk = getattr(source, plugin.source)
    return Attachment(plugin.driver, disk.volume_id or disk.pd_name or disk.disk_uri)


def _disks(volume: api.Volume) -> Iterator[tuple[DiskName, bool]]:
    if disk := volume.gce_persistent_disk:
        yield ("gce", disk.pd_name), disk.read_only
    elif disk := volume.aws_elastic_block_store:
        yield ("ebs", disk.volume_id), False
    elif disk := volume.iscsi:
        yield ("iscsi", disk.iqn), disk.read_only
    elif disk := volume.rbd:
        for monitor in disk.monitors or ():
            yield ("rbd", monitor, disk.pool, disk.image), disk.read_only


def mounts_of(pod_name: str, volumes: tuple[api.Volume, ...]) -> Mounts | None:
    """None for a pod whose volumes, such as ConfigMaps, have no bearing on its node."""
    volumes = tuple(
        volume
        for volume in volumes
        if volume.empty_dir is None
        and volume.host_path is None
        and volume != api.Volume(name=volume.name)
    )
    if not volumes:
        return None
    is_ephemeral: dict[str, bool] = {}  # by claim, in the order of the volumes
    for volume in volumes:
        if volume.ephemeral is not None:
            is_ephemeral[f"{pod_name}-{volume.name}"] = True
        elif volume.persistent_volume_claim:
            is_ephemeral.setdefault(volume.persistent_volume_claim.claim_name, False)
    return Mounts(
        claims=tuple(is_ephemeral),
        ephemeral=tuple(claim for claim, ephemeral in is_ephemeral.items() if ephemeral),
        disks=tuple(disk for volume in volumes for disk in _disks(volume)),
        attachments=tuple(filter(None, map(_in_tree_attachment, volumes))),
    )


class Claim(Value):
    uid: str
    namespace: str
    name: str
    resource_version: str
    owner_uid: str
    terminating: bool
    lost: bool
    bound: bool
    volume_name: str
    selected_node: str | None
    storage_class: str
    attributes_class: str
    volume_mode: str
    access_modes: frozenset[str]
    size: int
    selector: Selector
    labels: Labels

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self.name}"

    def selects(self, labels: Labels) -> bool:
        return matches(self.selector, labels)


def parse_claim(claim: api.PersistentVolumeClaim) -> Claim:
    metadata, spec = claim.metadata, claim.spec
    return Claim(
        uid=metadata.uid,
        namespace=metadata.namespace,
        name=metadata.name,
        resource_version=metadata.resource_version,
        owner_uid=owner.uid if (owner := metadata.controller) else "",
        terminating=metadata.deletion_timestamp is not None,
        lost=claim.status.phase == "Lost",
        bound=bool(spec.volume_name) and metadata.annotations.bind_completed is not None,
        volume_name=spec.volume_name,
        selected_node=metadata.annotations.selected_node,
        storage_class=metadata.annotations.storage_class or spec.storage_class_name,
        attributes_class=spec.volume_attributes_class_name,
        volume_mode=spec.volume_mode,
        access_modes=frozenset(spec.access_modes),
        size=size(spec.resources.requests.get("storage", 0)),
        selector=() if spec.selector is None else label_selector(spec.selector),
        labels=metadata.labels,
    )


class Volume(Value):
    name: str
    resource_version: str
    labels: Labels
    terminating: bool
    available: bool
    claim: api.ClaimReference | None
    storage_class: str
    attributes_class: str
    volume_mode: str
    access_modes: frozenset[str]
    size: int
    node_affinity: NodeSelector | None
    attachment: Attachment | None
    in_tree: bool
    migration: Migration | None = None

    def is_for(self, claim: Claim) -> bool:
        return (
            self.claim is not None
            and (self.claim.namespace, self.claim.name) == (claim.namespace, claim.name)
            and self.claim.uid in ("", claim.uid)
        )


def _by_labels(nodes: NodeSelector | None) -> NodeSelector | None:
    """Kubernetes accepts matchFields in a volume's node affinity, and then ignores them."""
    return nodes and tuple(tuple(r for r in term if r.key != NODE_NAME) for term in nodes)


def parse_volume(volume: api.PersistentVolume) -> Volume:
    metadata, spec = volume.metadata, volume.spec
    affinity = _by_labels(node_selector(spec.node_affinity.required))
    return Volume(
        name=metadata.name,
        resource_version=metadata.resource_version,
        labels=metadata.labels,
        terminating=metadata.deletion_timestamp is not None,
        available=volume.status.phase == "Available",
        claim=spec.claim_ref,
        storage_class=metadata.annotations.storage_class or spec.storage_class_name,
        attributes_class=spec.volume_attributes_class_name,
        volume_mode=spec.volume_mode,
        access_modes=frozenset(spec.access_modes),
        size=size(spec.capacity.get("storage", 0)),
        node_affinity=affinity,
        attachment=Attachment(spec.csi.driver, spec.csi.volume_handle)
        if spec.csi
        else _in_tree_attachment(spec),
        in_tree=spec.csi is None,
        migration=migration_of(spec, metadata.labels, affinity),
    )


class StorageClass(Value):
    provisioner: str
    waits_for_pod: bool
    allowed_nodes: NodeSelector | None

    @property
    def provisions(self) -> bool:
        return self.provisioner not in ("", "kubernetes.io/no-provisioner")

    @property
    def driver(self) -> str:
        return DRIVERS.get(self.provisioner, self.provisioner)


def parse_class(storage_class: api.StorageClass) -> StorageClass:
    topologies = storage_class.allowed_topologies
    allowed = tuple(
        tuple(Requirement(e.key, "In", frozenset(e.values)) for e in term.match_label_expressions)
        for term in topologies
        if term.match_label_expressions
    )
    return StorageClass(
        provisioner=storage_class.provisioner,
        waits_for_pod=storage_class.volume_binding_mode == "WaitForFirstConsumer",
        allowed_nodes=allowed if topologies else None,
    )


class Capacity(Value):
    """The largest volume of a class that can be made for some nodes."""

    storage_class: str
    nodes: Selector
    size: int


def parse_capacity(capacity: api.CSIStorageCapacity) -> Capacity:
    limit = capacity.maximum_volume_size
    return Capacity(
        storage_class=capacity.storage_class_name,
        nodes=label_selector(capacity.node_topology),
        size=size((capacity.capacity or 0) if limit is None else limit),
    )


class VolumeChoice(Value):
    """How an unbound claim gets its volume: this existing one, or else a provisioned one."""

    claim: Claim
    volume: Volume | None
