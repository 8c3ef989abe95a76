"""`truecast lint`"""

from dataclasses import asdict

import click

from truecast.cli.output import (
    write_json,
    write_stderr,
)
from truecast.cli.schema_loader import load_schema
from truecast.linting import lint


@click.command("lint")
@click.argument("reference", metavar="SCHEMA", required=False)
@click.option("--schema", "-s", metavar="S", help="The same as the SCHEMA argument.")
@click.option("--check", is_flag=True, help="Exit with status 1 if there is a warning.")
def lint_command(reference: str | None, schema: str | None, check: bool) -> None:
    """Find the parts of a schema that models get wrong, and suggest fixes.

    SCHEMA is a JSON Schema file, file.py:Class or module:Class. The findings go to stdout as JSON, and to
    stderr as text.
    """
    references = [argument for argument in (reference, schema) if argument]
    if len(references) != 1:
        raise click.UsageError("name one schema, as in `truecast lint order.json`")
    findings = lint(load_schema(references[0]))
    for finding in findings:
        write_stderr(str(finding))
    write_json([asdict(finding) for finding in findings])
    if check and any(finding.level == "warning" for finding in findings):
        raise click.exceptions.Exit(1)
