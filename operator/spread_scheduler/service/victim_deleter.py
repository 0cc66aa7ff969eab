"""Deletes a preemptor's victims, after checking that their going is still needed."""

import asyncio
from functools import partial

from spread_scheduler.kube.client import Client, NotSent
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.pods import delete_victim, still_waits
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.actions import Preempt
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Outcomes


class VictimDeleter:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        leadership: Leadership,
        outcomes: Outcomes,
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._leadership = leadership
        self._outcomes = outcomes

    def start(self, action: Preempt) -> None:
        namespace = action.attempt.pod.namespace
        self._dispatcher.submit(Write.PREEMPTION, namespace, partial(self._carry_out, action))

    async def _carry_out(self, action: Preempt) -> None:
        attempt, scheduler, node = action.attempt, self._scheduler, action.preemption.node
        not_deleted = {victim.uid for victim in action.victims}

        async def delete(victim: Pod) -> None:
            def guard() -> bool:
                leading = self._leadership.holds(attempt.epoch)
                return leading and scheduler.may_delete(action, victim)

            name = scheduler.settings.scheduler_name
            deletion = partial(delete_victim, self._client, victim, name, guard)
            if await self._dispatcher.call(Write.DELETION, victim.namespace, deletion):
                self._outcomes.preempted(victim, attempt.pod)
            not_deleted.remove(victim.uid)

        errors: list[BaseException] = []
        try:
            waits = action.victims and await still_waits(self._client, attempt.pod)
            if waits and scheduler.is_still_needed(action):
                ends = await asyncio.gather(*map(delete, action.victims), return_exceptions=True)
                errors = [end for end in ends if end and not isinstance(end, NotSent)]
        except Exception as error:  # one pod, or one odd reply, must not stop the others
            errors = [error]

        scheduler.preemption_ended(action, not_deleted)
        if errors:
            self._outcomes.error(attempt, node, f"Preemption failed: {errors[0]}")
        elif not_deleted:
            self._outcomes.abandoned(attempt, node, "preemption is no longer called for")
