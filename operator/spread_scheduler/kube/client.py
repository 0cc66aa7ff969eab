"""Requests to the API server: bytes in, bytes out, and three kinds of failure.

Requests are sent at once; the `dispatcher` decides when it is a write's turn. Watches, lists and
the lease have connections of their own, so that a burst of binds can never cost us the lease or
our view of the cluster.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from pathlib import Path
from urllib.parse import quote, urlencode

import aiohttp
import msgspec
import structlog
from aiohttp.http import RawResponseMessage

from spread_scheduler.kube.clock import now
from spread_scheduler.kube.connections import FAILURES, Connections, Guard, NotSent, Reply, Request
from spread_scheduler.kube.login import Credentials, Login, LoginError

__all__ = ["ApiError", "Client", "Guard", "LoginError", "NoReply", "NotSent", "connect", "path"]

# The API server gives up after 60 s. Hanging up sooner would cancel a request that is only waiting
# for a webhook to fail open.
TIMEOUT_SECONDS = 65.0
LOGIN_PAUSE_SECONDS = 1.0
FORBIDDEN_LOG_SECONDS = 30.0

_DENIED = re.compile(
    r'admission webhook ".*" denied the request|failed calling webhook "'
    r"|ValidatingAdmissionPolicy '.*' .*denied request"
)

log = structlog.get_logger()


class ApiError(Exception):
    """The server answered with a status outside 2xx."""

    def __init__(
        self, status: int, reason: str, message: str, retry_after: float | None = None
    ) -> None:
        super().__init__(f"{status} {reason}: {message}")
        self.status = status
        self.reason = reason
        self.message = message
        self.retry_after = retry_after

    @property
    def by_admission(self) -> bool:
        """Nothing was stored, and the status says nothing: a webhook picks its own."""
        return bool(_DENIED.search(self.message))

    @property
    def is_missing(self) -> bool:
        """The object does not exist. A gateway's own 404 does not say that, and nor does a missing
        namespace: one whose finalizer was removed by hand leaves its objects behind."""
        not_found = self.reason == "NotFound" and self.message.endswith('" not found')
        return not_found and not self.message.startswith('namespaces "')

    @property
    def is_outdated(self) -> bool:
        """The object has changed or gone since the version that the request named."""
        return not self.by_admission and (self.status == 409 or self.is_missing)


class NoReply(Exception):
    """A time-out or a broken connection. The request may yet be applied, if it was `sent`."""

    def __init__(self, message: str, *, sent: bool = True) -> None:
        super().__init__(message)
        self.sent = sent


class Status(msgspec.Struct):
    code: int = 0
    reason: str = ""
    message: str = ""


def path(
    api_version: str, plural: str, namespace: str = "", name: str = "", subresource: str = ""
) -> str:
    """For example path("apps/v1", "replicasets") or path("v1", "pods", ns, name, "binding")."""
    result = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    if namespace:
        result += f"/namespaces/{quote(namespace, safe='')}"
    result += f"/{plural}"
    if name:
        result += f"/{quote(name, safe='')}"
    return f"{result}/{subresource}" if subresource else result


class Client:
    def __init__(self, login: Login, credentials: Credentials) -> None:
        self.server = credentials.server
        self.namespace = credentials.namespace
        self.on_reply: Callable[[str, str], None] = lambda method, code: None
        self._date = ""
        self._login = login
        self._credentials = credentials
        self._renewal: asyncio.Task[None] | None = None
        self._next_login = 0.0
        self._forbidden_logged: dict[str, float] = {}
        self._ordinary = Connections(credentials)
        self._urgent = Connections(credentials)

    @property
    def server_time(self) -> datetime | None:
        """By the API server's clock, when it last answered a request."""
        try:
            return parsedate_to_datetime(self._date)
        except ValueError:
            return None

    async def request(
        self,
        method: str,
        path: str,
        *,
        params: Mapping[str, str] | None = None,
        body: object = None,
        content_type: str = "application/json",
        timeout: float | None = None,
        guard: Guard | None = None,
        urgent: bool = False,
    ) -> bytes:
        """Returns the reply's body. `body` is bytes, or anything that msgspec can encode.

        `guard` is asked with the connection in hand, just before the write. An `urgent` request
        goes over the connections of the watches and the lease.
        """
        if body is not None and not isinstance(body, bytes):
            body = msgspec.json.encode(body)
        request = Request(method, _target(path, params), body or b"", content_type, guard)
        try:
            async with asyncio.timeout(timeout or TIMEOUT_SECONDS):
                with await self._send(self._urgent if urgent else self._ordinary, request) as reply:
                    return await reply.body.read()
        except FAILURES as error:
            raise self._no_reply(request, error) from error

    async def patch(
        self, path: str, body: object, guard: Guard | None = None, urgent: bool = False
    ) -> bytes:
        kind = "application/strategic-merge-patch+json"
        return await self.request(
            "PATCH", path, body=body, content_type=kind, guard=guard, urgent=urgent
        )

    @asynccontextmanager
    async def stream(
        self, path: str, params: Mapping[str, str]
    ) -> AsyncIterator[aiohttp.StreamReader]:
        """A GET whose reply is read as it comes. The caller sets the deadline."""
        request = Request("GET", _target(path, params))
        try:
            with await self._send(self._urgent, request) as reply:
                yield reply.body
        except FAILURES as error:
            raise self._no_reply(request, error) from error

    def credentials(self) -> Credentials:
        """The current ones. They are renewed in the background, ahead of their expiry."""
        if now() >= self._credentials.renew_at:
            self._start_renewal()
        return self._credentials

    async def replace_credentials(self, rejected: Credentials) -> bool:
        """Logs in again after a 401, and says whether there is anything new to try."""
        if self._credentials is rejected and (renewal := self._start_renewal()):
            await asyncio.shield(renewal)
        current = self._credentials
        return current.authorization != rejected.authorization or current.tls is not rejected.tls

    async def close(self) -> None:
        if self._renewal is not None:
            self._renewal.cancel()
        await self._ordinary.close()
        await self._urgent.close()

    async def _send(self, connections: Connections, request: Request) -> Reply:
        may_log_in_again, may_resend = True, request.method == "GET"
        while True:
            credentials = self.credentials()
            try:
                reply = await connections.exchange(request, credentials)
            except aiohttp.ClientConnectionError:
                if not (request.sent and may_resend):
                    raise
                may_resend = False  # The server may just have closed an idle connection.
                continue
            self.on_reply(request.method, str(reply.head.code))
            if reply.head.code < 300:
                self._date = reply.head.headers.get("Date", "")
                return reply
            with reply:
                error = _api_error(reply.head, await reply.body.read())
            if error.status == 401 and may_log_in_again:
                may_log_in_again = False
                if await self.replace_credentials(credentials):
                    continue
            if error.status == 403:
                self._log_missing_permission(error.message)
            raise error

    def _no_reply(self, request: Request, error: Exception) -> NoReply:
        self.on_reply(request.method, "<error>")
        return NoReply(f"no reply from {self.server}: {_cause(error)}", sent=request.sent)

    def _start_renewal(self) -> asyncio.Task[None] | None:
        if self._renewal is None and now() >= self._next_login:
            self._renewal = asyncio.create_task(self._renew())
        return self._renewal

    async def _renew(self) -> None:
        pause = LOGIN_PAUSE_SECONDS
        try:
            self._credentials = await self._login.credentials()
        except LoginError as error:
            log.warning("login failed", error=str(error))
            pause *= 5
        finally:
            self._next_login = now() + pause
            self._renewal = None

    def _log_missing_permission(self, message: str) -> None:
        # RBAC words it: User "u" cannot create resource "pods/binding" in API group "" in the...
        before, _, rest = message.partition(" cannot ")
        right, found, _ = rest.replace(" at the cluster", " in the ").partition(" in the ")
        if not found or 'User "' not in before:
            return
        if now() >= self._forbidden_logged.get(right, 0.0):
            self._forbidden_logged[right] = now() + FORBIDDEN_LOG_SECONDS
            log.error("missing right", right=right, error=message)


def _target(path: str, params: Mapping[str, str] | None) -> str:
    return f"{path}?{urlencode(params)}" if params else path


def _cause(error: BaseException) -> str:
    # aiohttp's own words for a failed connection repeat the address and print the TLS context.
    if isinstance(error, aiohttp.ClientConnectorError):
        error = error.__cause__ or error
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error) or ("timed out" if isinstance(error, TimeoutError) else repr(error))


def _api_error(head: RawResponseMessage, body: bytes) -> ApiError:
    # A load balancer in between answers with a page of its own.
    status = Status(message=" ".join(body[:200].decode(errors="replace").split()))
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        status = msgspec.json.decode(body, type=Status)
    wait = head.headers.get("Retry-After", "")
    return ApiError(
        head.code,
        status.reason or head.reason,
        status.message,
        float(wait) if wait.isdecimal() else None,
    )


@asynccontextmanager
async def connect(
    kubeconfig: Path | None = None, context: str | None = None
) -> AsyncIterator[Client]:
    """Logs in from `kubeconfig`, $KUBECONFIG, ~/.kube/config or the pod, in that order."""
    login = Login(kubeconfig, context)
    client = Client(login, await login.credentials())
    try:
        yield client
    finally:
        await client.close()
