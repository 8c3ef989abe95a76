"""The exception hierarchy. Every error can be pickled, has a bounded length, and is redacted on construction.

`raise ... from None` leaves the original exception in `__context__`, with its raw input. Code that converts
another library's exception to one of these raises it after the `except` block has ended.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from truecast.core.json_value import JsonValue, NumberLiteral, Path, format_path
from truecast.redaction import redact

type ErrorKind = Literal[
    "truncated", "no_value", "invalid", "ambiguous", "refused", "drift", "sensitive", "too_large",
    "unverified", "incomplete",
]  # fmt: skip
type IssueCode = Literal[
    "missing",  # a required field is absent
    "unknown_key",
    "type",  # wrong type or format
    "choice",  # not in the enum
    "bound",  # a number or date out of range
    "length",  # of a string, list or map
    "pattern",
    "rule",  # a user's validator or check
    "ambiguous",
    "ungrounded",  # the source does not support the value
    "uncovered",  # the source has records that a list lacks
    "low_confidence",
    "disputed",  # a second reading differs
    "sensitive",
]
type ProviderErrorKind = Literal[
    "outage",  # connection, timeout, 5xx, or a reply that the provider discarded
    "rate_limit",
    "auth",
    "quota",
    "setup",  # a missing extra, key or model: no request can succeed
    "unsupported",  # the server rejects this mode or this schema
    "too_long",  # the input exceeds the model's context window
    "bad_request",
    "budget",  # the budget was exhausted before any reply arrived
]

# Coercion and validation stop after this many issues.
MAX_ISSUES = 1000
_MAX_ISSUES_IN_MESSAGE = 10
# The message of a `missing` issue, whichever stage reports it.
MISSING_MESSAGE = "is required, and missing"


def sanitize_text(text: str, limit: int = 300) -> str:
    """Redact `text`, then shorten it to `limit`. The reverse order could expose part of a card number."""
    if len(text) < 10 and text.isascii():  # Most keys are too short to contain a sensitive number.
        return text
    text = redact(text[: limit + 64]).encode("utf-8", "backslashreplace").decode()
    return text if len(text) <= limit else text[: limit - 1] + "…"


def sanitize_path(path: Iterable[str | int]) -> Path:
    return tuple([sanitize_text(step, 100) if isinstance(step, str) else step for step in path])


def sanitize_value(data: JsonValue) -> JsonValue:
    """`data` as plain data with sensitive numbers masked in its keys, strings and numbers."""
    if isinstance(data, str):
        return redact(data)
    if isinstance(data, dict):
        return {redact(key): sanitize_value(value) for key, value in data.items()}
    if isinstance(data, (list, tuple)):
        return list(map(sanitize_value, data))
    if isinstance(data, NumberLiteral):
        return redact(data.text)
    if isinstance(data, (int, float)):
        masked = redact(text := str(data))
        return data if masked == text else masked
    return None


@dataclass(frozen=True, slots=True)
class Location:
    """A position in a reply. `excerpt` is the redacted text around it, and `caret` its index in `excerpt`."""

    line: int
    column: int
    excerpt: str
    caret: int


@dataclass(frozen=True, slots=True)
class Issue:
    """One validation failure. `path` consists of the keys and indexes of the JSON form."""

    path: Path
    message: str
    code: IssueCode = "rule"
    place: Location | None = None

    def __post_init__(self) -> None:
        # `("city")` is a common typo for `("city",)`.
        path: Path | str = self.path
        object.__setattr__(self, "path", sanitize_path((path,) if isinstance(path, str) else path))
        object.__setattr__(self, "message", sanitize_text(self.message))

    def __str__(self) -> str:
        return f"{sanitize_text(format_path(self.path), 160)}: {self.message}"


class TruecastError(Exception):
    """The base class of every error that truecast raises."""

    def __init__(self, message: str) -> None:
        super().__init__(sanitize_text(message, 2000))

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), self.__dict__


class SchemaError(TruecastError):
    """A schema or an option is invalid. Retrying cannot help."""


class ProviderError(TruecastError):
    """The provider returned no reply. `retryable` says whether the same request may succeed later."""

    def __init__(
        self,
        message: str,
        kind: ProviderErrorKind = "outage",
        *,
        status: int | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(sanitize_text(message, 600))
        self.kind = kind
        self.status = status
        self.retry_after = retry_after

    @property
    def retryable(self) -> bool:
        return self.kind in ("outage", "rate_limit", "budget")


class ReplyError(TruecastError):
    """A reply contains no valid value that can be read without loss.

    `issues` lists every failure, of which the message shows the first few. On a `truncated` reply,
    `items` holds the list items that were complete, as redacted plain data.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        issues: Iterable[Issue] = (),
        *,
        items: Iterable[JsonValue] = (),
        place: Location | None = None,
    ) -> None:
        self.kind = kind
        self.message = sanitize_text(message)
        self.issues = tuple(issues)
        self.items: list[Any] = sanitize_value(list(items))
        self.place = place
        lines = [f"{kind}: {self.message}", *(f"  {issue}" for issue in self.issues[:_MAX_ISSUES_IN_MESSAGE])]
        if len(self.issues) > _MAX_ISSUES_IN_MESSAGE:
            lines.append(f"  and {len(self.issues) - _MAX_ISSUES_IN_MESSAGE} more")
        super().__init__("\n".join(lines))


def serialize_error(error: ReplyError | ProviderError) -> dict[str, Any]:
    """The error as plain JSON data, in the form of every output."""
    if isinstance(error, ProviderError):
        return {"kind": error.kind, "message": str(error), "issues": []}
    issues = [
        {"path": format_path(issue.path), "code": issue.code, "message": issue.message}
        for issue in error.issues
    ]
    return {"kind": error.kind, "message": error.message, "issues": issues}
