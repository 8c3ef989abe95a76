"""Validates against a JSON Schema dict, and rejects a key that is a misspelling of an absent optional field.

An open object accepts such a key, so the field would silently stay absent. The checks run cheapest first: a
compiled copy of the schema with its objects closed, then the distinct keys, and only then each object.
"""

from functools import lru_cache
from typing import Any

from truecast.coercion.keys import find_matching_fields, has_misspelled_key
from truecast.core.json_value import JsonSchema, JsonValue
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import get_required_keys, iter_subschemas, transform_schema
from truecast.schema.traversal import NodeResolver
from truecast.schema.validators import compile_json_validator

# Beneath these keywords a stricter subschema can make the whole schema accept more.
_NON_MONOTONIC_KEYWORDS = frozenset({"not", "if", "oneOf", "maxContains"})


class ExactKeyValidator:
    """`validator` is the compiled `schema`, and `root` is its node."""

    def __init__(self, schema: JsonSchema, root: SchemaNode, validator: Any) -> None:
        subschemas = list(iter_subschemas(schema))
        self._root = root
        self._validator = self._closed_validator = validator
        self._open_schemas = list(filter(_is_open_with_optional_fields, subschemas))
        self._is_monotonic = not self._open_schemas or all(
            map(_NON_MONOTONIC_KEYWORDS.isdisjoint, subschemas)
        )
        if self._open_schemas:
            self._closed_validator = compile_json_validator(transform_schema(schema, _close_object))
        self._may_be_misspelled = lru_cache(maxsize=1024)(self._matches_another_field)

    def is_valid(self, data: JsonValue) -> bool:
        if self._closed_validator.is_valid(data):
            return self._is_monotonic or bool(self._validator.is_valid(data))
        if not self._open_schemas or not self._validator.is_valid(data):
            return False
        if not any(map(self._may_be_misspelled, _collect_keys(data))):
            return True
        nodes = NodeResolver(self._root, data).iter_nodes()
        return not any(
            isinstance(value, dict) and has_misspelled_key(node, value) for _, node, value in nodes
        )

    def _matches_another_field(self, key: str) -> bool:
        nodes = (
            option for schema in self._open_schemas for option in self._root.graph.get_node(schema).options
        )
        return any(key not in node.fields and find_matching_fields(node, key) for node in nodes)


def _collect_keys(data: JsonValue) -> set[str]:
    keys: set[str] = set()
    containers: list[Any] = [data] if isinstance(data, (dict, list)) else []
    for container in containers:
        if type(container) is dict:
            keys.update(container)
            container = container.values()
        for child in container:
            if type(child) is dict or type(child) is list:
                containers.append(child)
    return keys


def _close_object(schema: JsonSchema) -> JsonSchema:
    return schema | {"additionalProperties": False} if _is_open_with_optional_fields(schema) else schema


def _is_open_with_optional_fields(schema: JsonSchema) -> bool:
    properties = schema.get("properties")
    return (
        isinstance(properties, dict)
        and schema.get("additionalProperties") is not False
        and not properties.keys() <= set(get_required_keys(schema))
    )
