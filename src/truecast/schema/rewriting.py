"""Rewrites a wire graph in place to what a dialect supports, and adds the guard fields.

Each change is recorded on its `WireType`, so that `decoding` can reverse it.
"""

from dataclasses import replace

from truecast.schema.constraints import format_literal
from truecast.schema.dialects import SCALAR_TYPES, Dialect, UnsupportedSchemaError, count_remaining_unions
from truecast.schema.keywords import normalize_key
from truecast.schema.wire import WireField, WireType, count_references, include_originals, list_types

# The only field of an envelope, and the second field of a pair.
ENVELOPE_KEY = "value"
# Means "absent" in a field where null is a value.
ABSENT_MARKER = "__absent__"
# The only field of an object that holds an untyped array or object as JSON text.
JSON_TEXT_KEY = "__json__"


def create_envelope(content: WireField) -> WireType:
    """Return an object that wraps `content` and can hold guard fields beside it."""
    return WireType("object", fields={ENVELOPE_KEY: content}, role="envelope")


def apply_dialect(root: WireField, dialect: Dialect) -> None:
    for field in _list_fields(root):
        field.options = [new for option in field.options for new in _replace_unsupported(option, dialect)]
    for wire_type in list_types(root):
        if wire_type.kind == "object" and wire_type.rest and not dialect.supports_maps:
            _convert_map_to_pairs(wire_type, wire_type.rest)
        elif wire_type.kind == "tuple" and not dialect.supports_tuples:
            wire_type.original = replace(wire_type, fields=dict(wire_type.fields))
            wire_type.kind, wire_type.role = "object", "tuple"
    for field in _list_fields(root):
        if len({option.role for option in field.options if option.kind == "array"}) > 1:
            raise UnsupportedSchemaError(
                "it has a union of a map and a list, and both would be sent as lists"
            )
    _require_fields(root, dialect.max_optional_fields)


def _list_fields(root: WireField) -> list[WireField]:
    return [root, *(field for wire_type in list_types(root) for field in wire_type.all_fields)]


def _replace_unsupported(wire_type: WireType, dialect: Dialect) -> list[WireType]:
    """Return `wire_type`, or if `dialect` cannot express it, looser types whose notes describe it."""
    if wire_type.unsupported_reason and dialect.is_enforced:
        raise UnsupportedSchemaError(wire_type.unsupported_reason)
    if wire_type.kind == "choice" and any(
        isinstance(value, (bool, list, dict)) for value in wire_type.values
    ):
        kind = "boolean" if all(isinstance(value, bool) for value in wire_type.values) else "any"
        note = "must be " + " or ".join(map(format_literal, wire_type.values))
        wire_type = WireType(kind, [*wire_type.notes, note])
    if wire_type.kind != "any" or dialect.any_value_schemas:
        return [wire_type]
    text = WireField([WireType("string")], ["a list or an object, as JSON text"])
    scalars = [WireType(kind, wire_type.notes if kind == "string" else []) for kind in SCALAR_TYPES]
    return [*scalars, WireType("object", fields={JSON_TEXT_KEY: text}, role="text", original=wire_type)]


def _convert_map_to_pairs(wire_type: WireType, values: WireField) -> None:
    pair = WireType(
        "object", fields={"key": WireField([WireType("string")]), ENVELOPE_KEY: values}, role="pair"
    )
    if wire_type.fields:
        wire_type.extras_key = _reserve_key("other_fields", set(map(normalize_key, wire_type.fields)))
        pairs = WireType("array", rest=WireField([pair]), role="pairs")
        wire_type.fields[wire_type.extras_key] = WireField([pairs], ["any fields that are not named here"])
        wire_type.rest = None
    else:
        wire_type.original = replace(wire_type)
        wire_type.kind, wire_type.role, wire_type.rest = "array", "pairs", WireField([pair])


def _require_fields(root: WireField, remaining_optional: float) -> None:
    """Make optional fields required, except for up to `remaining_optional` of them."""
    types = list_types(root)
    reference_counts = count_references(types)
    for wire_type in reversed(types):
        copy_count = max(reference_counts[wire_type], 1)
        for key, field in wire_type.fields.items():
            if not field.is_optional:
                continue
            if field.defaults_to_null:
                field.is_optional = False
            elif copy_count <= remaining_optional:
                remaining_optional -= copy_count
            else:
                _require_with_marker(wire_type, key)


def _require_with_marker(wire_type: WireType, key: str) -> None:
    field = wire_type.fields[key]
    marker = wire_type.absent_markers[key] = ABSENT_MARKER if field.is_nullable else None
    field.options.append(WireType("choice", values=[marker]) if marker else WireType("null"))
    field.notes.append(f"{format_literal(marker)} if not stated")
    field.is_optional = False


def remove_leading_optional_fields(root: WireField, dialect: Dialect) -> None:
    """Leave no optional field before a required one. Call this after adding guards, which are required.

    Such a field becomes required, which keeps the user's order, or moves to the end if that would exceed
    the dialect's limit on unions.
    """
    types = list_types(root)
    reference_counts = count_references(types)
    remaining_unions = count_remaining_unions(root, dialect)
    for wire_type in reversed(types):
        fields = list(wire_type.fields.items())
        while fields and fields[-1][1].is_optional:
            fields.pop()
        for key, field in fields:
            if not field.is_optional:
                continue
            added_unions = 0 if len(field.options) > 1 else max(reference_counts[wire_type], 1)
            if added_unions <= remaining_unions:
                remaining_unions -= added_unions
                _require_with_marker(wire_type, key)
            else:
                wire_type.fields[key] = wire_type.fields.pop(key)


def add_count_guards(root: WireField) -> None:
    """Add a count before each of the user's lists. A list that is not a field gets an envelope for it."""
    for wire_type in include_originals(list_types(root)):
        if wire_type.rest:
            wire_type.rest = _wrap_lists(wire_type.rest)
        if wire_type.kind == "tuple":
            wire_type.fields = {key: _wrap_lists(field) for key, field in wire_type.fields.items()}
        else:
            _add_count_fields(wire_type)


def _is_user_list(wire_type: WireType) -> bool:
    return wire_type.kind == "array" and wire_type.role is None


def _wrap_lists(field: WireField) -> WireField:
    if not (lists := list(filter(_is_user_list, field.options))):
        return field
    envelope = create_envelope(WireField(lists))
    envelope.original = WireType("array", rest=WireField([WireType("any")]), role="uncounted")
    _add_count_fields(envelope)
    return replace(field, options=[envelope, *(option for option in field.options if option not in lists)])


def _add_count_fields(wire_type: WireType) -> None:
    fields, used_keys = {}, set(map(normalize_key, wire_type.fields))
    for key, field in wire_type.fields.items():
        if any(map(_is_user_list, field.options)):
            count_key = wire_type.count_keys[key] = _reserve_key(f"{key}_count", used_keys)
            fields[count_key] = WireField([WireType("integer")], [f"how many {format_literal(key)} follow"])
        fields[key] = field
    wire_type.fields = fields


def add_end_guard(wire_type: WireType, token: str) -> str:
    """Append a field that must hold `token`, and return its key, which stays last when keys are sorted."""
    last_key = max(wire_type.fields, default="")
    name = "zz_end" if last_key.casefold() < "zz_end" else f"{last_key}_end"
    key = _reserve_key(name, set(map(normalize_key, wire_type.fields)))
    wire_type.fields[key] = WireField([WireType("choice", values=[token])])
    return key


def _reserve_key(name: str, normalized_keys: set[str]) -> str:
    """Return `name`, suffixed until it is not in `normalized_keys`, and add it to them."""
    while normalize_key(name) in normalized_keys:
        name += "2"
    normalized_keys.add(normalize_key(name))
    return name
