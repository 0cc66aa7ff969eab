"""Takes reserved pods the rest of the way, many at a time: their volumes, then the bind."""

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress

from spread_scheduler.kube.binding import Outcome, Result, bind, rejected
from spread_scheduler.kube.client import ApiError, Client, NoReply, NotSent
from spread_scheduler.kube.pods import nominate
from spread_scheduler.kube.volumes import request_volume
from spread_scheduler.model.pod import Pod
from spread_scheduler.scheduling.actions import Attempt, Bind
from spread_scheduler.scheduling.algorithm import Placement
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.scheduling.volume_progress import ProvisioningFailed, VolumeFailed, is_bound
from spread_scheduler.service.informers import Informers
from spread_scheduler.service.intake.offers import Intake
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.wakeup import TICK, Wakeup
from spread_scheduler.service.window import SLOW_SECONDS, Window

# Enough to keep the API server busy. Deciding further ahead would only lengthen the time in
# which another scheduler can pick the same room.
IN_FLIGHT = 32
# While another scheduler is at work, fewer still. Each then counts only briefly, so that deciding
# is never slower than IN_FLIGHT slow binds allow.
IN_FLIGHT_RACING, RACING_TURN = 4, SLOW_SECONDS * 4 / IN_FLIGHT
RACING_SECONDS = 0.5
VERSIONS_TRIED = 5  # in one attempt, of a pod that others keep changing
FIRST_POLL = 0.005
VOLUME_PATIENCE = 600.0
VOLUME_CHECKS_A_SECOND = 1000  # for each namespace

_KEEPS_CHANGING = Outcome(Result.REFUSED, "", "the pod keeps changing while its bind is on the way")


class _Overtaken(Exception):
    """The pod waits no longer, or another replica has taken over."""


class Binder:
    def __init__(
        self,
        client: Client,
        scheduler: Scheduler,
        informers: Informers,
        intake: Intake,
        wakeup: Wakeup,
        leadership: Leadership,
        outcomes: Outcomes,
    ) -> None:
        self._client = client
        self._scheduler = scheduler
        self._cluster = scheduler.cluster
        self._informers = informers
        self._intake = intake
        self._wakeup = wakeup
        self._leadership = leadership
        self._outcomes = outcomes
        self._window = Window()
        self._awaiting_volumes: Counter[str] = Counter()  # pods, by namespace

    @property
    def has_capacity(self) -> bool:
        window = self._window
        racing = time.monotonic() - self._informers.others_scheduled_at < RACING_SECONDS
        return window.holds_fewer_than(IN_FLIGHT) and (
            not racing or window.holds_fewer_recent_than(IN_FLIGHT_RACING, RACING_TURN)
        )

    @property
    def wants_more(self) -> bool:
        """Deciding in runs, and not once for each reply, keeps the columns in the CPU's cache."""
        return self._window.holds_fewer_than(IN_FLIGHT // 2 + 1) and self.has_capacity

    def start(self, action: Bind) -> Coroutine[None, None, None]:
        """Counts the bind as in flight at once, and returns the work that carries it out."""
        self._window.enter(action.attempt.pod.uid, action.attempt.pod.namespace)
        return self._contained(action)

    def _step_aside(self, uid: str) -> None:
        self._window.leave(uid)
        if self.wants_more:
            self._wakeup.wake()

    def _may_write(self, attempt: Attempt) -> bool:
        return self._leadership.holds(attempt.epoch) and attempt.pod.uid in self._scheduler.queue

    async def _pause(self, attempt: Attempt, seconds: float = TICK) -> None:
        if self._leadership.is_over(attempt.epoch) or attempt.pod.uid not in self._scheduler.queue:
            raise _Overtaken
        await asyncio.sleep(seconds)

    async def _contained(self, action: Bind) -> None:
        try:
            await self._carry_out(action)
        except Exception as error:  # one pod must not stop the others
            self._scheduler.bind_in_doubt(action)
            self._outcomes.internal_error(action.attempt, action.placement.node, error)
        finally:
            self._step_aside(action.attempt.pod.uid)
            self._wakeup.wake_if_due()

    async def _carry_out(self, action: Bind) -> None:
        attempt, placement = action.attempt, action.placement
        uid, node, blames_node = attempt.pod.uid, placement.node, True
        try:
            if placement.volumes:
                await self._nominate(attempt, node)
                await self._bind_volumes(attempt, placement)
            outcome = await self._bind(attempt, placement)
            blames_node = outcome is not _KEEPS_CHANGING
        except (VolumeFailed, ApiError, NoReply) as error:
            outcome = Outcome(Result.REFUSED, "", f"binding volumes: {error}")
            blames_node = isinstance(error, ProvisioningFailed)
        except (_Overtaken, NotSent):
            shown = None if uid in self._cluster.pending else self._cluster.placed.get(uid)
            if shown is None or shown.node_name != node:
                self._scheduler.bind_failed(action)
                why = "the pod is gone or bound, or another replica leads"
                self._outcomes.abandoned(attempt, node, why)
                return
            outcome = Outcome(Result.BOUND, node, "")

        # Only a refusal ends the reservation here. In every other case the watch ends it.
        if outcome.result is Result.REFUSED:
            (self._scheduler.bind_refused if blames_node else self._scheduler.bind_failed)(action)
            self._outcomes.error(attempt, node, rejected(outcome.message))
            return
        if uid in self._cluster.placed:
            self._intake.expect_change(uid)
        if outcome.result is Result.BOUND:
            self._outcomes.scheduled(attempt, placement)
        else:
            self._scheduler.bind_overtaken(action)
            self._outcomes.abandoned(attempt, node, outcome.message)

    async def _nominate(self, attempt: Attempt, node: str) -> None:
        """Keeps autoscalers off the node while the volumes bind. The pod can do without."""
        if attempt.pod.nominated_node != node:
            with suppress(ApiError, NoReply):
                await nominate(self._client, attempt.pod, node, lambda: self._may_write(attempt))

    async def _bind(self, attempt: Attempt, placement: Placement) -> Outcome:
        pod, logged = attempt.pod, False

        def on_retry(error: Exception) -> None:
            nonlocal logged
            if not logged:
                self._outcomes.resending(pod, placement.node, error)
            logged = True

        async def wait_for_guard() -> None:
            while not self._may_write(attempt):
                await self._pause(attempt)

        for _ in range(VERSIONS_TRIED):
            await wait_for_guard()
            pod = self._cluster.pending[pod.uid]
            outcome = await bind(
                self._client,
                pod,
                placement.node,
                placement.annotations,
                guard=lambda: self._may_write(attempt),
                wait_for_guard=wait_for_guard,
                on_retry=on_retry,
            )
            if outcome.result is not Result.CHANGED:
                return outcome
            await self._await_change(attempt, pod)
        return _KEEPS_CHANGING

    async def _await_change(self, attempt: Attempt, pod: Pod) -> None:
        """Until the watch shows a newer pod that still waits, which proves that no bind landed."""
        seconds = FIRST_POLL
        while (shown := self._cluster.pending.get(pod.uid)) is None or (
            shown.resource_version == pod.resource_version
        ):
            self._intake.expect_change(pod.uid)
            await self._pause(attempt, seconds)
            seconds = min(2 * seconds, TICK)

    async def _bind_volumes(self, attempt: Attempt, placement: Placement) -> None:
        pod, node = attempt.pod, placement.node
        for choice in placement.volumes:
            await request_volume(self._client, choice, node, lambda: self._may_write(attempt))
        self._step_aside(pod.uid)
        deadline = time.monotonic() + VOLUME_PATIENCE
        self._awaiting_volumes[pod.namespace] += 1
        try:
            while waiting := [c for c in placement.volumes if not is_bound(c, node, self._cluster)]:
                if self._leadership.stopping:  # the successor finds the node written on the claim
                    raise _Overtaken
                if time.monotonic() >= deadline:
                    raise ProvisioningFailed(f"timed out waiting for claim {waiting[0].claim.key}")
                share = self._awaiting_volumes[pod.namespace] / VOLUME_CHECKS_A_SECOND
                await self._pause(attempt, max(TICK, share))
        finally:
            self._awaiting_volumes[pod.namespace] -= 1
            if not self._awaiting_volumes[pod.namespace]:
                del self._awaiting_volumes[pod.namespace]
