"""The CPU timer and the result table that all benchmarks share."""

import gc
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    title: str
    method: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]

    def __str__(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join("| " + " | ".join(map(_format_cell, line)) + " |" for line in lines)
        return f"## {self.title}\n\n{self.method}\n\n{body}\n"


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return str(value)


def measure_cpu_seconds(
    implementations: Mapping[str, Callable[[], object]], rounds: int = 15, round_seconds: float = 0.03
) -> dict[str, float]:
    """Return the minimum CPU seconds per call over `rounds`, interleaved so that load affects all equally."""

    def measure_mean(call: Callable[[], object], call_count: int) -> float:
        start = time.process_time()
        for _ in range(call_count):
            call()
        return (time.process_time() - start) / call_count

    call_counts = {}
    for name, call in implementations.items():
        call()
        call_counts[name] = max(1, int(round_seconds / max(measure_mean(call, 1), 1e-6)))
    best_seconds = dict.fromkeys(implementations, float("inf"))
    for _ in range(rounds):
        gc.collect()
        for name, call in implementations.items():
            best_seconds[name] = min(best_seconds[name], measure_mean(call, call_counts[name]))
    return best_seconds
