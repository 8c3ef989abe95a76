"""A copy of a Pydantic core schema whose unions cannot lose data that coercion has kept.

Coerced data matches one branch of a union exactly. If that branch violates a constraint, Pydantic tries the
others, and would drop keys or convert a number to a date to match one. The copy rejects those conversions,
except beneath a user validator, whose output `coercion.validator_output` checks. It also validates an
`Iterable` eagerly, as a list.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jiter
from pydantic_core import core_schema

from truecast.schema.core_schemas import (
    CLASS_TYPES,
    FIELD_LIST_TYPES,
    CoreSchema,
    CoreSchemaIndex,
    copy_core_schema,
    has_user_validator,
    iter_core_schemas,
    iter_named_fields,
    replace_node,
)

_SCALAR_TYPES = ("none", "bool", "int", "float", "decimal", "str", "literal")
_UNTAGGED = "\1"
_TYPES_CONVERTED_FROM_NUMBERS = frozenset({"bool", "date", "datetime", "time", "timedelta"})


def make_unions_strict(schema: Any) -> Any:
    """Return the strict copy, or `schema` itself if it needs no change."""
    if not any(
        node["type"] in ("union", "json", "generator")
        for node in CoreSchemaIndex(schema).find_reachable([schema])
    ):
        return schema
    copy = copy_core_schema(schema)
    index = CoreSchemaIndex(copy)
    nodes = index.find_reachable([copy])
    uncoerced_ids = index.find_reachable_ids(filter(has_user_validator, nodes))
    converted_ids = index.find_reachable_ids(filter(_needs_conversion, nodes)) | uncoerced_ids
    unions = [node for node in nodes if node["type"] == "union"]
    for class_node in (node for node in index.find_reachable(unions) if node["type"] in CLASS_TYPES):
        fields = class_node.get("schema", class_node)  # A TypedDict holds its fields itself.
        is_coerced = fields["type"] in FIELD_LIST_TYPES and id(fields) not in uncoerced_ids
        if is_coerced and not _keeps_unknown_keys(class_node, fields):
            fields["extra_behavior"] = "forbid"
    # A map's key is a string whatever its type, so it has to be converted.
    for node in index.find_reachable(unions, lambda key: key != "keys_schema"):
        if node["type"] in _TYPES_CONVERTED_FROM_NUMBERS and id(node) not in converted_ids:
            node["strict"] = True
    for union in unions:
        _dispatch_recursive_union(union, index)
    for node in nodes:
        if node["type"] == "json":
            replace_node(node, partial(core_schema.no_info_before_validator_function, _reject_duplicate_keys))
        elif node["type"] == "generator":  # Pydantic would validate the items lazily, and only once.
            node["type"] = "list"
            if node is not copy and node is not copy.get("schema"):
                replace_node(node, partial(core_schema.no_info_after_validator_function, _IterableField))
    return copy


class _IterableField(list[Any]):
    """A list that is also an iterator, as Pydantic's serializer requires. It rewinds when it is exhausted."""

    _next_index = 0

    def __next__(self) -> Any:
        if self._next_index >= len(self):
            self._next_index = 0
            raise StopIteration
        self._next_index += 1
        return self[self._next_index - 1]


def _dispatch_recursive_union(union: CoreSchema, index: CoreSchemaIndex) -> None:
    """If `union` is recursive and has a literal tag field, make it validate only the tagged branch.

    Pydantic otherwise validates every branch at every level, in exponential time. A value without a known
    tag still goes to the original union.
    """
    choices = list(iter_core_schemas(union["choices"]))
    classes = [choice for choice in choices if choice["type"] not in _SCALAR_TYPES]
    tag_fields = [_get_tag_fields(choice, index) for choice in classes]
    for key in tag_fields[0] if len(classes) > 1 else ():
        tags = [fields.get(key, []) for fields in tag_fields]
        # The labels appear in error locations, where they must not be mistaken for keys.
        by_label = {
            f"\0{tag}": choice for values, choice in zip(tags, classes, strict=True) for tag in values
        }
        if all(tags) and len(by_label) == sum(map(len, tags)):
            if id(union) in index.find_reachable_ids(classes):
                original = {name: union.pop(name) for name in list(union) if name != "ref"}
                get_label = _create_discriminator(key, frozenset(by_label))
                union.update(core_schema.tagged_union_schema({**by_label, _UNTAGGED: original}, get_label))
            return


def _get_tag_fields(node: CoreSchema, index: CoreSchemaIndex) -> dict[str, list[str]]:
    """Return the values of each string `Literal` field of the class `node`, by key."""
    node = index.resolve_reference(node)
    while node["type"] in ("function-after", "model", "dataclass") and not node.get("custom_init"):
        node = index.resolve_reference(node["schema"])
    if node["type"] not in FIELD_LIST_TYPES:
        return {}
    tags = {}
    for name, field in iter_named_fields(node):
        schema = field["schema"]
        if schema["type"] == "default" and "on_error" not in schema:
            schema = schema["schema"]
        is_tag = schema["type"] == "literal" and all(type(value) is str for value in schema["expected"])
        if is_tag and field.get("validation_alias", name) == name:
            tags[name] = schema["expected"]
    return tags


def _create_discriminator(key: str, labels: frozenset[str]) -> Callable[[Any], str]:
    def get_label(value: Any) -> str:
        tag = value.get(key) if isinstance(value, dict) else None
        return f"\0{tag}" if isinstance(tag, str) and f"\0{tag}" in labels else _UNTAGGED

    return get_label


def _needs_conversion(node: CoreSchema) -> bool:
    """Whether `node` passes on Python objects or embedded JSON. A strict date may reject either."""
    validates_default = node.get("validate_default") or node.get("config", {}).get("validate_default")
    return bool(validates_default) or node["type"] in ("function-before", "function-wrap", "chain", "json")


def _keeps_unknown_keys(class_node: CoreSchema, fields: CoreSchema) -> bool:
    behavior: str | None = fields.get("extra_behavior") or class_node.get("config", {}).get(
        "extra_fields_behavior"
    )
    return behavior == "allow"


def _reject_duplicate_keys(text: Any) -> Any:
    if isinstance(text, str):
        jiter.from_json(text.encode(), catch_duplicate_keys=True)
    return text
