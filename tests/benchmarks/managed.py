"""A cluster as users have it: the chart is installed, and the API server is across a network.

Each scheduler has its own identity, so that authorisation and flow control apply to it.
"""

import itertools
import json
from contextlib import ExitStack, contextmanager
from functools import cache

from spread_scheduler.sandbox.api import Api
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME
from spread_scheduler.sandbox.ports import LOOPBACK, reserved_port
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.webhook import await_webhook
from tests import objects
from tests.benchmarks.background import in_background, paced
from tests.benchmarks.binds import observe_binds
from tests.benchmarks.contenders import DEFAULT_SCHEDULER, KUBE, OURS, await_start_up, started
from tests.benchmarks.network import relayed
from tests.benchmarks.populations import web_pod
from tests.benchmarks.states import await_idle, fresh_plane
from tests.chart.rendering import only, render, tool

DELAYS = {f"{round_trip}ms": round_trip for round_trip in (2, 10, 20)}
OTHERS, OTHERS_A_SECOND = "others", 20  # the namespace of the default scheduler's pods
NAMESPACE = "scheduling"
KUBE_USER = "system:kube-scheduler"
WEBHOOKS = "MutatingWebhookConfiguration"


@cache
def _chart():
    return render(f"--namespace={NAMESPACE}", "--no-hooks")


@contextmanager
def managed_cluster(name, round_trip_ms, contender, created=(), stamped=()):
    """For us the stored pods have been through the webhook. For the others there is none."""
    prepared = _installed if contender == KUBE else _installed_and_admitting
    with (
        fresh_plane(name, created, stamped, prepared, users=[KUBE_USER]) as plane,
        relayed(plane.folder, plane.port, round_trip_ms) as port,
    ):
        yield Managed(plane, port, round_trip_ms)


def is_of_others(pod):
    return pod["metadata"]["namespace"] == OTHERS


class Managed:
    def __init__(self, plane, port, round_trip_ms):
        self.plane, self.api = plane, plane.api
        self._port, self._round_trip_ms = port, round_trip_ms

    def client(self):
        """The administrator's, across the network."""
        return Api(self._kubeconfig("admin"))

    @contextmanager
    def started(self, contender, flags=()):
        """Ours serves the chart's webhooks at `webhook_port`, across the network too."""
        kubeconfig = self._kubeconfig(KUBE_USER if contender == KUBE else None)
        with ExitStack() as stack:
            if contender == OURS:
                flags = [*flags, *stack.enter_context(self._as_in_the_chart())]
            yield stack.enter_context(
                started(self.plane, contender, flags=flags, kubeconfig=kubeconfig)
            )

    def start_default_scheduler(self):
        return self.plane.start_kube_scheduler(kubeconfig=self._kubeconfig(KUBE_USER))

    @contextmanager
    def busy_default_scheduler(self):
        """It gets 20 pods a second until the block ends. Yields their binds."""
        process = self.start_default_scheduler()
        with self.client() as api, observe_binds(self.api, OTHERS) as binds:

            async def create(index):
                pod = web_pod(
                    f"other-{index}", "other", namespace=OTHERS, schedulerName=DEFAULT_SCHEDULER
                )
                await api.client.request("POST", KINDS["Pod"].path(OTHERS), body=pod)

            await_start_up(self.plane, process, binds, DEFAULT_SCHEDULER, OTHERS)
            await_idle(self.plane)
            with in_background(api, paced(OTHERS_A_SECOND, create, itertools.count())):
                yield binds
            process.require_running()

    @contextmanager
    def _as_in_the_chart(self):
        folder = self.plane.folder
        settings = folder / "config.yaml"
        settings.write_text(only("ConfigMap", _chart())["data"]["config.yaml"])
        configuration = only(WEBHOOKS, _chart())
        with reserved_port() as port, relayed(folder, port, self._round_trip_ms) as entry:
            self.webhook_port = port
            webhooks = [_calling(entry, each) for each in configuration["webhooks"]]
            self.api.create(configuration | {"webhooks": webhooks})
            yield f"--config={settings}", f"--webhook-address={LOOPBACK}:{port}"
        self.api.delete(WEBHOOKS, configuration["metadata"]["name"])

    def _kubeconfig(self, user):
        """Without a user, the chart's ServiceAccount."""
        file = self.plane.user_kubeconfig(user or "admin", NAMESPACE)
        content = json.loads(file.read_text())
        content["clusters"][0]["cluster"]["server"] = f"https://{LOOPBACK}:{self._port}"
        if user is None:
            account = only("ServiceAccount", _chart())["metadata"]["name"]
            token = self.plane.service_account_token(account, NAMESPACE)
            content["users"][0]["user"]["token"] = token
        file.write_text(json.dumps(content))
        return file


def _calling(port, webhook):
    path = webhook["clientConfig"]["service"]["path"]
    return webhook | {"clientConfig": {"url": f"https://{LOOPBACK}:{port}{path}"}}


@contextmanager
def _installed(plane):
    """The webhooks come with each run's own port."""
    plane.api.create(objects.namespace(NAMESPACE), objects.namespace(OTHERS))
    items = [each for each in _chart() if each["kind"] != WEBHOOKS]
    manifest = json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
    tool("kubectl", "create", "--filename=-", kubeconfig=plane.kubeconfig, stdin=manifest)
    yield


@contextmanager
def _installed_and_admitting(plane):
    """A standby answers the webhook, and nobody schedules."""
    held = {"holderIdentity": "nobody", "leaseDurationSeconds": 3600}
    with _installed(plane):
        plane.api.create(objects.manifest("Lease", SCHEDULER_NAME, namespace=NAMESPACE, spec=held))
        with Managed(plane, plane.port, 0).started(OURS):
            await_webhook(plane.api)
            yield
        plane.api.delete("Lease", SCHEDULER_NAME, NAMESPACE)
