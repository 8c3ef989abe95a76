"""Writes JSON Lines, CSV and TSV."""

import csv
import re
import unicodedata
from pathlib import Path
from typing import Any, TextIO

from truecast.batch.outputs.evidence import serialize_evidence
from truecast.batch.outputs.table import Table
from truecast.core.json_value import format_path
from truecast.storage.journal import Journal
from truecast.storage.records import Entry, dump_json_line, serialize_review, serialize_row_error

_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def open_text_output(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


def write_json_lines(journal: Journal, path: Path) -> None:
    run = journal.run
    if run.explode:
        table = Table(journal)
        names = [column.name for column in table.columns]
        records = (dict(zip(names, row, strict=True)) for row in table.iter_rows())
    else:
        records = (_serialize_entry(entry, run.evidence) for entry in journal.iter_entries())
    with open_text_output(path) as file:
        file.writelines(f"{dump_json_line(record)}\n" for record in records)


def write_delimited(journal: Journal, path: Path, delimiter: str) -> None:
    table = Table(journal, expands_objects=bool(journal.run.explode or journal.run.evidence))
    with open_text_output(path) as file:
        # Without the byte-order mark, Excel reads a table in the system's code page and garbles Hangul.
        file.write("\ufeff")
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(_format_cell(column.name) for column in table.columns)
        writer.writerows(map(_format_cell, row) for row in table.iter_rows())


def _serialize_entry(entry: Entry, has_evidence: bool) -> dict[str, Any]:
    error = None if entry.ok else serialize_row_error(entry.result.error)
    line = {"id": entry.id, "ok": entry.ok, "value": entry.value, "error": error}
    if entry.review:
        line["review"] = serialize_review(entry.review)
    if has_evidence:
        line["evidence"] = {format_path(path): record for path, record in serialize_evidence(entry).items()}
    return line


def _format_cell(value: Any) -> str:
    """Format `value` for a spreadsheet. A leading apostrophe prevents formula injection."""
    if not isinstance(value, str):
        return "" if value is None else dump_json_line(value)
    first_character = unicodedata.normalize("NFKC", value.lstrip()[:1])
    is_formula_like = first_character in ("=", "+", "-", "@") or value.startswith(("\t", "\r"))
    return f"'{value}" if is_formula_like and not _NEGATIVE_NUMBER.fullmatch(value) else value
