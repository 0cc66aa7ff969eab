"""How long answers are kept, and how many. tests/cluster/monitoring asks the API server."""

import asyncio
from http import HTTPStatus

from spread_scheduler.service.access import REMEMBERED_SECONDS, REVIEWS_A_SECOND, Access
from tests.fake_clock import on_fake_clock


class Counted(Access):
    def __init__(self):
        super().__init__(None)
        self.valid, self.reviews = {"good"}, 0

    async def _review(self, token):
        self.reviews += 1
        await asyncio.sleep(0.001)
        return HTTPStatus.OK if token in self.valid else HTTPStatus.UNAUTHORIZED


@on_fake_clock
async def test_a_token_is_reviewed_once_a_minute_so_that_revoking_it_works():
    access = Counted()
    assert await asyncio.gather(access.of("good"), access.of("good")) == [200, 200]
    access.valid.clear()
    await asyncio.sleep(REMEMBERED_SECONDS - 1)
    assert (await access.of("good"), access.reviews) == (200, 1)
    await asyncio.sleep(1)
    assert (await access.of("good"), access.reviews) == (401, 2)


@on_fake_clock
async def test_made_up_tokens_cost_a_bounded_rate_and_memory_and_a_known_one_does_not_wait():
    access, now = Counted(), asyncio.get_running_loop().time
    await access.of("good")
    flood = asyncio.gather(*(access.of(f"made-up-{n}") for n in range(3000)))
    await asyncio.sleep(10)
    before = now()
    assert (await access.of("good"), now()) == (200, before)
    assert access.reviews <= 11 * REVIEWS_A_SECOND + 2
    assert set(await flood) == {401}
    assert len(access._answers) <= REMEMBERED_SECONDS * REVIEWS_A_SECOND + 1
