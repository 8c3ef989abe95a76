"""The schema that is sent to a model, and the conversion of values between it and the user's schema."""

from copy import copy
from typing import Any

from truecast.core.errors import Issue, ReplyError
from truecast.core.json_value import JsonSchema, JsonValue, Path, dump_json, get_at_path
from truecast.core.messages import DialectName
from truecast.schema.constraints import format_literal
from truecast.schema.decoding import (
    DialectDecoder,
    find_marker,
    find_unchanged_types,
    get_user_steps,
    select_container_type,
)
from truecast.schema.dialects import DIALECTS, PROMPT_DIALECT, UnsupportedSchemaError, write_json_schema
from truecast.schema.encoding import encode_field, encode_type
from truecast.schema.guards import create_end_marker_error
from truecast.schema.rewriting import (
    ABSENT_MARKER,
    ENVELOPE_KEY,
    JSON_TEXT_KEY,
    add_count_guards,
    add_end_guard,
    apply_dialect,
    create_envelope,
    remove_leading_optional_fields,
)
from truecast.schema.unions import BranchSelector
from truecast.schema.wire import WireField, WireType, build_wire_graph, include_originals, list_types


class SchemaCodec:
    """`schema` in a provider's dialect, with guards. Raises UnsupportedSchemaError if that would lose data.

    With `dialect` or `envelope`, the root is `{"value": <answer> | null}`, where null means that the source
    holds no answer. Otherwise only a root that cannot hold the guard fields gets an envelope.
    """

    def __init__(
        self,
        schema: JsonSchema,
        *,
        dialect: DialectName | None = None,
        end: bool = False,
        counts: bool = False,
        fingerprint: str = "",
        envelope: bool = False,
    ) -> None:
        self.schema = schema
        # False if only an envelope and its guard fields were added.
        self.has_rewrites = False
        self._requires_end = end
        self._answer = self._root = WireField([])
        self._envelope: WireType | None = None
        self._end_key: str | None = None
        self._end_token = fingerprint or "end"
        self._unchanged_types: set[WireType] = set()
        self._markers: list[str] = []
        # The user's root types that also allow the envelope's key.
        self._conflicting_types: list[WireType] = []
        envelope = envelope or dialect is not None
        if not (envelope or end or counts):
            return
        self._answer = self._root = answer = build_wire_graph(schema)
        if envelope and not answer.is_nullable:
            answer.options.append(WireType("null", ["only if the source holds no answer"]))
        if envelope or not _can_hold_guards(answer):
            self._envelope = create_envelope(answer)
            self._root = WireField([self._envelope])
        self.schema = self._rewrite_schema(dialect, end=end, counts=counts)
        self._unchanged_types = find_unchanged_types(self._root)
        self.has_rewrites = not self._unchanged_types.issuperset(answer.options)
        self._conflicting_types = [t for t in include_originals(answer.options) if t.get_field(ENVELOPE_KEY)]
        schema_text = format_literal(self.schema)
        self._markers = [marker for marker in (ABSENT_MARKER, JSON_TEXT_KEY) if marker in schema_text]

    def _rewrite_schema(self, dialect_name: DialectName | None, *, end: bool, counts: bool) -> JsonSchema:
        dialect = DIALECTS[dialect_name] if dialect_name else PROMPT_DIALECT
        try:
            apply_dialect(self._root, dialect)
            if counts:
                add_count_guards(self._root)
            if end:
                self._end_key = add_end_guard(self._root.options[0], self._end_token)
            if dialect.skips_leading_optional_fields:
                remove_leading_optional_fields(self._root, dialect)
            return write_json_schema(self._root, dialect)
        except UnsupportedSchemaError as reason:
            message = f"the {dialect_name} dialect does not support this schema: {reason}"
            raise UnsupportedSchemaError(message) from None

    def with_optional_end(self) -> SchemaCodec:
        """Return a copy that removes the end marker from a reply but does not require it."""
        lenient = copy(self)
        lenient._requires_end = False
        return lenient

    def decode(self, value: JsonValue, *, is_complete: bool = True) -> JsonValue:
        """Convert `value` to the user's schema. Unless `is_complete`, check no guard and raise nothing."""
        decoded = self._decode_root(value, DialectDecoder(self._unchanged_types, is_complete))
        if not is_complete:
            return decoded
        if self._end_key and self._requires_end and not self._has_end_marker(value):
            raise create_end_marker_error(self._end_key)
        if self._markers and (path := find_marker(decoded, self._markers)) is not None:
            issue = Issue(path, "contains a marker that the schema does not allow here", "type")
            raise ReplyError("invalid", "the reply does not match the requested schema", [issue])
        return decoded

    def decode_at(self, path: Path, value: JsonValue) -> JsonValue:
        """Convert `value`, a complete part of a reply at `path` of the sent schema, to the user's schema."""
        if not self.has_rewrites:
            return value
        options = list(dict.fromkeys(self._root.options + self._answer.options))
        for step in path:
            fields = [option.get_field(step) for option in include_originals(options)]
            options = list(dict.fromkeys(option for field in fields if field for option in field.options))
        return DialectDecoder(self._unchanged_types, is_complete=False).decode_field(
            WireField(options), value, ()
        )

    def encode(self, data: Any) -> Any:
        """Convert the user's plain `data` to the sent schema."""
        encoded = encode_type(self._envelope, data) if self._envelope else encode_field(self._answer, data)
        return encoded | {self._end_key: self._end_token} if self._end_key else encoded

    def get_declared_counts(self, value: JsonValue) -> dict[Path, int]:
        """Return the count that `value` declares for each list, by path in the user's schema."""
        decoder = DialectDecoder(self._unchanged_types, is_complete=False)
        self._decode_root(value, decoder)
        return decoder.declared_counts

    def get_user_path(self, path: Path, value: JsonValue) -> Path | None:
        """Convert `path` in `value` to the user's schema. None for a guard field or a map's list of pairs."""
        if path and path[0] == self._end_key:
            return None
        selector = BranchSelector()
        wire_type = select_container_type(
            selector, self._root if self._is_enveloped(value) else self._answer, value
        )
        user_path: Path = ()
        for step in path:
            if wire_type is None:
                user_path += (step,)
                continue
            if step in wire_type.count_keys.values() or (wire_type.role == "pair" and step != ENVELOPE_KEY):
                return None
            user_path += get_user_steps(wire_type, step, value)
            value = get_at_path(value, (step,))
            wire_type = select_container_type(selector, wire_type.get_field(step), value)
        return None if wire_type and wire_type.role in ("pairs", "pair") else user_path

    def _decode_root(self, value: JsonValue, decoder: DialectDecoder) -> JsonValue:
        is_enveloped = self._is_enveloped(value)
        if is_enveloped and not (self.has_rewrites or self._root.options[0].count_keys):
            return value[ENVELOPE_KEY]
        if self._end_key and isinstance(value, dict):
            value = {key: member for key, member in value.items() if key != self._end_key}
        if self._envelope is None:
            if self._root.options and not isinstance(value, dict):
                decoder.decode_type(self._root.options[0], {}, ())  # Raises if the root lacks a count.
            return decoder.decode_field(self._root, value, ())
        if is_enveloped:
            return decoder.decode_type(self._envelope, value, ())
        if value is None or (
            isinstance(value, dict) and select_container_type(decoder.selector, self._answer, value)
        ):
            return decoder.decode_field(self._answer, value, ())
        return decoder.decode_type(self._envelope, {ENVELOPE_KEY: value}, ())

    def _is_enveloped(self, value: JsonValue) -> bool:
        if self._envelope is None or not isinstance(value, dict):
            return False
        keys = value.keys() - {self._end_key}
        if not keys or not keys <= self._envelope.fields.keys():
            return False
        if not self._conflicting_types:
            return True
        selector, options = BranchSelector(), include_originals(self._answer.options)
        content = value.get(ENVELOPE_KEY)
        as_envelope = selector.measure_options(options, content)
        if as_envelope.is_wrong_type:
            return False
        field_options = [
            option
            for wire_type in self._conflicting_types
            if ENVELOPE_KEY in wire_type.fields
            for option in wire_type.get_child_options(ENVELOPE_KEY)
        ]
        if not any(option.accepts_type(content) for option in field_options):
            return True
        # On a tie, assume that the model wrote the requested envelope.
        return as_envelope <= selector.measure_options(options, {key: value[key] for key in keys})

    def _has_end_marker(self, value: JsonValue) -> bool:
        marker = value.get(self._end_key or "") if isinstance(value, dict) else None
        return (marker if isinstance(marker, str) else dump_json(marker)) == self._end_token


def _can_hold_guards(root: WireField) -> bool:
    """Whether `root` is always one non-recursive object with fixed keys."""
    if len(root.options) != 1 or (root_type := root.options[0]).kind != "object" or root_type.rest:
        return False
    return not any(root_type in wire_type.child_types for wire_type in list_types(root))
