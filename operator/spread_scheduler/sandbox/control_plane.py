"""A real etcd, kube-apiserver and kube-controller-manager on loopback, in a temporary folder."""

import itertools
import json
import secrets
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from spread_scheduler.kube.client import ApiError, NoReply
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.binaries import binary
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.scheduler import Scheduler
from spread_scheduler.sandbox.waiting import wait_for

CONTROLLERS = (
    "deployment-controller",
    "replicaset-controller",
    "statefulset-controller",
    "job-controller",
    "persistentvolume-binder-controller",
    "ephemeral-volume-controller",
    "disruption-controller",
    "garbage-collector-controller",
)
_REQUESTS_A_SECOND = 5000
_ETCD_QUOTA_BYTES = 8 * 2**30


class ControlPlane:
    """A context manager. `api` and `kubeconfig` are the administrator's."""

    def __init__(
        self,
        *,
        controllers: Sequence[str] = CONTROLLERS,
        apiserver_flags: Sequence[str] = (),
        users: Sequence[str] = (),
        etcd_data: Path | None = None,
    ) -> None:
        """`users` can log in and have no rights. `etcd_data` is reused, and kept afterwards."""
        self._controllers = controllers
        self._apiserver_flags = apiserver_flags
        self._etcd_data = etcd_data
        self._tokens = {user: secrets.token_hex() for user in ("admin", *users)}
        self._serial = itertools.count(1)
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def service_account_token(self, name: str, namespace: str = "default") -> str:
        path = KINDS["ServiceAccount"].path(namespace, name, "token")
        return str(self.api.request("POST", path, {"spec": {}})["status"]["token"])

    def user_kubeconfig(self, user: str, namespace: str = "default") -> Path:
        cluster = {"server": self.server, "certificate-authority": str(self.certificate)}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": self._tokens[user]}}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        return self._write("kubeconfig", kubeconfig)

    def restart_apiserver(self) -> None:
        """Kills the API server if it runs, starts it on the same port and waits for it."""
        self.apiserver.kill()
        self._launch_apiserver()
        self._await_apiserver()

    def start_scheduler(
        self,
        settings: Object | None = None,
        flags: Sequence[str] = ("--no-leader-elect",),
        *,
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Scheduler:
        log = self.folder / f"spread-scheduler-{next(self._serial)}.log"
        scheduler = Scheduler(log, kubeconfig or self.kubeconfig, settings, flags, env)
        return self._cleanup.enter_context(scheduler)

    def start_kube_scheduler(
        self,
        configuration: Object | None = None,
        flags: Sequence[str] = (),
        *,
        kubeconfig: Path | None = None,
    ) -> Process:
        """`configuration` holds top-level fields of a KubeSchedulerConfiguration."""
        defaults = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "clientConnection": {
                "kubeconfig": str(kubeconfig or self.kubeconfig),
                "qps": _REQUESTS_A_SECOND,
                "burst": _REQUESTS_A_SECOND,
            },
        }
        config = self._write("kube-scheduler", defaults | (configuration or {}))
        return self._launch("kube-scheduler", f"--config={config}", "--secure-port=0", *flags)

    def _start(self) -> None:
        enter = self._cleanup.enter_context
        self.folder = Path(enter(tempfile.TemporaryDirectory(prefix="spread-scheduler-")))
        self.certificate = self.folder / "apiserver.crt"
        self.port = enter(reserved_port())
        self.server = f"https://{LOOPBACK}:{self.port}"
        self.etcd_url = f"http://{LOOPBACK}:{enter(reserved_port())}"
        self._launch_etcd(peer_url=f"http://{LOOPBACK}:{enter(reserved_port())}")
        self._launch_apiserver()
        wait_for("the API server's certificate", self._has_certificate)
        self.kubeconfig = self.user_kubeconfig("admin")
        self.api = enter(Api(self.kubeconfig))
        self._await_apiserver()
        if self._controllers:
            self._launch_controllers()

    def _launch_etcd(self, peer_url: str) -> None:
        self.etcd = self._launch(
            "etcd",
            f"--data-dir={self._etcd_data or self.folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={_ETCD_QUOTA_BYTES}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
        )

    def _launch_apiserver(self) -> None:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(
            "".join(
                f"{token},{user},{user}{',system:masters' if user == 'admin' else ''}\n"
                for user, token in self._tokens.items()
            )
        )
        # The server writes its TLS key before it reads the signing key, so one serves as both.
        key = self.folder / "apiserver.key"
        self.apiserver = self._launch(
            "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--cert-dir={self.folder}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            # On loopback, since the server dials a webhook at the address of its Service.
            "--service-cluster-ip-range=127.96.0.0/16",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={self.server}",
            # Each of these waits on a controller or a kubelet that does not run here.
            "--disable-admission-plugins="
            "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection",
            *self._apiserver_flags,
        )

    def _launch_controllers(self) -> None:
        self.controllers = self._launch(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            f"--controllers={','.join(self._controllers)}",
            "--leader-elect=false",
            "--secure-port=0",
            f"--kube-api-qps={_REQUESTS_A_SECOND}",
            f"--kube-api-burst={_REQUESTS_A_SECOND}",
            # It would otherwise create this folder under /usr/libexec.
            f"--flex-volume-plugin-dir={self.folder / 'flex-volumes'}",
        )

    def _has_certificate(self) -> bool:
        self.apiserver.require_running()
        return (self.folder / "apiserver.key").exists()

    def _await_apiserver(self) -> None:
        def is_ready() -> bool:
            self.etcd.require_running()
            self.apiserver.require_running()
            try:
                self.api.run(self.api.client.request("GET", "/readyz"))
                self.api.get("Namespace", "default")
            except (ApiError, NoReply):
                return False
            return True

        wait_for("the API server to be ready", is_ready, timeout=600)

    def _launch(self, program: str, *flags: str) -> Process:
        log = self.folder / f"{program}-{next(self._serial)}.log"
        return self._cleanup.enter_context(Process([binary(program), *flags], log))

    def _write(self, name: str, content: Object) -> Path:
        path = self.folder / f"{name}-{next(self._serial)}.json"
        path.write_text(json.dumps(content))
        return path
