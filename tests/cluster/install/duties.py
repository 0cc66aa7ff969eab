"""Makes an installed scheduler do each thing that needs a right."""

import itertools

from spread_scheduler.model.kinds import KINDS
from tests.chart.rendering import rights
from tests.cluster.observe import await_priority_class, bound, events_of, eventually, refused
from tests.cluster.provisioner import selected_node
from tests.objects import claim, mounts, pod, priority_class, storage_class, volume, zones

EVERYBODY_MAY = {("authorization.k8s.io", "selfsubjectaccessreviews", "create")}


def add_nodes(api):
    api.create(zones({"a": 1, "b": 1}, cpu="4"))


def binds_a_pod(api, name="plain", **spec):
    api.create(pod(name, **spec))
    bound(api, name)
    eventually(lambda: events_of(api, name, "Scheduled"))


def binds_volumes(api):
    api.create(storage_class("local", "kubernetes.io/no-provisioner"), storage_class("cloud"))
    api.create(volume("disk", "local", zone="b"), claim("existing", "local"), claim("new", "cloud"))
    api.create(pod("reader", volumes=mounts("existing")), pod("writer", volumes=mounts("new")))
    assert bound(api, "reader") == "b1"

    node = selected_node(api, "new")
    uid = api.get("PersistentVolumeClaim", "new")["metadata"]["uid"]
    owner = {"namespace": "default", "name": "new", "uid": uid}
    api.create(volume("provisioned", "cloud", claimRef=owner))
    assert bound(api, "writer") == node


def keeps_saying_why_a_pod_waits(api):
    api.create(pod("huge", cpu="100"))
    assert "Insufficient cpu" in refused(api, "huge")["message"]
    changes = itertools.count()

    def said_twice():
        api.patch("Node", "a1", {"metadata": {"labels": {"change": str(next(changes))}}})
        return any("series" in event for event in events_of(api, "huge", "FailedScheduling"))

    eventually(said_twice, timeout=120)


def crowd_out_an_urgent_pod(api):
    api.create(priority_class("urgent", 1000))
    await_priority_class(api, "urgent")
    api.create(pod("idle-a", on="a1", cpu="4"), pod("idle-b", on="b1", cpu="4"))
    api.create(pod("urgent", cpu="4", priorityClassName="urgent"))


def does_all_its_work_with_just_its_rights(release, leader, standby, audit):
    api = release.plane.api
    eventually(lambda: leader.passes_its_probes() and standby.passes_its_probes())
    lease = api.get("Lease", "spread-scheduler", release.namespace)
    assert lease["spec"]["holderIdentity"].startswith(leader.name)

    add_nodes(api)
    binds_a_pod(api)
    binds_volumes(api)
    keeps_saying_why_a_pod_waits(api)
    crowd_out_an_urgent_pod(api)
    bound(api, "urgent")

    assert leader.stop() == 0
    binds_a_pod(api, "after-the-handover")
    assert audit.refused() == set()
    used_every_right(release, audit)


def used_every_right(release, audit):
    """A kind that this server lacks is listed, in vain, and never watched."""
    lacking = [kind.plural for kind in KINDS if kind.optional and not serves(release.plane, kind)]
    unused = {right for right in rights(release.objects()) if right[1] in lacking}
    used, granted = audit.rights_used() - EVERYBODY_MAY | unused, rights(release.objects())
    assert used == granted, f"only used: {used - granted}; only granted: {granted - used}"


def serves(plane, kind):
    return (
        kind.api_version == "v1"
        or f"/apis/{kind.api_version}" in plane.api.request("GET", "/")["paths"]
    )
