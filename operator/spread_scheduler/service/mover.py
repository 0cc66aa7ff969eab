"""Makes the writes of moves, and makes each move known: an event, a log line and a metric."""

from functools import partial

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.events import Recorder
from spread_scheduler.kube.moves import detach, evict, reattach
from spread_scheduler.scheduling.rebalancing.move import MoveEnded, MoveWrite, Regarding, Result
from spread_scheduler.scheduling.rebalancing.planner import Move
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.wakeup import Wakeup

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
        scheduler: Scheduler,
        wakeup: Wakeup,
        leadership: Leadership,
        recorder: Recorder,
        registry: CollectorRegistry,
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._rebalancer = scheduler.upkeep.rebalancer
        self._wakeup = wakeup
        self._leadership = leadership
        self._recorder = recorder
        moves = Counter(
            "spread_scheduler_moves", "Moves that ended, by result.", ["result"], registry=registry
        )
        self._moves = {result: moves.labels(result) for result in _EVENTS}
        Gauge(
            "spread_scheduler_moves_in_progress", "Moves that have yet to end.", registry=registry
        ).set_function(lambda: len(self._rebalancer.moves) if leadership.held() else 0)

    async def carry_out(self, action: MoveWrite) -> None:
        move, rebalancer = action.move, self._rebalancer
        try:
            await self._write(action)
        except NotSent:
            if action.write == "start":
                rebalancer.call_off(action)
            else:
                rebalancer.write_failed(action, "another replica may lead", refused=True)
        except Exception as error:  # one workload, or one odd reply, must not stop the others
            status = error.status if isinstance(error, ApiError) else 0
            if action.write == "start" and isinstance(error, ApiError) and error.is_outdated:
                rebalancer.call_off(action)
                return
            rebalancer.write_failed(action, str(error), refused=400 <= status < 500)
            if not move.ended and move.write_errors == 1:
                bug = not isinstance(error, ApiError | NoReply) and error
                fields = _fields(move.regarding, move.plan)
                log.warning(
                    "move held up", **fields, step=action.write, error=str(error), exc_info=bug
                )
        else:
            rebalancer.written(action)
        finally:
            self._wakeup.wake_if_due()

    async def _write(self, action: MoveWrite) -> None:
        client, move = self._client, action.move
        guard = partial(self._leadership.holds, self._scheduler.epoch)
        if action.write == "evict":
            await evict(client, move.plan.pod, lambda: guard() and not move.trouble)
        elif action.write == "reattach":
            assert move.detachment is not None
            await reattach(client, move.plan.pod, move.detachment, guard)
        else:
            # A detached pod still counts as healthy, so afterwards no budget would object.
            await evict(client, move.plan.pod, guard, dry_run=True)
            pod = self._leadership.may_decide() and self._rebalancer.confirm(move)
            if not pod:
                raise NotSent
            if move.detachment:
                await detach(client, pod, move.detachment, move.regarding.name, guard)
            else:
                await evict(client, pod, guard)
            note = f"Moving {_described(move.plan)}, by {move.plan.method}"
            self._event(move.regarding, "Normal", "Rebalancing", note)
            log.info("moving", **_fields(move.regarding, move.plan))

    def ended(self, action: MoveEnded) -> None:
        kind, reason, verb = _EVENTS[action.result]
        note = f"The workload stays uneven. {action.why}"
        if action.plan:
            note = f"{verb} {_described(action.plan)}" + (f": {action.why}" if action.why else "")
        self._moves[action.result].inc()
        self._event(action.regarding, kind, reason, note)
        fields = _fields(action.regarding, action.plan)
        log.info("move ended", **fields, result=action.result, message=action.why)

    def _event(self, regarding: Regarding, kind: str, reason: str, note: str) -> None:
        namespace, name, uid = regarding.namespace, regarding.name, regarding.uid
        about = "apps/v1", regarding.kind
        self._recorder.record(namespace, name, uid, kind, reason, "Rebalancing", note, about)


def _described(plan: Move) -> str:
    """Of a move that another leader began, only the pod is known."""
    return f"pod {plan.pod.name} {plan.summary}".rstrip()


def _fields(regarding: Regarding, plan: Move | None) -> dict[str, object]:
    return {
        "workload": f"{regarding.namespace}/{regarding.kind}/{regarding.name}",
        "pod": plan and plan.pod.key,
        "node": plan and plan.pod.node_name,
        "target": (plan and plan.target) or None,
        "method": plan and plan.method,
    }
