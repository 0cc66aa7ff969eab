"""Finds out whether the API server can call the webhook, which fails open and so in silence.

The leader asks for a dry run of a labelled Lease, which the chart sends to the same Service as
pods. A pod would need the permission to create pods, and so to use any account of the namespace,
and would have to pass Pod Security, quotas and policies. A Lease needs no permission that leader
election does not. Its entry in the configuration fails closed, so the API server tells the cause.
"""

import asyncio
import re
from collections.abc import Callable, Iterator

import msgspec
import structlog
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from spread_scheduler.kube.client import ApiError, Client, NoReply, path
from spread_scheduler.service.webhook.review import Annotated, Choice, Request, response_to

PROBE_LABEL = "spread-scheduler/probe"
INTERVAL, RETRY_SECONDS = 30.0, 5.0
FAILURES = 3  # in a row, since a Service and a caBundle take a moment to follow a new replica
_LONGEST_ERROR = 400

_ANSWER = {PROBE_LABEL: "answered"}
_FAILED_CALL = 'failed calling webhook "probe.spread-scheduler.local": '
# By what the API server's error says, the first that matches.
_CAUSES = {
    r"certificate is valid for|certificate is not valid for": (
        "Another program answers on the webhook's port, as the kubelet does on Fargate, or the "
        "certificate is for another name. Set admissionWebhook.port to a free one."
    ),
    r"x509|tls:|root certificates": (
        "The API server does not trust the webhook's certificate. Look for 'webhook certificate' "
        "in the log, and for a tool that overwrites the caBundle."
    ),
    r"no endpoints|service \S+ not found": (
        "The webhook's Service is missing, or has no Ready replica behind it."
    ),
    r"connection refused": (
        "Nothing listens on the webhook's port. If the log has 'part failed', the port is taken: "
        "set admissionWebhook.port to a free one."
    ),
    r"(?i)address is not allowed|no route|unreachable|deadline|timeout|timed out": (
        "The API server cannot reach the replicas. Let it through firewalls and network policies "
        "to admissionWebhook.port; on an overlay network, set hostNetwork."
    ),
}

log = structlog.get_logger()


def answer_probe(request: Request) -> bytes:
    return response_to(request, Choice("ignored", annotations=_ANSWER))


def _cause_of(error: str) -> str:
    found = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, error))
    return next(found, "Something between the API server and the replicas breaks the call.")


async def ask(client: Client, scheduler_name: str) -> tuple[str, str] | None:
    """The likely cause and the API server's error, both empty if the webhook answered. None if the
    dry run failed for another reason, which says nothing about the webhook."""
    metadata = {"generateName": "webhook-probe-", "labels": {PROBE_LABEL: scheduler_name}}
    leases = path("coordination.k8s.io/v1", "leases", client.namespace)
    try:
        reply = await client.request(
            "POST", leases, params={"dryRun": "All"}, body={"metadata": metadata}
        )
        annotations = msgspec.json.decode(reply, type=Annotated).metadata.annotations or {}
    except (ApiError, NoReply, msgspec.DecodeError) as error:
        _, is_ours, detail = str(error).partition(_FAILED_CALL)
        if is_ours:
            return _cause_of(detail), detail[:_LONGEST_ERROR]
        log.info("webhook not probed", error=str(error))
        return None
    if _ANSWER.items() <= annotations.items():
        return "", ""
    return (
        f"The MutatingWebhookConfiguration spread-scheduler.{scheduler_name} is missing or was "
        f"changed, or the platform exempts the namespace {client.namespace} from webhooks.",
        "",
    )


class Probe(Collector):
    def __init__(self, client: Client, scheduler_name: str, leads: Callable[[], bool]) -> None:
        self.trouble = ""  # why the webhook is not called, for the Lease and so for `report`
        self._client = client
        self._name = scheduler_name
        self._leads = leads
        self._cause: str | None = None  # empty while it is called, and None while nobody knows

    async def run(self) -> None:
        failures = 0
        while True:
            found = await ask(self._client, self._name) if self._leads() else None
            if found is None:
                failures, self._cause, self.trouble = 0, None, ""
            else:
                failures = failures + 1 if found[0] else 0
                if not 0 < failures < FAILURES:
                    self._conclude(*found)
            await asyncio.sleep(RETRY_SECONDS if failures or not self._leads() else INTERVAL)

    def _conclude(self, cause: str, error: str) -> None:
        if cause == self._cause:
            return
        self._cause = cause
        self.trouble = f"{cause} The API server says: {error}" if error else cause
        if cause:
            log.warning("webhook unreachable", cause=cause, error=error)
        else:
            log.info("webhook reachable")

    def collect(self) -> Iterator[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "spread_scheduler_webhook_reachable",
            "On the leader, 1 if the API server can call the webhook, and 0 if not.",
            None if self._cause is None else not self._cause,
        )
