"""Stands in for a CSI provisioner. The real PersistentVolume controller binds what it makes."""

import threading
from contextlib import contextmanager

from tests.cluster.observe import eventually
from tests.objects import ZONE, volume

SELECTED_NODE = "volume.kubernetes.io/selected-node"


def selected_node(api, name):
    """Waits until the scheduler has named a node on the claim."""
    return eventually(lambda: _selected(api.get("PersistentVolumeClaim", name)))


def provision(api, name, zone=None):
    """Makes the claim's volume, by default in its selected node's zone."""
    zone = zone or api.get("Node", selected_node(api, name))["metadata"]["labels"][ZONE]
    claim = api.get("PersistentVolumeClaim", name)
    reference = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    api.create(
        volume(f"for-{name}", claim["spec"]["storageClassName"], zone=zone, claimRef=reference)
    )


def give_up(api, name):
    """This is how a provisioner asks for another node."""
    api.patch("PersistentVolumeClaim", name, {"metadata": {"annotations": {SELECTED_NODE: None}}})


@contextmanager
def provisioning(api):
    """Provisions every claim that is given a node."""
    done, ending = set(), threading.Event()

    def run():
        while not ending.wait(0.1):
            for claim in api.list("PersistentVolumeClaim"):
                if _selected(claim) and (name := claim["metadata"]["name"]) not in done:
                    provision(api, name)
                    done.add(name)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield
    finally:
        ending.set()
        thread.join()


def _selected(claim):
    return claim["metadata"].get("annotations", {}).get(SELECTED_NODE, "")
