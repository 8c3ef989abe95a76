"""Reverses on a reply what `rewriting` did to its schema.

The decoder visits only types that were rewritten or that contain one, and never mutates its input. It also
accepts the user's own structure at every level, because some servers ignore schemas. Anything that it does
not recognize is left for validation to report.
"""

from dataclasses import dataclass, field

from truecast.core.errors import Issue, ReplyError
from truecast.core.json_value import JsonValue, Path, dump_json, get_at_path
from truecast.schema.guards import create_count_error, matches_count, parse_count
from truecast.schema.rewriting import ENVELOPE_KEY, JSON_TEXT_KEY
from truecast.schema.unions import BranchSelector
from truecast.schema.wire import WireField, WireType, include_originals, list_types


def find_unchanged_types(root: WireField) -> set[WireType]:
    """Return the types that have no rewrite at or below them."""
    types = list_types(root)
    unchanged = {t for t in types if not (t.role or t.absent_markers or t.count_keys or t.extras_key)}
    previous_size = None
    while previous_size != (previous_size := len(unchanged)):
        for wire_type in types:
            if not unchanged.issuperset(wire_type.child_types):
                unchanged.discard(wire_type)
    return unchanged


def select_container_type(
    selector: BranchSelector, wire_field: WireField | None, value: JsonValue
) -> WireType | None:
    """Return the object or array option of `wire_field` that `value` was written for."""
    if wire_field is None:
        return None
    options = [t for t in include_originals(wire_field.options) if t.kind in ("object", "array", "tuple")]
    nearest = selector.find_nearest_branches(options, value)
    return nearest[0] if nearest else None


def get_user_steps(wire_type: WireType, step: str | int, container: JsonValue) -> Path:
    """Return what `step` of `container` adds to a path in the user's schema."""
    if wire_type.role in ("envelope", "pairs") or step == wire_type.extras_key:
        return ()
    if wire_type.role == "pair":
        return (_get_pair_key(container),)
    return (int(step),) if wire_type.role == "tuple" and str(step).isdecimal() else (step,)


def _get_pair_key(pair: JsonValue) -> str:
    key = get_at_path(pair, ("key",))
    return str(key) if isinstance(key, str) else dump_json(key)


def find_marker(value: JsonValue, markers: list[str], path: Path = ()) -> Path | None:
    """Return the path of one of `markers` that decoding left in `value`. It must not be accepted as data."""
    if isinstance(value, str):
        return path if any(marker in value for marker in markers) else None
    if isinstance(value, (dict, list)):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if step in markers:
                return path
            if (marker_path := find_marker(child, markers, (*path, step))) is not None:
                return marker_path
    return None


@dataclass
class DialectDecoder:
    """Decodes one reply. Unless `is_complete`, it checks no guard and raises nothing."""

    unchanged_types: set[WireType]
    is_complete: bool
    declared_counts: dict[Path, int] = field(default_factory=dict)
    selector: BranchSelector = field(default_factory=BranchSelector)

    def decode_field(self, wire_field: WireField | None, value: JsonValue, path: Path) -> JsonValue:
        if wire_field is None or not isinstance(value, (dict, list)):
            return value
        if self.unchanged_types.issuperset(wire_field.options):
            return value
        if wire_type := select_container_type(self.selector, wire_field, value):
            return value if wire_type in self.unchanged_types else self.decode_type(wire_type, value, path)
        # An object wrapped in a list, or an item without its list. Coercion repairs both afterwards.
        if isinstance(value, list):
            return [self.decode_field(wire_field, item, path) for item in value]
        items = next((t.rest for t in wire_field.options if t.kind == "array" and not t.role), None)
        item_type = select_container_type(self.selector, items, value)
        return self.decode_type(item_type, value, (*path, 0)) if item_type else value

    def decode_type(self, wire_type: WireType, value: JsonValue, path: Path) -> JsonValue:
        if wire_type.role == "pairs":
            return self._decode_pairs(wire_type, value, path)
        if wire_type.role == "text":
            return self._decode_json_text(value, path)
        if wire_type.role == "uncounted":
            self._check_count(path, None, value, None)
        if isinstance(value, list):
            return [
                self.decode_field(wire_type.get_field(i), item, (*path, i)) for i, item in enumerate(value)
            ]
        members = self._decode_members(wire_type, value, path)
        if wire_type.role == "envelope" and members.keys() <= {ENVELOPE_KEY}:
            return members.get(ENVELOPE_KEY, [])
        if wire_type.role == "tuple" and all(str(index) in members for index in range(len(members))):
            return [members[str(index)] for index in range(len(members))]
        if wire_type.extras_key and isinstance(members.get(wire_type.extras_key), dict):
            for key, extra_value in members.pop(wire_type.extras_key).items():
                self._add_member(members, key, extra_value, path)
        return members

    def _decode_members(
        self, wire_type: WireType, value: dict[str, JsonValue], path: Path
    ) -> dict[str, JsonValue]:
        members = dict(value)
        for key, marker in wire_type.absent_markers.items():
            if key in members and members[key] == marker:
                del members[key]
        for key, count_key in wire_type.count_keys.items():
            list_path = path + get_user_steps(wire_type, key, value)
            self._check_count(
                list_path, members.pop(count_key, None), members.get(key), wire_type.fields[key]
            )
        for key, child in members.items():
            if isinstance(child, (dict, list)):
                child_path = path + get_user_steps(wire_type, key, value)
                members[key] = self.decode_field(wire_type.get_field(key), child, child_path)
        return members

    def _decode_pairs(self, wire_type: WireType, pairs: list[JsonValue], path: Path) -> JsonValue:
        (pair_type,) = wire_type.child_types
        members: dict[str, JsonValue] = {}
        for pair in pairs:
            if isinstance(pair, dict) and {"key", ENVELOPE_KEY} <= pair.keys() <= pair_type.fields.keys():
                value = self._decode_members(pair_type, pair, path)[ENVELOPE_KEY]
                self._add_member(members, _get_pair_key(pair), value, path)
            elif self.is_complete:
                return pairs
        return members

    def _add_member(self, members: dict[str, JsonValue], key: str, value: JsonValue, path: Path) -> None:
        if key in members and self.is_complete and dump_json(members[key]) != dump_json(value):
            issue = Issue((*path, key), "this key is given twice, with different values", "ambiguous")
            raise ReplyError("ambiguous", "a key has two values", [issue])
        members[key] = value

    def _decode_json_text(self, members: dict[str, JsonValue], path: Path) -> JsonValue:
        from truecast.syntax import parse_json_value

        if members.keys() != {JSON_TEXT_KEY} or not isinstance(members[JSON_TEXT_KEY], str):
            return members
        try:
            return parse_json_value(members[JSON_TEXT_KEY])
        except ReplyError as error:
            issue = Issue(
                path, f"`{JSON_TEXT_KEY}` must hold one complete JSON value: {error.message}", "type"
            )
        if self.is_complete:
            raise ReplyError("invalid", "a value that was written as JSON text cannot be parsed", [issue])
        return None

    def _check_count(
        self, path: Path, declared: JsonValue, items: JsonValue, wire_field: WireField | None
    ) -> None:
        if (count := parse_count(declared)) is not None:
            self.declared_counts[path] = count
        if self.is_complete and not matches_count(declared, items):
            decoded = DialectDecoder(self.unchanged_types, is_complete=False).decode_field(
                wire_field, items, path
            )
            raise create_count_error(path, declared, decoded)
