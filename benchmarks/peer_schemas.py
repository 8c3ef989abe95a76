"""Converts a JSON Schema to the peers' input formats: BAML source or a Pydantic model.

Only objects, maps, arrays, unions, enums, formats and local references are converted. Other constraints are
left to the validation that follows.
"""

import json
import keyword
import re
from datetime import date
from typing import Any, Literal, Union

from pydantic import BaseModel, Field, RootModel, create_model

Schema = dict[str, Any]
# For each class, its renamed fields and its optional fields.
BamlClasses = dict[str, tuple[dict[str, str], set[str]]]

_BAML = {"string": "string", "integer": "int", "number": "float", "boolean": "bool", "null": "null"}
_PYTHON = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}
_KEYWORDS = {
    *keyword.kwlist,
    "enum",
    "function",
    "client",
    "test",
    "generator",
    "let",
    "ref",
    "self",
    "type",
    "true",
    "false",
}
_ANY = "type AnyJson = int | float | bool | string | null | AnyJson[] | map<string, AnyJson>"
_FUNCTION = """client<llm> Unused {
  provider openai
  options {
    model "unused"
    api_key "unused"
    base_url "http://127.0.0.1:9/v1"
  }
}
function F() -> %s {
  client Unused
  prompt #"{{ ctx.output_format }}"#
}"""


def _resolve_reference(node: Any, root: Schema) -> Schema:
    while isinstance(node, dict) and "$ref" in node:
        path, node = node["$ref"].split("/")[1:], root
        for part in path:
            node = node[part]
    return node if isinstance(node, dict) else {}


def _get_branches(node: Schema) -> list[Schema]:
    if isinstance(node.get("type"), list):
        return [{**node, "type": kind} for kind in node["type"]]
    return node.get("anyOf") or node.get("oneOf") or []


def _get_literals(node: Schema) -> list[Any]:
    return [node["const"]] if "const" in node else node.get("enum", [])


def generate_baml_source(root: Schema) -> tuple[str, BamlClasses]:
    """Return source that declares `function F() -> <root>`, and the field mapping of each class."""
    names: dict[int, tuple[str, Schema]] = {}  # holds the node, so that its id stays unique
    classes: BamlClasses = {}
    blocks: list[str] = []

    def convert_type(node: Any) -> str:
        node = _resolve_reference(node, root)
        if values := _get_literals(node):
            parts = ["float" if isinstance(v, float) else json.dumps(v, ensure_ascii=False) for v in values]
        else:
            parts = [convert_type(branch) for branch in _get_branches(node)]
        if parts:
            return parts[0] if len(parts) == 1 else f"({' | '.join(parts)})"
        if node.get("properties"):
            return declare_class(node)
        if node.get("type") == "object":
            return f"map<string, {convert_type(node.get('additionalProperties'))}>"
        if node.get("type") == "array":
            return f"{convert_type(node.get('items'))}[]"
        return _BAML.get(node.get("type", ""), "AnyJson")

    def declare_class(node: Schema) -> str:
        if id(node) in names:
            return names[id(node)][0]
        name = f"C{len(names)}"
        names[id(node)] = name, node
        renames, optional = classes[name] = {}, set()
        lines = []
        for index, (key, child) in enumerate(node["properties"].items()):
            field, declared, attributes = key, convert_type(child), ""
            if key in _KEYWORDS or not re.fullmatch(r"[a-z][A-Za-z0-9_]*", key):
                field, attributes = f"f_{index}", f' @alias(#"{key}"#)'
                renames[field] = key
            if key not in node.get("required", ()) and not re.search(r"[( ]null( \|.*)?\)$", declared):
                declared += "?"
                optional.add(field)
            if isinstance(child, dict) and "description" in child:
                attributes += f' @description(#"{child["description"]}"#)'
            lines.append(f"  {field} {declared}{attributes}")
        blocks.append("\n".join([f"class {name} {{", *lines, "}"]))
        return name

    function = _FUNCTION % convert_type(root)
    source = "\n".join([*blocks, function])
    return (f"{_ANY}\n{source}" if "AnyJson" in source else source), classes


def model_from_schema(root: Schema) -> type[BaseModel]:
    """Return the equivalent Pydantic model for `root`. A recursive $ref becomes Any."""

    def convert_type(node: Any, parents: tuple[int, ...]) -> Any:
        node = _resolve_reference(node, root)
        if id(node) in parents:
            return Any
        parents += (id(node),)
        if values := _get_literals(node):
            return Literal[tuple(values)]
        if branches := _get_branches(node):
            return Union[tuple(convert_type(branch, parents) for branch in branches)]  # noqa: UP007
        if node.get("properties"):
            fields: dict[str, Any] = {
                f"f{index}": (
                    convert_type(child, parents),
                    Field(... if key in node.get("required", ()) else None, alias=key),
                )
                for index, (key, child) in enumerate(node["properties"].items())
            }
            return create_model(f"M{id(node)}", **fields)
        if node.get("type") == "object":
            return dict[str, convert_type(node.get("additionalProperties"), parents)]
        if node.get("type") == "array":
            return list[convert_type(node.get("items"), parents)]
        return date if node.get("format") == "date" else _PYTHON.get(node.get("type", ""), Any)

    root_type = convert_type(root, ())
    return (
        root_type
        if isinstance(root_type, type) and issubclass(root_type, BaseModel)
        else RootModel[root_type]
    )
