"""A run's progress, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

from truecast.core.results import Result

_LOG_INTERVAL_SECONDS = 30


class Progress:
    """Rate, tokens and time left count only the rows that this run requested."""

    def __init__(self) -> None:
        self._total: int | None = None
        self._done = self._failed = self._requested = self._tokens = 0
        self._start_time = monotonic()
        self._next_log_time = float("inf")

    def add_result(self, result: Result[Any], *, is_reused: bool) -> None:
        self._done += 1
        self._failed += not result.ok
        if not is_reused:
            self._requested += 1
            self._tokens += result.usage.total_tokens
        if monotonic() > self._next_log_time:
            self._log_line()

    @contextmanager
    def display_bar(self, total: int | None) -> Iterator[None]:
        """Display a progress bar, or log a line periodically if stderr is not a terminal."""
        from rich.console import Console
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        def render_bar() -> Table:
            line = Table.grid(padding=(0, 1))
            line.add_row(ProgressBar(total, self._done, width=12), str(self))
            return line

        self._total, console = total, Console(stderr=True)
        if console.is_terminal or console.is_jupyter:
            with Live(get_renderable=render_bar, console=console, redirect_stdout=False):
                yield
        else:
            self._next_log_time = monotonic() + _LOG_INTERVAL_SECONDS
            yield
            self._log_line()

    def _log_line(self) -> None:
        self._next_log_time = monotonic() + _LOG_INTERVAL_SECONDS
        with suppress(OSError):  # A closed pipe must not end the run.
            print(self, file=sys.stderr)

    def __str__(self) -> str:
        rate = self._requested / max(monotonic() - self._start_time, 1e-3)
        done = f"{self._done:,}" + ("" if self._total is None else f"/{self._total:,}")
        speed = f"{1 / rate:,.1f} s/row" if 0 < rate < 1 else f"{rate:,.1f} rows/s"
        if reused := self._done - self._requested:
            done += f" ({reused:,} reused)"
        parts = [done, speed, f"{self._failed:,} failed", f"{self._tokens:,} tokens"]
        if self._total is not None and rate:
            minutes, seconds = divmod(round(max(0, self._total - self._done) / rate), 60)
            parts.append(f"{minutes // 60}:{minutes % 60:02}:{seconds:02} left")
        return ", ".join(parts)
