"""Opens text files, and reads their lines in bounded memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from truecast.batch.readers.rows import MAX_ROW_LENGTH
from truecast.storage.errors import BatchError


@contextmanager
def open_text_file(path: Path, encoding: str, newline: str | None = None) -> Iterator[TextIO]:
    """Open `path`. I/O and decoding errors inside the block become BatchError."""
    try:
        with path.open(encoding=encoding, newline=newline) as stream:
            yield stream
        return
    except OSError as error:
        raise BatchError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError:
        cause = f"{path} is not {encoding.removesuffix('-sig')} text"
    except LookupError:
        cause = f"there is no encoding named {encoding!r}"
    raise BatchError(f"{cause}. Name its encoding with --encoding: cp949 (Korean Excel), cp1252, utf-16")


def iter_lines(path: Path, encoding: str, newline: str | None = None) -> Iterator[tuple[str, int]]:
    """Yield each line and its count of double quotes. A line is truncated just above MAX_ROW_LENGTH."""
    with open_text_file(path, encoding, newline) as stream:
        while line := stream.readline(MAX_ROW_LENGTH + 1):
            quote_count, chunk = line.count('"'), line
            while len(chunk) > MAX_ROW_LENGTH and chunk[-1] not in "\r\n":
                chunk = stream.readline(MAX_ROW_LENGTH + 1)
                quote_count += chunk.count('"')
            yield line, quote_count
