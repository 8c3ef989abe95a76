"""The rate limiter, on a clock that advances only by sleeping."""

import asyncio
from contextlib import suppress

import pytest

from tests.support.batches import Item, RowModel, make_texts
from tests.support.clocks import ManualClock
from truecast import Extractor
from truecast.batch.rate_limiter import RateLimiter
from truecast.core.errors import ProviderError
from truecast.runtime.clock import use_clock


@pytest.fixture
def clock():
    clock = ManualClock()
    with use_clock(clock):
        yield clock


def call_concurrently(rate_limiter, clock, errors):
    """Return each call's start time, and the maximum number in flight."""
    start_times, in_flight_counts = [], [0]

    async def make_call(error):
        with suppress(ProviderError):
            async with rate_limiter():
                start_times.append(clock.now)
                in_flight_counts.append(in_flight_counts[-1] + 1)
                for _ in range(20):
                    await asyncio.sleep(0)
                clock.now += 1e-9
                in_flight_counts.append(in_flight_counts[-1] - 1)
                if error:
                    raise error

    async def run_scenario():
        await asyncio.gather(*map(make_call, errors))
        return start_times, max(in_flight_counts)

    return run_scenario()


def test_rate_limit_counts_retries(clock):
    model = RowModel({0: [{"n": "many"}]})
    Extractor(Item, model).batch(make_texts(4), calls_per_minute=30)
    assert (len(model.requested_rows), clock.now) == (5, 8)


def test_burst_of_429s_halves_the_window_once_and_it_regrows(clock):
    async def run_scenario():
        rate_limiter = RateLimiter(8)
        await call_concurrently(
            rate_limiter, clock, [ProviderError("slow down", "rate_limit", retry_after=7)] * 8
        )
        assert rate_limiter.window == 4
        [start], _ = await call_concurrently(rate_limiter, clock, [ProviderError("503")])
        assert round(start) == 7
        assert (await call_concurrently(rate_limiter, clock, [ProviderError("503")] * 20))[1] == 4
        assert (await call_concurrently(rate_limiter, clock, [None] * 100))[1] == 8

    asyncio.run(run_scenario())


def test_pause_doubles_without_retry_after(clock):
    start_times, _ = asyncio.run(
        call_concurrently(RateLimiter(1), clock, [ProviderError("slow down", "rate_limit")] * 4)
    )
    assert start_times == pytest.approx([0, 0.02, 0.06, 0.14], abs=1e-6)
