"""In-tree volume plugins, and how their volumes look to the CSI drivers that replace them."""

from typing import NamedTuple

from msgspec.structs import replace

from spread_scheduler.model import api
from spread_scheduler.model.node import OLDER_LABELS, REGION_LABEL, ZONE_LABEL
from spread_scheduler.model.selectors import Labels, NodeSelector, Requirement, Value


class Plugin(NamedTuple):
    name: str  # as a provisioner, and in a CSINode's list of migrated plugins
    source: str  # the field of api.DiskSources
    driver: str
    zone_key: str = ""  # the driver's own label for a node's zone, if volumes are translated to it


PLUGINS = (
    Plugin(
        "kubernetes.io/aws-ebs",
        "aws_elastic_block_store",
        "ebs.csi.aws.com",
        "topology.ebs.csi.aws.com/zone",
    ),
    Plugin(
        "kubernetes.io/gce-pd",
        "gce_persistent_disk",
        "pd.csi.storage.gke.io",
        "topology.gke.io/zone",
    ),
    Plugin("kubernetes.io/azure-disk", "azure_disk", "disk.csi.azure.com"),
    Plugin(
        "kubernetes.io/cinder",
        "cinder",
        "cinder.csi.openstack.org",
        "topology.cinder.csi.openstack.org/zone",
    ),
    Plugin("kubernetes.io/portworx-volume", "portworx_volume", "pxd.portworx.com"),
)
DRIVERS = {plugin.name: plugin.driver for plugin in PLUGINS}
_ZONE_LABELS = ZONE_LABEL, OLDER_LABELS[ZONE_LABEL]


class Migration(Value):
    """The node affinity that a bound volume has on the nodes where its plugin is migrated."""

    plugin: str
    node_affinity: NodeSelector | None


def plugin_of(source: api.DiskSources) -> Plugin | None:
    return next((plugin for plugin in PLUGINS if getattr(source, plugin.source)), None)


def migration_of(
    source: api.DiskSources, labels: Labels, affinity: NodeSelector | None
) -> Migration | None:
    """The zone goes under the driver's label. It is the affinity's, or else the volume's label."""
    plugin = plugin_of(source)
    if plugin is None or not plugin.zone_key:
        return None
    requirements = [requirement for term in affinity or () for requirement in term]
    keys = {requirement.key for requirement in requirements}
    zone = next((key for given in (keys, labels) for key in _ZONE_LABELS if key in given), None)
    if zone is None:
        return None

    renamed = {zone: plugin.zone_key}
    if zone != ZONE_LABEL:
        renamed[OLDER_LABELS[REGION_LABEL]] = REGION_LABEL
    # Kubernetes renames a key only if the affinity gives it a value somewhere.
    renamed = {r.key: renamed[r.key] for r in requirements if r.values and r.key in renamed}
    terms = [
        tuple(replace(r, key=renamed.get(r.key, r.key)) for r in term) for term in affinity or [()]
    ]
    if zone not in renamed and (zones := frozenset(labels.get(zone, "").split("__")) - {""}):
        in_zones = Requirement(plugin.zone_key, "In", zones)
        terms = [(*term, in_zones) for term in terms]
    return Migration(plugin.name, tuple(terms))
