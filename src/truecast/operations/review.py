"""The review queue: the rows of a batch, and a reviewer's decisions on them.

The terminal prompt, `--apply` and the web page all decide through `ReviewQueue`. Each decision is committed
to the journal as it is made. Stored text is redacted, so a correction that contains a mask is rejected.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from truecast.batch.writers import write_output
from truecast.core.errors import Issue, ReplyError, sanitize_value
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, dump_json, iter_paths
from truecast.core.json_value import Path as JsonPath
from truecast.core.results import Result, to_json_data
from truecast.extraction.state import ExtractionState
from truecast.operations.rerun import Rerunner, run_steps
from truecast.operations.review_drafts import find_draft_evidence, load_draft, redact_tree
from truecast.parsing.draft import Draft
from truecast.redaction import redact
from truecast.runtime.generated_values import restore_generated_values
from truecast.runtime.overrides import list_issues, run_checks_with_overrides, validate_with_overrides
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.records import REDACTION_MASK, Entry, FilePath, serialize_row_error
from truecast.syntax import parse_json_value

_MASK_MESSAGE = "holds a mask where a number was redacted; replace it with the original value or other text"
# A failing validator hides the issues of the validators that enclose it, so each pass may reveal more.
_MAX_OVERRIDE_PASSES = 50


class OverridableError(ReplyError):
    """A correction has the right types, and fails only rules. `override=True` saves it despite `issues`."""


class ReviewQueue:
    """The rows of a batch. `schema` is a schema, the batch's `Extractor`, or None (stored)."""

    def __init__(self, journal: FilePath, schema: Any = None) -> None:
        self.journal = Journal(journal)
        self._rerunner = Rerunner(self.journal.run, schema)
        self.compiled_schema = self._rerunner.parse_pipeline.compiled_schema

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.journal.close()

    def __iter__(self) -> Iterator[Entry]:
        return self.iter_undecided()

    def iter_undecided(self, *, include_successful: bool = False) -> Iterator[Entry]:
        """Yield the failed rows in input order. Duplicates share one decision and are yielded once."""
        entries = self.journal.iter_entries(None if include_successful else "failed")
        return (entry for entry in entries if entry.status in ("failed", "ok") and not entry.repeat)

    def get_draft(self, entry: Entry) -> Draft | None:
        """Return the redacted correction, else the model's best answer, or None if none is usable."""
        draft = load_draft(self._rerunner, entry)
        return draft and replace(draft, data=redact_tree(draft.data))

    def find_evidence(self, entry: Entry, draft: Draft) -> Mapping[JsonPath, Evidence]:
        """Return the evidence for the result of `get_draft`, with offsets in `entry.source`."""
        return find_draft_evidence(self._rerunner, entry, draft)

    def accept(self, entry: Entry, note: str = "", *, override: bool = False) -> Result[Any]:
        """Save the row's draft unchanged, with the sensitive numbers that `get_draft` masks."""
        if (draft := load_draft(self._rerunner, entry)) is None:
            raise ReplyError("no_value", "the row has no draft to accept; give its value")
        return self.correct_text(entry, dump_json(draft.data), note, override=override)

    def correct(self, entry: Entry, value: Any, note: str = "", *, override: bool = False) -> Result[Any]:
        """Save a model instance or plain data as the row's value, or raise ReplyError.

        A value that fails only rules raises `OverridableError`, unless `override` is true.
        """
        text = dump_json(self.compiled_schema.dump_value(value))
        result, overrides = self._validate_correction(entry, text, override)
        # An instance's validators have already run once.
        if hasattr(value, "__dict__") and result.data != to_json_data(value):
            raise ReplyError("invalid", "validating this instance again changes it; give plain data")
        self.journal.save_review(entry.key, result, note, overrides)
        return result

    def correct_text(self, entry: Entry, text: str, note: str = "", *, override: bool = False) -> Result[Any]:
        """Like `correct`, for JSON text. It is repaired like a reply, and the result lists the repairs."""
        result, overrides = self._validate_correction(entry, text, override)
        self.journal.save_review(entry.key, result, note, overrides)
        return result

    def _validate_correction(
        self, entry: Entry, text: str, override: bool
    ) -> tuple[Result[Any], list[Issue]]:
        """Return the valid result for `text` and the issues that it overrides, or raise ReplyError."""
        source = entry.source
        if REDACTION_MASK.search(source):
            # A grounded field may be the number that is masked in the stored source.
            source += "".join(
                f"\n{text[slice(*mask.span())]}" for mask in REDACTION_MASK.finditer(redact(text))
            )
        state = self._rerunner.create_state(source, entry.result)
        result, overrides = _validate_overriding_rules(state, self._parse_correction(text))
        if overrides and not override:
            raise OverridableError("invalid", "the value has the right types, but fails a rule", overrides)
        if entry.ok:
            return restore_generated_values(result, entry.value, lambda: result), overrides
        return result, overrides

    def _parse_correction(self, text: str) -> Draft:
        pipeline = self._rerunner.parse_pipeline
        if _is_well_formed(text):
            # As in a draft, the point in the Decimal "1.234" is a decimal point in every locale.
            draft = pipeline.create_draft(parse_json_value(text), is_stored=True)
        else:
            draft = pipeline.read_draft(text)
        mask_issues = [
            Issue(path, _MASK_MESSAGE)
            for path, value in iter_paths(draft.data)
            if isinstance(value, str) and REDACTION_MASK.search(value)
        ]
        if mask_issues or REDACTION_MASK.search(text):
            raise ReplyError("invalid", "a mask is not a value", mask_issues or [Issue((), _MASK_MESSAGE)])
        return draft

    def reject(self, entry: Entry, note: str = "") -> None:
        self.journal.save_review(entry.key, None, note)

    def reopen_entry(self, entry: Entry) -> None:
        """Delete the decision on `entry`."""
        self.journal.delete_review(entry.key)

    def merge(self, out: FilePath | None = None) -> Path:
        """Write the rows and their decisions to `out`, by default the batch's output file."""
        return write_output(self.journal, out)

    def listing(self, entry: Entry) -> dict[str, Any]:
        """Return `entry` as redacted JSON data. With a decision added, it is a line for `apply`."""
        draft = self.get_draft(entry)
        return {
            "id": sanitize_value(entry.id),
            "key": entry.key,
            "source": entry.source,
            "replies": entry.replies,
            "error": entry.result.error and serialize_row_error(entry.result.error),
            "draft": sanitize_value(draft.data) if draft and not draft.error else None,
        }

    def apply(self, lines: list[str]) -> dict[int, ReplyError | BatchError]:
        """Save the decision on each JSON line. Return the errors of rejected lines by line number."""
        positions: dict[tuple[str, str], set[int]] = {}
        for entry in self.journal.iter_entries():
            positions.setdefault(("key", entry.key), {entry.position})
            positions.setdefault(("id", _to_text(entry.id)), set()).add(entry.position)
        errors: dict[int, ReplyError | BatchError] = {}
        for line_number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    self._apply_decision(parse_json_value(line), positions)
            except (ReplyError, BatchError) as error:
                errors[line_number] = error
        return errors

    def _apply_decision(self, line: JsonValue, positions: dict[tuple[str, str], set[int]]) -> None:
        if not isinstance(line, dict) or not line.keys() & {"key", "id"}:
            raise BatchError('a decision is an object with an "id" or a "key"')
        is_rejection, is_acceptance = line.get("reject") is True, line.get("accept") is True
        decision_count = is_rejection + is_acceptance + ("value" in line)
        if decision_count == 0 and "error" in line and line.get("override") is not True:
            return  # A line of the listing that was left undecided.
        if decision_count != 1:
            raise BatchError('a decision has exactly one of "value", "accept": true and "reject": true')
        lookup_field = "key" if "key" in line else "id"
        matching_positions = positions.get((lookup_field, _to_text(line[lookup_field])), set())
        entry = self.journal.get_entry(min(matching_positions)) if len(matching_positions) == 1 else None
        identifier = dump_json(line[lookup_field])
        if entry is None:
            raise BatchError(f"{len(matching_positions) or 'no'} rows have the {lookup_field} {identifier}")
        note, override = _to_text(line.get("note") or ""), line.get("override") is True
        if is_rejection:
            self.reject(entry, note)
        elif is_acceptance:
            self.accept(entry, note, override=override)
        else:
            self.correct_text(entry, dump_json(line["value"]), note, override=override)


def _validate_overriding_rules(state: ExtractionState, draft: Draft) -> tuple[Result[Any], list[Issue]]:
    """Return the valid result of `draft` and the rules that it fails. Any other issue raises ReplyError."""

    def validate_draft(overrides: list[Issue]) -> Result[Any]:
        result = validate_with_overrides(state, draft, overrides)
        return run_steps(run_checks_with_overrides(state, result, overrides))

    overrides: list[Issue] = []
    first_result = result = validate_draft(overrides)
    # Later validators may rely on a skipped one, and raise anything. That rule cannot be overridden.
    with suppress(Exception):
        for _ in range(_MAX_OVERRIDE_PASSES):
            extended = list(dict.fromkeys(overrides + list_issues(result)))
            if extended == overrides:
                break
            result = validate_draft(overrides := extended)
    if not result.ok:
        first_result.unwrap()
    return result, overrides


def _is_well_formed(text: str) -> bool:
    try:
        json.loads(text, parse_int=str)
    except ValueError, RecursionError:
        return False
    return True


def _to_text(value: JsonValue) -> str:
    """Convert `value` to text, so that the ids 7 and "7" identify the same row."""
    return value if isinstance(value, str) else dump_json(value)
