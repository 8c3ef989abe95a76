"""Reads labelled rows from a file, through the batch readers, or from the reviews in a journal."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from truecast.batch.readers import RowFile, read_rows
from truecast.batch.readers.rows import InvalidRow
from truecast.batch.readers.text_file import iter_lines
from truecast.core.errors import sanitize_text
from truecast.evaluation.labels import Label
from truecast.parsing.pipeline import get_parse_pipeline
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.masking import WITHHELD_SOURCE, restore_accepted
from truecast.storage.records import FilePath, RowId
from truecast.syntax.grammar import parse_json_number

# An empty cell, or a key that a JSON Lines record lacks.
_BLANK: Any = object()


def read_labels(
    path: FilePath,
    schema: Any,
    column: str = "text",
    *,
    expected_column: str | None = None,
    id_column: str | None = None,
    encoding: str = "utf-8-sig",
    sheet: str | None = None,
) -> list[Label]:
    """Read a JSON Lines, CSV, TSV, xlsx or Parquet file.

    The expected value is the JSON in `expected_column`, else in a column named `expected`, else it has one
    column for each field of `schema`.
    """
    file = read_rows(path, column, id_column=id_column, encoding=encoding, sheet=sheet)
    if file.path.is_dir():
        raise BatchError(f"{path} is a directory; labels must be in one file")
    if not (rows := list(file)):
        raise BatchError(f"{path} has no rows")
    row_ids, name = [row_id for row_id, _ in rows], expected_column or "expected"
    if (cells := _read_column(file, name, row_ids)) is not None:
        values = [_parse_cell(file, position, name, cell) for position, cell in enumerate(cells, 1)]
    elif expected_column:
        raise BatchError(f"{path} has no column {expected_column!r}, or more than one")
    else:
        values = _read_field_columns(file, schema, row_ids)
    return [Label(*row, value) for row, value in zip(rows, values, strict=True)]


def read_reviewed_labels(journal: FilePath) -> list[Label]:
    """Return the rows that a reviewer corrected, with their sources as the journal stores them: redacted."""
    with Journal(journal) as open_journal:
        labels = []
        for entry in open_journal.iter_entries("corrected"):
            if entry.review and not entry.repeat and entry.source != WITHHELD_SOURCE:
                # `accepted` is the correction before validators changed it.
                text = restore_accepted(entry.review.accepted or "", entry.source)
                labels.append(Label(entry.id, entry.source, _load_json(text) if text else entry.value))
    if not labels:
        raise BatchError(f"{journal} has no corrected row with a stored source; see `truecast review`")
    return labels


def _read_field_columns(file: RowFile, schema: Any, row_ids: list[RowId]) -> list[Any]:
    compiled_schema = get_parse_pipeline(schema).compiled_schema
    root = compiled_schema.root_node.get_only_option("object")
    field_names = list(root.fields) if root else []
    columns = {name: _read_column(file, name, row_ids) for name in field_names if name != file.column}
    if not field_names or (missing := [name for name in field_names if columns.get(name) is None]):
        alternative = f", and no separate column for the fields {', '.join(missing)}" if field_names else ""
        raise BatchError(f"{file.path} has no column 'expected' with the value as JSON{alternative}")
    required = compiled_schema.json_schema.get("required", ())
    return [
        {
            name: None if cells[index] is _BLANK else cells[index]
            for name, cells in columns.items()
            if cells and (cells[index] is not _BLANK or name in required)
        }
        for index in range(len(row_ids))
    ]


def _read_column(file: RowFile, name: str, row_ids: list[RowId]) -> list[Any] | None:
    """Return the cells of the column `name`, or None if the table in `file` lacks it."""
    column = replace(file, column=name)
    if _is_json_lines(file):
        cells = list(_iter_json_members(column))
        return None if all(cell is _BLANK for cell in cells) else cells
    try:
        rows = list(column.iter_all_rows())
    except BatchError:  # The file has been read once, so the cause is the column.
        return None
    for _, cell in rows:
        if isinstance(cell, InvalidRow):
            raise BatchError(cell.message)
    # Other ids mean that `name` is in another sheet, or is the text of a cell.
    return [cell or _BLANK for _, cell in rows] if [row_id for row_id, _ in rows] == row_ids else None


def _iter_json_members(column: RowFile) -> Iterator[Any]:
    """The batch reader converts a member to text, which loses its type and the digits of a long number."""
    for line_number, (line, _) in enumerate(iter_lines(column.path, column.encoding), 1):
        if line := line.removeprefix("\ufeff").strip():
            try:
                record = _load_json(line)
            except ValueError as error:
                raise BatchError(f"{column.path}, line {line_number}: {error}") from None
            index = column.find_columns(list(record))[1] if isinstance(record, dict) else None
            yield _BLANK if index is None else list(record.values())[index]


def _parse_cell(file: RowFile, position: int, name: str, cell: Any) -> Any:
    location = f"{file.path}, row {position}"
    if cell is _BLANK:
        raise BatchError(f"{location}: {name!r} is missing; write null if the source holds no answer")
    try:
        return cell if _is_json_lines(file) else _load_json(cell)
    except (ValueError, RecursionError) as error:
        raise BatchError(f"{location}: {name!r} is not valid JSON: {error}") from None


def _is_json_lines(file: RowFile) -> bool:
    return file.path.suffix.lower() in (".jsonl", ".ndjson")


def _load_json(text: str) -> Any:
    return json.loads(text, strict=False, parse_float=parse_json_number, object_pairs_hook=_build_object)


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {sanitize_text(key, 60)!r} is duplicated")
        members[key] = value
    return members
