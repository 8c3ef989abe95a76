"""Matches tokens one at a time. A token that may be truncated raises `IncompleteTokenError`."""

import re
from collections.abc import Callable

from truecast.core.json_value import JsonValue
from truecast.core.results import RepairKind
from truecast.syntax.grammar import (
    ATOM,
    BARE_KEY,
    COLON,
    ELLIPSIS,
    QUOTE,
    QUOTED_KEY,
    QUOTES,
    JsonSyntaxError,
    parse_token,
)


class IncompleteTokenError(Exception):
    """The text ends before the next token does."""


_SPACES = (
    r"[ \n\r\t]++ | (?P<unusual_space>(?:[^\S \n\r\t]|[\ufeff\u200b-\u200d\u2060]|\\[nrt]|\\(?=[\[\]{}]))++)"
)
_COMMENT = r"//[^\n]*+ | /\*.*?(?:\*/|\Z) | <!--.*?(?:-->|\Z)"
# The meaning of `#` depends on context: `#a04f2c` is a value after a key, and may be an item in a list.
_HASH_ITEM = r"""(?<![^\s,\[][ ])\#\w
    (?: [\w-]*+(?:\s*+\#[\w-]++){0,50}+\s*+\] | [\w -]*+,[ \r]*+(?:[\n\#"'\]]|\w++[,\]]) )"""
_GAP_MATCHERS: dict[type | None, Callable[[str, int], re.Match[str] | None]] = {
    container_type: re.compile(rf"{_SPACES} | (?P<comment>{_COMMENT} | {start}[^\n]*+)", re.X | re.S).match
    for container_type, start in {dict: r"\#", list: rf"(?!{_HASH_ITEM})\#", None: r"\#\s"}.items()
}

_ASCII_CLOSERS = {"｝": "}", "］": "]"}
_search_non_space = re.compile(r"\S").search
_match_key = re.compile(rf"({QUOTED_KEY}|-?{BARE_KEY}){COLON}", re.X).match
_match_truncated_key = re.compile(rf"(?!{QUOTED_KEY}\s*+\S){QUOTE}[^\n]*+\s*+\Z", re.X).match
_match_quote = re.compile(rf"""[rRuUb]?+(?:\"\"\"(?![,}}\]]\s)|'''|["'])|(?!``){QUOTE}""").match
_match_tuple_start = re.compile(rf"""\((?:\s*+[)"'(\[{{]|\s*+{ATOM}\s*+,)""").match
_match_ellipsis = re.compile(rf"""[(<]?{ELLIPSIS}(?:[^,，\n"{{}}\[\]]|,\d)*+""").match
search_ellipsis = re.compile(rf"^{ELLIPSIS}|{ELLIPSIS}$").search
# A comment after a list's last item, on its own line or after a comma, replaces an item.
search_trailing_comment = re.compile(r"(?:\n[ \t]*+(?://|/\*|\#)|\A,[ ]*+/\*)[ ]*+\w").search
_search_structural_character = re.compile(r"[,:{}\[\]，：｛｝［］]").search

# A number or a literal may be followed by the next member with no comma between.
_match_atom = re.compile(
    rf"""{ATOM}(?= \\ | ;\s*+["'}}] | "\w++": | [ \t]*+(?://|/\*|\#\D)
    | [ \t]++(?:["'][^"'\n]*+["']|[{{\[]|[^\W\d]\w*+:[ ][-\d"'{{\[]) )""",
    re.X,
).match
_PHRASE = r"""[^\s,，、{}｛｝\[\]［］()"“”/`\\]++ | \\(?![\[\]{}]) | \([^()\n"'{}\[\]]*+\)
    | \[\] | /(?![/*]) | (?<=:)// | [^\S\n]++(?![/'‘][/*]|['‘]|\#[ ]\D)"""
_match_unquoted_item = re.compile(rf"(?:{_PHRASE})*+", re.X).match
# After a key, a comma before a digit belongs to the value, as in `2,450,300` and `March 4, 2026`.
_match_unquoted_value = re.compile(
    rf"(?:{_PHRASE} | 、 | (?<=\d),(?=[ ]?\d)(?![ ]?{BARE_KEY}{COLON}))*+", re.X
).match
_match_phrase_end = re.compile(r"[^\S\n]*+(?:[,，、}｝\]］)\n]|/[/*]|\#[ ])").match
# A phrase that includes the next member, stray punctuation or an unevaluated function call.
_search_invalid_phrase = re.compile(
    r"^[:：=?]|^[-*•][ ]|;\Z|[^\W\d][:：](?!//|\\)|\w\(\)|[a-z]\.\w++\(|^new[ ]\w++\("
).search
_match_list_end = re.compile(r"[\s,]*+\]").match
_match_single_word = re.compile(r"[\w@$₩][\w./:@%+-]*+").fullmatch
_search_et_cetera = re.compile(r"[ ](?:등등?|etc\.?)\Z").search
# A digit group after a comma with no space: the `200` of `$1,200`, or the `50` of `€1,50`.
_match_digit_group = re.compile(r"(?<=\d[,，])(?<!\d{4}.)\d{1,3}+(?!\d|[:/-]\d|\.\d++\.)").match
_match_zero_padded_group = re.compile(r"(?<=\d,)0\d\d(?!\d)").match


def match_gap(text: str, pos: int, container_type: type | None) -> re.Match[str] | None:
    """Match whitespace or a comment at `pos`. `container_type` is None after a key."""
    match = _GAP_MATCHERS[container_type](text, pos)
    if (match.end() if match else pos) == len(text):
        raise IncompleteTokenError
    return match


def match_opener(text: str, pos: int) -> tuple[str, int, RepairKind | None] | None:
    """Return the closer, the end offset and the repair kind of the container that opens at `pos`."""
    character = text[pos]
    if character == "{":
        next_offset = _skip_whitespace(text, pos + 1)
        return ("}}", next_offset + 1, "doubled_braces") if text[next_offset] == "{" else ("}", pos + 1, None)
    if character in "[［｛":
        return "}" if character == "｛" else "]", pos + 1, None if character == "[" else "punctuation"
    return (")", pos + 1, "literal") if character == "(" and _match_tuple_start(text, pos) else None


def match_closer(text: str, pos: int, expected: str) -> int | None:
    """Return the end offset of the closer at `pos`."""
    if text[pos] not in "}])｝］":
        return None
    if expected == "}}" and text[pos] == "}":
        pos = _skip_whitespace(text, pos + 1)
    if _ASCII_CLOSERS.get(text[pos], text[pos]) != expected[0]:
        raise JsonSyntaxError("invalid", f"expected `{expected[0]}`, found `{text[pos]}`", pos)
    return pos + 1


def _skip_whitespace(text: str, pos: int) -> int:
    """Return the offset of the next non-whitespace character."""
    if match := _search_non_space(text, pos):
        return match.start()
    raise IncompleteTokenError


def match_ellipsis(text: str, pos: int) -> int | None:
    """Return the end offset of the `...` at `pos`, including the words that follow it."""
    match = _match_ellipsis(text, pos)
    return match.end() if match else None


def read_key(text: str, pos: int) -> tuple[str, int]:
    """Return the key at `pos` with its quotes, and the end offset of its colon."""
    if match := _match_key(text, pos):
        return match[1][1:] if match[1].startswith("u'") else match[1], match.end()
    raise (
        IncompleteTokenError
        if _match_truncated_key(text, pos)
        else create_unexpected_token_error(text, pos, "a key and a colon")
    )


def is_bare_key(key: str) -> bool:
    return key[0] not in QUOTES


def match_quote(text: str, pos: int) -> str | None:
    """Return the opening quote at `pos`, with its prefix."""
    match = _match_quote(text, pos)
    if match and len(text) - pos < 5 and text[pos:].lstrip("rRuUb") in ('"', '""', "'", "''"):
        raise IncompleteTokenError  # It may be the start of a triple quote.
    return match[0] if match else None


def read_unquoted_token(text: str, pos: int, *, in_object: bool) -> tuple[str, int]:
    """Return the number, literal or phrase at `pos` (empty for a missing value), and its end offset."""
    if match := _match_atom(text, pos):
        return match[0], match.end()
    end = (_match_unquoted_value if in_object else _match_unquoted_item)(text, pos).end()  # type: ignore[union-attr]
    token = text[pos:end].rstrip()
    if in_object and text[end : end + 3] in (",", ", ") and token[-1:].isdigit():
        raise IncompleteTokenError
    if not _match_phrase_end(text, end) or _search_invalid_phrase(token) or not (token or in_object):
        raise create_unexpected_token_error(
            text, end if not _search_invalid_phrase(token) else pos, "a value, then a comma or a closer"
        )
    if not in_object and _may_be_split_number(text, pos, end):
        raise JsonSyntaxError("ambiguous", "a comma may separate two items, or the digits of one number", pos)
    return token, end


def _may_be_split_number(text: str, start: int, end: int) -> bool:
    """Whether the comma before or after the unquoted list item at `start` may be inside one amount."""
    if _match_zero_padded_group(text, start):
        return True
    is_amount = parse_token(text[start:end].rstrip())[1] == "bare_value" and ";" not in text[start:end]
    return is_amount and bool(_match_digit_group(text, start) or _match_digit_group(text, end + 1))


def is_omission_remark(text: str, phrase: str, end: int, container: JsonValue) -> bool:
    """Whether `phrase`, which ends at `end`, replaces list items, as in `["a", "b", and the like]`."""
    if type(container) is not list or not container or not _match_list_end(text, end):
        return False
    return bool(
        _search_et_cetera(phrase)
        or (type(container[-1]) in (str, dict, list) and not _match_single_word(phrase))
    )


def create_unexpected_token_error(text: str, pos: int, expected: str) -> Exception:
    return (
        JsonSyntaxError("invalid", f"expected {expected}", pos)
        if _search_structural_character(text, pos)
        else IncompleteTokenError()
    )
