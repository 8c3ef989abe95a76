"""Compares two values fact by fact. A fact is a scalar other than null, in its field."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from enum import Enum
from typing import Any
from uuid import UUID

from pydantic import BaseModel, RootModel

from truecast.core.json_value import Path
from truecast.evaluation.matching import match_items
from truecast.evaluation.normalization import compute_comparison_key
from truecast.fields.money import Money


@dataclass(frozen=True, slots=True)
class FactPair:
    """An expected fact and the predicted one. Either is None if that side has no fact."""

    # In the predicted value if it has the fact, and otherwise in the expected one.
    path: Path
    expected: Any
    predicted: Any
    is_correct: bool = False


@dataclass(frozen=True, slots=True)
class _Node:
    path: Path
    # Equal for two nodes that have the same facts.
    key: Hashable
    scalar: Any = None
    # A dict is compared by key, and a list after alignment.
    children: dict[str | int, _Node] | list[_Node] | None = None


def compare_facts(expected: Any, predicted: Any) -> list[FactPair]:
    """Pair the facts of two values, each plain data or a typed value. The order of a list is ignored."""
    return list(_compare_nodes(_build_node(expected, ()), _build_node(predicted, ())))


def _build_node(value: Any, path: Path) -> _Node | None:
    """Return None for a value that has no facts."""
    if isinstance(value, RootModel | Enum):
        return _build_node(value.value if isinstance(value, Enum) else value.root, path)
    if isinstance(value, list | deque | set | frozenset):
        # The index that a set's item had in the reply is unknown.
        is_set = isinstance(value, set | frozenset)
        nodes = (_build_node(item, path if is_set else (*path, index)) for index, item in enumerate(value))
        items = list(filter(None, nodes))
        return (
            _Node(path, frozenset(Counter(item.key for item in items).items()), None, items)
            if items
            else None
        )
    if (members := _get_members(value)) is not None:
        children = {step: node for step, member in members if (node := _build_node(member, (*path, step)))}
        key = "object", frozenset((step, child.key) for step, child in children.items())
        return _Node(path, key, None, children) if children else None
    return None if value is None else _Node(path, compute_comparison_key(value), value)


def _get_members(value: Any) -> list[tuple[str | int, Any]] | None:
    """The members of an object or a tuple, under their keys in a reply. None for a scalar."""
    if isinstance(value, Mapping):
        return [(str(key.value if isinstance(key, Enum) else key), member) for key, member in value.items()]
    if isinstance(value, tuple):
        return list(enumerate(value))
    if isinstance(value, BaseModel):
        members: list[tuple[str | int, Any]] = list((value.model_extra or {}).items())
        for name, field in type(value).model_fields.items():
            member, alias = getattr(value, name), field.validation_alias
            # A generated id or timestamp differs in every instance, and is not the model's output.
            is_generated = field.default_factory and name not in value.model_fields_set
            if not (is_generated and isinstance(member, UUID | datetime | str)):
                members.append((alias if isinstance(alias, str) else name, member))
        return members
    if is_dataclass(value) and not isinstance(value, Money):
        return [(field.name, getattr(value, field.name)) for field in fields(value)]
    return None


def _compare_nodes(expected: _Node | None, predicted: _Node | None) -> Iterator[FactPair]:
    pairs: list[tuple[_Node | None, _Node | None]]
    match expected, predicted:
        case _Node(children=dict(first)), _Node(children=dict(second)):
            pairs = [(first.get(step), second.get(step)) for step in first | second]
        case _Node(children=list(first_items)), _Node(children=list(second_items)):
            pairs = _align_items(first_items, second_items)
        case _Node(children=None) as one, _Node(children=None) as other:
            yield FactPair(other.path, one.scalar, other.scalar, one.key == other.key)
            return
        case _:
            yield from (FactPair(leaf.path, leaf.scalar, None) for leaf in _iter_leaves(expected))
            yield from (FactPair(leaf.path, None, leaf.scalar) for leaf in _iter_leaves(predicted))
            return
    for pair in pairs:
        yield from _compare_nodes(*pair)


def _align_items(expected: list[_Node], predicted: list[_Node]) -> list[tuple[_Node | None, _Node | None]]:
    """Pair equal items first, then the others by their shared facts."""
    indexes_by_key: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(predicted):
        indexes_by_key[item.key].append(index)
    matches = {
        index: indexes.popleft()
        for index, item in enumerate(expected)
        if (indexes := indexes_by_key.get(item.key))
    }
    matched = set(matches.values())
    matches.update(
        match_items(
            {index: _count_facts(item) for index, item in enumerate(expected) if index not in matches},
            {index: _count_facts(item) for index, item in enumerate(predicted) if index not in matched},
        )
    )
    matched.update(matches.values())
    return [
        *(
            (item, predicted[matches[index]] if index in matches else None)
            for index, item in enumerate(expected)
        ),
        *((None, item) for index, item in enumerate(predicted) if index not in matched),
    ]


def _count_facts(node: _Node) -> Counter[Hashable]:
    return Counter(
        (tuple(step for step in leaf.path if isinstance(step, str)), leaf.key) for leaf in _iter_leaves(node)
    )


def _iter_leaves(node: _Node | None) -> Iterator[_Node]:
    if node and node.children is None:
        yield node
    elif node and node.children:
        for child in node.children.values() if isinstance(node.children, dict) else node.children:
            yield from _iter_leaves(child)
