"""Completing one list: its uncovered records are requested in chunks, and each item is placed by its line.

Every step covers records, dismisses them, or counts a failure against them, so the calls are linear in the
number of records.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import batched, chain

from truecast.core.json_value import JsonValue, Path
from truecast.extraction import prompts
from truecast.extraction.chunking.chunk_schema import create_chunk_spec
from truecast.extraction.chunking.chunks import Chunk
from truecast.extraction.chunking.gaps import ListGap
from truecast.extraction.chunking.requests import (
    MAX_CHUNKS_PER_STEP,
    ChunkAnswer,
    ChunkRequester,
    LocatedItem,
)
from truecast.extraction.request_schema import ValueSpec
from truecast.extraction.steps import Steps
from truecast.localization.text import Span
from truecast.verification.claims import split_words

# The records of a chunk. A filter's answer says nothing about how many items the model can return.
_MIN_CHUNK_SIZE, _MAX_CHUNK_SIZE, _FILTER_CHUNK_SIZE = 10, 200, 100
# How many requests may add nothing: for one record, and in consecutive steps.
_MAX_FAILURES = 2
_MAX_LINES_AFTER_RECORD = 10


class ListCompletion:
    def __init__(
        self, requester: ChunkRequester, gap: ListGap, items: Sequence[LocatedItem], *, is_filter: bool
    ) -> None:
        self._requester, self._gap, self._is_filter = requester, gap, is_filter
        self._source, self._lines = requester.source, requester.source.lines
        self._next_records = dict(zip(gap.coverage.records, gap.coverage.records[1:], strict=False))
        # The items of each record. An item that is not in the source stays behind its predecessor.
        self._items: dict[int, list[LocatedItem]] = defaultdict(list)
        # For the JSON of each item: its records, by the number of words in their key line.
        self._records_by_item: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        self._failure_counts: Counter[int] = Counter()
        self._reopened_records: set[int] = set()
        self.pending = dict(gap.records)
        # The records that a chunk's reply has covered, or has declared not to be items.
        self.resolved: set[int] = set()
        record = -1
        for item, own_record in zip(items, self._find_records(items), strict=True):
            record = record if own_record is None else own_record
            if not any(
                item.spans == other.spans and item.json == other.json for other in self._items[record]
            ):
                self._add_item(record, item)

    def get_items(self) -> list[JsonValue]:
        return [item.value for record in sorted(self._items) for item in self._items[record]]

    def request_records(self, spec: ValueSpec, shown_size: int) -> Steps[None]:
        """Request the pending records. `shown_size` is the most items that one reply has had."""
        gap, stall_count = self._gap, 0
        spec = create_chunk_spec(spec, {gap.path: gap.node}, prompts.CHUNK_PROMPT)
        size = min(
            max(shown_size, _FILTER_CHUNK_SIZE if self._is_filter else _MIN_CHUNK_SIZE), _MAX_CHUNK_SIZE
        )
        while stall_count < _MAX_FAILURES:
            records = sorted(line for line in self.pending if self._failure_counts[line] < _MAX_FAILURES)
            groups = list(batched(records[: size * MAX_CHUNKS_PER_STEP], size, strict=False))
            answers = yield from self._requester.request_chunks(spec, list(map(self._create_chunk, groups)))
            if not answers:
                return
            gains = [self._merge_answer(*pair) for pair in zip(groups, answers, strict=False)]
            if oversized := [len(group) for group, a in zip(groups, answers, strict=False) if a.is_too_large]:
                size = max(1, min(oversized) // 2)
            elif not self._is_filter and any(
                gain < len(group) for gain, group in zip(gains, groups, strict=False)
            ):
                size = max(*gains, size // 2, 1)
            stall_count = 0 if any(gains) or oversized else stall_count + 1

    def _merge_answer(self, records: Sequence[int], answer: ChunkAnswer) -> int:
        """Return how many of `records` the answer resolves."""
        if answer.error and not (answer.is_too_large and len(records) > 1) and answer.error.kind != "budget":
            raise self._requester.create_failure(answer)
        if answer.is_too_large:
            return 0
        items = [] if answer.error else answer.get_items(self._gap.path)
        resolved = {line for line in self._place_items(items, answer.chunk) if self._items[line]}
        if answer.has_no_items(self._gap.path):
            resolved = {line for line in records if self._is_filter or not self.pending.get(line)}
        self.resolved |= resolved
        for line in resolved:
            self.pending.pop(line, None)
        if not (gain := len(resolved.intersection(records))):
            self._failure_counts.update(records)
        return gain

    def _place_items(self, items: Sequence[LocatedItem], chunk: Chunk) -> set[int]:
        """Add the items that come from records without one, and return those records."""
        placed: set[int] = set()
        for item, record in zip(items, self._find_records(items), strict=True):
            if record is None or not chunk.has_in_body(self._lines.spans[record][0]):
                continue
            others = self._items[record]
            if (others and record not in placed) or any(other.json == item.json for other in others):
                continue
            equal_records = chain.from_iterable(self._records_by_item[item.json].values())
            if (earlier := next(equal_records, None)) is not None:
                # The model may be repeating an earlier answer, some of whose values also occur here.
                original = next(other for other in self._items[earlier] if other.json == item.json)
                if self._count_spans(item, record) < max(1, self._count_spans(original, earlier)):
                    continue
                self._reopen_misplaced(item, record)
            elif item.unsupported_count >= len(item.spans):
                continue
            self._add_item(record, item)
            placed.add(record)
        return placed

    def _reopen_misplaced(self, item: LocatedItem, record: int) -> None:
        """An equal item may come from `record`, but have been located in a skipped one with a longer name."""
        word_count = self._count_words(record)
        longer = [own for count, own in self._records_by_item[item.json].items() if count > word_count]
        for line in set().union(*longer) - self._reopened_records - {-1}:
            for removed in self._items.pop(line):
                self._records_by_item[removed.json][self._count_words(line)].discard(line)
            self._reopened_records.add(line)
            self.resolved.discard(line)
            self.pending[line] = True

    def _add_item(self, record: int, item: LocatedItem) -> None:
        self._items[record].append(item)
        self._records_by_item[item.json][self._count_words(record)].add(record)

    def _count_words(self, record: int) -> int:
        return len(split_words(self._lines.get_line(record)))

    def _count_spans(self, item: LocatedItem, record: int) -> int:
        find_record, find_line = self._gap.coverage.find_record, self._lines.find_line
        return sum(find_record(find_line(start)) == record for start, _ in item.spans)

    def _find_records(self, items: Sequence[LocatedItem]) -> list[int | None]:
        spans: dict[Path, list[Span]] = {
            (index,): item.spans for index, item in enumerate(items) if item.spans
        }
        lines = self._lines.find_key_lines(spans)
        return [
            self._gap.coverage.find_record(lines[i,]) if (i,) in lines else None for i in range(len(items))
        ]

    def _create_chunk(self, records: Sequence[int]) -> Chunk:
        """Each record extends to the next, so that wrapped lines and irregular items are sent too."""
        coverage, spans, body = self._gap.coverage, self._lines.spans, []
        limit = self._lines.find_line(self._source.get_message_span(spans[records[0]][0])[1] - 1)
        for record in records:
            if (following := self._next_records.get(record)) is None:
                last = record + coverage.stride - 1
            else:
                reach = max(_MAX_LINES_AFTER_RECORD, 2 * coverage.stride)
                last = min(following - coverage.lead - 1, record + reach)
            last = min(max(last, record + coverage.trail), limit)
            body.append((spans[max(0, record - coverage.lead)][0], spans[last][1]))
        context = self._gap.get_context(self._source, with_ending=self._is_filter)
        headings = [
            span for start, _ in body[:: len(body) - 1 or 1] for span in self._source.get_table_header(start)
        ]
        context += [span for span in headings if self._lines.find_line(span[0]) not in self._next_records]
        return Chunk(self._source.text, body, context)
