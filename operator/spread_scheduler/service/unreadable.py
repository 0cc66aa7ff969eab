"""Tells each waiting pod that we cannot read why it waits. Such a pod never reaches the queue."""

import asyncio

from spread_scheduler.service.informers import Informers
from spread_scheduler.service.leadership import Leadership
from spread_scheduler.service.outcomes import Outcomes

INTERVAL = 0.5


async def tell_unreadable(informers: Informers, leadership: Leadership, outcomes: Outcomes) -> None:
    told: dict[str, tuple[str, int]] = {}  # the cause and the epoch, by uid
    while True:
        await asyncio.sleep(INTERVAL)
        if not leadership.may_decide():
            continue
        earlier, told = told, {}
        for uid, (pod, cause) in informers.unreadable.items():
            told[uid] = cause, leadership.epoch
            if told[uid] != earlier.get(uid):
                outcomes.unreadable(pod, cause)
