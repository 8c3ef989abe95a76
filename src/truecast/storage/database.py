"""The SQLite file under a journal or a cache: private, versioned, and shared by threads and processes.

The write-ahead log with `synchronous=NORMAL` avoids an fsync for each commit. A commit survives a
process crash. A power failure may lose the last few commits, but never corrupts the file.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from truecast.storage.errors import BatchError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"TCST")
_BUSY_TIMEOUT_SECONDS = 30
_TABLES = (
    "run (only INTEGER PRIMARY KEY CHECK (only = 1), record TEXT NOT NULL)",
    "rows (position INTEGER PRIMARY KEY, id TEXT NOT NULL, key TEXT NOT NULL, source TEXT NOT NULL)",
    "results (key TEXT PRIMARY KEY, status TEXT NOT NULL, at REAL NOT NULL, record TEXT NOT NULL)",
    "reviews (key TEXT PRIMARY KEY, verdict TEXT NOT NULL, record TEXT NOT NULL)",
    "days (text_digest TEXT PRIMARY KEY, day TEXT NOT NULL)",
)


class Database:
    """Without a `path`, it is an anonymous temporary file that SQLite keeps in memory while it is small."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._holds_run_lock = False
        with self._translate_errors():
            if path is not None:
                _create_private_file(path)
            self._connection = sqlite3.connect(
                path or "", timeout=_BUSY_TIMEOUT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._finalizer = weakref.finalize(self, self._connection.close)
            self._initialize_database()

    def close(self) -> None:
        with self._lock:
            self._finalizer()

    def fetch_rows(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock, self._translate_errors():
            return self._connection.execute(query, parameters).fetchall()

    def commit_statements(self, *statements: tuple[str, Sequence[Any]]) -> None:
        """Commit all of the statements, or none."""
        with self._lock, self._translate_errors(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            for statement, parameters in statements:
                self._connection.execute(statement, parameters)

    def copy_to(self, other: Database) -> None:
        with self._lock, other._translate_errors():
            self._connection.backup(other._connection)

    @contextmanager
    def acquire_run_lock(self) -> Iterator[None]:
        """Exclude other runs, but not readers. The lock is released if the process exits."""
        if self.path is None or self._holds_run_lock:
            yield
            return
        lock_path = Path(f"{self.path.resolve()}-lock")
        with self._translate_errors():
            _create_private_file(lock_path)
            lock = sqlite3.connect(lock_path, timeout=0.2, isolation_level=None)
        with closing(lock):
            with self._translate_errors(
                busy_message=f"another run is using {self.path}; wait for it to end, or stop it"
            ):
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            self._holds_run_lock = True
            try:
                yield
            finally:
                self._holds_run_lock = False

    def _initialize_database(self) -> None:
        if self._is_new():
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                if self._is_new():  # Another process may have created the tables.
                    self._create_tables()
        # SQLite does not wait for other connections when it changes the mode, so this retries.
        deadline = time.monotonic() + _BUSY_TIMEOUT_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        self._connection.execute("PRAGMA synchronous = NORMAL")
        # Overwrite replaced records, which may have been stored without masking.
        self._connection.execute("PRAGMA secure_delete = ON")

    def _is_new(self) -> bool:
        [(application, version, tables)] = self._connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if (application, tables) == (0, 0):
            return True
        if application != _APPLICATION_ID:
            raise BatchError(f"{self.path} is another program's database, not a truecast journal")
        if version > FORMAT_VERSION:
            raise BatchError(
                f"{self.path} has journal format {version}, and this truecast reads up to "
                f"{FORMAT_VERSION}; upgrade truecast"
            )
        return False

    def _create_tables(self) -> None:
        if self.path is not None:
            self.path.chmod(0o600)  # The file may have existed, empty, with another mode.
        for table in _TABLES:
            self._connection.execute(f"CREATE TABLE {table}")
        self._connection.execute("CREATE INDEX rows_by_key ON rows (key)")
        self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    @contextmanager
    def _translate_errors(self, busy_message: str = "") -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            message = f"cannot use {self.path or 'the temporary journal'}: {error}"
            if code == sqlite3.SQLITE_BUSY and busy_message:
                message = busy_message
            elif code == sqlite3.SQLITE_NOTADB:
                message = f"{self.path} is not a truecast journal"
            elif code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                message += ". If the disk is full, free some space and run again; saved rows are kept"
            raise BatchError(message) from error


def _create_private_file(path: Path) -> None:
    """SQLite gives its side files the mode of the main one.

    An existing file is never opened here: closing it would drop this process's SQLite locks on it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL, 0o600))
