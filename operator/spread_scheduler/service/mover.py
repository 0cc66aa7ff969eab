"""Makes the writes of moves, and makes each move known: an event, a log line and a metric."""

from functools import partial

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.holds import release, remove_hold
from spread_scheduler.kube.moves import evict, patch_pod
from spread_scheduler.scheduling.rebalancing.executor import Outcome
from spread_scheduler.scheduling.rebalancing.holds import HoldWrite
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite, Result
from spread_scheduler.scheduling.rebalancing.phases import Phase
from spread_scheduler.scheduling.rebalancing.planner import Move
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership

# The type and the reason of each result's event, and what its note says of the move.
_EVENTS: dict[Result, tuple[str, str, str]] = {
    "moved": ("Normal", "Rebalanced", "Moved"),
    "undone": ("Warning", "RebalanceUndone", "Undid the move of"),
    "failed": ("Warning", "RebalanceFailed", "Failed to move"),
    "refused": ("Warning", "RebalanceRefused", "Did not move"),
    "abandoned": ("Normal", "RebalanceAbandoned", "Gave up moving"),
}

log = structlog.get_logger()


class Mover:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        leadership: Leadership,
        recorder: Recorder,
        registry: CollectorRegistry,
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._executor = scheduler.reconciler.rebalancer.executor
        self._holds = scheduler.reconciler.rebalancer.holds
        self._leadership = leadership
        self._recorder = recorder
        moves = Counter(
            "spread_scheduler_moves", "Moves that ended, by result.", ["result"], registry=registry
        )
        self._moves = {result: moves.labels(result) for result in _EVENTS}
        Gauge(
            "spread_scheduler_moves_in_progress", "Moves that have yet to end.", registry=registry
        ).set_function(lambda: len(self._executor.moves) if leadership.held() else 0)

    def start(self, action: MoveWrite) -> None:
        write = partial(self._write, action, self._scheduler.epoch)
        self._dispatcher.submit(Write.MOVE, action.namespace, write)

    async def _write(self, action: MoveWrite, epoch: int) -> None:
        pod, guard = action.plan.pod, partial(self._leadership.holds, epoch)
        try:
            for patched, patch in action.patches:
                await patch_pod(self._client, patched, patch, guard)
            if not action.patches:
                await evict(self._client, pod, guard, dry_run=action.write == "ask")
        except Exception as error:  # one workload, or one odd reply, must not stop the others
            if self._executor.written(action, _outcome_of(error), str(error)):
                bug = not isinstance(error, ApiError | NoReply | NotSent) and error
                fields = _fields(action) | {"step": action.write, "error": str(error)}
                log.warning("move held up", **fields, exc_info=bug)
        else:
            self._executor.written(action, "accepted")
            if action.phase is Phase.STARTING:
                note = f"Moving {_described(action.plan)}, by {action.plan.method}"
                self._event(action, "Normal", "Rebalancing", note)
                log.info("moving", **_fields(action))

    def write_hold(self, action: HoldWrite) -> None:
        write = partial(self._write_hold, action, self._scheduler.epoch)
        self._dispatcher.submit(Write.MOVE, action.pod.namespace, write)

    async def _write_hold(self, action: HoldWrite, epoch: int) -> None:
        pod, guard = action.pod, partial(self._leadership.holds, epoch)
        note = f"The pod may now be evicted, since {action.why}"
        try:
            if action.why:
                await release(self._client, pod, note, guard)
                about = pod.namespace, pod.name, pod.uid
                self._recorder.record(*about, "Normal", "EvictionReleased", "Draining", note)
                log.info("eviction released", pod=pod.key, node=pod.node_name, message=action.why)
            else:
                await remove_hold(self._client, pod, guard)
        except Exception as error:
            if self._holds.written(action, failed=True) and _outcome_of(error) != "outdated":
                log.warning("hold not written", pod=pod.key, error=str(error))
        else:
            self._holds.written(action)

    def ended(self, action: MoveEnded) -> None:
        kind, reason, verb = _EVENTS[action.result]
        note = f"The workload stays uneven. {action.why}"
        if action.plan:
            note = f"{verb} {_described(action.plan)}" + (f": {action.why}" if action.why else "")
        self._moves[action.result].inc()
        self._event(action, kind, reason, note)
        log.info("move ended", **_fields(action), result=action.result, message=action.why)

    def _event(self, action: MoveWrite | MoveEnded, kind: str, reason: str, note: str) -> None:
        regarding = action.regarding
        namespace, name, uid = action.namespace, regarding.name, regarding.uid
        about = "apps/v1", regarding.kind
        self._recorder.record(namespace, name, uid, kind, reason, "Rebalancing", note, about)


def _outcome_of(error: Exception) -> Outcome:
    if isinstance(error, NotSent) or (isinstance(error, ApiError) and error.is_outdated):
        return "outdated"
    return "refused" if isinstance(error, ApiError) and 400 <= error.status < 500 else "in doubt"


def _described(plan: Move) -> str:
    """Of a move that another leader began, only the pod is known."""
    return f"pod {plan.pod.name} {plan.summary}".rstrip()


def _fields(action: MoveWrite | MoveEnded) -> dict[str, object]:
    regarding, plan = action.regarding, action.plan
    return {
        "workload": f"{action.namespace}/{regarding.kind}/{regarding.name}",
        "pod": plan and plan.pod.key,
        "node": plan and plan.pod.node_name,
        "target": (plan and plan.target) or None,
        "method": plan and plan.method,
    }
