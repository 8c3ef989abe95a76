"""Sending one request: its construction, mode fallback, and transport retries with backoff."""

from dataclasses import replace

from truecast.core.errors import ProviderError
from truecast.core.messages import Message, Mode, Reply, Request, Usage
from truecast.core.results import Attempt, Purpose
from truecast.extraction import prompts
from truecast.extraction.exchange import ModelExchange, ReplyParser
from truecast.extraction.request_schema import SCHEMA_MODES, ModelBinding, RenderedSchema, ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import CallModel, Sleep, Steps
from truecast.extraction.token_limits import get_max_tokens
from truecast.redaction import redact

# The delay in seconds before each transport retry of one request.
_BACKOFF_DELAYS = (0.5, 2.0)
# If `Retry-After` is longer, the error is returned to the caller.
_MAX_RETRY_DELAY = 60.0


def send_request(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    purpose: Purpose,
    *,
    feedback: str = "",
    previous: ModelExchange | None = None,
    max_tokens: int | None = None,
    reply_parser: ReplyParser | None = None,
) -> Steps[ModelExchange]:
    """Request `spec` in the first mode that the provider supports, or raise `ProviderError`.

    `feedback` is appended to the conversation of `previous`, or else to a new conversation. With `previous`
    and no `feedback`, the model resumes the truncated reply of `previous`.
    """
    yield from state.finish_attempt()
    error: ProviderError | None = None
    modes = binding.modes
    for index, mode in enumerate(modes):
        rendered = spec.request_schema.render(binding.profile, mode)
        if not isinstance(rendered, RenderedSchema):
            continue
        if previous is not None and previous.request.mode == mode:
            request = _build_follow_up_request(previous, feedback)
        else:
            request = _build_initial_request(state, binding, spec, mode, rendered, feedback or spec.prompt)
        preview = rendered.codec if spec.is_root and purpose in ("ask", "reask") else None
        call = CallModel(binding.model, request, purpose, preview)
        outcome = yield from _call_with_backoff(state, binding, call, max_tokens)
        if isinstance(outcome, tuple):
            if index and spec.request_schema is state.config.request_schema:
                binding.modes = modes[index:]
            request, reply = outcome
            # The default end marker guards against the provider's argument parser, which text bypasses.
            is_end_optional = reply.skips_tool and spec.request_schema.guards.end is None
            codec = rendered.codec.with_optional_end() if is_end_optional else rendered.codec
            state.pending_exchange = ModelExchange(binding, spec, request, reply, codec, reply_parser)
            state.exchanges.append(state.pending_exchange)
            return state.pending_exchange
        error = outcome or error
        if outcome is None or outcome.kind != "unsupported":
            break
    raise error or ProviderError("the budget was exhausted before the request was sent", "budget")


def _build_initial_request(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    mode: Mode,
    rendered: RenderedSchema,
    prompt: str,
) -> Request:
    format_note = state.config.parse_pipeline.compiled_schema.format_note
    system, messages = prompts.build_conversation(
        [state.config.system, state.input.system, format_note, rendered.instructions],
        state.input.messages,
        prompt,
        add_json_reminder=mode == "prompt" and not binding.profile.shows_schema,
    )
    schema = rendered.codec.schema if mode in SCHEMA_MODES else None
    max_reply_size = state.config.parse_pipeline.limits.size
    return Request(messages, system, mode, schema, spec.request_schema.name, max_reply_size=max_reply_size)


def _build_follow_up_request(previous: ModelExchange, feedback: str) -> Request:
    if not feedback:
        return replace(previous.request, start=previous.reply.text)
    # Messages are only appended: providers bind thinking blocks and cached tokens to the entire prefix.
    assistant_message = Message("assistant", (previous.reply.text,), previous.reply.turn)
    messages = (*previous.request.messages, assistant_message, Message("user", (feedback,)))
    return replace(previous.request, messages=messages, start="")


def _call_with_backoff(
    state: ExtractionState, binding: ModelBinding, call: CallModel, requested_max_tokens: int | None
) -> Steps[tuple[Request, Reply] | ProviderError | None]:
    """Return the request as sent and its reply, or the last error, or None if the budget allows no call."""
    budget_tracker, error = state.budget_tracker, None
    for backoff_delay in (*_BACKOFF_DELAYS, None):
        if not budget_tracker.allows_call():
            break
        max_tokens = get_max_tokens(state, binding, requested_max_tokens)
        timeout = budget_tracker.remaining_seconds
        if (max_tokens, timeout) != (call.request.max_tokens, call.request.timeout):
            call = replace(call, request=replace(call.request, max_tokens=max_tokens, timeout=timeout))
        outcome = yield from _call_model(state, binding, call)
        if isinstance(outcome, Reply):
            return call.request, outcome
        error = outcome
        if backoff_delay is None or not error.retryable:
            break
        delay = backoff_delay if error.retry_after is None else error.retry_after
        if delay > _MAX_RETRY_DELAY or not budget_tracker.allows_call(delay):
            break
        yield Sleep(delay)
    return error


def _call_model(
    state: ExtractionState, binding: ModelBinding, call: CallModel
) -> Steps[Reply | ProviderError]:
    """Execute `call`, charge it to the budget and append its `Attempt`."""
    start_time = state.clock()
    outcome: Reply | ProviderError
    try:
        outcome = yield call
    except ProviderError as error:
        outcome = error
    seconds = state.clock() - start_time
    request_fields = binding.name, call.request.mode, call.purpose
    if isinstance(outcome, Reply):
        attempt = Attempt(*request_fields, redact(outcome.text), outcome.stop, outcome.usage, seconds)
    else:
        attempt = Attempt(*request_fields, None, None, Usage(), seconds, outcome)
    state.budget_tracker.record_call(attempt.usage)
    state.attempts.append(attempt)
    if attempt.error:
        yield attempt
    return outcome
