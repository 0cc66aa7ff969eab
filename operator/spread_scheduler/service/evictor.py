"""Deletes a preemptor's victims. It is the one thing that we do which destroys something."""

import asyncio
import time

from spread_scheduler.cache.cluster import Change
from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.pods import delete_victim, still_waits
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.preemption import Preemption
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Attempt, Outcomes
from spread_scheduler.service.view import View

IN_FLIGHT = 16


class Evictor:
    def __init__(
        self, client: Client, view: View, leadership: Leadership, outcomes: Outcomes
    ) -> None:
        self._client = client
        self._view = view
        self._leadership = leadership
        self._outcomes = outcomes
        self._under_way: dict[str, list[Pod]] = {}  # the victims, by the preemptor's uid

    @property
    def has_room(self) -> bool:
        return len(self._under_way) < IN_FLIGHT

    def admit(self, attempt: Attempt, preemption: Preemption) -> None:
        doomed = self._view.cluster.victims
        victims = [v for v in preemption.victims if not v.terminating and v.uid not in doomed]
        doomed.update(victim.uid for victim in victims)
        self._under_way[attempt.pod.uid] = victims

    async def carry_out(self, attempt: Attempt, node: str, helped_by: Change) -> None:
        """The preemptor stays out of the queue meanwhile, so it cannot go elsewhere."""
        pod, cluster = attempt.pod, self._view.cluster
        standing = {victim.uid: victim for victim in self._under_way[pod.uid]}

        def still_wanted() -> bool:
            nominated = cluster.nominations.get(pod.uid) == node and node in cluster.nodes.by_name
            return nominated and self._leadership.holds(attempt.term)

        async def delete(victim: Pod) -> None:
            if await delete_victim(self._client, victim, pod.template.scheduler_name, still_wanted):
                self._outcomes.preempted(victim, pod)
            del standing[victim.uid]

        errors: list[BaseException] = []
        try:
            if standing and await still_waits(self._client, pod):
                ends = await asyncio.gather(*map(delete, standing.values()), return_exceptions=True)
                errors = [end for end in ends if end and not isinstance(end, NotSent)]
        except (ApiError, NoReply) as error:
            errors = [error]
        finally:
            del self._under_way[pod.uid]
            self._view.stir()

        if not standing:
            self._view.queue.park(attempt.entry, helped_by, time.monotonic())
            return
        cluster.victims.difference_update(standing)
        self._view.notice(cluster.nominate(pod.uid, ""))
        if errors:
            self._outcomes.error(attempt, node, f"Preemption failed: {errors[0]}")
        else:
            self._outcomes.abandoned(attempt, node, "preemption is no longer called for")
