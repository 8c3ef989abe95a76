"""The records of a journal, and their JSON serialization.

Sources, replies, errors and notes are redacted. A value and a row's id are not, because they are the
job's output and must stay exact: code that displays them redacts them first. See also `masking`.

The string literals in the `dump_*` and `load_*` functions are the storage format, pinned by tests/storage.
They stay the same when a class or a field is renamed.
"""

import json
import os
import re
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, Literal

from truecast.core.errors import Issue, Location, ProviderError, ReplyError, serialize_error
from truecast.core.evidence import Evidence, get_eager_evidence
from truecast.core.json_value import JsonSchema
from truecast.core.messages import Profile, Usage
from truecast.core.pricing import Charge
from truecast.core.results import Attempt, Repair, Result, to_json_data
from truecast.extraction.state import VerifyMode
from truecast.models.serialization import dump_profile, load_profile
from truecast.redaction import redact
from truecast.storage.keys import dump_options

type FilePath = str | os.PathLike[str]
type RowId = str | int | None
type Verdict = Literal["corrected", "rejected"]
# `failed` rows are the review queue. An `outage` row had a transient error, and the next run retries it.
type Status = Literal["ok", "failed", "outage", "corrected", "rejected"]

# A redacted number: one asterisk for each of its 13 or more characters.
REDACTION_MASK = re.compile(r"\*{13,}")
# The stored message of a result that a check rejected.
_CHECK_FAILURE_MESSAGE = "the value fails a check"
# SQLite and UTF-8 reject a lone surrogate, and `str.splitlines` ends a line at the others.
_ESCAPED_CHARACTERS = re.compile(r"[\ud800-\udfff\x85\u2028\u2029]")


@dataclass(frozen=True)
class BatchRun:
    """The latest run on a journal, with the configuration needed to parse its replies again."""

    json_schema: JsonSchema
    fingerprint: str
    schema_name: str
    # `file.py:Class` or `module:Class`, where another process can load the schema.
    schema_origin: str | None
    # The parser's options as plain data, without its examples.
    options: dict[str, Any]
    split: int | None
    # The parts of the configuration that are code: `schema` (a Python type), `checks`, `context`.
    unstored: list[str]
    # The name and profile of the model, then of each fallback model.
    models: list[tuple[str, Profile]]
    fixer: tuple[str, Profile] | None
    # The `today` option, or else the start date of the run.
    today: date
    # Relative to the journal, so that both files can be moved together. See `Journal.output`.
    output: str | None = None
    # Whether every row of the input is in the journal.
    finished: bool = False
    # Whether the schema has a secret field, so that sources and replies are withheld.
    has_secrets: bool = False
    verify: VerifyMode = "off"
    min_confidence: float | None = None
    # The batch options that shape the output, which a review writes again.
    explode: str | None = None
    evidence: bool = False
    table: str | None = None


@dataclass(frozen=True)
class Review:
    """A reviewer's decision on a row. A correction has the `data` and `accepted` of a valid result."""

    verdict: Verdict
    note: str
    at: float
    data: Any = field(default=None, repr=False)
    accepted: str | None = field(default=None, repr=False)
    # The failing rules that the reviewer saved the correction in spite of.
    overrides: tuple[Issue, ...] = ()


@dataclass(frozen=True)
class Entry:
    """One row of the input. `result` is the extractor's, with its value as plain data."""

    # Counted from 1.
    position: int
    id: RowId
    key: str
    source: str = field(repr=False)
    result: Result[Any]
    # When the result was saved, in seconds since the epoch.
    at: float
    review: Review | None = None
    # True where an earlier row has the same text. They share a result and a review, and were paid for once.
    repeat: bool = False

    @property
    def status(self) -> Status:
        return self.review.verdict if self.review else get_status(self.result)

    @property
    def replies(self) -> list[str]:
        return [attempt.reply for attempt in self.result.attempts if attempt.reply is not None]

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "corrected")

    @property
    def value(self) -> Any:
        """The output value, as plain data. A review overrides the model's result."""
        return self.review.data if self.review else self.result.value


def get_status(result: Result[Any]) -> Status:
    if isinstance(result.error, ProviderError) and result.error.retryable:
        return "outage"
    return "ok" if result.ok else "failed"


def is_from_fallback_function(result: Result[Any]) -> bool:
    return result.produced_by == "fallback" and all(attempt.error for attempt in result.attempts[-1:])


def depends_on_callbacks(result: Result[Any], *, has_fallback_functions: bool) -> bool:
    """Whether other checks or fallback functions could change `result` in a way that revalidation misses."""
    if result.ok:
        return is_from_fallback_function(result)
    all_errors = [result.error, *(attempt.error for attempt in result.attempts)]
    return has_fallback_functions or any(
        # A masked message cannot be recognized.
        isinstance(error, ReplyError) and (error.message == _CHECK_FAILURE_MESSAGE or "***" in error.message)
        for error in all_errors
    )


def dump_json_line(data: Any) -> str:
    """JSON on one line, encodable as UTF-8 for any strings."""
    return _ESCAPED_CHARACTERS.sub(
        lambda match: f"\\u{ord(match[0]):04x}", json.dumps(data, ensure_ascii=False)
    )


def serialize_row_error(error: ReplyError | ProviderError | None) -> dict[str, Any]:
    """An error in the output format. None denotes a reviewer's rejection of a valid value."""
    if error is None:
        return {"kind": "rejected", "message": "a person rejected the value", "issues": []}
    return serialize_error(error)


def serialize_review(review: Review) -> dict[str, Any]:
    """A review in the output format. Its `overrides`, if any, have the form of an error's issues."""
    overrides = serialize_error(ReplyError("invalid", "", review.overrides))["issues"]
    members = {"by": "person", "verdict": review.verdict, "note": review.note}
    return members | ({"overrides": overrides} if overrides else {})


def format_review(review: Review) -> str:
    """A review as one line, for a table's cell."""
    overrides = (f"overrode {issue}" for issue in review.overrides)
    return " | ".join([f"{review.verdict} by a person", *overrides])


def dump_run(run: BatchRun) -> dict[str, Any]:
    shape = {"explode": run.explode, "evidence": run.evidence, "table": run.table}
    return {
        "json_schema": to_json_data(run.json_schema),
        "fingerprint": run.fingerprint,
        "schema_name": run.schema_name,
        "schema_origin": run.schema_origin,
        "options": to_json_data(dump_options(run.options)),
        "split": run.split,
        "unstored": run.unstored,
        "models": [(name, dump_profile(profile)) for name, profile in run.models],
        "fixer": run.fixer and (run.fixer[0], dump_profile(run.fixer[1])),
        "today": to_json_data(run.today),
        "output": run.output,
        "finished": run.finished,
        **({"has_secrets": True} if run.has_secrets else {}),
        **({} if run.verify == "off" else {"verify": run.verify, "min_confidence": run.min_confidence}),
        **{name: value for name, value in shape.items() if value},
    }


def load_run(record: dict[str, Any]) -> BatchRun:
    fixer = record["fixer"]
    return BatchRun(
        json_schema=record["json_schema"],
        fingerprint=record["fingerprint"],
        schema_name=record["schema_name"],
        schema_origin=record["schema_origin"],
        options=dict(record["options"]),
        split=record["split"],
        unstored=list(record["unstored"]),
        models=[(name, load_profile(profile)) for name, profile in record["models"]],
        fixer=fixer and (fixer[0], load_profile(fixer[1])),
        today=datetime.fromisoformat(record["today"]).date(),
        output=record.get("output"),
        finished=record.get("finished", False),
        has_secrets=record.get("has_secrets", False),
        verify=record.get("verify", "off"),
        min_confidence=record.get("min_confidence"),
        explode=record.get("explode"),
        evidence=record.get("evidence", False),
        table=record.get("table"),
    )


def dump_review(review: Review) -> dict[str, Any]:
    return {
        "verdict": review.verdict,
        "note": review.note,
        "at": review.at,
        "data": review.data,
        "accepted": review.accepted,
        **({"overrides": list(map(_dump_issue, review.overrides))} if review.overrides else {}),
    }


def load_review(record: dict[str, Any]) -> Review:
    return Review(
        verdict=record["verdict"],
        note=record["note"],
        at=record["at"],
        data=record["data"],
        accepted=record["accepted"],
        overrides=tuple(map(_load_issue, record.get("overrides", ()))),
    )


def dump_result(result: Result[Any]) -> dict[str, Any]:
    return {
        "data": result.data,
        "accepted": result.accepted,
        "error": _dump_error(result.error),
        "repairs": [(repair.kind, repair.path, repair.detail) for repair in result.repairs],
        "attempts": [_dump_attempt(attempt) for attempt in result.attempts],
        "produced_by": result.produced_by,
        "fingerprint": result.fingerprint,
        "today": result.today and result.today.isoformat(),
        "spans": list(result.spans.items()),
        "evidence": [
            (path, evidence.status, evidence.start, evidence.end, evidence.page, evidence.confidence)
            for path, evidence in get_eager_evidence(result.evidence).items()
        ],
    }


def load_result(record: dict[str, Any]) -> Result[Any]:
    return Result(
        value=record["data"],
        accepted=record["accepted"],
        error=_load_error(record["error"]),
        repairs=tuple(
            Repair(kind=kind, path=path, detail=detail) for kind, path, detail in record["repairs"]
        ),
        attempts=tuple(map(_load_attempt, record["attempts"])),
        produced_by=record["produced_by"],
        fingerprint=record["fingerprint"],
        today=record["today"] and date.fromisoformat(record["today"]),
        spans={tuple(path): (start, end) for path, (start, end) in record["spans"]},
        evidence={
            tuple(path): Evidence(status, start, end, page, confidence=confidence)
            for path, status, start, end, page, confidence in record.get("evidence", ())
        },
    )


def _dump_attempt(attempt: Attempt) -> dict[str, Any]:
    return {
        "model": attempt.model,
        "mode": attempt.mode,
        "purpose": attempt.purpose,
        "reply": attempt.reply and redact(attempt.reply),
        "stop": attempt.stop,
        **dump_usage(attempt.usage),
        "seconds": round(attempt.seconds, 4),
        "error": _dump_error(attempt.error),
    }


def dump_usage(usage: Usage) -> dict[str, Any]:
    return {"usage": (usage.input_tokens, usage.output_tokens, usage.cached_tokens)} | _dump_charge(usage)


def _dump_charge(usage: Usage) -> dict[str, Any]:
    """What the cost depends on, besides the attempt's model and token counts."""
    match usage.charges:
        case [Charge(host=host, cache_write_tokens=token_count)] if host or token_count:
            return {"charge": {"host": host, "cache_write_tokens": token_count}}
    return {}


def load_usage(record: dict[str, Any]) -> Usage:
    input_tokens, output_tokens, cached_tokens = record["usage"]
    charge = record.get("charge", {})
    usage = Usage(input_tokens, output_tokens, cached_tokens, charge.get("cache_write_tokens", 0))
    # A call that got no reply has no charge.
    return usage.with_model(record["model"], charge.get("host", "")) if record["stop"] else usage


def _load_attempt(record: dict[str, Any]) -> Attempt:
    return Attempt(
        model=record["model"],
        mode=record["mode"],
        purpose=record["purpose"],
        reply=record["reply"],
        stop=record["stop"],
        usage=load_usage(record),
        seconds=record["seconds"],
        error=_load_error(record["error"]),
    )


def _dump_error(error: ReplyError | ProviderError | None) -> dict[str, Any] | None:
    if error is None:
        return None
    if isinstance(error, ProviderError):
        return {"kind": error.kind, "message": str(error), "status": error.status}
    return {
        "kind": error.kind,
        "message": error.message,
        "issues": [_dump_issue(issue) for issue in error.issues],
        "items": error.items,
        "place": _dump_location(error.place),
    }


def _load_error(record: dict[str, Any] | None) -> ReplyError | ProviderError | None:
    if record is None:
        return None
    if "issues" not in record:
        return ProviderError(record["message"], kind=record["kind"], status=record["status"])
    return ReplyError(
        kind=record["kind"],
        message=record["message"],
        issues=map(_load_issue, record["issues"]),
        items=record["items"],
        place=_load_location(record["place"]),
    )


def _dump_issue(issue: Issue) -> dict[str, Any]:
    location = _dump_location(issue.place)
    return {"path": issue.path, "message": issue.message, "code": issue.code, "place": location}


def _load_issue(record: dict[str, Any]) -> Issue:
    location = _load_location(record["place"])
    return Issue(path=record["path"], message=record["message"], code=record["code"], place=location)


def _dump_location(location: Location | None) -> dict[str, Any] | None:
    if location is None:
        return None
    return {
        "line": location.line,
        "column": location.column,
        "excerpt": location.excerpt,
        "caret": location.caret,
    }


def _load_location(record: dict[str, Any] | None) -> Location | None:
    if record is None:
        return None
    return Location(
        line=record["line"], column=record["column"], excerpt=record["excerpt"], caret=record["caret"]
    )
