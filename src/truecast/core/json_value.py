"""The lossless JSON value that the scanner produces, before it is coerced to a schema.

A value consists of dict, list, str, int, float, bool and None, and of the scalar classes below. A number is
an int or a float only if that reproduces its literal exactly. Any other number keeps its text.
"""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

type JsonValue = Any
type Path = tuple[str | int, ...]
type JsonSchema = dict[str, Any]

# No JSON encoder emits raw text, so it is encoded as a string between two sentinels, which are then removed.
_RAW_SENTINEL = os.urandom(12).hex()


class NumberLiteral:
    """An unquoted number as it was written: `04107`, `4.10`, `+3`, `1e400`, `2,450,300`, `NaN`."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text

    def __eq__(self, other: object) -> bool:
        if isinstance(other, NumberLiteral):
            return self.text == other.text
        return type(other) in (int, float) and self.text == repr(other)

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"NumberLiteral({self.text!r})"


class DecimalLiteral(NumberLiteral):
    """A number for a `Decimal` field. It dumps as a string, which a JSON parser does not round."""

    __slots__ = ()


class UnquotedString(str):
    """An unquoted word or phrase used as a value."""

    __slots__ = ()


class MissingValue:
    """A value that the model omitted, as in `{"approved": , ...}`."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MissingValue)


def dump_json(value: JsonValue) -> str:
    """Compact JSON for `value`, with each number as it was written and Hangul unescaped."""
    try:
        text = to_json(value, fallback=_encode_literal).decode()
    except PydanticSerializationError:  # A lone surrogate has no UTF-8 form, and must be escaped.
        text = json.dumps(value, default=_encode_literal, separators=(",", ":"))
    return (
        text.replace(f'"{_RAW_SENTINEL}', "").replace(f'{_RAW_SENTINEL}"', "")
        if _RAW_SENTINEL in text
        else text
    )


def _encode_literal(scalar: NumberLiteral | MissingValue) -> str:
    text = scalar.text if isinstance(scalar, NumberLiteral) else ""
    # Unquoted, a comma would split the number into two items.
    return text if type(scalar) is DecimalLiteral or "," in text else f"{_RAW_SENTINEL}{text}{_RAW_SENTINEL}"


def get_at_path(value: JsonValue, path: Path, default: JsonValue = None) -> JsonValue:
    """The value at `path`, or `default` if there is none."""
    for step in path:
        steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
        if step not in steps:
            return default
        value = value[step]
    return value


def iter_paths(value: JsonValue, path: Path = ()) -> Iterator[tuple[Path, JsonValue]]:
    """`value` and each value nested in it with its path, parents first and in document order."""
    pending = [(path, value)]
    while pending:
        path, value = pending.pop()
        yield path, value
        if isinstance(value, (dict, list)):
            steps: Any = value if isinstance(value, dict) else range(len(value))
            pending += [((*path, step), value[step]) for step in reversed(steps)]


def get_last_key(path: Path) -> str:
    for step in reversed(path):
        if isinstance(step, str):
            return step
    return ""


def format_path(path: Iterable[str | int]) -> str:
    """`lines[2].qty`, or `(root)` for the empty path."""
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return text.removeprefix(".") or "(root)"
