import asyncio
import random
from collections import Counter

import pytest

from spread_scheduler.kube import limits
from spread_scheduler.kube.client import path
from spread_scheduler.kube.limits import Limits, flow_of


def test_a_flow_is_one_kind_of_request_in_one_namespace():
    def flow(method, namespace, name, subresource=""):
        return flow_of(method, path("v1", "pods", namespace, name, subresource))

    assert flow("POST", "a", "x", "binding") == flow("POST", "a", "y", "binding")
    different = [
        flow("POST", "a", "x", "binding"),
        flow("POST", "b", "x", "binding"),
        flow("POST", "a", "x", "eviction"),
        flow("PATCH", "a", "x"),
        flow("DELETE", "a", "x"),
        flow_of("PATCH", path("v1", "persistentvolumes", name="v"), "a"),
        flow_of("PATCH", path("v1", "persistentvolumes", name="v"), "b"),
    ]
    assert len(set(different)) == len(different)


@pytest.mark.parametrize("seed", range(20))
def test_no_limit_is_passed_and_no_request_waits_beside_a_free_seat(seed, monkeypatch):
    monkeypatch.setattr(limits, "FLOW_SEATS", 3)
    monkeypatch.setattr(limits, "SHARED_SEATS", 4)
    dice, seats, in_flight = random.Random(seed), Limits(), Counter()

    async def request(flow, answer):
        await seats.acquire(flow)
        in_flight[flow] += 1
        try:
            await answer.wait()
        finally:
            in_flight[flow] -= 1
            seats.release(flow)

    async def play():
        requests = []
        for _ in range(200):
            for _ in range(dice.randint(1, 3)):
                if not requests or dice.random() < 0.55:
                    flow, answer = (dice.choice("abcd"),), asyncio.Event()
                    requests.append((flow, answer, asyncio.create_task(request(flow, answer))))
                else:
                    _, answer, task = dice.choice(requests)
                    dice.choice([answer.set, task.cancel])()
                await asyncio.sleep(0)
            for _ in range(20):
                await asyncio.sleep(0)
            requests = [one for one in requests if not one[2].done()]
            borrowed = in_flight.total() - len(+in_flight)
            assert borrowed <= 4
            for flow, wanted in Counter(flow for flow, _, _ in requests).items():
                assert 1 <= in_flight[flow] <= 3
                assert in_flight[flow] == min(wanted, 3) or borrowed == 4

    asyncio.run(play())
