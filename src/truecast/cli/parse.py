"""`truecast parse`."""

from datetime import date
from typing import Any, BinaryIO

import click

from truecast.cli.input import read_text
from truecast.cli.options import (
    encoding_option,
    parser_options,
    schema_option,
    today_option,
)
from truecast.cli.output import (
    write_result,
)
from truecast.parser import Parser


@click.command("parse")
@click.argument("file", type=click.File("rb"), default="-")
@schema_option
@click.option(
    "--stop-reason", default="stop", metavar="WORD", help="The provider's stop reason, such as length."
)
@click.option("--source", type=click.File("rb"), help="The source text to verify grounded fields against.")
@parser_options
@today_option
@encoding_option
def parse_command(
    file: BinaryIO,
    schema: Any,
    stop_reason: str,
    source: BinaryIO | None,
    today: date | None,
    encoding: str,
    **options: Any,
) -> None:
    """Find, repair and validate the value in a model's reply, from FILE or stdin. No model is called.

    \b
    Example:
      echo "Sure! {'item': 'bolt', 'qty': '3',}" | truecast parse --schema item.json
    """
    parser, reply = Parser(schema, **options), read_text(file, encoding)
    source_text = None if source is None else read_text(source, encoding)
    write_result(parser.read(reply, stop_reason, source=source_text, today=today))
