"""Finds the header row and the id and text columns of a table in any file format."""

import json
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from truecast.batch.readers.rows import NO_ID, DatedCell, RawRow
from truecast.core.errors import sanitize_text
from truecast.storage.errors import BatchError

type Cells = Sequence[Any]

MAX_HEADER_ROW = 50
_MAX_NAME_LENGTH = 1000


@dataclass(frozen=True)
class TableSpec:
    """An input path, and the options that select its columns."""

    path: Path
    column: str
    id_column: str | None
    encoding: str
    sheet: str | None
    today_column: str | None = None
    day_first: bool | None = None

    def find_header_index(self, first_rows: Sequence[Cells]) -> int | None:
        """Return the index of the header in `first_rows`. Titles and blank rows may precede it."""
        rows = [list(map(cell_to_text, get_nonblank_cells(cells))) for cells in first_rows]
        expected = _normalize_name(self.column)
        candidates = [index for index, cells in enumerate(rows) if expected in map(_normalize_name, cells)]
        if not candidates:
            return None
        first, *later = candidates
        cells = rows[first]
        # A title can equal the column name.
        if later and len(cells) == 1 < len(rows[later[0]]):
            return first if any(rows[first + 1 : later[0]]) else later[0]
        # So can a value: a chat export has `text` in its `type` column.
        has_wide_row_above = any(len(above) >= len(cells) > 1 for above in rows[:first])
        resembles_data = any(rows[i] != cells for i in later) or any(cell[0].isdigit() for cell in cells)
        is_data = has_wide_row_above and resembles_data and self.find_columns(cells)[0] is None
        return None if is_data else first

    def find_columns(self, names: Cells) -> tuple[int | None, int | None]:
        """Return the indexes of the id column and the text column in `names`."""
        return self._find_column(names, self.id_column or "id"), self._find_column(names, self.column)

    def require_columns(self, names: Cells) -> tuple[int | None, int]:
        """Like `find_columns`, but raise BatchError if `column` or `id_column` is missing."""
        id_index, text_index = self.find_columns(names)
        if text_index is None:
            raise self.create_header_error([names])
        if id_index is None and self.id_column:
            raise self._create_column_error(self.id_column, "--id-column", names)
        if self.today_column and self.find_date_column(names) is None:
            raise self._create_column_error(self.today_column, "--today-column", names)
        return id_index, text_index

    def find_date_column(self, names: Cells) -> int | None:
        return self._find_column(names, self.today_column) if self.today_column else None

    def add_date_cell(self, text: Any, names: Cells, cells: Cells) -> Any:
        """Pair `text` with the row's cell in `today_column`, if that option is set."""
        if not self.today_column:
            return text
        index = self.find_date_column(names)
        return DatedCell(text, cells[index] if index is not None and index < len(cells) else None)

    def create_header_error(self, first_rows: Iterable[Cells]) -> BatchError:
        widest_row = max(map(get_nonblank_cells, first_rows), key=len, default=())
        return self._create_column_error(self.column, "--column", widest_row)

    def _find_column(self, names: Cells, expected: str) -> int | None:
        indexes = [index for index, name in enumerate(names) if name == expected] or [
            index
            for index, name in enumerate(names)
            if _normalize_name(cell_to_text(name)) == _normalize_name(expected)
        ]
        if len(indexes) > 1:
            raise BatchError(f"{self.path} has {len(indexes)} columns named {expected!r}; rename all but one")
        return indexes[0] if indexes else None

    def _create_column_error(self, expected: str, option: str, names: Cells) -> BatchError:
        quoted_names = [repr(sanitize_text(str(name), 40)) for name in get_nonblank_cells(names)[:30]]
        hint = (
            f"Name one of these with {option}: {', '.join(quoted_names)}" if quoted_names else "It is empty"
        )
        return BatchError(f"{self.path} has no column {expected!r}. {hint}")


def select_cells(cells: Cells, id_index: int | None, text_index: int) -> RawRow:
    """Return the id cell and the text. Padding varies by exporter, and would change the text's key."""
    text = cell_to_text(cells[text_index]).strip(" ") if text_index < len(cells) else ""
    return NO_ID if id_index is None else cells[id_index] if id_index < len(cells) else None, text


def get_nonblank_cells(cells: Cells) -> list[Any]:
    return [cell for cell in cells if cell is not None and cell_to_text(cell).strip()]


def trim_trailing_blanks(cells: Cells) -> Cells:
    width = len(cells)
    while width and not cell_to_text(cells[width - 1]).strip():
        width -= 1
    return cells[:width]


def cell_to_text(value: Any) -> str:
    if type(value) is str:
        return value
    if value is None or value != value:  # A data frame writes an empty cell as NaN.
        return ""
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _normalize_name(name: str) -> str:
    return name if len(name) > _MAX_NAME_LENGTH else _strip_formatting(name)


@lru_cache(1024)
def _strip_formatting(name: str) -> str:
    """Remove case, whitespace, punctuation and invisible characters from `name`."""
    folded = "".join(unicodedata.normalize("NFKC", name).casefold().split())
    return "".join(char for char in folded if not unicodedata.category(char).startswith(("P", "Cf"))) or name


@contextmanager
def wrap_library_errors(path: Path, format_name: str) -> Iterator[None]:
    """Convert whatever a zip, XML or Arrow library raises for a corrupt file to BatchError."""
    try:
        yield
    except BatchError:
        raise
    except Exception as error:
        raise BatchError(f"cannot read {path} as {format_name}: {error}") from error
