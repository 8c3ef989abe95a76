"""Decides whether a key that a class would discard can be dropped without changing the value's meaning.

By default a key with data is dropped only if it is shown to be redundant or independent. `extra="ignore"`
is the user's statement that unknown keys are independent, so it leaves only two checks: a unit must agree
with the numbers beside it, and a status must not report a failure.
"""

import re
from decimal import Decimal
from functools import lru_cache
from itertools import combinations

from truecast.coercion import key_vocabulary as vocabulary
from truecast.coercion.keys import has_data
from truecast.coercion.result import CoercionResult
from truecast.coercion.scalars import is_null_word, matches_choice
from truecast.core.json_value import JsonValue, Path, dump_json
from truecast.localization import ConversionError
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode, get_json_kind
from truecast.schema.keywords import normalize_key
from truecast.schema.traversal import NodeResolver

_MAX_FIELDS_SHOWN = 5
_DEPENDENT_KEY_ADVICE = "correct the fields if it affects them, and leave it out"


def resolve_unknown_key(
    node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult, locale: str | None
) -> bool:
    """Record the unknown key at `path` as a repair or as an issue, and return whether to drop it."""
    discards, key = node.json_schema.get(extensions.DISCARDS), str(path[-1])
    if not discards:
        result.add_issue(path, "is not a field of this object", "unknown_key")
        return False
    advice = None
    if has_data(value := members[key]) and key != "$schema":
        words = vocabulary.get_content_words(key)
        if not vocabulary.UNIT_WORDS.isdisjoint(words):
            advice = _check_unit(node, members, path, result, locale)
        elif discards == "default":
            advice = _check_independence(node, members, key)
        elif vocabulary.is_success_status(key, value) is False and words != ("status",):
            advice = _DEPENDENT_KEY_ADVICE
    if advice:
        result.add_issue(path, f"is not a field; {advice}", "unknown_key")
    else:
        result.add_repair(path, "unknown_key")
    return not advice


def is_status_member(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    """Whether the member is empty, reports success, or names the class."""
    value = members[key]
    if not has_data(value) or vocabulary.is_success_status(key, value):
        return True
    is_tag = isinstance(value, str) and normalize_key(key) in vocabulary.TAG_KEYS
    return is_tag and normalize_key(value) == normalize_key(node.title)


def is_redundant_member(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    """Whether the member is a status, lists field names, or counts a sibling list correctly."""
    value = members[key]
    if is_status_member(node, members, key):
        return True
    if key == "required" and isinstance(value, list):  # A remnant of the schema.
        return all(isinstance(name, str) and name in node.fields for name in value)
    words = set(vocabulary.get_content_words(key))
    return (
        type(value) is int
        and not words.isdisjoint(vocabulary.COUNT_WORDS)
        and any(
            isinstance(items, list)
            and len(items) == value
            and words - vocabulary.COUNT_WORDS <= set(vocabulary.get_content_words(name))
            for name, items in members.items()
        )
    )


def _check_independence(node: SchemaNode, members: dict[str, JsonValue], key: str) -> str | None:
    """Return advice for the model, unless the member cannot bear on a field."""
    value, words = members[key], vocabulary.get_content_words(key)
    if absent := node.find_absent_keys(node.properties, members):
        # A success status may be the value of an absent field, such as `approved`.
        is_redundant = is_redundant_member(node, members, key) and not vocabulary.is_success_status(
            key, value
        )
        return None if is_redundant else _format_field_advice(absent)
    if isinstance(value, str) and _contradicts_fields(node, members, key):
        return _DEPENDENT_KEY_ADVICE
    if _is_independent_attribute(node, key) and not _find_empty_fields(node, members, value):
        return None
    if is_redundant_member(node, members, key):
        return None
    if (words and vocabulary.CONFIDENCE_WORDS.issuperset(words)) or _is_derived(node, members, key):
        return None
    if empty_fields := _find_empty_fields(node, members, value):
        return _format_field_advice(empty_fields)
    return None if _is_independent(node, members, key) else _DEPENDENT_KEY_ADVICE


def _is_derived(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    """Whether the member is a total that equals the product of two fields, and so states nothing new."""
    if not vocabulary.TOTAL_WORDS.issuperset(vocabulary.get_content_words(key)):
        return False
    numbers = {name: _to_decimal(value) for name, value in members.items()}
    factors = [number for name, number in numbers.items() if name in node.fields and number is not None]
    return any(first * second == numbers[key] for first, second in combinations(factors, 2))


def _to_decimal(value: JsonValue) -> Decimal | None:
    text = dump_json(value) if get_json_kind(value) == "number" else ""
    return Decimal(text) if re.fullmatch(r"-?\d{1,20}(?:\.\d{1,20})?", text) else None


def _format_field_advice(names: list[str]) -> str:
    return f"give it as {' or '.join(names[:_MAX_FIELDS_SHOWN])} if it is that, or else leave it out"


def _find_empty_fields(node: SchemaNode, members: dict[str, JsonValue], value: JsonValue) -> list[str]:
    """Return the fields that were left empty and could hold `value`."""
    names = _list_compatible_fields(node, get_json_kind(value))
    return [
        name
        for name in names
        if name in members and (not has_data(members[name]) or is_null_word(members[name]))
    ]


@lru_cache(maxsize=1024)
def _list_compatible_fields(node: SchemaNode, json_kind: str) -> list[str]:
    """Return the fields that accept `json_kind`, or whose items do. A string may convert to any type."""
    return [
        name
        for name, field in node.fields.items()
        if json_kind == "string" or any(json_kind in o.json_kinds for o in field.options_and_item_options)
    ]


def _is_independent(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    value, words = members[key], vocabulary.get_content_words(key)
    if isinstance(value, dict) and words in (("meta",), ("metadata",)):
        return all(
            is_redundant_member(node, value, name) or _is_independent(node, members | value, name)
            for name in value
        )
    if not words:  # `more_items` is not allow-listed, and `items` or `value` may be a second answer.
        return normalize_key(key) == "model" and isinstance(value, str)
    if vocabulary.CONFIDENCE_WORDS.issuperset(words):
        return True
    if vocabulary.COMMENTARY_WORDS.issuperset(words):
        return _judge_prose(node, members, key) is None
    return _is_independent_attribute(node, key)


@lru_cache(maxsize=4096)  # The items of a list repeat the same keys.
def _is_independent_attribute(node: SchemaNode, key: str) -> bool:
    if not (words := vocabulary.get_content_words(key)):
        return False
    # `last_name` may be a part of `name`.
    field_words = filter(None, map(vocabulary.get_content_words, node.fields))
    if any(words[-len(suffix) :] == suffix for suffix in field_words):
        return False
    if len(words) > 1 and words[-1] in vocabulary.TAG_KEYS:  # `address_type` classifies the record.
        return vocabulary.RECORD_NOUNS.issuperset(words[:-1])
    is_coordinate = key in ("x", "y", "z")
    return is_coordinate or (
        vocabulary.ATTRIBUTE_WORDS.issuperset(words) and words[-1] not in ("first", "last", "full")
    )


def _contradicts_fields(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    """Whether the member's text is another choice of an enum field, or disclaims the answer."""
    text = members[key]
    for name, field in node.fields.items():
        if any(matches_choice(option, text) for option in field.options):
            return normalize_key(str(members.get(name))) != normalize_key(text)
    return " " in text and _judge_prose(node, members, key) in ("no_value", "truncated")


def _judge_prose(node: SchemaNode, members: dict[str, JsonValue], key: str) -> str | None:
    """Return the error kind that the member's text causes as prose. Only reasoning precedes the object."""
    from truecast.syntax.answer_terms import AnswerTerms, SchemaTerms
    from truecast.syntax.discarded_prose import check_prose

    texts = members[key] if isinstance(members[key], list) else [members[key]]
    if not all(isinstance(text, str) for text in texts):
        return "ambiguous"
    fields = {name: value for name, value in members.items() if name in node.fields}
    terms, text = AnswerTerms(fields, SchemaTerms(frozenset(node.fields))), "\n".join(texts)
    is_reasoning = vocabulary.REASONING_WORDS.issuperset(vocabulary.get_content_words(key))
    before, after = (text, "") if is_reasoning else ("", text)
    error = check_prose(before, after, 0, terms, is_concluded=is_reasoning)
    return error.kind if error else None


def _check_unit(
    node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult, locale: str | None
) -> str | None:
    """Treat the unit at `path` as if it followed each number that it may qualify. No number may change."""
    from truecast.localization.numbers import parse_number

    unit, prefix = members[str(path[-1])], set(vocabulary.get_content_words(str(path[-1])))
    fields = {name: value for name, value in members.items() if name in node.fields}
    qualified = {name: fields[name] for name in fields if prefix & set(vocabulary.get_content_words(name))}
    advice = "convert the numbers to the unit of their fields, and leave it out"
    for number_path, child, number in NodeResolver(node, qualified or fields).iter_nodes():
        if child.kind not in ("integer", "number", "decimal") or number is None:
            continue
        try:
            if not isinstance(unit, str) or parse_number(f"1 {unit}", hint=child.hint, locale=locale) != 1:
                return advice
        except ConversionError:
            return advice
        # The currency check compares this detail with the currencies of the other amounts.
        result.add_repair((*path[:-1], *number_path), "number", f"{dump_json(number).strip('"')} {unit}")
    return None
