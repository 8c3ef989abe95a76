"""Rejects card and resident-registration numbers in a value."""

import re
from collections.abc import Iterator
from typing import Any

from truecast.core.errors import Issue, sanitize_value
from truecast.core.json_value import JsonValue, Path, dump_json, get_last_key, iter_paths
from truecast.redaction import find_sensitive


def find_sensitive_issues(value: JsonValue, path: Path) -> Iterator[Issue]:
    """One issue for each key or scalar at or below `path` that contains a sensitive number."""
    for inner_path, inner in iter_paths(value, path):
        label = get_last_key(inner_path)
        if isinstance(inner, dict):
            for key in inner:
                if kind := find_sensitive(key, label):
                    yield Issue((*inner_path, key), f"the key contains a {kind}; omit it", "sensitive")
        elif not isinstance(inner, list):
            # A decimal point is not a group separator: 900101.1234567 is not a registration number.
            text = inner if isinstance(inner, str) else dump_json(inner).partition(".")[0]
            if kind := find_sensitive(text, label):
                yield Issue(inner_path, f"contains a {kind}; omit it", "sensitive")


def mask_preview(value: JsonValue, is_open: bool) -> JsonValue:
    """A redacted copy of a streamed value. Final digits are withheld: they may begin a card number."""
    masked = parent = sanitize_value(value)
    while is_open and isinstance(parent, (dict, list)) and parent:
        last: Any = next(reversed(parent)) if isinstance(parent, dict) else -1
        if isinstance(text := parent[last], str):
            withheld = re.match(r"(?:[\W_]{0,4}\d)*", text[::-1])
            parent[last] = text[: len(text) - (withheld.end() if withheld else 0)]
        parent = parent[last]
    return masked
