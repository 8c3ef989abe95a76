"""The extraction workflow: request, continue, cover the source, validate, correct, verify, fall back.

`run_extraction` tries each model and then the fallback functions. `_extract_root` is the work of one model.
`request_value` requests a subschema, such as that of a chunk, with the same continuations and retries.

The modules for continuations and corrections are imported on first use, since a clean reply needs neither.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from truecast.core.errors import ProviderError, ReplyError
from truecast.core.results import Purpose, Result, replace_fields
from truecast.extraction import prompts
from truecast.extraction.callbacks import run_checks, run_fallbacks
from truecast.extraction.chunking.reader import SourceReader
from truecast.extraction.chunking.requests import ChunkFailure
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.request_schema import ModelBinding, ValueSpec
from truecast.extraction.splitting import check_part_response, merge_part_responses
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import EmitPreview, Steps
from truecast.extraction.transport import send_request
from truecast.extraction.verification import ValueVerifier


def run_extraction(state: ExtractionState) -> Steps[Result[Any]]:
    if state.input.is_empty:
        result: Result[Any] = Result(error=ReplyError("no_value", "the source is empty"))
    else:
        result = yield from _try_models(state)
    yield from state.finish_attempt()
    # An unreachable model might have returned the value, so a default must not replace it.
    if isinstance(result.error, ReplyError):
        error, result = result.error, (yield from run_fallbacks(state, result))
        if result.ok and state.attempts and not state.attempts[-1].error:
            # A failed last attempt distinguishes a function's value from that of a fallback model.
            state.attempts[-1] = replace(state.attempts[-1], error=error)
    if result.ok and result.accepted and (len(state.attempts) != 1 or result.produced_by != "model"):
        yield EmitPreview(result.accepted)
    fingerprint, today = state.config.request_schema.fingerprint, state.validation_context.today
    return replace_fields(result, attempts=tuple(state.attempts), fingerprint=fingerprint, today=today)


def _try_models(state: ExtractionState) -> Steps[Result[Any]]:
    """Return the first valid result, or else the last `ProviderError`, or else the last failure."""
    config = state.config
    spec = ValueSpec(config.request_schema, config.parse_pipeline, is_root=True)
    result: Result[Any] = Result()
    provider_error: ProviderError | None = None
    whole_input = state.input
    for binding in config.bindings:
        try:
            result = yield from _extract_root(state, SourceReader(state, binding, request_value), spec)
        except ProviderError as error:
            provider_error = error
        except ChunkFailure as failure:
            result = Result(error=failure.error)
        else:
            if result.ok:
                return result
        finally:
            state.input = whole_input
        if not state.budget_tracker.allows_call():
            break
    return Result(error=provider_error) if provider_error else result


def _extract_root(state: ExtractionState, reader: SourceReader, spec: ValueSpec) -> Steps[Result[Any]]:
    binding, config = reader.binding, state.config
    response, parsed = yield from _request_source(state, reader, spec, "ask")
    response, result = yield from _cover_source(state, reader, spec, response, parsed)
    if isinstance(error := result.error, ReplyError) and error.kind != "incomplete":
        yield from reader.focus_input(response, [issue.path for issue in error.issues])
        first = response
        response, result = yield from _retry_until_valid(
            state, binding, spec, response, result, config.retries, can_replace=not reader.has_chunks
        )
        if response.draft is not first.draft:
            response, result = yield from _cover_source(state, reader, spec, response, result)
    if result.ok:
        unsupported = (path for path, own in result.evidence.items() if own.status == "unsupported")
        yield from reader.focus_input(response, unsupported)
        validate, read_again = partial(_validate_response, state, spec), partial(_read_again, state, reader)
        verified = yield from ValueVerifier(
            state, spec, response, result, validate, read_again
        ).verify_result()
        result = reader.recheck_result(spec, verified)
    yield from state.finish_attempt(result.error)
    if response.exchange.binding is config.fixer:
        return replace(result, produced_by="fixer")
    return result if binding is config.bindings[0] else replace(result, produced_by="fallback")


def _request_source(
    state: ExtractionState, reader: SourceReader, spec: ValueSpec, purpose: Purpose
) -> Steps[tuple[Response, Result[Any] | None]]:
    """Request the whole source, or its chunks if it is too long. A clean reply is also validated."""
    try:
        if spec.is_root and state.config.parts:
            return (yield from _request_parts(state, reader.binding, spec)), None
        exchange = yield from send_request(state, reader.binding, spec, purpose)
    except ProviderError as error:
        if error.kind != "too_long" or (response := (yield from reader.read_in_chunks(spec))) is None:
            raise
        return response, None
    if parsed := _parse_complete_reply(state, exchange):
        return Response(exchange), (yield from _validate_response(state, spec, Response(exchange), parsed))
    size = reader.estimate_chunk_size(exchange)
    response = (yield from reader.read_in_chunks(spec, size)) if size else None
    return response or (yield from _continue_reply(state, exchange)), None


def _cover_source(
    state: ExtractionState,
    reader: SourceReader,
    spec: ValueSpec,
    response: Response,
    result: Result[Any] | None,
) -> Steps[tuple[Response, Result[Any]]]:
    """Complete the lists of `response`, and validate it unless its validation `result` still applies."""
    completed, gaps = yield from reader.complete_lists(spec, response, result)
    if result is None or completed is not response:
        result = yield from _validate_response(state, spec, completed)
    return completed, reader.reject_incomplete(result, gaps)


def _read_again(
    state: ExtractionState, first: SourceReader, spec: ValueSpec
) -> Steps[tuple[Response, Result[Any]]]:
    """A second reading, which needs chunks if the first did."""
    if not first.has_chunks:
        return (yield from request_value(state, first.binding, spec, purpose="reread"))
    reader = first.create_sibling()
    response, _ = yield from _request_source(state, reader, spec, "reread")
    return (yield from _cover_source(state, reader, spec, response, None))


def request_value(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    max_retries: int = 0,
    *,
    purpose: Purpose = "ask",
    max_tokens: int | None = None,
) -> Steps[tuple[Response, Result[Any]]]:
    """Request the subschema `spec`, with up to `max_retries` retries. Raise `ProviderError` on an outage.

    The result holds only the parse error, and the value is in the response's draft.
    """
    exchange = yield from send_request(state, binding, spec, purpose, max_tokens=max_tokens)
    response = yield from _continue_reply(state, exchange)
    result = yield from _validate_response(state, spec, response)
    return (yield from _retry_until_valid(state, binding, spec, response, result, max_retries))


def _retry_until_valid(
    state: ExtractionState,
    binding: ModelBinding,
    spec: ValueSpec,
    response: Response,
    result: Result[Any],
    max_retries: int,
    *,
    can_replace: bool = True,
) -> Steps[tuple[Response, Result[Any]]]:
    """Without `can_replace`, only corrections are requested: no single reply can hold the value."""
    while isinstance(error := result.error, ReplyError):
        yield from state.finish_attempt(error)
        if max_retries == 0 or not _is_retryable(state, response, error):
            break
        from truecast.extraction.correction import is_correctable

        if not (can_replace or is_correctable(spec, response.draft, error)):
            break
        max_retries -= 1
        retried = yield from _retry_request(state, binding, spec, response, error)
        if retried is None:
            max_retries = 0
            continue
        if retried.draft is not response.draft:
            result = yield from _validate_response(state, spec, retried)
        response = retried
    return response, result


def _request_parts(state: ExtractionState, binding: ModelBinding, spec: ValueSpec) -> Steps[Response]:
    """Request each part of a split schema and merge them, or return the first part that fails."""
    config, responses = state.config, []
    for part in config.parts:
        response, _ = yield from request_value(state, binding, part.spec, config.retries)
        if failure := check_part_response(response):
            return failure
        responses.append(response)
    return merge_part_responses(config.parts, responses, spec.parse_pipeline, config.fixer)


def _parse_complete_reply(state: ExtractionState, exchange: ModelExchange) -> Result[Any] | None:
    """Parse and validate a root value in one call. Return None if the reply may need a continuation."""
    spec, reply = exchange.spec, exchange.reply
    if not spec.is_root or reply.stop != "complete":
        return None
    result = spec.parse_pipeline.parse_reply(reply.text, reply.stop, state.validation_context, exchange.codec)
    return None if result.error and result.error.kind == "truncated" else result


def _continue_reply(state: ExtractionState, exchange: ModelExchange) -> Steps[Response]:
    from truecast.extraction.continuation import complete_response

    request_follow_up = partial(request_value, state, exchange.binding, purpose="continue")
    return complete_response(state, exchange, request_follow_up)


def _validate_response(
    state: ExtractionState, spec: ValueSpec, response: Response, parsed: Result[Any] | None = None
) -> Steps[Result[Any]]:
    """Run the validators (unless `parsed` is their result) and the user's checks."""
    if not spec.is_root:
        return Result(error=response.draft.error)
    state.last_validated = response
    result = parsed or spec.parse_pipeline.validate_and_verify(response.draft, state.validation_context)
    if response.changes:
        result = replace(result, repairs=(*result.repairs, *response.changes))
    return (yield from run_checks(state, result))


def _is_retryable(state: ExtractionState, response: Response, error: ReplyError) -> bool:
    if error.kind in ("refused", "drift", "too_large") or response.draft.declined:
        return False
    if error.kind == "truncated" and response.exchange.reply.stop == "cut":
        return False
    return state.budget_tracker.allows_call()


def _retry_request(
    state: ExtractionState, binding: ModelBinding, spec: ValueSpec, response: Response, error: ReplyError
) -> Steps[Response | None]:
    """Request a correction or a replacement of `response`. Return None if further retries are useless."""
    from truecast.extraction.correction import check_replacement, is_correctable, request_correction

    # Only the model that began a truncated reply may complete it.
    if state.config.fixer and error.kind != "truncated":
        binding = state.config.fixer
    if is_correctable(spec, response.draft, error):
        return (yield from request_correction(state, binding, spec, response, error.issues))
    if spec.is_root and state.config.parts:
        return None  # Each part has already been retried.

    last_reply = response.exchange.reply
    can_append = response.is_single_reply and binding is response.exchange.binding and last_reply.text.strip()
    exchange = yield from send_request(
        state,
        binding,
        replace(spec, prompt=""),
        "reask",
        feedback=prompts.format_retry_prompt(error) if last_reply.stop == "complete" else "",
        previous=response.exchange if can_append else None,
    )
    if (exchange.reply.text, exchange.reply.stop) == (last_reply.text, last_reply.stop):
        return None
    replacement = yield from _continue_reply(state, exchange)
    if replacement.draft.declined and error.kind != "no_value":
        return None
    return check_replacement(state, response.draft, error.issues, replacement)
