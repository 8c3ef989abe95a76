"""Makes Pydantic validate the union branch that coercion selected, and no other.

`pin_branches` replaces a value with `{_NAME_KEY: <branch name>, _VALUE_KEY: <value>}`. `add_pin_dispatch`
makes each union recognize that form. A value without it is validated by the original union.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

from pydantic_core import core_schema

from truecast.core.json_value import JsonValue, NumberLiteral, Path
from truecast.schema.core_schemas import (
    CLASS_TYPES,
    CoreSchema,
    CoreSchemaIndex,
    copy_core_schema,
    iter_core_schemas,
    replace_node,
)
from truecast.schema.extensions import TAG_KEY
from truecast.schema.graph import SchemaNode

# These strings appear in error locations, where they must not be mistaken for keys of the data.
_NAME_KEY = "\0branch"
_VALUE_KEY = "\0value"
_UNPINNED = "\0"
_UNION_TYPES = ("union", "tagged-union")
_CORE_TYPES_BY_KIND = {"words": "str", "decimal": "decimal"}


def pin_branches(value: JsonValue, branches: Mapping[Path, SchemaNode]) -> JsonValue:
    """Return a copy of `value` that is pinned to each of `branches`, and has no `TAG_KEY` there."""
    prefixes = {path[:depth] for path in branches for depth in range(len(path) + 1)}

    def pin_value(value: JsonValue, path: Path) -> JsonValue:
        if path not in prefixes:
            return value
        branch = branches.get(path)
        if isinstance(value, dict):
            value = {k: pin_value(v, (*path, k)) for k, v in value.items() if k != TAG_KEY or not branch}
        elif isinstance(value, list):
            value = [pin_value(item, (*path, index)) for index, item in enumerate(value)]
        if branch is None:
            return value
        name = _CORE_TYPES_BY_KIND.get(branch.kind, branch.title)
        return {_NAME_KEY: f"\0{name}", _VALUE_KEY: value.text if isinstance(value, NumberLiteral) else value}

    return pin_value(value, ())


def add_pin_dispatch(schema: Any) -> Any:
    """Return a copy of the core `schema` whose unions accept pinned values."""
    copy = copy_core_schema(schema)
    index = CoreSchemaIndex(copy)
    unions = [node for node in index.find_reachable([copy]) if node["type"] in _UNION_TYPES]
    for union, choices in [(union, dict(_iter_pinned_choices(union, index))) for union in unions]:
        replace_node(union, partial(_create_dispatch, choices))
    return copy


def _iter_pinned_choices(union: CoreSchema, index: CoreSchemaIndex) -> Iterator[tuple[str, Any]]:
    """Yield the label of each branch, with the schema that validates a value that is pinned to it."""
    for choice in iter_core_schemas(union["choices"]):
        node = index.resolve_reference(choice)
        while "schema" in node and (node["type"] not in CLASS_TYPES or node.get("root_model")):
            node = index.resolve_reference(node["schema"])
        if node["type"] in _UNION_TYPES:  # The inner union removes the pin.
            yield from ((label, choice) for label, _ in _iter_pinned_choices(node, index))
            continue
        name = _get_title(node)
        pinned = core_schema.typed_dict_schema(
            {_VALUE_KEY: core_schema.typed_dict_field(choice)}, extra_behavior="ignore"
        )
        yield f"\0{name}", core_schema.no_info_after_validator_function(itemgetter(_VALUE_KEY), pinned)


def _get_title(node: CoreSchema) -> str:
    """Return the title that Pydantic generates for a class, or the type of any other `node`."""
    if (cls := node.get("cls")) is None:
        return str(node["type"])
    config = getattr(cls, "model_config", None) or getattr(cls, "__pydantic_config__", {})
    extra, generate_title = config.get("json_schema_extra"), config.get("model_title_generator")
    title = extra.get("title") if isinstance(extra, dict) else None
    return str(title or config.get("title") or (generate_title(cls) if generate_title else cls.__name__))


def _create_dispatch(choices: dict[str, Any], union: Any) -> Any:
    def get_label(value: Any) -> str:
        label = value.get(_NAME_KEY) if isinstance(value, dict) else None
        return label if isinstance(label, str) else _UNPINNED

    return core_schema.tagged_union_schema({**choices, _UNPINNED: union}, get_label)
