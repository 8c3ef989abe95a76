"""Writes Excel workbooks. A value that Excel would change is written as text, and no text is a formula."""

import re
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

from truecast.batch.outputs.columns import MAX_FLOAT_DIGITS
from truecast.batch.outputs.table import Table
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal

_MAX_ROWS, _MAX_COLUMNS, _MAX_CELL_LENGTH = 1_048_576, 16_384, 32_767
# Excel has no earlier dates, and counts a leap day in 1900.
_MIN_YEAR = 1901
# The characters that XML cannot hold, and an underscore that would start an escape sequence.
_ESCAPED_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_HINT = "The rows are in the journal; name it with --journal, and choose another output format"


def write_workbook(journal: Journal, path: Path) -> None:
    from openpyxl import Workbook

    table = Table(journal)
    if table.row_count >= _MAX_ROWS or len(table.columns) > _MAX_COLUMNS:
        raise BatchError(f"an xlsx sheet holds {_MAX_ROWS:,} rows and {_MAX_COLUMNS:,} columns. {_HINT}")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("extractions")
    sheet.freeze_panes = "A2"
    try:
        sheet.append([_create_cell(sheet, column.name) for column in table.columns])
        for row in table.iter_typed_rows():
            sheet.append([_create_cell(sheet, value) for value in row])
    finally:
        workbook.save(path)  # This also deletes the sheet's temporary file.


def _create_cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, date):
        is_exact = not isinstance(value, datetime) or not (value.tzinfo or value.microsecond % 1000)
        if is_exact and value.year >= _MIN_YEAR:
            return value
        value = value.isoformat()
    text = _ESCAPED_CHARACTERS.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
    if len(text) > _MAX_CELL_LENGTH:
        raise BatchError(f"a value exceeds the {_MAX_CELL_LENGTH:,} characters of an xlsx cell. {_HINT}")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    if not isinstance(value, str) and _is_exact_in_excel(number := Decimal(text)):
        cell.data_type = "n"
        if not isinstance(value, float):
            cell.number_format = f"0.{'0' * -int(number.as_tuple().exponent)}".removesuffix(".")
    return cell


def _is_exact_in_excel(number: Decimal) -> bool:
    digit_count = len(number.as_tuple().digits)
    return (
        number.is_finite() and digit_count <= MAX_FLOAT_DIGITS and abs(number.adjusted()) <= MAX_FLOAT_DIGITS
    )
