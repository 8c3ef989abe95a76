"""The opt-in result cache: a journal's `results` table, without rows."""

import logging
import os
from pathlib import Path
from typing import Any

from truecast.core.results import Result
from truecast.redaction import redact
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.masking import is_restorable, mask_result
from truecast.storage.records import FilePath

_logger = logging.getLogger("truecast")


class Cache:
    """Stores the valid values that a model returned. Threads and processes may share one file."""

    def __init__(self, path: FilePath, *, has_secrets: bool) -> None:
        self.path = Path(path).absolute()
        self._has_secrets = has_secrets
        self._journals_by_pid: dict[int, Journal] = {}

    def get_result(self, key: str) -> Result[Any] | None:
        """The stored result, which the caller must revalidate."""
        journal = self._get_journal()
        stored = journal.get_result(key)
        if stored is None and (variant_key := journal.find_reusable_key(key, has_fallback_functions=True)):
            stored = journal.get_result(variant_key)
        return stored

    def save_result(self, key: str, result: Result[Any], source: str) -> None:
        # A masked value would be a wrong one, so a value that shows a sensitive number is not cached.
        if not result.ok or result.produced_by == "fallback" or redact(text := str(result.data)) != text:
            return
        masked = mask_result(result, source, has_secrets=self._has_secrets)
        try:
            if is_restorable(masked.accepted):
                self._get_journal().save_result(key, masked)
        except BatchError as error:  # The caller still gets the value that it paid for.
            _logger.warning("a result was not cached: %s", error)

    def _get_journal(self) -> Journal:
        """One journal for each process, because a SQLite connection must not cross a fork."""
        pid = os.getpid()
        if pid not in self._journals_by_pid:
            self._journals_by_pid.setdefault(pid, Journal(self.path, create=True))
        return self._journals_by_pid[pid]
