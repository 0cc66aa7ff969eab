"""Finds the cluster and our credentials for it, as kubectl does, and renews them.

The kubeconfig is parsed once, so a later `kubectl config use-context` cannot move a running
scheduler to another cluster. Token files, certificates and exec plugins are read on each renewal.
"""

import asyncio
import math
import os
import ssl
import time
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from kubernetes.aio.client import Configuration
from kubernetes.aio.client.rest import RESTClientObject
from kubernetes.aio.config import exec_provider, incluster_config, kube_config
from requests.utils import get_environ_proxies
from yarl import URL

REREAD_SECONDS = 60.0
# Long enough for a person to finish a plugin's login in the browser.
LOGIN_TIMEOUT_SECONDS = 180.0

# The library's loaders have no annotations.
_kubeconfig: Any = kube_config
_in_cluster: Any = incluster_config
_exec: Any = exec_provider


class LoginError(Exception):
    """We have no credentials. Its text is one line that names the cause."""


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    namespace: str
    authorization: str = field(repr=False)
    tls: ssl.SSLContext
    tls_server_name: str | None
    proxy: str | None
    renew_at: float  # on time.monotonic()


class Login:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        wanted = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
        paths = [Path(name).expanduser() for name in wanted.split(os.pathsep) if name]
        self._files = [str(p) for p in paths if os.access(p, os.F_OK) and p.stat().st_size]
        in_cluster = not (kubeconfig or context) and "KUBERNETES_SERVICE_HOST" in os.environ
        if not self._files and not in_cluster:
            raise LoginError(f"kubeconfig {wanted} is missing or empty")
        self._source = f"kubeconfig {wanted}" if self._files else "the pod's service account"
        self._context = context
        self._merged: Any = None
        self._tls: tuple[list[bytes], ssl.SSLContext] | None = None

    async def credentials(self) -> Credentials:
        """Reads the credentials afresh."""
        settings = Configuration()
        try:
            async with asyncio.timeout(LOGIN_TIMEOUT_SECONDS):
                load = self._load_kubeconfig if self._files else self._load_service_account
                namespace, proxy, lifetime = await load(settings)
            tls = self._tls_context(settings)
        except Exception as error:  # On a malformed file the loaders raise nearly anything.
            cause = " ".join(str(error).split()) or type(error).__name__
            raise LoginError(f"cannot log in with {self._source}: {cause}") from error
        return Credentials(
            server=settings.host,
            namespace=namespace,
            authorization=settings.api_key.get("BearerToken", "").strip(),
            tls=tls,
            tls_server_name=settings.tls_server_name,
            proxy=proxy,
            renew_at=time.monotonic() + lifetime,
        )

    async def _load_service_account(self, settings: Configuration) -> tuple[str, None, float]:
        _in_cluster.load_incluster_config(settings, try_refresh_token=False)
        namespace = Path(_in_cluster.SERVICE_TOKEN_FILENAME).with_name("namespace")
        return namespace.read_text().strip(), None, REREAD_SECONDS

    async def _load_kubeconfig(self, settings: Configuration) -> tuple[str, str | None, float]:
        if self._merged is None:
            self._merged = _kubeconfig.KubeConfigMerger(os.pathsep.join(self._files))
        # The library lets the last file choose the context; kubectl lets the first.
        chosen = (file.get("current-context") for file in self._merged.config_files.values())
        context = self._context or next(filter(None, chosen), None)
        if context is None:
            raise ValueError("it has no current-context")
        loader = _kubeconfig.KubeConfigLoader(self._merged.config, context, config_base_path=None)
        loader._user = loader._user or _kubeconfig.ConfigNode("user", {})
        lifetime = await _run_plugin(loader) if "exec" in loader._user else REREAD_SECONDS
        await loader.load_and_set(settings)
        if not getattr(loader, "host", "").startswith(("https://", "http://")):
            raise ValueError("its cluster's server must be an http:// or https:// URL")
        namespace = loader.current_context["context"].get("namespace") or "default"
        proxy = getattr(loader, "proxy", None) or _proxy_of_environment(loader.host)
        if proxy and not proxy.startswith(("https://", "http://")):
            raise ValueError("the proxy in proxy-url or HTTPS_PROXY must be http:// or https://")
        return namespace, proxy, lifetime

    def _tls_context(self, settings: Configuration) -> ssl.SSLContext:
        """Connections are pooled by context, so it changes only when a certificate does."""
        files = settings.ssl_ca_cert, settings.cert_file, settings.key_file
        contents = [Path(file).read_bytes() for file in files if file]
        if self._tls is None or self._tls[0] != contents:
            # Python 3.13 refuses the CAs of many older clusters, which kubectl accepts.
            settings.disable_strict_ssl_verification = True
            self._tls = contents, RESTClientObject(settings).ssl_context
        return self._tls[1]


def _proxy_of_environment(server: str) -> str | None:
    """As in kubectl, loopback is never proxied, and a proxy may be written as HOST:PORT."""
    url = URL(server)
    if url.host in ("localhost", "::1") or str(url.host).startswith("127."):
        return None
    proxy = get_environ_proxies(server).get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


async def _run_plugin(loader: Any) -> float:
    """Puts the exec plugin's answer in place of the user, and says when to ask again.

    The loader would run the plugin itself, but only logs a failure and goes on as nobody.
    """
    user = loader._user
    plugin = _exec.ExecProvider(user["exec"])
    if os.sep in plugin.args[0]:
        plugin.args[0] = str(Path(user.path).absolute().parent / plugin.args[0])
    try:
        status = await plugin.run()
    except OSError as error:
        raise ValueError(f"cannot run exec plugin {plugin.args[0]}: {error.strerror}") from error
    answer = {key: value for key, value in user.value.items() if key != "exec"}
    if status.get("token"):
        answer["token"] = status["token"]
    if status.get("clientCertificateData"):
        loader.cert_file, loader.key_file = (
            _kubeconfig.FileOrData(status, None, key, base64_file_content=False).as_file()
            for key in ("clientCertificateData", "clientKeyData")
        )
    elif not status.get("token"):
        raise ValueError("its exec plugin gave neither a token nor a certificate")
    loader._user = _kubeconfig.ConfigNode("user", answer, user.path)
    if not status.get("expirationTimestamp"):
        return math.inf
    left = datetime.fromisoformat(status["expirationTimestamp"]).timestamp() - time.time()
    return max(left * 0.8, 1.0)
