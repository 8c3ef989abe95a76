"""Writes output files from a journal, atomically. `outputs` has the formats."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from truecast.batch.outputs.parquet import write_parquet
from truecast.batch.outputs.sqlite import DEFAULT_TABLE, inspect_table, write_sqlite
from truecast.batch.outputs.text import open_text_output, write_delimited, write_json_lines
from truecast.batch.outputs.workbook import write_workbook
from truecast.core.extras import import_extra
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.records import FilePath

_FILE_WRITERS: dict[str, Callable[[Journal, Path], None]] = {
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".csv": partial(write_delimited, delimiter=","),
    ".tsv": partial(write_delimited, delimiter="\t"),
    ".parquet": write_parquet,
    ".xlsx": write_workbook,
}
_DATABASE_SUFFIXES = (".sqlite", ".sqlite3", ".db")
_OUTPUT_SUFFIXES = (*_FILE_WRITERS, *_DATABASE_SUFFIXES)
# The module and the extra that a format needs.
_EXTRAS = {".parquet": ("pyarrow.parquet", "parquet"), ".xlsx": ("openpyxl", "xlsx")}
# How the output begins in JSON Lines, CSV or TSV, Parquet and xlsx.
_OUTPUT_START = re.compile(
    rb'\{"id": .*, "ok": (true|false), "|(\xef\xbb\xbf)?id[,\t]ok[,\t]|PAR1|PK\x03\x04'
)


def validate_output_path(path: FilePath, allowed_suffixes: Sequence[str] = _OUTPUT_SUFFIXES) -> None:
    """Raise BatchError unless `path` is writable and has one of `allowed_suffixes`.

    The suffix check keeps a mistyped path from overwriting a schema, a journal or a device.
    """
    path = Path(path)
    if path.suffix.lower() not in allowed_suffixes:
        raise BatchError(f"cannot write {path}: name a file that ends in {' or '.join(allowed_suffixes)}")
    if path.exists() and not path.is_file():
        raise BatchError(f"cannot write {path}: it is not a regular file")
    output_directory = next(parent for parent in path.resolve().parents if parent.exists())
    if not (output_directory.is_dir() and os.access(output_directory, os.W_OK)):
        raise BatchError(f"cannot write {path}: {output_directory} is not a writable directory")
    if extra := _EXTRAS.get(path.suffix.lower()):
        import_extra(*extra)


def validate_output_owner(path: Path, table: str | None, journal_path: Path, *, overwrite: bool) -> None:
    """Raise BatchError if the output exists and is not that of the journal's latest run.

    In a database, the output is one table.
    """
    if table is not None and not (_is_database(path) and re.fullmatch(r"(?i)(?!sqlite_)[^\0]+", table)):
        raise BatchError(f"table={table!r} needs a valid table name, and an output ending in .sqlite or .db")
    if not _has_content(path):
        return
    if _is_database(path):
        exists, has_output_format = inspect_table(path, table or DEFAULT_TABLE)
        subject, remedy = f"the table {table or DEFAULT_TABLE!r} in {path}", "another with --table"
    else:
        with path.open("rb") as file:
            exists, has_output_format = True, bool(_OUTPUT_START.match(file.read(65536)))
        subject, remedy = str(path), "another path"
    if exists and not overwrite and not (has_output_format and _is_latest_output(path, table, journal_path)):
        raise BatchError(
            f"{subject} exists and is not the output of the journal {journal_path}; choose {remedy}, or "
            "replace it with --overwrite (overwrite=True in Python)"
        )


def write_output(journal: Journal, path: FilePath | None = None, *, overwrite: bool = False) -> Path:
    """Write the rows, with review decisions merged in, to `path` or to the run's output file.

    The run has the options that shape the output. `overwrite` replaces a table that no batch wrote.
    """
    with journal.acquire_lock():
        if not journal.run.finished:
            raise BatchError(f"the run in {journal.path} is not finished; run the batch again to finish it")
        if (path := path or journal.output) is None:
            raise BatchError(f"the run in {journal.path} has no output file; name one with --out")
        _validate_target(path := Path(path), _OUTPUT_SUFFIXES, journal.path)
        if _is_database(path):
            write_sqlite(journal, path, overwrite=overwrite)
        else:
            with _replace_atomically(path, 0o666) as temporary_path:
                _FILE_WRITERS[path.suffix.lower()](journal, temporary_path)
        return path


def write_private_file(
    path: FilePath, allowed_suffixes: Sequence[str], chunks: Iterable[str], *protected_paths: Path | None
) -> None:
    """Write a file that only its owner can read. `path` may not be one of `protected_paths`."""
    _validate_target(path := Path(path), allowed_suffixes, *protected_paths)
    with _replace_atomically(path, 0o600) as temporary_path, open_text_output(temporary_path) as file:
        file.writelines(chunks)


def _is_database(path: Path) -> bool:
    return path.suffix.lower() in _DATABASE_SUFFIXES


def _has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _is_latest_output(path: Path, table: str | None, journal_path: Path) -> bool:
    if not _has_content(journal_path):
        return False
    with Journal(journal_path, create=True) as journal:
        if not (journal.has_run and (previous := journal.output)):
            return False
        is_same_table = (journal.run.table or DEFAULT_TABLE) == (table or DEFAULT_TABLE)
        return is_same_table and previous.resolve() == path.resolve()


def _validate_target(path: Path, allowed_suffixes: Sequence[str], *protected_paths: Path | None) -> None:
    validate_output_path(path, allowed_suffixes)
    if path.resolve() in [protected_path.resolve() for protected_path in protected_paths if protected_path]:
        raise BatchError(f"cannot write {path}: it is the batch's own output or journal")


@contextmanager
def _replace_atomically(path: Path, mode: int) -> Iterator[Path]:
    """Yield a temporary file that replaces `path` on success. `mode` caps its permission bits."""
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".{target_path.name}.partial")
    try:
        target_path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.unlink(missing_ok=True)
        final_mode = target_path.stat().st_mode & mode if target_path.exists() else None
        temporary_path.touch(mode if final_mode is None else 0o600, exist_ok=False)
        try:
            yield temporary_path
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            if final_mode is not None:
                temporary_path.chmod(final_mode)
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise BatchError(
            f"cannot write {path}: {error.strerror}. The rows are in the journal; fix this and run again"
        ) from error
