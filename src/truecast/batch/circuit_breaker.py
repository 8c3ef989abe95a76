"""Stops a batch whose failure rate exceeds `max_failure_rate`."""

from collections import Counter, deque

from truecast.core.errors import ProviderError, ReplyError
from truecast.storage.errors import BatchStopped

_WINDOW_SIZE = 50
_MIN_SAMPLE_SIZE = 20


class CircuitBreaker:
    def __init__(self, max_failure_rate: float) -> None:
        self._max_failure_rate = max_failure_rate
        self._window: deque[ReplyError | ProviderError | None] = deque(maxlen=_WINDOW_SIZE)

    def record_outcome(self, error: ReplyError | ProviderError | None) -> None:
        self._window.append(error)

    def get_stop_error(self) -> BatchStopped | None:
        """The error to stop with, or None if the batch may continue."""
        errors, sample_size = list(filter(None, self._window)), len(self._window)
        if sample_size < _MIN_SAMPLE_SIZE or len(errors) <= self._max_failure_rate * sample_size:
            return None
        [(kind, _)] = Counter(error.kind for error in errors).most_common(1)
        example = next(error for error in errors if error.kind == kind)
        advice = (
            "Run the batch again when the provider is available"
            if isinstance(example, ProviderError) and example.retryable
            else "Check the schema, the text column and the model, or continue with "
            "--max-failure-rate 1 (max_failure_rate=1 in Python)"
        )
        return BatchStopped(
            f"stopped, because {len(errors)} of the last {sample_size} rows failed. {advice}. "
            f"A typical error:\n{example}",
            outage=isinstance(example, ProviderError),
        )
