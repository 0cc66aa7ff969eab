"""Lifts our scheduling gate from each pod. The leader gives the pod its values as it does.

No pod may be left gated, and lifting twice does no harm. So the values are left out if they are
refused; any replica lifts the gates that the leader does not, or that stand as it stops; and while
a namespace has a gate that does not go, the webhook gates no more pods there. Nor does it
gate any without the permission to lift the gate.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import structlog

from spread_scheduler.kube import access
from spread_scheduler.kube.client import ApiError, Client, NoReply
from spread_scheduler.kube.clock import until
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.moves import patch_pod
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.gate import (
    Values,
    annotation_for,
    gate_name,
    lifting_patch,
    preferring_patch,
)
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.gating import hand_out
from spread_scheduler.scheduling.scheduler import Scheduler

PATIENCE = 10.0  # for a namespace in which no gate goes
WATCH_LAG = 1.0  # by when the watch should show a pod that was just admitted or patched
STOP_SECONDS = 5.0
_BATCH_SECONDS, _RETRY_SECONDS = 0.02, 0.25

log = structlog.get_logger()


@dataclass(slots=True)
class _Gate:
    namespace: str
    since: float
    due: float = 0.0  # when to try next
    values: Values = field(default_factory=dict)  # those that are being written
    failures: int = 0
    values_refused: bool = False


class Gatekeeper:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        leads: Callable[[], bool],
        on_stuck: Callable[[Pod, str], None],
    ) -> None:
        self._now = asyncio.get_running_loop().time
        self._client, self._dispatcher = client, dispatcher
        self._cluster, self._settings = scheduler.cluster, scheduler.settings
        self._name = gate_name(scheduler.settings.scheduler_name)
        self._leads, self._on_stuck = leads, on_stuck
        self._gates: dict[str, _Gate] = {}  # by the pod's uid
        self._progress: dict[str, float] = {}  # by namespace, when a gate last went
        self._stuck = frozenset[str]()  # namespaces
        self._last_gated = -WATCH_LAG
        self._may_lift = True
        self._stopping = False
        self._woken = asyncio.Event()

    def takes_a_pod_in(self, namespace: str) -> bool:
        """The webhook asks this last, from its own thread, and gates the pod if so."""
        if self._stopping or not self._may_lift or namespace in self._stuck:
            return False
        self._last_gated = self._now()
        return True

    def on_gated(self, pod: Pod) -> None:
        """Whichever scheduler it names by now."""
        if self._has_our_gate(pod):
            self._gates.setdefault(pod.uid, _Gate(pod.namespace, self._now()))
            self._woken.set()

    async def run(self) -> None:
        await asyncio.gather(self._lift_gates(), self._review_access())

    async def _review_access(self) -> None:
        while True:
            if self._cluster.nodes.offers.pools:  # or else no pod is gated
                self._may_lift = await access.may(
                    self._client, "patch", "pods", if_unanswered=self._may_lift
                )
            await asyncio.sleep(access.REVIEW_SECONDS)

    async def _lift_gates(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS if self._gates else None):
                    await self._woken.wait()
            await asyncio.sleep(_BATCH_SECONDS)
            self._woken.clear()
            self._lift_what_is_due()

    async def stop(self) -> None:
        """What comes after this process may know nothing of gates."""

        def is_done() -> bool:
            return not self._gates and self._now() >= self._last_gated + WATCH_LAG

        self._stopping = True
        await until(is_done, STOP_SECONDS)

    def _has_our_gate(self, pod: Pod | None) -> bool:
        return bool(pod and pod.gates and self._name in pod.gates.names and not pod.terminating)

    def _lift_what_is_due(self) -> None:
        now, leads, pending = self._now(), self._leads(), self._cluster.pending
        for uid in [uid for uid in self._gates if not self._has_our_gate(pending.get(uid))]:
            self._progress[self._gates.pop(uid).namespace] = now
        self._progress = {name: at for name, at in self._progress.items() if now < at + PATIENCE}
        alike, stuck = defaultdict(list), set()
        for uid, gate in self._gates.items():
            is_overdue = now >= gate.since + PATIENCE and gate.namespace not in self._progress
            if is_overdue or gate.failures:
                stuck.add(gate.namespace)
            if now < gate.due:
                continue
            pod = pending[uid]
            if leads and not gate.values_refused:
                owner = pod.label_set if pod.group_by else pod.label_set.owner
                alike[owner, pod.template, pod.shares, pod.group_by].append(pod)
            elif leads or is_overdue or (self._stopping and now >= gate.since + WATCH_LAG):
                self._start(pod, {})
        self._stuck = frozenset(stuck)
        for pods in alike.values():  # in turn, since each counts the values of those before
            for pod, values in zip(pods, self._values_for(pods), strict=True):
                self._start(pod, values)

    def _values_for(self, pods: list[Pod]) -> list[Values]:
        def given(pod: Pod) -> str:
            gate = self._gates.get(pod.uid)
            return pod.added_preference or (annotation_for(gate.values) if gate else "")

        for pod in pods:
            self._gates[pod.uid].values = {}
        try:
            return hand_out(pods, self._cluster, self._settings, given)
        except Exception:  # one workload must not stop the others, nor stay gated
            log.exception("no preference added", pod=pods[0].key)
            return [{} for _ in pods]

    def _start(self, pod: Pod, values: Values) -> None:
        gate = self._gates[pod.uid]
        gate.values, gate.due = values, float("inf")
        self._dispatcher.submit(Write.GATE, pod.namespace, partial(self._lift, pod.uid, gate))

    async def _lift(self, uid: str, gate: _Gate) -> None:
        pod = self._cluster.pending.get(uid)
        try:
            if pod and pod.gates and self._has_our_gate(pod):
                patch = lifting_patch(self._name)
                if gate.values:
                    patch = preferring_patch(
                        self._name, pod.gates, gate.values, pod.resource_version
                    )
                await patch_pod(self._client, pod, patch, lambda: True)
        except (ApiError, NoReply) as error:
            assert pod is not None
            gate.due = self._now() + self._failed(pod, gate, error)
        else:
            gate.due = self._now() + PATIENCE
        self._woken.set()

    def _failed(self, pod: Pod, gate: _Gate, error: ApiError | NoReply) -> float:
        """Returns how long to wait."""
        if isinstance(error, ApiError) and error.is_outdated:
            return _RETRY_SECONDS
        if (
            gate.values
            and isinstance(error, ApiError)
            and (error.by_admission or error.status in (400, 403, 422))
        ):
            log.warning("no preference added", pod=pod.key, error=str(error))
            gate.values_refused = True
            return 0
        gate.failures += 1
        gate.values_refused |= gate.failures > 1
        log.warning("gate not lifted", pod=pod.key, error=str(error))
        self._on_stuck(pod, f"The scheduling gate {self._name} could not be removed: {error}")
        return backoff(1, gate.failures - 1, PATIENCE)
