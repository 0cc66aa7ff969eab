"""Makes the end of each attempt known: a log line, events, the pod's condition and metrics."""

import structlog

from spread_scheduler.kube.clock import now
from spread_scheduler.kube.events import Recorder
from spread_scheduler.model.pod import DELETION_COST, Pod
from spread_scheduler.scheduling.actions import Attempt, Unschedulable
from spread_scheduler.scheduling.algorithm import Placement
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.scheduling.warnings import PodWarning
from spread_scheduler.service.conditions import Conditions
from spread_scheduler.service.metrics import Metrics

# Cluster autoscalers add nodes for pods with the first reason, and not for those with the second.
UNSCHEDULABLE, SCHEDULER_ERROR = "Unschedulable", "SchedulerError"


class Outcomes:
    def __init__(
        self, scheduler: Scheduler, recorder: Recorder, conditions: Conditions, metrics: Metrics
    ) -> None:
        self._queue = scheduler.queue
        self._recorder = recorder
        self._conditions = conditions
        self._metrics = metrics
        self._log = structlog.get_logger().bind()

    def _event(self, pod: Pod, kind: str, reason: str, action: str, note: str) -> None:
        self._recorder.record(pod.namespace, pod.name, pod.uid, kind, reason, action, note)

    def _warn(self, pod: Pod, warnings: list[PodWarning]) -> None:
        for warning in warnings:
            self._event(pod, "Warning", warning.reason, "Scheduling", warning.note)
        if warnings and pod.uid not in self._queue:
            self._recorder.forget(pod.uid)

    def _ended(self, attempt: Attempt, result: str, node: str | None) -> dict[str, object]:
        """Counts the attempt, and gives the fields that every decision's log line has."""
        duration = now() - attempt.started
        self._metrics.attempt_ended(result, duration)
        return {
            "pod": attempt.pod.key,
            "node": node,
            "attempt": attempt.entry.attempts,
            "duration": round(duration, 6),
        }

    def _still_waits(self, pod: Pod, reason: str, message: str) -> None:
        if pod.uid in self._queue:
            self._event(pod, "Warning", "FailedScheduling", "Scheduling", message)
            self._conditions.set(pod, reason, message)

    def reserved(self, attempt: Attempt) -> None:
        self._metrics.decision_seconds.observe(attempt.decided - attempt.started)
        self._conditions.forget(attempt.pod.uid)

    def resending(self, pod: Pod, node: str, error: Exception) -> None:
        self._log.warning("resending bind", pod=pod.key, node=node, error=str(error))

    def scheduled(self, attempt: Attempt, placement: Placement) -> None:
        pod, entry = attempt.pod, attempt.entry
        note = f"Successfully assigned {pod.key} to {placement.node}"
        self._event(pod, "Normal", "Scheduled", "Binding", note)
        self._warn(pod, placement.warnings)
        if placement.relaxes_anti_affinity:
            self._metrics.anti_affinity_relaxed.inc()
        self._metrics.pod_scheduled(entry.attempts, now() - entry.queued_at)
        self._log.info(
            "scheduled",
            **self._ended(attempt, "scheduled", placement.node),
            decidedBy=placement.decided_by,
            siblingsPerZone=placement.siblings_per_zone,
        )

    def unschedulable(self, action: Unschedulable) -> None:
        attempt, failure, message = action.attempt, action.failure, action.preemption.message
        self._metrics.decision_seconds.observe(attempt.decided - attempt.started)
        if action.preemption.victims:
            self._metrics.preempting(len(action.preemption.victims))
        self._warn(attempt.pod, failure.warnings)
        reason = SCHEDULER_ERROR if failure.unsupported else UNSCHEDULABLE
        self._still_waits(attempt.pod, reason, message)
        fields = self._ended(attempt, "unschedulable", None)
        self._log.info("unschedulable", **fields, message=message)

    def error(
        self, attempt: Attempt, node: str | None, message: str, bug: Exception | None = None
    ) -> None:
        self._still_waits(attempt.pod, SCHEDULER_ERROR, message)
        fields = self._ended(attempt, "error", node)
        self._log.error("scheduling error", **fields, message=message, exc_info=bug)

    def internal_error(self, attempt: Attempt, node: str | None, bug: Exception) -> None:
        self.error(attempt, node, f"internal error: {bug!r}", bug)

    def reconcile_error(self, bug: Exception) -> None:
        self._log.error("upkeep error", exc_info=bug)

    def costs_taken_over(self, pod: Pod) -> None:
        owner = pod.label_set.owner
        assert owner is not None
        note = (
            f"Every pod has a {DELETION_COST} that somebody else has set. Those are left alone, "
            "so scale-downs of this ReplicaSet are no longer kept even."
        )
        about = owner.api_version, owner.kind
        self._recorder.record(
            pod.namespace,
            owner.name,
            owner.uid,
            "Warning",
            "UnevenScaleDown",
            "Ranking",
            note,
            about,
        )
        self._recorder.forget(owner.uid)
        self._log.warning("costs taken over", workload=f"{pod.namespace}/{owner.kind}/{owner.name}")

    def unreadable(self, pod: Pod, cause: str) -> None:
        message = f"The scheduler cannot read this pod: {cause}"
        self._event(pod, "Warning", "FailedScheduling", "Scheduling", message)
        self._conditions.set(pod, SCHEDULER_ERROR, message)

    def stays_gated(self, pod: Pod, message: str) -> None:
        self._event(pod, "Warning", "FailedScheduling", "Scheduling", message)

    def abandoned(self, attempt: Attempt, node: str, message: str) -> None:
        """The attempt ended because the pod or the leader changed, which is no error."""
        self._log.info("abandoned", pod=attempt.pod.key, node=node, message=message)

    def preempted(self, victim: Pod, preemptor: Pod) -> None:
        note = f"Preempted by pod {preemptor.uid} on node {victim.node_name}"
        self._event(victim, "Normal", "Preempted", "Preempting", note)
        self._log.info("preempted", pod=victim.key, node=victim.node_name, preemptor=preemptor.key)
