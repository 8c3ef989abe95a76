"""Unions of classes that no field of the user's tells apart."""

from collections import Counter
from functools import lru_cache
from typing import Any

from truecast.core.json_value import JsonSchema, JsonValue
from truecast.schema import extensions
from truecast.schema.graph import ANNOTATIONS, SchemaNode
from truecast.schema.keywords import iter_subschemas

_REFERENCE_PREFIX = "#/$defs/"


def add_discriminators(schema: JsonSchema) -> JsonSchema:
    """Add a required `TAG_KEY` field, in place, to the classes that have the same fields within a union.

    The union refers to a tagged copy of each class, so other uses of the class do not change.
    """
    definitions = schema.get("$defs", {})
    for union in [node for node in iter_subschemas(schema) if "anyOf" in node] if definitions else ():
        names = [branch.get("$ref", "").removeprefix(_REFERENCE_PREFIX) for branch in union["anyOf"]]
        signatures = {name: _get_signature(definitions.get(name, {})) for name in names}
        counts = Counter(signatures.values())
        titles = Counter(definitions.get(name, {}).get("title") for name in signatures)
        for branch, name in zip(union["anyOf"], names, strict=True):
            if signatures[name] and counts[signatures[name]] > 1 and titles[definitions[name]["title"]] == 1:
                definitions[f"{name}.tagged"] = _add_tag_field(definitions[name])
                branch["$ref"] += ".tagged"
    return schema


def _get_signature(definition: JsonSchema) -> str | None:
    """Return text that is equal for classes whose fields have the same names, types and constraints."""
    properties = definition.get("properties")
    if properties is None or "title" not in definition or extensions.TAG_KEY in properties:
        return None
    return repr(
        [
            (key, {k: v for k, v in field.items() if k not in ANNOTATIONS and not k.startswith("x-")})
            for key, field in sorted(properties.items())
        ]
    ).replace(".tagged", "")


def _add_tag_field(definition: JsonSchema) -> JsonSchema:
    return definition | {
        "properties": {extensions.TAG_KEY: {"const": definition["title"]}} | definition["properties"],
        "required": [extensions.TAG_KEY, *definition.get("required", ())],
    }


def add_tags(node: SchemaNode, value: Any, data: JsonValue) -> JsonValue:
    """Return `data`, the plain form of the Python `value`, with each discriminator that `node` requires."""
    if (
        isinstance(data, list)
        and (array := node.get_only_option("array"))
        and isinstance(value, (list, tuple))
    ):
        return [add_tags(array.get_child(i), *pair) for i, pair in enumerate(zip(value, data, strict=True))]
    if not isinstance(data, dict):
        return data
    named = (option for option in node.class_options if option.title == type(value).__name__)
    if (branch := next(named, None) or node.get_only_option("object")) is None:
        return data
    members = {extensions.TAG_KEY: branch.title} if extensions.TAG_KEY in branch.properties else {}
    for key, member in data.items():
        name = str(branch.properties.get(key, {}).get(extensions.NAME, key))
        child = value.get(name) if isinstance(value, dict) else getattr(value, name, None)
        members[key] = add_tags(branch.get_child(key), child, member)
    return members


@lru_cache(maxsize=1024)
def is_recursive_untagged_union(union: SchemaNode) -> bool:
    """Whether `union` has several classes, no `Literal` field to dispatch on, and a recursive class."""
    if not union.class_options or (union.discriminator and union.discriminator[0] != extensions.TAG_KEY):
        return False
    # Each reference to a class is a node of its own, but they share the dict of its properties.
    own_ids = {id(option.json_schema["properties"]) for option in union.class_options}
    pending, visited = list(union.class_options), set(union.class_options)
    while pending:
        node = pending.pop()
        is_array = node.kind == "array"
        children = (
            [*node.prefix_items, node.item] if is_array else [*node.fields.values()] or [node.get_child("")]
        )
        for option in (option for child in children for option in child.options):
            if id(option.json_schema.get("properties")) in own_ids:
                return True
            if option.kind in ("object", "array") and option not in visited:
                visited.add(option)
                pending.append(option)
    return False
