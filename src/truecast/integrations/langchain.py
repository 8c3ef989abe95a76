"""A LangChain output parser, and a LangChain chat model as a truecast model."""

# ruff: noqa: E402 - `import_extra` runs first, so that a missing package names its extra

from collections.abc import AsyncGenerator, AsyncIterator, Generator, Iterator
from typing import Any, Self, Unpack

from pydantic import PrivateAttr

from truecast.core.errors import ProviderErrorKind, ReplyError, sanitize_text
from truecast.core.events import Partial
from truecast.core.extras import import_extra
from truecast.core.messages import Media, Reply, Request
from truecast.core.results import Result
from truecast.extractor import Extractor
from truecast.integrations.frameworks import FrameworkCall, FrameworkModel, ReplyAccumulator
from truecast.models.failures import CallFailure
from truecast.models.token_counts import build_usage
from truecast.models.translation import (
    convert_content,
    extract_misplaced_reply,
    serialize_arguments,
    to_base64,
)
from truecast.parser import Parser, ParserStream
from truecast.parsing.pipeline import ParserOptions

import_extra("langchain_core", "langchain")

from langchain_core import exceptions
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.output_parsers import BaseTransformOutputParser
from langchain_core.outputs import ChatGeneration, Generation
from langchain_core.runnables import Runnable

__all__ = ["LangChainModel", "OutputError", "TruecastOutputParser"]


_KIND_BY_EXCEPTION: dict[type[Exception], ProviderErrorKind] = {
    exceptions.ContextOverflowError: "too_long",
    exceptions.ModelAuthenticationError: "auth",
    exceptions.ModelPermissionDeniedError: "auth",
    exceptions.ModelInvalidRequestError: "bad_request",
    exceptions.ModelRateLimitError: "rate_limit",
    exceptions.ModelAPIError: "outage",
    exceptions.ModelConnectionError: "outage",
    exceptions.ModelTimeoutError: "outage",
    exceptions.IncompleteStreamError: "outage",
}


class OutputError(ReplyError, exceptions.OutputParserException):
    """A `ReplyError` that LangChain's retries and fallbacks recognize as a parser error."""

    @classmethod
    def from_reply_error(cls, error: ReplyError, reply: str) -> Self:
        converted = cls.__new__(cls, *error.args)
        vars(converted).update(
            vars(error), llm_output=sanitize_text(reply, 2000), observation=None, send_to_llm=False
        )
        return converted


class _Accumulator(ReplyAccumulator):
    def __init__(self, generation: Generation | None = None) -> None:
        super().__init__()
        self._calls: dict[object, list[str]] = {}
        self._phase: str | None = None
        self._reasoning_deltas: list[str] = []
        if generation:
            self.add_chunk(generation)

    @property
    def text(self) -> str:
        text = "\n".join(map("".join, self._calls.values())) or super().text
        return text if text.strip() else extract_misplaced_reply("".join(self._reasoning_deltas)) or text

    def add_chunk(self, chunk: str | BaseMessage | Generation) -> str:
        if isinstance(chunk, Generation):
            self._read_stop_reasons(chunk.generation_info)
            return self.add_chunk(chunk.message if isinstance(chunk, ChatGeneration) else chunk.text)
        self._deltas.append(text := chunk if isinstance(chunk, str) else self._extract_text(chunk.content))
        if not isinstance(chunk, AIMessage):
            return text
        # A provider package sets `model_provider` on every chunk, and the stop reason only on the last.
        self._expects_reason |= "model_provider" in chunk.response_metadata
        self._read_stop_reasons(chunk.response_metadata)
        self._read_stop_reasons({"refusal": chunk.additional_kwargs.get("refusal")})
        if counts := chunk.usage_metadata:
            cached_tokens = counts.get("input_token_details", {}).get("cache_read")
            self._usage += build_usage(
                counts["input_tokens"], counts["output_tokens"], counts.get("total_tokens"), cached_tokens
            )
        self._reasoning_deltas.append(str(chunk.additional_kwargs.get("reasoning_content") or ""))
        return text + self._add_calls(chunk)

    def _extract_text(self, content: str | list[Any]) -> str:
        """Join the text blocks, except OpenAI's commentary, which a stream marks only at its start."""
        text = ""
        for block in [content] if isinstance(content, str) else content:
            block = {"type": "text", "text": block} if isinstance(block, str) else block
            self._phase = block.get("phase") or self._phase
            self._read_stop_reasons({"refusal": block.get("refusal")})
            text += (
                block.get("text", "") if block.get("type") == "text" and self._phase != "commentary" else ""
            )
        return text

    def _add_calls(self, message: AIMessage) -> str:
        """Prefer the raw argument text where it exists, because LangChain closes truncated JSON."""
        if chunks := getattr(message, "tool_call_chunks", None):
            deltas = [(chunk["index"], chunk["args"]) for chunk in chunks]
        elif raw_calls := message.additional_kwargs.get("tool_calls"):
            deltas = [(None, call["function"]["arguments"]) for call in raw_calls]
        else:
            deltas = [(None, call["args"]) for call in (*message.tool_calls, *message.invalid_tool_calls)]
        preview = ""
        for index, arguments in deltas:
            text = "" if arguments is None else serialize_arguments(arguments)
            self._calls.setdefault(object() if index is None else index, []).append(text)
            preview += text if len(self._calls) == 1 else ""
        return preview


class LangChainModel(FrameworkModel):
    """A LangChain chat model, or any runnable from messages to a message, for `Extractor(model=...)`."""

    _accumulator_class = _Accumulator

    def _iter_response(self, call: FrameworkCall) -> Generator[Any]:
        messages = _convert_messages(call.request)
        yield from self.llm.stream(messages) if call.is_streaming else [self.llm.invoke(messages)]

    async def _aiter_response(self, call: FrameworkCall) -> AsyncGenerator[Any]:
        if call.is_streaming:
            async for chunk in self.llm.astream(_convert_messages(call.request)):
                yield chunk
        else:
            yield await self.llm.ainvoke(_convert_messages(call.request))

    def _convert_exception(self, error: Exception) -> CallFailure:
        if isinstance(error, exceptions.ModelRefusalError):
            return CallFailure({"code": "refusal"})
        failure = CallFailure.from_exception(error)
        kinds = [kind for error_class, kind in _KIND_BY_EXCEPTION.items() if isinstance(error, error_class)]
        return CallFailure(str(error), kind=kinds[0]) if kinds and failure.status is None else failure


def _convert_messages(request: Request) -> list[BaseMessage]:
    messages: list[BaseMessage] = [SystemMessage(request.system)] if request.system else []
    for message in request.messages:
        messages.append(
            (HumanMessage if message.role == "user" else AIMessage)(convert_content(message, _convert_part))
        )
    return messages


def _convert_part(part: str | Media) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"url": part.content} if isinstance(part.content, str) else {"base64": to_base64(part.content)}
    if part.media_type.startswith("image/"):
        return {"type": "image", "mime_type": part.media_type, **source}
    return {"type": "file", "mime_type": part.media_type, "filename": "document.pdf", **source}


class _EchoModel:
    """Replies with the source, so that an existing reply goes through the extractor's fixer and checks."""

    def complete(self, request: Request) -> Reply:
        return Reply(str(request.messages[0].parts[0]), "complete")


class TruecastOutputParser[T](BaseTransformOutputParser[T]):
    """Replaces `PydanticOutputParser` and, given an `llm`, `OutputFixingParser`. Takes `Parser` options.

    A stream yields `truecast.Partial` previews and then the validated value, or raises `OutputError`.
    """

    pydantic_object: Any
    _options: ParserOptions = PrivateAttr()
    _parser: Parser[T] = PrivateAttr()
    _fixer: Extractor[T] | None = PrivateAttr(None)

    def __init__(
        self,
        pydantic_object: type[T] | Any,
        *,
        llm: Any = None,
        max_retries: int = 1,
        **options: Unpack[ParserOptions],
    ) -> None:
        super().__init__(pydantic_object=pydantic_object)  # type: ignore[call-arg]
        self._options = options
        self._parser = Parser(pydantic_object, **options)
        if llm is not None and max_retries > 0:
            fixer = LangChainModel(llm) if isinstance(llm, Runnable) else llm
            self._fixer = Extractor(
                pydantic_object, _EchoModel(), fixer=fixer, retries=max_retries, **options
            )

    @classmethod
    def from_llm(cls, llm: Any, parser: Any, *, max_retries: int = 1) -> Self:
        """Like `OutputFixingParser.from_llm`. `parser` is this class or a `PydanticOutputParser`."""
        options = parser._options if isinstance(parser, TruecastOutputParser) else {}
        return cls(parser.pydantic_object, llm=llm, max_retries=max_retries, **options)

    @property
    def OutputType(self) -> Any:
        return Any if isinstance(self.pydantic_object, dict) else self.pydantic_object

    @property
    def _type(self) -> str:
        return "truecast"

    def get_format_instructions(self) -> str:
        return self._parser.instructions()

    def parse(self, text: str) -> T:
        return self.parse_result([Generation(text=text)])

    async def aparse(self, text: str) -> T:
        return await self.aparse_result([Generation(text=text)])

    def parse_result(self, result: list[Generation], *, partial: bool = False) -> T:
        return self._parse_reply(_Accumulator(result[0]))

    async def aparse_result(self, result: list[Generation], *, partial: bool = False) -> T:
        return await self._aparse_reply(_Accumulator(result[0]))

    def _transform(self, input: Iterator[str | BaseMessage]) -> Iterator[Any]:
        accumulator, stream = _Accumulator(), self._parser.stream()
        for chunk in input:
            yield from _build_previews(stream, accumulator.add_chunk(chunk))
        yield self._parse_reply(accumulator)

    async def _atransform(self, input: AsyncIterator[str | BaseMessage]) -> AsyncIterator[Any]:
        accumulator, stream = _Accumulator(), self._parser.stream()
        async for chunk in input:
            for preview in _build_previews(stream, accumulator.add_chunk(chunk)):
                yield preview
        yield await self._aparse_reply(accumulator)

    def _parse_reply(self, accumulator: ReplyAccumulator) -> T:
        result = self._parser.read(text := accumulator.text, accumulator.stop_reason)
        return _unwrap_result(self._fixer.run(text) if self._fixer and _is_fixable(result) else result, text)

    async def _aparse_reply(self, accumulator: ReplyAccumulator) -> T:
        result = self._parser.read(text := accumulator.text, accumulator.stop_reason)
        return _unwrap_result(
            await self._fixer.arun(text) if self._fixer and _is_fixable(result) else result, text
        )


def _build_previews(stream: ParserStream[Any], text: str) -> list[Partial]:
    """Wrap each preview in `Partial`, because LangChain would concatenate bare lists or dicts."""
    stream.feed(text)
    return [Partial(stream.partial)] if text and stream.partial is not None else []


def _is_fixable(result: Result[Any]) -> bool:
    """A fixer sees only the reply, so it would have to guess a truncated or ambiguous value."""
    return result.error is not None and result.error.kind in ("invalid", "no_value")


def _unwrap_result[T](result: Result[T], reply: str) -> T:
    if isinstance(result.error, ReplyError):
        raise OutputError.from_reply_error(result.error, reply)
    return result.unwrap()
