"""Reads Excel workbooks."""

import re
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from truecast.batch.readers.columns import (
    MAX_HEADER_ROW,
    Cells,
    TableSpec,
    get_nonblank_cells,
    select_cells,
    trim_trailing_blanks,
    wrap_library_errors,
)
from truecast.batch.readers.rows import InvalidRow, RawRow
from truecast.core.extras import import_extra
from truecast.storage.errors import BatchError

# Limits on decompression. Sizes are in bytes, and the ratio applies only above the minimum size.
MAX_UNCOMPRESSED_SIZE = 4_000_000_000
MAX_COMPRESSION_RATIO = 200
MIN_SIZE_FOR_RATIO_CHECK = 50_000_000
_EXCEL_MAX_ROW = 1_048_576


def read_workbook(spec: TableSpec) -> Iterator[RawRow]:
    with wrap_library_errors(spec.path, "an Excel workbook"), ExitStack() as stack:
        import_extra("openpyxl", "xlsx")
        _check_uncompressed_size(spec.path)
        workbook = stack.enter_context(closing(_load_workbook(spec.path, data_only=True)))
        sheet, header_index, names = _find_sheet(spec, workbook)
        id_index, text_index = spec.require_columns(names)
        formulas = stack.enter_context(closing(_iter_formula_rows(spec.path, sheet.title, len(names))))
        # openpyxl pads a row to its last formatted cell, which may be in column 16,384.
        rows = sheet.iter_rows(min_row=header_index + 2, max_col=len(names))
        for row_number, cells in enumerate(rows, header_index + 2):
            if row_number > _EXCEL_MAX_ROW:
                raise BatchError(f"{spec.path} exceeds Excel's limit of {_EXCEL_MAX_ROW:,} rows")
            values = _get_values(cells)
            row_id, text = select_cells(values, id_index, text_index)
            if cause := _find_cell_error(cells, id_index, text_index, formulas):
                yield row_id, InvalidRow(f"{spec.path}, {cause}")
            elif get_nonblank_cells(values) and values != names:
                yield row_id, spec.add_date_cell(text, names, values)


def _find_cell_error(
    cells: Cells, id_index: int | None, text_index: int, formulas: Iterator[tuple[int, Cells]]
) -> str | None:
    """Describe an error value or an uncalculated formula in the id cell or the text cell."""
    uncalculated = []
    for index in (text_index,) if id_index is None else (text_index, id_index):
        cell = cells[index]
        if cell.data_type == "e":
            return f"cell {cell.coordinate}: it contains the error value {cell.value}"
        # Libraries that cannot calculate store no value or 0. A calculated empty string has the type `str`.
        is_placeholder = cell.value is None or (cell.value == 0 and index == text_index)
        if is_placeholder and cell.data_type == "n" and hasattr(cell, "coordinate"):
            uncalculated.append(cell)
    if uncalculated:
        formula_cells = next(row for row_number, row in formulas if row_number == uncalculated[0].row)
        for cell in uncalculated:
            if formula_cells[cell.column - 1].data_type == "f":
                return f"cell {cell.coordinate}: its formula has no cached value. Save the file in Excel"
    return None


def _iter_formula_rows(path: Path, title: str, width: int) -> Generator[tuple[int, Cells]]:
    """openpyxl gives either formulas or cached values, so formulas take a second, lazy pass."""
    with closing(_load_workbook(path, data_only=False)) as workbook:
        yield from enumerate(workbook[title].iter_rows(max_col=width), 1)


def _check_uncompressed_size(path: Path) -> None:
    from zipfile import ZipFile

    # zipfile never decompresses more than a member's declared size.
    with ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    ratio_limit = max(MIN_SIZE_FOR_RATIO_CHECK, MAX_COMPRESSION_RATIO * path.stat().st_size)
    if size > (limit := min(MAX_UNCOMPRESSED_SIZE, ratio_limit)):
        raise BatchError(f"{path} decompresses to {size:,} bytes, above its limit of {limit:,}; use CSV")


def _load_workbook(path: Path, *, data_only: bool) -> Any:
    """Load the workbook read-only, with the `_xHHHH_` escapes of its shared strings intact."""
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
    from openpyxl.xml.functions import iterparse

    reader = ExcelReader(path, read_only=True, data_only=data_only, keep_links=False)

    def read_shared_strings() -> None:
        # openpyxl's version deletes `x005F_`, which turns an escaped `_x1080_` into an escape sequence.
        if part := reader.package.find(SHARED_STRINGS):
            with reader.archive.open(part.PartName[1:]) as stream:
                for _, element in iterparse(stream):
                    if element.tag == f"{{{SHEET_MAIN_NS}}}si":
                        reader.shared_strings.append(Text.from_tree(element).content)
                        element.clear()

    reader.read_strings = read_shared_strings
    reader.read()
    for sheet in reader.wb.worksheets:
        sheet.reset_dimensions()  # Some programs save wrong dimensions, which would hide rows.
    return reader.wb


def _find_sheet(spec: TableSpec, workbook: Any) -> tuple[Any, int, Cells]:
    """Return the only sheet that has the text column, its header's index and its names."""
    sheets = [sheet for sheet in workbook.worksheets if spec.sheet in (None, sheet.title)]
    if not sheets:
        raise BatchError(f"{spec.path} has no sheet {spec.sheet!r}; it has {workbook.sheetnames}")
    rows_by_sheet = {
        sheet: list(map(_get_values, islice(sheet.iter_rows(), MAX_HEADER_ROW))) for sheet in sheets
    }
    headers = [
        (sheet, index, trim_trailing_blanks(rows[index]))
        for sheet, rows in rows_by_sheet.items()
        if (index := spec.find_header_index(rows)) is not None
    ]
    if not headers:
        raise spec.create_header_error(cells for rows in rows_by_sheet.values() for cells in rows)
    if len(headers) > 1:
        titles = [sheet.title for sheet, *_ in headers]
        raise BatchError(f"{spec.path} has the column {spec.column!r} in {titles}; choose one with --sheet")
    return headers[0]


def _get_values(cells: Cells) -> list[Any]:
    return [None if cell.value is None else _get_displayed_value(cell) for cell in cells]


def _get_displayed_value(cell: Any) -> Any:
    """Excel stores a date as its midnight, and the id 00123 as 123 with a number format."""
    value = cell.value
    if isinstance(value, str):
        return _decode_escapes(value)
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date()
    if type(value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))
    return value


def _decode_escapes(text: str) -> str:
    """Decode `_xHHHH_` escapes once. Each is a UTF-16 code unit, so two may form one character."""
    if "_x" not in text:
        return text
    code_units = re.sub("_x([0-9A-Fa-f]{4})_", lambda match: chr(int(match[1], 16)), text)
    return code_units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
