"""The token of a kubeconfig's `auth-provider: oidc`.

Only kubectl renews it. A refresh token may be good for one use, so whoever uses it must store the
next one in the kubeconfig, under kubectl's lock, or the user is logged out.
"""

import asyncio
import os
import time
from base64 import urlsafe_b64decode
from collections.abc import Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE

import msgspec

from spread_scheduler.kube.kubeconfig import Context, Fields, read_context

_EXPIRY_MARGIN_SECONDS = 10  # kubectl renews no sooner than this


class _Claims(msgspec.Struct):
    exp: float


def uses_oidc(user: Fields) -> bool:
    return bool(user.get("auth-provider", {}).get("name") == "oidc")


async def oidc_token(files: Sequence[Path], context: Context) -> tuple[Fields, float]:
    """The token as a kubeconfig's user, and the seconds after which to ask again."""
    token = _stored_token(files, context)
    if _seconds_left(token) <= 0:
        complaint = await _run_kubectl(files, context)
        stale, token = token, _stored_token(files, context)
        if token == stale:
            raise ValueError(f"its OIDC token has expired, and was not renewed: {complaint}")
    return {"token": token}, max(_seconds_left(token), 1.0)


def _stored_token(files: Sequence[Path], context: Context) -> str:
    current = read_context(files, context.name)
    if current.cluster != context.cluster:
        raise ValueError(f"its context {context.name} now has another cluster")
    return str((current.user.get("auth-provider", {}).get("config") or {}).get("id-token", ""))


def _seconds_left(token: str) -> float:
    if not token:
        return 0
    try:
        _, payload, _ = token.split(".")
        claims = msgspec.json.decode(urlsafe_b64decode(payload + "=="), type=_Claims)
    except (ValueError, msgspec.DecodeError):
        raise ValueError("its id-token is not a JWT with an expiry") from None
    return claims.exp - _EXPIRY_MARGIN_SECONDS - time.time()


async def _run_kubectl(files: Sequence[Path], context: Context) -> str:
    """Any request makes it renew the token. Returns its complaint, if it has one."""
    command = "kubectl", f"--context={context.name}", "get", "--raw=/version"
    env = os.environ | {"KUBECONFIG": os.pathsep.join(map(str, files))}
    try:
        process = await asyncio.create_subprocess_exec(
            *command, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=PIPE
        )
    except OSError as error:
        return f"cannot run kubectl, which renews it: {error.strerror}"
    try:
        _, complaint = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
    return complaint.decode(errors="replace") or "kubectl stored no new one"
