"""Replays a batch's stored replies against a new schema or a new release."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, Unpack

from truecast.core.errors import sanitize_value
from truecast.core.json_value import Path, format_path, get_at_path
from truecast.core.results import Result
from truecast.operations.rerun import Rerunner, get_error_signature, get_last_reply_error
from truecast.parsing.pipeline import ParserOptions
from truecast.runtime.generated_values import find_differences
from truecast.storage.journal import Journal
from truecast.storage.records import REDACTION_MASK, Entry, FilePath, RowId, serialize_row_error

# `masked`: the result differs, possibly only because a number in its source or reply was redacted.
type ChangeKind = Literal["same", "fixed", "broken", "value_changed", "error_changed", "masked", "no_reply"]


@dataclass(frozen=True, slots=True)
class ReplayedRow:
    """A row's stored and replayed results. `id` is redacted. `before` has its value as plain data."""

    position: int
    id: RowId
    change: ChangeKind
    paths: tuple[Path, ...]
    # The result changed, and completing it requires a model call that is not stored.
    needs_call: bool
    before: Result[Any] = field(repr=False)
    after: Result[Any] = field(repr=False)


def replay(journal: FilePath, schema: Any = None, **options: Unpack[ParserOptions]) -> Iterator[ReplayedRow]:
    """Yield each row, parsed and validated again from its stored replies. `journal` is not modified."""
    with Journal(journal) as open_journal:
        rerunner = Rerunner(open_journal.run, schema, **options)
        for entry in open_journal.iter_entries():
            yield replay_entry(rerunner, entry, tolerate_masks=True)


def replay_entry(rerunner: Rerunner, entry: Entry, *, tolerate_masks: bool) -> ReplayedRow:
    before, row_id = entry.result, sanitize_value(entry.id)
    if not entry.replies:
        return ReplayedRow(entry.position, row_id, "no_reply", (), False, before, before)
    current = rerunner.rerun_extraction(entry.source, before)
    change, paths = _compare_results(before, current.result)
    if change == "value_changed":
        # A value that differs on every run, such as a default UUID, is not a change.
        _, nondeterministic_paths = _compare_results(
            current.result, rerunner.rerun_extraction(entry.source, before).result
        )
        paths -= nondeterministic_paths
        change = change if paths else "same"
    if (
        change != "same"
        and tolerate_masks
        and any(map(REDACTION_MASK.search, [entry.source, *entry.replies]))
    ):
        change = "masked"
    needs_call = current.needs_call and change not in ("same", "masked")
    sorted_paths = sorted(paths, key=lambda path: [(isinstance(step, str), step) for step in path])
    return ReplayedRow(
        entry.position, row_id, change, tuple(sorted_paths), needs_call, before, current.result
    )


def serialize_outcome(result: Result[Any], paths: tuple[Path, ...]) -> dict[str, Any]:
    """Return `result` as redacted JSON data: its error, or the parts of its value at `paths`."""
    if not result.ok:
        return {"ok": False, "error": serialize_row_error(result.error)}
    data = sanitize_value(result.data)
    values = {
        format_path(path): value for path in paths if (value := get_at_path(data, path, ...)) is not ...
    }
    return {"ok": True, "values": values}


def _compare_results(before: Result[Any], after: Result[Any]) -> tuple[ChangeKind, set[Path]]:
    if after.ok and before.ok:
        paths = set(find_differences(sanitize_value(before.data), sanitize_value(after.data)))
        return "value_changed" if paths else "same", paths
    previous, current = get_error_signature(before.error), get_error_signature(after.error)
    # After this same error, the batch may have exhausted its budget or used a fallback function.
    had_failed = not before.ok or before.produced_by == "fallback"
    if (
        not after.ok
        and had_failed
        and current in (previous, get_error_signature(get_last_reply_error(before.attempts)))
    ):
        return "same", set()
    change: ChangeKind = "fixed" if after.ok else "broken" if before.ok else "error_changed"
    return change, {path for path, _ in previous ^ current}
