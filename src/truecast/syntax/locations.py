"""Locates errors in the text of a reply. This runs only on the error path."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from truecast.core.errors import Issue, Location
from truecast.core.json_value import Path
from truecast.redaction import redact
from truecast.syntax.grammar import OPENERS, JsonSyntaxError
from truecast.syntax.scanner import Scanner

_MAX_LOCATED_ISSUES = 10
_EXCERPT_RADIUS = 40
# Extra text is redacted so that a number which crosses the edge of an excerpt is still masked.
_REDACTION_MARGIN = 64
# Token-by-token scanning is slow, so a value beyond this offset is located at its nearest scanned ancestor.
_MAX_SCAN_LENGTH = 100_000


def get_location(text: str, offset: int) -> Location:
    offset = min(offset, len(text.rstrip()))
    line_start = text.rfind("\n", 0, offset) + 1
    start = max(line_start, offset - _EXCERPT_RADIUS)
    margin = min(start, _REDACTION_MARGIN)
    excerpt = redact(text[start - margin : offset + _EXCERPT_RADIUS + _REDACTION_MARGIN])[
        margin : margin + offset - start + _EXCERPT_RADIUS
    ]
    excerpt = "".join(char if char.isprintable() else " " for char in excerpt.partition("\n")[0])
    return Location(text.count("\n", 0, offset) + 1, offset - line_start + 1, excerpt, offset - start)


def add_locations(issues: list[Issue], text: str, start: int, max_depth: int) -> list[Issue]:
    """Return `issues`, the first few with their location in the value that opens at `start`."""
    first, rest = issues[:_MAX_LOCATED_ISSUES], issues[_MAX_LOCATED_ISSUES:]
    starts = _find_value_offsets(text, start, [issue.path for issue in first], max_depth)
    return [
        replace(issue, place=get_location(text, offset)) for issue, offset in zip(first, starts, strict=True)
    ] + rest


def _find_value_offsets(text: str, start: int, paths: Iterable[Path], max_depth: int) -> list[int]:
    """Return the offset of each path, or of its nearest ancestor, in the value that opens at `start`."""
    scanner = _OffsetScanner(max_depth)
    if text.startswith(OPENERS, start):
        with suppress(JsonSyntaxError):
            scanner.scan_text(text[: start + _MAX_SCAN_LENGTH], start)

    def get_offset(path: Path) -> int:
        prefixes = (_normalize_path(path[:length]) for length in range(len(path), 0, -1))
        return next((scanner.starts[prefix] for prefix in prefixes if prefix in scanner.starts), start)

    return [get_offset(path) for path in paths]


def _normalize_path(path: Iterable[str | int]) -> Path:
    """Paths use the schema's keys, which may differ from the reply's in case and punctuation."""
    return tuple("".join(filter(str.isalnum, str(step))).casefold() for step in path)


class _OffsetScanner(Scanner):
    def __init__(self, max_depth: int) -> None:
        super().__init__(max_depth)
        self.starts: dict[Path, int] = {}

    def _scan_regular_members(self, text: str) -> None:
        """Do nothing, so that every value passes through `_read_value`."""

    def _read_value(self, text: str, pos: int, step: str | int, *, has_bare_key: bool = False) -> None:
        if 0 < len(self.stack) < 12:
            path = _normalize_path((*self._path, step))
            self.starts[path] = pos
            self.starts.setdefault(path[1:], pos)  # Its path without a wrapper object.
        super()._read_value(text, pos, step, has_bare_key=has_bare_key)
