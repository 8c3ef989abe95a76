"""Writes Parquet files."""

from itertools import batched
from pathlib import Path
from typing import Any

from truecast.batch.outputs.columns import Column
from truecast.batch.outputs.table import Table
from truecast.storage.journal import Journal

_ROW_GROUP_SIZE = 10_000
_MAX_DECIMAL_PRECISION = 38
_ARROW_TYPES = {
    "boolean": "bool",
    "integer": "int64",
    "float": "float64",
    "date": "date32",
    "datetime": "timestamp[us]",
}


def write_parquet(journal: Journal, path: Path) -> None:
    import pyarrow.parquet

    table = Table(journal)
    schema = pyarrow.schema([(column.name, _get_arrow_type(column)) for column in table.columns])
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for rows in batched(table.iter_typed_rows(), _ROW_GROUP_SIZE, strict=False):
            arrays = [
                [cell if cell is None else str(cell) for cell in cells] if arrow_type == "string" else cells
                for cells, arrow_type in zip(zip(*rows, strict=True), schema.types, strict=True)
            ]
            writer.write_table(pyarrow.table(arrays, schema=schema))


def _get_arrow_type(column: Column) -> Any:
    """A decimal with more digits than most readers support is a string."""
    import pyarrow

    if column.type == "decimal" and column.integer_digits + column.scale <= _MAX_DECIMAL_PRECISION:
        return pyarrow.decimal128(_MAX_DECIMAL_PRECISION, column.scale)
    if column.type == "aware_datetime":
        return pyarrow.timestamp("us", "UTC")
    return pyarrow.type_for_alias(_ARROW_TYPES.get(column.type, "string"))
