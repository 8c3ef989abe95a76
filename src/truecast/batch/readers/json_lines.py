"""Reads JSON Lines files."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from truecast.batch.readers.columns import MAX_HEADER_ROW, TableSpec
from truecast.batch.readers.rows import MAX_ROW_LENGTH, NO_ID, InvalidRow, RawRow, reject_oversized_row
from truecast.batch.readers.text_file import iter_lines
from truecast.storage.errors import BatchError

# A record's keys and values, and the indexes of its id and its text.
type _Record = tuple[list[str], list[Any], int | None, int | None]


class _JsonObject(dict[str, Any]):
    """A JSON object that keeps its duplicate keys in `pairs`."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


_DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_JsonObject)


def read_json_lines(spec: TableSpec) -> Iterator[RawRow]:
    """Any record may lack a key, so a column is missing only if every record lacks it."""
    # Numbering a first record that lacks an id could duplicate the id of a later record.
    sample = islice(_iter_records(spec), MAX_HEADER_ROW)
    has_ids = any(not isinstance(record, InvalidRow) and record[2] is not None for record in sample)
    has_texts, first_names, first_error = False, None, None
    text: Any
    for record in _iter_records(spec):
        if isinstance(record, InvalidRow):
            row_id, text, first_error = None, record, first_error or record
        else:
            names, values, id_index, text_index = record
            first_names = first_names or names
            has_ids, has_texts = has_ids or id_index is not None, has_texts or text_index is not None
            row_id, text = (None if index is None else values[index] for index in (id_index, text_index))
            text = spec.add_date_cell(text, names, values)
        yield row_id if has_ids or spec.id_column else NO_ID, text
    if first_error and not first_names:
        raise BatchError(first_error.message)
    if not has_texts or (spec.id_column and not has_ids):
        spec.require_columns(first_names or [])


def _iter_records(spec: TableSpec) -> Iterator[_Record | InvalidRow]:
    for line_number, (line, _) in enumerate(iter_lines(spec.path, spec.encoding), 1):
        if len(line) > MAX_ROW_LENGTH:
            yield reject_oversized_row(f"{spec.path}, line {line_number}")
        elif line := line.removeprefix("\ufeff").strip():  # Concatenated files have a byte-order mark each.
            yield _parse_record(spec, line_number, line)


def _parse_record(spec: TableSpec, line_number: int, line: str) -> _Record | InvalidRow:
    hint = "Each line must be one complete JSON object"
    try:
        value = _DECODER.decode(line)
        if isinstance(value, str | _JsonObject):
            pairs = [(spec.column, value)] if isinstance(value, str) else value.pairs
            names = [name for name, _ in pairs]
            return names, [cell for _, cell in pairs], *spec.find_columns(names)
        cause = f"not an object. {hint}"
    except (ValueError, RecursionError) as error:
        cause = f"not JSON ({getattr(error, 'msg', error)}). {hint}"
    except BatchError:
        cause = "the key of the id or of the text is duplicated"
    return InvalidRow(f"{spec.path}, line {line_number}: {cause}")
