"""The arguments of the subcommands that read a journal."""

from pathlib import Path
from typing import Any

import click

from truecast.cli.options import FILE_PATH
from truecast.cli.schema_loader import load_schema
from truecast.core.errors import SchemaError
from truecast.storage.journal import Journal

journal_argument = click.argument("journal", type=FILE_PATH)
optional_schema_option = click.option(
    "--schema",
    "-s",
    metavar="S",
    help="A JSON Schema file, file.py:Class or module:Class.  [default: the batch's schema]",
)


def load_journal_schema(journal_path: Path, reference: str | None) -> Any:
    """Load the schema at `reference`, else the batch's class. None selects the stored JSON Schema."""
    if reference:
        return load_schema(reference)
    with Journal(journal_path) as journal:
        origin = journal.run.schema_origin
    try:
        return load_schema(origin) if origin else None
    except SchemaError as error:
        raise SchemaError(f"{error}. If it has moved, name it with --schema") from error
