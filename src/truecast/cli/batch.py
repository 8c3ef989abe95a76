"""`truecast batch`."""

import shlex
from pathlib import Path
from typing import Any, cast

import click

from truecast.batch.job import DEFAULT_BATCH_OPTIONS, BatchOptions
from truecast.batch.outputs.sqlite import DEFAULT_TABLE
from truecast.batch.readers import read_rows
from truecast.batch.result_store import ResultStore
from truecast.batch.runner import open_journal, run_batch
from truecast.cli.options import FILE_PATH, model_options, schema_option, today_option
from truecast.cli.output import format_count, format_error, write_stderr
from truecast.cli.row_options import reader_options, request_rate_options
from truecast.extractor import Extractor
from truecast.runtime.concurrency import run_sync
from truecast.storage.errors import BatchStopped
from truecast.storage.journal import Journal

_READER_OPTIONS = ("column", "id_column", "today_column", "encoding", "sheet")


@click.command("batch")
@click.argument("source", metavar="INPUT", type=click.Path(exists=True, path_type=Path))
@schema_option
@click.option(
    "--out",
    "-o",
    type=FILE_PATH,
    required=True,
    help="The output: .jsonl, .csv, .tsv, .sqlite, .db, .parquet or .xlsx.",
)
@click.option("--explode", metavar="FIELD", help="Write one row for each item of this list field.")
@click.option("--evidence", is_flag=True, help="Add each value's status, page, line, offsets and confidence.")
@click.option("--table", metavar="NAME", help=f"The table of a SQLite output.  [default: {DEFAULT_TABLE}]")
@click.option("--overwrite", is_flag=True, help="Replace OUT even if it is not the output of this journal.")
@click.option("--today-column", help="The column that holds each row's reference date for relative dates.")
@reader_options
@model_options
@today_option
@click.option("--journal", type=FILE_PATH, help="The checkpoint file.  [default: OUT.journal]")
@request_rate_options
@click.option(
    "--max-failure-rate",
    default=DEFAULT_BATCH_OPTIONS["max_failure_rate"],
    show_default=True,
    help="Stop when the failure rate of the latest rows exceeds this. 1 never stops.",
)
@click.option("--retry-failed", is_flag=True, help="Retry the rows that failed in an earlier run.")
@click.option("--progress/--no-progress", default=True, help="Show a progress bar on stderr.")
@click.pass_context
def batch_command(ctx: click.Context, /, source: Path, schema: Any, **arguments: Any) -> None:
    """Extract a value from each row of INPUT: CSV, TSV, JSON Lines, xlsx, Parquet or a directory.

    Each file in a directory is a row: a text, a PDF, a DOCX or HTML file, an email or an image.

    Each row is checkpointed in a journal as it finishes. Run the same command again to resume, or to update
    the output after the input has changed.

    Exit status: 0 no row failed, 1 some failed, 2 usage error, 3 outage or other provider error.

    \b
    Examples:
      truecast batch orders.csv --schema order.json --model openai:gpt-5-mini --out orders.jsonl
      truecast batch invoices/ --schema invoice.json --out books.sqlite --explode lines --evidence
    """
    options = cast(
        BatchOptions,
        {name: arguments.pop(name) for name in BatchOptions.__annotations__ if name in arguments},
    )
    if options["today"] and arguments["today_column"]:
        raise click.UsageError("--today cannot be combined with --today-column")
    reader_arguments = {name: arguments.pop(name) for name in _READER_OPTIONS}
    rows = read_rows(source, day_first=arguments["day_first"], **reader_arguments)
    pipeline = Extractor(schema, **arguments).pipeline
    with open_journal(pipeline, rows, options) as journal, journal.acquire_lock():
        resume_hint = f"Finished rows are saved in {journal.path}. Run the command again to resume."
        try:
            run_sync(
                run_batch(pipeline, rows, journal, options, ResultStore(has_secrets=pipeline.has_secrets))
            )
        except BatchStopped as stop:
            write_stderr(f"{format_error(stop)}\n{resume_hint}")
            ctx.exit(3 if stop.outage else 1)
        except BaseException:
            write_stderr(resume_hint)
            raise
        ctx.exit(_write_summary(journal, options["out"]))


def _write_summary(journal: Journal, output_path: object) -> int:
    """Write the row counts to stderr, and return the exit status."""
    counts = journal.count_statuses()
    breakdown = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    write_stderr(f"Wrote {format_count(counts.total(), 'row')} to {output_path}: {breakdown}.")
    if ambiguous_count := journal.count_ambiguous_ids():
        row_count = format_count(ambiguous_count, "row")
        write_stderr(f"No id, or a shared one, in {row_count}. Each has its own output line.")
    if counts["failed"]:
        write_stderr(f"See the failed rows with: truecast review {shlex.quote(str(journal.path))}")
        write_stderr("Or retry them with --retry-failed.")
    if counts["outage"]:
        write_stderr("Run the command again to retry the rows that had an outage.")
    return 3 if counts["outage"] else 1 if counts["failed"] else 0
