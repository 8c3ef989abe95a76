"""Rate limiting: a fixed request rate, and a concurrency window that shrinks on HTTP 429 and regrows."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from truecast.core.errors import ProviderError
from truecast.runtime.clock import get_clock

_MIN_PAUSE = 0.02
_MAX_PAUSE = 120.0


class RateLimiter:
    """Every call of a batch is made inside `async with rate_limiter():`.

    A 429 halves the window of calls in flight and pauses all calls, for the provider's `retry_after`
    or else for a pause that doubles. Each success widens the window a little and halves the pause.
    """

    def __init__(self, concurrency: int, calls_per_minute: float | None = None) -> None:
        self.window = self._max_window = float(concurrency)
        self._interval = 60 / calls_per_minute if calls_per_minute else 0.0
        self._clock = get_clock()
        self._pause = _MIN_PAUSE
        self._in_flight = 0
        self._next_start = self._last_shrink_time = float("-inf")
        self._queue = asyncio.Lock()
        self._call_ended = asyncio.Event()

    @asynccontextmanager
    async def __call__(self) -> AsyncIterator[None]:
        start_time = await self._acquire_slot()
        try:
            yield
        except ProviderError as error:
            if error.kind == "rate_limit":
                self._shrink_window(start_time, error.retry_after)
            raise
        else:
            self.window = min(self._max_window, self.window + 1 / self.window)
            self._pause = max(_MIN_PAUSE, self._pause / 2)
        finally:
            self._in_flight -= 1
            self._call_ended.set()

    async def _acquire_slot(self) -> float:
        async with self._queue:
            while True:
                now = self._clock.get_time()
                if now < self._next_start:
                    await self._clock.asleep(self._next_start - now)
                elif self._in_flight >= int(self.window):
                    self._call_ended.clear()
                    await self._call_ended.wait()
                else:
                    self._in_flight += 1
                    self._next_start = now + self._interval
                    return now

    def _shrink_window(self, call_start_time: float, retry_after: float | None) -> None:
        now = self._clock.get_time()
        pause = self._pause if retry_after is None else retry_after
        self._next_start = max(self._next_start, now + min(pause, _MAX_PAUSE))
        # A call that began before the window last shrank is no evidence about the current window.
        if call_start_time >= self._last_shrink_time:
            self._last_shrink_time = now
            self.window = max(1.0, self.window / 2)
            self._pause = min(_MAX_PAUSE, self._pause * 2)
