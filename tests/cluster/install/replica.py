"""Starts a pod's container as a kubelet would, with nothing but what the pod's spec gives it.

The process gets a host name and a /run of its own, in namespaces of its own. /run holds the
ServiceAccount's files and the pod's ConfigMaps, and the pod's IP is a loopback address.
"""

import os
import random
import re
import shutil
import sys
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from spread_scheduler.sandbox.ports import LOOPBACK
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.scheduler import Scheduler

SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
ENTER = """
root=$1 files=$2
hostname "$3"
shift 3
if [ "$root" != / ]; then
    mount -n --bind -o ro "$root" "$root"
    mount -n --rbind /dev "$root/dev"
    mount -n --rbind /proc "$root/proc"
fi
mount -n --bind -o ro "$files" "$root/run"
exec "$@"
"""


@dataclass(frozen=True)
class Image:
    root: Path
    env: dict[str, str]
    user: str | None = None

    def entering(self):
        if self.user is None:
            return []
        return [shutil.which("chroot"), f"--userspec={self.user}", self.root]


THIS_CHECKOUT = Image(Path("/"), {"PATH": str(Path(sys.executable).parent)})


def pod_address():
    """The port is the chart's, so replicas and concurrent test runs differ by address."""
    return "127." + ".".join(str(random.SystemRandom().randrange(1, 255)) for _ in "xyz")


class Replica(Scheduler):
    def __init__(self, plane, pod, image=THIS_CHECKOUT, ip=None):
        self.name = pod["metadata"]["name"]
        [self.container] = pod["spec"]["containers"]
        self.ip = ip or pod_address()
        files = plane.folder / self.name
        _write_files(files, _service_account(plane, pod) | _config_maps(plane.api, pod))

        fields = {"status.podIP": self.ip}
        fields |= {f"metadata.{key}": pod["metadata"][key] for key in ("name", "uid")}
        env = image.env | {
            "HOME": "/run",  # Where no kubeconfig can be.
            "KUBERNETES_SERVICE_HOST": LOOPBACK,
            "KUBERNETES_SERVICE_PORT": str(plane.port),
        }
        for variable in self.container.get("env", ()):
            env[variable["name"]] = fields[variable["valueFrom"]["fieldRef"]["fieldPath"]]
        command = [
            re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], word)
            for word in self.container["command"] + self.container["args"]
        ]
        unshare = ["unshare", "--mount", "--uts", *(["--map-root-user"] if os.geteuid() else [])]
        enter = ["sh", "-ec", ENTER, "enter", image.root, files, self.name]
        only_env = ["env", "-i", *(f"{name}={value}" for name, value in env.items())]
        whole = [*unshare, *enter, *only_env, *image.entering(), *command]
        Process.__init__(self, whole, files.with_suffix(".log"))

    def get(self, path, port="http"):
        """The status and the body."""
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        connection = HTTPConnection(self.ip, ports[port], timeout=60)
        try:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()
        finally:
            connection.close()

    def passes_its_probes(self):
        probes = (self.container[f"{kind}Probe"] for kind in ("startup", "liveness", "readiness"))
        targets = (probe["httpGet"] for probe in probes)
        return all(self.get(target["path"], target["port"])[0] == 200 for target in targets)


def _service_account(plane, pod):
    namespace = pod["metadata"]["namespace"]
    assert pod["spec"]["automountServiceAccountToken"]
    token = plane.service_account_token(pod["spec"]["serviceAccountName"], namespace)
    return {
        f"{SERVICE_ACCOUNT}/token": token,
        f"{SERVICE_ACCOUNT}/namespace": namespace,
        f"{SERVICE_ACCOUNT}/ca.crt": plane.certificate.read_text(),
    }


def _config_maps(api, pod):
    namespace = pod["metadata"]["namespace"]
    data = {
        volume["name"]: api.get("ConfigMap", volume["configMap"]["name"], namespace)["data"]
        for volume in pod["spec"].get("volumes", ())
    }
    return {
        f"{mount['mountPath']}/{name}": text
        for mount in pod["spec"]["containers"][0].get("volumeMounts", ())
        for name, text in data[mount["name"]].items()
    }


def _write_files(run, texts):
    for path, text in texts.items():
        file = run / Path(path).relative_to("/var/run")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    for path in (run, *run.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
