"""When the probe asks, and what it concludes. tests/cluster/admission has what it asks."""

import asyncio

import pytest
from structlog.testing import capture_logs

from spread_scheduler.service.webhook import probe as module
from spread_scheduler.service.webhook.probe import INTERVAL, RETRY_SECONDS, Probe
from tests.fake_clock import on_fake_clock

WORKS, FAILS, UNKNOWN = ("", ""), ("A firewall.", "timeout"), None


@pytest.fixture
def probing(monkeypatch):
    """Runs a probe until it has had these results. Gives it, and the times at which it asked."""

    async def run(*results, leads=lambda: True):
        probe, times, done = Probe(None, "ours", leads), [], asyncio.Event()

        async def ask(*_):
            times.append(asyncio.get_running_loop().time())
            if len(times) == len(results):
                done.set()
            return results[len(times) - 1]

        monkeypatch.setattr(module, "ask", ask)
        task = asyncio.create_task(probe.run())
        await done.wait()
        task.cancel()
        return probe, times

    return run


def gauge(probe):
    return [sample.value for family in probe.collect() for sample in family.samples]


@on_fake_clock
async def test_a_passing_failure_is_not_reported(probing):
    probe, times = await probing(WORKS, FAILS, FAILS, WORKS, FAILS, FAILS)
    assert (gauge(probe), probe.trouble) == ([1], "")
    assert times[:4] == [0, INTERVAL, INTERVAL + RETRY_SECONDS, INTERVAL + 2 * RETRY_SECONDS]


@on_fake_clock
async def test_a_lasting_one_is_logged_once_until_it_ends(probing):
    with capture_logs() as lines:
        probe, _ = await probing(*[FAILS] * 9)
    assert (gauge(probe), probe.trouble) == ([0], "A firewall. The API server says: timeout")
    assert [line["event"] for line in lines] == ["webhook unreachable"]

    probe, _ = await probing(*[FAILS] * 3, WORKS)
    assert (gauge(probe), probe.trouble) == ([1], "")


@on_fake_clock
async def test_a_dry_run_that_fails_for_another_reason_claims_nothing(probing):
    probe, _ = await probing(WORKS, UNKNOWN)
    assert (gauge(probe), probe.trouble) == ([], "")


@on_fake_clock
async def test_only_the_leader_asks(probing):
    _, times = await probing(WORKS, leads=lambda: asyncio.get_running_loop().time() >= 100)
    assert times == [100]
