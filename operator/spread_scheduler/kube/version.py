"""Warns of a server that is newer than the scheduling rules that we know."""

import asyncio
import re
from contextlib import suppress

import msgspec
import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply

NEWEST_KNOWN = (1, 37)
CHECK_SECONDS = 600.0  # a cluster can be upgraded under us

log = structlog.get_logger()


class _Version(msgspec.Struct, rename="camel"):
    git_version: str


def is_newer(version: str) -> bool:
    """Takes versions such as v1.38.0-eks-3abbec1."""
    return tuple(map(int, re.findall(r"\d+", version)[:2])) > NEWEST_KNOWN


async def warn_once_if_newer(client: Client) -> None:
    while True:
        with suppress(ApiError, NoReply, msgspec.DecodeError):
            reply = await client.request("GET", "/version", urgent=True)
            version = msgspec.json.decode(reply, type=_Version).git_version
            if is_newer(version):
                known = "{}.{}".format(*NEWEST_KNOWN)
                message = f"scheduling rules that were added after {known} are not applied"
                log.warning("newer kubernetes", version=version, known=known, message=message)
                return
        await asyncio.sleep(CHECK_SECONDS)
