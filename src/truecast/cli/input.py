"""Reads the file or stdin that a subcommand takes as input."""

from typing import BinaryIO

import click

from truecast.core.errors import ReplyError
from truecast.documents.document import Document
from truecast.documents.loader import load_source

# In bytes. It is several times the largest request that a provider accepts.
MAX_INPUT_SIZE = 200_000_000


def read_bytes(file: BinaryIO) -> bytes:
    """Read `file` to its end, or raise a usage error as soon as it exceeds MAX_INPUT_SIZE."""
    if file.isatty():
        raise click.UsageError("name a FILE, or pipe the text in")
    content = file.read(MAX_INPUT_SIZE + 1)
    if len(content) > MAX_INPUT_SIZE:
        raise click.UsageError(f"the input exceeds the size limit of {MAX_INPUT_SIZE:,} bytes")
    return content


def read_document(file: BinaryIO, encoding: str) -> Document:
    try:
        return load_source(read_bytes(file), name=str(getattr(file, "name", "<stdin>")), encoding=encoding)
    except ReplyError as error:
        raise click.UsageError(error.message) from None


def read_text(file: BinaryIO, encoding: str) -> str:
    try:
        return read_bytes(file).decode(encoding)
    except LookupError:
        cause = f"there is no encoding named {encoding!r}"
    except UnicodeError:
        encoding_name = encoding.removesuffix("-sig")
        cause = f"the input is not {encoding_name} text; name its encoding, as in --encoding cp949 or utf-16"
    raise click.UsageError(cause)
