"""The search for brackets and reasoning tags between values. Complete replies and streams share it."""

import re
from typing import Literal

from truecast.syntax import reasoning

type MarkerKind = Literal[
    "opener",
    "escaped_opener",  # As in `{\"qty\": 2}`.
    "closer",
    "placeholder",  # Brackets of a template, a footnote or a checkbox.
    "reasoning",  # A complete block, including both tags.
    "reasoning_start",  # A start tag that the rest of the text does not close.
    "reasoning_end",  # An end tag whose start tag was part of the prompt.
]
# The kind, the start offset and the end offset.
type Marker = tuple[MarkerKind, int, int]

_search_marker = re.compile(
    rf"""(?=[<◁`a{{}}\[\]｛｝［］]) (?!<[^\w/|!])
    (?: (?P<reasoning_start>{reasoning.START_TAG}) | (?P<reasoning_end>{reasoning.END_TAG})
    | (?P<placeholder> \$?\{{\{{?+[\w .\-]*\w[ ]?\}}\}}? | \[[\#^/][^\[\]\n"]{{0,80}}\] | \[[ xX]\](?=[ ]\w)
        | <!\[CDATA\[ )
    | (?P<escaped_opener> (?:[{{\[](?:\\++[nrt]|[ ])*+){{1,4}}+\\++" )
    | (?P<opener> [{{\[｛［] ) | (?P<closer> [}}\]｝］] ) )""",
    re.X,
).search


def find_marker(text: str, pos: int, open_tag: str | None = None) -> Marker | None:
    """Return the first marker from `pos` on. Brackets inside a reasoning block are never returned.

    A stream resumes inside a block by passing its start tag as `open_tag`; any end tag closes "".
    """
    start = pos
    if open_tag is None:
        if not (match := _search_marker(text, pos)):
            return None
        start, pos = match.span()
        if match.lastgroup != "reasoning_start":
            return match.lastgroup, start, pos  # type: ignore[return-value]
        open_tag = match[0]
    end_tag = reasoning.find_end_tag(text, pos, open_tag)
    return ("reasoning", start, end_tag.end()) if end_tag else ("reasoning_start", start, pos)
