"""The outline of a batch: validate the options, open the journal, run a job, and write the output."""

import asyncio
import inspect
import logging
import os
from collections.abc import Mapping
from datetime import date
from itertools import combinations
from pathlib import Path
from typing import Any

from truecast.batch.job import DEFAULT_BATCH_OPTIONS, BatchOptions, Job
from truecast.batch.outputs.layout import find_list
from truecast.batch.readers import RowFile, Rows
from truecast.batch.result_store import ResultStore
from truecast.batch.results import Batch
from truecast.batch.writers import validate_output_owner, validate_output_path, write_output
from truecast.core.errors import SchemaError
from truecast.runtime.clock import get_clock
from truecast.runtime.pipeline import ExtractionPipeline
from truecast.storage.errors import BatchError, BatchStopped
from truecast.storage.journal import Journal, get_default_journal_path
from truecast.storage.records import BatchRun

_logger = logging.getLogger("truecast")


async def collect_results[T](pipeline: ExtractionPipeline[T], rows: Rows, options: BatchOptions) -> Batch[T]:
    """Run every row, and return the results in input order."""
    results: ResultStore[T] = ResultStore(has_secrets=pipeline.has_secrets)
    journal = await asyncio.to_thread(open_journal, pipeline, rows, options)
    with journal, journal.acquire_lock():
        try:
            await run_batch(pipeline, rows, journal, options, results)
        except BatchStopped as stop:
            stop.finished = Batch(journal, results)
            raise
        return Batch(journal, results)


def open_journal(pipeline: ExtractionPipeline[Any], rows: Rows, options: BatchOptions) -> Journal:
    """Validate the options and the files before any write or model call, and open the journal."""
    _validate_options(rows, DEFAULT_BATCH_OPTIONS | options)
    output_path = options.get("out")
    journal_path = options.get("journal") or (output_path and get_default_journal_path(output_path)) or None
    input_path = rows.path if isinstance(rows, RowFile) else None
    _validate_distinct_paths({"input": input_path, "output": output_path, "journal": journal_path})
    if output_path and journal_path:
        validate_output_path(output_path)
        validate_output_owner(
            Path(output_path),
            options.get("table"),
            Path(journal_path),
            overwrite=bool(options.get("overwrite")),
        )
    if (list_name := options.get("explode")) is not None:
        find_list(pipeline.config.request_schema.schema, list_name)
    if isinstance(rows, RowFile) and not rows.count_all_rows():
        raise BatchError(f"{rows.path} has no rows")
    return Journal(journal_path, create=True)


async def run_batch[T](
    pipeline: ExtractionPipeline[T],
    rows: Rows,
    journal: Journal,
    options: BatchOptions,
    results: ResultStore[T],
) -> None:
    """The core of `Extractor.batch` and of the command. The caller holds the journal's lock."""
    today = pipeline.config.parse_pipeline.create_validation_context(today=options.get("today")).today
    # A run that is resumed after midnight keeps its start date.
    start_date = today or journal.get_unfinished_run_date() or get_clock().get_date()
    journal.begin_run(run := _describe_run(pipeline, start_date, options), options.get("out"))
    options = DEFAULT_BATCH_OPTIONS | options | {"today": today}
    await Job(pipeline, journal, options, start_date, results).process_rows(rows)
    journal.finish_run()
    _logger.info("batch of %s finished: %s", run.schema_name, dict(journal.count_statuses()))
    if options.get("out"):
        await asyncio.to_thread(write_output, journal, overwrite=bool(options.get("overwrite")))


def _validate_options(rows: Rows, options: BatchOptions) -> None:
    if unknown := options.keys() - BatchOptions.__optional_keys__:
        known = ", ".join(BatchOptions.__annotations__)
        raise SchemaError(f"unknown option {min(unknown)!r}; a batch takes {known}")
    # These are iterable, and would cause one request for each character, key or column name.
    if isinstance(rows, str | bytes | os.PathLike | Mapping) or hasattr(rows, "columns"):
        raise TypeError(
            f"rows must be texts or (id, text) pairs, not a {type(rows).__name__}: "
            "use read_rows(path) for a file, .items() for a dict, or one column of a data frame"
        )
    if options["concurrency"] < 1:
        raise SchemaError(f"concurrency must be at least 1, not {options['concurrency']}")
    if (rate := options.get("calls_per_minute")) is not None and not rate > 0:
        raise SchemaError(f"calls_per_minute must be more than 0, not {rate}")
    if not 0 <= options["max_failure_rate"] <= 1:
        raise SchemaError(f"max_failure_rate must be from 0 to 1, not {options['max_failure_rate']}")


def _validate_distinct_paths(paths_by_role: Mapping[str, Any]) -> None:
    resolved = [(role, Path(path).resolve()) for role, path in paths_by_role.items() if path]
    for (role, path), (other_role, other) in combinations(resolved, 2):
        if other.is_relative_to(path) or (path.exists() and other.exists() and path.samefile(other)):
            raise BatchError(f"the {other_role} {other} would be written over or into the {role}; move it")


def _describe_run(pipeline: ExtractionPipeline[Any], start_date: date, options: BatchOptions) -> BatchRun:
    config = pipeline.config
    uses_code = {
        "schema": not isinstance(pipeline.schema, dict),
        "checks": bool(config.checks),
        "context": pipeline.context is not None,
    }
    return BatchRun(
        json_schema=config.request_schema.schema,
        fingerprint=config.request_schema.fingerprint,
        schema_name=config.parse_pipeline.compiled_schema.name,
        schema_origin=_find_schema_origin(pipeline.schema),
        options={name: value for name, value in config.parse_pipeline.options.items() if name != "examples"},
        split=pipeline.options.get("split"),
        unstored=[name for name, is_used in uses_code.items() if is_used],
        models=[(binding.name, binding.profile) for binding in config.bindings],
        fixer=(config.fixer.name, config.fixer.profile) if config.fixer else None,
        today=start_date,
        has_secrets=pipeline.has_secrets,
        verify=config.verify,
        min_confidence=config.min_confidence,
        explode=options.get("explode"),
        evidence=bool(options.get("evidence")),
        table=options.get("table"),
    )


def _find_schema_origin(schema: Any) -> str | None:
    """The import path from which another process can load the class `schema`, if any."""
    module, name = inspect.getmodule(schema), getattr(schema, "__name__", "")
    # Loading `__main__` would run the user's script, and with it the batch.
    if module is None or module.__name__ == "__main__" or getattr(module, name, None) is not schema:
        return None
    file = None if module.__package__ else getattr(module, "__file__", None)
    return f"{os.path.abspath(file) if file else module.__name__}:{name}"
