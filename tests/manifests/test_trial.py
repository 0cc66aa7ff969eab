"""A snapshot's trial leaves the cache as it found it."""

import json

from spread_scheduler.manifests.snapshot import Name
from spread_scheduler.model.settings import Settings
from spread_scheduler.simulation.controllers import Controllers
from spread_scheduler.simulation.outage import fail_nodes
from tests import objects as o
from tests.cli.commands import replicas
from tests.manifests.reading import load

WEB = Name("default", "Deployment", "web")


def state(snapshot):
    cluster = snapshot.cluster
    return (
        dict(cluster.placed),
        dict(cluster.pending),
        dict(cluster.nominations),
        dict(cluster.nodes.by_name),
        dict(cluster.storage.claims),
        dict(cluster.storage.volumes),
        cluster.requested.total.read("cpu").tolist(),
        snapshot.pods_of(WEB),
    )


def test_an_outage_with_preemption_and_new_volumes_is_undone():
    claim = {"volumeClaimTemplate": {"spec": o.claim("s", "disk")["spec"]}}
    urgent = {"cpu": "2", "priority": 9, "volumes": [{"name": "s", "ephemeral": claim}]}
    objects = [
        o.zones({"a": 1, "b": 1}, cpu="2"),
        o.storage_class("disk"),
        o.claim("urgent-1-0-s", "disk"),
        replicas("urgent", "a1", **urgent),
        replicas("web", "b1 b1", cpu="1"),
        o.pod("waiting"),
    ]
    snapshot = load(json.dumps(o.flatten(objects)))
    before = state(snapshot)
    with snapshot.trial():
        controllers = Controllers(snapshot, Settings())
        fail_nodes(snapshot, controllers, ["a1"])
        assert {removal.reason for removal in controllers.removed} == {"ZoneFailed", "Preempted"}
        assert snapshot.cluster.storage.volumes
    assert state(snapshot) == before
