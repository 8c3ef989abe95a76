"""Log records and OpenTelemetry spans, per the GenAI semantic conventions.

No record or span contains any of the source, the reply or the value.
"""

import logging
import sys
import time
from collections.abc import Generator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

from truecast.core.results import Attempt, Result
from truecast.extraction.steps import CallModel

_logger = logging.getLogger("truecast")
# `gen_ai.provider.name` by an adapter's `server`, or else by the prefix of the model's name.
_PROVIDER_NAMES = {
    "openai-chat": "openai",
    "gemini": "gcp.gemini",
    "google": "gcp.gemini",
    "bedrock": "aws.bedrock",
    "azure": "azure.ai.openai",
}
_FINISH_REASONS = {"complete": "stop", "cut": "length", "refused": "content_filter", None: "error"}
_NO_SPAN = nullcontext()


class Telemetry:
    """The context manager around one extraction. Without `schema_name` it records nothing."""

    def __init__(self, schema_name: str | None = None) -> None:
        self._schema_name = schema_name
        # An application that traces has imported this module. Others must not pay for the import.
        self._trace: Any = sys.modules.get("opentelemetry.trace") if schema_name else None
        self._span: Any = None
        self._call_span: Any = None
        self._call_start_ns = 0

    def __enter__(self) -> None:
        if self._trace is not None:
            span = self._trace.get_tracer("truecast").start_span(f"extract {self._schema_name}")
            self._span = span if span.is_recording() else None

    def __exit__(self, exception_type: type[BaseException] | None, *_: object) -> None:
        for span in filter(None, (self._call_span, self._span)):
            if exception_type and issubclass(exception_type, Exception):
                self._set_error(span, exception_type.__name__)
            span.end()

    def create_child(self) -> Telemetry:
        """The telemetry of a concurrent chunk, whose calls belong to the span of this extraction."""
        return _ChunkTelemetry(self)

    def start_call(self, call: CallModel) -> None:
        if self._span is None:
            return
        prefix, _, model_name = call.model.name.partition(":")
        provider = getattr(call.model.model, "server_name", None) or prefix
        self._call_start_ns = time.time_ns()
        self._call_span = self._trace.get_tracer("truecast").start_span(
            f"chat {model_name or prefix}",
            context=self._trace.set_span_in_context(self._span),
            kind=self._trace.SpanKind.CLIENT,
            attributes={
                "gen_ai.operation.name": "chat",
                "gen_ai.provider.name": _PROVIDER_NAMES.get(provider, provider),
                "gen_ai.request.model": model_name or prefix,
                "gen_ai.output.type": "json",
                "truecast.mode": call.request.mode,
                "truecast.purpose": call.purpose,
            },
            start_time=self._call_start_ns,
        )

    def use_call_span(self) -> AbstractContextManager[Any]:
        """Make the `chat` span the parent of the SDK's spans. Never yield to the caller inside this."""
        if self._call_span is None:
            return _NO_SPAN
        # An exception's message may quote the source.
        manager: AbstractContextManager[Any] = self._trace.use_span(
            self._call_span, record_exception=False, set_status_on_exception=False
        )
        return manager

    def iter_in_call_span[T](self, chunks: Generator[T]) -> Generator[T]:
        """`chunks`, with the `chat` span current while each one is read."""
        return chunks if self._call_span is None else self._iter_in_span(chunks)

    def _iter_in_span[T](self, chunks: Generator[T]) -> Generator[T]:
        with closing(chunks):
            while True:
                with self.use_call_span():
                    try:
                        chunk = next(chunks)
                    except StopIteration:
                        return
                yield chunk

    def record_attempt(self, attempt: Attempt) -> None:
        if self._schema_name is None:
            return
        error_kind, usage = attempt.error.kind if attempt.error else None, attempt.usage
        _logger.log(
            logging.INFO if error_kind else logging.DEBUG,
            "%s: %s to %s in %s mode: %s (%d tokens, %.2f s)",
            *(self._schema_name, attempt.purpose, attempt.model, attempt.mode, error_kind or "ok"),
            *(usage.total_tokens, attempt.seconds),
        )
        span, self._call_span = self._call_span, None
        if span is not None:
            span.set_attributes(
                {
                    "gen_ai.usage.input_tokens": usage.input_tokens,
                    "gen_ai.usage.output_tokens": usage.output_tokens,
                    "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
                    "gen_ai.response.finish_reasons": [_FINISH_REASONS.get(attempt.stop, attempt.stop)],
                }
            )
            self._set_error(span, error_kind)
            span.end(self._call_start_ns + int(attempt.seconds * 1e9))

    def record_result(self, result: Result[Any]) -> None:
        if self._span is not None:
            self._span.set_attributes(
                {
                    "truecast.schema.fingerprint": result.fingerprint,
                    "truecast.attempts": len(result.attempts),
                    "truecast.repairs": sorted({repair.kind for repair in result.repairs}),
                    "truecast.produced_by": result.produced_by,
                }
            )
            self._set_error(self._span, result.error.kind if result.error else None)

    def _set_error(self, span: Any, error_type: str | None) -> None:
        if error_type:
            span.set_attribute("error.type", error_type)
            span.set_status(self._trace.StatusCode.ERROR)


class _ChunkTelemetry(Telemetry):
    def __init__(self, parent: Telemetry) -> None:
        super().__init__(parent._schema_name)
        self._span = parent._span

    def __enter__(self) -> None:
        pass

    def __exit__(self, exception_type: type[BaseException] | None, *details: object) -> None:
        self._span = None  # The parent ends it.
        super().__exit__(exception_type, *details)

    def record_result(self, result: Result[Any]) -> None:
        pass
