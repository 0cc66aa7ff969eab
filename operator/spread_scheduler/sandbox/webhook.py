"""Lets the sandbox's API server call the scheduler's webhook, as the chart would."""

from collections.abc import Iterator
from contextlib import contextmanager

from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.drains import eviction_webhook
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME, pod
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for


@contextmanager
def registered_webhook(api: Api, drains: bool = False) -> Iterator[str]:
    """For the pods that name the scheduler. Yields the flag with which `run` serves it."""
    new_pods = {"apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}
    names_us = f"object.spec.schedulerName == '{SCHEDULER_NAME}'"
    with reserved_port() as port:
        for_pods = {
            "name": "named-pods.spread-scheduler.local",
            "clientConfig": {"url": f"https://{LOOPBACK}:{port}/assign"},
            "rules": [{"apiGroups": [""], **new_pods}],
            "matchConditions": [{"name": "names-this-scheduler", "expression": names_us}],
            "failurePolicy": "Ignore",
            "reinvocationPolicy": "IfNeeded",
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        configuration = eviction_webhook(port)
        for_evictions = configuration["webhooks"] if drains else []
        api.create(configuration | {"webhooks": [for_pods, *for_evictions]})
        yield f"--webhook-address={LOOPBACK}:{port}"


def await_webhook(api: Api) -> None:
    def is_called() -> bool:
        pods = KINDS["Pod"].path("default")
        stored = api.request("POST", pods, pod("probe"), params={"dryRun": "All"})
        return bool(stored["metadata"].get("annotations"))

    wait_for("the API server to call the webhook", is_called)
