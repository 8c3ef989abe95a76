"""Clocks to inject with `use_clock`."""

import asyncio
from datetime import date

from truecast.runtime.clock import Clock


class NoBackoffClock(Clock):
    """Real time, except that each backoff delay is recorded and skipped."""

    def __init__(self):
        self.delays = []

    def add_jitter(self, seconds):
        self.delays.append(seconds)
        return 0


class ManualClock(NoBackoffClock):
    """Time advances only by sleeping, or by assignment to `now`."""

    def __init__(self, today=date(2026, 3, 1)):
        super().__init__()
        self.now = 0.0
        self.today = today

    def get_time(self):
        return self.now

    def get_date(self):
        return self.today

    def sleep(self, seconds):
        self.now += seconds

    async def asleep(self, seconds):
        self.now += seconds
        await asyncio.sleep(0)
