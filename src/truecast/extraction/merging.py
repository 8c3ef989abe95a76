"""Merging a retry into the previous value.

- Only a path that had an issue can change. A cross-field rule allows changes anywhere in its object.
- A change that `acceptance.py` rejects is not merged, so the first value and its issue remain.
- A dropped list item or map entry is a `drift` error, unless verification found it unsupported.
- Every merged change is recorded.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from truecast.core.errors import Issue, IssueCode, ReplyError
from truecast.core.json_value import JsonValue, Path, dump_json, format_path
from truecast.core.results import Repair
from truecast.core.validation_context import ValidationContext
from truecast.extraction.acceptance import Change, ChangeVerifier
from truecast.extraction.claim_index import ClaimIndex, get_converted_spans
from truecast.extraction.item_matching import is_unrelated_record, match_items
from truecast.extraction.paths import ABSENT, get_or_absent, set_at_path
from truecast.extraction.request_schema import ResolvedNodes
from truecast.schema.extensions import MONEY

# The paths that a correction may change, with the code of their issue. No path is a prefix of another.
type CorrectionTargets = dict[Path, IssueCode]

# Issues whose correction may remove a value. The acceptance rule then decides whether data is lost.
_REMOVAL_CODES: set[IssueCode] = {"type", "choice", "ambiguous", "sensitive", "ungrounded", "unknown_key"}


@dataclass
class CorrectionMerger:
    nodes: ResolvedNodes
    data: JsonValue
    validation_context: ValidationContext
    # The issues that the model was told of.
    issues: Sequence[Issue] = ()
    # Whether the source has an image or a PDF.
    has_media: bool = False
    # Whether `data` is the start of a truncated reply, so that what follows it is no change.
    is_partial: bool = False
    changes: list[Repair] = field(default_factory=list, init=False)
    # Whether a change was rejected because the source does not support it.
    has_unsupported_change: bool = field(default=False, init=False)
    # Whether such a change satisfies the schema, which suggests that it was written only to pass.
    has_fabricated_value: bool = field(default=False, init=False)

    def __post_init__(self) -> None:
        self._original = self.data
        # The result of `match_items` for each list path.
        self._item_matches: dict[Path, dict[int, int]] = {}
        # Every pass proposes the same changes in the same order, so an index identifies a change.
        self._proposed: list[Change] = []
        self._rejected_indexes: set[int] = set()
        self._removed_items: set[Path] = set()

    def merge_targets(self, corrected: JsonValue, targets: CorrectionTargets) -> None:
        """Copy `targets` from `corrected`, an entire value, into `data`. Raise `ReplyError` on drift."""
        # A change may rest on another, as a total does on its lines, so a rejection needs another pass.
        while True:
            self.data, self.changes, self._proposed = self._original, [], []
            for path, code in targets.items():
                self._merge_target(corrected, path, code, targets)
            if not (rejected_indexes := self._find_rejected_changes()):
                break
            self._rejected_indexes |= rejected_indexes
            self.has_unsupported_change = True
            self.has_fabricated_value |= any(
                self._satisfies_schema(self._proposed[index]) for index in rejected_indexes
            )
        self._record_converted_spans()
        for path in sorted(self._removed_items, key=_get_sort_key, reverse=True):
            self._record_change(path, get_or_absent(self.data, path), ABSENT)
            self.data = set_at_path(self.data, path, ABSENT)

    @cached_property
    def _original_claims(self) -> ClaimIndex:
        return ClaimIndex(self.nodes.get_declared_node(()), self._original, self.validation_context)

    def _find_rejected_changes(self) -> set[int]:
        changes = {
            index: change
            for index, change in enumerate(self._proposed)
            if index not in self._rejected_indexes
        }
        if not changes:
            return set()
        context = self.validation_context
        merged_claims = ClaimIndex(self.nodes.get_declared_node(()), self.data, context)
        verifier = ChangeVerifier(
            self.nodes,
            self._original_claims,
            merged_claims,
            list(changes.values()),
            context,
            self.issues,
            self.has_media,
        )
        return {index for index, change in changes.items() if not verifier.is_accepted(change)}

    def _record_converted_spans(self) -> None:
        """Keep the evidence of `Texas` for `TX`, which verification cannot find in the source."""
        for index, change in enumerate(self._proposed):
            if index in self._rejected_indexes or change.old_path is None or not isinstance(change.new, str):
                continue
            old = self._original_claims.claims.get(change.old_path)
            if change.code != "ungrounded" and old and (span := self._original_claims.get_span(old)):
                get_converted_spans(self.validation_context)[change.new_path, change.new] = span

    def _satisfies_schema(self, change: Change) -> bool:
        node = self.nodes.get_declared_node(change.old_path or change.new_path)
        return change.new is ABSENT or node is None or node.is_valid(change.new)

    def _merge_target(
        self, corrected: JsonValue, path: Path, code: IssueCode, targets: CorrectionTargets
    ) -> None:
        if (corrected_path := self._translate_path(corrected, path, targets)) is None:
            return
        old_parent = get_or_absent(self._original, path[:-1])
        new_parent = get_or_absent(corrected, corrected_path[:-1])
        if path and type(old_parent) is not type(new_parent):
            return
        updates = {path: get_or_absent(corrected, corrected_path)}
        if code == "ungrounded" and updates[path] is None and path and isinstance(old_parent, list):
            node = self.nodes.get_declared_node(path)
            if node and "null" not in node.json_kinds:
                self._removed_items.add(path)
                return
        is_key_removed = updates[path] is ABSENT and isinstance(old_parent, dict) and path[-1] in old_parent
        if is_key_removed and (added_keys := [key for key in new_parent if key not in old_parent]):
            # The key was wrong, and its value has moved to another key.
            field_names = get_field_names(self.nodes, path[:-1])
            if not (keys := [key for key in added_keys if not field_names or key in field_names]):
                return
            updates |= {(*path[:-1], key): new_parent[key] for key in keys}
            code = "unknown_key"
        for update_path, new in updates.items():
            old = get_or_absent(self._original, update_path)
            if old is not new and not any(change.new_path == update_path for change in self._proposed):
                merged = self._merge_value(old, new, update_path, update_path, code)
                if merged is not old:
                    self.data = set_at_path(self.data, update_path, merged)

    def _translate_path(self, corrected: JsonValue, path: Path, targets: CorrectionTargets) -> Path | None:
        """Return the path in `corrected` for `path`, or None if it is in an item that was rightly removed."""
        corrected_path: Path = ()
        for depth, segment in enumerate(path):
            list_path = path[:depth]
            old, new = get_or_absent(self._original, list_path), get_or_absent(corrected, corrected_path)
            if isinstance(segment, int) and isinstance(new, list) and segment < len(old):
                if list_path not in self._item_matches:
                    self._item_matches[list_path] = match_items(old, new)
                matches, item_path = self._item_matches[list_path], (*list_path, segment)
                if segment not in matches:
                    # An unmatched item of `new` may be the correction of this one.
                    if len(matches) < len(new) or not self._is_unsupported_item(item_path, targets):
                        raise _create_drift_error(item_path)
                    self._removed_items.add(item_path)
                    return None
                segment = matches[segment]
            corrected_path += (segment,)
        return corrected_path

    def _is_unsupported_item(self, item_path: Path, targets: CorrectionTargets) -> bool:
        """Return whether verification rejected the item itself, and not just a detail of a stated record."""
        if targets.get(item_path) == "ungrounded":
            return True
        index = self._original_claims
        claims = index.get_claims(item_path)
        unsupported_count = sum(targets.get(claim.path) == "ungrounded" for claim in claims)
        stated = [claim for claim in claims if claim.policy != "inferred" and index.has_own_span(claim)]
        return unsupported_count >= max(1, len(stated)) and not any(
            isinstance(claim.value, str) and claim.path not in targets for claim in stated
        )

    def _merge_value(
        self, old: JsonValue, new: JsonValue, old_path: Path, new_path: Path, code: IssueCode | None
    ) -> JsonValue:
        """Return the merged value. `code` is that of the issue at `old_path`, or None below a target."""
        if type(old) is type(new) and old == new and not isinstance(old, dict | list):
            return old
        if isinstance(old, dict) and isinstance(new, dict):
            node = self.nodes.get_node(old_path)
            if not (node and MONEY in node.json_schema):
                return self._merge_objects(old, new, old_path, new_path)
            if old == new:
                return old
        if isinstance(old, list) and isinstance(new, list):
            return self._merge_lists(old, new, old_path, new_path)
        if code not in _REMOVAL_CODES and _contains_list_items(old):
            raise _create_drift_error(old_path)
        is_map_entry = new is ABSENT and not get_field_names(self.nodes, old_path[:-1])
        if is_map_entry and code not in ("unknown_key", "ungrounded"):
            raise _create_drift_error(old_path)
        return self._propose_change(Change(None if old is ABSENT else old_path, new_path, old, new, code))

    def _propose_change(self, change: Change) -> JsonValue:
        """Return the new value, or the old one if an earlier pass rejected `change`."""
        if self.is_partial and change.old is ABSENT:
            return change.new
        self._proposed.append(change)
        if len(self._proposed) - 1 in self._rejected_indexes:
            return change.old
        self._record_change(change.new_path, change.old, change.new)
        return change.new

    def _record_change(self, path: Path, old: JsonValue, new: JsonValue) -> None:
        self.changes.append(Repair("changed", path, f"{_format_value(old)} to {_format_value(new)}"))

    def _merge_objects(
        self, old: dict[str, JsonValue], new: dict[str, JsonValue], old_path: Path, new_path: Path
    ) -> JsonValue:
        # A value that moves to a new key is not dropped.
        added_values = {dump_json(value) for key, value in new.items() if key not in old}
        field_names = get_field_names(self.nodes, old_path) if old.keys() - new.keys() else []
        members = {}
        for key in old | new:
            is_wrong_key = key not in new and (
                dump_json(old[key]) in added_values or (bool(field_names) and key not in field_names)
            )
            members[key] = self._merge_value(
                old.get(key, ABSENT),
                new.get(key, ABSENT),
                (*old_path, key),
                (*new_path, key),
                "unknown_key" if is_wrong_key else None,
            )
        return {key: value for key, value in members.items() if value is not ABSENT}

    def _merge_lists(
        self, old: list[JsonValue], new: list[JsonValue], old_path: Path, new_path: Path
    ) -> JsonValue:
        matches = match_items(old, new)
        for index, item in enumerate(old):
            if index not in matches or is_unrelated_record(item, new[matches[index]]):
                raise _create_drift_error((*old_path, index))
        if list(matches.values()) != sorted(matches.values()):
            self.changes.append(Repair("changed", new_path, "items reordered"))
        old_indexes = {new_index: old_index for old_index, new_index in matches.items()}
        items: list[JsonValue] = []
        for index, item in enumerate(new):
            item_path = (*new_path, len(items))
            if (old_index := old_indexes.get(index)) is None:
                merged = self._propose_change(Change(None, item_path, ABSENT, item, None))
            else:
                merged = self._merge_value(old[old_index], item, (*old_path, old_index), item_path, None)
            if merged is not ABSENT:
                items.append(merged)
        return items


def get_field_names(nodes: ResolvedNodes, path: Path) -> list[str]:
    """Return the declared fields of the object at `path`. A map has none."""
    node = nodes.get_node(path)
    return list(node.properties) if node else []


def _get_sort_key(path: Path) -> list[tuple[bool, str | int]]:
    return [(isinstance(segment, int), segment) for segment in path]


def _contains_list_items(value: JsonValue) -> bool:
    if isinstance(value, dict):
        return any(map(_contains_list_items, value.values()))
    return isinstance(value, list) and bool(value)


def _format_value(value: JsonValue) -> str:
    return "absent" if value is ABSENT else dump_json(value)


def _create_drift_error(path: Path) -> ReplyError:
    issue = Issue(path, "is in the first reply but missing from the retry")
    return ReplyError("drift", f"the model dropped {format_path(path)} in a retry", [issue])
