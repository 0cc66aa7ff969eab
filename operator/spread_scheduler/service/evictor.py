"""Deletes a preemptor's victims. It is the one thing that we do which destroys something."""

import asyncio
import time

from spread_scheduler.cache.cluster import Change
from spread_scheduler.kube.client import Client, NotSent
from spread_scheduler.kube.pods import delete_victim, still_waits
from spread_scheduler.model.pod import Pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.preemption import Preemption
from spread_scheduler.scheduling.second_look import still_needed
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Attempt, Outcomes
from spread_scheduler.service.view import View

IN_FLIGHT = 16


class Evictor:
    def __init__(
        self,
        client: Client,
        settings: Settings,
        view: View,
        leadership: Leadership,
        outcomes: Outcomes,
    ) -> None:
        self._client = client
        self._settings = settings
        self._view = view
        self._cluster = view.cluster
        self._leadership = leadership
        self._outcomes = outcomes
        self._under_way: dict[str, list[Pod]] = {}  # the victims, by the preemptor's uid

    @property
    def has_room(self) -> bool:
        return len(self._under_way) < IN_FLIGHT

    def admit(self, attempt: Attempt, preemption: Preemption) -> None:
        doomed = self._cluster.victims
        victims = [v for v in preemption.victims if not v.terminating and v.uid not in doomed]
        doomed.update(victim.uid for victim in victims)
        self._under_way[attempt.pod.uid] = victims

    async def carry_out(self, attempt: Attempt, preemption: Preemption, helped_by: Change) -> None:
        """The preemptor stays out of the queue meanwhile, so it cannot go elsewhere."""
        pod, node, cluster = attempt.pod, preemption.node, self._cluster
        victims = self._under_way[pod.uid]
        standing = {victim.uid for victim in victims}

        async def delete(victim: Pod) -> None:
            if await delete_victim(
                self._client,
                victim,
                self._settings.scheduler_name,
                guard=lambda: self._may_delete(attempt, victim),
            ):
                self._outcomes.preempted(victim, pod)
            standing.remove(victim.uid)

        errors: list[BaseException] = []
        try:
            if victims and await self._is_called_for(attempt, preemption):
                ends = await asyncio.gather(*map(delete, victims), return_exceptions=True)
                errors = [end for end in ends if end and not isinstance(end, NotSent)]
        except Exception as error:  # one pod, or one odd reply, must not stop the others
            errors = [error]
        finally:
            del self._under_way[pod.uid]
            self._view.stir()

        if not standing:
            self._view.queue.park(attempt.entry, helped_by, time.monotonic())
            return
        cluster.victims.difference_update(standing)
        # Room that has already cost a pod stays the preemptor's, or it would start anew elsewhere.
        if len(standing) == len(victims) and all(map(self._stays, victims)):
            self._view.notice(cluster.nominate(pod.uid, ""))
        if errors:
            self._outcomes.error(attempt, node, f"Preemption failed: {errors[0]}")
        else:
            self._outcomes.abandoned(attempt, node, "preemption is no longer called for")

    async def _is_called_for(self, attempt: Attempt, preemption: Preemption) -> bool:
        waits = await still_waits(self._client, attempt.pod)
        if not waits or attempt.pod.uid not in self._view.queue:
            return False
        unchanged = not attempt.entry.missed
        return unchanged or still_needed(attempt.pod, preemption, self._cluster, self._settings)

    def _may_delete(self, attempt: Attempt, victim: Pod) -> bool:
        shown = self._cluster.placed.get(victim.uid)
        nominated = self._cluster.nominations.get(attempt.pod.uid)
        return (
            shown is not None
            and shown.node_name == nominated
            and nominated in self._cluster.nodes.by_name
            and self._leadership.holds(attempt.term)
        )

    def _stays(self, victim: Pod) -> bool:
        """A deletion whose reply was lost may have been applied."""
        shown = self._cluster.placed.get(victim.uid)
        return shown is not None and not shown.terminating
