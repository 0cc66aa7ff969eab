"""Takes reserved pods the rest of the way, many at a time: their volumes, then the bind."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count

import numpy as np

from spread_scheduler.kube.binding import Outcome, Result, bind, is_refused_for_its_node, rejected
from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.dispatcher import Dispatcher, Write
from spread_scheduler.kube.pods import nominate
from spread_scheduler.kube.volumes import request_volume
from spread_scheduler.model.backoff import backoff
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.actions import Attempt, Bind
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.scheduling.volume_progress import ProvisioningFailed, VolumeFailed, is_bound
from spread_scheduler.service.intake.cross_check import CrossCheck
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.wakeup import TICK, Wakeup

VERSIONS_TRIED = 5  # in one attempt, of a pod that others keep changing
NODES_ASKED_ABOUT = 2  # after a refusal, to learn whether the node was its cause
FIRST_POLL = 0.005
VOLUME_PATIENCE = 600.0
VOLUME_CHECKS_A_SECOND = 10_000


class _Overtaken(Exception):
    """The pod waits no longer, or another replica has taken over."""


class Binder:
    def __init__(
        self,
        client: Client,
        dispatcher: Dispatcher,
        scheduler: Scheduler,
        cross_check: CrossCheck,
        wakeup: Wakeup,
        leadership: Leadership,
        outcomes: Outcomes,
    ) -> None:
        self._client = client
        self._dispatcher = dispatcher
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._cross_check = cross_check
        self._wakeup = wakeup
        self._leadership = leadership
        self._outcomes = outcomes
        self._awaiting_volumes: list[tuple[Bind, float]] = []  # each with its deadline

    def start(self, action: Bind) -> None:
        if action.placement.volumes:
            self._submit(Write.VOLUME, self._request_volumes, action)
        else:
            self._submit(Write.BIND, self._bind, action)

    async def await_volumes(self) -> None:
        """For ever. Binds each pod once the cache shows its volumes bound."""
        while True:
            await asyncio.sleep(max(TICK, len(self._awaiting_volumes) / VOLUME_CHECKS_A_SECOND))
            awaiting, self._awaiting_volumes = self._awaiting_volumes, []
            for action, deadline in awaiting:
                try:
                    self._check_volumes(action, deadline)
                except Exception as error:
                    self._failed(action, error)
                    self._wakeup.wake_if_due()

    def _submit(self, kind: Write, step: Callable[[Bind], Awaitable[None]], action: Bind) -> None:
        async def contained() -> None:
            try:
                await step(action)
            except Exception as error:  # one pod must not stop the others
                self._failed(action, error)

        self._dispatcher.submit(kind, action.attempt.pod.namespace, contained)

    def _may_write(self, attempt: Attempt) -> bool:
        return self._leadership.holds(attempt.epoch) and attempt.pod.uid in self._scheduler.queue

    def _raise_if_overtaken(self, attempt: Attempt) -> None:
        if self._leadership.is_over(attempt.epoch) or attempt.pod.uid not in self._scheduler.queue:
            raise _Overtaken

    async def _request_volumes(self, action: Bind) -> None:
        pod, node = action.attempt.pod, action.placement.node
        guard = partial(self._may_write, action.attempt)
        if pod.nominated_node != node:
            # This keeps autoscalers off the node while the volumes bind. The pod can do without.
            with suppress(ApiError, NoReply):
                await nominate(self._client, pod, node, guard)
        for choice in action.placement.volumes:
            await request_volume(self._client, choice, node, guard)
        self._check_volumes(action, deadline=now() + VOLUME_PATIENCE)

    def _check_volumes(self, action: Bind, deadline: float) -> None:
        self._raise_if_overtaken(action.attempt)
        node, volumes = action.placement.node, action.placement.volumes
        unbound = [choice for choice in volumes if not is_bound(choice, node, self._cluster)]
        if not unbound:
            self._submit(Write.BIND, self._bind, action)
        elif self._leadership.stopping:  # the successor finds the node written on the claim
            raise _Overtaken
        elif now() >= deadline:
            raise ProvisioningFailed(f"timed out waiting for claim {unbound[0].claim.key}")
        else:
            self._awaiting_volumes.append((action, deadline))

    async def _bind(self, action: Bind) -> None:
        attempt, node, retries = action.attempt, action.placement.node, count()

        def on_retry(error: Exception) -> None:
            if next(retries) == 0:
                self._outcomes.resending(attempt.pod, node, error)

        async def wait_for_guard() -> None:
            while not self._may_write(attempt):
                self._raise_if_overtaken(attempt)
                await asyncio.sleep(TICK)

        for _ in range(VERSIONS_TRIED):
            await wait_for_guard()
            pod = self._cluster.pending[attempt.pod.uid]
            outcome = await bind(
                self._client,
                pod,
                node,
                action.placement.as_of(pod).annotations,
                guard=partial(self._may_write, attempt),
                wait_for_guard=wait_for_guard,
                on_retry=on_retry,
            )
            if outcome.result is Result.REFUSED:
                blames_node = outcome.by_admission and await is_refused_for_its_node(
                    self._client, pod, node, self._other_nodes(action)
                )
                return self._refused(action, outcome.message, blames_node)
            if outcome.result is not Result.CHANGED:
                return self._answered(action, outcome)
            await self._await_change(attempt, pod)
        cause = "the pod keeps changing while its bind is on the way"
        return self._refused(action, cause, blames_node=False)

    def _other_nodes(self, action: Bind) -> list[str]:
        """A few more that the pod fitted. They differ each time, as a policy may refuse many."""
        nodes = self._cluster.nodes
        fitted = (nodes.by_row[row] for row in np.flatnonzero(action.placement.filtered.fits))
        names = [node.name for node in fitted if node and node.name != action.placement.node]
        return random.sample(names, min(len(names), NODES_ASKED_ABOUT))

    async def _await_change(self, attempt: Attempt, pod: Pod) -> None:
        """Until the watch shows a newer pod that still waits, which proves that no bind landed."""
        for polls in count():
            shown = self._cluster.pending.get(pod.uid)
            if shown and shown.resource_version != pod.resource_version:
                return
            self._raise_if_overtaken(attempt)
            self._cross_check.expect_change(pod.uid)
            await asyncio.sleep(backoff(FIRST_POLL, polls, TICK))

    def _answered(self, action: Bind, outcome: Outcome) -> None:
        """The pod is bound or gone. The watch will show that, which ends the reservation."""
        if action.attempt.pod.uid in self._cluster.placed:
            self._cross_check.expect_change(action.attempt.pod.uid)
        if outcome.result is Result.BOUND:
            self._outcomes.scheduled(action.attempt, action.placement)
        else:
            self._scheduler.bind_overtaken(action)
            self._outcomes.abandoned(action.attempt, action.placement.node, outcome.message)

    def _refused(self, action: Bind, cause: str, blames_node: bool) -> None:
        (self._scheduler.bind_refused if blames_node else self._scheduler.bind_failed)(action)
        self._outcomes.error(action.attempt, action.placement.node, rejected(cause))

    def _failed(self, action: Bind, error: Exception) -> None:
        attempt, node = action.attempt, action.placement.node
        if isinstance(error, VolumeFailed | ApiError | NoReply):
            blames_node = isinstance(error, ProvisioningFailed)
            self._refused(action, f"binding volumes: {error}", blames_node)
        elif not isinstance(error, _Overtaken | NotSent):
            self._scheduler.bind_in_doubt(action)
            self._outcomes.internal_error(attempt, node, error)
        elif (shown := self._cluster.bound(attempt.pod.uid)) and shown.node_name == node:
            self._outcomes.scheduled(attempt, action.placement)
        else:
            self._scheduler.bind_failed(action)
            why = "the pod is gone or bound, or another replica leads"
            self._outcomes.abandoned(attempt, node, why)
