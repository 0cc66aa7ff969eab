"""Writes the new ranks of a ReplicaSet whose removal order is being repaired."""

import asyncio
from collections.abc import Iterator

import structlog

from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.ranks import write_rank
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.rank_repairs import Rerank
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.metrics import Metrics
from spread_scheduler.service.wakeup import Wakeup

AT_ONCE = 4  # for one ReplicaSet

log = structlog.get_logger()


class Reranker:
    def __init__(
        self,
        client: Client,
        scheduler: Scheduler,
        wakeup: Wakeup,
        leadership: Leadership,
        metrics: Metrics,
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._wakeup = wakeup
        self._leadership = leadership
        self._metrics = metrics

    async def carry_out(self, action: Rerank) -> None:
        remaining = iter(action.ranks)
        first, _ = action.ranks[0]
        assert first.label_set.owner is not None
        workload = f"{first.namespace}/ReplicaSet/{first.label_set.owner.name}"
        writers = (self._write(remaining) for _ in range(AT_ONCE))
        ends = await asyncio.gather(*writers, return_exceptions=True)
        self._scheduler.upkeep.rank_repairs.ended(action)
        self._wakeup.wake_if_due()
        errors = [end for end in ends if isinstance(end, BaseException)]
        if errors and not isinstance(errors[0], NotSent):
            bug = not isinstance(errors[0], ApiError | NoReply) and errors[0]
            log.warning("ranks not repaired", workload=workload, error=str(errors[0]), exc_info=bug)
        if written := sum(end for end in ends if isinstance(end, int)):
            log.info("ranks repaired", workload=workload, pods=written)

    async def _write(self, ranks: Iterator[tuple[Pod, int]]) -> int:
        written = 0
        for pod, rank in ranks:
            current = self._scheduler.cluster.placed.get(pod.uid)
            unchanged = current and not current.has_foreign_cost and current.rank == pod.rank
            if (
                current
                and unchanged
                and await write_rank(self._client, current, rank, self._leadership.held)
            ):
                self._metrics.ranks_repaired.inc()
                written += 1
        return written
