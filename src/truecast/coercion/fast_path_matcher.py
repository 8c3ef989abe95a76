"""Recognizes JSON that needs no coercion, with one compiled regular expression.

The pattern encodes the schema: each key, in declaration order, with a value in its exact form. A match thus
excludes what Pydantic silently accepts: a duplicate or unknown key, `true` for 1, 0 for a date, NaN.
It runs on pydantic-core's regex engine, in linear time and at a fraction of the cost of validation.

Invariant: valid JSON that matches is coerced with no repair. The pattern does not check JSON syntax.
A container is encoded as its opener and then `item [,closer]` repeated, so each item pattern appears once.
"""

import json
import re
from functools import cached_property

from pydantic_core import SchemaError, SchemaValidator, core_schema

from truecast.coercion.map_keys import MULTI_SPELLING_KEY_KINDS
from truecast.schema import extensions
from truecast.schema.discriminators import is_recursive_untagged_union
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import get_choices

_TIME = r"[0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?:[Zz]|\+[0-9]{2}:?[0-9]{2})?"
_TIME += r"|[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?-[0-9]{2}:?[0-9]{2}"  # `09:00-11:00` is a span of hours.
_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_FORMS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt ](?:{_TIME})",
    "duration": "-?P[0-9A-Z.]+",
}

# A fraction that a float represents with the same digits. It stays a JSON number for a Decimal, so that
# Pydantic selects the right branch of `float | Decimal` and `str | Decimal`.
SHORT_FRACTION = r"-?(?:[1-9][0-9]{0,8}\.[0-9]{0,5}|0\.[0-9]{0,3})[1-9]"

_SPACE = r"[ \n\r\t]*"
_INTEGER = r"-?(?:0|[1-9][0-9]*)"
_STRING = r'"(?:[^"\\]|\\.)*"'
# Within a float's range, and with no more digits before the point than it holds.
_FLOAT = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+]?[0-9][0-9]?)?"
_SCALAR_PATTERNS = {
    "null": "null",
    "boolean": "true|false",
    "integer": _INTEGER,
    "number": _FLOAT,
    "string": _STRING,
    "words": r'"(?:[-+.0-9]*[^-+.0-9"\\](?:[^"\\]|\\.)*)?"',
    "code": r'"[^"\\0-9:@]*[0-9:@][^"\\]*"',
    "decimal": rf'"{_INTEGER}(?:\.[0-9]+)?"|{SHORT_FRACTION}|{_INTEGER}',
    "any": f"{_STRING}|{_INTEGER}|{_FLOAT}|true|false|null",
} | {kind: f'"(?:{pattern})"' for kind, pattern in ISO_FORMS.items()}
_NEVER = r"[^\s\S]"
# A map key must have one representation, or duplicates are missed: `1.5` and `1.50` are one Decimal.
_KEY_PATTERNS = {"any": _STRING, "integer": '"(?:0|-?[1-9][0-9]*)"'}
_KEY_PATTERNS |= dict.fromkeys(MULTI_SPELLING_KEY_KINDS, _NEVER)
# A recursive schema is expanded to the first of these depths at which its pattern is short enough.
_DEPTHS = (20, 8, 4, 2)
_UNTYPED_DEPTH = 4
# Pydantic validates a recursive untagged union in exponential time, so deeper values need pinned branches.
_UNTAGGED_UNION_DEPTH = 6
_MAX_PATTERN_LENGTH = 300_000
# Above this count, an ordered pattern has more states than the regex engine caches.
_MAX_OPTIONAL_FIELDS = 100


class FastPathMatcher:
    def __init__(self, node: SchemaNode) -> None:
        self._ordered_pattern = _SchemaPattern(node, is_ordered=True)
        self._root_node = node

    @cached_property
    def _unordered_pattern(self) -> _SchemaPattern:
        return _SchemaPattern(self._root_node, is_ordered=False)

    def match_tree(self, json_text: str) -> str | None:
        """Return the text to validate, if the tree serialized as `json_text` needs no coercion."""
        text = self._ordered_pattern.quote_decimals(json_text)
        return text if self._ordered_pattern.is_match(text) else None

    def match_reply(self, reply: str) -> tuple[str, bool] | None:
        """If `reply` needs no coercion, return the text to validate and whether keys may repeat."""
        text = self._ordered_pattern.quote_decimals(reply)
        if self._ordered_pattern.is_match(text):
            return text, self._ordered_pattern.has_free_keys
        return (text, True) if self._unordered_pattern.is_match(text) else None


class _SchemaPattern:
    def __init__(self, node: SchemaNode, *, is_ordered: bool) -> None:
        self.has_free_keys = False
        self._is_decimal_key: dict[str, bool] = {}
        self._has_raw_validator = False
        # Whether a user validator reads the value whose pattern is being built.
        self._is_uncoerced = False
        self._optional_counts: dict[SchemaNode, int] = {}
        self._compiled = self._compile_validator(node, is_ordered)
        # Keys whose value is a Decimal wherever they occur.
        names = [
            _build_literal_pattern(key) for key, is_decimal in self._is_decimal_key.items() if is_decimal
        ]
        can_quote = names and not (self.has_free_keys or self._has_raw_validator)
        self._decimal_pattern = (
            re.compile(rf"((?:{'|'.join(names)})\s*:\s*)(?!{SHORT_FRACTION}(?![0-9]))(-?[0-9]+\.[0-9]+)")
            if can_quote
            else None
        )

    def is_match(self, text: str) -> bool:
        return self._compiled is not None and self._compiled.isinstance_python(text)

    def quote_decimals(self, text: str) -> str:
        """Quote the Decimals in `text`, which a JSON parser would convert to floats."""
        return self._decimal_pattern.sub(r'\1"\2"', text) if self._decimal_pattern else text

    def _compile_validator(self, node: SchemaNode, is_ordered: bool) -> SchemaValidator | None:
        for depth in _DEPTHS:
            self._remaining_length = _MAX_PATTERN_LENGTH
            pattern = f"^{_SPACE}{self._build_value_pattern(node, depth, is_ordered)}{_SPACE}$"
            if is_ordered and sum(self._optional_counts.values()) > _MAX_OPTIONAL_FIELDS:
                return None
            try:
                if self._remaining_length > 0:
                    return SchemaValidator(core_schema.str_schema(pattern=pattern))
            except SchemaError:  # The engine has limits of its own.
                continue
        return None

    def _build_value_pattern(self, node: SchemaNode, depth: int, is_ordered: bool) -> str:
        # An unordered pattern misses absent fields, which may be what distinguishes two union branches.
        is_ordered = is_ordered or sum(option.kind == "object" for option in node.options) > 1
        if is_recursive_untagged_union(node):
            depth = min(depth, _UNTAGGED_UNION_DEPTH)
        was_uncoerced, self._is_uncoerced = self._is_uncoerced, self._is_uncoerced or node.has_user_validator
        # Beneath a user validator, only the output check keeps Pydantic from falling back to another branch.
        kinds = {option.kind for option in node.options}
        may_fall_back = node.class_options or (
            kinds & {"integer", "number"} and kinds & {"boolean", *ISO_FORMS}
        )
        patterns = [
            self._build_option_pattern(option, depth, is_ordered)
            for option in node.options
            if self._remaining_length > 0 and not (self._is_uncoerced and may_fall_back)
        ]
        self._is_uncoerced = was_uncoerced
        return f"(?:{'|'.join(patterns) or _NEVER})"

    def _build_option_pattern(self, node: SchemaNode, depth: int, is_ordered: bool) -> str:
        self._has_raw_validator |= node.has_user_validator and extensions.REQUEST not in node.json_schema
        self._remaining_length -= 100
        if node.kind == "any":
            self.has_free_keys = True
            return _build_untyped_pattern(min(depth, _UNTYPED_DEPTH))
        if node.kind not in ("object", "array"):
            pattern = (
                _SCALAR_PATTERNS.get(node.kind)
                or "|".join(map(_build_literal_pattern, get_choices(node.json_schema) or ()))
                or _NEVER
            )
            self._remaining_length -= len(pattern)
            is_text_field = node.has_user_validator and extensions.REQUEST in node.json_schema
            return f"{pattern}|{_STRING}" if is_text_field else pattern
        if not depth or extensions.TAG_KEY in node.properties:
            return _NEVER
        if node.kind == "object":
            is_ordered = is_ordered or extensions.UPGRADES in node.json_schema
            return rf"\{{{_SPACE}{self._build_members_pattern(node, depth - 1, is_ordered)}"
        items = [
            f"{self._build_value_pattern(item, depth - 1, is_ordered)}{_SPACE}[,\\]]{_SPACE}"
            for item in node.prefix_items
        ]
        if items:
            return rf"\[{_SPACE}{''.join(items)}"
        item = self._build_value_pattern(node.item, depth - 1, is_ordered)
        return rf"\[{_SPACE}(?:\]|(?:{item}{_SPACE}[,\]]{_SPACE})+)"

    def _build_members_pattern(self, node: SchemaNode, depth: int, is_ordered: bool) -> str:
        def build_member(key: str, value: str) -> str:
            return f"(?:(?:{key}){_SPACE}:{_SPACE}{value}{_SPACE}[,}}]{_SPACE})"

        if "properties" not in node.json_schema and "patternProperties" not in node.json_schema:
            self.has_free_keys = True
            keys = _KEY_PATTERNS.get(node.key.kind)
            value = self._build_value_pattern(node.get_child(""), depth, is_ordered)
            keys = keys or self._build_value_pattern(node.key, 0, True)
            return rf"(?:\}}|{build_member(keys, value)}+)"
        values = {
            key: self._build_value_pattern(node.fields[key], depth, is_ordered) for key in node.properties
        }
        self._optional_counts[node] = len(values) - len(node.required)
        keys_by_value: dict[str, list[str]] = {}
        for key, value in values.items():
            keys_by_value.setdefault(value, []).append(_build_literal_pattern(key))
            kinds = {option.kind for option in node.fields[key].options} - {"null"}
            self._is_decimal_key[key] = self._is_decimal_key.get(key, True) and kinds == {"decimal"}
        if not is_ordered:
            members = (build_member("|".join(keys), value) for value, keys in keys_by_value.items())
            return rf"(?:\}}|(?:{'|'.join(members) or _NEVER})+)"
        ordered_members = "".join(
            build_member(_build_literal_pattern(key), value) + "?" * (key not in node.required)
            for key, value in values.items()
        )
        return ordered_members if node.required else rf"(?:\}}|{ordered_members})"


def _build_untyped_pattern(depth: int) -> str:
    if not depth:
        return _SCALAR_PATTERNS["any"]
    item = rf"(?:{_STRING}{_SPACE}:{_SPACE})?(?:{_build_untyped_pattern(depth - 1)}){_SPACE}[,\]}}]{_SPACE}"
    return rf"{_SCALAR_PATTERNS['any']}|[\[{{]{_SPACE}(?:[\]}}]|(?:{item})+)"


def _build_literal_pattern(value: object) -> str:
    encodings = dict.fromkeys(json.dumps(value, ensure_ascii=escaped) for escaped in (False, True))
    return "|".join(re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text) for text in encodings)
