"""Failure rates by schema, and an alarm for when one reaches a threshold."""

import logging
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from truecast.core.errors import ReplyError
from truecast.core.json_value import Path, format_path
from truecast.core.results import Result
from truecast.runtime.concurrency import call_sync

type Stage = Literal["first_try", "final"]

# An alarm uses a sliding window of results, and needs a minimum sample.
_WINDOW_SIZE = 200
_MIN_RESULTS = 20
_MIN_FAILURES = 2
# Map keys are counted as fields, and their number is unbounded.
_MAX_FIELDS = 1000

_logger = logging.getLogger("truecast")


@dataclass(slots=True)
class FailureCounts:
    """How many results failed at one stage. Each counts once for a kind, and once for a field."""

    count: int = 0
    kinds: Counter[str] = field(default_factory=Counter)
    fields: Counter[str] = field(default_factory=Counter)

    def add_error(self, error: ReplyError) -> None:
        self.count += 1
        self.kinds[error.kind] += 1
        names = get_field_names(issue.path for issue in error.issues)
        self.fields.update(name for name in names if name in self.fields or len(self.fields) < _MAX_FIELDS)


@dataclass(slots=True)
class ResultCounts:
    """The results of one schema. Provider errors are independent of it, and counted separately."""

    results: int = 0
    outages: int = 0
    first_try: FailureCounts = field(default_factory=FailureCounts)
    final: FailureCounts = field(default_factory=FailureCounts)
    repairs: Counter[str] = field(default_factory=Counter)

    def add_result(self, result: Result[Any]) -> dict[Stage, ReplyError | None]:
        """Count `result`, and return its error at each stage."""
        if result.error is not None and not isinstance(result.error, ReplyError):
            self.outages += 1
            return {}
        first_error = next((attempt.error for attempt in result.attempts if attempt.stop), result.error)
        errors: dict[Stage, ReplyError | None] = {
            "first_try": first_error if isinstance(first_error, ReplyError) else None,
            "final": result.error,
        }
        self.results += 1
        for kind in {repair.kind for repair in result.repairs}:
            self.repairs[kind] += 1
        for stage, error in errors.items():
            if error is not None:
                getattr(self, stage).add_error(error)
        return errors

    def compute_rates(self) -> dict[str, Any]:
        def compute_ratios(counts: Counter[str]) -> dict[str, float]:
            return {name: count / self.results for name, count in counts.most_common()}

        stages = {
            stage: {
                "rate": failures.count / (self.results or 1),
                "by_kind": compute_ratios(failures.kinds),
                "by_field": compute_ratios(failures.fields),
            }
            for stage, failures in (("first_try", self.first_try), ("final", self.final))
        }
        return {
            "results": self.results,
            "outages": self.outages,
            **stages,
            "by_repair": compute_ratios(self.repairs),
        }


def get_field_names(paths: Iterable[Path]) -> set[str]:
    """Paths without their indexes, so that `lines[3].qty` and `lines[9].qty` count as one field."""
    return {format_path(step for step in path if isinstance(step, str)) for path in paths}


@dataclass(frozen=True, slots=True)
class Alarm:
    schema: str
    stage: Stage
    rate: float
    # The sample size of `rate`.
    results: int


class Monitor:
    """Counts results by schema. Extractors and threads may share one.

    When a failure rate over the latest results reaches `threshold`, it logs a warning and calls `on_alarm`,
    and does so again only after the rate has fallen to half of that.
    """

    def __init__(self, threshold: float = 0.05, on_alarm: Callable[[Alarm], object] | None = None) -> None:
        self.threshold = threshold
        self.on_alarm = on_alarm
        self._lock = threading.Lock()
        self._counts: dict[str, ResultCounts] = defaultdict(ResultCounts)
        self._windows: dict[tuple[str, Stage], deque[bool]] = defaultdict(lambda: deque(maxlen=_WINDOW_SIZE))
        self._active_alarms: set[tuple[str, Stage]] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return Monitor, (self.threshold, self.on_alarm)

    def record(self, result: Result[Any], schema: str = "") -> None:
        """Count `result` under the name `schema`, and call `on_alarm` for each alarm that it raises."""
        for alarm in self.count_result(result, schema):
            if self.on_alarm is not None:
                call_sync(self.on_alarm, alarm)

    def count_result(self, result: Result[Any], schema: str) -> list[Alarm]:
        """Count `result`, and log and return the alarms that it raises. The caller calls `on_alarm`."""
        with self._lock:
            errors = self._counts[schema].add_result(result)
            updates = [
                self._update_alarm(schema, stage, error is not None) for stage, error in errors.items()
            ]
        alarms = list(filter(None, updates))
        for alarm in alarms:
            when = "on the first try" if alarm.stage == "first_try" else "after all retries"
            _logger.warning(
                "%s: %.0f%% of the last %d results failed %s", schema, alarm.rate * 100, alarm.results, when
            )
        return alarms

    def summary(self) -> dict[str, dict[str, Any]]:
        """For each schema: its first-try and final failure rates, by kind and field, and its repair rates."""
        with self._lock:
            return {schema: counts.compute_rates() for schema, counts in self._counts.items()}

    def _update_alarm(self, schema: str, stage: Stage, failed: bool) -> Alarm | None:
        key = schema, stage
        window = self._windows[key]
        window.append(failed)
        if not failed and key not in self._active_alarms and len(window) > _MIN_RESULTS:
            return None  # The rate has not risen.
        failures = window.count(True)
        rate = failures / len(window)
        if rate <= self.threshold / 2:
            self._active_alarms.discard(key)
        if (
            key in self._active_alarms
            or rate < self.threshold
            or len(window) < _MIN_RESULTS
            or failures < _MIN_FAILURES
        ):
            return None
        self._active_alarms.add(key)
        return Alarm(schema, stage, rate, len(window))
