"""Traverses and copies Pydantic core schemas."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from truecast.schema.generation import get_alias_paths, is_pydantic_function

type CoreSchema = dict[str, Any]

CLASS_TYPES = ("model", "dataclass", "typed-dict")
FIELD_LIST_TYPES = ("model-fields", "dataclass-args", "typed-dict")
# The keys of the child nodes that validate JSON. `fields` and a tagged union's `choices` hold dicts of them.
_CHILD_KEYS = (
    "schema",
    "items_schema",
    "keys_schema",
    "values_schema",
    "extras_schema",
    "arguments_schema",
    "json_schema",
    "lax_schema",
    "strict_schema",
    "steps",
    "fields",
    "choices",
    "definitions",
)


class CoreSchemaIndex:
    def __init__(self, root: CoreSchema) -> None:
        self._by_reference = {child["ref"]: child for child in root.get("definitions", ())}

    def resolve_reference(self, node: CoreSchema) -> CoreSchema:
        definition: CoreSchema = self._by_reference.get(node.get("schema_ref"), node)
        return definition

    def find_reachable(
        self, starts: Iterable[CoreSchema], should_follow: Callable[[str], bool] = bool
    ) -> list[CoreSchema]:
        """Return `starts` and every node that is reachable from them, each once."""
        visited: dict[int, CoreSchema] = {}
        pending = list(starts)
        while pending:
            if id(node := pending.pop()) not in visited:
                visited[id(node)] = node
                pending += (
                    child
                    for key in _CHILD_KEYS
                    if key in node and should_follow(key)
                    for child in iter_core_schemas(node[key])
                )
                if node.get("schema_ref") in self._by_reference:
                    pending.append(self._by_reference[node["schema_ref"]])
        return list(visited.values())

    def find_reachable_ids(self, starts: Iterable[CoreSchema]) -> set[int]:
        return set(map(id, self.find_reachable(starts)))


def _is_core_schema(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str)


def iter_core_schemas(value: Any) -> Iterator[CoreSchema]:
    if _is_core_schema(value):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for child in value.values() if isinstance(value, dict) else value:
            yield from iter_core_schemas(child)


def copy_core_schema(value: Any) -> Any:
    if _is_core_schema(value):
        return value | {key: copy_core_schema(value[key]) for key in _CHILD_KEYS if key in value}
    if isinstance(value, dict):
        return {key: copy_core_schema(child) for key, child in value.items()}
    return type(value)(map(copy_core_schema, value)) if isinstance(value, (list, tuple)) else value


def has_user_validator(node: CoreSchema) -> bool:
    if node["type"] in ("function-before", "function-wrap"):
        return not is_pydantic_function(node)
    if node["type"] in FIELD_LIST_TYPES:
        return any(
            len(path) > 1 for field in iter_core_schemas(node["fields"]) for path in get_alias_paths(field)
        )
    return bool(node.get("custom_init"))


def iter_named_fields(node: CoreSchema) -> Iterable[tuple[str, CoreSchema]]:
    """Return the name and the schema of each field of `node`, which has one of `FIELD_LIST_TYPES`."""
    fields = node["fields"]
    return fields.items() if isinstance(fields, dict) else [(field["name"], field) for field in fields]


def replace_node(node: CoreSchema, wrap: Callable[[Any], Any]) -> None:
    """Replace `node` in place with `wrap(original)`. References to `node` then reach the replacement."""
    node.update(wrap({key: node.pop(key) for key in list(node) if key != "ref"}))
