"""Converts the user's plain data to the wire format, so that examples look like the expected reply."""

from typing import Any

from truecast.schema.constraints import format_literal
from truecast.schema.decoding import select_container_type
from truecast.schema.rewriting import ENVELOPE_KEY, JSON_TEXT_KEY
from truecast.schema.unions import BranchSelector
from truecast.schema.wire import WireField, WireType


def encode_field(field: WireField | None, data: Any) -> Any:
    if field is None or not isinstance(data, (dict, list)):
        return data
    if any(option.role == "text" for option in field.options):
        return {JSON_TEXT_KEY: format_literal(data)}
    originals = WireField([option.original or option for option in field.options])
    if (selected := select_container_type(BranchSelector(), originals, data)) is None:
        return data
    return encode_type(
        next(option for option in field.options if selected in (option, option.original)), data
    )


def encode_type(wire_type: WireType, data: Any) -> Any:
    if wire_type.role == "envelope":
        data = {ENVELOPE_KEY: data}
    elif wire_type.role == "tuple":
        data = {str(index): item for index, item in enumerate(data)}
    elif wire_type.role == "pairs":
        (pair_type,) = wire_type.child_types
        return [encode_type(pair_type, {"key": key, ENVELOPE_KEY: value}) for key, value in data.items()]
    if isinstance(data, list):
        return [encode_field(wire_type.get_field(index), item) for index, item in enumerate(data)]
    return _encode_members(wire_type, data)


def _encode_members(wire_type: WireType, data: dict[str, Any]) -> dict[str, Any]:
    # A required field that `data` lacks was made required by the rewrite, so it has a marker or a default.
    encoded = {
        key: wire_type.absent_markers.get(key, field.keywords.get("default"))
        for key, field in wire_type.fields.items()
        if key in data or not field.is_optional
    }
    for key, count_key in wire_type.count_keys.items():
        encoded[count_key] = len(data[key]) if isinstance(data.get(key), list) else 0
    extras = {}
    for key, value in data.items():
        if wire_type.extras_key and key not in wire_type.fields:
            extras[key] = value
        else:
            encoded[key] = encode_field(wire_type.get_field(key), value)
    if wire_type.extras_key:
        encoded[wire_type.extras_key] = encode_type(wire_type.fields[wire_type.extras_key].options[0], extras)
    return encoded
