"""Detects control tokens and tool call markup inside the strings of a value.

A server that mis-splits a call leaves the remaining arguments in one string, and the JSON is still valid.
"""

import re
from collections.abc import Container, Iterator

from truecast.core.errors import Issue, ReplyError
from truecast.core.json_value import JsonValue, iter_paths
from truecast.syntax.formats import markup

_MESSAGE = "contains a control token or tool call markup; write only the value"
_find_markup = re.compile(
    "|".join(
        (markup.CALL_TAG, markup.SECTION_OPENER, markup.SECTION_CLOSER, markup.SPECIAL_TOKEN, r'</s>(?="|\Z)')
    )
).finditer
_ESCAPES = {r"\u003c": "<", r"\u003e": ">", r"\uff5c": "｜", r"\u2581": "▁", r"\/": "/", r"\"": '"'}
_unescape_markup = re.compile("|".join(map(re.escape, _ESCAPES)), re.I).sub
_remove_code = re.compile(r"(`++)[^`]*+\1").sub
_find_start_tags = re.compile(r"<([\w:]{1,30})[ >]").findall
_match_generic_tag = re.compile(r"<(/?)(parameter|function|invoke|escape|s)(?:>| name=)").fullmatch
_match_name = re.compile(r"""["']?([^<>"']{0,100})""").match


def may_contain_markup(json_text: str) -> bool:
    """Whether a string in `json_text` needs `find_markup_error`."""
    return any(_find_markup(_unescape_markup(lambda escape: _ESCAPES[escape[0].lower()], json_text)))


def find_markup_error(data: JsonValue, field_names: Container[str], source: str | None) -> ReplyError | None:
    """Return an error for markup that is neither quoted from `source` nor formatted as code."""
    quoted: dict[str, bool] = {}
    for path, value in iter_paths(data):
        if isinstance(value, str) and "<" in value:
            for token in _iter_leaked_tokens(_remove_code(" ", value), field_names):
                if token not in quoted:
                    quoted[token] = token in (source or "")
                if not quoted[token]:
                    return ReplyError("invalid", "a string contains markup", [Issue(path, _MESSAGE, "type")])
    return None


def _iter_leaked_tokens(text: str, field_names: Container[str]) -> Iterator[str]:
    """A tag of ordinary XML, such as `<parameter>`, leaks only if it is unpaired or names a field."""
    start_tags = set(_find_start_tags(text))
    for match in _find_markup(text):
        if not (tag := _match_generic_tag(match[0])):
            is_leaked = True
        elif tag[1]:
            is_leaked = tag[2] not in start_tags
        else:
            name = _match_name(text, match.end())
            is_leaked = tag[2] != "parameter" or bool(name and name[1] in field_names)
        if is_leaked:
            yield match[0]
