"""Matches a key to a declared field by case, separators, plural, alias or title, never by similarity."""

from collections.abc import Collection
from functools import lru_cache

from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonValue, Path
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import normalize_key
from truecast.syntax.builder import is_json_equal

_EMPTY_VALUES: tuple[JsonValue, ...] = (None, "", [], {})

_PLURAL_SUFFIXES = (("", "s"), ("", "es"), ("y", "ies"), ("is", "es"), ("child", "children"), ("", "들"))
_MAX_KEY_LENGTH = 1000


def find_matching_fields(node: SchemaNode, key: str) -> list[str]:
    """Return the fields that `key` may name, by the strictest rule that matches any."""
    return _match_fields(node, key) if len(key) < _MAX_KEY_LENGTH else []


@lru_cache(maxsize=4096)  # The items of a list repeat the same misspellings.
def _match_fields(node: SchemaNode, key: str) -> list[str]:
    forms = (
        normalize_key(key),
        normalize_key(key.strip("*`: ")),
    )  # A key may be formatted as a label: `**Name:**`.
    return next(
        (names[form] for form in forms for names in _index_field_spellings(node) if form in names), []
    )


def is_same_field_name(first: str, second: str) -> bool:
    return normalize_key(first) in (name := normalize_key(second), *_inflect_number(name))


def has_field_key(node: SchemaNode, members: Collection[str]) -> bool:
    return not node.fields.keys().isdisjoint(members) or any(
        key in option.fields or find_matching_fields(option, key)
        for option in node.options
        for key in members
    )


def has_data(value: JsonValue) -> bool:
    return value not in _EMPTY_VALUES


def normalize_member_keys(
    node: SchemaNode, members: dict[str, JsonValue], path: Path, result: CoercionResult
) -> dict[str, JsonValue]:
    """Return `members` with each field under one key that the validator accepts."""
    if not any(find_matching_fields(node, key) for key in members.keys() - node.properties.keys()):
        return members
    absent = node.find_absent_keys(node.properties, members)
    written = {key: key for key in node.properties if key in members}
    normalized: dict[str, JsonValue] = {}
    for key, value in members.items():
        matches = [] if key in node.properties else find_matching_fields(node, key)
        matches = [name for name in matches if name in absent] or matches
        if len(matches) != 1:
            normalized[key] = value
            continue
        name, is_alias = matches[0], key in node.fields
        is_former = key in node.properties[name].get(extensions.FORMERLY, ())
        if not (is_alias or is_former or name in absent) and node.keeps_unknown_key(key):
            normalized[key] = value
        elif (first := written.setdefault(name, key)) == key:
            normalized[key if is_alias else name] = value
            if not is_alias:
                result.add_repair((*path, name), "former_name" if is_former else "key", key)
        elif not has_data(value) or is_json_equal(members[first], value):
            result.add_repair((*path, name), "duplicate_key", key)
        else:
            result.add_conflict((*path, name), first, key)
    return normalized


def has_misspelled_key(node: SchemaNode, members: dict[str, JsonValue]) -> bool:
    """Whether an undeclared key of `members` is another spelling of an absent field.

    A key with surrounding whitespace counts only if a default would otherwise replace its value.
    """
    return any(
        name not in members and (key == key.strip() or "default" in node.properties[name])
        for key in members.keys() - node.fields.keys()
        for name in find_matching_fields(node, key)
    )


def is_null_equivalent_to_absent(node: SchemaNode, key: str) -> bool:
    """Whether `null` in a non-nullable field equals omitting it, because no default adds data."""
    child, field_schema = node.fields[key], node.properties.get(key)
    if field_schema is None or key in node.required or "null" in child.json_kinds or child.has_user_validator:
        return False
    return field_schema.get(extensions.DEFAULT_FACTORY, "empty") == "empty" and not has_data(
        field_schema.get("default")
    )


@lru_cache(maxsize=1024)
def _index_field_spellings(node: SchemaNode) -> list[dict[str, list[str]]]:
    tiers: list[dict[str, list[str]]] = [{}, {}, {}]
    for key, field_schema in node.properties.items():
        own = {
            normalize_key(name)
            for name in (key, *node.get_aliases(key), *field_schema.get(extensions.FORMERLY, ()))
        }
        other = {
            normalize_key(name)
            for name in (field_schema.get(extensions.NAME), field_schema.get("title"))
            if isinstance(name, str)
        }
        plural = {form for name in own | other for form in _inflect_number(name)}
        for tier, names in zip(tiers, (own, other, plural), strict=True):
            for name in names - {""}:
                tier.setdefault(name, []).append(key)
    return tiers


def _inflect_number(name: str) -> list[str]:
    """Return the plurals and singulars of `name`. Short words, such as `a` and `as`, have none."""
    forms = [
        name.removesuffix(old) + new
        for pair in _PLURAL_SUFFIXES
        for old, new in (pair, pair[::-1])
        if name.endswith(old)
    ]
    return [form for form in forms if min(len(form), len(name)) > 1]
