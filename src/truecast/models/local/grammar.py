"""A Lark grammar for llguidance that enforces the shape of a reply and none of its values.

Every key is written, in schema order, with the separators of the prompt's examples. A property may be null
even if it is required, so that the model is never forced to invent a value.
"""

import json

from truecast.models.local.answer_schema import is_constant, is_list
from truecast.schema.wire import WireField, WireType, list_types

_TERMINALS = r"""
STRING: /"([^"\\\x00-\x1f]|\\(["\\\/bfnrt]|u[0-9a-fA-F]{4}))*"/
INTEGER: /-?(0|[1-9][0-9]*)/
NUMBER: INTEGER /(\.[0-9]+)?([eE][+-]?[0-9]{1,3})?/
"""
_SCALARS = {
    "string": "STRING",
    "integer": "INTEGER",
    "number": "NUMBER",
    "boolean": '"true" | "false"',
    "null": '"null"',
}
_ANY_JSON = "%json " + json.dumps(
    {"x-guidance": {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}}
)

type _RuleNames = dict[WireType, str]


def build_grammar(root: WireField) -> str:
    names = {wire_type: f"type_{index}" for index, wire_type in enumerate(list_types(root))}
    rules = [f"{name}: {_format_type(wire_type, names)}" for wire_type, name in names.items()]
    return "\n".join(["%llguidance {}", f"start: {_format_field(root, names)}", *rules]) + _TERMINALS


def _format_field(field: WireField, names: _RuleNames, *, allows_null: bool = False) -> str:
    alternatives = [names[option] for option in field.options]
    if not alternatives or (allows_null and not field.is_nullable):
        alternatives.append('"null"')
    return f"({' | '.join(alternatives)})"


def _format_type(wire_type: WireType, names: _RuleNames) -> str:
    if wire_type.kind == "choice":
        return " | ".join(map(_format_literal, wire_type.values)) or '"null"'
    element = _format_field(wire_type.rest, names) if wire_type.rest else None
    if wire_type.kind == "object":
        members = [
            f'{_format_literal(key)} ": " '
            + _format_field(field, names, allows_null=not (is_list(field) or is_constant(field)))
            for key, field in wire_type.fields.items()
        ]
        extra_member = element and f'STRING ": " {element}'
        return f'"{{" {_format_sequence(members, extra_member)} "}}"'
    if wire_type.kind in ("array", "tuple"):
        items = [_format_field(field, names) for field in wire_type.fields.values()]
        return f'"[" {_format_sequence(items, element)} "]"'
    return _SCALARS.get(wire_type.kind, _ANY_JSON)


def _format_sequence(fixed: list[str], repeated: str | None) -> str:
    """Return the expression of the elements `fixed`, followed by any number of `repeated`."""
    head = ' ", " '.join(fixed)
    if repeated is None:
        return head
    tail = f'(", " {repeated})*'
    return f"{head} {tail}" if fixed else f"({repeated} {tail})?"


def _format_literal(value: object) -> str:
    """Return the Lark string that matches the JSON text of `value`."""
    return json.dumps(json.dumps(value, ensure_ascii=False), ensure_ascii=False)
