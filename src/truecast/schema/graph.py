"""The schema graph: the one interpretation of references, unions, tuples and maps in a JSON Schema.

Child nodes are built on first access, so a recursive schema needs no special case.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from truecast.core.errors import SchemaError
from truecast.core.json_value import JsonSchema, JsonValue, dump_json
from truecast.schema import extensions
from truecast.schema.keywords import (
    get_branches,
    get_child_schema,
    get_choices,
    get_declared_type,
    get_item_schemas,
    get_json_type,
    get_required_keys,
    make_self_contained,
    resolve_schema,
)
from truecast.schema.validators import compile_json_validator

TEMPORAL_KINDS = ("date", "date-time", "time", "duration")
# A string in one of these formats has the kind `code`. Unlike a plain string, it cannot be `N/A`.
_CODE_FORMATS = ("uuid", "uuid4", "uri", "email", "ipv4", "ipv6")
_JSON_KINDS = frozenset({"object", "array", "string", "number", "boolean", "null"})
# The Python types that each kind of node accepts without conversion.
_PASSTHROUGH_TYPES: dict[str, set[type]] = {
    "string": {str},
    "integer": {int},
    "number": {float},
    "boolean": {bool},
    "null": {type(None)},
    "any": {str, int, float, bool, type(None)},
}
# Keywords that describe a field or the document, not the field's type.
ANNOTATIONS = {"description", "title", "default", "examples", "$defs", "definitions"}


def build_schema_graph(json_schema: JsonSchema, *, is_typed: bool = False) -> SchemaNode:
    """Return the root node of a new graph for `json_schema`."""
    return SchemaGraph(json_schema, is_typed).get_node(json_schema)


def get_json_kind(value: JsonValue) -> str:
    """Return the JSON type of `value`, with `number` for an integer."""
    json_type = get_json_type(value)
    return "number" if json_type == "integer" else json_type


class SchemaGraph:
    """A JSON Schema document and the nodes built from it. `is_typed` is true if a Python type validates."""

    def __init__(self, root: JsonSchema, is_typed: bool) -> None:
        self.root = root
        self.is_typed = is_typed
        # Each node holds its declaration, so that the id is not reused.
        self._nodes: dict[tuple[int, str], SchemaNode] = {}

    @cached_property
    def class_titles(self) -> dict[int, str]:
        """The title of each object definition, by the id of its `properties`, which resolution preserves."""
        definitions = [*self.root.get("$defs", {}).values(), *self.root.get("definitions", {}).values()]
        classes = (d for d in definitions if isinstance(d, dict) and {"title", "properties"} <= d.keys())
        return {id(definition["properties"]): definition["title"] for definition in classes}

    def get_node(self, declaration: Any, hint: str = "") -> SchemaNode:
        """Return the node of `declaration`, a subschema of `root`."""
        key = id(declaration), hint
        return self._nodes.get(key) or self._nodes.setdefault(key, self._build_node(declaration, hint))

    def _build_node(self, declaration: Any, hint: str) -> SchemaNode:
        options: list[SchemaNode] = []
        for branch in get_branches(declaration, self.root):
            option = SchemaNode(self, get_node_kind(branch), branch, hint)
            # Pydantic describes a Decimal as a number followed by a string. They become one node.
            if extensions.DECIMAL in branch and options and options[-1].json_schema.get("type") == "number":
                option.numeric_variant = options.pop()
                option.declaration = {"anyOf": [option.numeric_variant.json_schema, branch]}
            options.append(option)
        if self.is_typed and any(option.kind in TEMPORAL_KINDS for option in options):
            # In `date | str`, Pydantic would read a string of digits as a Unix timestamp.
            for option in options:
                option.kind = {"string": "words", "decimal": "number"}.get(option.kind, option.kind)
                option.has_datetime_sibling = any(other.kind == "date-time" for other in options)
        if len(options) == 1:
            node = options[0]
        else:
            keywords = resolve_schema(declaration, self.root).items()
            annotations = {k: v for k, v in keywords if k in ANNOTATIONS or str(k).startswith("x-")}
            node = SchemaNode(self, "union", annotations, hint, options)
        node.declaration = declaration
        return node


def get_node_kind(branch: JsonSchema) -> str:
    if get_choices(branch) is not None:
        return "choice"
    if extensions.DECIMAL in branch:
        return "decimal"
    kind = get_declared_type(branch) or "any"
    if kind == "string" and branch.get("format") in _CODE_FORMATS:
        return "code"
    return str(branch["format"]) if kind == "string" and branch.get("format") in TEMPORAL_KINDS else kind


class SchemaNode:
    """The schema of one value.

    `kind` is a JSON type, one of `TEMPORAL_KINDS`, `decimal`, `choice`, `code`, `any`, `union`, or `words`:
    a string that shares a union with a temporal kind and therefore must not be numeric.
    """

    def __init__(
        self,
        graph: SchemaGraph,
        kind: str,
        json_schema: JsonSchema,
        hint: str,
        options: list[SchemaNode] | None = None,
    ) -> None:
        self.graph = graph
        self.kind = kind
        # Resolved, including the keywords beside its `$ref` or its union. A union has only annotations.
        self.json_schema = json_schema
        # The schema as written, before references and unions were resolved.
        self.declaration: Any = json_schema
        # The branches of a union. Any other node is its own only option.
        self.options = [self] if options is None else options
        self.has_datetime_sibling = False
        # For a Decimal, the `number` branch that precedes its `string` branch.
        self.numeric_variant: SchemaNode | None = None
        # Whether user code reads the value before it is validated.
        self.has_user_validator: bool = extensions.RAW in json_schema or any(
            option.has_user_validator for option in options or ()
        )
        self._field_hint = hint

    @cached_property
    def passthrough_types(self) -> set[type]:
        """The Python types that need no coercion."""
        return set().union(*(_PASSTHROUGH_TYPES.get(option.kind, ()) for option in self.options))

    @cached_property
    def hint(self) -> str:
        """The text that may name a number's unit: the field's name, title and description."""
        texts = self._field_hint, self.json_schema.get("title"), self.json_schema.get("description")
        return " ".join(text for text in texts if isinstance(text, str))

    @cached_property
    def json_kinds(self) -> frozenset[str]:
        """The kinds of JSON value that are accepted without conversion. An integer is a `number`."""
        if self.kind == "union":
            return frozenset().union(*(option.json_kinds for option in self.options))
        if self.kind == "choice":
            return frozenset(map(get_json_kind, self.choices or ()))
        if self.kind == "decimal":
            return frozenset({"number", "string"})
        if self.kind == "any":
            return _JSON_KINDS
        is_string = self.kind in (*TEMPORAL_KINDS, "words", "code")
        return frozenset({"string" if is_string else self.kind.replace("integer", "number")})

    @cached_property
    def title(self) -> str:
        """The name of a class, even where its field has another title; else the `title` keyword."""
        title = self.graph.class_titles.get(
            id(self.json_schema.get("properties")), self.json_schema.get("title")
        )
        return title if isinstance(title, str) else ""

    @cached_property
    def choices(self) -> list[Any] | None:
        """The values of a `const` or an `enum`."""
        return get_choices(self.json_schema)

    @cached_property
    def resolved_schema(self) -> JsonSchema:
        """`declaration` with `$ref` and `allOf` merged in, and unions left as they are."""
        return resolve_schema(self.declaration, self.graph.root)

    def to_json_schema(self) -> JsonSchema:
        """Return a self-contained JSON Schema for this node, with the definitions that it references."""
        return {} if self.declaration is False else make_self_contained(self.resolved_schema, self.graph.root)

    def is_valid(self, value: JsonValue) -> bool:
        """Whether `value` satisfies this node's JSON Schema. No user validator runs."""
        try:
            return bool(self._validator and self._validator.is_valid(json.loads(dump_json(value))))
        except ValueError:  # `value` has no JSON form.
            return False

    @cached_property
    def _validator(self) -> Any:
        try:
            return compile_json_validator(self.to_json_schema())
        except SchemaError:  # A dynamic reference may not resolve outside its document.
            return None

    # Unions

    def get_only_option(self, kind: str) -> SchemaNode | None:
        """Return the option of `kind`, if there is exactly one."""
        matches = [option for option in self.options if option.kind == kind]
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def options_and_item_options(self) -> list[SchemaNode]:
        """`options`, followed by the item options of each array among them."""
        arrays = (option for option in self.options if option.kind == "array")
        return self.options + [item for array in arrays for item in array.item.options]

    @cached_property
    def discriminator(self) -> tuple[str, dict[str, SchemaNode]] | None:
        """For a union, the key whose string value identifies an object branch, and the branch by value."""
        objects = [option for option in self.options if option.kind == "object"]
        for key in objects[0].fields if objects else ():
            tags = [branch.fields[key].choices if key in branch.fields else None for branch in objects]
            pairs = [
                (tag, branch) for values, branch in zip(tags, objects, strict=True) for tag in values or ()
            ]
            if all(tags) and all(isinstance(tag, str) for tag, _ in pairs) and len(dict(pairs)) == len(pairs):
                return key, dict(pairs)
        return None

    @cached_property
    def class_options(self) -> list[SchemaNode]:
        """The object options that have declared fields, if there are several to choose from."""
        classes = [o for o in self.options if o.kind == "object" and "properties" in o.json_schema]
        return classes if len(classes) > 1 else []

    # Objects and arrays

    @cached_property
    def fields(self) -> dict[str, SchemaNode]:
        """The node of each field, by its key and by each of its aliases."""
        return {
            name: self.graph.get_node(schema, f"{key} {schema.get(extensions.NAME, '')}".strip())
            for key, schema in self.properties.items()
            for name in (key, *self.get_aliases(key))
        }

    @cached_property
    def properties(self) -> dict[str, JsonSchema]:
        """The unresolved schema of each field, which holds the field's own keywords."""
        declared = self.json_schema.get("properties", {})
        return {
            key: {} if schema is True else schema for key, schema in declared.items() if schema is not False
        }

    @cached_property
    def required(self) -> list[str]:
        return get_required_keys(self.json_schema)

    def get_aliases(self, key: str) -> list[str]:
        return list(self.properties.get(key, {}).get(extensions.ALIASES, ()))

    def find_absent_keys(self, keys: Iterable[str], members: dict[str, JsonValue]) -> list[str]:
        """Return the `keys` that `members` has neither by name nor by alias."""
        return [
            key for key in keys if key not in members and members.keys().isdisjoint(self.get_aliases(key))
        ]

    def keeps_unknown_key(self, key: str) -> bool:
        """Whether the validator keeps `key`, which is not a declared field."""
        return extensions.DISCARDS not in self.json_schema and bool(self.get_child(key).options)

    def get_child(self, step: str | int) -> SchemaNode:
        """Return the node of the key or index `step`: a union without options if `step` is not allowed."""
        if isinstance(step, str) and step in self.fields:
            return self.fields[step]
        return self.graph.get_node(get_child_schema(self.json_schema, step), "" if self.fields else self.hint)

    @cached_property
    def prefix_items(self) -> list[SchemaNode]:
        """The nodes of a tuple's positions."""
        return [self.get_child(index) for index in range(len(get_item_schemas(self.json_schema)[0]))]

    @cached_property
    def item(self) -> SchemaNode:
        """The node of the items after `prefix_items`."""
        return self.get_child(len(self.prefix_items))

    @cached_property
    def key(self) -> SchemaNode:
        """The node of a map's keys, as the Python type declares them."""
        return self.graph.get_node(self.json_schema.get(extensions.KEYS, True))

    # The `Branch` protocol of `unions`

    @property
    def field_count(self) -> int:
        return len(self.fields)

    def accepts_type(self, value: JsonValue) -> bool:
        is_fraction = self.kind == "integer" and type(value) is float and not value.is_integer()
        return self.has_user_validator or (get_json_kind(value) in self.json_kinds and not is_fraction)

    def count_mismatched_keys(self, container: JsonValue) -> tuple[int, int]:
        if isinstance(container, list):
            return max(len(self.prefix_items) - len(container), 0), 0
        undeclared_keys = container.keys() - self.fields.keys()
        return len(self.find_absent_keys(self.required, container)), len(undeclared_keys)

    def get_child_options(self, step: str | int) -> list[SchemaNode]:
        is_allowed = isinstance(step, int) or step in self.fields or self.keeps_unknown_key(step)
        return self.get_child(step).options if is_allowed else []
