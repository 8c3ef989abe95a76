"""Reads a directory tree with one file per row."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from truecast.batch.readers.columns import TableSpec
from truecast.batch.readers.rows import MAX_ROW_LENGTH, InvalidRow, RawRow, validate_text
from truecast.batch.readers.text_file import open_text_file
from truecast.documents.formats import HEAD_SIZE, detect_format
from truecast.storage.errors import BatchError

_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def read_directory(spec: TableSpec) -> Iterator[RawRow]:
    """Yield the text of a text file, and the path of any other file, which is loaded when its row runs."""
    if spec.today_column:
        raise BatchError(f"--today-column needs a table, and {spec.path} is a directory")
    try:
        paths = sorted(_iter_files(spec.path))
    except OSError as error:
        raise BatchError(f"cannot read {error.filename}: {error.strerror}") from error
    for path in paths:
        yield path.relative_to(spec.path).as_posix(), _read_file(path, spec.encoding)


def _read_file(path: Path, encoding: str) -> str | Path | InvalidRow:
    try:
        with open_text_file(path, encoding) as stream:
            if detect_format(stream.buffer.read(HEAD_SIZE), path.name) != "text":
                return path
            stream.seek(0)
            text = validate_text(stream.read(MAX_ROW_LENGTH + 1), str(path))
    except BatchError as error:
        return InvalidRow(str(error))
    return text.rstrip() if isinstance(text, str) else text


def _iter_files(root: Path) -> Iterator[Path]:
    """Yield the files and broken links below `root`, following links and visiting each directory once."""
    # A link to an ancestor of `root` is a loop too.
    visited = set(root.resolve().parents)
    pending = deque([root])
    while pending:
        directory = pending.popleft()
        if (real_path := directory.resolve()) in visited:
            continue
        visited.add(real_path)
        for path in sorted(directory.iterdir()):
            if path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES:
                continue
            if not path.is_dir():
                if path.is_file() or not path.exists():
                    yield path
            elif path.is_symlink():
                pending.append(path)  # Links go last, so that adding one changes no existing id.
            else:
                pending.appendleft(path)
