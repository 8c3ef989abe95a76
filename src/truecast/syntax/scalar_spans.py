"""The offsets of the scalars in well-formed JSON text."""

import json
import re

from truecast.core.json_value import Path

_find_tokens = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[-+.\w]++|[{}\[\],]').finditer


def find_scalar_spans(text: str) -> dict[Path, tuple[int, int]]:
    """The span of each scalar and empty list in the first JSON value of `text`, by path."""
    spans: dict[Path, tuple[int, int]] = {}
    path: list[str | int] = []
    opener = re.search(r"[{\[]", text)
    previous_start = 0
    for token in _find_tokens(text, opener.start()) if opener else ():
        if token[0] in "{[":
            path.append("" if token[0] == "{" else 0)
        elif token[0] in "}]":
            path.pop()
            if text[previous_start] == "[":
                spans[tuple(path)] = previous_start, token.end()
            if not path:
                break
        elif token[0] == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
        elif token[2]:
            path[-1] = json.loads(token[1], strict=False) if "\\" in token[1] else token[1][1:-1]
        else:
            spans[tuple(path)] = token.span()
        previous_start = token.start()
    return spans
