"""Pairs each part of a value with the schema node that describes it."""

from collections.abc import Iterator, Mapping
from itertools import chain, count, repeat
from typing import Any

from truecast.core.json_value import JsonValue, Path, get_at_path
from truecast.schema.extensions import TAG_KEY
from truecast.schema.graph import SchemaNode
from truecast.schema.unions import BranchSelector

_ABSENT: Any = object()


class NodeResolver:
    """Resolves the unions of `root` for one value, `data`.

    `selected_branches` holds, by path, the branches that coercion selected. Any other union is resolved
    by the structure of its value.
    """

    def __init__(
        self, root: SchemaNode, data: JsonValue, selected_branches: Mapping[Path, SchemaNode] | None = None
    ) -> None:
        self._root = root
        self._data = data
        self._selected_branches = selected_branches or {}
        self._resolved: dict[Path, SchemaNode] = {}
        self._selector = BranchSelector()

    def iter_nodes(self) -> Iterator[tuple[Path, SchemaNode, JsonValue]]:
        """Yield each path with its non-union node and its value, parents first and in written order."""
        pending: list[tuple[Path, SchemaNode, JsonValue]] = [((), self._root, self._data)]
        while pending:
            path, declared, value = pending.pop()
            node = self.select_branch(declared, value, path) if declared.kind == "union" else declared
            yield path, node, value
            if isinstance(value, dict):
                pending += [
                    ((*path, key), node.get_child(key), member)
                    for key, member in reversed(value.items())
                    if key != TAG_KEY or not node.graph.is_typed or not node.title
                ]
            elif isinstance(value, list):
                children = zip(count(), chain(node.prefix_items, repeat(node.item)), value, strict=False)
                pending += reversed([((*path, index), child, item) for index, child, item in children])

    def get_node(self, path: Path) -> SchemaNode | None:
        """Return the non-union node of the value at `path`, or the declared node if the value is absent."""
        declared, value = self.get_declared_node(path), get_at_path(self._data, path, _ABSENT)
        return declared if declared is None or value is _ABSENT else self.select_branch(declared, value, path)

    def get_declared_node(self, path: Path) -> SchemaNode | None:
        """Return the node declared for `path`, which may be a union. None if the schema forbids `path`."""
        node, value = self._root, self._data
        for depth, step in enumerate(path):
            container_type = list if isinstance(step, int) else dict
            if isinstance(value, container_type):
                parent = self.select_branch(node, value, path[:depth])
            else:  # The container is absent or invalid, so only `step` can tell the branches apart.
                placeholder = [] if isinstance(step, int) else {step: None}
                parent = self._select_by_structure(node, placeholder, None)
            node, value = parent.get_child(step), get_at_path(value, (step,))
            if not node.options:
                return None
        return node

    def select_branch(self, node: SchemaNode, value: JsonValue, path: Path) -> SchemaNode:
        """Return the option of `node` that describes `value`, which is at `path`."""
        if node.kind != "union":
            return node
        if path not in self._resolved:
            self._resolved[path] = self._select_by_structure(node, value, self._selected_branches.get(path))
        return self._resolved[path]

    def _select_by_structure(
        self, node: SchemaNode, value: JsonValue, selected: SchemaNode | None
    ) -> SchemaNode:
        candidates = self._selector.find_nearest_branches(node.options, value)
        if selected in node.options:
            candidates = [selected, *(option for option in candidates if option is not selected)]
        if len(candidates) > 1:
            # Coercion ignores constraints, but the validator moves on from a branch that violates one.
            return next((option for option in candidates if option.is_valid(value)), candidates[0])
        fallbacks = candidates or [option for option in node.options if option.kind != "null"] or node.options
        return fallbacks[0] if fallbacks else node.graph.get_node(True)
