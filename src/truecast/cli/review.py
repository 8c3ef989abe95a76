"""`truecast review`."""

import re
from pathlib import Path
from typing import BinaryIO

import click

from truecast.cli.input import read_text
from truecast.cli.journals import journal_argument, load_journal_schema, optional_schema_option
from truecast.cli.options import (
    FILE_PATH,
    encoding_option,
)
from truecast.cli.output import (
    format_count,
    format_error,
    write_json_if_redirected,
    write_stderr,
)
from truecast.cli.review_prompt import ReviewPrompt
from truecast.operations.review import ReviewQueue
from truecast.storage.errors import BatchError
from truecast.storage.records import dump_json_line


@click.command("review")
@journal_argument
@optional_schema_option
@click.option("--web", is_flag=True, help="Review in a browser, on a page served at 127.0.0.1.")
@click.option("--port", type=click.IntRange(0, 65535), help="The port for --web.  [default: a free one]")
@click.option("--all", "include_successful", is_flag=True, help="Queue the successful rows too.")
@click.option("--list", "list_only", is_flag=True, help="Print the queue as JSON Lines, without prompting.")
@click.option(
    "--apply",
    "decisions",
    type=click.File("rb"),
    help='Read decisions from JSON Lines: {"id": 7, "value": {...}} or {"id": 7, "reject": true}.',
)
@encoding_option
@click.option("--out", "-o", type=FILE_PATH, help="The merged output's path.  [default: the batch's output]")
@click.pass_context
def review_command(
    ctx: click.Context,
    journal: Path,
    schema: str | None,
    web: bool,
    port: int | None,
    include_successful: bool,
    list_only: bool,
    decisions: BinaryIO | None,
    encoding: str,
    out: Path | None,
) -> None:
    """Correct or reject the rows of a batch. JOURNAL is its journal or its output file.

    Each decision is saved as it is made, and merged into the output at the end. A correction must pass the
    schema, and its validators unless the reviewer overrides them. Exit status: 1 if --apply rejected a line.
    """
    if list_only and (decisions or out):
        raise click.UsageError("--list cannot be combined with --apply or --out")
    if web and (list_only or decisions):
        raise click.UsageError("--web cannot be combined with --list or --apply")
    if port is not None and not web:
        raise click.UsageError("--port needs --web")
    with ReviewQueue(journal, load_journal_schema(journal, schema)) as queue:
        if list_only:
            for entry in queue.iter_undecided(include_successful=include_successful):
                click.echo(dump_json_line(queue.listing(entry)).encode())
            return
        status, had_decisions = 0, any(queue.journal.iter_reviews())
        try:
            if decisions:
                status = _apply_decisions(queue, read_text(decisions, encoding))
            elif web:
                _serve_page(queue, port or 0)
            else:
                ReviewPrompt(queue, include_successful=include_successful).run_loop()
        except KeyboardInterrupt:
            write_stderr()
            status = 130
        finally:
            _merge_decisions(queue, out, had_decisions)
    ctx.exit(status)


def _serve_page(queue: ReviewQueue, port: int) -> None:
    from truecast.operations.web.server import ReviewServer

    with ReviewServer(queue, port) as server:
        write_stderr(f"Open {server.url}", bold=True)
        write_stderr("Click Finish on the page, or press Ctrl-C, to stop and write the output.")
        server.serve_forever()


def _apply_decisions(queue: ReviewQueue, text: str) -> int:
    if not text.strip():
        raise click.UsageError("the --apply file is empty")
    errors = queue.apply(re.split(r"\r\n?|\n", text))
    for line_number, error in errors.items():
        write_stderr(f"line {line_number}: {format_error(error)}")
    return 1 if errors else 0


def _merge_decisions(queue: ReviewQueue, out: Path | None, had_decisions: bool) -> None:
    """With `had_decisions`, the output may hold a decision that has since been undone."""
    counts = queue.journal.count_statuses()
    summary = {status: counts[status] for status in ("corrected", "rejected", "failed")}
    write_stderr(
        "{corrected:,} corrected, {rejected:,} rejected, {failed:,} left to review.".format(**summary)
    )
    if counts["outage"]:
        write_stderr(
            f"{format_count(counts['outage'], 'row')} failed in an outage. Rerun the batch to retry them."
        )
    output_path = None
    try:
        if out or had_decisions or counts["corrected"] or counts["rejected"]:
            output_path = str(queue.merge(out))
            write_stderr(f"Wrote {output_path}")
    except BatchError as error:
        if out or (queue.journal.output and queue.journal.run.finished):
            raise BatchError(f"the decisions are saved, but not merged: {error}") from error
        write_stderr(f"The decisions are saved, but not merged: {error}.")
    write_json_if_redirected(summary | {"output": output_path})
