"""The schemas for continuing a truncated value. They omit its complete fields, which saves output tokens."""

from typing import Any

from truecast.core.json_value import JsonSchema, JsonValue, Path
from truecast.extraction.paths import get_or_absent
from truecast.extraction.request_schema import RequestSchema
from truecast.schema.keywords import make_self_contained, resolve_schema


def build_remaining_schema(
    request_schema: RequestSchema, data: JsonValue, list_path: Path, *, include_list: bool = True
) -> JsonSchema:
    """Return the schema of the list at `list_path` and of the fields that `data` lacks.

    Unless `include_list` is true, the list itself is omitted.
    """
    root, nodes = request_schema.schema, request_schema.resolve_nodes(data)

    def prune_schema(schema: Any, depth: int) -> Any:
        path = list_path[:depth]
        node = nodes.get_node(path) if path != list_path else None
        if node is None or (list_key := list_path[depth]) not in node.properties:
            return schema
        members = get_or_absent(data, path)
        fields = {
            key: field for key, field in node.properties.items() if key == list_key or key not in members
        }
        child = fields[str(list_key)] = prune_schema(fields[str(list_key)], depth + 1)
        if not (include_list or (depth + 1 < len(list_path) and _allows_fields(child))):
            del fields[str(list_key)]
        required = [key for key in fields if key == list_key or key in node.required]
        return {"type": "object", "properties": fields, "required": required}

    return make_self_contained(resolve_schema(prune_schema(root, 0), root), root)


def build_trailing_schema(
    request_schema: RequestSchema, data: JsonValue, list_path: Path
) -> JsonSchema | None:
    """Return the schema of the absent fields around the list at `list_path`, or None if there are none."""
    schema = build_remaining_schema(request_schema, data, list_path, include_list=False)
    return schema if list_path and _allows_fields(schema) else None


def _allows_fields(schema: JsonSchema) -> bool:
    """Return whether a pruned object schema has fields left. A map always has."""
    return schema.get("properties") != {}
