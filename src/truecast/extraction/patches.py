"""Parsing the reply to a correction request into an entire value.

The reply may be the entire value or a patch of the invalid paths. A patch may be nested, keyed by path, or
relative to the record that contains those paths. Omitted fields are unchanged. `merging.py` then decides
which changes are accepted.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue, Path
from truecast.extraction.exchange import ModelExchange
from truecast.extraction.merging import CorrectionTargets, get_field_names
from truecast.extraction.paths import (
    ABSENT,
    find_field_name,
    format_path_key,
    get_or_absent,
    parse_path,
    set_at_path,
)
from truecast.extraction.request_schema import RenderedSchema, ResolvedNodes, ValueSpec
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.rewriting import ENVELOPE_KEY


def parse_correction(
    spec: ValueSpec, previous: Draft, targets: CorrectionTargets, exchange: ModelExchange
) -> Draft:
    """Return `previous` with the reply of `exchange` applied as a patch, or else that reply as a `spec`."""
    untyped = exchange.parse_draft(_get_untyped_pipeline())
    if untyped.declined:
        return untyped
    if untyped.error is None:
        # The untyped pipeline wraps a scalar in a list.
        repairs = [repair for repair in untyped.repairs if repair.kind != "one_item"]
        patch = untyped.data if repairs == untyped.repairs else untyped.data[0]
        data = previous.data
        for path, code in targets.items():
            if code == "unknown_key":
                data = set_at_path(data, path, ABSENT)
        patched = _PatchApplier(spec.resolve_nodes(previous), data, targets).apply_patch(patch)
        if patched is not ABSENT:
            draft = spec.parse_pipeline.create_draft(patched)
            draft.repairs = repairs + draft.repairs
            return draft
    rendered = spec.request_schema.render(exchange.binding.profile, exchange.request.mode)
    if isinstance(rendered, RenderedSchema):
        exchange = replace(exchange, codec=rendered.codec)
    draft = exchange.parse_draft(spec.parse_pipeline)
    if draft.coercion and not draft.coercion.is_related:
        return Draft(error=ReplyError("no_value", "the reply contains no correction"))
    return draft


@cache
def _get_untyped_pipeline() -> ParsePipeline[Any]:
    return ParsePipeline({"type": ["object", "array"]})


@dataclass(frozen=True, slots=True)
class _PatchApplier:
    nodes: ResolvedNodes
    data: JsonValue
    targets: CorrectionTargets

    def apply_patch(self, patch: JsonValue) -> JsonValue:
        """Return `data` with `patch` applied at the outermost matching path, or `ABSENT` if none matches."""
        first_target = next(iter(self.targets))
        for path in (first_target[:depth] for depth in range(len(first_target) + 1)):
            if len(self._get_relative_targets(path)) == len(self.targets) and self._matches_path(path, patch):
                return set_at_path(self.data, path, self._apply_at_path(path, patch))
        if isinstance(patch, dict) and len(patch) == 1:
            [(key, wrapped)] = patch.items()
            return self.apply_patch(wrapped) if key == ENVELOPE_KEY or isinstance(wrapped, dict) else ABSENT
        # If the only target is an object with exactly one list, a bare list replaces that list.
        old = get_or_absent(self.data, first_target) if len(self.targets) == 1 else None
        list_keys = [key for key in old if isinstance(old[key], list)] if isinstance(old, dict) else []
        if isinstance(patch, list) and len(list_keys) == 1:
            return set_at_path(self.data, (*first_target, *list_keys), patch)
        return ABSENT

    def _matches_path(self, path: Path, patch: JsonValue) -> bool:
        if isinstance(patch, dict):
            # A record without its path is identified by its valid fields.
            is_identified = not path or path in self.targets or self._keeps_valid_fields(path, patch)
            return is_identified and self._resolve_keys(path, patch) is not None
        if patch is None or path not in self.targets:
            return isinstance(patch, list) and isinstance(get_or_absent(self.data, path), list)
        node = self.nodes.get_declared_node(path)
        kinds = {option.kind for option in node.options} if node else {"any"}
        return "array" in kinds if isinstance(patch, list) else not kinds <= {"array", "object", "null"}

    def _apply_at_path(self, path: Path, patch: JsonValue) -> JsonValue:
        """Return the value at `path` with `patch` applied."""
        value = get_or_absent(self.data, path)
        if isinstance(value, list) and isinstance(patch, list):
            patch = self._index_sparse_list(path, patch) or patch
        if not (isinstance(value, dict | list) and isinstance(patch, dict)) or self._is_replacement(
            path, patch
        ):
            return patch
        if (members := self._resolve_keys(path, patch)) is None:
            return patch
        for relative_path, member in members.items():
            value = set_at_path(value, relative_path, self._apply_at_path(path + relative_path, member))
        return value

    def _resolve_keys(self, path: Path, patch: dict[str, JsonValue]) -> dict[Path, JsonValue] | None:
        """Return the members of `patch` by their path relative to `path`, or None if it is unrelated."""
        old, targets = get_or_absent(self.data, path), self._get_relative_targets(path)
        field_names = get_field_names(self.nodes, path)
        keys = {*field_names, *(old if isinstance(old, dict) else ())}
        known_paths = {
            format_path_key(known): known for known in [*((key,) for key in keys), *targets] if known
        }
        members, has_unknown_key = {}, False
        for key, value in patch.items():
            member_path = known_paths.get(key) or parse_path(find_field_name(field_names, key) or key, old)
            if member_path and (member_path in targets or isinstance(old, list) or member_path[0] in keys):
                members[member_path] = value
            else:
                has_unknown_key = True
        return members if not has_unknown_key or (targets and members.keys() >= set(targets)) else None

    def _is_replacement(self, path: Path, patch: dict[str, JsonValue]) -> bool:
        """Return whether the keys that `patch` omits are deleted instead of unchanged."""
        if not isinstance(old := get_or_absent(self.data, path), dict):
            return False
        if not (targets := self._get_relative_targets(path)) or targets == [()]:
            return bool(path) and not get_field_names(self.nodes, path)
        valid_keys = {key for key in old if (key,) not in targets}
        return all(len(target) == 1 for target in targets) and bool(valid_keys) and valid_keys <= patch.keys()

    def _index_sparse_list(self, path: Path, patch: list[JsonValue]) -> dict[str, JsonValue] | None:
        """Key `patch` by index if it has only the invalid items, optionally between empty placeholders."""
        old = get_or_absent(self.data, path)
        invalid_indexes = sorted({target[0] for target in self._get_relative_targets(path) if target})
        filled_indexes = [index for index, item in enumerate(patch) if item not in (None, {})]
        items = [patch[index] for index in filled_indexes] if filled_indexes == invalid_indexes else patch
        if len(items) != len(invalid_indexes) or not all(isinstance(index, int) for index in invalid_indexes):
            return None
        for index, item in zip(invalid_indexes, items, strict=True):
            is_other_item = item != get_or_absent(old, (index,)) and item in old
            if is_other_item or not self._keeps_valid_fields((*path, index), item):
                return None
        return dict(zip(map(str, invalid_indexes), items, strict=True))

    def _keeps_valid_fields(self, path: Path, patch: JsonValue) -> bool:
        """Return whether `patch` differs from the record at `path` only in fields that have an issue."""
        old = get_or_absent(self.data, path)
        if not (isinstance(old, dict) and isinstance(patch, dict)):
            return True
        invalid_keys = {target[0] for target in self._get_relative_targets(path) if target}
        return all(key in invalid_keys or old.get(key, value) == value for key, value in patch.items())

    def _get_relative_targets(self, path: Path) -> list[Path]:
        return [target[len(path) :] for target in self.targets if target[: len(path)] == path]
