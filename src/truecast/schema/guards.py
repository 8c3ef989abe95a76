"""Guards that detect a reply which a gateway, an SDK or the model closed early."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from truecast.core.errors import Issue, ReplyError, SchemaError
from truecast.core.json_value import JsonValue, MissingValue, NumberLiteral, Path, format_path
from truecast.schema.extensions import COUNT_OF, END
from truecast.schema.graph import SchemaNode
from truecast.schema.keywords import iter_subschemas, normalize_key


@dataclass(frozen=True)
class Guards:
    """Fields that are added to the sent schema, checked in the reply, and removed.

    `end` requests a marker after the last field. None enables it if the provider returns arguments that it
    has already parsed. `counts` requests each list's length before the list.
    """

    end: bool | None = None
    counts: bool = False


def parse_count(declared: JsonValue) -> int | None:
    text = declared.text if isinstance(declared, NumberLiteral) else str(declared)
    digits = text.strip().removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) < 19 else None


def matches_count(declared: JsonValue, value: JsonValue) -> bool:
    count = parse_count(declared)
    if isinstance(value, list):
        return count == len(value)
    # A value that is not a list is either a single item or another branch of a union.
    return count == 0 or (count == 1 and value not in (None, "", MissingValue()))


def create_count_error(path: Path, declared: JsonValue, value: JsonValue) -> ReplyError:
    count, items = parse_count(declared), value if isinstance(value, list) else []
    message = (
        "its count is missing" if count is None else f"{count} items were declared and {len(items)} written"
    )
    issue = Issue(path, message, "length")
    return ReplyError("truncated", f"the list at {format_path(path)} may be incomplete", [issue], items=items)


def create_end_marker_error(key: str) -> ReplyError:
    return ReplyError(
        "truncated", f"the end marker `{key}` is missing or wrong, so the reply may be incomplete"
    )


def has_guard_fields(root: SchemaNode) -> bool:
    """Whether the schema has a `CountOf` or `EndMarker` field. Raises SchemaError for an invalid one."""
    schemas = list(iter_subschemas(root.graph.root))
    if not any(schema.get(END) or schema.get(COUNT_OF) for schema in schemas):
        return False
    for schema in schemas:
        for option in root.graph.get_node(schema).options if "properties" in schema else ():
            _find_guard_fields(option)
    return True


def find_guard_error(nodes: Iterable[tuple[Path, SchemaNode, JsonValue]]) -> ReplyError | None:
    """Check the user's guard fields in `nodes`, the output of `iter_nodes`. Count errors come first."""
    end_error = None
    for path, node, value in nodes:
        for guard_key, list_key in _find_guard_fields(node) if isinstance(value, dict) else ():
            guard_value = _get_field_value(node, value, guard_key)
            if list_key is None:
                if guard_value is not True:
                    end_error = end_error or create_end_marker_error(format_path((*path, guard_key)))
            elif not matches_count(guard_value, items := _get_field_value(node, value, list_key)):
                return create_count_error((*path, list_key), guard_value, items)
    return end_error


def _get_field_value(node: SchemaNode, members: dict[str, JsonValue], key: str) -> JsonValue:
    return next((members[name] for name in (key, *node.get_aliases(key)) if name in members), None)


@lru_cache(maxsize=1024)
def _find_guard_fields(node: SchemaNode) -> list[tuple[str, str | None]]:
    """Return each guard key of `node`, with the key of the list that it counts or None for an end marker."""
    guards: dict[str, str | None] = {}
    for key in node.properties:
        for option in node.fields[key].options:
            if option.json_schema.get(END):
                guards[key] = None
            elif list_name := option.json_schema.get(COUNT_OF):
                guards[key] = _find_list_key(node, key, list_name)
    return list(guards.items())


def _find_list_key(node: SchemaNode, count_key: str, list_name: str) -> str:
    if list_name in node.properties:
        return list_name
    for key in node.properties:  # The list may have an alias, such as its name in camel case.
        if normalize_key(key) == normalize_key(list_name):
            return key
    raise SchemaError(f"`{count_key}` counts `{list_name}`, but no sibling field has that name or alias")
