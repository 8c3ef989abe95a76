"""The result of a parse or an extraction, with its repairs and attempts."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cache, cached_property
from typing import Any, Literal, cast

from pydantic import TypeAdapter

from truecast.core.errors import ProviderError, ReplyError, sanitize_path, sanitize_text, serialize_error
from truecast.core.evidence import Evidence
from truecast.core.json_value import Path, format_path
from truecast.core.messages import Mode, Usage
from truecast.core.stop_reasons import Stop

type Purpose = Literal["ask", "reask", "mend", "continue", "verify", "reread", "screen", "scope", "chunk"]
type RepairKind = Literal[
    # Syntax
    "fence", "prose", "reasoning", "json_lines", "trailing_comma", "missing_comma", "extra_comma", "quotes",
    "punctuation", "inner_quote", "control_character", "backslash", "comment", "literal", "bare_key",
    "bare_value", "doubled_braces", "double_encoded", "duplicate_key", "tool_call", "yaml", "table",
    "control_token",
    # Coercion
    "wrapper", "bare_list", "one_item", "list_of_one", "key", "unknown_key", "former_name", "upgrade",
    "choice", "number", "text", "boolean", "date", "null_word", "null_as_absent",
    # Retries
    "changed", "continued",
]  # fmt: skip
type Producer = Literal["model", "fixer", "fallback"]


@dataclass(frozen=True, slots=True)
class Repair:
    """One lossless change that was needed to read a reply."""

    kind: RepairKind
    path: Path = ()
    detail: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", sanitize_path(self.path))
        if self.detail:
            object.__setattr__(self, "detail", sanitize_text(self.detail, 120))

    def __str__(self) -> str:
        return f"{self.kind} at {format_path(self.path)}" + (f": {self.detail}" if self.detail else "")


@dataclass(frozen=True, slots=True)
class Attempt:
    """One call to a model. `reply` is its redacted text, or None if the provider returned none."""

    model: str
    mode: Mode
    purpose: Purpose
    reply: str | None = field(default=None, repr=False)
    stop: Stop | None = None
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0.0
    error: ReplyError | ProviderError | None = None


@dataclass(frozen=True, repr=False)
class Result[T]:
    """A value or an error, with the repairs and model calls that led to it."""

    value: T | None = None
    error: ReplyError | ProviderError | None = None
    repairs: tuple[Repair, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    produced_by: Producer = "model"
    # A digest of the schema.
    fingerprint: str = ""
    # The reference date for relative dates.
    today: date | None = None
    # The (start, end) offsets of each grounded field in the source, by path.
    spans: Mapping[Path, tuple[int, int]] = field(default_factory=dict)
    # The repaired JSON that passed validation. Parsing it gives the value or the candidate again.
    accepted: str | None = None
    # The support in the source for each scalar of the value or the candidate, by path.
    evidence: Mapping[Path, Evidence] = field(default_factory=dict)
    # With the error `unverified` or `incomplete`: the valid value that the source does not confirm.
    candidate: T | None = None

    @property
    def ok(self) -> bool:
        return self.error is None

    @property
    def usage(self) -> Usage:
        return sum((attempt.usage for attempt in self.attempts), Usage())

    @cached_property
    def data(self) -> Any:
        """The value as plain JSON data, or None for an error."""
        return to_json_data(self.value)

    @cached_property
    def sha256(self) -> str | None:
        """The digest of `data` as compact UTF-8 JSON with sorted keys, or None for an error."""
        return compute_digest(self.data) if self.ok else None

    def unwrap(self) -> T:
        """The value, or raise the error."""
        if self.error is not None:
            raise self.error
        return cast(T, self.value)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain JSON data."""
        return {
            "ok": self.ok,
            "value": self.data,
            "error": self.error and serialize_error(self.error),
            "candidate": to_json_data(self.candidate),
            "evidence": {format_path(path): asdict(evidence) for path, evidence in self.evidence.items()},
            "repairs": [
                {"kind": repair.kind, "path": format_path(repair.path), "detail": repair.detail}
                for repair in self.repairs
            ],
            "usage": {"calls": len(self.attempts)} | self.usage.to_dict(),
            "produced_by": self.produced_by,
            "fingerprint": self.fingerprint,
            "today": self.today and self.today.isoformat(),
        }

    def __repr__(self) -> str:
        outcome = f"value={sanitize_text(repr(self.value), 500)}" if self.ok else f"error={self.error!r}"
        return f"Result({outcome}, repairs={len(self.repairs)}, attempts={len(self.attempts)})"


def replace_fields[T](result: Result[T], **changes: Any) -> Result[T]:
    """`dataclasses.replace` at a quarter of its cost, for the steps that every extraction takes."""
    updated = object.__new__(type(result))
    attributes = vars(updated)
    attributes.update(vars(result), **changes)
    for cached_name in "data", "sha256":
        attributes.pop(cached_name, None)
    return updated


def compute_digest(data: Any) -> str:
    text = json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def to_json_data(value: Any) -> Any:
    """Any validated value as plain JSON data, the same in every process."""
    dump = _get_any_adapter().dump_python
    return _sort_sets(dump(value, mode="json", by_alias=True), dump(value, by_alias=True))


@cache
def _get_any_adapter() -> TypeAdapter[Any]:
    return TypeAdapter(Any)


def _sort_sets(data: Any, python_data: Any) -> Any:
    """Sets dump in hash order, which differs between processes. `python_data` identifies the sets."""
    if isinstance(data, list):
        if isinstance(python_data, (set, frozenset)):
            return sorted(data, key=json.dumps)
        if isinstance(python_data, (list, tuple)) and len(python_data) == len(data):
            return list(map(_sort_sets, data, python_data, strict=True))
    if isinstance(data, dict) and isinstance(python_data, dict) and len(python_data) == len(data):
        return dict(zip(data, map(_sort_sets, data.values(), python_data.values(), strict=True), strict=True))
    return data
