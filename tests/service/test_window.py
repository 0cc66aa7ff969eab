from types import SimpleNamespace

import pytest

from spread_scheduler.service.window import SLOW_SECONDS, Window


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("spread_scheduler.service.window.time", clock)
    return clock


def test_a_write_counts_until_it_is_answered(clock):
    window = Window()
    window.enter("first", "shop")
    window.enter("second", "shop")
    assert not window.holds_fewer_than(2)
    window.leave("first")
    assert window.holds_fewer_than(2)


def test_while_a_write_is_slow_only_other_namespaces_count(clock):
    window = Window()
    window.enter("slow", "troubled")
    clock.now += SLOW_SECONDS
    assert window.holds_fewer_than(1)
    window.enter("next", "troubled")
    assert window.holds_fewer_than(1)
    window.enter("bystander", "shop")
    assert not window.holds_fewer_than(1)

    for uid in ("slow", "next", "bystander"):
        window.leave(uid)
    window.enter("recovered", "troubled")
    assert not window.holds_fewer_than(1)


def test_only_the_latest_writes_are_recent(clock):
    window = Window()
    window.enter("first", "shop")
    clock.now += 0.02
    window.enter("second", "shop")
    assert not window.holds_fewer_recent_than(2, seconds=0.03)
    assert window.holds_fewer_recent_than(2, seconds=0.01)
