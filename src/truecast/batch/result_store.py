"""The typed results of one run, in bounded memory.

Rebuilding a value from its JSON would run validators and default factories again, with possibly another
outcome. Results beyond the first `max_in_memory` are therefore pickled to an anonymous temporary database,
which only this process reads.
"""

import pickle
import sqlite3
import weakref
from io import BytesIO
from typing import Any

from truecast.core.evidence import LazyEvidence
from truecast.core.results import Result
from truecast.extraction.state import ExtractionConfig
from truecast.redaction import redact
from truecast.storage.records import Review

type _Record[T] = tuple[Result[T], Review | None]

_IMPORTABLE = ("builtins", "functools", "truecast")


class ResultStore[T]:
    def __init__(self, *, has_secrets: bool, max_in_memory: int = 1000) -> None:
        self.reviewed_keys: set[str] = set()
        self._has_secrets = has_secrets
        self._max_in_memory = max_in_memory
        self._in_memory: dict[str, _Record[T]] = {}
        # Classes and the configuration are pickled by reference to this table, so that local classes work.
        self._references: dict[int, Any] = {}
        self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
        self._connection.executescript(
            "PRAGMA journal_mode = OFF; CREATE TABLE results (key TEXT PRIMARY KEY, record BLOB); BEGIN"
        )
        weakref.finalize(self, self._connection.close)

    def add_result(self, key: str, result: Result[T], review: Review | None) -> None:
        if review:
            self.reviewed_keys.add(key)
        fits_in_memory = key in self._in_memory or len(self._in_memory) < self._max_in_memory
        if fits_in_memory or not self._write_record(key, result, review):
            self._in_memory[key] = result, review

    def get_result(self, key: str) -> _Record[T] | None:
        if key in self._in_memory or len(self._in_memory) < self._max_in_memory:
            return self._in_memory.get(key)
        for (pickled,) in self._connection.execute("SELECT record FROM results WHERE key = ?", [key]):
            record: _Record[T] = _Unpickler(pickled, self._references).load()
            return record
        return None

    def _write_record(self, key: str, result: Result[T], review: Review | None) -> bool:
        """Return False for a result that must not, or cannot, be written to disk."""
        text = result.accepted or ""
        if self._has_secrets or redact(text) != text:
            return False
        buffer = BytesIO()
        try:
            _Pickler(buffer, self._references).dump((result, review))
            self._connection.execute("REPLACE INTO results VALUES (?, ?)", [key, buffer.getvalue()])
        except Exception:  # A value's `__reduce__` may raise anything, and the disk may be full.
            return False
        return True


def _get_reference(reference_id: int) -> Any:
    """The constructor of a class in a pickle. `_Unpickler` substitutes a lookup in its table."""
    raise pickle.UnpicklingError(f"class reference {reference_id} is valid only in its ResultStore")


class _Pickler(pickle.Pickler):
    def __init__(self, buffer: BytesIO, references: dict[int, Any]) -> None:
        super().__init__(buffer)
        self._references = references

    def reducer_override(self, value: Any) -> Any:
        if type(value) is LazyEvidence and redact(value.source) == value.source:
            return LazyEvidence, (value.compute_evidence, value.source)
        is_user_class = isinstance(value, type) and value.__module__.partition(".")[0] not in _IMPORTABLE
        if not is_user_class and type(value) is not ExtractionConfig:
            return NotImplemented
        self._references[id(value)] = value
        return _get_reference, (id(value),)


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, references: dict[int, Any]) -> None:
        super().__init__(BytesIO(pickled))
        self._references = references

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        return self._references.__getitem__ if found is _get_reference else found
