"""The schema of a chunk's request: some fields of the whole, none of which the chunk needs to state."""

from collections.abc import Mapping
from typing import Any

from truecast.core.json_value import JsonSchema, JsonValue, Path
from truecast.extraction.paths import ABSENT
from truecast.extraction.request_schema import ValueSpec
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import make_self_contained

type Fields = Mapping[Path, SchemaNode]


def collect_fields(node: SchemaNode, path: Path = (), ancestor_ids: tuple[int, ...] = ()) -> Fields:
    """The lists and scalars of `node`, at any depth of objects."""
    option = _get_object_option(node)
    if option is None or (definition_id := id(option.json_schema["properties"])) in ancestor_ids:
        return {path: node}
    fields: dict[Path, SchemaNode] = {}
    for key in option.properties:
        fields |= collect_fields(option.fields[key], (*path, key), (*ancestor_ids, definition_id))
    return fields


def get_list_option(node: SchemaNode) -> SchemaNode | None:
    option = node.get_only_option("array")
    return option if option and node.json_kinds <= {"array", "null"} and not option.prefix_items else None


def is_scalar(node: SchemaNode) -> bool:
    return all(
        extensions.MONEY in option.json_schema or option.json_kinds.isdisjoint(("object", "array"))
        for option in node.options
    )


def create_chunk_spec(spec: ValueSpec, fields: Fields, prompt: str) -> ValueSpec:
    root = spec.request_schema.schema
    schema: JsonSchema = {"type": "object"} | {key: root[key] for key in ("description",) if key in root}
    for path, node in fields.items():
        parent = schema
        for depth, key in enumerate(path, 1):
            child = _relax_field(node) if depth == len(path) else {"type": "object"}
            members = parent.setdefault("properties", {})
            members.setdefault(key, child)
            parent["required"], parent = list(members), members[key]
    schema = _relax_field(fields[()]) if () in fields else schema
    return spec.select_subschema(make_self_contained(schema, root), prompt)


def assemble_value(node: SchemaNode, values: Mapping[Path, JsonValue], path: Path = ()) -> JsonValue:
    """The value of `node` from the `values` of its fields. A required field without one is null or empty."""
    if (option := _get_object_option(node)) is None or path in values:
        value = values.get(path, ABSENT)
        return value if value is not ABSENT else None if "null" in node.json_kinds else ABSENT
    members = {}
    for key in option.properties:
        child, field = (*path, key), option.fields[key]
        has_data = any(own[: len(child)] == child and value != [] for own, value in values.items())
        if has_data or (key in option.required and "null" not in field.json_kinds):
            members[key] = assemble_value(field, values, child)
        elif key in option.required:
            members[key] = values.get(child)
    return {key: value for key, value in members.items() if value is not ABSENT}


def _get_object_option(node: SchemaNode) -> SchemaNode | None:
    option = node.get_only_option("object")
    is_plain = option and node.json_kinds <= {"object", "null"} and extensions.MONEY not in option.json_schema
    return option if option and is_plain and option.properties else None


def _relax_field(node: SchemaNode) -> JsonSchema:
    annotations: dict[str, Any] = {
        key: node.resolved_schema[key] for key in ("description",) if key in node.resolved_schema
    }
    if option := get_list_option(node):
        bounds = ("minItems", "minContains", "contains", "default")
        return {key: value for key, value in option.json_schema.items() if key not in bounds} | annotations
    if "null" in node.json_kinds:
        return node.resolved_schema
    value = {key: own for key, own in node.resolved_schema.items() if key not in ("description", "default")}
    return {"anyOf": [value, {"type": "null"}]} | annotations
