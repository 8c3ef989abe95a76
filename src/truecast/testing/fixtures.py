"""A batch's replies as a file of redacted fixtures, and their replay in a test.

The file is JSON Lines: a header with the request settings, then one line per row with its source, its replies
and its expected outcome.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

from truecast.batch.writers import write_private_file
from truecast.core.errors import sanitize_value
from truecast.core.results import Result
from truecast.operations.replay import replay_entry, serialize_outcome
from truecast.operations.rerun import Rerunner
from truecast.parsing.pipeline import ParserOptions
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.records import (
    BatchRun,
    Entry,
    FilePath,
    dump_json_line,
    dump_result,
    dump_run,
    load_result,
    load_run,
)

_FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Fixture:
    """One row's stored replies, and their outcome at the time of export."""

    _run: BatchRun
    _entry: Entry

    def check(self, schema: Any, **options: Unpack[ParserOptions]) -> Result[Any]:
        """Replay the replies against `schema`. Raises AssertionError if the value or the error differs."""
        __tracebackhide__ = True
        row = replay_entry(Rerunner(self._run, schema, **options), self._entry, tolerate_masks=False)
        if row.change != "same":
            expected, actual = (
                dump_json_line(serialize_outcome(result, row.paths)) for result in (row.before, row.after)
            )
            note = ", and needs a call that was never made" if row.needs_call else ""
            raise AssertionError(f"{self}: {row.change}{note}\nexpected: {expected}\ngot:      {actual}")
        return row.after

    def __repr__(self) -> str:
        return f"row-{self._entry.id}"


def load_fixtures(path: FilePath) -> list[Fixture]:
    """Load a file that `truecast replay --export` or `export_fixtures` wrote."""
    try:
        header, *rows = map(json.loads, filter(bytes.strip, Path(path).read_bytes().splitlines()))
        if header["truecast_fixtures"] > _FORMAT_VERSION:
            raise BatchError(f"{path} is in a newer format; upgrade truecast")
        run = load_run(header["run"])
        entries = [Entry(0, row["id"], "", row["source"], load_result(row["result"]), 0.0) for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        reason = f"{type(error).__name__}: {error}"
    else:
        return [Fixture(run, entry) for entry in entries]
    raise BatchError(f"{path} is not a file of truecast fixtures ({reason})")


def export_fixtures(
    journal: FilePath,
    path: FilePath,
    schema: Any = None,
    *,
    sample: int | None = None,
    **options: Unpack[ParserOptions],
) -> int:
    """Write each row's replies with their current outcome, and return the number of rows written.

    `sample` limits the rows per category: a combination of call purposes, repair kinds and error kind.
    """
    counts_by_category: Counter[object] = Counter()

    def generate_lines(rerunner: Rerunner) -> Iterator[str]:
        run = rerunner.run
        header = replace(run, schema_origin=None, output=None, options=run.options | options)
        yield dump_json_line({"truecast_fixtures": _FORMAT_VERSION, "run": dump_run(header)}) + "\n"
        for entry in open_journal.iter_entries():
            stored = entry.result
            if entry.repeat or entry.status == "outage" or not entry.replies:
                continue
            purposes = tuple(attempt.purpose for attempt in stored.attempts)
            category = (
                purposes,
                frozenset(repair.kind for repair in stored.repairs),
                stored.error and stored.error.kind,
            )
            if counts_by_category[category] != sample:
                counts_by_category[category] += 1
                actual = rerunner.rerun_extraction(entry.source, stored).result
                expected = Result(
                    sanitize_value(actual.data), actual.error, attempts=stored.attempts, today=actual.today
                )
                row = {
                    "id": sanitize_value(entry.id),
                    "source": entry.source,
                    "result": dump_result(expected),
                }
                yield dump_json_line(row) + "\n"

    with Journal(journal) as open_journal:
        write_private_file(
            path,
            (".jsonl", ".ndjson"),
            generate_lines(Rerunner(open_journal.run, schema, **options)),
            open_journal.path,
            open_journal.output,
        )
    return counts_by_category.total()
