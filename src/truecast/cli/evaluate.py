"""`truecast evaluate`."""

import sys
from itertools import product
from pathlib import Path
from typing import Any, cast

import click
from rich import box
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from truecast.batch.writers import validate_output_path
from truecast.cli.options import FILE_PATH, model_options, schema_option, today_option
from truecast.cli.output import (
    escape_control_characters,
    format_count,
    write_json_if_redirected,
    write_stderr,
)
from truecast.cli.row_options import reader_options, request_rate_options
from truecast.evaluation import compare_extractors, read_labels, read_reviewed_labels
from truecast.evaluation.runner import EvaluationOptions
from truecast.evaluation.tables import Table, build_tables, format_difference
from truecast.extractor import Extractor
from truecast.operations.report import HTML_SUFFIXES, write_evaluation_report

_COMPARED_OPTIONS = ("model", "mode", "verify")
_READER_OPTIONS = ("column", "expected_column", "id_column", "encoding", "sheet")
_MAX_EXAMPLES_SHOWN = 3
_MAX_DIFFERENCES_SHOWN = 5


def _make_options_repeatable(command: click.Command) -> click.Command:
    for option in command.params:
        if isinstance(option, click.Option) and option.name in _COMPARED_OPTIONS:
            option.multiple, option.default = True, (option.default,)
            option.help = f"{option.help} Repeat it to compare."
    return command


@_make_options_repeatable
@click.command("evaluate")
@click.argument("labels_path", metavar="LABELS", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@schema_option
@click.option("--reviewed", is_flag=True, help="LABELS is a batch's journal: use its corrected rows.")
@click.option("--expected-column", help="The column of JSON values.  [default: expected, or one per field]")
@reader_options
@model_options
@today_option
@click.option("--html", type=FILE_PATH, help="Write an HTML report to this path.")
@click.option("--journal", type=FILE_PATH, help="Store results here, to resume or rescore without calls.")
@request_rate_options
@click.option("--progress/--no-progress", default=True, help="Display a progress bar.")
def evaluate_command(
    labels_path: Path, schema: Any, reviewed: bool, html: Path | None, **arguments: Any
) -> None:
    """Score extraction against the labelled rows of LABELS: JSON Lines, CSV, TSV, xlsx or Parquet.

    A row has a `text`, and either the `expected` value as JSON or one column per field.

    Exit status: 0 the rows were scored, 2 usage error or invalid label, 3 provider error in any row.

    \b
    Example:
      truecast evaluate labels.jsonl --schema order.json -m local -m openai:gpt-5-mini --html report.html
    """
    options = {name: arguments.pop(name) for name in EvaluationOptions.__annotations__}
    reader_arguments = {name: arguments.pop(name) for name in _READER_OPTIONS}
    if html:
        validate_output_path(html, HTML_SUFFIXES)
    if reviewed or labels_path.suffix == ".journal":
        labels = read_reviewed_labels(labels_path)
    else:
        labels = read_labels(labels_path, schema, **reader_arguments)
    extractors = _create_extractors(schema, arguments)
    comparison = compare_extractors(extractors, labels, **cast(EvaluationOptions, options))
    summary = comparison.to_dict()
    write_json_if_redirected(summary)
    write_stderr(f"{summary['schema']}: {format_count(len(labels), 'labelled row')}", bold=True)
    for table in build_tables(summary["configurations"]):
        _write_table(table)
    for configuration in summary["configurations"]:
        _write_examples(configuration)
    if html:
        write_evaluation_report(comparison, html)
        write_stderr(f"\nWrote {html}")
    if any(evaluation.provider_error_count for evaluation in comparison.values()):
        write_stderr("\nSome rows had a provider error. They count as failed, which lowers recall.")
        sys.exit(3)


def _create_extractors(schema: Any, options: dict[str, Any]) -> dict[str, Extractor[Any]]:
    """Return an extractor for each combination of the repeated options, named by those that differ."""
    choices = {name: list(dict.fromkeys(options[name])) for name in _COMPARED_OPTIONS}
    extractors = {}
    for values in product(*choices.values()):
        selected = dict(zip(choices, values, strict=True))
        parts = [
            value if name == "model" else f"{name}={value}"
            for name, value in selected.items()
            if len(choices[name]) > 1
        ]
        extractors[" ".join(parts) or selected["model"]] = Extractor(schema, **options | selected)
    return extractors


def _write_table(table: Table) -> None:
    def to_text(cell: str) -> Text:
        return Text(escape_control_characters(cell))  # A str would be parsed as markup.

    columns = [
        Column(to_text(name), justify="left" if index < table["label_count"] else "right", overflow="fold")
        for index, name in enumerate(table["header"])
    ]
    rich_table = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False)
    for row in table["rows"]:
        rich_table.add_row(*map(to_text, row))
    write_stderr(f"\n{table['title']}", bold=True)
    Console(stderr=True, width=None if sys.stderr.isatty() else 200).print(rich_table)


def _write_examples(configuration: dict[str, Any]) -> None:
    if configuration["worst"]:
        write_stderr(f"\nWorst examples of {configuration['name']}", bold=True)
    for example in configuration["worst"][:_MAX_EXAMPLES_SHOWN]:
        outcome = f"failed ({example['error']})" if example["error"] else "silently wrong"
        count = format_count(example["difference_count"], "differing fact")
        write_stderr(f"  row {example['id']}: {outcome}, {count}")
        for difference in example["differences"][:_MAX_DIFFERENCES_SHOWN]:
            path, expected, predicted, evidence = format_difference(difference)
            write_stderr(f"    {path}: expected {expected}, got {predicted}{evidence and f' ({evidence})'}")
