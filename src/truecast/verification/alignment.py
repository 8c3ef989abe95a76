"""Chooses, for each claim, the occurrence in the source that it was taken from.

The fields of a list item belong together. The rarest string anchors the item, the others take the nearest
occurrence that no other claim has taken, and items follow one another in source order. A field outside any
list prefers an occurrence that its name labels.

Cost: a constant number of candidates for each claim, found by bisection.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from truecast.core.json_value import Path
from truecast.localization.text import Span
from truecast.verification.claims import Claim, get_item_path, split_words
from truecast.verification.source_index import SourceIndex

type Located = tuple[Claim, list[Span]]

_MAX_CANDIDATES = 40
_MAX_NEIGHBOURS = 6
_LABEL_WINDOW = 30
# A column is tabular if it has this many values, and this share of them is on the line of their item.
_MIN_COLUMN_LENGTH, _MIN_ALIGNED_SHARE = 4, 0.75
_MAX_WRAPPED_LINES = 2
_find_separators = re.compile(r"[,;.] | and |(?<=[가-힣])[랑와과고] ").finditer
_DIGITS_TO_NEWLINES = str.maketrans("0123456789", "\n" * 10)


def align_claims(located: list[Located], index: SourceIndex) -> dict[Path, Span]:
    """The span of each claim. A value of a table that occurs only in other rows gets none."""
    if all(len(spans) < 2 and int not in map(type, claim.path) for claim, spans in located):
        return {claim.path: spans[0] for claim, spans in located if spans}
    items: dict[Path, list[Located]] = defaultdict(list)
    for claim, spans in located:
        if spans:
            items[get_item_path(claim.path)].append((claim, spans))
    aligner = _Aligner(index)
    outside_lists = items.pop((), [])
    for item_path, fields in items.items():
        aligner.align_item(item_path, fields)
    for claim, spans in outside_lists:
        aligner.align_field(claim, spans)
    for path in {*aligner.confine_to_rows(), *aligner.find_misplaced()}:
        del aligner.spans[path]
    return aligner.spans


def _rank_as_anchor(field: Located) -> tuple[bool, int]:
    """A string identifies its item better than a number, which may also be a row or house number."""
    claim, spans = field
    return not isinstance(claim.value, str) or claim.policy == "inferred", len(spans)


class _Item(NamedTuple):
    anchor: Span
    is_anchor_unique: bool
    fields: list[Located]


class _Aligner:
    def __init__(self, index: SourceIndex) -> None:
        self.spans: dict[Path, Span] = {}
        self._index = index
        self._is_taken = bytearray(len(index.text) + 1)
        # For each list, the offset of its latest item.
        self._cursors: dict[Path, int] = {}
        self._anchor_lines: set[int] = set()
        # For each column, the path of each value and its distance in lines from its item's anchor.
        self._columns: dict[Path, list[tuple[Path, int]]] = defaultdict(list)
        self._items: dict[Path, list[_Item]] = defaultdict(list)

    def align_field(self, claim: Claim, spans: list[Span]) -> None:
        def rank(span: Span) -> tuple[int, int]:
            return -self._count_label_words(claim, span), self._is_taken[span[0]]

        candidates = spans[:_MAX_CANDIDATES] + spans[_MAX_CANDIDATES:][-_MAX_CANDIDATES:]
        self._take(claim, min(candidates, key=rank) if len(spans) > 1 else spans[0])

    def align_item(self, item_path: Path, fields: list[Located]) -> None:
        anchor_field = min(fields, key=_rank_as_anchor) if len(fields) > 1 else fields[0]
        others = [field for field in fields if field is not anchor_field]
        # An inner list starts where its enclosing item does.
        if (start := self._cursors.get(list_path := item_path[:-1])) is None:
            start = self._cursors.get(get_item_path(list_path)[:-1], 0)
        anchor = self._select_anchor(anchor_field[1], others, start)
        self._cursors[list_path] = anchor[0]
        self._anchor_lines.add(self._index.get_line_number(anchor[0]))
        self._take(anchor_field[0], anchor)
        if others and isinstance(anchor_field[0].value, str):
            self._items[list_path].append(_Item(anchor, len(anchor_field[1]) == 1, others))
        anchor_position = fields.index(anchor_field)
        # Strings go first, so that a number inside a product name is not taken for the quantity.
        for position, (claim, spans) in sorted(
            enumerate(fields), key=lambda f: type(f[1][0].value) is not str
        ):
            distance = 0
            if position != anchor_position:
                self._take(claim, self._select_nearest(claim, spans, anchor, position > anchor_position))
                distance = self._count_lines_between(anchor, self.spans[claim.path])
            if claim.policy != "inferred":
                self._columns[list_path + claim.path[len(item_path) :]].append((claim.path, distance))

    def confine_to_rows(self) -> Iterator[Path]:
        """Move each span from another item's row into its own, and yield the numbers that are not there."""
        for items in self._items.values():
            items.sort(key=lambda item: item.anchor)
            rows = self._split_rows([item.anchor for item in items])
            for item, row in zip(items, rows, strict=True):
                for claim, spans in item.fields:
                    start = self.spans[claim.path][0]
                    other_row = rows[max(0, bisect_right(rows, start, key=lambda row: row[0]) - 1)]
                    if row[0] <= start < row[1] or not other_row[0] <= start < other_row[1]:
                        continue
                    if own := _slice_spans(spans, row):
                        self._take(claim, own[0])
                    elif _is_number(claim) and item.is_anchor_unique and self._has_all_numbers(item, row):
                        yield claim.path

    def _split_rows(self, anchors: list[Span]) -> list[Span]:
        """The line of each anchor. The last clause separator between two anchors divides their line."""
        rows = [self._index.get_line_span(anchor[0]) for anchor in anchors]
        for position, (left, right) in enumerate(pairwise(anchors)):
            if right[0] < rows[position][1]:
                separators = list(_find_separators(self._index.text, left[1], right[0]))
                boundary = separators[-1].end() if separators else None
                rows[position + 1] = boundary or rows[position][0], rows[position][1]
                rows[position] = rows[position][0], boundary or rows[position][1]
        return rows

    def _has_all_numbers(self, item: _Item, row: Span) -> bool:
        """A row with fewer numbers than its item may refer to another row, as in `at the same price`."""
        spans = self._index.number_spans
        stated_count = len(_slice_spans(spans, row)) - len(_slice_spans(spans, item.anchor))
        return stated_count >= sum(_is_number(claim) for claim, _ in item.fields)

    def find_misplaced(self) -> list[Path]:
        misplaced = []
        for column in self._columns.values():
            aligned_count = sum(distance == 0 for _, distance in column)
            if len(column) >= _MIN_COLUMN_LENGTH and aligned_count >= _MIN_ALIGNED_SHARE * len(column):
                misplaced += [path for path, distance in column if self._is_in_other_row(path, distance)]
        return misplaced

    def _is_in_other_row(self, path: Path, distance: int) -> bool:
        return distance > _MAX_WRAPPED_LINES or (
            distance > 0 and self._index.get_line_number(self.spans[path][0]) in self._anchor_lines
        )

    def _select_anchor(self, spans: list[Span], others: list[Located], start: int) -> Span:
        """The next free occurrence whose line also states the most other fields of the item."""
        if len(spans) == 1:
            return spans[0]
        first = bisect_left(spans, (start, 0))
        best, best_rank = spans[0], (True, len(others) + 1)
        for span in spans[first : first + _MAX_CANDIDATES] + spans[: min(first, _MAX_CANDIDATES)]:
            distant_count = sum(
                all(self._count_lines_between(span, near) for near in _get_neighbours(other, span, 1))
                for _, other in others
            )
            if (rank := (bool(self._is_taken[span[0]]), distant_count)) < best_rank:
                best, best_rank = span, rank
            if best_rank == (False, 0):
                break
        return best

    def _select_nearest(self, claim: Claim, spans: list[Span], anchor: Span, is_after_anchor: bool) -> Span:
        def rank(span: Span) -> tuple[int, ...]:
            line_distance = self._count_lines_between(anchor, span)
            return (
                self._is_taken[span[0]],
                -self._count_label_words(claim, span) if not line_distance else 0,
                (span[0] >= anchor[0]) != is_after_anchor,
                line_distance,
                abs(span[0] - anchor[0]),
            )

        if len(spans) > 1:
            neighbours = _get_neighbours(spans, anchor, _MAX_NEIGHBOURS)
            spans = [span for span in neighbours if not self._count_lines_between(anchor, span)] or neighbours
        return min(spans, key=rank) if len(spans) > 1 else spans[0]

    def _take(self, claim: Claim, span: Span) -> None:
        self.spans[claim.path] = span
        self._is_taken[span[0] : span[1]] = b"\1" * (span[1] - span[0])

    def _count_lines_between(self, first: Span, second: Span) -> int:
        if second < first:
            first, second = second, first
        if second[0] < first[1]:
            return 0
        return self._index.get_line_number(second[0]) - self._index.get_line_number(first[1] - 1)

    def _count_label_words(self, claim: Claim, span: Span) -> int:
        """How many words of the claim's path precede `span` on its line, with no other number between."""
        label = self._index.lowercase[max(0, span[0] - _LABEL_WINDOW) : span[0]].rpartition("\n")[2]
        words = split_words(label.translate(_DIGITS_TO_NEWLINES).rpartition("\n")[2])
        return len(words) and sum(
            word in words for step in claim.path if isinstance(step, str) for word in split_words(step)
        )


def _is_number(claim: Claim) -> bool:
    return claim.policy != "inferred" and (not isinstance(claim.value, str) or claim.node.kind == "decimal")


def _slice_spans(spans: list[Span], extent: Span) -> list[Span]:
    return spans[bisect_left(spans, (extent[0], 0)) : bisect_left(spans, (extent[1], 0))]


def _get_neighbours(spans: list[Span], anchor: Span, count: int) -> list[Span]:
    position = bisect_left(spans, anchor)
    return spans[max(0, position - count) : position + count]
