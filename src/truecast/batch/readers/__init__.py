"""Reads rows lazily from a file, a directory or an iterable.

Input that could truncate a text or merge two rows is rejected with its location. A defect confined to one
row makes that row an InvalidRow; one that leaves the row boundaries unknown raises BatchError.
"""

import re
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from truecast.batch.readers.columns import TableSpec, cell_to_text
from truecast.batch.readers.delimited import read_delimited
from truecast.batch.readers.directory import read_directory
from truecast.batch.readers.json_lines import read_json_lines
from truecast.batch.readers.parquet import read_parquet
from truecast.batch.readers.rows import NO_ID, DatedCell, InvalidRow, validate_text
from truecast.batch.readers.workbook import read_workbook
from truecast.core.messages import Media
from truecast.documents.document import Document
from truecast.localization.dates import parse_date
from truecast.runtime.inputs import Input
from truecast.storage.errors import BatchError
from truecast.storage.records import FilePath, RowId

# A source, or an id and a source.
type Row = Input | tuple[Any, Input | InvalidRow | None] | None
type Rows = Iterable[Row] | AsyncIterable[Row]

_TRAILING_TIME = r",? (?:오[전후] )?\d{1,2}:\d\d.*"
_READERS_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited),
    **dict.fromkeys([".jsonl", ".ndjson"], read_json_lines),
    **dict.fromkeys([".xlsx", ".xlsm"], read_workbook),
    ".parquet": read_parquet,
}


def read_rows(
    path: FilePath,
    column: str = "text",
    *,
    id_column: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
    today_column: str | None = None,
    day_first: bool | None = None,
) -> RowFile:
    """Return the (id, source) pairs of a CSV, TSV, JSON Lines, xlsx or Parquet file, or of a directory.

    A row's id comes from `id_column`, else from a column named `id`, else it is the row's number from 1.
    `today_column` holds each row's reference date, and `day_first` is the order of one such as 03/04/2026.
    """
    return RowFile(Path(path), column, id_column, encoding, sheet, today_column, day_first)


class RowFile(TableSpec):
    """A re-iterable input. Iteration and `len` raise BatchError at the first invalid row."""

    def __iter__(self) -> Iterator[tuple[RowId, str | Path | Document]]:
        for row_id, text in self.iter_all_rows():
            if isinstance(text, InvalidRow):
                raise BatchError(text.message)
            yield row_id, text

    def __len__(self) -> int:
        row_count, _, first_invalid_row = self._scan_result
        if first_invalid_row:
            raise BatchError(first_invalid_row.message)
        return row_count

    def iter_all_rows(self) -> Iterator[tuple[RowId, str | Path | Document | InvalidRow]]:
        """Yield every row, with an InvalidRow as the text of each row that cannot be read."""
        path = self.path
        if not (path.is_file() or path.is_dir()):
            raise BatchError(f"cannot read {path}: it is not a file or a directory")
        if not (reader := read_directory if path.is_dir() else _READERS_BY_SUFFIX.get(path.suffix.lower())):
            suffixes = ", ".join(_READERS_BY_SUFFIX)
            raise BatchError(f"cannot read {path}: expected a directory, or a file ending in {suffixes}")
        location_prefix = f"{path}, row "
        for position, (id_cell, text) in enumerate(reader(self), 1):
            if isinstance(text, DatedCell):
                text = self._create_dated_source(text, f"{location_prefix}{position}")
            elif not isinstance(text, InvalidRow | Path):
                text = validate_text(cell_to_text(text), f"{location_prefix}{position}")
            yield position if id_cell is NO_ID else _to_row_id(id_cell), text

    def _create_dated_source(self, cell: DatedCell, location: str) -> str | Document | InvalidRow:
        text = validate_text(cell_to_text(cell.text), location)
        if isinstance(text, InvalidRow) or not text.strip():
            return text
        try:
            return Document(text, _parse_date_cell(cell_to_text(cell.date).strip(), self.day_first))
        except ValueError as error:
            return InvalidRow(f"{location}, column {self.today_column!r}: {error}")

    def count_all_rows(self) -> int:
        """Count the rows, invalid ones included. If most are invalid, the format is wrong: BatchError."""
        row_count, invalid_count, first_invalid_row = self._scan_result
        if first_invalid_row and invalid_count > row_count / 2:
            raise BatchError(f"{first_invalid_row.message} ({invalid_count} of {row_count} rows are invalid)")
        return row_count

    @cached_property
    def _scan_result(self) -> tuple[int, int, InvalidRow | None]:
        row_count, invalid_count, first_invalid_row = 0, 0, None
        for _, text in self.iter_all_rows():
            row_count += 1
            if isinstance(text, InvalidRow):
                invalid_count += 1
                first_invalid_row = first_invalid_row or text
        return row_count, invalid_count, first_invalid_row


def _parse_date_cell(text: str, day_first: bool | None) -> date:
    """The date of a timestamp is in its own time zone. Raises ValueError for a relative or ambiguous date."""
    with suppress(ValueError):
        return datetime.fromisoformat(text).date()
    return parse_date(re.sub(_TRAILING_TIME, "", text), day_first=day_first)


async def enumerate_rows(rows: Rows) -> AsyncIterator[tuple[int, RowId, Input | InvalidRow]]:
    """Yield the position (from 1), the id and the source of each row."""
    position = 0
    if isinstance(rows, AsyncIterable):
        async for row in rows:
            yield _unpack_row(position := position + 1, row)
    else:
        for row in rows:
            yield _unpack_row(position := position + 1, row)


def _unpack_row(position: int, row: Any) -> tuple[int, RowId, Input | InvalidRow]:
    row_id, source = row if (has_id := _is_pair(row)) else (position, row)
    if isinstance(source, str) or (isinstance(source, float | None) and cell_to_text(source) == ""):
        return position, _to_row_id(row_id), cell_to_text(source)
    # Without an id, a list of only texts is more likely the cells of a table row than one message.
    is_list = isinstance(source, list) and (has_id or not all(isinstance(part, str) for part in source))
    if not (is_list or isinstance(source, Document | Media | PathLike | InvalidRow)):
        hint = "; select the text field of each record" if isinstance(source, Mapping) else ""
        raise TypeError(
            f"row {position} is a {type(source).__name__}, not a source or an (id, source) pair{hint}"
        )
    return position, _to_row_id(row_id), source


def _is_pair(row: Any) -> bool:
    """A list of two is also a chat or a message, unless it is an id and a text."""
    if isinstance(row, list) and len(row) == 2:
        return not isinstance(row[0], Document | Media | PathLike) and isinstance(row[1], str | float | None)
    return isinstance(row, tuple) and len(row) == 2


def _to_row_id(value: Any) -> RowId:
    """Convert `value` to an integer or a string, or to None if it is blank."""
    if type(value) is str:
        return value.strip() or None
    is_integer = value.is_integer() if isinstance(value, float) else hasattr(value, "__index__")
    return int(value) if is_integer and not isinstance(value, bool) else cell_to_text(value).strip() or None
