"""The tree that a scanner builds, and the repairs that it records."""

from typing import Any

from truecast.core.json_value import JsonValue, Path
from truecast.core.results import RepairKind
from truecast.syntax.grammar import MAX_REPAIR_RECORDS, JsonSyntaxError


class TreeBuilder:
    """A container is added to its parent when it opens, so `tree` is always the value so far."""

    def __init__(self, max_depth: int) -> None:
        self.tree: JsonValue = None
        self.repairs: list[tuple[RepairKind, Path]] = []
        # The path of the first `...` that replaces data.
        self.omission_path: Path | None = None
        self.omission_offset = 0
        # The text of each comment, keyed by its offset.
        self.comments: dict[int, str] = {}
        # The path of the first string in which a backslash has two plausible meanings.
        self.ambiguous_escape_path: Path | None = None
        # The offset up to which the text has been scanned.
        self.pos = 0
        # Each open container with its closer, outermost first.
        self.stack: list[tuple[Any, str]] = []
        self._max_depth = max_depth
        self._path: list[str | int] = []
        self._repair_counts: dict[str, int] = {}
        self._duplicates: list[tuple[Path, dict[str, JsonValue], JsonValue]] = []

    def get_current_path(self) -> Path:
        """Return the path of the open object, or of the next item of the open list."""
        container = self.stack[-1][0]
        return (*self._path, len(container)) if type(container) is list else tuple(self._path)

    def find_conflicting_key(self) -> Path | None:
        """Return the path of a duplicate key whose values differ."""
        for path, parent, earlier_value in self._duplicates:
            if not is_json_equal(earlier_value, parent.get(str(path[-1]))):
                return path
        return None

    def _record_repair(self, kind: RepairKind, *step: str | int) -> None:
        count = self._repair_counts.get(kind, 0)
        if count < MAX_REPAIR_RECORDS.get(kind, 1):
            self._repair_counts[kind] = count + 1
            self.repairs.append((kind, (*self._path, *step)))

    def _record_omission(self) -> None:
        if self.omission_path is None:
            self.omission_path, self.omission_offset = self.get_current_path(), self.pos

    def _add_value(self, step: str | int, value: JsonValue) -> None:
        container = self.stack[-1][0]
        if type(container) is list:
            container.append(value)
            return
        if step in container:
            self._record_repair("duplicate_key", step)
            self._duplicates.append(((*self._path, step), container, container[step]))
        container[step] = value

    def _open_container(self, step: str | int, closer: str, offset: int) -> tuple[Any, str]:
        if len(self.stack) >= self._max_depth:
            raise JsonSyntaxError(
                "too_large", f"the value is nested deeper than the limit of {self._max_depth}", offset
            )
        frame: tuple[Any, str] = {} if closer[0] == "}" else [], closer
        if self.stack:
            self._add_value(step, frame[0])
            self._path.append(step)
        else:
            self.tree = frame[0]
        self.stack.append(frame)
        return frame

    def _close_container(self, end: int) -> None:
        self.stack.pop()
        del self._path[-1:]


def is_json_equal(first: JsonValue, second: JsonValue) -> bool:
    """Compare like `==`, but distinguish `true` from `1`."""
    if first != second:
        return False
    if isinstance(first, dict):
        return all(is_json_equal(value, second[key]) for key, value in first.items())
    if isinstance(first, list):
        return all(map(is_json_equal, first, second, strict=True))
    return isinstance(first, bool) == isinstance(second, bool)
