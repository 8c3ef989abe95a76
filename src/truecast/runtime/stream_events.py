"""Conversion of reply chunks to stream events."""

from collections.abc import Iterator
from typing import Any

from truecast.core.events import Item, Partial, Restart
from truecast.core.json_value import Path
from truecast.core.validation_context import ValidationContext
from truecast.extraction.steps import CallModel
from truecast.parsing.pipeline import ParsePipeline
from truecast.parsing.streaming import StreamPreview


class StreamEventEmitter:
    """The items emitted since the last `Restart` are always items of the final value."""

    def __init__(self, parse_pipeline: ParsePipeline[Any], validation_context: ValidationContext) -> None:
        self._parse_pipeline = parse_pipeline
        self._validation_context = validation_context
        self._preview: StreamPreview | None = None
        self._emitted_items: dict[Path, Any] = {}
        self._is_empty = True

    def begin_reply(self, call: CallModel) -> Iterator[Restart]:
        self._preview = (
            self._parse_pipeline.create_preview(call.preview, self._validation_context)
            if call.preview
            else None
        )
        if call.purpose in ("reask", "mend") or (self._preview and not self._is_empty):
            yield self._restart_stream()

    def feed_text(self, text: str) -> Iterator[Partial | Item]:
        if self._preview is not None and text:
            yield from self._emit_events(self._preview.feed(text), self._preview)

    def emit_merged_value(self, text: str) -> Iterator[Partial | Item | Restart]:
        """Emit the events of a value that was not streamed: one merged from several replies, or cached."""
        preview = self._parse_pipeline.create_preview(None, self._validation_context)
        items = preview.feed(text)
        values = {item.path: item.value for item in items}
        if any(path not in values or values[path] != value for path, value in self._emitted_items.items()):
            yield self._restart_stream()
        yield from self._emit_events(
            [item for item in items if item.path not in self._emitted_items], preview
        )

    def _restart_stream(self) -> Restart:
        self._emitted_items, self._is_empty = {}, True
        return Restart()

    def _emit_events(self, items: list[Item], preview: StreamPreview) -> Iterator[Partial | Item]:
        self._emitted_items.update((item.path, item.value) for item in items)
        yield from items
        if (data := preview.partial) is not None:
            self._is_empty = False
            yield Partial(data)
