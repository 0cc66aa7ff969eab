"""Tells each waiting pod that we cannot read why it waits. Such a pod never reaches the queue."""

import asyncio

from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Outcomes

INTERVAL = 0.5


class Unreadable:
    def __init__(self, informers: Informers, leadership: Leadership, outcomes: Outcomes) -> None:
        self._informers = informers
        self._leadership = leadership
        self._outcomes = outcomes

    async def run(self) -> None:
        told: dict[str, tuple[str, int]] = {}  # the cause and the epoch, by uid
        while True:
            await asyncio.sleep(INTERVAL)
            if not self._leadership.may_decide():
                continue
            earlier, told = told, {}
            for uid, (pod, cause) in self._informers.unreadable.items():
                told[uid] = cause, self._leadership.epoch
                if told[uid] != earlier.get(uid):
                    self._outcomes.unreadable(pod, cause)
