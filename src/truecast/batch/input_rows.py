"""The rows of a job, with detection of an input file that changes while it is read."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator, Sized
from contextlib import suppress
from pathlib import Path

from truecast.batch.readers import RowFile, Rows, enumerate_rows
from truecast.batch.readers.rows import InvalidRow
from truecast.core.errors import ReplyError, SchemaError
from truecast.documents.document import Document
from truecast.extraction.state import ExtractionInput
from truecast.runtime.inputs import Input, parse_input
from truecast.storage.errors import BatchError
from truecast.storage.records import RowId


def count_rows(rows: Rows) -> int | None:
    if isinstance(rows, RowFile):
        return rows.count_all_rows()
    return len(rows) if isinstance(rows, Sized) else None


async def iter_input_rows(rows: Rows) -> AsyncIterator[tuple[int, RowId, ExtractionInput | InvalidRow]]:
    """Yield the position (from 1), the id and the loaded source of each row."""
    if isinstance(rows, RowFile):
        for position, (row_id, file_source) in enumerate(_iter_file_rows(rows), 1):
            yield position, row_id, await _load_input(file_source, rows.encoding)
    else:
        async for position, row_id, source in enumerate_rows(rows):
            yield position, row_id, await _load_input(source, "utf-8-sig")


async def _load_input(source: Input | InvalidRow, encoding: str) -> ExtractionInput | InvalidRow:
    """Files are loaded in a thread, so that the calls in flight continue."""
    if isinstance(source, InvalidRow):
        return source
    if isinstance(source, str | Document):
        return parse_input(source)
    try:
        return await asyncio.to_thread(parse_input, source, encoding)
    except ReplyError as error:
        return InvalidRow(error.message, error.kind)
    except SchemaError as error:
        return InvalidRow(str(error))
    except OSError as error:
        return InvalidRow(f"cannot read {error.filename}: {error.strerror}")


def _iter_file_rows(rows: RowFile) -> Iterator[tuple[RowId, Input | InvalidRow]]:
    """Raise BatchError if the input changes, because rows could be skipped, repeated or spliced.

    A file is compared after each row, so that no spliced row is requested. Each file of a directory is read
    in one call, so a directory is compared only after its last row.
    """
    path = rows.path
    signature, is_file = _get_signature(path), path.is_file()

    def verify_unchanged() -> None:
        if _get_signature(path) != signature:
            raise BatchError(f"{path} changed during the run; run the batch again to read the new version")

    try:
        for row in rows.iter_all_rows():
            if is_file:
                verify_unchanged()
            yield row
    except BatchError:
        verify_unchanged()  # A change is the likely cause of a syntax error.
        raise
    verify_unchanged()


def _get_signature(path: Path) -> int | None:
    """A hash of the inode, size and modification time of `path`, or of each visible file below it."""
    with suppress(OSError):
        if not path.is_dir():
            status = path.stat()
            return hash((status.st_ino, status.st_size, status.st_mtime_ns))
        signature = 0
        for directory, subdirectories, names in os.walk(path):
            subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
            for name in names:
                if not name.startswith("."):
                    signature ^= hash((directory, name, _get_signature(Path(directory, name))))
        return signature
    return None
