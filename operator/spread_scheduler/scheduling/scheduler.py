"""The scheduling cycle: it owns the cache and the queue, does no I/O, and is handed its clock.

A driver tells it of objects, calls `step` for actions, carries them out, and reports the results.
`run` drives it with the API server, and `simulate` with a model of one.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

from spread_scheduler.cache.cluster import Cluster
from spread_scheduler.cache.event_handlers import EventHandlers
from spread_scheduler.cache.events import ClusterEvent
from spread_scheduler.model import api
from spread_scheduler.model.node import Node
from spread_scheduler.model.pod import Pod, parse_pod
from spread_scheduler.model.settings import Settings
from spread_scheduler.model.storage import Claim, Volume
from spread_scheduler.scheduling.actions import (
    Action,
    Attempt,
    Bind,
    InternalError,
    Preempt,
    Unschedulable,
)
from spread_scheduler.scheduling.algorithm import Algorithm, Failure, Placement
from spread_scheduler.scheduling.patience import Patience
from spread_scheduler.scheduling.precedence import Precedence
from spread_scheduler.scheduling.preemption import (
    Preemption,
    Search,
    outranked,
    preempt,
    without_search,
)
from spread_scheduler.scheduling.queue import Entry, Queue
from spread_scheduler.scheduling.reconciler import Reconciler
from spread_scheduler.scheduling.revalidation import revalidate
from spread_scheduler.scheduling.turns import Turns

TIDY_INTERVAL = 60.0


class _VictimSearch(NamedTuple):
    attempt: Attempt
    failure: Failure
    steps: Search


class Scheduler:
    def __init__(
        self,
        settings: Settings,
        clock: Callable[[], float],
        handlers: EventHandlers | None = None,
        other_schedulers: Settings | None = None,
        date: Callable[[], float] | None = None,
    ) -> None:
        """`handlers` brings a cache that is filled already. With `other_schedulers` their pods
        are placed as well, by those settings. `date` gives the seconds since 1970; without it, time
        stands still for the failures of nodes."""
        self.settings = settings
        self.epoch = -1  # until it first leads
        self._clock = clock
        self._handlers = handlers or EventHandlers(Cluster())
        self.cluster = self._handlers.cluster  # for others to read only
        self.queue = Queue()  # likewise
        self._ours = Algorithm(self.cluster, settings)
        self._theirs = Algorithm(self.cluster, other_schedulers) if other_schedulers else None
        self.reconciler = Reconciler(self._ours, clock, self._on_event)
        self._search: _VictimSearch | None = None
        self._turns = Turns()
        self._patience = Patience(settings.autoscaling.wait_seconds)
        self._date = date or (lambda: self.cluster.failures.now)
        self._next_tidy = clock() + TIDY_INTERVAL
        self._precedence = Precedence(self.cluster, lambda pod: self._algorithm_for(pod).settings)
        self._in_doubt: dict[str, Placement] = {}  # binds to send again, by the pod's uid
        for pod in self.cluster.pending.values():
            self._admit(pod)

    def is_ours(self, pod: Pod) -> bool:
        return pod.is_for(self.settings)

    def _algorithm_for(self, pod: Pod) -> Algorithm:
        return self._ours if self._theirs is None or self.is_ours(pod) else self._theirs

    # What happens in the cluster.

    def apply(self, obj: api.Object) -> None:
        """Adds or updates an object. One that cannot be read raises ValueError, to no effect."""
        if isinstance(obj, api.Pod):
            self.set_pod(parse_pod(obj))
            return
        name, nodes = obj.metadata.name, self.cluster.nodes.by_name
        node = nodes.get(name)
        self._on_event(self._handlers.apply(obj))
        if isinstance(obj, api.Node):
            self.reconciler.on_node(name, node, nodes[name])

    def delete(self, uid: str) -> None:
        bound, node = self.cluster.bound(uid), self._handlers.node_with(uid)
        self._on_event(self._handlers.delete(uid))
        if node:
            self.cluster.nodes.offers.remember(node, self._clock())
        self.reconciler.on_pod(bound, None)
        self._forget(uid)
        self._tidy(self._clock())  # a standby takes no steps

    def set_pod(self, pod: Pod) -> None:
        before = self.cluster.pending.get(pod.uid)
        bound = self.cluster.bound(pod.uid)
        self._on_event(self.cluster.set_pod(pod))
        self.reconciler.on_pod(bound, self.cluster.bound(pod.uid))
        if not pod.schedulable:
            if before:  # a pod that is terminating can never be bound
                self._on_event(self.cluster.release(pod.uid))
                self._forget(pod.uid)
        elif pod.uid in self.queue:
            if before and before.needs != pod.needs:
                self.queue.wake(pod.uid, self._clock())
        else:
            self.reconciler.rebalancer.executor.on_waiting_pod(pod)
            self._admit(pod)

    def set_node(self, name: str, node: Node | None) -> None:
        self._on_event(self._handlers.set_node(name, node))

    def set_claim(self, claim: Claim, volume: Volume | None = None) -> None:
        self._on_event(self._handlers.set_claim(claim, volume))

    def _admit(self, pod: Pod) -> None:
        if pod.schedulable and (self._theirs or self.is_ours(pod)):
            self.queue.add(pod, self._clock())

    def expect_no_node(self, uid: str) -> None:
        """Its short zones have sold none, so the pod takes the first room that comes."""
        if uid in self.queue:
            self._patience.end(uid)

    def start_leading(self, epoch: int) -> None:
        """Drops what was planned in an earlier leadership, and tries the waiting pods again."""
        self.epoch = epoch
        self.interrupt()
        while self._in_doubt:  # revoked by now, and their room may have been given away
            self._on_event(self.cluster.release(self._in_doubt.popitem()[0]))
        self.cluster.trust_nominations()
        self.reconciler.start()
        self._on_event(ClusterEvent.NODES)

    def interrupt(self) -> None:
        """Gives up a search for victims, whose result would be stale after a pause."""
        if self._search:
            self.queue.delay(self._search.attempt.entry, until=self._clock())
            self._search = None

    def _on_event(self, event: ClusterEvent) -> None:
        if event:
            self.queue.on_event(event)
            self._precedence.on_event(event)

    def _tidy(self, now: float) -> None:
        """Lets go of what is left of objects that are gone."""
        if now >= self._next_tidy:
            self._next_tidy = now + TIDY_INTERVAL
            self.cluster.forget_results()
            self.cluster.failures.forget_old(self._date())
            self.cluster.nodes.offers.forget_old(now)
            self._precedence.forget()
            self._turns.forget()

    def _forget(self, uid: str) -> None:
        self.queue.discard(uid)
        self._patience.forget(uid)
        if self._search and self._search.attempt.pod.uid == uid:
            self._search = None
        self._in_doubt.pop(uid, None)

    # The cycle.

    def next_due(self) -> float:
        """When `step` may next have work, unless something happens before then."""
        now = self._clock()
        return min(self._pods_due(now), max(self.reconciler.next_due(), now))

    def _pods_due(self, now: float) -> float:
        due = min(self.queue.next_due(now), max(self._patience.timers.next_due(), now))
        return min(due, max(now, self._turns.pause_ends)) if self._has_costly_work else due

    @property
    def _has_costly_work(self) -> bool:
        return self._search is not None or self.queue.has_deferred

    def step(self) -> Action | None:
        """Does one short piece of work. If it gives no action, `next_due` says when to go on."""
        now, turns = self._clock(), self._turns
        self._tidy(now)
        while uid := self._patience.timers.pop(now):
            self.queue.wake(uid, now)
        if self.reconciler.has_a_turn(pods_are_due=self._pods_due(now) <= now):
            return self.reconciler.step()
        may_be_costly = self._has_costly_work and now >= turns.pause_ends
        entry = None if may_be_costly and turns.is_costly_next else self.queue.pop(now)
        if entry and turns.is_slow(entry.namespace):
            self.queue.defer(entry)
            return None
        if entry:
            action = self._try(entry, now, may_search=not self._has_costly_work)
        elif not may_be_costly:
            return None
        elif self._search:
            action = self._go_on_searching(self._search)
        else:
            action = self._try(self.queue.pop_deferred(now), now, may_search=True)
        turns.stepped(now, self._clock(), costly=entry is None)
        return action

    def _try(self, entry: Entry, started: float, may_search: bool) -> Action | None:
        pod = self.cluster.pending[entry.uid]

        def attempt() -> Attempt:
            return Attempt(pod, entry, self.epoch, started, self._clock())

        if placement := self._in_doubt.pop(pod.uid, None):
            self.queue.placed(entry)
            return Bind(attempt(), placement)
        if pod.uid in self.cluster.placed:  # its bind was answered, and the watch is behind
            self.queue.back_off(entry, started)
            return None
        algorithm = self._algorithm_for(pod)
        try:
            decision = algorithm.decide(pod)
            self._turns.decided(entry.namespace, self._clock() - started)
            if waits := self._wait_for_a_node(pod, decision, started):
                return self._fail(attempt(), waits, Preemption(waits.message))
            if isinstance(decision, Placement):
                ahead = self._more_important_for(decision.node, entry)
                if ahead is None:
                    return self._reserve(attempt(), decision)
            elif self.reconciler.rebalancer.executor.forbids_preemption(pod, decision.message):
                self._on_event(self.cluster.nominate(pod.uid, ""))
                self.queue.back_off(entry, started)  # no event tells when it may preempt
                return Unschedulable(attempt(), decision, Preemption(decision.message))
            elif preemption := without_search(pod, decision, algorithm):
                return self._fail(attempt(), decision, preemption)
        except Exception as error:  # one pod must not stop the others
            return self._contain(attempt(), error)
        if isinstance(decision, Placement):
            assert ahead is not None
            self.queue.put_back(entry, started)
            return self._try(self.queue.take(ahead), self._clock(), may_search=False)
        if not may_search:  # two searches at once would find the same victims
            self.queue.defer(entry)
            return None
        search = _VictimSearch(attempt(), decision, preempt(pod, decision, algorithm))
        return self._go_on_searching(search)

    def _wait_for_a_node(
        self, pod: Pod, decision: Placement | Failure, now: float
    ) -> Failure | None:
        node = decision.node if isinstance(decision, Placement) else ""
        if why := self.reconciler.rebalancer.executor.holds_back(pod, node):
            return Failure(why, ClusterEvent.NODES | ClusterEvent.DEPARTURE, [])
        if (
            isinstance(decision, Placement)
            and decision.awaits
            and self._patience.lasts(pod.uid, now)
        ):
            return Failure(decision.why_it_waits, ClusterEvent.NODES, [])
        return None

    def _more_important_for(self, node_name: str, entry: Entry) -> Entry | None:
        """A more important pod that fits the node, and so must be decided before this one."""
        searching = self._search and self._search.attempt.entry
        if (
            searching
            and searching.priority > entry.priority
            and self._precedence.first_that_fits([searching], node_name)
        ):
            self.interrupt()
        return self._precedence.first_that_fits(self.queue.owed_a_turn(entry.priority), node_name)

    def _contain(self, attempt: Attempt, error: Exception) -> InternalError:
        self.queue.back_off(attempt.entry, self._clock())
        return InternalError(attempt, error)

    def _reserve(self, attempt: Attempt, placement: Placement) -> Bind:
        pod, node = attempt.pod, placement.node
        self.queue.placed(attempt.entry)
        self._on_event(self.cluster.reserve(pod, node, placement.rank, placement.volumes))
        if placement.volumes:
            # Ignore the nomination that the binder writes; it would outlive a failed bind.
            self.cluster.nominate(pod.uid, self.cluster.nominations.get(pod.uid, ""))
        return Bind(attempt, placement)

    def _go_on_searching(self, search: _VictimSearch) -> Action | None:
        attempt, failure, steps = search
        self._search = None
        try:
            preemption = next(steps)
        except Exception as error:
            return self._contain(attempt, error)
        if preemption is None:
            self._search = search
            return None
        return self._fail(attempt, failure, preemption)

    def _fail(self, attempt: Attempt, failure: Failure, preemption: Preemption) -> Action | None:
        pod, cluster = attempt.pod, self.cluster
        if preemption.outdated:
            self.queue.delay(attempt.entry, until=self._clock())
            return None
        self._on_event(cluster.nominate(pod.uid, preemption.node))
        if not preemption.victims:
            self.queue.mark_unschedulable(attempt.entry, failure.wakes_on, self._clock())
            return Unschedulable(attempt, failure, preemption)
        for uid in outranked(pod, preemption.node, cluster):
            if uid in self.queue:  # its next attempt writes the change to its status
                self._on_event(cluster.nominate(uid, ""))
        staying = [v for v in preemption.victims if not v.terminating]
        victims = [victim for victim in staying if victim.uid not in cluster.victims]
        cluster.victims.update(victim.uid for victim in victims)
        # The pod stays in flight until the deletions have ended, so it cannot go elsewhere.
        return Preempt(attempt, failure, preemption, victims)

    # The results of a Bind.

    def bind_failed(self, bind: Bind) -> None:
        """No request for it has been applied, or ever will be. The node's room is free again."""
        self._on_event(self.cluster.release(bind.attempt.pod.uid))
        self.queue.back_off(bind.attempt.entry, self._clock())

    def bind_refused(self, bind: Bind) -> None:
        """As `bind_failed`, and the node may be the cause: its bind or its volume was refused."""
        self.cluster.failures.add(bind.attempt.pod, bind.placement.node, self._date())
        self.bind_failed(bind)

    def bind_overtaken(self, bind: Bind) -> None:
        """The pod is gone or bound elsewhere. The reservation ends when the watch shows that."""
        self.queue.back_off(bind.attempt.entry, self._clock())

    def bind_in_doubt(self, bind: Bind) -> None:
        """It may have been applied. The pod keeps its node, and is bound again after a back-off."""
        if bind.attempt.pod.uid in self.queue:
            self._in_doubt[bind.attempt.pod.uid] = bind.placement
            self.queue.back_off(bind.attempt.entry, self._clock())

    # The steps and the result of a Preempt.

    def is_still_needed(self, action: Preempt) -> bool:
        attempt = action.attempt
        if attempt.pod.uid not in self.queue:
            return False
        settings = self._algorithm_for(attempt.pod).settings
        unchanged = not attempt.entry.missed
        return unchanged or revalidate(attempt.pod, action.preemption, self.cluster, settings)

    def may_delete(self, action: Preempt, victim: Pod) -> bool:
        """Whether the victim is still on the node that the preemptor is nominated to."""
        shown = self.cluster.placed.get(victim.uid)
        nominated = self.cluster.nominations.get(action.attempt.pod.uid)
        return bool(
            shown and shown.node_name == nominated and nominated in self.cluster.nodes.by_name
        )

    def preemption_ended(self, action: Preempt, not_deleted: Collection[str] = ()) -> None:
        """`not_deleted` has the uids of the victims whose deletion failed or was never sent."""
        attempt, cluster, now = action.attempt, self.cluster, self._clock()
        if not not_deleted:
            self.queue.mark_unschedulable(attempt.entry, action.failure.wakes_on, now)
            return
        cluster.victims.difference_update(not_deleted)
        for uid, node_name in cluster.nominations.items():
            if node_name == action.preemption.node:  # it may have counted on those deletions
                self.queue.wake(uid, now)
        # Room that has already cost a pod stays the preemptor's, or it would start anew elsewhere.
        if len(not_deleted) == len(action.victims) and all(map(self._runs, not_deleted)):
            self._on_event(cluster.nominate(attempt.pod.uid, ""))
        self.queue.back_off(attempt.entry, now)

    def _runs(self, uid: str) -> bool:
        """Asks the cache, since a deletion whose reply was lost may have been applied."""
        shown = self.cluster.placed.get(uid)
        return shown is not None and not shown.terminating
