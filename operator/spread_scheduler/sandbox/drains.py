"""Drains nodes with the real kubectl, and counts the Ready pods meanwhile."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from spread_scheduler.kube.listing import Resource
from spread_scheduler.kube.watch import Watch
from spread_scheduler.model import api as wire
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.sandbox.api import Api, Object
from spread_scheduler.sandbox.binaries import binary
from spread_scheduler.sandbox.control_plane import ControlPlane
from spread_scheduler.sandbox.manifests import SCHEDULER_NAME, manifest
from spread_scheduler.sandbox.ports import LOOPBACK
from spread_scheduler.sandbox.process import Process
from spread_scheduler.sandbox.resources import KINDS
from spread_scheduler.sandbox.waiting import wait_for


def eviction_webhook(port: int) -> Object:
    """As the chart's, for a scheduler that listens on loopback and fills in the caBundle."""
    evictions = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/eviction"]}
    webhook = {
        "name": "evictions.spread-scheduler.local",
        "failurePolicy": "Ignore",
        "sideEffects": "NoneOnDryRun",
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"url": f"https://{LOOPBACK}:{port}/evict"},
        "rules": [evictions | {"operations": ["CREATE"]}],
    }
    name = f"spread-scheduler.{SCHEDULER_NAME}"
    return manifest("MutatingWebhookConfiguration", name, webhooks=[webhook])


def cordon(api: Api, nodes: Sequence[str], cordoned: bool = True) -> None:
    for name in nodes:
        api.patch("Node", name, {"spec": {"unschedulable": cordoned}})


def kubectl_drain(plane: ControlPlane, target: str) -> Process:
    """`target` is a node's name, or --selector=KEY=VALUE."""
    flags = f"--kubeconfig={plane.kubeconfig}", f"--cache-dir={plane.folder / 'kubectl'}"
    log = plane.folder / f"kubectl-drain-{target.rpartition('=')[2]}.log"
    log.unlink(missing_ok=True)
    return Process([binary("kubectl"), *flags, "drain", target], log)


def finish(drain: Process) -> str:
    """Gives what it has printed."""
    wait_for("kubectl drain to end", lambda: drain.returncode is not None)
    if drain.returncode:
        drain.require_running()
    return drain.output()


def drain_at_once(plane: ControlPlane, nodes: Sequence[str]) -> None:
    cordon(plane.api, nodes)
    with ExitStack() as running:
        for drain in [running.enter_context(kubectl_drain(plane, name)) for name in nodes]:
            finish(drain)


class ReadyPods:
    """`lowest` is the fewest of the counted pods that were Ready and not terminating at once."""

    def __init__(self, is_counted: Callable[[Pod], bool]) -> None:
        self.uids: set[str] = set()
        self.lowest = 0
        self._is_counted = is_counted

    def on_change(self, obj: wire.Pod) -> None:
        pod = parse_pod(obj)
        if pod.ready and not pod.terminating and self._is_counted(pod):
            self.uids.add(pod.uid)
        else:
            self.on_delete(pod.uid)

    def on_delete(self, uid: str) -> None:
        self.uids.discard(uid)
        self.lowest = min(self.lowest, len(self.uids))


@contextmanager
def counting_ready_pods(api: Api, is_counted: Callable[[Pod], bool]) -> Iterator[ReadyPods]:
    """With a watch, which misses no dip however short."""
    ready = ReadyPods(is_counted)
    pods = Resource(api.client, KINDS["Pod"].path(), "")

    async def start() -> tuple[Watch[wire.Pod], asyncio.Task[None]]:
        watch = Watch(pods, wire.Pod, ready.on_change, ready.on_delete, lambda: None)
        return watch, asyncio.create_task(watch.run())

    async def stop() -> None:
        task.cancel()
        await asyncio.wait([task])

    watch, task = api.run(start())
    try:
        wait_for("the pods to be listed", lambda: watch.synced)
        ready.lowest = len(ready.uids)
        yield ready
    finally:
        api.run(stop())
