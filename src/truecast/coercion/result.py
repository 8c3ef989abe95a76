"""The outcome of coercing one value."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from truecast.core.errors import MAX_ISSUES, Issue, IssueCode, ReplyError
from truecast.core.json_value import JsonValue, Path, dump_json
from truecast.core.results import Repair, RepairKind
from truecast.schema.graph import SchemaNode

if TYPE_CHECKING:
    from truecast.schema.traversal import NodeResolver


@dataclass
class CoercionResult:
    """A value converted as far as lossless repairs allow, with those repairs and the remaining issues.

    Repairs and issues are recorded as tuples, because most union trials are discarded. Read `repairs` and
    `issues`, which are redacted and cached, only after coercion has finished.
    """

    data: JsonValue = None
    repair_records: list[tuple[Path, RepairKind, str]] = field(default_factory=list)
    issue_records: list[tuple[Path, str, IssueCode]] = field(default_factory=list)
    # Invalidates the whole reply: a field with two values, or a truncated JSON-encoded string.
    error: ReplyError | None = None
    # The union branches that were selected by conversion. An exact match is resolved on demand.
    branch_records: list[tuple[Path, SchemaNode]] = field(default_factory=list)
    # The branches among them that the validator must use, because it could select another.
    pin_records: list[tuple[Path, SchemaNode]] = field(default_factory=list)
    # Whether the value is an attempt at this schema at all, even an invalid one.
    is_related: bool = True
    # The JSON text to validate, if it is already known.
    json_text: str | None = None
    root_node: SchemaNode | None = field(default=None, repr=False)

    @cached_property
    def repairs(self) -> list[Repair]:
        return [Repair(kind, path, detail) for path, kind, detail in self.repair_records]

    @cached_property
    def issues(self) -> list[Issue]:
        return [Issue(*record) for record in self.issue_records[:MAX_ISSUES]]

    @property
    def is_valid(self) -> bool:
        """Whether coercion found no issue. The validator has not run yet."""
        return not (self.issue_records or self.error)

    @property
    def dropped_key_count(self) -> int:
        return [kind for _, kind, _ in self.repair_records].count("unknown_key")

    def get_node(self, path: Path) -> SchemaNode | None:
        """Return the selected non-union node at `path`, or the declared node if `data` has no value there.

        None means that the schema forbids `path`.
        """
        return self._resolver.get_node(path)

    def get_declared_node(self, path: Path) -> SchemaNode | None:
        """Like `get_node`, but a union at `path` itself is returned with all of its options."""
        return self._resolver.get_declared_node(path)

    def iter_nodes(self) -> Iterator[tuple[Path, SchemaNode, JsonValue]]:
        """Yield each path of `data` with its selected node and value, parents first and in written order."""
        return self._resolver.iter_nodes()

    @cached_property
    def _resolver(self) -> NodeResolver:
        from truecast.schema.traversal import NodeResolver

        if self.root_node is None:
            raise ValueError("root_node is None: only a result of CompiledSchema.coerce has schema nodes")
        return NodeResolver(self.root_node, self.data, dict(self.branch_records))

    def add_repair(self, path: Path, kind: RepairKind, detail: str = "") -> None:
        self.repair_records.append((path, kind, detail))

    def add_issue(self, path: Path, message: str, code: IssueCode = "type") -> None:
        self.issue_records.append((path, message, code))

    def add_conflict(self, path: Path, first_key: str, second_key: str) -> None:
        """Record that two keys give different values for the field at `path`."""
        message = f"has one value as {dump_json(first_key)} and another as {dump_json(second_key)}"
        issue = Issue(path, message, "ambiguous")
        self.error = self.error or ReplyError("ambiguous", "a field has two values", [issue])

    def merge_trial(self, trial: CoercionResult, path: Path) -> JsonValue:
        """Adopt `trial` and return its data. It may have been memoized for another path of the same depth."""
        depth = len(path)
        self.repair_records += [
            (path + old[depth:], kind, detail) for old, kind, detail in trial.repair_records
        ]
        self.issue_records += [
            (path + old[depth:], message, code) for old, message, code in trial.issue_records
        ]
        self.branch_records += [(path + old[depth:], branch) for old, branch in trial.branch_records]
        if trial.pin_records:
            self.pin_records += [(path + old[depth:], branch) for old, branch in trial.pin_records]
        self.error = self.error or trial.error
        return trial.data
