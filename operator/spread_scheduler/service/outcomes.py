"""Makes the end of each attempt known: a log line, events, the pod's condition and metrics."""

import time
from dataclasses import dataclass

import structlog

from spread_scheduler.kube.events import Recorder
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.decision import Failure, Placement
from spread_scheduler.scheduling.notices import Notice
from spread_scheduler.scheduling.preemption import Preemption
from spread_scheduler.scheduling.queue import Entry
from spread_scheduler.service.conditions import Conditions
from spread_scheduler.service.metrics import Metrics
from spread_scheduler.service.view import View

# Cluster autoscalers add nodes for pods with the first reason, and not for those with the second.
UNSCHEDULABLE, SCHEDULER_ERROR = "Unschedulable", "SchedulerError"


@dataclass(frozen=True, slots=True)
class Attempt:
    pod: Pod
    entry: Entry
    term: int
    started: float


class Outcomes:
    def __init__(
        self, view: View, recorder: Recorder, conditions: Conditions, metrics: Metrics
    ) -> None:
        self._view = view
        self._recorder = recorder
        self._conditions = conditions
        self._metrics = metrics
        self._log = structlog.get_logger().bind()
        view.on_settled.append(recorder.forget)

    def _event(self, pod: Pod, kind: str, reason: str, action: str, note: str) -> None:
        self._recorder.record(pod.namespace, pod.name, pod.uid, kind, reason, action, note)

    def _warn(self, pod: Pod, notices: list[Notice]) -> None:
        for notice in notices:
            self._event(pod, "Warning", notice.reason, "Scheduling", notice.note)
        if notices and pod.uid not in self._view.queue:
            self._recorder.forget(pod.uid)

    def _ended(self, attempt: Attempt, result: str, node: str | None) -> dict[str, object]:
        """Counts the attempt, and gives the fields that every decision's log line has."""
        duration = time.monotonic() - attempt.started
        self._metrics.attempt_ended(result, duration)
        return {
            "pod": attempt.pod.key,
            "node": node,
            "attempt": attempt.entry.attempts,
            "duration": round(duration, 6),
        }

    def _still_waits(self, pod: Pod, reason: str, message: str) -> None:
        if pod.uid in self._view.queue:
            self._event(pod, "Warning", "FailedScheduling", "Scheduling", message)
            self._conditions.set(pod, reason, message)

    def reserved(self, pod: Pod) -> None:
        self._conditions.forget(pod.uid)

    def resending(self, pod: Pod, node: str, error: Exception) -> None:
        self._log.warning("resending bind", pod=pod.key, node=node, error=str(error))

    def scheduled(self, attempt: Attempt, placement: Placement) -> None:
        pod, entry = attempt.pod, attempt.entry
        note = f"Successfully assigned {pod.key} to {placement.node}"
        self._event(pod, "Normal", "Scheduled", "Binding", note)
        self._warn(pod, placement.notices)
        self._metrics.pod_scheduled(entry.attempts, time.monotonic() - entry.queued_at)
        self._log.info(
            "scheduled",
            **self._ended(attempt, "scheduled", placement.node),
            decidedBy=placement.decided_by,
            siblingsPerZone=placement.siblings_per_zone,
        )

    def unschedulable(self, attempt: Attempt, failure: Failure, preemption: Preemption) -> None:
        self._warn(attempt.pod, failure.notices)
        reason = SCHEDULER_ERROR if failure.unsupported else UNSCHEDULABLE
        self._still_waits(attempt.pod, reason, preemption.message)
        fields = self._ended(attempt, "unschedulable", None)
        self._log.info("unschedulable", **fields, message=preemption.message)

    def error(self, attempt: Attempt, node: str | None, message: str, bug: bool = False) -> None:
        """The pod is tried again after a back-off."""
        self._view.queue.back_off(attempt.entry, time.monotonic())
        self._view.stir()
        self._still_waits(attempt.pod, SCHEDULER_ERROR, message)
        fields = self._ended(attempt, "error", node)
        self._log.error("scheduling error", **fields, message=message, exc_info=bug)

    def abandoned(self, attempt: Attempt, node: str, message: str) -> None:
        """The pod is out of our hands, through no fault."""
        self._view.queue.back_off(attempt.entry, time.monotonic())
        self._log.info("abandoned", pod=attempt.pod.key, node=node, message=message)

    def preempted(self, victim: Pod, preemptor: Pod) -> None:
        note = f"Preempted by pod {preemptor.uid} on node {victim.node_name}"
        self._event(victim, "Normal", "Preempted", "Preempting", note)
        self._log.info("preempted", pod=victim.key, node=victim.node_name, preemptor=preemptor.key)
