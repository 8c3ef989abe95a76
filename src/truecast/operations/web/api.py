"""The requests of the review page, as calls to a `ReviewQueue`. Every response is redacted JSON data."""

from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, Field

from truecast.core.errors import Issue, ReplyError, sanitize_text
from truecast.operations.review import OverridableError, ReviewQueue
from truecast.operations.review_drafts import UNSUPPORTED_DOUBT, is_partial_draft
from truecast.operations.web.forms import describe_schema, describe_value
from truecast.storage.errors import BatchError
from truecast.storage.masking import WITHHELD_SOURCE
from truecast.storage.records import Entry, Status
from truecast.verification.verifier import UNSUPPORTED_MESSAGE

_ROWS_PER_PAGE = 100
_MAX_PREVIEW_LENGTH = 80


class RowQuery(BaseModel):
    status: Status | None = None
    # Text in the row's id or source.
    search: str = ""
    # The position of the last row of the previous page.
    after: int = 0


class RowReference(BaseModel):
    position: int = Field(ge=1, lt=2**63)
    # A new run of the batch may have put another row at `position`.
    key: str


class Decision(RowReference):
    action: Literal["accept", "correct", "reject", "reopen"]
    # For `correct`: the value as JSON text, because a JavaScript number would round it.
    text: str = ""
    note: str = ""
    override: bool = False


class ReviewApi:
    def __init__(self, queue: ReviewQueue) -> None:
        self._queue = queue

    def describe_batch(self) -> dict[str, Any]:
        compiled_schema = self._queue.compiled_schema
        return {
            "name": compiled_schema.name,
            "schemas": describe_schema(compiled_schema.root_node),
            "counts": self._queue.journal.count_statuses(),
        }

    def list_rows(self, query: RowQuery) -> dict[str, Any]:
        search = query.search.casefold()
        matches = (
            entry
            for entry in self._queue.journal.iter_entries(query.status)
            if entry.position > query.after and search in f"{_format_id(entry)}\n{entry.source}".casefold()
        )
        rows = list(map(_summarize_row, islice(matches, _ROWS_PER_PAGE + 1)))
        return {"rows": rows[:_ROWS_PER_PAGE], "has_more": len(rows) > _ROWS_PER_PAGE}

    def describe_row(self, reference: RowReference) -> dict[str, Any]:
        entry = self._get_entry(reference)
        draft, review = self._queue.get_draft(entry), entry.review
        error = None if review else entry.result.error
        return _summarize_row(entry) | {
            "source": None if entry.source == WITHHELD_SOURCE else entry.source,
            "value": draft and describe_value(draft.data, self._queue.find_evidence(entry, draft)),
            "is_partial": is_partial_draft(entry, draft),
            "failure": error and serialize_failure(error),
            "note": review.note if review else "",
            "overrides": list(map(str, review.overrides)) if review else [],
        }

    def apply_decision(self, decision: Decision) -> dict[str, Any]:
        """Save `decision`, or raise ReplyError."""
        queue, entry = self._queue, self._get_entry(decision)
        result = None
        match decision.action:
            case "accept":
                result = queue.accept(entry, decision.note, override=decision.override)
            case "correct":
                result = queue.correct_text(entry, decision.text, decision.note, override=decision.override)
            case "reject":
                queue.reject(entry, decision.note)
            case "reopen":
                queue.reopen_entry(entry)
        return {
            "row": _summarize_row(self._get_entry(decision)),
            "repairs": list(map(str, result.repairs)) if result else [],
            "counts": queue.journal.count_statuses(),
        }

    def _get_entry(self, reference: RowReference) -> Entry:
        entry = self._queue.journal.get_entry(reference.position)
        if entry is None or entry.key != reference.key:
            raise BatchError("the batch has run again and this row has changed; reload the page")
        return entry


def serialize_failure(error: Exception) -> dict[str, Any]:
    """Return `error` with each issue's path as a list, from which the page finds its field."""
    if not isinstance(error, ReplyError):
        return {"message": str(error)}
    return {
        "message": error.message,
        "issues": [{"path": issue.path, "message": _format_message(issue)} for issue in error.issues],
        "is_overridable": isinstance(error, OverridableError),
    }


def _format_message(issue: Issue) -> str:
    """The message of an unsupported value is an instruction to a model, so a reviewer gets another."""
    return issue.message.replace(UNSUPPORTED_MESSAGE, UNSUPPORTED_DOUBT)


def _summarize_row(entry: Entry) -> dict[str, Any]:
    return {
        "position": entry.position,
        "key": entry.key,
        "id": _format_id(entry),
        "status": "overridden" if entry.review and entry.review.overrides else entry.status,
        "preview": entry.source[:_MAX_PREVIEW_LENGTH],
    }


def _format_id(entry: Entry) -> str:
    return sanitize_text(str(entry.position if entry.id is None else entry.id), 100)
