"""Union branch selection: the one ranking that every stage uses.

Each branch gets a `BranchDistance`, and the smallest wins. `measure_issues` derives it from the issues that
coercion or a validator reported. `BranchSelector` derives it from the structure of a value that is not
being converted.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple, Protocol, Self

from truecast.core.errors import IssueCode
from truecast.core.json_value import JsonValue, Path

# Bounds on the structural comparison: nesting levels, and undeclared keys or items per container.
_MAX_DEPTH = 6
_MAX_SAMPLED_ITEMS = 16


class BranchDistance(NamedTuple):
    """How badly a value matches a branch. Fields are in order of significance.

    Unknown keys outrank other issues, because the branch that does not know a key would lose its data.
    """

    is_wrong_type: bool = False
    wrong_tag_count: int = 0
    unknown_key_count: int = 0
    issue_count: int = 0
    repair_count: int = 0


EXACT_MATCH = BranchDistance()
_WRONG_TYPE = BranchDistance(is_wrong_type=True, issue_count=1)
_WRONG_CHOICE = BranchDistance(is_wrong_type=True, wrong_tag_count=1, issue_count=1)
_UNKNOWN_KEY = BranchDistance(unknown_key_count=1, issue_count=1)


def measure_issues(
    issues: Sequence[tuple[Path, str, IssueCode]],
    path: Path,
    dropped_key_count: int = 0,
    repair_count: int = 0,
) -> BranchDistance:
    """Return the distance of a branch that reported `issues` for the value at `path`."""
    is_wrong_type, wrong_tag_count, unknown_key_count = False, 0, dropped_key_count
    for issue_path, _, code in issues:
        depth = len(issue_path) - len(path)
        is_wrong_type |= code == "type" and depth == 0
        wrong_tag_count += code == "choice" and depth <= 1
        unknown_key_count += code == "unknown_key"
    return BranchDistance(is_wrong_type, wrong_tag_count, unknown_key_count, len(issues), repair_count)


def find_nearest[T](measured: list[tuple[T, BranchDistance]]) -> list[T]:
    """Return the candidates that share the smallest distance, in their original order."""
    smallest = min([distance for _, distance in measured], default=None)
    return [candidate for candidate, distance in measured if distance == smallest]


class Branch(Protocol):
    """What `BranchSelector` reads from a non-union node."""

    @property
    def choices(self) -> list[Any] | None: ...

    @property
    def field_count(self) -> int: ...

    def accepts_type(self, value: JsonValue) -> bool: ...

    def count_mismatched_keys(self, container: JsonValue) -> tuple[int, int]:
        """Return the counts of required keys that are absent, and of undeclared keys that are tolerated."""

    def get_child_options(self, step: str | int) -> Sequence[Self]:
        """Return the branches for the key or index `step`; none if it is not allowed."""


class BranchSelector:
    """Ranks branches by the structure of a value. Results are memoized, so nested unions cost linear time."""

    def __init__(self) -> None:
        # Each entry holds its container, so that the id is not reused.
        self._distances: dict[tuple[Branch, int, int], tuple[BranchDistance, JsonValue]] = {}

    def find_nearest_branches[B: Branch](self, options: Sequence[B], value: JsonValue) -> list[B]:
        """Return the nearest of the `options` that accept the JSON type of `value`."""
        accepting = [option for option in options if option.accepts_type(value)]
        if len(accepting) < 2:
            return accepting
        return find_nearest(
            [(option, self._measure_branch(option, value, _MAX_DEPTH)) for option in accepting]
        )

    def measure_options(
        self, options: Sequence[Branch], value: JsonValue, depth: int = _MAX_DEPTH
    ) -> BranchDistance:
        """Return the distance from `value` to the nearest of `options`."""
        return min((self._measure_branch(option, value, depth) for option in options), default=_UNKNOWN_KEY)

    def _measure_branch(self, branch: Branch, value: JsonValue, depth: int) -> BranchDistance:
        if branch.choices is not None:
            return EXACT_MATCH if value in branch.choices else _WRONG_CHOICE
        if not branch.accepts_type(value):
            return _WRONG_TYPE
        if not depth or not isinstance(value, (dict, list)):
            return EXACT_MATCH
        if (key := (branch, id(value), depth)) not in self._distances:
            self._distances[key] = self._measure_container(branch, value, depth), value
        return self._distances[key][0]

    def _measure_container(self, branch: Branch, container: JsonValue, depth: int) -> BranchDistance:
        issue_count, repair_count = branch.count_mismatched_keys(container)
        wrong_tag_count = unknown_key_count = 0
        steps: Any = container if isinstance(container, dict) else range(len(container))
        for step in islice(steps, branch.field_count + _MAX_SAMPLED_ITEMS):
            options = branch.get_child_options(step)
            child = self.measure_options(options, container[step], depth - 1)
            wrong_tag_count += child.is_wrong_type and any(option.choices for option in options)
            unknown_key_count += child.unknown_key_count
            issue_count += child.issue_count
            repair_count += child.repair_count
        return BranchDistance(False, wrong_tag_count, unknown_key_count, issue_count, repair_count)
