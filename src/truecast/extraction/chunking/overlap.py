"""Joining the items of consecutive chunks, each of which repeats the last lines of its predecessor."""

from collections.abc import Sequence
from itertools import accumulate

from truecast.core.json_value import Path
from truecast.extraction.chunking.chunks import Chunk, ChunkableSource
from truecast.extraction.chunking.requests import ChunkFailure, LocatedItem
from truecast.localization.text import Span
from truecast.verification.coverage import SourceLines, measure_coverage


def join_items(
    source: ChunkableSource, groups: Sequence[list[LocatedItem]], chunks: Sequence[Chunk]
) -> list[LocatedItem]:
    """Concatenate the items of `chunks`. Of an item in an overlap, the copy with more values is kept."""
    joined: list[LocatedItem] = []
    known: set[str] = set()
    # The indexes of the items that reach into the remaining chunks.
    overlapping: list[int] = []
    # A chunk may repeat more than all of its predecessor.
    earliest_starts = list(accumulate((chunk.body[0][0] for chunk in reversed(chunks)), min))[::-1]
    for items, chunk, earliest in zip(groups, chunks, earliest_starts, strict=True):
        start, first_index = chunk.body[0][0], len(joined)
        overlapping = [index for index in overlapping if _reaches_offset(joined[index], earliest)]
        unmatched = [index for index in overlapping if _reaches_offset(joined[index], start)]
        repetition_count = 0
        for item in items:
            is_in_body = _reaches_offset(item, start)
            copies = (
                index for index in unmatched if _is_same_record(source.lines, joined[index], item, start)
            )
            if is_in_body and (index := next(copies, None)) is not None:
                unmatched.remove(index)
                joined[index] = max(joined[index], item, key=lambda own: len(own.spans))
            elif item.json in known and (item.unsupported_count or not is_in_body):
                repetition_count += bool(item.unsupported_count)
            elif is_in_body or not item.spans:
                joined.append(item)
        if repetition_count and len(joined) == first_index:
            where = source.describe_spans(chunk.body)
            raise ChunkFailure("incomplete", f"the model repeated an earlier answer for {where}")
        overlapping += range(first_index, len(joined))
        known.update(item.json for item in joined[first_index:])
    return _order_items(source, joined, source.get_message_span(chunks[0].body[0][0]))


def _reaches_offset(item: LocatedItem, offset: int) -> bool:
    return any(start >= offset for start, _ in item.spans)


def _is_same_record(lines: SourceLines, earlier: LocatedItem, later: LocatedItem, start: int) -> bool:
    """A chunk that ends or starts inside a record has only some of its values."""
    first, second = ({span for span in item.spans if span[0] >= start} for item in (earlier, later))
    if first <= second or second <= first:
        return True
    key_lines = lines.find_key_lines({(0,): earlier.spans, (1,): later.spans})
    return earlier.json == later.json and key_lines[0,] == key_lines[1,]


def _order_items(source: ChunkableSource, items: list[LocatedItem], region: Span) -> list[LocatedItem]:
    """Records are sorted by line. In prose, a scalar that several chunks mention is one item."""
    spans: dict[Path, list[Span]] = {(index,): item.spans for index, item in enumerate(items) if item.spans}
    if spans and measure_coverage(source.lines, spans, set(), set(), region):
        lines = source.lines.find_key_lines(spans)
        return [items[index] for index in sorted(range(len(items)), key=lambda i: lines.get((i,), region[1]))]
    keys = (index if isinstance(item.value, dict) else item.json for index, item in enumerate(items))
    return list(dict(zip(keys, items, strict=True)).values())
