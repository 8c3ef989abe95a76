"""The scanner for streamed text. It yields a plain-data preview and the spans of closed list items.

Cost: linear in the text, for any chunk size. Only the unscanned suffix is kept, and a suffix that stays
incomplete (an unterminated comment, for example) is rescanned with exponential backoff.
"""

import re

from truecast.core.json_value import JsonValue, MissingValue, NumberLiteral, Path, UnquotedString
from truecast.syntax.escapes import unescape_string
from truecast.syntax.scanner import Scanner

_SHORT_TEXT_LENGTH = 256
# The start of a regular member, with nothing to scan yet except possibly an open string.
_match_pending_member = re.compile(
    r"""[ \n\r\t]*+,?+[ \n\r\t]*+
    (?:"([^"\\]*+)(?:"(?::[ ]?+(?:"([^"\\]*+)(?:"(?:,[ \n]*+)?+)?+|[\w.-]*+,?+))?+)?+)?+""",
    re.X,
).fullmatch
_match_pending_item = re.compile(r"""[ \n\r\t]*+,?+[ \n\r\t]*+(?:[\w.-]++|\{)?+""").fullmatch
_match_complete_escapes = re.compile(
    r"(?:[^\\]++|\\u[dD][89abAB]..\\u....|\\u(?![dD][89abAB])....|\\[^u])*+", re.S
).match


class StreamScanner(Scanner):
    is_streaming = reports_items = True

    def __init__(self, max_depth: int, offset: int) -> None:
        super().__init__(max_depth)
        # The path, start and end of each closed item of an outermost list, until the caller clears them.
        self.item_spans: list[tuple[Path, int, int]] = []
        self.unread = ""
        self._offset = offset  # Of `unread` in the whole text.
        self._retry_length = 0
        self._item_start = 0
        self._list_depth = 0  # Of the outermost open list.
        self._preview_step: str | int | None = None  # The key or index of the previewed open string.
        self._previewed_segment_count = 0
        self._undecoded = ""

    def feed_chunk(self, chunk: str) -> None:
        """Raises `JsonSyntaxError`."""
        text = self.unread = self.unread + chunk
        if len(text) < self._retry_length or self._needs_more_text(text):
            return
        if self._string is None:
            self._remove_string_preview()
            if self.stack:
                self.pos = 0
                self._scan_regular_members(text)
                text = self._drop_scanned_text(text)
                if not self.stack or self._needs_more_text(text):
                    return
        self.scan_text(text, 0)
        text = self._drop_scanned_text(text)
        self._retry_length = len(text) * 5 // 4 if len(text) > _SHORT_TEXT_LENGTH else 0
        if self._string:
            self._extend_string_preview()

    def _needs_more_text(self, text: str) -> bool:
        if self._string or not self.stack or len(text) > _SHORT_TEXT_LENGTH:
            return False
        container = self.stack[-1][0]
        match = (_match_pending_member if type(container) is dict else _match_pending_item)(text)
        if match and match.lastindex == 2 and (self._preview_step is not None or match[1] not in container):
            self._preview_step = match[1]
            container[match[1]] = match[2]
        return match is not None

    def _drop_scanned_text(self, text: str) -> str:
        self._offset += self.pos
        if self._string:
            self._string.start -= self.pos
        self.unread = text[self.pos :]
        return self.unread

    def _extend_string_preview(self) -> None:
        assert self._string is not None
        container, step, segments = self.stack[-1][0], self._string_step, self._string.segments
        if self._preview_step is None:
            if type(container) is dict and step in container:
                return
            super()._add_value(step, "")
            self._preview_step, self._previewed_segment_count, self._undecoded = step, 0, ""
        raw = self._undecoded + "".join(segments[self._previewed_segment_count :])
        decodable_length = _match_complete_escapes(raw).end() if len(raw) < _SHORT_TEXT_LENGTH else len(raw)  # type: ignore[union-attr]
        self._previewed_segment_count, self._undecoded = len(segments), raw[decodable_length:]
        # With no other reference to it, CPython grows the string in place.
        preview, container[step] = container[step], None
        preview += unescape_string(raw[:decodable_length])[0] if "\\" in raw else raw
        container[step] = preview

    def _remove_string_preview(self) -> None:
        if self._preview_step is not None:
            del self.stack[-1][0][self._preview_step]
            self._preview_step = None

    def _add_value(self, step: str | int, value: JsonValue) -> None:
        self._remove_string_preview()
        super()._add_value(step, None if type(value) is MissingValue else value)

    def _parse_token(self, token: str, step: str | int) -> JsonValue:
        value = super()._parse_token(token, step)
        if type(value) is NumberLiteral:
            is_decimal = re.fullmatch(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d\d?)?", token)
            value = self._token_cache[token] = float(token) if is_decimal and len(token) < 100 else token
        elif type(value) is UnquotedString:
            value = self._token_cache[token] = str(value)
        return value

    def _open_container(self, step: str | int, closer: str, offset: int) -> tuple[JsonValue, str]:
        if len(self.stack) == self._list_depth:
            self._item_start = self._offset + offset
        frame = super()._open_container(step, closer, offset)
        if not self._list_depth and closer[0] != "}":
            self._list_depth = len(self.stack)
        return frame

    def _close_container(self, end: int) -> None:
        super()._close_container(end)
        if len(self.stack) < self._list_depth:
            self._list_depth = 0
        elif self.stack:
            self._on_item_read(self._item_start - self._offset, end)

    def _on_item_read(self, start: int, end: int) -> None:
        if len(self.stack) == self._list_depth and self.omission_path is None:
            path = (*self._path, len(self.stack[-1][0]) - 1)
            self.item_spans.append((path, self._offset + start, self._offset + end))
