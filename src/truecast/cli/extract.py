"""`truecast extract`."""

from datetime import date
from typing import Any, BinaryIO

import click

from truecast.cli.input import read_document
from truecast.cli.options import (
    encoding_option,
    model_options,
    schema_option,
    today_option,
)
from truecast.cli.output import (
    write_result,
)
from truecast.extractor import Extractor


@click.command("extract")
@click.argument("file", type=click.File("rb"), default="-")
@schema_option
@model_options
@today_option
@encoding_option
def extract_command(file: BinaryIO, schema: Any, today: date | None, encoding: str, **options: Any) -> None:
    """Extract structured output from FILE or stdin with a model, and retry an invalid reply.

    FILE is a text, a PDF, a DOCX or HTML file, an email or an image.

    The default model runs on this machine and needs no key. It is downloaded on first use. Other models take
    their keys and base URLs from their SDK's environment variables, such as OPENAI_API_KEY.

    \b
    Examples:
      truecast extract order.txt --schema order.json
      truecast extract invoice.pdf --schema models.py:Invoice --model anthropic:claude-haiku-4-5
    """
    extractor = Extractor(schema, **options)
    write_result(extractor.run(read_document(file, encoding), today=today))
