"""Objects as large as those of a production cluster: a Helm-installed service with a sidecar."""

from spread_scheduler.model.pod import DELETION_COST, ZONE_RANK
from tests import objects

REVISION = "7d4b9c6f58"
TIME = "2025-01-01T00:00:00Z"
DIGEST = "sha256:" + "9f86d081" * 8
TOKEN_MOUNT = {
    "name": "kube-api-access",
    "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount",
    "readOnly": True,
}
MOUNTS = [{"name": "config", "mountPath": "/etc/app"}, TOKEN_MOUNT]
REQUESTS = {"cpu": "100m", "memory": "256Mi"}


def node(name, zone):
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "standard-16",
        "topology.kubernetes.io/region": "region-1",
        "example.com/pool": "general",
    }
    built = objects.node(
        name, zone, cpu="16", memory="64Gi", labels=labels, providerID=f"cloud:///{zone}/{name}"
    )
    pressures = [_condition(f"{what}Pressure", "False") for what in ("Memory", "Disk", "PID")]
    images = [f"registry.example.com/platform/image-{index}" for index in range(25)]
    built["status"] |= {
        "addresses": [{"type": "Hostname", "address": name}],
        "conditions": [
            condition | {"lastHeartbeatTime": TIME, "reason": "KubeletReports"}
            for condition in (*pressures, _condition("Ready"))
        ],
        "images": [
            {"names": [f"{image}@{DIGEST}", f"{image}:1.2.3"], "sizeBytes": 80_000_000}
            for image in images
        ],
        "nodeInfo": {"kubeletVersion": "v1.34.3", "containerRuntimeVersion": "containerd://2.1.4"},
    }
    return built


def service(name, namespace):
    return objects.service(name, namespace=namespace)


def replica_set(name, app, namespace):
    selector = {"selector": objects.match({"app": app, "pod-template-hash": REVISION})}
    return objects.replica_set(
        name, 10, _labels(app), namespace=namespace, fields=selector, **_template(app)
    )


def pod(name, app, namespace, owner_uid, node=None, rank=None):
    """Running on `node`, or waiting if there is none."""
    owner = objects.manifest("ReplicaSet", f"{app}-{REVISION}", namespace)
    owner["metadata"]["uid"] = owner_uid
    template = _template(app)
    if node and rank:
        template["annotations"] |= {ZONE_RANK: rank, DELETION_COST: f"-{rank}"}
    status = node and _running(template["containers"])
    return objects.pod(
        name, _labels(app), namespace=namespace, owner=owner, on=node, status=status, **template
    )


def _labels(app):
    return {
        "app": app,
        "app.kubernetes.io/instance": app,
        "app.kubernetes.io/managed-by": "Helm",
        "app.kubernetes.io/version": "1.2.3",
        "pod-template-hash": REVISION,
    }


def _template(app):
    token = {"serviceAccountToken": {"path": "token", "expirationSeconds": 3607}}
    authority = {"configMap": {"name": "kube-root-ca.crt"}}
    return {
        "annotations": {"checksum/config": DIGEST, "prometheus.io/scrape": "true"},
        "containers": [
            _container("app", f"registry.example.com/services/{app}:1.2.3", 8080, variables=10),
            _container("proxy", "registry.example.com/platform/image-0:1.2.3", 9090, variables=4),
        ],
        "serviceAccountName": app,
        "volumes": [
            {"name": "config", "configMap": {"name": app}},
            {"name": TOKEN_MOUNT["name"], "projected": {"sources": [token, authority]}},
        ],
        "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
    }


def _container(name, image, port, variables):
    probe = {"httpGet": {"path": "/healthz", "port": port}, "periodSeconds": 5}
    return {
        "name": name,
        "image": image,
        "args": [f"--port={port}", "--config=/etc/app/config.yaml"],
        "env": [
            {"name": f"SERVICE_URL_{index}", "value": f"https://backend-{index}.example.com"}
            for index in range(variables)
        ],
        "ports": [{"name": name, "containerPort": port}],
        "resources": {"requests": REQUESTS, "limits": {"memory": "512Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": MOUNTS,
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }


def _running(containers):
    stages = (
        "PodReadyToStartContainers",
        "Initialized",
        "Ready",
        "ContainersReady",
        "PodScheduled",
    )
    return {
        "phase": "Running",
        "conditions": [_condition(stage) for stage in stages],
        "hostIP": "10.0.0.1",
        "podIP": "10.64.0.1",
        "startTime": TIME,
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": f"{container['image']}@{DIGEST}",
                "containerID": f"containerd://{DIGEST}",
                "ready": True,
                "started": True,
                "restartCount": 0,
                "state": {"running": {"startedAt": TIME}},
                "allocatedResources": REQUESTS,
                "resources": container["resources"],
                "volumeMounts": MOUNTS,
            }
            for container in containers
        ],
    }


def _condition(kind, status="True"):
    return {"type": kind, "status": status, "lastTransitionTime": TIME}
