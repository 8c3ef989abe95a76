"""Reads Parquet files."""

from collections.abc import Iterator

from truecast.batch.readers.columns import TableSpec, wrap_library_errors
from truecast.batch.readers.rows import NO_ID, InvalidRow, RawRow
from truecast.core.extras import import_extra


def read_parquet(spec: TableSpec) -> Iterator[RawRow]:
    with (
        wrap_library_errors(spec.path, "a Parquet file"),
        import_extra("pyarrow.parquet", "parquet").ParquetFile(spec.path) as file,
    ):
        names = file.schema_arrow.names
        id_index, text_index = spec.require_columns(names)
        indexes = {id_index, text_index, spec.find_date_column(names)}
        selected_names = [names[index] for index in indexes if index is not None]
        batches = file.iter_batches(500, columns=selected_names)
        for position, record in enumerate((record for batch in batches for record in batch.to_pylist()), 1):
            text = record[names[text_index]]
            try:
                text = text.decode(spec.encoding) if isinstance(text, bytes) else text
                text = spec.add_date_cell(text, list(record), list(record.values()))
            except UnicodeError:
                encoding = spec.encoding.removesuffix("-sig")
                text = InvalidRow(f"{spec.path}, row {position}: not {encoding} text; see --encoding")
            yield NO_ID if id_index is None else record[names[id_index]], text
