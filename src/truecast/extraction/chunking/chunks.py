"""The parts of a source that are sent in separate requests. All offsets are those of the whole source."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from truecast.core.messages import join_source_text
from truecast.extraction.state import ExtractionInput
from truecast.localization.text import Span
from truecast.verification.coverage import SourceLines

_MAX_PREAMBLE_LENGTH = 400
_MAX_HEADER_LENGTH = 400
_MAX_RANGES_IN_MESSAGE = 8
# Where to end a chunk, in order of preference.
_BOUNDARIES = ("\f", "\n\n", "\n", ". ", " ")
_find_numbers = re.compile(r"\d+(?:[-/.,:]\d+)*").findall


@dataclass(frozen=True)
class Chunk:
    source: str
    # The regions to extract from, in source order.
    body: Sequence[Span]
    # Regions that only help to understand `body`, such as a table header.
    context: Sequence[Span] = ()

    @cached_property
    def spans(self) -> list[Span]:
        """All regions in source order. Those with only white space between them are joined."""
        spans: list[Span] = []
        for start, end in sorted([*self.context, *self.body]):
            if spans and not self.source[spans[-1][1] : start].strip():
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    @cached_property
    def text(self) -> str:
        return "\n".join(self.source[start:end] for start, end in self.spans)

    def to_source_span(self, start: int, end: int) -> Span:
        """Convert offsets in `text`."""
        index = bisect_right(self._text_offsets, start) - 1
        shift = self.spans[index][0] - self._text_offsets[index]
        return start + shift, end + shift

    def has_in_body(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.body)

    @cached_property
    def _text_offsets(self) -> list[int]:
        return list(accumulate((end - start + 1 for start, end in self.spans), initial=0))


class ChunkableSource:
    """The text of an extraction's input, with its lines, pages and table headers."""

    def __init__(self, input: ExtractionInput, text: str) -> None:
        self.input = input
        self.text = text

    @cached_property
    def lines(self) -> SourceLines:
        return SourceLines(self.text)

    @cached_property
    def message_spans(self) -> list[Span]:
        lengths = [len(join_source_text(message.parts)) for message in self.input.messages]
        starts = accumulate((length + len("\n\n") for length in lengths), initial=0)
        return [(start, start + length) for start, length in zip(starts, lengths, strict=False)]

    def get_message_span(self, offset: int) -> Span:
        return next(span for span in reversed(self.message_spans) if span[0] <= offset)

    def create_input(self, chunk: Chunk) -> ExtractionInput:
        """The input, with `chunk` in place of the message that it is part of."""
        messages = list(self.input.messages)
        index = self.message_spans.index(self.get_message_span(chunk.body[0][0]))
        messages[index] = replace(messages[index], parts=(chunk.text,))
        return replace(self.input, messages=tuple(messages))

    def get_preamble(self, end: int) -> list[Span]:
        """The message's first lines, up to offset `end` or a table. They may state the task or a unit."""
        start, spans = self.get_message_span(end)[0], []
        for line in range(self.lines.find_line(start), len(self.lines.spans)):
            span = self.lines.spans[line]
            if span[1] > min(end, start + _MAX_PREAMBLE_LENGTH) or self._is_in_table(line):
                break
            spans += [span] if span[0] >= start else []
        return spans

    def get_table_header(self, offset: int) -> list[Span]:
        """The nearest table header before `offset`, and the first of the message if it is another."""
        start, starts = self.get_message_span(offset)[0], self._header_starts
        low, high = bisect_right(starts, start - 1), bisect_right(starts, offset - 1)
        # The nearest may be a section heading, below which the columns are not named again.
        indexes = sorted({low, high - 1}) if low < high else []
        return [self.lines.spans[self.lines.find_line(starts[index])] for index in indexes]

    def split_region(self, region: Span, size: int) -> list[Span]:
        """Cut `region` into spans of at most `size` characters, at the strongest boundary near each limit."""
        (start, end), spans = region, []
        while end - start > size:
            found = ((self.text.rfind(mark, start + size // 2, start + size), mark) for mark in _BOUNDARIES)
            cut = next((offset + len(mark) for offset, mark in found if offset >= 0), start + size)
            spans.append((start, cut))
            start = cut
        return [span for span in [*spans, (start, end)] if self.text[slice(*span)].strip()]

    def describe_spans(self, spans: Iterable[Span]) -> str:
        """`pages 3-5, 9`, or the lines if the source has no pages."""
        unit, breaks = (
            ("page", self.lines.page_breaks) if self.lines.page_breaks else ("line", self._newlines)
        )
        ranges: list[list[int]] = []
        for start, end in sorted(spans):
            length = len(self.text[start:end].rstrip())
            first, last = (bisect_right(breaks, offset) + 1 for offset in (start, start + length - 1))
            if ranges and first <= ranges[-1][1] + 1:
                ranges[-1][1] = max(last, ranges[-1][1])
            else:
                ranges.append([first, last])
        texts = [str(first) if first == last else f"{first}-{last}" for first, last in ranges]
        suffix = ", ..." if len(texts) > _MAX_RANGES_IN_MESSAGE else ""
        plural = "" if ranges[0][0] == ranges[-1][1] else "s"
        return f"{unit}{plural} {', '.join(texts[:_MAX_RANGES_IN_MESSAGE])}{suffix}"

    @cached_property
    def _newlines(self) -> list[int]:
        return [match.end() for match in re.finditer("\n", self.text)]

    @cached_property
    def _header_starts(self) -> list[int]:
        """A header is the last line with words before the rows of a table."""
        starts, header = list[int](), None
        for line, (start, end) in enumerate(self.lines.spans):
            if self._is_in_table(line):
                starts += [] if header is None else [header]
                header = None
            elif len(_find_numbers(text := self.text[start:end])) < 2 and any(map(str.isalpha, text)):
                header = start if end - start <= _MAX_HEADER_LENGTH else None
        return starts

    def _is_in_table(self, line: int) -> bool:
        """Whether `line` and the next two have several numbers each."""
        rows = self.lines.spans[line : line + 3]
        return len(rows) == 3 and all(len(_find_numbers(self.text, *span)) > 1 for span in rows)
