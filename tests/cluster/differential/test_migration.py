"""In-tree volumes, on nodes that have and have not migrated their plugin to its CSI driver."""

import pytest

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.model.migration import PLUGINS
from tests.cluster.differential.comparison import disagreements, filter_difference, require_none
from tests.cluster.differential.dice import OLD_ZONE, REGION, Dice
from tests.cluster.differential.oracle import record_refusals
from tests.cluster.differential.scenarios import waiting
from tests.cluster.differential.test_corners import bound_claim
from tests.objects import (
    ZONE,
    claim,
    expression,
    manifest,
    mounts,
    node,
    node_term,
    storage_class,
    volume,
)

OLD_REGION = "failure-domain.beta.kubernetes.io/region"
DRIVER_ZONES = [
    "topology.gke.io/zone",
    "topology.ebs.csi.aws.com/zone",
    "topology.cinder.csi.openstack.org/zone",
    "topology.disk.csi.azure.com/zone",
]
ZONES, REGIONS = ["east-1-a", "east-1-b"], ["east-1", "west-1"]
LABELS = dict.fromkeys([ZONE, OLD_ZONE, *DRIVER_ZONES], ZONES) | {
    REGION: REGIONS,
    OLD_REGION: REGIONS,
}
DISK_URI = "/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/disks/d"
SOURCES = [
    {"gcePersistentDisk": {"pdName": "d"}},
    {"awsElasticBlockStore": {"volumeID": "vol-1"}},
    {"cinder": {"volumeID": "d"}},
    {"azureDisk": {"diskName": "d", "diskURI": DISK_URI, "kind": "Managed"}},
    {"portworxVolume": {"volumeID": "d"}},
]


def _requirement(dice):
    key = dice.one(ZONE, ZONE, OLD_ZONE, OLD_ZONE, REGION, OLD_REGION, DRIVER_ZONES[0])
    operator = dice.one("In", "In", "In", "NotIn", "Exists")
    return expression(key, operator, *(dice.some(LABELS[key]) if "In" in operator else ()))


def half_migrated(seed):
    dice, objects = (
        Dice(f"migration {seed}"),
        [storage_class("old", "kubernetes.io/no-provisioner")],
    )
    for name in (f"n{number}" for number in range(16)):
        plugins = ",".join(plugin.name for plugin in PLUGINS if dice.chance(0.7))
        migrated = {"storage.alpha.kubernetes.io/migrated-plugins": plugins}
        objects.append(node(name, labels=dice.labels(LABELS, 0.6)))
        if dice.chance(0.85):
            objects.append(manifest("CSINode", name, annotations=migrated, spec={"drivers": []}))
    for name in (f"v{number}" for number in range(120)):
        terms = dice.several(lambda: node_term(*dice.several(lambda: _requirement(dice))))
        zones = {key: "__".join(dice.some(ZONES)) for key in (ZONE, OLD_ZONE) if dice.chance(0.3)}
        affinity = dice.maybe(0.75, {"required": {"nodeSelectorTerms": terms}})
        reference = {"namespace": "default", "name": name}
        objects += [
            volume(
                name,
                "old",
                labels=zones,
                csi=None,
                nodeAffinity=affinity,
                claimRef=reference,
                **dice.choice(SOURCES),
            ),
            bound_claim(name, name) if dice.chance(0.85) else claim(name, "old"),
            waiting(name, volumes=mounts(name)),
        ]
    return objects


@pytest.fixture(scope="module")
def recordings(still_plane):
    return [record_refusals(still_plane, half_migrated, 0)]


def test_the_same_nodes_reach_a_volume(recordings):
    assert len(recordings[0].answers) == 120
    require_none(disagreements(recordings, filter_difference))


def test_taking_the_affinity_as_written_is_noticed(recordings, monkeypatch):
    monkeypatch.setattr(Cluster, "reach", lambda self, v: self.nodes.matching(v.node_affinity))
    assert len(list(disagreements(recordings, filter_difference))) >= 20
