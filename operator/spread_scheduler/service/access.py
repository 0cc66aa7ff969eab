"""Asks the API server who a caller is, and whether it may read /metrics."""

import asyncio
import hashlib
from http import HTTPStatus
from typing import Any

import msgspec

from spread_scheduler.kube.client import Client, path
from spread_scheduler.model import api
from spread_scheduler.service.pace import Pace

REMEMBERED_SECONDS = 60.0
# Anyone can make up tokens. This bounds both the API server's work and the answers that are kept.
REVIEWS_A_SECOND = 20
REVIEW_SECONDS = 5.0

_TOKEN_REVIEWS = path("authentication.k8s.io/v1", "tokenreviews")
_ACCESS_REVIEWS = path("authorization.k8s.io/v1", "subjectaccessreviews")


class _User(api.Wire):
    username: str = ""
    uid: str = ""
    groups: tuple[str, ...] = ()
    extra: dict[str, list[str]] | None = None


class _Status(api.Wire):
    authenticated: bool = False
    user: _User = _User()
    allowed: bool = False


class _Review(api.Wire):
    status: _Status


class Access:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._pace = Pace(1)
        # By the token's hash, with when each runs out. The oldest is first.
        self._answers: dict[bytes, tuple[HTTPStatus, float]] = {}

    async def of(self, token: str) -> HTTPStatus:
        """OK, UNAUTHORIZED or FORBIDDEN. Raises what a request to the API server does."""
        key = hashlib.sha256(token.encode()).digest()
        if status := self._remembered(key):
            return status
        async with self._pace.turn():
            if status := self._remembered(key):
                return status
            self._pace.charge(1 / REVIEWS_A_SECOND)
            status = await self._review(token)
            self._answers[key] = status, asyncio.get_running_loop().time() + REMEMBERED_SECONDS
            return status

    def _remembered(self, key: bytes) -> HTTPStatus | None:
        now, answers = asyncio.get_running_loop().time(), self._answers
        while answers and answers[oldest := next(iter(answers))][1] <= now:
            del answers[oldest]
        return answers[key][0] if key in answers else None

    async def _review(self, token: str) -> HTTPStatus:
        login = await self._ask(_TOKEN_REVIEWS, {"token": token})
        if not login.authenticated:
            return HTTPStatus.UNAUTHORIZED
        user = login.user
        who = {"user": user.username, "uid": user.uid, "groups": user.groups, "extra": user.extra}
        what = {"nonResourceAttributes": {"verb": "get", "path": "/metrics"}}
        access = await self._ask(_ACCESS_REVIEWS, who | what)
        return HTTPStatus.OK if access.allowed else HTTPStatus.FORBIDDEN

    async def _ask(self, reviews: str, spec: dict[str, Any]) -> _Status:
        body = {"spec": spec}
        reply = await self._client.request("POST", reviews, body=body, timeout=REVIEW_SECONDS)
        return msgspec.json.decode(reply, type=_Review).status
