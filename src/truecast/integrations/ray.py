"""An extractor as a stage of a Ray Data pipeline."""

import sys
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from truecast.batch.job import DEFAULT_BATCH_OPTIONS, BatchOptions
from truecast.batch.readers.rows import InvalidRow
from truecast.core.errors import ProviderError, ReplyError, SchemaError
from truecast.core.extras import import_extra
from truecast.documents.loader import load_source
from truecast.storage.records import dump_json_line, serialize_row_error

if TYPE_CHECKING:
    from ray.data import Dataset

    from truecast.extractor import Extractor

# Keep equal to the marker of the `ray` extra in pyproject.toml.
_LATEST_RAY_PYTHON = (3, 14)


def extract_column(
    dataset: Dataset,
    extractor: Extractor[Any],
    column: str = "text",
    *,
    workers: int = 1,
    concurrency: int = DEFAULT_BATCH_OPTIONS["concurrency"],
    calls_per_minute: float | None = None,
    max_failure_rate: float = DEFAULT_BATCH_OPTIONS["max_failure_rate"],
    batch_size: int = 256,
    prefix: str = "",
    **ray_options: Any,
) -> Dataset:
    """`dataset` with three more columns: `ok`, and `value` and `error` as JSON text or null.

    `column` holds sources, or the bytes of files.
    `concurrency` is for each worker, and `calls_per_minute` for all together. If a worker dies, Ray assigns
    its unfinished rows to another. `ray_options` go to `Dataset.map_batches`.
    """
    if sys.version_info[:2] > _LATEST_RAY_PYTHON and find_spec("ray") is None:
        current, supported = (
            f"{version[0]}.{version[1]}" for version in (sys.version_info, _LATEST_RAY_PYTHON)
        )
        raise ProviderError(
            f"Ray has no build for Python {current}, so the 'ray' extra installs nothing; "
            f"use Python {supported}",
            "setup",
        )
    data = import_extra("ray.data", "ray")
    options = BatchOptions(
        concurrency=concurrency,
        calls_per_minute=calls_per_minute and calls_per_minute / workers,
        max_failure_rate=max_failure_rate,
    )
    return dataset.map_batches(
        _ExtractionActor,
        fn_constructor_args=(extractor, column, prefix, options),
        batch_format="pyarrow",
        batch_size=batch_size,
        compute=data.ActorPoolStrategy(size=workers),
        **ray_options,
    )


def _load_cell(cell: Any) -> Any:
    """Bytes are the content of a file, as `ray.data.read_binary_files` gives it."""
    try:
        return load_source(cell) if isinstance(cell, bytes) else cell
    except ReplyError as error:
        return InvalidRow(error.message, error.kind)


class _ExtractionActor:
    """An actor, so that a worker builds its client or loads its model once."""

    def __init__(self, extractor: Extractor[Any], column: str, prefix: str, options: BatchOptions) -> None:
        self._extractor = extractor
        self._column = column
        self._output_columns = [prefix + name for name in ("ok", "value", "error")]
        self._options = options

    def __call__(self, table: Any) -> Any:
        import pyarrow

        if self._column not in table.column_names:
            raise SchemaError(f"the dataset has no column {self._column!r}; it has {table.column_names}")
        if conflicts := [name for name in self._output_columns if name in table.column_names]:
            raise SchemaError(
                f"the dataset already has the columns {conflicts}; set prefix= for the new ones"
            )
        rows = enumerate(map(_load_cell, table[self._column].to_pylist()))
        results = list(self._extractor.batch(rows, **self._options))
        # As JSON text, since Arrow would infer a different type from each block's values.
        columns = [
            pyarrow.array([result.ok for result in results], "bool"),
            pyarrow.array(
                [dump_json_line(result.data) if result.ok else None for result in results], "string"
            ),
            pyarrow.array(
                [result.error and dump_json_line(serialize_row_error(result.error)) for result in results],
                "string",
            ),
        ]
        for name, cells in zip(self._output_columns, columns, strict=True):
            table = table.append_column(name, cells)
        return table
