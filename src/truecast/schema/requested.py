"""What a model is asked to write for a schema node, which `wire` copies. It may be less than is valid."""

from collections.abc import Iterator
from typing import Any

from truecast.schema.graph import ANNOTATIONS, SchemaNode, get_node_kind
from truecast.schema.keywords import get_child_schema, get_declared_type, get_item_schemas


def get_requested_options(node: SchemaNode) -> list[SchemaNode]:
    """Return the options without the field's annotations, so that equal types compare equal."""
    schema = node.declaration
    if isinstance(schema, dict):
        schema = {keyword: value for keyword, value in schema.items() if keyword not in ANNOTATIONS}
    options = [
        variant
        for option in node.graph.get_node(schema).options
        for variant in (option.numeric_variant, option)
        if variant
    ]
    if "anyOf" not in node.resolved_schema or get_declared_type(node.resolved_schema) != "object":
        return options
    # An object may satisfy several branches of its own `anyOf`, so each must allow the others' fields.
    shared = {k: v for option in options for k, v in option.json_schema.get("properties", {}).items()}
    return [_add_properties(option, shared) for option in options]


def _add_properties(node: SchemaNode, properties: dict[str, Any]) -> SchemaNode:
    if not properties or node.json_schema.get("additionalProperties") is False:
        return node
    schema = node.json_schema | {"properties": properties | node.json_schema.get("properties", {})}
    return SchemaNode(node.graph, get_node_kind(schema), schema, node.hint)


def get_requested_fields(node: SchemaNode) -> dict[str, SchemaNode]:
    """Return the declared fields, then the conditional fields, then the undeclared required keys."""
    schemas = _collect_field_schemas(node)
    schemas |= {key: get_child_schema(node.json_schema, key) for key in node.required if key not in schemas}
    return {key: node.graph.get_node(schema) for key, schema in schemas.items()}


def get_requested_extra_values(node: SchemaNode) -> SchemaNode | None:
    """Return the node of the values of undeclared keys. By default only a fieldless object has any."""
    schemas = [*node.json_schema.get("patternProperties", {}).values()]
    default = not (schemas or _collect_field_schemas(node))
    schemas.append(node.json_schema.get("additionalProperties", default))
    schemas = [schema for schema in schemas if schema is not False]
    return _get_union_node(node, schemas) if schemas else None


def get_requested_items(node: SchemaNode) -> list[SchemaNode] | SchemaNode:
    """Return the node of each position of a fixed-length tuple, or else one node for all items."""
    prefix, rest = get_item_schemas(node.json_schema)
    is_closed = rest is False or node.json_schema.get("maxItems") == len(prefix)
    if prefix and is_closed and node.json_schema.get("minItems") == len(prefix):
        return node.prefix_items
    return _get_union_node(node, prefix if prefix and (is_closed or rest is True) else [*prefix, rest])


def _get_union_node(node: SchemaNode, schemas: list[Any]) -> SchemaNode:
    return node.graph.get_node(schemas[0] if len(schemas) == 1 else {"anyOf": schemas})


def _collect_field_schemas(node: SchemaNode) -> dict[str, Any]:
    declared = node.json_schema.get("properties", {})
    schemas = dict(declared)
    for key, schema in _iter_conditional_fields(node):
        if key not in declared:
            schemas[key] = {"anyOf": [schemas[key], schema]} if key in schemas else schema
    return schemas


def _iter_conditional_fields(node: SchemaNode) -> Iterator[tuple[str, Any]]:
    schema = node.json_schema
    dependents = [*schema.get("dependentSchemas", {}).values(), *schema.get("dependencies", {}).values()]
    for rule in schema.get("then"), schema.get("else"), *dependents:
        for option in node.graph.get_node(rule).options if isinstance(rule, dict) else ():
            yield from option.json_schema.get("properties", {}).items()
