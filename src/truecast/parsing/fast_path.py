"""The fast path: JSON text goes to the compiled validator, and no tree is built.

Every precondition is checked here, so callers check none. A return value of None means that the text needs
the scanner, and that no user validator has run.

Invariant: the value, the issues and the repairs equal those that the scanner and the coercer produce.
"""

import re
from collections.abc import Iterable
from itertools import chain
from typing import TYPE_CHECKING, Any

from truecast.coercion.compiled_schema import CompiledSchema, Validated
from truecast.core.limits import Limits
from truecast.core.results import Repair
from truecast.core.stop_reasons import Stop
from truecast.core.validation_context import ValidationContext
from truecast.syntax.escapes import may_lose_backslash
from truecast.syntax.grammar import QUOTES
from truecast.syntax.grouped_numbers import may_split_number
from truecast.syntax.text_repairs import escape_inner_quotes, remove_trailing_commas, split_prose

if TYPE_CHECKING:
    from truecast.schema.codec import SchemaCodec

# The repairs can be iterated once. Their paths are computed then, so a caller that ignores them pays nothing.
type FastPathOutcome[T] = tuple[Validated[T], Iterable[Repair]]

_FENCE_AND_PROSE_REPAIRS = (Repair("fence"), Repair("prose"))
_match_single_member_object = re.compile(
    r'\{[ \n]*"(?P<key>\w+)" *:[ \n]*(?P<value>[{\[].*)\}[ \n]*', re.DOTALL
).fullmatch


def has_markup(text: str) -> bool:
    """Whether `text` may have a control token or tool call markup."""
    if "<" not in text and ("\\" not in text or "\\u003" not in text):
        return False
    from truecast.parsing.leaked_markup import may_contain_markup

    return may_contain_markup(text)


class FastPath[T]:
    """`needs_tree` disables it: guard fields and verification inspect the parsed tree."""

    def __init__(
        self, compiled_schema: CompiledSchema[T], limits: Limits, *, is_strict: bool, needs_tree: bool
    ) -> None:
        self._compiled_schema = compiled_schema
        self._max_size = limits.size
        self._is_strict = is_strict
        # The compiled JSON parser enforces only the default depth limit.
        self._is_enabled = not needs_tree and limits.depth >= Limits().depth

    def try_parse_reply(
        self, text: str, stop: Stop, validation_context: ValidationContext, codec: SchemaCodec | None
    ) -> FastPathOutcome[T] | None:
        """Accept an object or list, fenced or among prose, with either trailing commas or inner quotes."""
        if stop != "complete" or not self._is_enabled or len(text) > self._max_size:
            return None
        if may_lose_backslash(text) or has_markup(text) or may_split_number(text):
            return None
        if self._compiled_schema.may_group_digits(text):
            return None
        repairs: tuple[Repair, ...] = ()
        if not text.startswith(("{", "[")) and not (text := text.lstrip(" \n")).startswith(("{", "[")):
            if self._is_strict or not (parts := split_prose(text)):
                return None
            before, text, after, is_fenced = parts
            if (before or after) and not self._is_presentational(before, after):
                return None
            repairs = _FENCE_AND_PROSE_REPAIRS[not is_fenced : 2 if before or after else 1]
        if codec is not None and not (text := self._decode_text(text, codec)):
            return None
        if validated := self._compiled_schema.validate_exact_json(text, validation_context):
            return validated, repairs
        if self._is_strict or not (repaired := remove_trailing_commas(text) or escape_inner_quotes(text)):
            return None
        validated = self._compiled_schema.validate_exact_json(repaired[0], validation_context)
        if validated is None:
            return None
        return validated, chain(repairs, repaired[1]) if repairs else repaired[1]

    def try_parse_item(
        self,
        text: str,
        item_schema: CompiledSchema[Any],
        validation_context: ValidationContext,
        codec: SchemaCodec | None,
    ) -> Validated[Any] | None:
        """Accept one list item of a streamed reply, if it needs no repair."""
        if (
            not self._is_enabled
            or (codec and codec.has_rewrites)
            or may_lose_backslash(text)
            or has_markup(text)
        ):
            return None
        if item_schema.may_group_digits(text):
            return None
        return item_schema.validate_exact_json(text, validation_context)

    def try_parse_stored_json(self, text: str, validation_context: ValidationContext) -> Validated[T] | None:
        """Accept JSON that a program serialized, in which every backslash has its JSON meaning."""
        if not self._is_enabled:
            return None
        return self._compiled_schema.validate_exact_json(text, validation_context)

    def _is_presentational(self, before: str, after: str) -> bool:
        from truecast.parsing.discarded_text import is_prose_harmless

        return (before or after)[0] not in QUOTES and is_prose_harmless(before, after, self._compiled_schema)

    def _decode_text(self, text: str, codec: SchemaCodec) -> str:
        """Return the JSON in the user's shape, or "" if `codec` does more than add the envelope."""
        if codec.has_rewrites:
            return ""
        if codec.schema is self._compiled_schema.json_schema:
            return text
        envelope = _match_single_member_object(text)
        if not envelope or envelope["key"] in self._compiled_schema.field_names:
            return ""
        return envelope["value"] if [*codec.schema.get("properties", ())] == [envelope["key"]] else ""
