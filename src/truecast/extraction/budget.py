"""The limits on the calls, tokens and duration of one extraction."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from truecast.core.errors import SchemaError
from truecast.core.messages import Usage


@dataclass(frozen=True, slots=True)
class Budget:
    """The limits of one extraction, shared by retries, continuations, the fixer and fallback models."""

    calls: int = 10
    tokens: int | None = None
    seconds: float | None = None

    def __post_init__(self) -> None:
        for name in ("calls", "tokens", "seconds"):
            if (limit := getattr(self, name)) is not None and limit <= 0:
                raise SchemaError(f"Budget.{name} must be greater than 0, got {limit!r}")


_DEFAULT_BUDGET = Budget()


class BudgetTracker:
    """Tracks the remainder of a `Budget`. Without one, the source and each of its chunks have the default."""

    def __init__(self, budget: Budget | None, clock: Callable[[], float]) -> None:
        self._is_default = budget is None
        budget = budget or _DEFAULT_BUDGET
        self._clock = clock
        self._deadline = None if budget.seconds is None else clock() + budget.seconds
        self._remaining_calls = budget.calls
        self._remaining_tokens = budget.tokens
        self._last_input_tokens = 0

    def record_call(self, usage: Usage) -> None:
        self._remaining_calls -= 1
        self._last_input_tokens = usage.input_tokens or self._last_input_tokens
        if self._remaining_tokens is not None:
            self._remaining_tokens -= usage.total_tokens

    def record_chunk_call(self, usage: Usage) -> None:
        """Charge a call that was made with a tracker from `split_remainder`."""
        if not self._is_default:
            self.record_call(usage)

    def split_remainder(self, count: int) -> list[BudgetTracker]:
        """Return trackers for at most `count` concurrent chunks. Together they have the remainder."""
        if self._is_default:
            return [BudgetTracker(None, self._clock) for _ in range(count)]
        if not self.allows_call():
            return []
        # The tokens of a call are unknown until it ends, so under a token limit chunks run one at a time.
        count = min(count, self._remaining_calls if self._remaining_tokens is None else 1)
        trackers = [copy(self) for _ in range(count)]
        for tracker in trackers:
            tracker._remaining_calls //= count
        return trackers

    @property
    def remaining_seconds(self) -> float | None:
        return None if self._deadline is None else self._deadline - self._clock()

    @property
    def remaining_output_tokens(self) -> int | None:
        """The tokens available to the next reply, assuming as many input tokens as in the last request."""
        return None if self._remaining_tokens is None else self._remaining_tokens - self._last_input_tokens

    def allows_call(self, delay: float = 0.0) -> bool:
        """Return whether a call can start in `delay` seconds."""
        seconds, tokens = self.remaining_seconds, self.remaining_output_tokens
        has_time, has_tokens = seconds is None or seconds > delay, tokens is None or tokens > 0
        return self._remaining_calls > 0 and has_time and has_tokens
