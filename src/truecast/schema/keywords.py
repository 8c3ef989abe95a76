"""Raw JSON Schema operations, on which `graph` is built: resolving references, merging and copying.

Nothing here validates or mutates its input. If two constraints cannot be merged, the first is kept, so a
resolved schema may allow more than the original, but never less. A reference to another document is never
fetched: it stays in the result as `$ref`.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any
from urllib.parse import unquote

from truecast.core.json_value import JsonSchema, JsonValue, NumberLiteral

_FALSE_SCHEMA: JsonSchema = {"not": {}}

_SUBSCHEMA_KEYWORDS = {
    "items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties",
    "unevaluatedProperties", "propertyNames", "allOf", "anyOf", "oneOf", "not", "if", "then", "else",
}  # fmt: skip
_SCHEMA_MAP_KEYWORDS = {
    "properties",
    "patternProperties",
    "dependentSchemas",
    "dependencies",
    "$defs",
    "definitions",
}
_JSON_TYPES: list[tuple[Any, str]] = [
    (str, "string"),
    (bool, "boolean"),
    (int, "integer"),
    ((float, NumberLiteral), "number"),
    (dict, "object"),
    (list, "array"),
]
_DOCUMENT_KEYWORDS = {"$defs", "definitions", "$schema", "$id", "id", "$anchor"}
_CONSTRAINT_KEYWORDS = _SUBSCHEMA_KEYWORDS | (_SCHEMA_MAP_KEYWORDS - _DOCUMENT_KEYWORDS) | {
    "$ref", "$dynamicRef", "$recursiveRef", "type", "enum", "const", "format", "pattern", "multipleOf",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength", "minItems",
    "maxItems", "uniqueItems", "minProperties", "maxProperties", "required", "dependentRequired",
}  # fmt: skip
_ANNOTATION_KEYWORDS = _DOCUMENT_KEYWORDS | {
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
}
# After this many steps, the remainder of a product of unions is left unexpanded.
_MAX_EXPANSION_STEPS = 2048


def normalize_key(key: str) -> str:
    """Return `key` without case, separators or Unicode form."""
    return re.sub(r"[\s_.\-]+", "", unicodedata.normalize("NFKC", key).casefold())


def find_unknown_keywords(schema: JsonSchema) -> list[str]:
    """Return the keys that are not keywords, if `schema` has no constraint and so accepts any value."""
    if not _CONSTRAINT_KEYWORDS.isdisjoint(schema):
        return []
    return [
        key for key in map(str, schema) if key not in _ANNOTATION_KEYWORDS and not key.startswith(("$", "x-"))
    ]


def resolve_schema(schema: Any, root: JsonSchema) -> JsonSchema:
    """Return `schema` with its local `$ref` followed, and its siblings and `allOf` merged in."""
    if isinstance(schema, dict) and "$ref" not in schema and "allOf" not in schema:
        return schema
    parts: list[JsonSchema] = []
    seen: set[int] = set()
    pending = [schema]
    while pending:
        part = pending.pop()
        if part is False:
            return _FALSE_SCHEMA
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        pending.extend(reversed(part.get("allOf", ())))
        followed = {"allOf"}
        if (target := _find_reference_target(part, root)) is not None:
            pending.append(target)
            followed.add("$ref")
        if not followed.isdisjoint(part):
            part = {key: value for key, value in part.items() if key not in followed}
        if part:
            parts.append(part)
    return reduce(_merge_schemas, parts) if parts else {}


def _find_reference_target(schema: JsonSchema, root: JsonSchema) -> Any:
    """Return the target of the `$ref` of `schema` within `root`, or None."""
    if not isinstance(reference := schema.get("$ref"), str):
        return None
    base, _, fragment = reference.partition("#")
    target: Any = _find_by_identifier(base, root) if base else root
    if fragment and not fragment.startswith("/"):
        return _find_by_identifier(f"#{fragment}", root)
    for step in unquote(fragment).split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(step) if isinstance(target, dict) else None
    return target


def _find_by_identifier(name: str, root: JsonSchema) -> JsonSchema | None:
    for schema in iter_subschemas(root):
        identifier = str(schema.get("$id", schema.get("id", ""))).rstrip("#")
        if name in (identifier, f"#{schema.get('$anchor')}") or identifier.endswith(f"/{name}"):
            return schema
    return None


def _merge_schemas(first: JsonSchema, second: JsonSchema) -> JsonSchema:
    merged = {**second, **first}
    for key in first.keys() & second.keys():
        a, b = first[key], second[key]
        if a is b:
            continue
        if key in ("properties", "patternProperties"):
            merged[key] = {**b, **a} | {name: _intersect_schemas(a[name], b[name]) for name in a if name in b}
        elif key in ("items", "additionalProperties") and list not in (type(a), type(b)):
            merged[key] = _intersect_schemas(a, b)
        elif key in ("anyOf", "oneOf"):
            merged[key] = [{"allOf": [branch, {key: b}]} for branch in a]
        elif key == "required" and isinstance(a, list) and isinstance(b, list):
            merged[key] = list(dict.fromkeys(a + b))
        elif key == "enum":
            merged[key] = [value for value in a if value in b]
        elif key == "type":
            a, b = _ensure_list(a), _ensure_list(b)
            common = [
                kind
                for kind in dict.fromkeys(a + b)
                if _is_type_allowed(kind, a) and _is_type_allowed(kind, b)
            ]
            merged[key] = common[0] if len(common) == 1 else common
        elif re.match("min|max|exclusiveM", key):
            merged[key] = max(a, b) if "min" in key.lower() else min(a, b)
    return merged


def _intersect_schemas(a: Any, b: Any) -> Any:
    return a if a == b else {"allOf": [a, b]}


def _ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_type_allowed(kind: str, kinds: list[str]) -> bool:
    return kind in kinds or (kind == "integer" and "number" in kinds)


def get_branches(schema: Any, root: JsonSchema) -> list[JsonSchema]:
    """Return the resolved branches of `schema`, each merged with the union's sibling keywords."""
    branches: list[JsonSchema] = []
    pending: list[tuple[JsonSchema, tuple[int, ...]]] = [(resolve_schema(schema, root), ())]
    for _ in range(_MAX_EXPANSION_STEPS):
        if not pending:
            break
        schema, entered = pending.pop()
        if keyword := next((key for key in ("anyOf", "oneOf") if key in schema), None):
            if id(schema[keyword]) not in entered:
                entered += (id(schema[keyword]),)
                rest = {key: value for key, value in schema.items() if key != keyword}
                options = [resolve_schema(option, root) for option in reversed(schema[keyword])]
                pending += [(_merge_schemas(rest, option) if rest else option, entered) for option in options]
        elif isinstance(schema.get("type"), list):
            branches += [{**schema, "type": kind} for kind in schema["type"]]
        elif schema.get("not") not in ({}, True):
            branches.append(schema)
    return branches + [schema for schema, _ in reversed(pending)]


def get_declared_type(schema: JsonSchema) -> str | None:
    """Return the JSON type of a branch, whether it is declared or implied by its keywords."""
    if isinstance(kind := schema.get("type"), str):
        return kind
    if schema.keys() & {"properties", "additionalProperties", "patternProperties"}:
        return "object"
    return "array" if "items" in schema or "prefixItems" in schema else None


def get_choices(schema: JsonSchema) -> list[Any] | None:
    """Return the values of a `const` or an `enum`."""
    return [schema["const"]] if "const" in schema else schema.get("enum")


def get_item_schemas(schema: JsonSchema) -> tuple[list[Any], Any]:
    """Return the schemas of an array's prefix items and the schema of its other items, in any draft."""
    if isinstance(schema.get("items"), list):
        return schema["items"], schema.get("additionalItems", True)
    return schema.get("prefixItems", []), schema.get("items", True)


def get_child_schema(schema: JsonSchema, step: str | int) -> Any:
    """Return the unresolved schema of one key or index of a branch."""
    if isinstance(step, int):
        prefix, rest = get_item_schemas(schema)
        return prefix[step] if step < len(prefix) else rest
    if step in schema.get("properties", ()):
        return schema["properties"][step]
    for pattern, child in schema.get("patternProperties", {}).items():
        try:
            if re.search(pattern, step):
                return child
        except re.error:  # Not every JSON Schema pattern is valid in Python.
            return child
    return schema.get("additionalProperties", True)


def get_required_keys(schema: JsonSchema) -> list[str]:
    names = schema.get("required")
    return names if isinstance(names, list) else []


def get_json_type(data: JsonValue) -> str:
    for python_type, name in _JSON_TYPES:
        if isinstance(data, python_type):
            return name
    return "null"


def make_self_contained(subschema: JsonSchema, root: JsonSchema) -> JsonSchema:
    """Return a copy of `subschema` with the definitions that it references in `root` under `$defs`."""
    names: dict[int, str] = {}
    pending: list[tuple[str, Any]] = []

    def rebase_reference(schema: JsonSchema) -> JsonSchema:
        schema = {key: value for key, value in schema.items() if key not in _DOCUMENT_KEYWORDS}
        if (target := _find_reference_target(schema, root)) is not None:
            if id(target) not in names:
                name = re.sub(r"\W", "", schema["$ref"].rpartition("/")[2]) or "Root"
                names[id(target)] = f"{name}_{len(names)}" if name in names.values() else name
                pending.append((names[id(target)], target))
            schema["$ref"] = f"#/$defs/{names[id(target)]}"
        return schema

    rebased = transform_schema(subschema, rebase_reference)
    definitions = {
        name: transform_schema(target, rebase_reference) for name, target in pending
    }  # `pending` grows meanwhile.
    draft = {"$schema": root["$schema"]} if "$schema" in root else {}
    return {**draft, **rebased, **({"$defs": definitions} if definitions else {})}


def transform_schema(schema: Any, transform: Callable[[JsonSchema], JsonSchema]) -> Any:
    """Return a copy of `schema` with `transform` applied to it and then to each of its subschemas."""
    if isinstance(schema, list):
        return [transform_schema(item, transform) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = dict(transform(schema))
    for key, value in copy.items():
        if key in _SUBSCHEMA_KEYWORDS:
            copy[key] = transform_schema(value, transform)
        elif key in _SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
            copy[key] = {name: transform_schema(child, transform) for name, child in value.items()}
    return copy


def iter_subschemas(root: JsonSchema) -> Iterator[JsonSchema]:
    """Yield `root` and each of its subschemas, unresolved."""
    pending: list[Any] = [root]
    while pending:
        if isinstance(schema := pending.pop(), dict):
            yield schema
            for key, value in schema.items():
                if key in _SUBSCHEMA_KEYWORDS:
                    pending += _ensure_list(value)
                elif key in _SCHEMA_MAP_KEYWORDS and isinstance(value, dict):
                    pending += value.values()
