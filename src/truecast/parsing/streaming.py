"""Previews of a streamed reply. The final result always comes from parsing the complete text.

An item is emitted at most once, and never from reasoning. Some models close a reasoning tag that they never
opened, so until an end tag is seen, only a value with an unambiguous introduction counts as the answer.
"""

import io
from typing import Any

from truecast.core.events import Item
from truecast.core.json_value import JsonValue, Path
from truecast.core.limits import Limits
from truecast.parsing.stream_items import ListSchema, StreamItemParser
from truecast.syntax.stream_tracker import StreamTracker
from truecast.verification.sensitive_data import mask_preview


class StreamPreview:
    def __init__(self, item_parser: StreamItemParser, limits: Limits) -> None:
        self._item_parser = item_parser
        self._codec = item_parser.codec
        self._masks_numbers = item_parser.verifier.rejects_sensitive
        self._max_size = limits.size
        self._buffer = io.StringIO(newline="")
        self._length = 0
        kinds = item_parser.compiled_schema.root_node.json_kinds
        self._tracker = StreamTracker(
            limits.depth, accepts_json_lines="array" in kinds and "object" not in kinds
        )
        self._list_schemas: dict[Path, ListSchema | None] = {}
        self._emitted_paths: set[Path] = set()
        self._decoded_tree: JsonValue = None
        self._next_decode_length = 0

    @property
    def text(self) -> str:
        return self._buffer.getvalue()

    @property
    def partial(self) -> Any:
        """The value so far as plain data, or None before it opens. It is one object, mutated in place."""
        tree = self._tracker.tree
        if (self._codec is None and not self._masks_numbers) or tree is None:
            return tree
        if tree == {} and self._codec:
            return None  # It may be an envelope, which the caller would then see being filled.
        # Decoding traverses the tree, so a long reply is decoded each time that it grows by 1/32.
        if self._length >= self._next_decode_length or not self._tracker.is_open:
            tree = self._codec.decode(tree, is_complete=False) if self._codec else tree
            self._decoded_tree = mask_preview(tree, self._tracker.is_open) if self._masks_numbers else tree
            self._next_decode_length = self._length * 33 // 32 if self._length > 1000 else 0
        return self._decoded_tree

    def feed(self, chunk: str) -> list[Item]:
        """Append `chunk` to the reply, and return the list items that it closed."""
        if self._length > self._max_size:
            return []  # The buffered text is enough to be rejected as `too_large`.
        self._length += self._buffer.write(chunk)
        spans = self._tracker.feed_chunk(chunk)
        return [item for span in spans if (item := self._read_item(*span))] if spans else []

    def _read_item(self, reply_path: Path, start: int, end: int) -> Item | None:
        list_path = reply_path[:-1]
        if list_path not in self._list_schemas:
            self._list_schemas[list_path] = self._item_parser.find_list_schema(list_path, self._tracker.tree)
        if (list_schema := self._list_schemas[list_path]) is None:
            return None
        path = (*list_schema.path, reply_path[-1])
        if path in self._emitted_paths:
            return None
        self._buffer.seek(start)
        text = self._buffer.read(end - start)
        self._buffer.seek(self._length)
        validated = self._item_parser.parse_item(text, reply_path, list_schema, self._tracker.is_repaired)
        if validated is None or validated.issues:
            return None
        self._emitted_paths.add(path)
        return Item(path, validated.value)
