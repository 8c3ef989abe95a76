"""Finds the records of a source that a list lacks. No model is called, and the cost is linear.

A record is a line, or a block of lines around a key line, with the shape of those that the items were taken
from. Lines are counted from 0, without the blank ones.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import median_low

from truecast.core.evidence import Evidence
from truecast.core.json_value import Path
from truecast.localization.text import Span
from truecast.verification.claims import get_item_path
from truecast.verification.record_shapes import RecordMatcher

# The spans of each item's values, by the item's path.
type ItemSpans = dict[Path, list[Span]]

# A model seldom stops early in a shorter list, so a doubtful record beside one is not worth a call.
_LONG_LIST_LENGTH = 10
# The consecutive lines that are too many for a coincidence, by whether their shape is distinctive.
_MIN_RUN_LENGTH = {True: 3, False: 8}
_MAX_SAMPLES = 200


class SourceLines:
    """The non-blank lines of a text."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.spans = [match.span() for match in re.finditer(r"[^\n\f\r]+", text) if not match[0].isspace()]
        self.page_breaks = [match.end() for match in re.finditer("\f", text)]
        self._starts = [start for start, _ in self.spans]

    def get_line(self, line: int) -> str:
        return self.text[slice(*self.spans[line])]

    def find_line(self, offset: int) -> int:
        return max(0, bisect_right(self._starts, offset) - 1)

    def find_key_lines(self, items: ItemSpans) -> dict[Path, int]:
        """For each item, the line with most of its values. A heading that items share is the last choice."""
        counts = {path: Counter(self.find_line(start) for start, _ in spans) for path, spans in items.items()}
        item_counts = Counter(line for own in counts.values() for line in own)
        return {
            path: min((-count, item_counts[line], line) for line, count in own.items())[2]
            for path, own in counts.items()
        }


@dataclass(frozen=True, slots=True)
class Coverage:
    """The records of one list in a source, each as its key line."""

    records: list[int]
    # For each record that no item claims: False if it may be something else, such as a tax or a heading.
    uncovered: dict[int, bool]
    # How many lines a record has before and after its key line, and the usual distance between records.
    lead: int
    trail: int
    stride: int

    def find_record(self, line: int) -> int:
        """The key line of the record that contains `line`, or else `line`."""
        index = bisect_right(self.records, line + self.lead) - 1
        return self.records[index] if index >= 0 and line <= self.records[index] + self.trail else line


def group_spans(evidence: Mapping[Path, Evidence]) -> dict[Path, ItemSpans]:
    """The located items of each list. Nested lists are pooled: their path has -1 for the outer index."""
    lists: dict[Path, ItemSpans] = defaultdict(lambda: defaultdict(list))
    for path, own in evidence.items():
        if own.start is not None and own.end is not None and (item_path := get_item_path(path)):
            list_path = tuple(-1 if isinstance(step, int) else step for step in item_path[:-1])
            lists[list_path][item_path].append((own.start, own.end))
    return lists


def measure_coverage(
    lines: SourceLines, items: ItemSpans, other_lists: set[int], other_fields: set[int], bounds: Span
) -> Coverage | None:
    """The coverage of the text in `bounds` by `items`, or None if they do not come from records.

    `other_lists` and `other_fields` are the lines that the remainder of the value was taken from.
    """
    key_lines = lines.find_key_lines(items)
    claimed = sorted(set(key_lines.values()))
    if 2 * len(claimed) <= len(items):
        return None
    samples = []
    for path in list(items)[:: len(items) // _MAX_SAMPLES + 1]:
        start, end = lines.spans[key_lines[path]]
        spans = [(low - start, high - start) for low, high in items[path] if start <= low < end]
        samples.append((lines.text[start:end], spans))

    stride = median_low([second - first for first, second in pairwise(claimed)] or [1])
    extents = [
        (
            key_lines[path] - lines.find_line(min(spans)[0]),
            lines.find_line(max(spans)[1] - 1) - key_lines[path],
        )
        for path, spans in items.items()
    ]
    # A greater distance is that of a value which the items share, such as a heading.
    lead, trail = (
        median_low([size if size < stride else 0 for size in side]) for side in zip(*extents, strict=True)
    )
    # Scattered items with several shapes have no common form, and are not records.
    matcher = RecordMatcher(samples, allows_variants=stride <= lead + trail + 2)
    if not matcher.shapes:
        return None
    occupied = {line + offset for line in claimed for offset in range(-lead, trail + 1)} | other_lists
    # Many lines have a plain shape by chance, so it counts only where the items form a list.
    is_list = stride <= lead + trail + 1 + matcher.has_digits
    matches: dict[int, bool] = {}
    for line in range(lines.find_line(bounds[0]), lines.find_line(bounds[1] - 1) + 1):
        if line in occupied or (is_distinctive := matcher.match_line(lines.get_line(line))) is None:
            continue
        if is_distinctive or (
            is_list and not (line in other_fields or _is_page_number(lines, line, matcher))
        ):
            matches[line] = is_distinctive
    uncovered = _RecordFilter(lines, matcher, claimed, matches, stride).select_records() if matches else {}
    return Coverage(sorted([*claimed, *uncovered]), uncovered, lead, trail, stride)


def _is_page_number(lines: SourceLines, line: int, matcher: RecordMatcher) -> bool:
    """Whether `line` is the first or last of a page, and states the number of that page."""
    before = lines.spans[line - 1][1] if line else 0
    after = lines.spans[line + 1][0] if line + 1 < len(lines.spans) else len(lines.text)
    if "\f" not in lines.text[before:after] and 0 < line < len(lines.spans) - 1:
        return False
    page = bisect_right(lines.page_breaks, lines.spans[line][0]) + 1
    return bool(lines.page_breaks) and str(page) in matcher.find_numbers(lines.get_line(line))


@dataclass(slots=True)
class _RecordFilter:
    """Separates the records from the totals, headers and stray lines that have the same shape."""

    lines: SourceLines
    matcher: RecordMatcher
    claimed: list[int]
    # For each unclaimed line with the shape: whether the match is distinctive.
    matches: dict[int, bool]
    stride: int

    def select_records(self) -> dict[int, bool]:
        totals, uncovered, headers = set(self._iter_totals()), dict[int, bool](), set()
        for run in self._split_runs():
            if self.matcher.matches_headers and run[0] in self.matches and run[0] < self.claimed[0]:
                headers.add(self.lines.get_line(run[0]))
            has_items = any(line not in self.matches for line in run)
            for is_unclaimed, group in groupby(run, self.matches.__contains__):
                if is_unclaimed:
                    gap = [line for line in group if self.lines.get_line(line) not in headers]
                    is_inner = bool(gap) and run[0] < gap[0] and gap[-1] < run[-1]
                    uncovered |= self._classify_gap(gap, totals, has_items, is_inner)
        return uncovered if any(uncovered.values()) or len(self.claimed) >= _LONG_LIST_LENGTH else {}

    def _classify_gap(
        self, gap: list[int], totals: set[int], has_items: bool, is_inner: bool
    ) -> dict[int, bool]:
        records, is_after_total = {}, False
        is_long_list = len(self.claimed) >= _LONG_LIST_LENGTH
        for index, line in enumerate(gap):
            is_distinctive = self.matches[line]
            is_long_gap = len(gap) >= _MIN_RUN_LENGTH[is_distinctive]
            if line in totals:
                # A few lines after a total are its tax, payment and change.
                is_after_total = len(gap) - index <= _MIN_RUN_LENGTH[False] and not is_inner
            elif is_distinctive:
                is_familiar = is_long_list and self.matcher.has_known_signature(self.lines.get_line(line))
                records[line] = has_items or is_long_gap or is_familiar
            elif not is_after_total and (has_items or (is_long_gap and self.matcher.has_digits)):
                is_listed = is_inner or (is_long_gap and totals.isdisjoint(gap[: _MIN_RUN_LENGTH[False]]))
                records[line] = is_listed and (self.matcher.has_digits or is_long_gap)
        return records

    def _split_runs(self) -> list[list[int]]:
        """The claimed and matching lines, in groups that no more than a wrapped line interrupts."""
        runs: list[list[int]] = []
        for line in sorted([*self.claimed, *self.matches]):
            if runs and line - runs[-1][-1] <= self.stride + self.matches.get(line, True):
                runs[-1].append(line)
            else:
                runs.append([line])
        return runs

    def _iter_totals(self) -> Iterator[int]:
        """The matching lines whose numbers are mostly the sums of their section, or of all records so far."""
        section: Counter[int] = Counter()
        overall: Counter[int] = Counter()
        record_count = 0
        for line in sorted([*self.claimed, *self.matches]):
            numbers = list(map(_parse_digits, reversed(self.matcher.find_numbers(self.lines.get_line(line)))))
            equal_count = sum(
                number != 0 and number in (section[column], overall[column])
                for column, number in enumerate(numbers)
            )
            if line in self.matches and record_count > 1 and 2 * equal_count > len(numbers):
                section.clear()
                yield line
            else:
                record_count += 1
                for sums in section, overall:
                    sums.update(dict(enumerate(numbers)))


def _parse_digits(number: str) -> int:
    """`number` in hundredths, whichever separators it has."""
    digits = re.sub(r"\D", "", number)[:30]
    fraction = re.search(r"[.,](\d\d?)\D*$", number)
    hundredths = int(digits + "00"[len(fraction[1]) if fraction else 0 :])
    return -hundredths if number[0] in "-−(" else hundredths
