"""Decodes the well-formed spans of a reply with a compiled JSON parser."""

import json
from typing import Any

import jiter
from pydantic_core import SchemaValidator, core_schema

from truecast.core.json_value import JsonValue
from truecast.syntax.escapes import may_lose_backslash
from truecast.syntax.grammar import parse_json_number

# A failed decode costs time proportional to its input, so the input is limited to this length.
_MAX_WINDOW_LENGTH = 2000
_JITER_MAX_DEPTH = 200
# Numbers that a float would serialize differently. Pydantic's regex engine searches many times faster than
# `re`.
_may_change_number_format = SchemaValidator(
    core_schema.str_schema(pattern=r"[0-9][eE][-+]?[0-9]|\.[0-9]+0[^0-9]|0\.0000|[0-9.]{17}")
).isinstance_python


def _build_unique_dict(members: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    members_by_key = dict(members)
    if len(members_by_key) < len(members):
        raise ValueError
    return members_by_key


def _reject_constant(token: str) -> Any:
    raise ValueError


_DECODER = json.JSONDecoder(
    object_pairs_hook=_build_unique_dict, parse_float=parse_json_number, parse_constant=_reject_constant
)


def decode_short_container(text: str, start: int, max_depth: int) -> tuple[JsonValue, int] | None:
    """Return the container at `start` and its end offset, if it is short and needs no repair."""
    window = text[start : start + _MAX_WINDOW_LENGTH]
    try:
        tree, length = _DECODER.raw_decode(window)
    except ValueError, RecursionError:
        return None
    json_text = window[:length]
    if length > 2 * max_depth and json_text.count("{") + json_text.count("[") > max_depth:
        return None
    return None if may_lose_backslash(json_text) else (tree, start + length)


def decode_last_container(text: str, start: int, max_depth: int) -> tuple[JsonValue, int] | None:
    """Return the container at `start` and its end offset, if it is the last one and needs no repair."""
    end = text.rfind("}" if text[start] == "{" else "]") + 1
    json_text = text[start:end]
    if max_depth < _JITER_MAX_DEPTH or may_lose_backslash(json_text):
        return None
    try:
        tree = jiter.from_json(json_text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
        return json.loads(json_text, parse_float=parse_json_number) if _may_change_number_format(
            json_text
        ) else tree, end
    except ValueError:
        return None
