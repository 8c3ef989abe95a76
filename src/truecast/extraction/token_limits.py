"""The `max_tokens` of a request."""

from truecast.extraction.exchange import ModelExchange
from truecast.extraction.request_schema import ModelBinding
from truecast.extraction.state import ExtractionState

# If the model's limit is unknown, a larger token budget is not sent as `max_tokens`: it might be rejected.
_SAFE_MAX_TOKENS = 8192
_INCREASE_FACTOR = 4
_MIN_INCREASED_MAX_TOKENS = 4096
# Truncation reasons for which a higher `max_tokens` has no effect.
_OTHER_TRUNCATION_REASONS = ("model_context_window_exceeded", "stop_sequence")


def get_max_tokens(state: ExtractionState, binding: ModelBinding, requested: int | None) -> int | None:
    """Return `requested` or the configured `max_tokens`, reduced to the remaining token budget."""
    max_tokens = requested or state.config.max_tokens
    remaining = state.budget_tracker.remaining_output_tokens
    if remaining is not None and remaining < (max_tokens or binding.profile.max_tokens or _SAFE_MAX_TOKENS):
        return remaining
    return max_tokens


def has_reached_max_tokens(exchange: ModelExchange) -> bool:
    return exchange.reply.stop == "cut" and exchange.reply.reason not in _OTHER_TRUNCATION_REASONS


def get_increased_max_tokens(state: ExtractionState, exchange: ModelExchange) -> int | None:
    """Return a higher `max_tokens` for repeating `exchange`, or None if it is useless or not allowed."""
    if not has_reached_max_tokens(exchange) or state.config.max_tokens is not None:
        return None
    profile = exchange.binding.profile
    previous = exchange.request.max_tokens or profile.max_tokens or exchange.reply.usage.output_tokens
    requested = max(previous * _INCREASE_FACTOR, _MIN_INCREASED_MAX_TOKENS)
    increased = get_max_tokens(
        state, exchange.binding, min(requested, profile.max_tokens_ceiling or requested)
    )
    return increased if increased and increased > previous and state.budget_tracker.allows_call() else None
