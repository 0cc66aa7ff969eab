"""Finds the cluster and our credentials for it, as kubectl does, and renews them.

The kubeconfig is parsed once, so a later `kubectl config use-context` cannot move a running
scheduler to another cluster. Token files, certificates, exec plugins and OIDC tokens are read on
each renewal.
"""

import asyncio
import os
import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from kubernetes.aio import config
from kubernetes.aio.client import Configuration
from kubernetes.aio.config import incluster_config
from requests.utils import get_environ_proxies
from yarl import URL

from spread_scheduler.kube.clock import now
from spread_scheduler.kube.exec_plugin import run_plugin
from spread_scheduler.kube.kubeconfig import Context, Fields, impersonation_headers, read_context
from spread_scheduler.kube.oidc import oidc_token, uses_oidc

REREAD_SECONDS = 60.0
# Long enough for a person to finish a plugin's login in the browser.
LOGIN_TIMEOUT_SECONDS = 180.0

# As in kubectl, credentials in the kubeconfig come before its plugin.
_BEFORE_A_PLUGIN = ("token", "tokenFile", "client-certificate", "client-certificate-data")

# The library's loaders have no annotations.
_config: Any = config


class LoginError(Exception):
    """We have no credentials. Its text is one line that names the cause."""


@dataclass(frozen=True, slots=True)
class Credentials:
    server: str
    namespace: str
    authorization: str = field(repr=False)
    tls: ssl.SSLContext
    tls_server_name: str | None
    renew_at: float  # on the event loop's clock
    proxy: str | None = None
    impersonation: tuple[tuple[str, str], ...] = ()

    @property
    def headers(self) -> tuple[tuple[str, str], ...]:
        """A name can be there more than once."""
        authorization = (("Authorization", self.authorization),) if self.authorization else ()
        return authorization + self.impersonation


class Login:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        wanted = str(kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config")
        paths = [Path(name).expanduser() for name in wanted.split(os.pathsep) if name]
        self._files = [p for p in paths if os.access(p, os.F_OK) and p.stat().st_size]
        in_cluster = not (kubeconfig or context) and "KUBERNETES_SERVICE_HOST" in os.environ
        if not self._files and not in_cluster:
            raise LoginError(f"kubeconfig {wanted} is missing or empty")
        self._source = f"kubeconfig {wanted}" if self._files else "the pod's service account"
        self._context_name = context
        self._context: Context | None = None
        self._tls: tuple[list[bytes], ssl.SSLContext] | None = None

    async def credentials(self) -> Credentials:
        """Reads the credentials afresh."""
        try:
            async with asyncio.timeout(LOGIN_TIMEOUT_SECONDS):
                return await self._from_kubeconfig() if self._files else self._from_pod()
        except Exception as error:  # On a malformed file the loaders raise nearly anything.
            cause = " ".join(str(error).split()) or type(error).__name__
            raise LoginError(f"cannot log in with {self._source}: {cause}") from error

    def _from_pod(self) -> Credentials:
        settings = Configuration()
        _config.load_incluster_config(settings, try_refresh_token=False)
        namespace = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")
        return self._credentials(settings, namespace.read_text().strip(), REREAD_SECONDS)

    async def _from_kubeconfig(self) -> Credentials:
        context = self._context = self._context or read_context(self._files, self._context_name)
        server = context.cluster.get("server", "")
        if not _is_http_url(server):
            raise ValueError("its cluster's server must be an http:// or https:// URL")
        proxy = context.cluster.get("proxy-url") or _proxy_of_environment(server)
        if proxy and not _is_http_url(proxy):
            raise ValueError("the proxy in proxy-url or HTTPS_PROXY must be http:// or https://")
        impersonation = tuple(impersonation_headers(context.user))

        user = {key: value for key, value in context.user.items() if key != "exec"}
        lifetime = REREAD_SECONDS
        if "exec" in context.user and user.keys().isdisjoint(_BEFORE_A_PLUGIN):
            from_plugin, lifetime = await run_plugin(context)
            user |= from_plugin
        elif uses_oidc(user):
            del user["auth-provider"]
            from_provider, lifetime = await oidc_token(self._files, context)
            user = from_provider | user
        settings = Configuration()
        await _config.load_kube_config_from_dict(_alone(context.cluster, user), "it", settings)
        credentials = self._credentials(settings, context.namespace, lifetime)
        return replace(credentials, proxy=proxy, impersonation=impersonation)

    def _credentials(self, settings: Configuration, namespace: str, lifetime: float) -> Credentials:
        return Credentials(
            server=settings.host,
            namespace=namespace,
            authorization=settings.api_key.get("BearerToken", "").strip(),
            tls=self._tls_context(settings),
            tls_server_name=settings.tls_server_name,
            renew_at=now() + lifetime,
        )

    def _tls_context(self, settings: Configuration) -> ssl.SSLContext:
        """Connections are pooled by context, so it changes only when a certificate does."""
        files = settings.ssl_ca_cert, settings.cert_file, settings.key_file
        contents = [Path(file).read_bytes() for file in files if file]
        if self._tls is None or self._tls[0] != contents:
            tls = ssl.create_default_context(cafile=settings.ssl_ca_cert)
            # Python 3.13 refuses the CAs of many older clusters, which kubectl accepts.
            tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if settings.cert_file:
                tls.load_cert_chain(settings.cert_file, settings.key_file)
            if not settings.verify_ssl:
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            self._tls = contents, tls
        return self._tls[1]


def _is_http_url(text: str) -> bool:
    """Raises ValueError if it is no URL at all."""
    url = URL(text)
    return url.scheme in ("https", "http") and bool(url.host)


def _alone(cluster: Fields, user: Fields) -> Fields:
    """A kubeconfig with one context, named "it"."""
    return {
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "it", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
    }


def _proxy_of_environment(server: str) -> str | None:
    """As in kubectl, loopback is never proxied, and a proxy may be written as HOST:PORT."""
    url = URL(server)
    if url.host in ("localhost", "::1") or str(url.host).startswith("127."):
        return None
    proxy = get_environ_proxies(server).get(url.scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
