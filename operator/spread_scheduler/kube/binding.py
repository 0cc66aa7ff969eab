"""Binds one pod, and goes on until it is certain what became of it.

A bind that timed out or was answered 5xx is often applied later, and no later refusal disproves
that. So from then on only the pod's storage can end the matter: bound, bound elsewhere or gone.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from enum import Enum
from typing import NamedTuple

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent, path
from spread_scheduler.kube.retry import retry, transient

# Admission comes before storage, and a webhook picks its own status code.
_DENIED = re.compile(
    r'admission webhook ".*" denied the request|failed calling webhook "'
    r"|ValidatingAdmissionPolicy '.*' .*denied request"
)
_ASSIGNED = re.compile(r'is already assigned to node "([^"]*)"')
_GONE = re.compile(r"is being deleted, cannot be assigned|UID in precondition")


class Result(Enum):
    BOUND = "bound"
    ELSEWHERE = "elsewhere"
    GONE = "gone"
    REFUSED = "refused"


class Outcome(NamedTuple):
    result: Result
    node: str  # where the pod is; empty for GONE and REFUSED
    message: str


async def bind(
    client: Client,
    namespace: str,
    name: str,
    uid: str,
    node: str,
    annotations: Mapping[str, str] | None,
    *,
    guard: Callable[[], bool],
    wait_for_guard: Callable[[], Awaitable[None]],
    on_retry: Callable[[Exception], None],
) -> Outcome:
    """Nothing is sent while `guard` is false. `on_retry` is told of each failed try."""
    target = path("v1", "pods", namespace, name, "binding")
    # No resourceVersion: with one, a resent bind that had succeeded is answered "stale".
    body = {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": name, "uid": uid, "annotations": annotations or None},
        "target": {"kind": "Node", "name": node},
    }
    may_yet_apply = False

    async def send() -> None:
        while True:
            try:
                await client.request("POST", target, body=body, guard=guard)
                return
            except NotSent:
                await wait_for_guard()

    async def attempt() -> Outcome:
        nonlocal may_yet_apply
        try:
            await send()
        except NoReply as error:
            may_yet_apply |= error.sent
            raise
        except ApiError as error:
            if not _DENIED.search(error.message):
                if outcome := _answer_of_storage(error, node):
                    return outcome
                may_yet_apply |= error.status >= 500
                if transient(error):
                    raise
            if may_yet_apply:
                raise
            return Outcome(Result.REFUSED, "", error.message or str(error))
        return Outcome(Result.BOUND, node, "")

    def unsettled(error: BaseException) -> bool:
        if not isinstance(error, ApiError | NoReply):
            return False
        on_retry(error)
        return True

    return await retry(attempt, when=unsettled)


def _answer_of_storage(error: ApiError, node: str) -> Outcome | None:
    if error.status == 409 and (assigned := _ASSIGNED.search(error.message)):
        result = Result.BOUND if assigned[1] == node else Result.ELSEWHERE
        return Outcome(result, assigned[1], error.message)
    # A gateway's own 404 says nothing about the pod.
    missing = error.reason == "NotFound" and error.message.endswith('" not found')
    if missing or (error.status == 409 and _GONE.search(error.message)):
        return Outcome(Result.GONE, "", error.message)
    return None
