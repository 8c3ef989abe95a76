"""A schema and a value in the form that the page renders.

A scalar travels as text in both directions, because a JavaScript number would round a decimal or a long
integer. An object travels as a list of pairs, because a JavaScript object reorders numeric keys.
"""

from collections.abc import Mapping
from typing import Any

from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, MissingValue, NumberLiteral, Path, dump_json
from truecast.operations.review_drafts import describe_doubt
from truecast.schema.graph import SchemaNode

_MAX_CONTEXT_LENGTH = 400
# The options of a value that may be anything.
_ANY_SCHEMA = {"type": ["string", "number", "boolean", "array", "object", "null"]}


def describe_value(data: JsonValue, evidence: Mapping[Path, Evidence], path: Path = ()) -> dict[str, Any]:
    """Return `data` as a tree whose scalars have their JSON, their display text and their evidence."""
    if isinstance(data, dict):
        members = [[key, describe_value(member, evidence, (*path, key))] for key, member in data.items()]
        if path:
            _add_context_spans([node for _, node in members])
        return {"type": "object", "members": members}
    if isinstance(data, list):
        items = [describe_value(item, evidence, (*path, index)) for index, item in enumerate(data)]
        return {"type": "array", "items": items}
    if isinstance(data, MissingValue):
        return {"type": "absent"}
    node = _describe_scalar(data)
    if own := evidence.get(path):
        node["evidence"] = {"status": own.status, "start": own.start, "end": own.end, "page": own.page}
        node["doubt"] = describe_doubt(own)
    return node


def _add_context_spans(siblings: list[dict[str, Any]]) -> None:
    """Give each value without a span the passage that states its siblings, such as its line of a table."""
    evidence = [node["evidence"] for node in siblings if "evidence" in node]
    located = [own for own in evidence if own["start"] is not None]
    if not located:
        return
    start, end = min(own["start"] for own in located), max(own["end"] for own in located)
    for own in evidence if end - start <= _MAX_CONTEXT_LENGTH else ():
        if own["start"] is None:
            own.update(start=start, end=end, page=located[0]["page"], is_context=True)


def _describe_scalar(data: JsonValue) -> dict[str, Any]:
    json_text = dump_json(data)
    text = data.text if isinstance(data, NumberLiteral) else data if isinstance(data, str) else json_text
    return {"type": "scalar", "json": json_text, "text": "" if data is None else text}


def describe_schema(root: SchemaNode) -> list[dict[str, Any]]:
    """Return the schemas that are reachable from `root`. They refer to each other by index.

    Index 0 is `root`, and index 1 accepts any value.
    """
    any_node = root.graph.get_node(_ANY_SCHEMA)
    nodes, indexes = [root, any_node], dict[str, int]()

    def get_index(node: SchemaNode) -> int:
        # Keyed by text, because a recursive schema may resolve to a new node at each depth.
        index = indexes.setdefault(repr(node.declaration), len(nodes))
        if index == len(nodes):
            nodes.append(node)
        return index

    def describe_option(option: SchemaNode) -> dict[str, Any]:
        description: dict[str, Any] = {"kind": option.kind, "title": option.title}
        if option.kind in ("choice", "boolean"):
            choices = [True, False] if option.choices is None else option.choices
            description["choices"] = list(map(_describe_scalar, choices))
        elif option.kind == "array":
            description["prefix_items"] = list(map(get_index, option.prefix_items))
            description["item"] = get_index(option.item)
        elif option.kind == "object":
            description["fields"] = [
                {
                    "keys": [key, *option.get_aliases(key)],
                    "title": declaration.get("title"),
                    "required": key in option.required,
                    "schema": get_index(option.fields[key]),
                }
                for key, declaration in option.properties.items()
            ]
            description["map_value"] = None if option.fields else get_index(option.get_child(""))
        return description

    schemas = []
    for node in nodes:  # `get_index` appends to `nodes`.
        options = any_node.options if any(option.kind == "any" for option in node.options) else node.options
        schemas.append(
            {
                "description": node.json_schema.get("description"),
                "default": _describe_scalar(node.json_schema.get("default"))["text"],
                "nullable": any(option.kind == "null" for option in options),
                "options": [describe_option(option) for option in options if option.kind != "null"],
            }
        )
    return schemas
