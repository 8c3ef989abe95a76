"""Map keys whose Python value has several spellings: `1.5` and `1.50` are the same Decimal."""

from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import cache
from ipaddress import IPv6Address
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter, ValidationError

from truecast.schema.graph import SchemaNode

_TYPES_BY_KIND = {
    "number": float,
    "decimal": Decimal,
    "date-time": datetime,
    "time": time,
    "duration": timedelta,
}
# The node kinds for which comparing the text of two keys may miss a duplicate.
MULTI_SPELLING_KEY_KINDS = frozenset({*_TYPES_BY_KIND, "code"})


def get_canonical_map_key(key_node: SchemaNode, key: str) -> object:
    """Return the Python value of `key`, which is equal for all of its spellings."""
    kind_or_format = key_node.json_schema["format"] if key_node.kind == "code" else key_node.kind
    if key_node.has_user_validator or not (adapter := _get_key_adapter(kind_or_format)):
        return key
    try:
        return adapter.validate_python(key)
    except ValidationError:
        return key


@cache
def _get_key_adapter(kind_or_format: str) -> TypeAdapter[Any] | None:
    from pydantic import AnyUrl

    types_by_format = {"uuid": UUID, "uuid4": UUID, "uri": AnyUrl, "ipv6": IPv6Address}
    key_type = (_TYPES_BY_KIND | types_by_format).get(kind_or_format)
    return TypeAdapter(key_type) if key_type else None
