"""What each provider's constrained decoder supports, as data, and a writer of JSON Schema by those rules."""

from collections import Counter
from dataclasses import dataclass, field
from math import inf
from typing import Any

from truecast.core.errors import SchemaError
from truecast.core.json_value import JsonSchema
from truecast.core.messages import DialectName
from truecast.schema.keywords import get_json_type
from truecast.schema.wire import WireField, WireType, count_references, list_types, name_shared_types


class UnsupportedSchemaError(SchemaError):
    """The dialect cannot express the schema without loss. A mode without enforcement can."""


@dataclass(frozen=True)
class Dialect:
    # False for a schema that is only shown to the model.
    is_enforced: bool = True
    # Objects with arbitrary keys. Without them, a map is a list of key and value pairs.
    supports_maps: bool = True
    # Without `prefixItems`, a tuple is an object keyed by position.
    supports_tuples: bool = True
    supports_recursion: bool = True
    # The schemas that allow any value. With none, an untyped list or object is JSON text in a string.
    any_value_schemas: tuple[JsonSchema, ...] = ({},)
    # How many fields may be optional. The others are required, with a marker that means "absent".
    max_optional_fields: float = inf
    # True where a model may skip an optional field that precedes a required one, though it has a value.
    skips_leading_optional_fields: bool = False
    # The keyword that fixes the order of fields.
    ordering_keyword: str | None = None
    # The provider's maximum for each metric of `_measure_schema`.
    limits: dict[str, int] = field(default_factory=dict)


_UNION_FIELDS = "nullable or union fields"
SCALAR_TYPES = ("string", "number", "boolean", "null")
PROMPT_DIALECT = Dialect(is_enforced=False)
DIALECTS: dict[DialectName, Dialect] = {
    "openai": Dialect(
        supports_maps=False,
        supports_tuples=False,
        any_value_schemas=(),
        max_optional_fields=0,
        limits={
            "fields": 5000,
            "levels of nesting": 10,
            "enum values": 1000,
            "characters of names and enum values": 120_000,
            "characters in one long enum": 15_000,
        },
    ),
    "anthropic": Dialect(
        supports_maps=False,
        supports_tuples=False,
        supports_recursion=False,
        any_value_schemas=(),
        max_optional_fields=24,
        skips_leading_optional_fields=True,
        limits={_UNION_FIELDS: 16},
    ),
    # Gemini unrolls recursion to an undocumented depth, so a deeper value would lose data.
    "gemini": Dialect(supports_recursion=False, ordering_keyword="propertyOrdering"),
    # llama.cpp moves optional fields behind the required ones, and has read `{}` as "any object".
    "grammar": Dialect(
        supports_tuples=False,
        max_optional_fields=0,
        any_value_schemas=(
            *({"type": kind} for kind in SCALAR_TYPES),
            {"type": "array"},
            {"type": "object", "additionalProperties": True},
        ),
    ),
}


def write_json_schema(root: WireField, dialect: Dialect) -> JsonSchema:
    """Return the JSON Schema of a wire graph that was rewritten for `dialect`."""
    writer = _SchemaWriter(dialect, name_shared_types(root))
    _check_limits(root, dialect, writer.names)
    schema = writer.write_field(root)
    definitions = {
        name: _write_union(writer.write_type(wire_type), []) for wire_type, name in writer.names.items()
    }
    return schema | ({"$defs": definitions} if definitions else {})


@dataclass(frozen=True)
class _SchemaWriter:
    dialect: Dialect
    names: dict[WireType, str]

    def write_field(self, wire_field: WireField) -> JsonSchema:
        options: list[JsonSchema] = []
        for wire_type in wire_field.options:
            schemas = (
                [{"$ref": f"#/$defs/{self.names[wire_type]}"}]
                if wire_type in self.names
                else self.write_type(wire_type)
            )
            options += [option for option in schemas if option not in options]
        return _write_union(options or [{"type": "null"}], wire_field.notes)

    def write_type(self, wire_type: WireType) -> list[JsonSchema]:
        options: list[JsonSchema]
        if wire_type.kind == "any":
            options = [dict(option) for option in self.dialect.any_value_schemas]
        elif wire_type.kind == "choice":
            options = _write_enums(wire_type.values)
        elif wire_type.kind == "object":
            options = [self._write_object(wire_type)]
        elif wire_type.kind == "tuple":
            items = [self.write_field(wire_field) for wire_field in wire_type.all_fields]
            options = [
                {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
            ]
        else:
            options = [
                {"type": wire_type.kind}
                | ({"items": self.write_field(wire_type.rest)} if wire_type.rest else {})
            ]
        return [_add_description(option, wire_type.notes) for option in options[:1]] + options[1:]

    def _write_object(self, wire_type: WireType) -> JsonSchema:
        schema: JsonSchema = {"type": "object"}
        if wire_type.fields or not wire_type.rest:
            schema["properties"] = {
                key: self.write_field(wire_field) for key, wire_field in wire_type.fields.items()
            }
            schema["required"] = [
                key for key, wire_field in wire_type.fields.items() if not wire_field.is_optional
            ]
        schema["additionalProperties"] = (
            (self.write_field(wire_type.rest) or True) if wire_type.rest else False
        )
        if self.dialect.ordering_keyword and wire_type.fields:
            schema[self.dialect.ordering_keyword] = list(wire_type.fields)
        return schema


def _write_enums(values: list[Any]) -> list[JsonSchema]:
    """Return one schema per JSON type in `values`, because an enum must have a type."""
    by_type: dict[str, list[Any]] = {}
    for value in values:
        by_type.setdefault(get_json_type(value), []).append(value)
    return [
        {"type": kind} | ({} if kind == "null" else {"enum": members}) for kind, members in by_type.items()
    ]


def _write_union(options: list[JsonSchema], notes: list[str]) -> JsonSchema:
    # Providers reject a keyword beside `$ref`.
    is_single = len(options) == 1 and not (notes and "$ref" in options[0])
    return _add_description(options[0] if is_single else {"anyOf": options}, notes)


def _add_description(schema: JsonSchema, notes: list[str]) -> JsonSchema:
    notes = list(dict.fromkeys(notes + ([schema["description"]] if "description" in schema else [])))
    return schema | {"description": "; ".join(notes)} if notes else schema


def count_remaining_unions(root: WireField, dialect: Dialect) -> float:
    """Return how many more fields may become nullable."""
    union_count = _measure_schema(root, name_shared_types(root))[_UNION_FIELDS]
    return dialect.limits.get(_UNION_FIELDS, inf) - union_count


def _check_limits(root: WireField, dialect: Dialect, names: dict[WireType, str]) -> None:
    metrics = _measure_schema(root, names)
    if metrics["cycles"] and not dialect.supports_recursion:
        raise UnsupportedSchemaError("it is recursive")
    for metric, limit in dialect.limits.items():
        if metrics[metric] > limit:
            raise UnsupportedSchemaError(f"it has {metrics[metric]:,} {metric}, and the limit is {limit:,}")


def _measure_schema(root: WireField, names: dict[WireType, str]) -> Counter[str]:
    metrics: Counter[str] = Counter()
    depths: dict[WireType, int] = {}
    types = list_types(root)
    reference_counts = count_references(types)
    for wire_type in types:
        metrics["cycles"] += any(child not in depths for child in wire_type.child_types)
        depths[wire_type] = (wire_type.kind == "object") + max(
            (depths.get(child, 0) for child in wire_type.child_types), default=0
        )
        copy_count = 1 if wire_type in names else max(reference_counts[wire_type], 1)
        enum_size = sum(len(str(value)) for value in wire_type.values)
        metrics["fields"] += copy_count * len(wire_type.fields)
        metrics["enum values"] += copy_count * len(wire_type.values)
        name_size = sum(map(len, [*wire_type.fields, names.get(wire_type, "")]))
        metrics["characters of names and enum values"] += copy_count * (enum_size + name_size)
        metrics[_UNION_FIELDS] += copy_count * sum(
            _is_union(wire_field, names) for wire_field in wire_type.all_fields
        )
        if len(wire_type.values) > 250:
            metrics |= Counter({"characters in one long enum": enum_size})
    metrics["levels of nesting"] = max(depths.values(), default=0)
    return metrics


def _is_union(wire_field: WireField, names: dict[WireType, str]) -> bool:
    return len(wire_field.options) > 1 or any(
        (wire_type in names and wire_field.notes) or len(_write_enums(wire_type.values)) > 1
        for wire_type in wire_field.options
    )
