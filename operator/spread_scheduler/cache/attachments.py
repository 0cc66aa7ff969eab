"""How many more volumes each CSI driver can attach to each node.

A node's figure depends on its pods, their claims, those claims' volumes and classes, and leftover
VolumeAttachments. Rather than follow each, a row notes what it read, and is worked out again when
it is next needed after one of those has changed.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from spread_scheduler.cache.arrays import Amounts, Mask
from spread_scheduler.cache.multimap import MultiMap
from spread_scheduler.cache.nodes import NodeTable
from spread_scheduler.cache.storage import Storage
from spread_scheduler.model import api
from spread_scheduler.model.migration import DRIVERS
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.storage import Attachment

_UNLIMITED = 2**32

# The type and the key of an object that a row has read.
Source = tuple[type[api.Object], str]


class Attachments:
    def __init__(
        self, nodes: NodeTable, storage: Storage, pods_on: Callable[[str], Iterable[Pod]]
    ) -> None:
        self._nodes = nodes
        self._storage = storage
        self._pods_on = pods_on
        self._limits: dict[str, dict[str, int]] = {}
        self._drivers: dict[str, list[str]] = {}  # those that each CSINode lists, and plugins
        self._installed = nodes.columns()
        self._specs: dict[str, api.AttachmentSpec] = {}
        self._specs_on: MultiMap[str, str, api.AttachmentSpec] = MultiMap()
        self._headroom = nodes.columns(fill=_UNLIMITED)
        self._rows_using: MultiMap[Attachment | Source, int, None] = MultiMap()
        self._used_by_row: dict[int, list[Attachment | Source]] = {}
        self._outdated: set[int] = set()

    def node_changed(self, name: str) -> None:
        if name in self._nodes.row_of:
            self._outdated.add(self._nodes.row_of[name])

    def source_changed(self, source: Source) -> None:
        self._outdated.update(self._rows_using[source])

    def set_limits(self, name: str, csi_node: api.CSINode | None) -> None:
        self._limits.pop(name, None)
        self._drivers.pop(name, None)
        if csi_node:
            counts = ((d.name, d.allocatable.count) for d in csi_node.spec.drivers or ())
            self._limits[name] = {driver: n for driver, n in counts if n is not None}
            self._drivers[name] = [driver.name for driver in csi_node.spec.drivers or ()]
            migrated = (csi_node.metadata.annotations.migrated_plugins or "").split(",")
            self._drivers[name] += DRIVERS.keys() & migrated
        self.node_changed(name)

    def set_attachment(self, name: str, attachment: api.VolumeAttachment | None) -> None:
        if old := self._specs.pop(name, None):
            self._specs_on.discard(old.node_name, name)
            self.node_changed(old.node_name)
        if attachment:
            spec = self._specs[name] = attachment.spec
            self._specs_on.add(spec.node_name, name, spec)
            self.node_changed(spec.node_name)

    def needed_by(self, pod: Pod, read: list[Source]) -> Iterator[Attachment]:
        """A claim that has no volume yet counts for the driver that will provision it."""
        if pod.mounts is None:
            return
        yield from pod.mounts.attachments
        read += [(api.PersistentVolumeClaim, f"{pod.namespace}/{n}") for n in pod.mounts.claims]
        for claim in self._storage.claims_of(pod):
            read += (
                (api.PersistentVolume, claim.volume_name),
                (api.StorageClass, claim.storage_class),
            )
            if volume := self._storage.volumes.get(claim.volume_name):
                if volume.attachment:
                    yield volume.attachment
            elif storage_class := self._storage.classes.get(claim.storage_class):
                yield Attachment(storage_class.driver, f"claim {claim.key}")

    def _leftovers(self, node_name: str, read: list[Source]) -> Iterator[Attachment]:
        for spec in self._specs_on[node_name].values():
            read.append((api.PersistentVolume, spec.source.persistent_volume_name))
            volume = self._storage.volumes.get(spec.source.persistent_volume_name)
            if volume and volume.attachment and not volume.in_tree:
                yield Attachment(spec.attacher, volume.attachment.handle)

    def _work_out(self, row: int) -> None:
        for used in self._used_by_row.pop(row, ()):
            self._rows_using.discard(used, row)
        self._headroom.clear_row(row)
        self._installed.clear_row(row)
        node = self._nodes.by_row[row]
        for driver in self._drivers.get(node.name, ()) if node else ():
            self._installed[driver][row] = 1
        if node is None or not self._limits.get(node.name):
            return
        read: list[Source] = []
        mounted = {a for pod in self._pods_on(node.name) for a in self.needed_by(pod, read)}
        attached = Counter(a.driver for a in mounted.union(self._leftovers(node.name, read)))
        for driver, limit in self._limits[node.name].items():
            self._headroom[driver][row] = limit - attached[driver]
        self._used_by_row[row] = [*mounted, *read]
        for used in self._used_by_row[row]:
            self._rows_using.add(used, row, None)

    def _catch_up(self) -> None:
        while self._outdated:
            self._work_out(self._outdated.pop())

    def headroom(self, driver: str) -> Amounts:
        self._catch_up()
        return self._headroom.read(driver)

    def installed(self, driver: str) -> Mask:
        """The nodes that have a CSI driver, or on which an in-tree plugin is migrated to one."""
        self._catch_up()
        return self._installed.read(driver) > 0

    def rows_mounting(self, attachment: Attachment) -> list[int]:
        self._catch_up()
        return list(self._rows_using[attachment])
