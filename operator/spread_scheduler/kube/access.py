"""Asks the API server what this process may do. Every account may ask that."""

import msgspec

from spread_scheduler.kube.client import ApiError, Client, NoReply, path

REVIEW_SECONDS = 5.0  # how often to ask again

_REVIEWS = path("authorization.k8s.io/v1", "selfsubjectaccessreviews")


class _Status(msgspec.Struct):
    allowed: bool


class _Review(msgspec.Struct):
    status: _Status


async def may(client: Client, verb: str, resource: str, *, if_unanswered: bool) -> bool:
    """In every namespace. `resource` is of the core group, as in a role: `pods/binding`."""
    resource, _, subresource = resource.partition("/")
    attributes = {"verb": verb, "resource": resource, "subresource": subresource}
    review = {"spec": {"resourceAttributes": attributes}}
    try:
        reply = await client.request("POST", _REVIEWS, body=review, urgent=True)
        return msgspec.json.decode(reply, type=_Review).status.allowed
    except (ApiError, NoReply, msgspec.DecodeError):
        return if_unanswered
