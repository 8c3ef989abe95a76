"""`truecast replay`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from truecast.batch.outputs.table import format_error_line
from truecast.cli.journals import journal_argument, load_journal_schema, optional_schema_option
from truecast.cli.options import (
    FILE_PATH,
    parser_options,
)
from truecast.cli.output import (
    format_count,
    format_counts,
    write_json_if_redirected,
    write_stderr,
)
from truecast.core.errors import sanitize_text
from truecast.core.json_value import format_path
from truecast.operations.replay import replay, serialize_outcome
from truecast.runtime.monitor import get_field_names
from truecast.storage.records import dump_json_line
from truecast.testing import export_fixtures

_MAX_ROWS_SHOWN = 10


@click.command("replay")
@journal_argument
@optional_schema_option
@parser_options
@click.option(
    "--export", type=FILE_PATH, help="Also write the replies as redacted test fixtures (JSON Lines)."
)
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Export only N rows of each category.")
@click.pass_context
def replay_command(
    ctx: click.Context,
    /,
    journal: Path,
    schema: Any,
    export: Path | None,
    sample: int | None,
    **all_options: Any,
) -> None:
    """Parse stored replies again, with a new schema or this release. JOURNAL may be the output file.

    No model is called, and the journal and the output are not modified. Exit status: 1 if a row now fails
    or its value changed, except with --export, which records the new outcome as expected.
    """
    if sample and not export:
        raise click.UsageError("--sample requires --export")
    schema = load_journal_schema(journal, schema)
    # Options set on the command line override the batch's stored options.
    options = {name: value for name, value in all_options.items() if _is_set_on_command_line(ctx, name)}
    change_counts: Counter[str] = Counter()
    field_counts: Counter[str] = Counter()
    changes: list[dict[str, Any]] = []
    for row in replay(journal, schema, **options):
        change_counts[row.change] += 1
        if row.change not in ("same", "no_reply"):
            field_counts.update(get_field_names(row.paths) if row.change != "masked" else ())
            changes.append(
                {"id": row.id, "change": row.change, "paths": list(map(format_path, row.paths))}
                | {"needs_call": row.needs_call}
                | {
                    "before": serialize_outcome(row.before, row.paths),
                    "after": serialize_outcome(row.after, row.paths),
                }
            )
    summary = {
        "rows": change_counts.total(),
        "by_change": dict(change_counts.most_common()),
        "by_field": dict(field_counts.most_common()),
        "needs_call": sum(change["needs_call"] for change in changes),
    }
    write_json_if_redirected(summary | {"changes": changes})
    _write_summary(summary, [change for change in changes if change["change"] != "masked"])
    if export:
        fixture_count = export_fixtures(journal, export, schema, sample=sample, **options)
        write_stderr(f"Wrote {format_count(fixture_count, 'fixture')} to {export}")
    elif change_counts["broken"] or change_counts["value_changed"]:
        ctx.exit(1)


def _is_set_on_command_line(ctx: click.Context, name: str) -> bool:
    return ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def _write_summary(summary: dict[str, Any], changes: list[dict[str, Any]]) -> None:
    for change in changes[:_MAX_ROWS_SHOWN]:
        write_stderr(
            f"{change['id']}: {change['change']}" + (", needs a call" if change["needs_call"] else "")
        )
        write_stderr(
            f"  before: {_format_outcome(change['before'])}\n  after:  {_format_outcome(change['after'])}",
            dim=True,
        )
    if len(changes) > _MAX_ROWS_SHOWN:
        write_stderr(f"and {len(changes) - _MAX_ROWS_SHOWN:,} more")
    write_stderr(
        f"Replayed {format_count(summary['rows'], 'row')}: {format_counts(summary['by_change'])}.", bold=True
    )
    write_stderr(
        f"Changes by field: {format_counts(summary['by_field'])}." if changes else "Nothing changes."
    )
    if summary["needs_call"]:
        write_stderr(
            f"{format_count(summary['needs_call'], 'changed row')} would need a call that was never made."
        )
    if masked_count := summary["by_change"].get("masked"):
        write_stderr(
            f"{format_count(masked_count, 'row')} cannot be compared: a number in the stored text is masked."
        )


def _format_outcome(outcome: dict[str, Any]) -> str:
    return sanitize_text(
        f"ok {dump_json_line(outcome['values'])}" if outcome["ok"] else format_error_line(outcome["error"]),
        200,
    )
