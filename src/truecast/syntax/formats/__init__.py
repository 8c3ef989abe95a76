"""Reply formats other than JSON: tool calls, YAML and Markdown tables.

`markup` lists the tokens and tags of each model family. `search` finds them outside JSON and reasoning, and
`calls` reads each call. `yaml_blocks` and `tables` read the line-based formats. Each reader returns ordinary
candidates, in which a scalar with no declared type is an `UntypedText`. `parsing.formats` types those by the
schema.
"""

from collections.abc import Callable

from truecast.core.json_value import JsonValue
from truecast.syntax.builder import is_json_equal
from truecast.syntax.grammar import JsonSyntaxError

# Whether a key names a field of the schema. Text without a delimiter of its own is data only if one does.
type FieldPredicate = Callable[[str], bool]


class UntypedText(str):
    """A scalar whose type only the schema determines: `no`, `012`, `1.10`."""

    __slots__ = ()


class CellText(UntypedText):
    """A table cell. Its numbers are formatted for a reader, so a point may be a thousands separator."""

    __slots__ = ()


def add_member(members: dict[str, JsonValue], key: str, value: JsonValue, offset: int) -> None:
    """Raises `JsonSyntaxError` if `members` has `key` with another value."""
    if not is_json_equal(members.setdefault(key, value), value):
        raise JsonSyntaxError("ambiguous", "a key is given twice, with different values", offset)
