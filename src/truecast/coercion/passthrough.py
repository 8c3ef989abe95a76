"""Values that are not coerced: untyped values, and the input of a user validator.

They only become valid JSON. A before-validator may expect `"a, b"` or an old key, so nothing is converted.
"""

import re
from decimal import Decimal
from typing import Any

from truecast.coercion import keys, scalars, wrappers
from truecast.coercion.result import CoercionResult
from truecast.core.json_value import DecimalLiteral, JsonValue, MissingValue, NumberLiteral, Path
from truecast.localization import ConversionError
from truecast.schema import extensions
from truecast.schema.graph import TEMPORAL_KINDS, SchemaNode, get_json_kind

# Pydantic would convert `true` to 1, and a number to a date in 1970.
_MISREAD_AS = {"boolean": ("integer", "number"), "number": TEMPORAL_KINDS}
# It also reads a string of digits as a timestamp. Eight digits may be a date that a user validator parses.
_is_timestamp = re.compile(r"(?!\d{8}$)[-+]?[\d.]+").fullmatch


def pass_through(
    node: SchemaNode | None, value: JsonValue, path: Path, result: CoercionResult, *, is_validator_input: bool
) -> JsonValue:
    """If `is_validator_input`, a user validator receives `value`, and `node` describes its output."""
    if isinstance(value, (dict, list)):
        container = node.get_only_option(get_json_kind(value)) if node and is_validator_input else None
        if isinstance(value, dict) and container and extensions.DISCARDS in container.json_schema:
            value = _copy_misspelled_keys(
                container, _copy_wrapped_members(container, value, path, result), path, result
            )
        converted: Any = value.copy()
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            converted[step] = pass_through(
                container and container.get_child(step),
                child,
                (*path, step),
                result,
                is_validator_input=is_validator_input,
            )
        return converted
    try:
        if is_validator_input and node and _would_be_misread(node, value):
            raise scalars.create_type_error(node, value)
        scalar = (
            scalars.coerce_untyped_scalar(value)
            if isinstance(value, (NumberLiteral, MissingValue))
            else value
        )
        if (
            is_validator_input
            and isinstance(scalar, NumberLiteral)
            and isinstance(scalars.parse_lossless_float(scalar.text), Decimal)
        ):
            return DecimalLiteral(scalar.text)
        return scalar
    except ConversionError as error:
        result.add_issue(path, str(error))
        return value


def _would_be_misread(node: SchemaNode, value: JsonValue) -> bool:
    kind = get_json_kind(value)
    if (
        kind == "string"
        and _is_timestamp(value)
        and all(option.kind in (*TEMPORAL_KINDS, "null") for option in node.options)
    ):
        kind = "number"
    if node.has_user_validator or kind in node.json_kinds:
        return False
    return any(option.kind in _MISREAD_AS.get(kind, ()) for option in node.options)


def _copy_wrapped_members(
    node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult
) -> dict[str, JsonValue]:
    """Copy a wrapper's members beside it, so that both the fields and the user validator see them."""
    key = wrappers.find_wrapper_key(node, members, path)
    inner = members[key] if key and key not in node.fields and wrappers.is_neutral_key(key) else None
    if not (key and isinstance(inner, dict) and keys.has_field_key(node, inner)):
        return members
    result.add_repair(path, "wrapper", key)
    return {
        name: value for name, value in members.items() if not keys.find_matching_fields(node, name)
    } | inner


def _copy_misspelled_keys(
    node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult
) -> dict[str, JsonValue]:
    """Copy each misspelled key to its field's name, so that both the field and the user validator see it."""
    absent = node.find_absent_keys(node.properties, members)
    written: dict[str, str] = {}
    for key in (key for key in members if absent and key not in node.fields):
        if len(matches := [name for name in keys.find_matching_fields(node, key) if name in absent]) == 1:
            result.add_repair((*path, matches[0]), "key", key)
            if members[first := written.setdefault(matches[0], key)] != members[key]:
                result.add_conflict((*path, matches[0]), first, key)
    return members | {name: members[key] for name, key in written.items()}
