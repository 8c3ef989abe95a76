"""Which branches of a union coercion tries. `schema.unions` ranks the trials."""

from typing import NamedTuple

from truecast.coercion import wrappers
from truecast.coercion.key_vocabulary import TAG_KEYS, get_content_words
from truecast.coercion.keys import has_field_key
from truecast.coercion.scalars import has_leading_zero, is_null_word, matches_choice
from truecast.core.json_value import JsonValue
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode, get_json_kind
from truecast.schema.keywords import normalize_key


class NamedBranch(NamedTuple):
    branch: SchemaNode
    # The value without the name.
    value: JsonValue
    # The key that was removed with the name, or None if that needs no repair.
    removed_key: str | None


def find_named_branch(union: SchemaNode, members: dict[str, JsonValue]) -> NamedBranch | None:
    """Return the class that `members` names by a tag, by a tool name or by a wrapper key."""
    if not union.class_options or extensions.RAW in union.json_schema:
        return None
    if branch := _find_class(union, members.get(extensions.TAG_KEY)):
        return NamedBranch(branch, _remove_key(members, extensions.TAG_KEY), None)
    if union.discriminator and union.discriminator[0] in members:
        return None
    key = wrappers.find_envelope_key(union, members)
    if key and (branch := _find_class(union, wrappers.get_tool_name(members))):
        return NamedBranch(branch, members[key], key)
    if len(members) == 1 and not has_field_key(union, members):
        ((key, value),) = members.items()
        if wrappers.is_container_like(value) and (branch := _find_class(union, key)):
            return NamedBranch(branch, value, key)
    for key, value in members.items():
        if normalize_key(key) in TAG_KEYS and (branch := _find_class(union, value)):
            if key in branch.fields or not union.graph.is_typed:
                return NamedBranch(branch, members, None)
            return NamedBranch(branch, _remove_key(members, key), key)
    return None


def _find_class(union: SchemaNode, name: JsonValue) -> SchemaNode | None:
    if not isinstance(name, str) or not (normalized := normalize_key(name.removeprefix("functions."))):
        return None
    options, words = union.class_options, get_content_words(name)
    matches = [option for option in options if normalize_key(option.title) == normalized] or [
        option for option in options if words and get_content_words(option.title) == words
    ]
    return matches[0] if len(matches) == 1 else None


def _remove_key(members: dict[str, JsonValue], key: str) -> dict[str, JsonValue]:
    return {name: value for name, value in members.items() if name != key}


def sort_classes(options: list[SchemaNode], members: dict[str, JsonValue]) -> list[SchemaNode]:
    """Sort by undeclared keys, then by violated constraints on scalars, which coercion does not check."""

    def count_mismatches(option: SchemaNode) -> tuple[int, int]:
        scalars = (
            key for key in members if key in option.fields and not isinstance(members[key], (dict, list))
        )
        violation_count = sum(not option.fields[key].is_valid(members[key]) for key in scalars)
        return len(members.keys() - option.fields.keys()), violation_count

    return sorted(options, key=count_mismatches)


def is_null_placeholder(union: SchemaNode, value: JsonValue) -> bool:
    """Whether `value` is a word such as `N/A`, `union` allows null, and no other branch accepts it."""
    return (
        is_null_word(value)
        and "null" in union.json_kinds
        and not any(_accepts_word(option, value) for option in union.options)
    )


def _accepts_word(option: SchemaNode, word: str) -> bool:
    if extensions.REQUEST in option.json_schema:  # An amount or a date that is copied as text.
        return False
    if option.kind == "boolean" and word.strip() == "없음":  # "There is none" may mean false.
        return True
    return (
        option.has_user_validator or option.kind in ("string", "words", "any") or matches_choice(option, word)
    )


def list_candidate_branches(union: SchemaNode, value: JsonValue) -> list[SchemaNode]:
    """Return the options that may accept `value`, those of its JSON type first."""
    if isinstance(value, dict) and union.discriminator:
        key, by_tag = union.discriminator
        if isinstance(tag := value.get(key), str) and tag in by_tag:
            return [by_tag[tag]]
    if has_leading_zero(value) and (string_option := union.get_only_option("string")):
        return [string_option]  # As a number, `0012` would lose its zeros.
    kind = get_json_kind(value)
    options = [option for option in union.options if option.kind != "null"]
    same_kind = [option for option in options if kind in option.json_kinds]
    return (
        same_kind
        if same_kind and kind in ("object", "array")
        else same_kind + [option for option in options if option not in same_kind]
    )
