"""The columns that a schema declares, so that a table has them even if no row has a value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from truecast.batch.outputs.columns import ColumnType
from truecast.core.json_value import JsonSchema, Path
from truecast.schema.extensions import MONEY, RELATIVE_DATE
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.storage.errors import BatchError

# A deeper object is one JSON column. The limit also ends a recursive schema.
MAX_OBJECT_DEPTH = 3

_TYPES_BY_KIND: dict[str, ColumnType] = {
    "boolean": "boolean",
    "integer": "integer",
    "number": "float",
    "decimal": "decimal",
    "date": "date",
    "date-time": "datetime",
    "array": "json",
    "object": "json",
}


@dataclass
class Layout:
    """The columns of one object. Paths are relative to it."""

    max_depth: int
    types: dict[Path, ColumnType] = field(default_factory=dict)
    # The objects whose fields are separate columns.
    object_paths: set[Path] = field(default_factory=set)

    def add_node(self, node: SchemaNode, path: Path = ()) -> None:
        can_expand = len(path) < self.max_depth
        for option in node.options:
            if can_expand and MONEY in option.json_schema:
                self.object_paths.add(path)
                self.types |= {(*path, "amount"): "decimal", (*path, "currency"): "text"}
            elif can_expand and option.kind == "object" and (option.properties or not path):
                self.object_paths.add(path)
                for key in option.properties:
                    self.add_node(option.fields[key], (*path, key))
            elif option.kind != "null":
                kind = "date" if RELATIVE_DATE in option.json_schema else option.kind
                column_type = _TYPES_BY_KIND.get(kind, "text")
                self.types[path] = column_type if self.types.get(path) in (None, column_type) else "text"

    def iter_leaves(self, value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
        """Yield the path and the value of each cell. A null list or object has none."""
        if isinstance(value, dict) and (not path or path in self.object_paths):
            for key, child in value.items():
                yield from self.iter_leaves(child, (*path, key))
        elif value is not None or not (path in self.object_paths or self.types.get(path) == "json"):
            yield path, value


def find_list(json_schema: JsonSchema, name: str) -> tuple[Path, list[SchemaNode]]:
    """The path and the item nodes of the list field `name`. The name `.` is the value itself."""
    lists: dict[str, tuple[Path, list[SchemaNode]]] = {}
    pending: list[tuple[Path, SchemaNode]] = [((), build_schema_graph(json_schema))]
    for path, node in pending:
        for option in node.options:
            if option.kind == "array":
                _, item_nodes = lists.setdefault(".".join(map(str, path)) or ".", (path, []))
                item_nodes += option.prefix_items or [option.item]
            elif len(path) < MAX_OBJECT_DEPTH:
                pending += [((*path, key), option.fields[key]) for key in option.properties]
    if name not in lists:
        hint = f"name one of {', '.join(map(repr, lists))}" if lists else "it has no list"
        raise BatchError(f"cannot explode {name!r}: it is not a list field of the schema; {hint}")
    return lists[name]
