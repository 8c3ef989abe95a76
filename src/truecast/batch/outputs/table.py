"""Flattens the entries of a journal into the one table that every tabular format writes.

The journal is read twice, first for the columns and their types and then for the rows, so memory is bounded.
"""

from collections.abc import Iterator
from itertools import chain, count
from typing import Any, Literal, NamedTuple

from truecast.batch.outputs.columns import Column, ColumnType, escape_surrogates
from truecast.batch.outputs.evidence import EVIDENCE_TYPES, serialize_evidence
from truecast.batch.outputs.layout import MAX_OBJECT_DEPTH, Layout, find_list
from truecast.core.json_value import Path, get_at_path
from truecast.schema.graph import build_schema_graph
from truecast.storage.journal import Journal
from truecast.storage.records import Entry, format_review, serialize_row_error

type _Scope = Literal["row", "value", "item"]


class _Key(NamedTuple):
    """Identifies a column: a property of the row, or a path in the value or in a list item."""

    scope: _Scope
    path: Path
    evidence_attribute: str = ""


type _Cells = dict[_Key, Any]

_ID, _OK, _INDEX, _ERROR, _REVIEW = (
    _Key("row", (name,)) for name in ("id", "ok", "item_index", "error", "review")
)


class Table:
    """Without `expands_objects`, a nested object is one JSON column."""

    def __init__(self, journal: Journal, *, expands_objects: bool = True) -> None:
        self._journal, self._run = journal, journal.run
        self._layouts: dict[_Scope, Layout] = {"value": Layout(MAX_OBJECT_DEPTH if expands_objects else 1)}
        self._layouts["value"].add_node(build_schema_graph(self._run.json_schema))
        self._list_path: Path | None = None
        if self._run.explode:
            self._list_path, item_nodes = find_list(self._run.json_schema, self._run.explode)
            self._layouts["item"] = Layout(MAX_OBJECT_DEPTH)
            for node in item_nodes:
                self._layouts["item"].add_node(node)
        self.row_count = 0
        self._columns = self._collect_columns()
        self.columns = list(self._columns.values())
        self._assign_names()

    def iter_rows(self) -> Iterator[list[Any]]:
        """Yield the cells of each row as JSON data."""
        return ([cells.get(key) for key in self._columns] for cells in self._iter_cells())

    def iter_typed_rows(self) -> Iterator[list[Any]]:
        return (list(map(Column.convert_value, self.columns, row, strict=True)) for row in self.iter_rows())

    def _collect_columns(self) -> dict[_Key, Column]:
        types: dict[_Key, ColumnType] = {_ID: "text", _OK: "boolean"}
        types |= {} if self._list_path is None else {_INDEX: "integer"}
        for scope, layout in self._layouts.items():
            for path, column_type in layout.types.items():
                if not (column_type == "json" and scope == "value" and self._list_path is not None):
                    types[_Key(scope, path)] = column_type
        columns = {key: Column(column_type) for key, column_type in types.items()}
        last_columns = {_ERROR: Column("text"), _REVIEW: Column("text")}
        used_keys: set[_Key] = set()
        for cells in self._iter_cells():
            self.row_count += 1
            used_keys.update(cells)
            for key, value in cells.items():
                if not key.evidence_attribute:
                    if (column := columns.get(key) or last_columns.get(key)) is None:
                        column = columns[key] = Column("text")
                    column.observe_value(value)
        self._remove_unserialized(columns, used_keys)
        scalar_keys = [key for key, column in columns.items() if key.scope != "row" and column.type != "json"]
        evidence_columns = {
            key._replace(evidence_attribute=attribute): Column(column_type)
            for key in (scalar_keys if self._run.evidence else ())
            for attribute, column_type in EVIDENCE_TYPES.items()
        }
        return columns | last_columns | evidence_columns

    def _remove_unserialized(self, columns: dict[_Key, Column], used_keys: set[_Key]) -> None:
        """A Python type serializes every field, so one that is absent beside its siblings has no output."""
        if "schema" in self._run.unstored:
            used_objects = {(key.scope, key.path[:-1]) for key in used_keys}
            for key in columns.keys() - used_keys:
                if (
                    key.scope != "row"
                    and columns[key].declared_type != "json"
                    and (key.scope, key.path[:-1]) in used_objects
                ):
                    del columns[key]

    def _assign_names(self) -> None:
        """Names are distinct without regard to case, as in SQLite. A field outranks a derived name."""
        used_names: set[str] = set()
        keys = sorted(
            self._columns, key=lambda key: (key.scope != "row", key.evidence_attribute, len(key.path))
        )
        for key in keys:
            candidates = self._get_name_candidates(key)
            numbered = (f"{candidates[-1]}_{number}" for number in count(2))
            name = next(name for name in chain(candidates, numbered) if name.lower() not in used_names)
            used_names.add(name.lower())
            self._columns[key].name = name

    def _get_name_candidates(self, key: _Key) -> list[str]:
        if key.evidence_attribute:
            return [f"{self._columns[key._replace(evidence_attribute='')].name}_{key.evidence_attribute}"]
        name = escape_surrogates("_".join(map(str, key.path))).replace("\0", "\\x00")
        if key.scope == "item":
            list_name = str(self._list_path[-1]) if self._list_path else "item"
            return [name, f"{list_name}_{name}"] if name else [list_name]
        return [f"value.{name}"] if name.startswith("value.") else [name or "value", f"value.{name}"]

    def _iter_cells(self) -> Iterator[_Cells]:
        """A failed row, or one with an empty list, still has one row in an exploded table."""
        list_path = self._list_path
        for entry in self._journal.iter_entries():
            evidence = serialize_evidence(entry) if self._run.evidence else {}
            cells = self._flatten_object("value", entry.value, (), evidence) if entry.ok else {}
            # A serializer may have renamed the list or changed its type. It then stays a JSON column.
            items = ... if list_path is None else get_at_path(entry.value, list_path, ...)
            if isinstance(items, list | None):
                # Repeating a parent's lists and maps for each item would take quadratic space.
                cells = {key: cell for key, cell in cells.items() if not isinstance(cell, dict | list)}
            cells |= _get_row_cells(entry)
            if list_path is None or not (items and isinstance(items, list)):
                yield cells
                continue
            for index, item in enumerate(items):
                item_cells = self._flatten_object("item", item, (*list_path, index), evidence)
                yield cells | {_INDEX: index} | item_cells

    def _flatten_object(
        self, scope: _Scope, value: Any, prefix: Path, evidence: dict[Path, dict[str, Any]]
    ) -> _Cells:
        cells: _Cells = {}
        for path, leaf in self._layouts[scope].iter_leaves(value):
            cells[_Key(scope, path)] = leaf
            # The amount and the currency of `Money` share its evidence.
            record = evidence and (evidence.get(prefix + path) or evidence.get(prefix + path[:-1]))
            for attribute, cell in record.items() if record else ():
                cells[_Key(scope, path, attribute)] = cell
        return cells


def format_error_line(error: dict[str, Any]) -> str:
    """Format the output of `serialize_row_error` as one line."""
    issues = (f"{issue['path']}: {issue['message']}" for issue in error["issues"])
    return " | ".join([f"{error['kind']}: {error['message']}", *issues])


def _get_row_cells(entry: Entry) -> _Cells:
    error = None if entry.ok else format_error_line(serialize_row_error(entry.result.error))
    review = entry.review and format_review(entry.review)
    return {_ID: entry.id, _OK: entry.ok, _ERROR: error, _REVIEW: review}
