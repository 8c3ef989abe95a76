"""The journal: a checkpoint of each row of a batch, committed as the row finishes.

A result or a review belongs to a key (`Extractor.key`: the source and the configuration), and is
kept permanently. The list of rows belongs to the latest run, which rebuilds it and points each row at a
key. So a changed row, schema, prompt or model finds nothing to reuse, and a moved row finds its result.
"""

import json
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from truecast.core.errors import Issue, ReplyError
from truecast.core.results import Result, compute_digest
from truecast.redaction import redact
from truecast.storage.checkpoints import CheckpointStore
from truecast.storage.database import Database
from truecast.storage.errors import BatchError
from truecast.storage.keys import VARIANT_SEPARATOR
from truecast.storage.masking import is_restorable, mask_result
from truecast.storage.records import (
    BatchRun,
    Entry,
    FilePath,
    Review,
    RowId,
    Status,
    depends_on_callbacks,
    dump_json_line,
    dump_result,
    dump_review,
    dump_run,
    get_status,
    load_result,
    load_review,
    load_run,
)

_PAGE_SIZE = 200
_MAX_BUFFERED_SOURCE_LENGTH = 50_000
# Denotes the output file that the journal is named after, so that both can be renamed.
_DEFAULT_OUTPUT = ""
_JOINED_TABLES = "rows JOIN results USING (key) LEFT JOIN reviews USING (key)"
_STATUS = "coalesce(verdict, status)"
_SELECT_ENTRIES = f"""
    SELECT position, id, key, source, results.record, at, reviews.record,
        EXISTS (SELECT 1 FROM rows AS other WHERE other.key = rows.key AND other.position < rows.position)
    FROM {_JOINED_TABLES}"""


def get_default_journal_path(output: FilePath) -> Path:
    """The journal path for `output` when the `journal` option is not set."""
    return Path(f"{os.fspath(output)}.journal")


class Journal:
    """An open journal. With no path it is temporary. Any thread or process may use it during a run.

    Without `create` it must exist, and `path` may be the output file that it is relative_path after.
    """

    def __init__(self, path: FilePath | None, *, create: bool = False) -> None:
        self.path = None if path is None else Path(path)
        if self.path and not create:
            if get_default_journal_path(self.path).is_file():
                self.path = get_default_journal_path(self.path)
            elif not (self.path.is_file() and self.path.stat().st_size):
                raise BatchError(
                    f"there is no journal at {self.path} or {get_default_journal_path(self.path)}"
                )
        self._database = Database(self.path)
        self._buffered_statements: list[tuple[str, list[Any]]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def acquire_lock(self) -> AbstractContextManager[None]:
        """Lock the journal against other runs, or raise BatchError."""
        return self._database.acquire_run_lock()

    def create_snapshot(self) -> Journal:
        """A temporary copy, which later runs do not change."""
        copy = Journal(None)
        self._database.copy_to(copy._database)
        return copy

    # Reading

    @property
    def has_run(self) -> bool:
        return bool(self._database.fetch_rows("SELECT 1 FROM run"))

    @property
    def run(self) -> BatchRun:
        if not (records := self._database.fetch_rows("SELECT record FROM run")):
            raise BatchError(f"{self.path} holds no batch; it has only been used as a cache")
        return load_run(json.loads(records[0][0]))

    @property
    def output(self) -> Path | None:
        """The latest run's output file."""
        if self.path is None or (relative_path := self.run.output) is None:
            return None
        if relative_path == _DEFAULT_OUTPUT:
            return self.path.with_suffix("") if self.path.suffix == ".journal" else None
        return (self.path.resolve().parent / relative_path).resolve()

    def get_unfinished_run_date(self) -> date | None:
        """The reference date of the latest run, if it is unfinished."""
        run = self.run if self.has_run else None
        return run.today if run and not run.finished else None

    def count_statuses(self) -> Counter[Status]:
        return Counter(
            dict(self._database.fetch_rows(f"SELECT {_STATUS}, count(*) FROM {_JOINED_TABLES} GROUP BY 1"))
        )

    def iter_entries(self, status: Status | None = None) -> Iterator[Entry]:
        """The finished rows in input order, read a page at a time. It is safe to review them meanwhile."""
        query = (
            f"{_SELECT_ENTRIES} WHERE position > ? AND {_STATUS} LIKE ? ORDER BY position LIMIT {_PAGE_SIZE}"
        )
        position = 0
        while page := self._database.fetch_rows(query, position, status or "%"):
            yield from (_load_entry(*row) for row in page)
            position = page[-1][0]

    def get_entry(self, position: int) -> Entry | None:
        records = self._database.fetch_rows(f"{_SELECT_ENTRIES} WHERE position = ?", position)
        return _load_entry(*records[0]) if records else None

    def get_row(self, position: int) -> tuple[RowId, str]:
        """The id and the key of a finished row."""
        [(row_id, key)] = self._database.fetch_rows("SELECT id, key FROM rows WHERE position = ?", position)
        return json.loads(row_id), key

    def get_source(self, key: str) -> str:
        """The masked source of the rows that have `key`."""
        return str(self._database.fetch_rows("SELECT source FROM rows WHERE key = ? LIMIT 1", key)[0][0])

    def iter_reviews(self) -> Iterator[tuple[str, Review]]:
        for key, record in self._database.fetch_rows("SELECT key, record FROM reviews"):
            yield key, load_review(json.loads(record))

    def get_result(self, key: str) -> Result[Any] | None:
        """The stored result, with its value as plain data."""
        records = self._database.fetch_rows("SELECT record FROM results WHERE key = ?", key)
        return load_result(json.loads(records[0][0])) if records else None

    def get_review(self, key: str) -> Review | None:
        records = self._database.fetch_rows("SELECT record FROM reviews WHERE key = ?", key)
        return load_review(json.loads(records[0][0])) if records else None

    def find_reusable_key(self, key: str, *, has_fallback_functions: bool) -> str | None:
        """A variant of `key` whose record does not depend on its callbacks: the latest, reviews first."""
        query = """
            SELECT key, results.record, verdict FROM results LEFT JOIN reviews USING (key)
            WHERE key BETWEEN ?1 AND ?1 || '~' ORDER BY reviews.rowid DESC, at DESC"""
        digest = key.partition(VARIANT_SEPARATOR)[0]
        for variant_key, record, verdict in self._database.fetch_rows(query, digest):
            result = load_result(json.loads(record))
            if verdict or not depends_on_callbacks(result, has_fallback_functions=has_fallback_functions):
                return str(variant_key)
        return None

    def count_ambiguous_ids(self) -> int:
        """How many rows have no id, or share theirs."""
        query = "SELECT count(*) AS n FROM rows GROUP BY id HAVING n > 1 OR id = 'null'"
        return int(self._database.fetch_rows(f"SELECT total(n) FROM ({query})")[0][0])

    # Reviews

    def save_review(
        self, key: str, correction: Result[Any] | None, note: str = "", overrides: Iterable[Issue] = ()
    ) -> None:
        """Save a correction, or a rejection for None. Raises ReplyError if `correction` cannot be saved."""
        review = Review("rejected", redact(note), time.time())
        if correction is not None:
            correction.unwrap()
            # The unmasked source is not available here, so no part can be stored as a reference to it.
            accepted = mask_result(correction, "", has_secrets=self.run.has_secrets).accepted
            if not is_restorable(accepted):
                raise ReplyError(
                    "sensitive",
                    "the correction has a secret, or a number that a validator removes, and a journal stores "
                    "neither; correct the row in the input and run the batch again",
                )
            review = Review("corrected", review.note, review.at, correction.data, accepted, tuple(overrides))
        self.replace_review(key, review)

    def replace_review(self, key: str, review: Review) -> None:
        record = dump_json_line(dump_review(review))
        self._database.commit_statements(
            ("REPLACE INTO reviews VALUES (?, ?, ?)", [key, review.verdict, record])
        )

    def delete_review(self, key: str) -> None:
        """Delete a correction or a rejection."""
        self._database.commit_statements(("DELETE FROM reviews WHERE key = ?", [key]))

    # Writing during a run

    def begin_run(self, run: BatchRun, out: FilePath | None) -> None:
        if out and self.path:
            is_default = self.path.absolute() == get_default_journal_path(out).absolute()
            relative = os.path.relpath(Path(out).resolve(), self.path.resolve().parent)
            run = replace(run, output=_DEFAULT_OUTPUT if is_default else relative)
        self._database.commit_statements(("DELETE FROM rows", []), _build_run_statement(run))

    def open_checkpoints(self) -> CheckpointStore:
        return CheckpointStore(self._database)

    def finish_run(self) -> None:
        self._database.commit_statements(_build_run_statement(replace(self.run, finished=True)))

    def save_result(
        self, key: str, result: Result[Any] | None, source: str = "", rows: Iterable[tuple[int, RowId]] = ()
    ) -> None:
        """Commit a result (None keeps the stored one) with the position and id of each of its rows.

        The caller has applied `mask_result`. Rows without a new result cost nothing to recover, so they are
        buffered until the next commit or `flush_rows`.
        """
        masked_source = redact(source).encode("utf-8", "backslashreplace").decode()  # Escapes surrogates.
        statements: list[tuple[str, list[Any]]] = [
            ("REPLACE INTO rows VALUES (?, ?, ?, ?)", [position, dump_json_line(row_id), key, masked_source])
            for position, row_id in rows
        ]
        if result is not None:
            record = [key, get_status(result), time.time(), dump_json_line(dump_result(result))]
            self.flush_rows(*statements, ("REPLACE INTO results VALUES (?, ?, ?, ?)", record))
            return
        self._buffered_statements += statements
        if len(self._buffered_statements) >= _PAGE_SIZE or len(source) > _MAX_BUFFERED_SOURCE_LENGTH:
            self.flush_rows()

    def flush_rows(self, *statements: tuple[str, list[Any]]) -> None:
        """Commit the buffered rows, together with `statements`."""
        buffered, self._buffered_statements = self._buffered_statements, []
        if buffered or statements:
            self._database.commit_statements(*buffered, *statements)

    def get_first_seen_date(self, source: str, today: date) -> date:
        """The date on which `source` was first added to this journal, which is `today` if it is new."""
        text_digest = compute_digest(source)
        self._database.commit_statements(
            ("INSERT OR IGNORE INTO days VALUES (?, ?)", [text_digest, today.isoformat()])
        )
        [(day,)] = self._database.fetch_rows("SELECT day FROM days WHERE text_digest = ?", text_digest)
        return date.fromisoformat(day)


def _load_entry(
    position: int, row_id: str, key: str, source: str, result: str, at: float, review: str | None, repeat: int
) -> Entry:
    loaded_review = load_review(json.loads(review)) if review else None
    loaded = load_result(json.loads(result))
    return Entry(position, json.loads(row_id), key, source, loaded, at, loaded_review, bool(repeat))


def _build_run_statement(run: BatchRun) -> tuple[str, list[Any]]:
    return "REPLACE INTO run VALUES (1, ?)", [dump_json_line(dump_run(run))]
