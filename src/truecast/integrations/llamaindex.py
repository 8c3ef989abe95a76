"""A LlamaIndex output parser and Pydantic program, and a LlamaIndex LLM as a truecast model."""

# ruff: noqa: E402 - `import_extra` runs first, so that a missing package names its extra

from collections.abc import AsyncGenerator, Generator, Iterator, Mapping
from contextlib import aclosing, closing
from typing import Any, Self, Unpack

from pydantic import BaseModel

from truecast.core.errors import SchemaError
from truecast.core.events import Done, Event, Partial
from truecast.core.extras import import_extra
from truecast.core.messages import Media, Request
from truecast.extractor import Extractor
from truecast.integrations.frameworks import FrameworkCall, FrameworkModel, ReplyAccumulator, get_fields
from truecast.models import Model
from truecast.models.token_counts import build_usage
from truecast.models.translation import convert_content
from truecast.parser import Parser
from truecast.parsing.pipeline import ParserOptions
from truecast.runtime.options import ExtractorOptions

import_extra("llama_index.core", "llamaindex")

from llama_index.core import Settings
from llama_index.core.base.llms.types import ChatMessage, ChatResponse, DocumentBlock, ImageBlock, TextBlock
from llama_index.core.llms import LLM
from llama_index.core.output_parsers import PydanticOutputParser
from llama_index.core.program.utils import FlexibleModel
from llama_index.core.prompts import BasePromptTemplate, PromptTemplate
from llama_index.core.types import BasePydanticProgram

__all__ = ["LlamaIndexModel", "TruecastOutputParser", "TruecastProgram"]


class _Accumulator(ReplyAccumulator):
    def add_chunk(self, chunk: ChatResponse) -> str:
        self._read_stop_reasons(chunk.raw)
        self._read_stop_reasons(chunk.additional_kwargs)
        counts = get_fields(get_fields(chunk.raw).get("usage")) or chunk.additional_kwargs
        self._usage = build_usage(
            counts.get("prompt_tokens") or counts.get("input_tokens") or self._usage.input_tokens,
            counts.get("completion_tokens") or counts.get("output_tokens") or self._usage.output_tokens,
            counts.get("total_tokens"),
        )
        # Each chunk's message holds all the text so far.
        self._deltas = [chunk.message.content] if chunk.message.content else self._deltas
        return chunk.delta or ""


class LlamaIndexModel(FrameworkModel):
    """A LlamaIndex LLM for `Extractor(model=...)`. `llm_kwargs` go to each of its calls."""

    _accumulator_class = _Accumulator

    def __init__(self, llm: LLM, **llm_kwargs: Any) -> None:
        super().__init__(llm, llm_kwargs)

    def _iter_response(self, call: FrameworkCall) -> Generator[ChatResponse]:
        if call.is_streaming:
            yield from self.llm.stream_chat(self._convert_messages(call.request), **self._call_settings)
        else:
            yield self.llm.chat(self._convert_messages(call.request), **self._call_settings)

    async def _aiter_response(self, call: FrameworkCall) -> AsyncGenerator[ChatResponse]:
        if call.is_streaming:
            async for chunk in await self.llm.astream_chat(
                self._convert_messages(call.request), **self._call_settings
            ):
                yield chunk
        else:
            yield await self.llm.achat(self._convert_messages(call.request), **self._call_settings)

    def _convert_messages(self, request: Request) -> list[ChatMessage]:
        system = "\n\n".join(filter(None, [self.llm.system_prompt, request.system]))
        messages = [ChatMessage(role="system", content=system)] if system else []
        for message in request.messages:
            messages.append(ChatMessage(role=message.role, content=convert_content(message, _convert_part)))
        return messages


def _convert_part(part: str | Media) -> TextBlock | ImageBlock | DocumentBlock:
    if isinstance(part, str):
        return TextBlock(text=part)
    url, content = (part.content, None) if isinstance(part.content, str) else (None, part.content)
    if part.media_type.startswith("image/"):
        return ImageBlock(url=url, image=content, image_mimetype=part.media_type)
    return DocumentBlock(url=url, data=content, document_mimetype=part.media_type)


class TruecastOutputParser[T: BaseModel](PydanticOutputParser[T]):
    """Replaces `PydanticOutputParser`. LlamaIndex passes it only the text, without a stop reason."""

    def __init__(self, output_cls: type[T], **options: Unpack[ParserOptions]) -> None:
        super().__init__(output_cls)
        self._parser = Parser(output_cls, **options)

    def get_format_string(self, escape_json: bool = True) -> str:
        instructions = self._parser.instructions()
        return instructions.replace("{", "{{").replace("}", "}}") if escape_json else instructions

    def format(self, query: str) -> str:
        # LlamaIndex calls this with a prompt that is already formatted.
        return f"{query}\n\n{self.get_format_string(escape_json=False)}"

    def parse(self, text: str) -> T:
        return self._parser.parse(text)


class TruecastProgram[T: BaseModel](BasePydanticProgram[T]):
    """Replaces `LLMTextCompletionProgram`, and adds stop reasons and retries. Takes `Extractor` options.

    `llm` is a LlamaIndex LLM (by default `Settings.llm`), or any truecast model.
    """

    def __init__(
        self,
        output_cls: type[T],
        prompt: BasePromptTemplate | str,
        llm: LLM | Model | str | None = None,
        **options: Unpack[ExtractorOptions],
    ) -> None:
        self.prompt = PromptTemplate(prompt) if isinstance(prompt, str) else prompt
        self._output_cls, self._llm, self._options = output_cls, llm or Settings.llm, options
        self.extractor = self._build_extractor()

    @classmethod
    def from_defaults(
        cls,
        output_cls: type[T] | None = None,
        prompt_template_str: str | None = None,
        prompt: BasePromptTemplate | None = None,
        llm: LLM | Model | str | None = None,
        output_parser: PydanticOutputParser[T] | None = None,
        verbose: bool = False,
        **options: Unpack[ExtractorOptions],
    ) -> Self:
        """Takes the arguments of `LLMTextCompletionProgram.from_defaults`; `verbose` has no effect."""
        output_cls = output_cls or (output_parser.output_cls if output_parser else None)
        template = prompt or prompt_template_str
        if output_cls is None or template is None or (prompt and prompt_template_str):
            raise SchemaError(
                "from_defaults requires output_cls, and exactly one of prompt and prompt_template_str"
            )
        return cls(output_cls, template, llm, **options)

    @property
    def output_cls(self) -> type[T]:
        return self._output_cls

    def __call__(self, llm_kwargs: Mapping[str, Any] | None = None, **variables: Any) -> T:
        return self._get_extractor(llm_kwargs).extract(self._format_source(variables))

    async def acall(self, llm_kwargs: Mapping[str, Any] | None = None, **variables: Any) -> T:
        return await self._get_extractor(llm_kwargs).aextract(self._format_source(variables))

    def stream_call(
        self, llm_kwargs: Mapping[str, Any] | None = None, **variables: Any
    ) -> Generator[T | FlexibleModel]:
        """Yield unvalidated `FlexibleModel` previews, then the value."""
        with closing(self._get_extractor(llm_kwargs).stream(self._format_source(variables))) as events:
            for event in events:
                yield from _convert_event(event)

    async def astream_call(
        self, llm_kwargs: Mapping[str, Any] | None = None, **variables: Any
    ) -> AsyncGenerator[T | FlexibleModel]:
        async def iter_outputs() -> AsyncGenerator[T | FlexibleModel]:
            async with aclosing(
                self._get_extractor(llm_kwargs).astream(self._format_source(variables))
            ) as events:
                async for event in events:
                    for output in _convert_event(event):
                        yield output

        return iter_outputs()

    def _get_extractor(self, llm_kwargs: Mapping[str, Any] | None) -> Extractor[T]:
        return self._build_extractor(**llm_kwargs) if llm_kwargs else self.extractor

    def _build_extractor(self, **llm_kwargs: Any) -> Extractor[T]:
        if isinstance(self._llm, LLM):
            return Extractor(self._output_cls, LlamaIndexModel(self._llm, **llm_kwargs), **self._options)
        if llm_kwargs:
            raise SchemaError("llm_kwargs requires a LlamaIndex LLM; pass settings= for a truecast model")
        return Extractor(self._output_cls, self._llm, **self._options)

    def _format_source(self, variables: Mapping[str, Any]) -> list[dict[str, Any]]:
        messages = self.prompt.format_messages(self._llm if isinstance(self._llm, LLM) else None, **variables)
        return [
            {"role": message.role.value, "content": list(map(_convert_block, message.blocks))}
            for message in messages
        ]


def _convert_block(block: Any) -> str | Media:
    if isinstance(block, TextBlock):
        return block.text
    url = str(getattr(block, "url", None) or "")
    if isinstance(block, ImageBlock):
        return Media(url or block.resolve_image().read(), block.image_mimetype or "image/jpeg")
    if isinstance(block, DocumentBlock):
        return Media(url or block.resolve_document().read(), block.document_mimetype or "application/pdf")
    raise SchemaError(f"a prompt may hold text, images and documents, not a {type(block).__name__}")


def _convert_event[T: BaseModel](event: Event[T]) -> Iterator[T | FlexibleModel]:
    if isinstance(event, Done):
        yield event.value
    elif isinstance(event, Partial) and isinstance(event.data, dict):
        yield FlexibleModel.model_validate(event.data)
