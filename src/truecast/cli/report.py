"""`truecast report`."""

from pathlib import Path
from typing import Any

import click

from truecast.cli.journals import journal_argument
from truecast.cli.options import (
    FILE_PATH,
)
from truecast.cli.output import (
    format_count,
    format_counts,
    write_json_if_redirected,
    write_stderr,
)
from truecast.core.pricing import format_cost
from truecast.operations.report import report


@click.command("report")
@journal_argument
@click.option(
    "--html", "--out", "-o", type=FILE_PATH, help="The HTML report's path.  [default: OUT.report.html]"
)
@click.option("--no-html", is_flag=True, help="Write no HTML report.")
def report_command(journal: Path, html: Path | None, no_html: bool) -> None:
    """Summarize a batch's failures, repairs and cost. JOURNAL is its journal or its output file.

    The HTML report is one redacted, self-contained file. The batch may still be running.
    """
    html_path = None if no_html else html or Path(f"{str(journal).removesuffix('.journal')}.report.html")
    summary = report(journal, html_path)
    write_json_if_redirected(summary)
    progress_note = "" if summary["finished"] else " so far; the run is not finished"
    write_stderr(
        f"{summary['schema']} by {summary['model']}: {format_count(summary['rows'], 'row')}{progress_note}",
        bold=True,
    )
    for label, text in _format_summary_lines(summary):
        write_stderr(f"  {label:<18}{text}")
    if html_path:
        write_stderr(f"Wrote {html_path}")


def _format_summary_lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    calls, tokens, saved = summary["calls"], summary["tokens"], summary["saved_by_repair"]
    lines = [("Rows", format_counts(summary["by_status"]))]
    if summary["overridden"]:
        lines.append(("  overridden", f"{summary['overridden']:,} corrected despite a failing rule"))
    for label, stage in ("First-try errors", summary["first_try"]), ("Final errors", summary["final"]):
        lines.append((label, f"{stage['failed']:,} ({stage['rate']:.1%})"))
        lines += [
            (f"  by {name}", format_counts(stage[f"by_{name}"]))
            for name in ("kind", "field")
            if stage["failed"]
        ]
    return [
        *lines,
        ("Provider errors", format_counts(summary["provider_errors"])),
        ("Repairs", format_counts(summary["repairs"])),
        ("Calls", f"{calls['total']:,} ({format_counts(calls['by_purpose'])})"),
        ("Tokens", f"{tokens['input_tokens']:,} in, {tokens['output_tokens']:,} out"),
        ("Cost", format_cost(summary["cost"])),
        (
            "Saved by repair",
            f"{format_count(saved['calls'], 'call')}: first replies that passed only after a repair",
        ),
    ]
