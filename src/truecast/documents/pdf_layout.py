"""Turns the positioned characters of a PDF page into lines of text.

A PDF has no rows or columns, and may draw its text in any order. Text on one baseline is one line, and a wide
gap separates its cells. Columns of prose are the exception: they keep their drawing order.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from statistics import median

from truecast.documents.document import CELL_SEPARATOR

# Distances, as multiples of the text's height.
_MIN_CELL_GAP = 0.8
_MIN_WORD_GAP = 0.1
_MAX_BASELINE_SHIFT = 0.4
_MAX_LINE_SPACING = 3.0

_MIN_PROSE_LINES = 3
_MIN_PROSE_LINE_LENGTH = 25
_MIN_TABLE_COLUMNS = 3


@dataclass(slots=True)
class Fragment:
    """A character, or a run of adjacent characters. `baseline` grows towards the top of the page."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    # Fragments with different directions are never on one line.
    direction: int
    # The index of its first character in drawing order.
    order: int
    is_prose: bool = False

    def shares_line(self, other: Fragment) -> bool:
        tolerance = _MAX_BASELINE_SHIFT * max(self.height, other.height)
        return self.direction == other.direction and abs(self.baseline - other.baseline) <= tolerance

    def is_followed_by(self, other: Fragment) -> bool:
        return self.left <= other.left <= self.right + _MIN_CELL_GAP * min(self.height, other.height)

    def overlaps(self, other: Fragment) -> bool:
        return self.left < other.right and other.left < self.right


type _Line = list[Fragment]


def create_fragments(characters: Iterable[Fragment | None]) -> list[Fragment]:
    """Join the characters that are drawn in sequence and adjacent. None stands for whitespace."""
    fragments: list[Fragment] = []
    separator = ""
    for character in characters:
        if character is None:
            separator = " "
            continue
        if fragments and (last := fragments[-1]).shares_line(character) and last.is_followed_by(character):
            # A superscript or a subscript must not become a digit of the number before it.
            is_shifted = abs(last.baseline - character.baseline) > _MIN_WORD_GAP * last.height
            last.text += (" " if is_shifted else separator) + character.text
            last.right = max(last.right, character.right)
        else:
            fragments.append(character)
        separator = ""
    return fragments


class PageFormatter:
    """Formats the pages of one document in order, because a table may continue on the next page."""

    def __init__(self) -> None:
        self._columns: list[Fragment] = []

    def format_page(self, fragments: list[Fragment]) -> str:
        _mark_prose(fragments)
        by_direction = defaultdict(list)
        for fragment in fragments:
            by_direction[fragment.direction].append(fragment)
        text = "\n".join(
            CELL_SEPARATOR.join(self._align_cells(line)).strip()
            for group in sorted(by_direction.values(), key=len, reverse=True)
            for line in _separate_prose_columns(_group_lines(group))
        )
        # PDFium returns a character outside the Basic Multilingual Plane as two surrogates.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def _align_cells(self, line: _Line) -> list[str]:
        """The cells of `line`, with an empty one for each column of the table above that it skips."""
        if len(line) == 1:
            return [line[0].text]
        matches = [[i for i, column in enumerate(self._columns) if column.overlaps(cell)] for cell in line]
        indexes = [candidates[0] for candidates in matches if len(candidates) == 1]
        if len(line) == len(self._columns):
            indexes = list(range(len(line))) if indexes else []
        if len(set(indexes)) < len(line):
            if len(line) >= _MIN_TABLE_COLUMNS:
                self._columns = list(map(replace, line))
            return [cell.text for cell in line]
        cells = [""] * len(self._columns)
        for index, cell in zip(indexes, line, strict=True):
            column, cells[index] = self._columns[index], cell.text
            column.left, column.right = min(column.left, cell.left), max(column.right, cell.right)
        return cells


def _mark_prose(fragments: list[Fragment]) -> None:
    """Mark each block of long lines that are drawn in sequence, one below the other."""
    blocks: list[list[Fragment]] = []
    for fragment in fragments:
        last = blocks[-1][-1] if blocks else None
        is_below = last and 0 < last.baseline - fragment.baseline < _MAX_LINE_SPACING * last.height
        if last and is_below and last.overlaps(fragment):
            blocks[-1].append(fragment)
        else:
            blocks.append([fragment])
    for block in blocks:
        if len(block) >= _MIN_PROSE_LINES and median(len(f.text) for f in block) >= _MIN_PROSE_LINE_LENGTH:
            for fragment in block:
                fragment.is_prose = True


def _group_lines(fragments: list[Fragment]) -> list[_Line]:
    lines: list[_Line] = []
    for fragment in sorted(fragments, key=attrgetter("baseline"), reverse=True):
        if lines and lines[-1][0].shares_line(fragment):
            lines[-1].append(fragment)
        else:
            lines.append([fragment])
    return list(map(_merge_cells, lines))


def _merge_cells(line: _Line) -> _Line:
    """Join adjacent fragments, from left to right. Bold text may be drawn twice at one position."""
    cells: _Line = []
    for fragment in sorted(line, key=attrgetter("left")):
        if not cells or not (last := cells[-1]).is_followed_by(fragment):
            cells.append(fragment)
        elif fragment.text != last.text or fragment.left - last.left > _MIN_WORD_GAP * last.height:
            is_same_word = abs(fragment.left - last.right) < _MIN_WORD_GAP * last.height
            last.text += ("" if is_same_word else " ") + fragment.text
            last.right = max(last.right, fragment.right)
    return cells


def _separate_prose_columns(lines: list[_Line]) -> Iterator[_Line]:
    for is_prose, group in groupby(lines, lambda line: all(cell.is_prose for cell in line)):
        band = list(group)
        if is_prose and any(len(line) > 1 for line in band):
            cells = sorted((cell for line in band for cell in line), key=attrgetter("order"))
            yield from ([cell] for cell in cells)
        else:
            yield from band
