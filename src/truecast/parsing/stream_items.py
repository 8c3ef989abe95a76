"""Parses and validates the individual list items of a streamed reply."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from truecast.coercion.compiled_schema import CompiledSchema, Validated
from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue, Path
from truecast.core.validation_context import ValidationContext
from truecast.parsing.draft import find_last_list
from truecast.parsing.fast_path import FastPath
from truecast.syntax import parse_json_value
from truecast.verification.verifier import Verifier

if TYPE_CHECKING:
    from truecast.schema.codec import SchemaCodec


class ListSchema(NamedTuple):
    """The path of a list in the user's schema, and the schema of its items."""

    path: Path
    item_schema: CompiledSchema[Any]


@dataclass(slots=True)
class StreamItemParser:
    compiled_schema: CompiledSchema[Any]
    get_item_schema: Callable[[Path], CompiledSchema[Any] | None]
    fast_path: FastPath[Any]
    verifier: Verifier
    is_strict: bool
    codec: SchemaCodec | None
    validation_context: ValidationContext

    def find_list_schema(self, reply_path: Path, tree: JsonValue) -> ListSchema | None:
        """Resolve the list at `reply_path` of `tree`, the reply so far, in the user's schema."""
        path = self.codec.get_user_path(reply_path, tree) if self.codec else reply_path
        if path is not None and self.get_item_schema(path) is None:
            # A key may be misspelled or be a wrapper, which coercion resolves.
            path = find_last_list(self.compiled_schema.coerce(_nest_at_path(path, [])).data)
        item_schema = None if path is None else self.get_item_schema(path)
        return None if path is None or item_schema is None else ListSchema(path, item_schema)

    def parse_item(
        self, text: str, reply_path: Path, list_schema: ListSchema, has_syntax_repairs: bool
    ) -> Validated[Any] | None:
        """Return None if `text` is rejected before the validator runs."""
        list_path, item_schema = list_schema
        if validated := self.fast_path.try_parse_item(text, item_schema, self.validation_context, self.codec):
            return validated
        try:
            (tree,) = parse_json_value(f"[{text}\n]")
        except ReplyError, ValueError:
            return None
        coercion = item_schema.coerce(self.codec.decode_at(reply_path, tree) if self.codec else tree)
        if coercion.error or not coercion.is_related:
            return None
        if self.is_strict and (coercion.repairs or has_syntax_repairs):
            return None
        if self.verifier.has_markers:
            # A marker on an enclosing field applies to the item too.
            enclosed = self.compiled_schema.coerce(_nest_at_path(list_path, [coercion.data]))
            if self.verifier.verify(enclosed, self.validation_context).issues:
                return None
        return item_schema.validate(coercion, self.validation_context)


def _nest_at_path(path: Path, value: JsonValue) -> JsonValue:
    for key in reversed(path):
        value = {key: value}
    return value
