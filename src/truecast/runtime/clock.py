"""The runtime's only source of time and jitter. `use_clock` injects another."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import date


class Clock:
    """The system clock."""

    def get_time(self) -> float:
        """Monotonic seconds."""
        return time.monotonic()

    def get_date(self) -> date:
        return date.today()

    def add_jitter(self, seconds: float) -> float:
        """A delay of at least `seconds`, randomized so that concurrent callers do not retry together."""
        return seconds * random.uniform(1, 1.25)

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def asleep(self, seconds: float) -> None:
        import asyncio

        await asyncio.sleep(seconds)


class RunTimer:
    """The time that counts against one extraction's budget: it excludes time in the rate limiter's queue."""

    def __init__(self) -> None:
        self.clock = get_clock()
        self._paused_seconds = 0.0
        self._pause_count = 0
        self._pause_start = 0.0

    def __call__(self) -> float:
        return (self._pause_start if self._pause_count else self.clock.get_time()) - self._paused_seconds

    @contextmanager
    def pause(self) -> Iterator[None]:
        """The pauses of concurrent chunks overlap, and count once."""
        if not self._pause_count:
            self._pause_start = self.clock.get_time()
        self._pause_count += 1
        try:
            yield
        finally:
            self._pause_count -= 1
            if not self._pause_count:
                self._paused_seconds += self.clock.get_time() - self._pause_start


_SYSTEM_CLOCK = Clock()
_current_clock = ContextVar("truecast_clock", default=_SYSTEM_CLOCK)


def get_clock() -> Clock:
    return _current_clock.get()


@contextmanager
def use_clock(clock: Clock) -> Iterator[None]:
    """Use `clock` for the extractions and batches that start in this context."""
    with _current_clock.set(clock):
        yield
