"""Writes the new ranks of a ReplicaSet whose removal order is being repaired."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.pods import write_rank
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.rank_repairs import Rerank
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.metrics import Metrics

log = structlog.get_logger()


@dataclass(slots=True)
class _Repair:
    action: Rerank
    remaining: Iterator[tuple[Pod, int]]
    writers: int
    written: int = 0
    error: Exception | None = None


class Reranker:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        leadership: Leadership,
        metrics: Metrics,
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._leadership = leadership
        self._metrics = metrics

    def start(self, action: Rerank) -> None:
        """Only a few of its writes queue at a time, so a namespace's ReplicaSets take turns."""
        repair = _Repair(action, iter(action.ranks), min(len(action.ranks), Write.RANK.in_a_lane))
        for _ in range(repair.writers):
            self._submit_next(repair)

    def _submit_next(self, repair: _Repair) -> None:
        if not repair.error and (rank := next(repair.remaining, None)):
            work = partial(self._write, repair, *rank)
            self._dispatcher.submit(Write.RANK, repair.action.owner.namespace, work)
            return
        repair.writers -= 1
        if not repair.writers:
            self._ended(repair)

    async def _write(self, repair: _Repair, pod: Pod, rank: int) -> None:
        current = self._scheduler.cluster.placed.get(pod.uid)
        if current and not current.has_foreign_cost and current.rank == pod.rank:
            try:
                if await write_rank(self._client, current, rank, self._leadership.held):
                    self._metrics.ranks_repaired.inc()
                    repair.written += 1
            except Exception as error:  # one workload, or one odd reply, must not stop the others
                repair.error = error
        self._submit_next(repair)

    def _ended(self, repair: _Repair) -> None:
        self._scheduler.reconciler.rank_repairs.ended(repair.action)
        first, _ = repair.action.ranks[0]
        assert first.label_set.owner is not None
        workload = f"{first.namespace}/ReplicaSet/{first.label_set.owner.name}"
        if (error := repair.error) and not isinstance(error, NotSent):
            bug = not isinstance(error, ApiError | NoReply) and error
            log.warning("ranks not repaired", workload=workload, error=str(error), exc_info=bug)
        if repair.written:
            log.info("ranks repaired", workload=workload, pods=repair.written)
