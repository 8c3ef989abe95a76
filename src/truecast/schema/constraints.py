"""A node's constraints as text, for the instructions and for every dialect.

A decoder that enforces a constraint forces the model to write a false value that validates. So constraints
are only described to the model, and the reply is validated against them afterwards.
"""

import json
from typing import Any

from truecast.core.json_value import JsonSchema
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import get_choices, transform_schema

DECIMAL_NOTE = "decimal number"

_FORMATS = {
    "date": "YYYY-MM-DD",
    "date-time": "ISO 8601 date-time",
    "time": "HH:MM:SS",
    "duration": "ISO 8601 duration",
}
_COMPARISONS = {"minimum": ">=", "exclusiveMinimum": ">", "maximum": "<=", "exclusiveMaximum": "<"}
_SIZES = {"Length": ("string", "char"), "Items": ("array", "item"), "Properties": ("object", "key")}
# The prefix of the pattern that some Pydantic versions generate for a Decimal. It is not shown to a model.
_DECIMAL_PATTERN = "^(?!^[-+.]*$)"
# Keywords that have no shorter description than their JSON.
_QUOTED_KEYWORDS = (
    "not", "if", "then", "else", "contains", "minContains", "maxContains", "dependentRequired",
    "dependentSchemas", "dependencies",
)  # fmt: skip


def format_literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def describe_constraints(node: SchemaNode) -> list[str]:
    """Return a phrase for each constraint of the non-union `node` that its structure does not show."""
    schema = node.json_schema
    kind = schema.get("type")
    # A field type's format request, which is kept even if the user gives a description.
    phrases = [schema[extensions.REQUEST]] if extensions.REQUEST in schema else []
    if kind in (None, "string"):
        phrases += _describe_string(schema)
    if kind in (None, "integer", "number"):
        phrases += _describe_number(schema)
    prefix = [item.declaration for item in node.prefix_items]
    is_tuple = prefix and schema.get("minItems") == len(prefix) == schema.get("maxItems")
    for size, (sized_type, unit) in _SIZES.items():
        if kind in (None, sized_type) and not is_tuple:
            phrases += _describe_size(schema.get(f"min{size}", 0), schema.get(f"max{size}"), unit)
    if schema.get("uniqueItems"):
        phrases.append("no repeats")
    if keys := _describe_keys(node):
        phrases.append("keys: " + ", ".join(keys))
    quoted = {keyword: schema[keyword] for keyword in _QUOTED_KEYWORDS if keyword in schema}
    if len(prefix) > 1 and schema.get("minItems") != len(prefix):
        quoted["prefixItems"] = prefix
    if quoted:
        phrases.append("must satisfy " + format_literal(transform_schema(quoted, _remove_extensions)))
    if schema.get(extensions.GROUNDED):
        phrases.append("as in the source")
    if schema.get(extensions.INFERRED):
        phrases.append("may be inferred")
    if list_name := schema.get(extensions.COUNT_OF):
        phrases.append(f"how many {format_literal(list_name)}")
    if schema.get(extensions.END):
        phrases.append("always true")
    return phrases + describe_examples(schema)


def describe_examples(schema: JsonSchema) -> list[str]:
    examples = schema.get("examples")
    return (
        ["e.g. " + ", ".join(map(format_literal, examples[:3]))]
        if isinstance(examples, list) and examples
        else []
    )


def _describe_string(schema: JsonSchema) -> list[str]:
    phrases = [_FORMATS.get(name := str(schema["format"]), name)] if "format" in schema else []
    pattern = schema.get("pattern", "")
    if extensions.DECIMAL in schema or pattern.startswith(_DECIMAL_PATTERN):
        phrases.append(DECIMAL_NOTE)
    elif pattern:
        phrases.append(f"regex {pattern}")
    return phrases


def _describe_number(schema: JsonSchema) -> list[str]:
    bounds = {keyword: schema[keyword] for keyword in _COMPARISONS if keyword in schema}
    for exclusive, inclusive in ("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum"):
        # Draft 4 writes an exclusive bound as a flag beside the inclusive one.
        if isinstance(bounds.get(exclusive), bool) and bounds.pop(exclusive) and inclusive in bounds:
            bounds[exclusive] = bounds.pop(inclusive)
    bounds = {keyword: str(bound).removesuffix(".0") for keyword, bound in bounds.items()}
    if bounds.keys() == {"minimum", "maximum"}:
        phrases = [f"{bounds['minimum']} to {bounds['maximum']}"]
    else:
        phrases = [f"{sign}{bounds[keyword]}" for keyword, sign in _COMPARISONS.items() if keyword in bounds]
    return phrases + ([f"multiple of {schema['multipleOf']}"] if "multipleOf" in schema else [])


def _describe_size(min_count: int, max_count: int | None, unit: str) -> list[str]:
    if max_count is None:
        return [] if not min_count else ["not empty" if min_count == 1 else f"min {min_count} {unit}s"]
    amount = (
        f"{max_count}"
        if min_count == max_count
        else f"{min_count} to {max_count}"
        if min_count
        else f"max {max_count}"
    )
    return [f"{amount} {unit}" + "s" * (max_count != 1)]


def _describe_keys(node: SchemaNode) -> list[str]:
    schema = node.json_schema
    phrases = [f"regex {pattern}" for pattern in schema.get("patternProperties", ())]
    key_node = node.graph.get_node(schema.get(extensions.KEYS, schema.get("propertyNames", True)))
    if key_schema := key_node.resolved_schema:
        phrases += [key_schema["type"]] if key_schema.get("type") in ("integer", "number", "boolean") else []
        phrases += ["|".join(map(format_literal, values))] if (values := get_choices(key_schema)) else []
        phrases += _describe_number(key_schema) + _describe_string(key_schema)
        phrases += _describe_size(key_schema.get("minLength", 0), key_schema.get("maxLength"), "char")
    return phrases


def _remove_extensions(schema: JsonSchema) -> JsonSchema:
    return {key: value for key, value in schema.items() if not key.startswith("x-truecast-")}
