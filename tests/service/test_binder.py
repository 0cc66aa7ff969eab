"""When pods are decided and bound. What a real server makes of a bind is in cluster/kube/."""

import asyncio
from collections import Counter, defaultdict
from itertools import pairwise
from types import SimpleNamespace
from unittest.mock import Mock

from spread_scheduler.kube.binding import Outcome, Result
from spread_scheduler.kube.clock import now
from spread_scheduler.kube.dispatcher import SLOW_SECONDS, Dispatcher, Write
from spread_scheduler.model.settings import Settings
from spread_scheduler.scheduling.rivals import Rivals
from spread_scheduler.scheduling.scheduler import Scheduler
from spread_scheduler.service import binder
from spread_scheduler.service.binder import VERSIONS_TRIED, VOLUME_PATIENCE, Binder
from spread_scheduler.service.intake.cross_check import CrossCheck
from spread_scheduler.service.loop import RACING_BINDS, RACING_TURN, Loop
from spread_scheduler.service.outcomes import Outcomes
from spread_scheduler.service.wakeup import TICK, Wakeup
from tests.fake_clock import on_fake_clock
from tests.objects import claim, flatten, mounts, node, pod, pods, storage_class, volume
from tests.situations import parsed, wire

HANGS = 1000
WINDOW = Write.BIND.window


class Leading:
    epoch, stopping, lapsed, deposed = 1, False, False, False

    def holds(self, _epoch=1):
        return not (self.lapsed or self.deposed)

    def is_over(self, _epoch):
        return self.deposed

    may_decide = holds


class Replica:
    """The loop, the dispatcher and the binder. Each bind takes its namespace's time."""

    def __init__(self, monkeypatch, *objects):
        self.takes = defaultdict(lambda: 0.01)
        self.result = Result.BOUND
        self.sent = []
        self.leadership, self.told = Leading(), Mock(Outcomes)
        self.scheduler = scheduler = Scheduler(Settings(), now)
        self.informers = SimpleNamespace(rivals=Rivals(scheduler.cluster), on_settled=[])
        self._wakeup = wakeup = Wakeup(scheduler)
        monkeypatch.setattr(binder, "bind", self._bind)
        for write in ("nominate", "request_volume"):
            monkeypatch.setattr(binder, write, lambda *_: asyncio.sleep(0))
        dispatcher, leadership = Dispatcher(asyncio.create_task), self.leadership
        binds = Binder(None, dispatcher, scheduler, Mock(CrossCheck), wakeup, leadership, self.told)
        loop = Loop(dispatcher, scheduler, self.informers, wakeup, leadership, binds.start)
        self._running = [asyncio.create_task(each) for each in (loop.run(), binds.await_volumes())]
        self.show(node("n", pods=1000), storage_class("late"), *objects)

    def show(self, *objects, version=1):
        for obj in flatten(objects):
            obj["metadata"]["resourceVersion"] = str(version)
            self.scheduler.apply(wire(obj))
        self._wakeup.wake_if_due()

    def times(self, name):
        return [at for sent, at in self.sent if sent.name == name]

    async def _bind(self, _client, waiting, node_name, *_, **__):
        self.sent.append((waiting, round(now(), 3)))
        await asyncio.sleep(self.takes[waiting.namespace])
        return Outcome(self.result, node_name, "the answer")


def with_claim(name):
    return [claim(name, "late"), pod(name, volumes=mounts(name))]


def provisioned(name):
    bound = claim(name, "late", volumeName=name)
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [bound, volume(name, "late", claimRef={"namespace": "default", "name": name})]


@on_fake_clock
async def test_deciding_runs_one_window_ahead_of_the_answers(monkeypatch):
    replica = Replica(monkeypatch, pods(3 * WINDOW, "web"))
    await asyncio.sleep(0.005)
    assert len(replica.scheduler.cluster.reserved()) == WINDOW
    await asyncio.sleep(1)
    assert Counter(at for _, at in replica.sent) == {0: WINDOW, 0.01: WINDOW, 0.02: WINDOW}
    assert replica.told.scheduled.call_count == 3 * WINDOW


@on_fake_clock
async def test_binds_that_hang_hold_up_another_namespace_only_until_they_are_slow(monkeypatch):
    replica = Replica(monkeypatch, pods(300, "web", namespace="troubled"), pod("bystander"))
    replica.takes["troubled"] = HANGS
    await asyncio.sleep(1)
    assert replica.times("bystander") == [SLOW_SECONDS]
    assert len(replica.sent) == Write.BIND.in_a_lane + 1
    assert len(replica.scheduler.cluster.reserved()) == 301


@on_fake_clock
async def test_another_scheduler_holds_back_no_bind_that_it_cannot_harm(monkeypatch):
    replica = Replica(monkeypatch, pods(WINDOW, "web", cpu="1m"))
    replica.informers.rivals.note(parsed(pod("theirs", cpu="1m")), now())
    await asyncio.sleep(1)
    assert Counter(at for _, at in replica.sent) == {0: WINDOW}


def racing(monkeypatch):
    replica = Replica(monkeypatch, pods(WINDOW, "web", cpu="1m"))
    replica.takes["default"] = HANGS
    replica.informers.rivals.note(parsed(pod("theirs", cpu="1000")), now())
    return replica


@on_fake_clock
async def test_a_bind_races_no_more_once_the_watch_has_shown_it(monkeypatch):
    replica = racing(monkeypatch)
    await asyncio.sleep(0.005)
    [settled] = replica.informers.on_settled
    settled(replica.sent[0][0].uid)
    await asyncio.sleep(0.005)
    assert Counter(at for _, at in replica.sent) == {0: RACING_BINDS, 0.005: 1}


@on_fake_clock
async def test_only_a_few_binds_that_race_another_scheduler_are_on_their_way(monkeypatch):
    replica = racing(monkeypatch)
    await asyncio.sleep(1)
    at_once = Counter(at for _, at in replica.sent if at < SLOW_SECONDS)
    assert set(at_once.values()) == {RACING_BINDS}
    assert min(round(then - first, 3) for first, then in pairwise(at_once)) == RACING_TURN
    assert len(replica.sent) == WINDOW


@on_fake_clock
async def test_contested_binds_that_hang_hold_up_another_namespace_no_longer(monkeypatch):
    replica = Replica(monkeypatch, pods(300, "web", namespace="troubled", cpu="1m"), pod("other"))
    replica.takes["troubled"] = HANGS
    replica.informers.rivals.note(parsed(pod("theirs", cpu="1000")), now())
    await asyncio.sleep(1)
    assert replica.times("other")[0] <= SLOW_SECONDS + RACING_TURN


@on_fake_clock
async def test_a_changed_pod_is_bound_again_only_once_the_watch_shows_it(monkeypatch):
    web = pod("web")
    replica = Replica(monkeypatch, web)
    replica.result = Result.CHANGED
    await asyncio.sleep(60)
    replica.result = Result.BOUND
    replica.show(web, version=2)
    await asyncio.sleep(TICK + 0.02)
    assert [sent.resource_version for sent, _ in replica.sent] == ["1", "2"]
    assert replica.told.scheduled.called


@on_fake_clock
async def test_a_pod_that_keeps_changing_gives_its_room_back(monkeypatch):
    web = pod("web")
    replica = Replica(monkeypatch, web)
    replica.result = Result.CHANGED
    for version in range(VERSIONS_TRIED):
        await asyncio.sleep(2 * TICK)
        assert replica.scheduler.cluster.reserved()
        replica.show(web, version=version + 2)
    await asyncio.sleep(2 * TICK)
    assert len(replica.sent) == VERSIONS_TRIED
    assert "keeps changing" in replica.told.error.call_args.args[2]
    assert not replica.scheduler.cluster.reserved()


@on_fake_clock
async def test_a_refused_pod_backs_off(monkeypatch):
    replica = Replica(monkeypatch, pod("web"))
    replica.result, replica.takes["default"] = Result.REFUSED, 0
    await asyncio.sleep(40)
    assert replica.times("web") == [0, 1, 3, 7, 15, 25, 35]


@on_fake_clock
async def test_pods_that_wait_for_volumes_hold_up_no_other_and_go_on_when_those_come(monkeypatch):
    replica = Replica(monkeypatch, *(with_claim(f"db-{n}") for n in range(100)), pod("plain"))
    await asyncio.sleep(60.05)
    replica.show(provisioned("db-99"), version=2)
    await asyncio.sleep(1)
    assert [(sent.name, at) for sent, at in replica.sent] == [("plain", 0), ("db-99", 60 + TICK)]


@on_fake_clock
async def test_a_volume_that_never_comes_is_given_up(monkeypatch):
    replica = Replica(monkeypatch, with_claim("db"))
    await asyncio.sleep(VOLUME_PATIENCE - TICK)
    assert not replica.told.error.called
    await asyncio.sleep(3 * TICK)
    assert "timed out waiting for claim default/db" in replica.told.error.call_args.args[2]
    assert not replica.scheduler.cluster.reserved()


@on_fake_clock
async def test_a_bind_waits_while_the_lease_has_lapsed_and_keeps_its_room(monkeypatch):
    replica = Replica(monkeypatch, with_claim("db"))
    await asyncio.sleep(1)
    replica.leadership.lapsed = True
    replica.show(provisioned("db"), version=2)
    await asyncio.sleep(60)
    assert not replica.sent
    assert replica.scheduler.cluster.reserved()
    replica.leadership.lapsed = False
    await asyncio.sleep(2 * TICK)
    assert replica.told.scheduled.called


@on_fake_clock
async def test_a_replica_that_is_deposed_or_stopping_lets_go_of_pods_that_wait(monkeypatch):
    for state in ("deposed", "stopping"):
        replica = Replica(monkeypatch, with_claim("db"))
        await asyncio.sleep(1)
        setattr(replica.leadership, state, True)
        await asyncio.sleep(2 * TICK)
        assert replica.told.abandoned.called
        assert not replica.sent
        assert not replica.scheduler.cluster.reserved()
