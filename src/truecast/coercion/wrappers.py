"""Detects wrappers around an answer, and schema echoes that are not an answer."""

import re

from truecast.coercion.key_vocabulary import RECORD_NOUNS, RECORD_SUFFIXES, get_content_words, is_generic_key
from truecast.coercion.keys import find_matching_fields, has_data, has_field_key, is_same_field_name
from truecast.coercion.scalars import is_null_word
from truecast.coercion.unknown_keys import is_redundant_member, is_status_member
from truecast.core.json_value import JsonValue, MissingValue, NumberLiteral, Path
from truecast.schema.graph import SchemaNode, get_json_kind

_TOOL_NAME_KEYS = ("name", "tool", "tool_name", "function", "action")
# By the key that holds the answer, the sibling keys that carry no data.
_TOOL_CALL_KEYS = {*_TOOL_NAME_KEYS, "type", "id", "call_id", "index"}
_SCHEMA_METADATA_KEYS = {
    "title",
    "type",
    "description",
    "required",
    "$schema",
    "$defs",
    "additionalProperties",
}
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input", "tool_input", "tool_args")
_ENVELOPES = dict.fromkeys(_ARGUMENT_KEYS, _TOOL_CALL_KEYS)
_ENVELOPES |= {
    "function": {"type", "id", "index"},
    "function_call": {"role"},
    "functionCall": {"role"},
    "tool_call": {"role"},
    "tool_calls": {"role"},
    "properties": _SCHEMA_METADATA_KEYS,
}
_TOOL_CALL_TYPES = ("function", "function_call", "tool", "tool_call", "tool_use")
_is_encoded = re.compile(r'\s*(?:```\w*\s*)?(?:"\\*"?)?[{\[]').match
_has_list_separator = re.compile(r"[,;|\n，、·]| (?:/|and|or|및|그리고|또는) ").search
# Negation is a closed grammatical class. A phrase with one may say that the list is empty.
_has_negation = re.compile(
    r"\b(?:no(?!\.? ?\d)|not|none|nothing|nobody|never|neither|nil|null|without|cannot|zero|empty|absent"
    r"|missing|negative|den(?:y|ies|ied)|n/a|nkd?a|tb[ad]|unknown|unclear|unavailable|unable"
    r"|un(?:specifi|stat|list|mention|determin|disclos|report|identifi|defin)ed)\b|n['’]t\b"
    r"|없|않|아님|아니|못[ 하함했]|모[름르릅]|불[명가]|\b안 ?[됨함되돼]|\b(?:무|음성)$"
    r"|\b미(?:상|정|기재|확인|제공|언급|기입|입력|표기|해당|발견)",
    re.IGNORECASE,
).search
_SCHEMA_TYPES = ("object", "array", "string", "number", "integer", "boolean")
_SCHEMA_KEYWORDS = {"anyOf", "$ref", "enum", "$defs", "$schema"}


def find_envelope_key(node: SchemaNode, members: dict[str, JsonValue]) -> str | None:
    """Return the key of the answer in a tool call, or in a schema that was filled in."""
    for key in members.keys() & _ENVELOPES.keys():
        others = {name for name, value in members.items() if name != key and has_data(value)}
        if not others <= _ENVELOPES[key] or not is_container_like(members[key]) or has_field_key(node, [key]):
            continue
        # In `{"type": "Feature", "properties": {...}}` the type is data. So is an `id` without a tool name.
        if key == "properties":
            is_envelope = "type" not in others or members["type"] == "object"
        else:
            is_named = key not in _ARGUMENT_KEYS or get_tool_name(members) is not None
            has_call_type = members.get("type") in _TOOL_CALL_TYPES
            is_envelope = has_call_type or ("type" not in others and (is_named or not others))
        if is_envelope:
            return key
    return None


def get_tool_name(members: dict[str, JsonValue]) -> str | None:
    names = (members.get(key) for key in _TOOL_NAME_KEYS)
    return next((name for name in names if isinstance(name, str)), None)


def is_container_like(value: JsonValue) -> bool:
    """Whether `value` is an object or a list, or a string that looks like one."""
    return isinstance(value, (dict, list)) or (isinstance(value, str) and _is_encoded(value) is not None)


def find_wrapper_key(node: SchemaNode, members: dict[str, JsonValue], path: Path) -> str | None:
    """Return the key that may wrap the answer, unless unwrapping would lose sibling data."""
    if known := find_envelope_key(node, members) or _find_repeated_key(node, members):
        return known
    if has_field_key(node, members):
        return None
    if (
        "value" in members
        and _has_type_keyword(members)
        and members.keys() <= {"value", *_SCHEMA_METADATA_KEYS}
    ):
        return "value"  # One field of a schema that was filled in.
    # An empty value under the schema's own name is the answer, whatever its siblings hold.
    keys = [name for name in members if not is_neutral_key(name) and _is_schema_name(node, name, path)]
    keys = keys or [
        name for name in members if len(members) == 1 or not is_status_member(node, members, name)
    ]
    keys = keys or [name for name in members if is_neutral_key(name) and is_container_like(members[name])]
    if len(keys) != 1 or not _is_redundant_key(node, key := keys[0], members[key], path):
        return None
    if not all(name == key or is_redundant_member(node, members, name) for name in members):
        return None
    # Beside a generic key, an empty member with a key of its own may be the answer.
    empty_keys = (name for name in members if name != key and not has_data(members[name]))
    if is_neutral_key(key) and not all(map(is_generic_key, empty_keys)):
        return None
    if node.kind == "array" and _is_item_field(node.item, key, members[key]):
        return None
    return key if node.kind not in ("object", "array") or is_container_like(members[key]) else None


def _find_repeated_key(node: SchemaNode, members: dict[str, JsonValue]) -> str | None:
    """Return the outer key of `{"menu": {"menu": "soup", "price": 9}}` if that field is not an object."""
    if len(members) != 1:
        return None
    ((key, inner),) = members.items()
    if not isinstance(inner, dict) or key not in inner or not (field := node.fields.get(key)):
        return None
    return (
        None
        if field.has_user_validator
        or any("object" in option.json_kinds for option in field.options_and_item_options)
        else key
    )


def _is_redundant_key(node: SchemaNode, key: str, value: JsonValue, path: Path) -> bool:
    """Whether `key` adds nothing to `value`. In `{"price": {"usd": 3}}` the inner key is data."""
    if is_neutral_key(key) or _is_schema_name(node, key, path):
        return True
    if path or not is_container_like(value):
        return False
    options, words = node.options_and_item_options, get_content_words(key)
    # `address` for a `ShippingAddress`, or `stops` for a list of objects that have a `stop`.
    names = [option.title for option in options] + [name for option in options[1:] for name in option.fields]
    if any(get_content_words(name)[-len(words) :] == words for name in names):
        return True
    # A schema's only field names it: `{"tags": [...]}` is no wrapper around the list of `{"names": [...]}`.
    is_named = any(get_content_words(option.title) for option in options) or "description" in node.json_schema
    is_another_field = len(node.properties) == 1 and not (
        isinstance(value, dict) and has_field_key(node, value)
    )
    # `FlightStatus` around an object that has a `flight`.
    is_record_name = words[-1] in RECORD_SUFFIXES and has_field_key(node, ["_".join(words[:-1])])
    return not (is_named or is_another_field) and (RECORD_NOUNS.issuperset(words) or is_record_name)


def _is_schema_name(node: SchemaNode, key: str, path: Path) -> bool:
    """Whether `key` names the field at `path`, or is the title or description of `node` or its items."""
    names = [step for step in path if isinstance(step, str)][-1:]
    for option in node, *node.options_and_item_options:
        names += [
            option.title,
            re.sub(r"(?i)^(?:an? )?(?:list of )?|\.$", "", option.json_schema.get("description", "")),
        ]
    words = get_content_words(key)
    return any(is_same_field_name(key, name) or words == get_content_words(name) for name in names if name)


def is_neutral_key(key: str) -> bool:
    """Whether `key` is generic and does not describe its value."""
    return key in _ENVELOPES or not get_content_words(key)


def _is_item_field(node: SchemaNode, key: str, value: JsonValue) -> bool:
    """`{"items": [...]}` is no object whose `item` is a string. It is a wrapper around a list of those."""
    fields = [option.fields[name] for option in node.options for name in find_matching_fields(option, key)]
    return any(resembles_schema(field, value) for field in fields)


def find_only_list_field(node: SchemaNode, items: list[JsonValue]) -> str | None:
    """Return the key of an object whose only field is a list, unless `items` holds such an object itself."""
    holds_object = len(items) == 1 and isinstance(items[0], dict) and has_field_key(node, items[0])
    key = next(iter(node.properties)) if len(node.properties) == 1 and not holds_object else None
    return key if key and node.fields[key].get_only_option("array") else None


def can_wrap_in_list(node: SchemaNode, value: JsonValue, path: Path) -> bool:
    """Whether `value` can only mean a list of one. Within a list, `[1, 2]` may mean `[[1, 2]]` too."""
    if node.kind != "array" or node.prefix_items or (path and isinstance(path[-1], int)):
        return False
    text = value.text if isinstance(value, NumberLiteral) else value
    if isinstance(text, str):
        return not (is_null_word(text) or _has_negation(text) or _has_list_separator(text))
    if isinstance(value, dict) and has_field_key(node.item, value):
        others = (member for key, member in value.items() if member and not has_field_key(node.item, [key]))
        return not any(
            resembles_schema(node, member) for member in others
        )  # Else it is a heading, with the list in it.
    if isinstance(value, dict) and "object" not in node.item.json_kinds:
        return False
    return has_data(value) and not isinstance(value, MissingValue)


def is_envelope_or_echo(node: SchemaNode, members: dict[str, JsonValue]) -> bool:
    """Whether an object is a tool call or an echo, even if an open schema would accept it unchanged."""
    return find_envelope_key(node, members) is not None or is_schema_echo(node, members)


def is_schema_echo(node: SchemaNode, value: JsonValue) -> bool:
    """Whether `value` describes the answer, as a schema does, and does not give one."""
    if not isinstance(value, dict) or not value:
        return False
    if "items" in value and node.json_kinds <= {"array", "null"}:
        return len(value) > 1 and looks_like_json_schema(value) and looks_like_json_schema(value["items"])
    object_node = node.get_only_option("object")
    if object_node is None:
        return False
    if "properties" in value and "properties" not in object_node.fields:
        value = value["properties"]
    elif not value.keys() <= object_node.fields.keys():
        return False
    elif any("object" in object_node.fields[key].json_kinds for key in value if key in object_node.fields):
        return False  # An object with a `type` of its own may belong there.
    return (
        isinstance(value, dict)
        and bool(value)
        and value.keys() <= object_node.fields.keys()
        and all(map(looks_like_json_schema, value.values()))
    )


def looks_like_json_schema(value: JsonValue) -> bool:
    """Whether `value` has the keywords of a JSON Schema, and no `value` key that fills it in."""
    if not isinstance(value, dict) or "value" in value:
        return False
    has_subschemas = any(isinstance(value.get(keyword), dict) for keyword in ("properties", "items"))
    return has_subschemas or _has_type_keyword(value) or not _SCHEMA_KEYWORDS.isdisjoint(value)


def _has_type_keyword(members: dict[str, JsonValue]) -> bool:
    return members.get("type") in _SCHEMA_TYPES


def resembles_schema(node: SchemaNode, data: JsonValue) -> bool:
    """Whether coerced `data` is an attempt at `node`, even an invalid one."""
    if node.kind == "union":
        return any(resembles_schema(option, data) for option in node.options)
    if get_json_kind(data) not in node.json_kinds:
        return False
    if node.kind == "object" and node.fields:
        return any(key in node.fields for key in data) if data else not node.required
    if node.kind == "array" and data:
        return any(resembles_schema(node.get_child(index), item) for index, item in enumerate(data[:10]))
    return True
