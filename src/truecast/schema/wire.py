"""The wire format: a mutable copy of the schema graph, reduced to what a model is asked to write.

`rewriting` changes the copy; `rendering`, `dialects`, `encoding` and `decoding` read it. Its structure comes
from `SchemaNode` alone, and its constraints are text. Equal types are one `WireType`, so recursion is a cycle
and the copy is no larger than its schema. It is built and traversed without recursion.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from truecast.core.json_value import JsonSchema, JsonValue
from truecast.schema import requested
from truecast.schema.constraints import describe_constraints, describe_examples
from truecast.schema.extensions import COUNT_OF, END
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.schema.keywords import get_choices, get_declared_type, get_json_type, normalize_key

# What a type represents after `rewriting` has changed it.
type Role = Literal["pairs", "pair", "tuple", "envelope", "uncounted", "text"]

_MAX_DEPTH = 64
_MAX_TYPES = 20_000


@dataclass(eq=False, slots=True, repr=False)
class WireField:
    """A position that holds a value: the root, an object's field, or an array's items."""

    options: list[WireType]
    notes: list[str] = field(default_factory=list)
    is_optional: bool = False
    # The node that was copied. None for a field that `rewriting` added.
    node: SchemaNode | None = None

    @property
    def keywords(self) -> JsonSchema:
        return self.node.resolved_schema if self.node else {}

    @property
    def is_nullable(self) -> bool:
        return any(option.kind in ("null", "any") or None in option.values for option in self.options)

    @property
    def defaults_to_null(self) -> bool:
        return self.is_nullable and self.keywords.get("default", ...) is None


@dataclass(eq=False, slots=True, repr=False)
class WireType:
    """One option of a field. `kind` is a JSON type, `tuple`, `choice` or `any`."""

    kind: str
    notes: list[str] = field(default_factory=list)
    name: str = ""
    values: list[Any] = field(default_factory=list)
    # An object's fields, or a tuple's positions as "0", "1" and so on.
    fields: dict[str, WireField] = field(default_factory=dict)
    # An array's items, or the values of an object's undeclared keys. A map has only `rest`.
    rest: WireField | None = None
    # Why `any` replaces a type that the schema does describe.
    unsupported_reason: str = ""

    # `rewriting` records its changes in the remaining attributes, and `decoding` reverses them.
    role: Role | None = None
    # The type before the rewrite, which a server that ignores schemas may still send.
    original: WireType | None = None
    # By field: the value that means that the field is absent.
    absent_markers: dict[str, Any] = field(default_factory=dict)
    # By array field: the key of its count.
    count_keys: dict[str, str] = field(default_factory=dict)
    # The key of the field that holds the undeclared keys, as pairs.
    extras_key: str | None = None

    @property
    def all_fields(self) -> list[WireField]:
        return [*self.fields.values(), *([self.rest] if self.rest else [])]

    @property
    def child_types(self) -> list[WireType]:
        return [option for child in self.all_fields for option in child.options]

    def get_field(self, step: str | int) -> WireField | None:
        """Return the field of the key or index `step`, or None if there is none."""
        if isinstance(step, int) != (self.kind in ("array", "tuple")):
            return None
        return self.fields.get(str(step), self.rest)

    # The `Branch` protocol of `unions`

    @property
    def choices(self) -> list[Any] | None:
        return self.values if self.kind == "choice" else None

    @property
    def field_count(self) -> int:
        return len(self.fields)

    def accepts_type(self, value: JsonValue) -> bool:
        json_type = get_json_type(value)
        is_subtype = (json_type, self.kind) in (("integer", "number"), ("array", "tuple"))
        return is_subtype or self.kind in (json_type, "any") or value in self.values

    def count_mismatched_keys(self, container: JsonValue) -> tuple[int, int]:
        if isinstance(container, list):
            return max(len(self.fields) - len(container), 0), 0
        added_keys = {*self.absent_markers, *self.count_keys.values(), self.extras_key}
        absent_count = sum(
            not (key in container or key in added_keys or child.is_optional or child.defaults_to_null)
            for key, child in self.fields.items()
        )
        return absent_count, 0

    def get_child_options(self, step: str | int) -> list[WireType]:
        if self.kind == "any":
            return [self]
        return include_originals(child.options) if (child := self.get_field(step)) else []


def build_wire_graph(json_schema: JsonSchema) -> WireField:
    """Return the root of a new wire graph for `json_schema`."""
    return _WireBuilder(build_schema_graph(json_schema)).build_root()


def list_types(root: WireField) -> list[WireType]:
    """Return every type once, in post-order: children before their parent, except in a cycle."""
    ordered: list[WireType] = []
    visited: set[WireType] = set()
    stack: list[tuple[WireType | None, Iterator[WireType]]] = [(None, iter(root.options))]
    while stack:
        parent, children = stack[-1]
        if child := next((child for child in children if child not in visited), None):
            visited.add(child)
            stack.append((child, iter(child.child_types)))
        else:
            stack.pop()
            ordered += [parent] if parent else []
    return ordered


def count_references(types: list[WireType]) -> Counter[WireType]:
    """Return how many fields of `types` refer to each type."""
    return Counter(child for parent in types for child in parent.child_types)


def include_originals(types: list[WireType]) -> list[WireType]:
    return types + [wire_type.original for wire_type in types if wire_type.original]


def name_shared_types(root: WireField) -> dict[WireType, str]:
    """Return a name for each type that is recursive, or is repeated and too long to inline."""
    types = list_types(root)
    reference_counts = count_references(types) + Counter(root.options)
    names: dict[WireType, str] = {}
    stem_counts: Counter[str] = Counter()
    for wire_type in types:
        is_nested = any(child.all_fields for child in wire_type.child_types)
        value_count = sum(len(member.values) for member in (wire_type, *wire_type.child_types))
        if reference_counts[wire_type] > 1 and (is_nested or len(wire_type.fields) > 3 or value_count > 8):
            # The name becomes part of a `$ref`, which is a URI.
            stem = re.sub("[^A-Za-z0-9]", "", wire_type.name)[:40] or "Type"
            stem_counts[stem := stem[0].upper() + stem[1:]] += 1
            names[wire_type] = stem if stem_counts[stem] == 1 else f"{stem}_{stem_counts[stem]}"
    return names


class _WireBuilder:
    def __init__(self, root: SchemaNode) -> None:
        self._root = root
        # Each entry holds its node, so that the id in its key is not reused.
        self._types: dict[object, tuple[WireType, SchemaNode]] = {}
        self._pending: deque[tuple[WireType, SchemaNode, int]] = deque()
        definitions = {**root.graph.root.get("definitions", {}), **root.graph.root.get("$defs", {})}
        self._definition_names = {
            _get_body_id(schema): name for name, schema in definitions.items() if isinstance(schema, dict)
        }

    def build_root(self) -> WireField:
        root = self._build_field(self._root, None, 0)
        while self._pending:
            wire_type, node, depth = self._pending.popleft()
            if depth > _MAX_DEPTH or len(self._types) > _MAX_TYPES:
                wire_type.kind, wire_type.unsupported_reason = "any", "it is too large"
            elif wire_type.kind == "object":
                self._fill_object(wire_type, node, depth + 1)
            else:
                self._fill_array(wire_type, node, depth + 1)
        return root

    def _build_field(self, node: SchemaNode, key: str | None, depth: int) -> WireField:
        declared = node.declaration if isinstance(node.declaration, dict) else {}
        title = str(declared.get("title", ""))
        options = [self._build_type(option, title, depth) for option in requested.get_requested_options(node)]
        notes = _get_text_note(declared, "description")
        if not notes and key is not None and normalize_key(title) != normalize_key(key):
            notes = _get_text_note(declared, "title")
        return WireField(list(dict.fromkeys(options)), notes + describe_examples(declared), node=node)

    def _build_type(self, node: SchemaNode, title: str, depth: int) -> WireType:
        schema = {k: v for k, v in node.json_schema.items() if k not in ("$defs", "definitions")}
        # Arrays and maps of one element type stay distinct, so that the element type gets the shared name.
        element = None if "properties" in schema else schema.get("items", schema.get("additionalProperties"))
        if (key := (repr(schema), id(element))) in self._types:
            return self._types[key][0]
        kind = get_declared_type(schema) or "any"
        notes = _get_text_note(schema, "description") + ([] if kind == "null" else describe_constraints(node))
        wire_type = WireType(kind, notes, self._definition_names.get(_get_body_id(schema), title))
        self._types[key] = wire_type, node
        if schema.keys() & {"$ref", "$dynamicRef", "$recursiveRef"}:
            wire_type.kind, wire_type.unsupported_reason = "any", "it has a reference that cannot be resolved"
        elif schema.keys() & {"anyOf", "oneOf"}:
            wire_type.kind, wire_type.unsupported_reason = "any", "its unions have too many combinations"
        elif node.choices is not None and kind != "null":
            wire_type.kind, wire_type.values = "choice", node.choices
        elif kind in ("object", "array"):
            self._pending.append((wire_type, node, depth))
        return wire_type

    def _fill_object(self, wire_type: WireType, node: SchemaNode, depth: int) -> None:
        for key, child_node in requested.get_requested_fields(node).items():
            child = self._build_field(child_node, key, depth)
            child.is_optional = key not in node.required and not _is_always_requested(child.keywords)
            if child.options:
                wire_type.fields[key] = child
        if extra_values := requested.get_requested_extra_values(node):
            wire_type.rest = self._build_field(extra_values, None, depth)

    def _fill_array(self, wire_type: WireType, node: SchemaNode, depth: int) -> None:
        if isinstance(items := requested.get_requested_items(node), list):
            wire_type.kind = "tuple"
            wire_type.fields = {str(i): self._build_field(item, "", depth) for i, item in enumerate(items)}
        else:
            wire_type.rest = self._build_field(items, None, depth)


def _get_body_id(schema: JsonSchema) -> int:
    """Return the id of the part of a definition that is still the same object after resolution."""
    return id(next((schema[key] for key in ("properties", "enum", "items") if key in schema), schema))


def _is_always_requested(keywords: JsonSchema) -> bool:
    """Whether the field is a guard or a union's discriminator, which is required despite its default."""
    is_discriminator = "default" in keywords and get_choices(keywords) == [keywords["default"]]
    return is_discriminator or END in keywords or COUNT_OF in keywords


def _get_text_note(schema: JsonSchema, keyword: str) -> list[str]:
    text = schema.get(keyword)
    return [" ".join(text.split())] if isinstance(text, str) and text.strip() else []
