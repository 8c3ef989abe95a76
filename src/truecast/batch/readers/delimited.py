"""Reads CSV and TSV files, and detects the quoting errors that a CSV parser accepts."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from truecast.batch.readers.columns import (
    MAX_HEADER_ROW,
    Cells,
    TableSpec,
    get_nonblank_cells,
    select_cells,
    trim_trailing_blanks,
)
from truecast.batch.readers.rows import MAX_ROW_LENGTH, NO_ID, InvalidRow, RawRow, reject_oversized_row
from truecast.batch.readers.text_file import iter_lines
from truecast.storage.errors import BatchError

_MAX_HEADER_LINE_LENGTH = 500_000
_QUOTING_HINT = 'Close it, and write each quote inside it as ""'


@dataclass(slots=True)
class _Record:
    """A CSV record, and the physical lines that it spans."""

    location: str
    lines: list[str]
    cells: list[str]
    error: InvalidRow | None = None


class _Layout:
    """A table's delimiter and columns, and the checks of a record against them."""

    def __init__(self, spec: TableSpec) -> None:
        self.delimiter, self.header_index, self.names = _detect_header(spec)
        self.id_index, self.text_index = spec.require_columns(self.names)
        self.named_width = len(trim_trailing_blanks(self.names))
        # The unnamed columns into which an unquoted delimiter in the text could shift data.
        self.overflow_indexes = [
            index
            for index, name in enumerate(self.names)
            if index >= self.named_width or (index == self.text_index + 1 and not name.strip())
        ]
        # The column whose cells tell a row from a line of text.
        self.key_index = self.id_index if self.id_index is not None else int(self.text_index == 0)

    def check_overflow(self, record: _Record) -> InvalidRow | None:
        """Reject `record` if an unquoted delimiter may have split its text."""
        cells = record.cells
        if len(cells) > len(self.names) and get_nonblank_cells(cells[self.text_index + 1 :]):
            cause = f"{len(cells)} cells under a header of {len(self.names)}."
        elif (index := self._find_overflow_index(record)) is not None:
            cause = f"column {index + 1} has a value but no name. If it is a separate column, name it."
        else:
            return None
        hint = f"Put double quotes around a text that contains {self.delimiter!r}"
        return InvalidRow(f"{record.location}: {cause} {hint}")

    def _find_overflow_index(self, record: _Record) -> int | None:
        cells = record.cells
        for index in self.overflow_indexes:
            if index < len(cells) and cells[index].strip():
                quoted_text = '"' + cells[self.text_index].replace('"', '""') + '"'
                return None if quoted_text in "".join(record.lines) else index
        return None

    def check_merged_rows(self, record: _Record, next_record: _Record | None) -> InvalidRow | None:
        """Reject `record` if its lines are separate rows, merged by a pair of stray quotes.

        That is valid CSV, so the evidence must be strong: each line has the table's width and its own key,
        all keys have one format, and the next record repeats none of them.
        """
        if len(record.lines) < 2 or self.key_index >= self.named_width:
            return None
        if record.lines[-1].count(self.delimiter) < self.named_width - 1:
            return None
        rows = [line.split(self.delimiter) for line in record.lines if line.strip(f"{self.delimiter} \r\n")]
        if len(rows) < 2 or any(len(cells) < self.named_width for cells in rows):
            return None
        keys = [cells[self.key_index].strip('" \r\n') for cells in rows]
        next_key = next_record.cells[self.key_index : self.key_index + 1] if next_record else []
        if len({*keys, *next_key}) < len(keys) + len(next_key) or not _have_same_format(keys):
            return None
        # A line that starts with an amount, such as `12,000 won`, only resembles the row with id 12.
        if all(re.match(r"\d{1,3},\d{2,3}(?!\d)", line) for line in record.lines[1:] if line.strip()):
            numbers = [int(key) for key in keys if key.isdecimal() and len(key) < 20]
            if any(second != first + 1 for first, second in pairwise(numbers)):
                return None
        return InvalidRow(
            f"{record.location}: a quoted cell spans {len(record.lines)} lines that look like separate rows. "
            "Remove the stray quote, or use JSON Lines if they are one text"
        )

    def recover_id(self, record: _Record) -> object:
        """Return the id cell of an invalid record. Only the first column cannot have been shifted."""
        if self.id_index is None:
            return NO_ID
        first_cell = record.lines[0][:1000].partition(self.delimiter)[0].strip()
        match = re.fullmatch(r'"([^"]*)"|([^"]{1,999})', first_cell)
        return match[1] or match[2] if match and self.id_index == 0 else None


def read_delimited(spec: TableSpec) -> Iterator[RawRow]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_LENGTH))
    layout = _Layout(spec)
    records = islice(_iter_records(spec, layout.delimiter), layout.header_index + 1, None)
    for record, next_record in pairwise(chain(records, [None])):
        assert record
        if not record.error and (record.cells == layout.names or not any(map(str.strip, record.cells))):
            continue
        if (
            error := record.error
            or layout.check_overflow(record)
            or layout.check_merged_rows(record, next_record)
        ):
            yield layout.recover_id(record), error
        else:
            row_id, text = select_cells(record.cells, layout.id_index, layout.text_index)
            yield row_id, spec.add_date_cell(text, layout.names, record.cells)


def _iter_records(spec: TableSpec, delimiter: str) -> Iterator[_Record]:
    """Yield each record. After an error, parsing resumes only if the record certainly ends on its line."""
    path = str(spec.path)
    record = _Record(f"{path}, line 1", [], [])
    record_length = record_quote_count = 0

    def is_one_complete_line() -> bool:
        return len(record.lines) == 1 and record_quote_count % 2 == 0

    def feed_lines() -> Iterator[str]:
        nonlocal record_length, record_quote_count
        for line, quote_count in iter_lines(spec.path, spec.encoding, newline=""):
            record.lines.append(line)
            record_length += len(line)
            record_quote_count += quote_count
            if record_length > MAX_ROW_LENGTH:
                record.error = reject_oversized_row(record.location)
                if not is_one_complete_line():
                    raise BatchError(f"{record.error.message}. Check it for an unclosed quote")
            yield "" if record.error else line

    reader = csv.reader(feed_lines(), delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        try:
            record.cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            message = f"{record.location}: a quoted cell does not close properly ({error}). {_QUOTING_HINT}"
            if not is_one_complete_line():
                raise BatchError(message) from error
            record.error = InvalidRow(message)
        yield record
        record = _Record(f"{path}, line {reader.line_num + 1}", [], [])
        record_length = record_quote_count = 0


def _detect_header(spec: TableSpec) -> tuple[str, int, Cells]:
    """Return the delimiter, the header's index and its names. Prefer the first header with several names."""
    # The sample is bounded, because under the wrong delimiter one quote can span the rest of the file.
    lines = islice(iter_lines(spec.path, spec.encoding, newline=""), MAX_HEADER_ROW)
    sample = [line[:_MAX_HEADER_LINE_LENGTH] for line, _ in lines]
    rows_by_delimiter = {
        delimiter: list(csv.reader(sample, delimiter=delimiter, skipinitialspace=True))
        for delimiter in (",;\t|" if spec.path.suffix.lower() == ".csv" else "\t,;|")
    }
    headers = [
        (delimiter, index, rows[index])
        for delimiter, rows in rows_by_delimiter.items()
        if (index := spec.find_header_index(rows)) is not None
    ]
    if not headers:
        raise spec.create_header_error(cells for rows in rows_by_delimiter.values() for cells in rows[:5])
    return min(
        headers, key=lambda header: (len(get_nonblank_cells(header[2])) == 1, header[1], -len(header[2]))
    )


def _have_same_format(keys: list[str]) -> bool:
    """Return whether `keys` differ only in their numbers (`A-9`, `A-10`), or have one fixed width."""
    if not all(keys):
        return False
    if len({re.sub(r"\d+", "0", key) for key in keys}) == 1:
        return True
    # Two words often have the same length by chance.
    is_conclusive = len(keys) > 2 or all(re.search(r"\d", key) for key in keys)
    shapes = {(re.sub(r"\w", "a", key), key.isalpha(), key.isdigit() and len(key) < 8) for key in keys}
    return is_conclusive and len(shapes) == 1
