"""Finds the end of a string whose inner quotes may be unescaped.

A quote ends the string if every inner quote so far is paired and the following text can continue the object
or list. If it could end the string while an inner quote is open, or if the inner quotes resemble another
member, the string is ambiguous and is rejected. Valid JSON never reaches those cases: its first unescaped
quote is always followed by text that ends the string.

Each character is visited once, also when the string arrives in chunks.
"""

import re
from functools import cache

from truecast.core.results import RepairKind
from truecast.syntax.grammar import (
    ATOM,
    BARE_KEY,
    COLON,
    COMMAS,
    ELLIPSIS,
    QUOTE,
    QUOTED_KEY,
    QUOTES,
    SPACE,
    JsonSyntaxError,
)

# Each inner quote takes several regex matches. The limit bounds the time to reject malformed input.
_MAX_INNER_QUOTES = 10_000
_COMMENT = rf"(?:{SPACE}++(?://|/\*|\#|<!--)|//[ ]|/\*)"
_CONTAINER_END = (
    rf"{SPACE}*+\\?[}}\]｝］] | {_COMMENT} | {SPACE}*+{ELLIPSIS}{SPACE}*+[,}}\]] | (?:\\[nrt][ ]*+)++[}}\]]"
)
_COMMA = rf"{SPACE}*+[{COMMAS}](?:{SPACE}|,|\\[nrt])*+"
_NEXT_MEMBER = rf"""{_CONTAINER_END} | {_COMMA}(?:[}}\]｝］]|//|/\*|\#[ ]|{ELLIPSIS}|{QUOTED_KEY}{COLON})
    | (?:{SPACE}++|(?="\w)){QUOTED_KEY}{COLON}"""
_NEXT_BARE_MEMBER = rf"(?:{_COMMA}|[ \t\r]*+\n\s*+){BARE_KEY}{COLON} | {_COMMA}\#"
_NEXT_ITEM = rf"{_CONTAINER_END} | {_COMMA}(?:{QUOTE}|[{{\[\]｝］]|//|/\*|{ELLIPSIS}) | {SPACE}++{QUOTE}"
_NEXT_LOOSE_ITEM = (
    rf"{SPACE}*+[,，] | {SPACE}*+\) | [ \t\r]*+\n\s*+(?:[{{\[]|{ELLIPSIS}|{ATOM}[ \t\r]*+[\n,\]])"
)

# Text after a closing quote, keyed by `in_object`. A possible end applies only if all inner quotes are
# paired.
_DEFINITE_END_MATCHERS = {
    True: re.compile(_NEXT_MEMBER, re.X).match,
    False: re.compile(_NEXT_ITEM, re.X).match,
}
_POSSIBLE_END_MATCHERS = {
    True: re.compile(_NEXT_BARE_MEMBER, re.X).match,
    False: re.compile(_NEXT_LOOSE_ITEM, re.X).match,
}
# The text ends before it determines whether the quote closed the string.
_match_undecided_suffix = re.compile(
    rf"""(?!{QUOTE}){SPACE}*+(?:[{COMMAS}]{SPACE}*+)?+
    (?: {QUOTED_KEY} | {QUOTE}(?:\\.|[^"\n]){{0,200}}+ | '(?:\\.|[^'\n]){{0,200}}+
      | {BARE_KEY} | [/.…\\]++ )? {SPACE}*+\Z""",
    re.X,
).match
_match_member_value = re.compile(
    rf"""{COLON}{SPACE}*+(?:["'{{\[]|-?\d[\d.]*+\s*+[,}}]|true|false|null)"""
).match
_match_colon = re.compile(COLON).match
# In `a" + "b` or `a""b` the quotes enclose no word, so they may end one string and start the next.
_search_concatenation = re.compile(r"""[\w.!?](["'])[^\w"']{0,5}\1\w\Z""").search
# These match at a quote. A comment that ends with the same quote may be part of the string: `'boys' #1
# fan',`.
_match_ambiguous_comment = re.compile(r"""(["'])[ ]++(?://|\#)[^\n"']{0,200}+\1,?[ \r]*+\n""").match
_match_variable_concatenation = re.compile(r"""(["'])[ ]?\+[ ]?[\w.()]++[ ]?\+[ ]?\1""").match
_match_directory_path = re.compile(r'"([A-Za-z]:(?:\\[^\\"\n]++)++\\)"').match
_match_mismatched_quotes = re.compile(r'"([^"“”\\\n]*+)”(?=,\s*+["“]\w[\w ]*+["”]:|\n\s*+[}\]])').match
_search_embedded_opener = re.compile(r"[{\[][{\[\s]*+\Z").search


@cache
def _compile_body_pattern(closing_quotes: str) -> re.Pattern[str]:
    """Return a pattern that matches up to the next unescaped quote."""
    if len(set(closing_quotes)) == 1 and len(closing_quotes) == 3:
        return re.compile(
            rf"(?:[^{closing_quotes[0]}\\]++|\\.|{closing_quotes[0]}(?!{closing_quotes[0]}{{0,2}}\Z|{closing_quotes[:2]}))*+",
            re.S,
        )
    return re.compile(rf"(?:[^{closing_quotes}\\]++|\\.)*+", re.S)


def match_irregular_string(text: str, pos: int, *, in_object: bool) -> tuple[str, int, RepairKind] | None:
    r"""Return the value, end offset and repair kind of a string like `"D:\maps\"` or `"Open day”`."""
    if (match := _match_directory_path(text, pos)) and _DEFINITE_END_MATCHERS[in_object](text, match.end()):
        return match[1], match.end(), "backslash"
    if match := _match_mismatched_quotes(text, pos):
        return match[1], match.end(), "quotes"
    return None


class OpenString:
    """A string whose end has not been found yet."""

    def __init__(self, opener: str, start: int, *, in_object: bool, has_bare_key: bool) -> None:
        self.quote = opener.lstrip("rRuUb")
        self.is_raw = opener[0] in "rR"
        self.start = start
        self.segments: list[str] = []
        self.inner_quote_count = 0
        self._match_body = _compile_body_pattern(QUOTES.get(self.quote, self.quote)).match
        self._in_object = in_object
        self._has_bare_key = has_bare_key
        self._recent_text = ""
        self._open_pair_count = 0
        self._pair_starts_member = False
        self._open_bracket_count = 0  # Of unescaped JSON in the string.

    def read_text(self, text: str, pos: int, *, is_streaming: bool) -> tuple[int, bool]:
        """Continue from `pos`. Return the offset reached, and whether the string closes there."""
        while True:
            end = self._match_body(text, pos).end()  # type: ignore[union-attr]
            self._append_segment(text[pos:end])
            if len(self.quote) == 3:
                is_closed = text.startswith(self.quote, end)
                return end + 3 * is_closed, is_closed
            if end == len(text) or text[end] == "\\":
                return end, False
            pos = end + 1
            if self._open_bracket_count and pos < len(text):
                self._open_pair_count ^= 1
            elif self._is_string_end(text, pos):
                return pos, True
            elif _match_undecided_suffix(text, pos) and (
                is_streaming or not self._open_pair_count or pos == len(text)
            ):
                is_closed = not (is_streaming or self.inner_quote_count or self._recent_text[-1:].isspace())
                return end + is_closed, is_closed
            else:
                self._record_inner_quote(text, end)
            self._append_segment(text[end])

    def _append_segment(self, segment: str) -> None:
        self.segments.append(segment)
        self._recent_text = (self._recent_text + segment[-16:])[-16:]
        if self._open_bracket_count and not self._open_pair_count:
            depth_change = segment.count("{") + segment.count("[") - segment.count("}") - segment.count("]")
            self._open_bracket_count = max(0, self._open_bracket_count + depth_change)

    def _is_string_end(self, text: str, pos: int) -> bool:
        is_definite_end = _DEFINITE_END_MATCHERS[self._in_object](text, pos)
        if not self._open_pair_count:
            if (_match_ambiguous_comment if is_definite_end else _match_variable_concatenation)(
                text, pos - 1
            ):
                raise _create_ambiguous_end_error(pos)
            return bool(is_definite_end or _POSSIBLE_END_MATCHERS[self._in_object](text, pos))
        if is_definite_end or (self._has_bare_key and _POSSIBLE_END_MATCHERS[True](text, pos)):
            raise _create_ambiguous_end_error(pos)
        return False

    def _record_inner_quote(self, text: str, offset: int) -> None:
        """Update the pairing state for the inner quote at `offset`."""
        quote, before, after = text[offset], self._recent_text[-1:], text[offset + 1]
        self.inner_quote_count += 1
        if self.inner_quote_count > _MAX_INNER_QUOTES:
            raise JsonSyntaxError(
                "too_large", f"a string has over {_MAX_INNER_QUOTES:,} unescaped quotes", offset
            )
        is_apostrophe = quote in "'’" and before.isalnum()
        if is_apostrophe and (not self._open_pair_count or (after.isalpha() and after.isascii())):
            return
        if self._open_pair_count and quote != "“" and not (before.isspace() and after.isalnum()):
            if (
                _search_concatenation(self._recent_text + quote + after)
                or _match_member_value(text, offset + 1)
                or (self._pair_starts_member and _match_colon(text, offset + 1))
            ):
                raise _create_ambiguous_end_error(offset)
            self._open_pair_count -= 1
        elif not self._open_pair_count and (brackets := _search_embedded_opener(self._recent_text)):
            self._open_bracket_count = len("".join(brackets[0].split()))
            self._open_pair_count = 1
        elif not before.isdigit() and not (after.isspace() and before.strip()):  # Not an inch mark.
            self._open_pair_count += 1
            self._pair_starts_member = self._recent_text.rstrip(" \t").endswith((",", "，", "\n"))


def _create_ambiguous_end_error(offset: int) -> JsonSyntaxError:
    return JsonSyntaxError(
        "ambiguous", "the end of a string is ambiguous; escape the quotes inside it", offset
    )
