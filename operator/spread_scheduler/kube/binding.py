"""Binds one version of a pod, and goes on until no request for it can be applied any more.

A bind that timed out or was answered 5xx is often applied later, and no later refusal disproves
that. So it is sent once more, and then revoked: the Binding names the pod's resourceVersion, and
any write to the pod makes the API server refuse it.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from enum import Enum
from typing import NamedTuple

from spread_scheduler.kube.client import ApiError, Client, Guard, NoReply, NotSent
from spread_scheduler.kube.pods import pod_path, revoke_binds
from spread_scheduler.kube.retry import retry, transient
from spread_scheduler.model.pod import Pod

_ASSIGNED = re.compile(r'is already assigned to node "([^"]*)"')
_GONE = re.compile(r"is being deleted, cannot be assigned|UID in precondition")
_STALE = "ResourceVersion in precondition"


class Result(Enum):
    BOUND = "bound"
    ELSEWHERE = "elsewhere"
    GONE = "gone"
    REFUSED = "refused"
    CHANGED = "changed"  # perhaps by a request whose reply was lost; the watch will show how


class Outcome(NamedTuple):
    result: Result
    node: str  # where the pod is; only for BOUND and ELSEWHERE
    message: str
    by_admission: bool = False  # refused by a webhook or a policy


_CHANGED = Outcome(Result.CHANGED, "", "")


async def bind(
    client: Client,
    pod: Pod,
    node: str,
    annotations: Mapping[str, str] | None,
    *,
    guard: Guard,
    wait_for_guard: Callable[[], Awaitable[None]],
    on_retry: Callable[[Exception], None],
) -> Outcome:
    """Nothing is sent while `guard` is false. `on_retry` is told of each failed try."""
    target, body = pod_path(pod, "binding"), _binding(pod, node, annotations)
    may_yet_apply = False

    async def attempt() -> Outcome:
        nonlocal may_yet_apply
        try:
            await client.request("POST", target, body=body, guard=guard)
        except (ApiError, NoReply) as error:
            if outcome := _answer_of_storage(error, node):
                return outcome
            cause = getattr(error, "message", "") or str(error)
            refusal = Outcome(Result.REFUSED, "", cause, getattr(error, "by_admission", False))
            if _is_refusal(error) and not may_yet_apply:
                return refusal
            if may_yet_apply and (_is_refusal(error) or _leaves_doubt(error)):
                revoked = await revoke_binds(client, pod, rejected(refusal.message), guard)
                return refusal if revoked else _CHANGED
            may_yet_apply |= _leaves_doubt(error)
            raise
        return Outcome(Result.BOUND, node, "")

    def unsettled(error: BaseException) -> bool:
        if not isinstance(error, ApiError | NoReply):
            return False
        on_retry(error)
        return True

    while True:
        try:
            return await retry(attempt, when=unsettled)
        except NotSent:
            await wait_for_guard()


async def is_refused_for_its_node(
    client: Client, pod: Pod, node: str, others: Iterable[str]
) -> bool:
    """Asks by dry runs whether admission, which has refused this bind, admits one of the others.

    The refused one is then asked again, since the trouble may just have ended for every node.
    """

    async def is_denied(name: str) -> bool | None:
        try:
            body = _binding(pod, name, None)
            await client.request(
                "POST", pod_path(pod, "binding"), body=body, params={"dryRun": "All"}
            )
        except (ApiError, NoReply) as error:
            return True if isinstance(error, ApiError) and error.by_admission else None
        return False

    for other in others:
        if (denied := await is_denied(other)) is not True:
            return denied is False and await is_denied(node) is True
    return False


def _binding(pod: Pod, node: str, annotations: Mapping[str, str] | None) -> dict[str, object]:
    return {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {
            "name": pod.name,
            "uid": pod.uid,
            "resourceVersion": pod.resource_version,
            "annotations": annotations or None,
        },
        "target": {"kind": "Node", "name": node},
    }


def rejected(cause: str) -> str:
    """The words of the pod's condition."""
    return f"Binding rejected: {cause}"


def _is_refusal(error: ApiError | NoReply) -> bool:
    return isinstance(error, ApiError) and (error.by_admission or not transient(error))


def _leaves_doubt(error: ApiError | NoReply) -> bool:
    return error.sent if isinstance(error, NoReply) else error.status >= 500


def _answer_of_storage(error: ApiError | NoReply, node: str) -> Outcome | None:
    if isinstance(error, NoReply) or error.by_admission:
        return None
    if error.status == 409 and (assigned := _ASSIGNED.search(error.message)):
        result = Result.BOUND if assigned[1] == node else Result.ELSEWHERE
        return Outcome(result, assigned[1], error.message)
    if error.is_missing or (error.status == 409 and _GONE.search(error.message)):
        return Outcome(Result.GONE, "", error.message)
    return _CHANGED if error.status == 409 and _STALE in error.message else None
