"""Parses replies that you already have. No model is called."""

from datetime import date
from enum import Enum
from typing import TYPE_CHECKING, Any, Unpack, overload

from typing_extensions import TypeForm

from truecast.core.json_value import JsonSchema
from truecast.core.results import Result, to_json_data
from truecast.core.stop_reasons import classify_stop_reason
from truecast.core.validation_context import ValidationContext
from truecast.parsing.examples import format_examples, parse_examples
from truecast.parsing.pipeline import ParsePipeline, ParserOptions, get_parse_pipeline

if TYPE_CHECKING:
    from truecast.core.events import Item
    from truecast.schema.codec import SchemaCodec

type StopReason = str | Enum | None


class Parser[T]:
    """A schema, compiled once. It is immutable and thread-safe, and it pickles if its schema does.

    Every method that parses a reply takes the provider's `stop_reason`, where None means that it is missing.
    `context` is passed to your validators, `source` is the text in which grounded fields are searched, and
    `today` is the reference date for relative dates.
    """

    @overload
    def __init__(self: Parser[Any], schema: JsonSchema, **options: Unpack[ParserOptions]) -> None: ...
    @overload
    def __init__(self, schema: TypeForm[T], **options: Unpack[ParserOptions]) -> None: ...
    def __init__(self, schema: Any, **options: Unpack[ParserOptions]) -> None:
        self._parse_pipeline: ParsePipeline[T] = get_parse_pipeline(schema, **options)
        self._codec = _create_guard_codec(self._parse_pipeline)
        self._examples = parse_examples(self._parse_pipeline)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_parser, (self._parse_pipeline.schema, self._parse_pipeline.options)

    def __repr__(self) -> str:
        return f"Parser({self._parse_pipeline.compiled_schema.name})"

    @property
    def fingerprint(self) -> str:
        """A short digest of the schema, the same in every process."""
        return self._parse_pipeline.compiled_schema.fingerprint

    def instructions(self) -> str:
        """Return the format instructions to include in your own prompt."""
        from truecast.schema.rendering import render_instructions

        compiled_schema = self._parse_pipeline.compiled_schema
        schema = self._codec.schema if self._codec else compiled_schema.json_schema
        text = render_instructions(schema) + format_examples(self._examples, self._codec)
        return "\n".join(filter(None, [text, compiled_schema.format_note]))

    def parse(
        self,
        reply: str,
        stop_reason: StopReason = "stop",
        *,
        context: Any = None,
        source: str | None = None,
        today: date | None = None,
    ) -> T:
        """Return the value in `reply`. Raises `ReplyError`."""
        validation_context = self._parse_pipeline.create_validation_context(context, source, today)
        return self._parse_pipeline.parse_value(
            _get_reply_text(reply), classify_stop_reason(stop_reason), validation_context, self._codec
        )

    def read(
        self,
        reply: str,
        stop_reason: StopReason = "stop",
        *,
        context: Any = None,
        source: str | None = None,
        today: date | None = None,
    ) -> Result[T]:
        """Return the value in `reply` with its repairs, or the error. An invalid reply does not raise."""
        validation_context = self._parse_pipeline.create_validation_context(context, source, today)
        return self._parse_pipeline.parse_reply(
            _get_reply_text(reply), classify_stop_reason(stop_reason), validation_context, self._codec
        )

    def load(
        self, data: Any, *, context: Any = None, source: str | None = None, today: date | None = None
    ) -> Result[T]:
        """Coerce and validate `data`, a stored plain value. A value of an older schema is upgraded."""
        return self._parse_pipeline.validate_and_verify(
            self._parse_pipeline.create_draft(to_json_data(data), is_stored=True),
            self._parse_pipeline.create_validation_context(context, source, today),
        )

    def stream(
        self, *, context: Any = None, source: str | None = None, today: date | None = None
    ) -> ParserStream[T]:
        """Return a parser for one reply that arrives in chunks."""
        return ParserStream(
            self._parse_pipeline,
            self._codec,
            self._parse_pipeline.create_validation_context(context, source, today),
        )


class ParserStream[T]:
    """One streamed reply. Its items and `partial` are previews: only `close` returns the result."""

    def __init__(
        self,
        parse_pipeline: ParsePipeline[T],
        codec: SchemaCodec | None,
        validation_context: ValidationContext,
    ) -> None:
        self._parse_pipeline = parse_pipeline
        self._codec = codec
        self._validation_context = validation_context
        self._preview = parse_pipeline.create_preview(codec, validation_context)

    def feed(self, chunk: str) -> list[Item]:
        """Append `chunk` to the reply. Return the list items that it closed, typed and validated."""
        return self._preview.feed(chunk)

    @property
    def partial(self) -> Any:
        """The value so far as plain data, or None before it opens. It is mutated: copy it to keep it."""
        return self._preview.partial

    def close(self, stop_reason: StopReason = "stop") -> T:
        """Return the value that `Parser.parse` returns for the whole text. Raises `ReplyError`."""
        return self._parse_pipeline.parse_value(
            self._preview.text, classify_stop_reason(stop_reason), self._validation_context, self._codec
        )


@overload
def parse(
    reply: str,
    schema: JsonSchema,
    stop_reason: StopReason = "stop",
    *,
    context: Any = None,
    source: str | None = None,
    today: date | None = None,
    **options: Unpack[ParserOptions],
) -> Any: ...
@overload
def parse[T](
    reply: str,
    schema: TypeForm[T],
    stop_reason: StopReason = "stop",
    *,
    context: Any = None,
    source: str | None = None,
    today: date | None = None,
    **options: Unpack[ParserOptions],
) -> T: ...
def parse(
    reply: str,
    schema: Any,
    stop_reason: StopReason = "stop",
    *,
    context: Any = None,
    source: str | None = None,
    today: date | None = None,
    **options: Unpack[ParserOptions],
) -> Any:
    """Return the value in `reply`, like `Parser(schema, **options).parse`. Raises `ReplyError`."""
    parse_pipeline = get_parse_pipeline(schema, **options)
    codec = _create_guard_codec(parse_pipeline) if options else None
    return parse_pipeline.parse_value(
        _get_reply_text(reply),
        classify_stop_reason(stop_reason),
        parse_pipeline.create_validation_context(context, source, today),
        codec,
    )


def _get_reply_text(reply: object) -> str:
    """SDKs return None for a message without text."""
    if isinstance(reply, str):
        return reply
    if reply is None:
        return ""
    if isinstance(reply, bytes | bytearray):
        return reply.decode()
    raise TypeError(
        f"reply must be str, bytes or None, not {type(reply).__name__}; for parsed data, use Parser.load"
    )


def _create_guard_codec(parse_pipeline: ParsePipeline[Any]) -> SchemaCodec | None:
    guards = parse_pipeline.options.get("guards")
    if guards is None or not (guards.end or guards.counts):
        return None
    from truecast.schema.codec import SchemaCodec

    compiled_schema = parse_pipeline.compiled_schema
    return SchemaCodec(
        compiled_schema.json_schema,
        end=bool(guards.end),
        counts=guards.counts,
        fingerprint=compiled_schema.fingerprint,
    )


def _unpickle_parser(schema: Any, options: ParserOptions) -> Parser[Any]:
    return Parser(schema, **options)
