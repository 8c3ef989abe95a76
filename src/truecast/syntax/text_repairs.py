"""Repairs of the most common malformed replies, applied to the text without building a tree.

Invariant: if the output is valid JSON, it has the value that `Scanner` reads from the input. The caller's
JSON parser checks that it is valid.
"""

import re
from collections.abc import Iterator

import jiter

from truecast.core.json_value import Path
from truecast.core.results import Repair
from truecast.syntax.grammar import MAX_REPAIR_RECORDS

# The repaired JSON, and the repairs. Their paths are computed on iteration, which requires valid JSON.
type RepairedText = tuple[str, Iterator[Repair]]

_PLAIN_PROSE = r"[^`~<◁{}\[\]｛｝［］]{0,2000}+"
_match_value_start = re.compile(
    rf"({_PLAIN_PROSE})(?:(?P<fence>```(?:json)?)\s*+(?=[{{\[])|(?<=\n)(?=\{{))"
).match
_match_object_end = re.compile(rf"(?:\n\s*+(?=\w|\Z)|\Z)({_PLAIN_PROSE})").fullmatch
_match_fence_end = re.compile(rf"```({_PLAIN_PROSE})").fullmatch

# Everything before the first string that does not end as in JSON. Most strings are keys, so those are first.
_match_well_quoted_prefix = re.compile(
    r'(?:[^"]*+"[^"]*+(?<!\\)"[:,}\]]|[^"]*+"(?:[^"\\]++|\\.)*+"\s*+[:,}\]])*+[^"]*+'
).match
_TEXT = r'[^"\\{}\[\]]'
# After each of these the sentence unambiguously continues, or the string ends.
_QUOTATION = rf'{_TEXT}*?\w[,:]?[ ]"\w{_TEXT}*+(?<!\s)"(?=(?:,?[ ])?\w|\.|"[,}}\]\n])'
_INCH_MARK = rf'{_TEXT}*+(?<=\d)"(?=[ ]\w)'
_match_string_with_inner_quotes = re.compile(
    rf'(?<=[\s:,\[])"((?:{_QUOTATION}|{_INCH_MARK})++{_TEXT}*+)(?<![\s,])"(?=\s*+[}}\]]|,\s*+"\w++":)'
).match
_find_trailing_commas = re.compile(r",(?=[ \n\r\t]*+[}\]])").finditer
_replace_escapes = re.compile(r"\\.").sub


def split_prose(text: str) -> tuple[str, str, str, bool] | None:
    """Return the prose before the only value in `text`, the value, the prose after it, and `is_fenced`.

    The value must be fenced, or be an object on its own lines.
    """
    if not (opening := _match_value_start(text)):
        return None
    is_fenced = opening["fence"] is not None
    end = text.rfind("```") if is_fenced else text.rfind("}") + 1
    closing = (_match_fence_end if is_fenced else _match_object_end)(text, end)
    if end < opening.end() or not closing:
        return None
    return opening[1].strip(), text[opening.end() : end], closing[1].strip(), is_fenced


def remove_trailing_commas(text: str) -> RepairedText | None:
    """Return None if `text` has no trailing comma, or has one that only the scanner can classify."""
    segments, pos = [], 0
    for comma in _find_trailing_commas(text):
        segment = text[pos : comma.start()]
        is_in_string = (_replace_escapes("", segment) if "\\" in segment else segment).count('"') % 2
        if is_in_string or segment.rstrip().endswith(("[", "{", ",")):
            return None
        segments.append(segment)
        pos = comma.end()
    if not segments:
        return None
    return "".join([*segments, text[pos:]]), _iter_trailing_comma_repairs(text, len(segments[0]))


def escape_inner_quotes(text: str) -> RepairedText | None:
    """Return None if `text` has no unescaped inner quote, or has one that only the scanner can classify."""
    segments: list[str] = []
    pos = copied_end = 0
    while (end := _match_well_quoted_prefix(text, pos).end()) < len(text):  # type: ignore[union-attr]
        if not (string := _match_string_with_inner_quotes(text, end)):
            return None
        segments += text[copied_end : end + 1], string[1].replace('"', '\\"')
        pos = string.end()
        copied_end = pos - 1
    if not segments:
        return None
    return "".join([*segments, text[copied_end:]]), _iter_inner_quote_repairs(segments)


def _iter_trailing_comma_repairs(text: str, first_comma_offset: int) -> Iterator[Repair]:
    prefix, suffix = text[: first_comma_offset + 1], text[first_comma_offset + 1 :]
    placeholder_key = '"\\u0000":' if suffix.lstrip().startswith("}") else ""
    yield Repair("trailing_comma", _get_next_value_path(prefix + placeholder_key)[:-1])


def _iter_inner_quote_repairs(segments: list[str]) -> Iterator[Repair]:
    """The repaired strings are at the odd indexes of `segments`, each preceded by its opening quote."""
    for index in range(1, len(segments), 2)[: MAX_REPAIR_RECORDS["inner_quote"]]:
        yield Repair("inner_quote", _get_next_value_path("".join(segments[:index])[:-1]))


def _get_next_value_path(json_prefix: str) -> Path:
    """Return the path of the value that starts where `json_prefix` ends."""
    value = jiter.from_json(f'{json_prefix}""'.encode(), partial_mode=True)
    path: Path = ()
    while value and isinstance(value, (dict, list)):
        step = next(reversed(value)) if isinstance(value, dict) else len(value) - 1
        path, value = (*path, step), value[step]
    return path
