"""The nodes and pods that several scenarios share."""

from tests import objects
from tests.benchmarks import lifelike
from tests.benchmarks.stamping import Copies, uid_for

NODES = 5000
SERVICES = 50
NAMESPACES = 100
REPLICAS = 10
ZONES = ("zone-a", "zone-b", "zone-c")


def node_name(index):
    return f"node-{index:04}"


def nodes(count, build=objects.node):
    return Copies(build, [{"name": node_name(i), "zone": ZONES[i % 3]} for i in range(count)])


def services():
    return [objects.service(f"web-{index:02}") for index in range(SERVICES)]


def web_row(index):
    """Neighbours belong to different Services, so no scheduler sees a run of equal pods."""
    return {"name": f"pod-{index:06}", "app": f"web-{index % SERVICES:02}"}


def web_pod(name, app, **spec):
    return objects.pod(name, {"app": app}, **{"cpu": "100m", "memory": "128Mi"} | spec)


def namespaces():
    return [objects.namespace(f"team-{index:02}") for index in range(NAMESPACES)]


def running_workloads(pod_count, node_count, replicas=REPLICAS):
    """Lifelike pods, dealt evenly over the nodes, and their ReplicaSets and Services."""
    workloads = [
        {"app": f"app-{index:05}", "namespace": f"team-{index % NAMESPACES:02}"}
        for index in range(-(-pod_count // replicas))
    ]
    replica_sets = [row | {"name": f"{row['app']}-{lifelike.REVISION}"} for row in workloads]
    pods = []
    for index in range(pod_count):
        owner = replica_sets[index // replicas]
        own = {"name": f"{owner['name']}-{index:06}", "node": node_name(index % node_count)}
        # In order, so that none needs a repair, and long enough for the mould to tell it apart.
        rank = str(700_000 + index % replicas // len(ZONES))
        pods.append(owner | own | {"owner_uid": uid_for(owner["name"]), "rank": rank})
    return [
        Copies(
            lifelike.service, [{"name": w["app"], "namespace": w["namespace"]} for w in workloads]
        ),
        Copies(lifelike.replica_set, replica_sets),
        Copies(lifelike.pod, pods),
    ]
