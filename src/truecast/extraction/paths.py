"""Reading, replacing and parsing paths in a JSON value. No function mutates its input."""

import re
from collections.abc import Collection
from typing import Any

from truecast.core.json_value import JsonValue, Path, get_at_path
from truecast.schema.keywords import normalize_key

# The sentinel for a path that does not exist.
ABSENT: Any = object()


def get_or_absent(data: JsonValue, path: Path) -> JsonValue:
    return get_at_path(data, path, ABSENT)


def set_at_path(data: JsonValue, path: Path, value: JsonValue) -> JsonValue:
    """Return `data` with `value` at `path`. `ABSENT` deletes; an index equal to the length appends."""
    if not path:
        return value
    segment = path[0]
    child = set_at_path(get_or_absent(data, (segment,)), path[1:], value)
    if isinstance(segment, int) and isinstance(data, list):
        return [*data[:segment], *([] if child is ABSENT else [child]), *data[segment + 1 :]]
    members = {**data, segment: child} if isinstance(data, dict) else {segment: child}
    if child is ABSENT:
        del members[segment]
    return members


def find_field_name(field_names: Collection[str], name: str) -> str | None:
    """Return the only one of `field_names` that equals `name`, ignoring case and separators."""
    if name in field_names:
        return name
    matches = [field_name for field_name in field_names if normalize_key(field_name) == normalize_key(name)]
    return matches[0] if len(matches) == 1 else None


def format_path_key(path: Path) -> str:
    """Format `path` as a property name that every provider allows: `lines.57.date`."""
    return ".".join(map(str, path))


def parse_path(key: str, data: JsonValue) -> Path | None:
    """Return the path in `data` for a `key` like `lines.57.date`, `$.lines[57].date` or `/lines/57/date`."""
    is_literal_key = get_or_absent(data, (key,)) is not ABSENT
    path: Path = ()
    for segment in [key] if is_literal_key else re.findall(r"[^./\[\]]+", key.removeprefix("$")):
        parent = get_or_absent(data, path)
        is_index = segment.isdecimal() and len(segment) < 10
        if isinstance(parent, list) and is_index and int(segment) <= len(parent):
            path += (int(segment),)
        elif isinstance(parent, dict):
            path += (segment,)
        else:
            return None
    return path or None
