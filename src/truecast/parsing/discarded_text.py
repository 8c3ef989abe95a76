"""Checks the text that selecting a candidate discards: the prose around it and the comments in it."""

import re
from functools import lru_cache
from typing import Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.core.json_value import UnquotedString
from truecast.syntax.answer_terms import AnswerTerms, SchemaTerms, collect_schema_terms
from truecast.syntax.candidates import Candidate, match_data_start
from truecast.syntax.discarded_prose import (
    MAX_PRESENTATIONAL_LENGTH,
    check_comments,
    check_prose,
    is_presentational,
    match_footnote_label,
)
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.lexicon import EMPTY_LITERAL
from truecast.syntax.reply_text import ReplyText
from truecast.syntax.sentence import Position

_search_digit = re.compile(r"\d").search
_search_cited_number = re.compile(r" s(?:ays|tates|hows) \d").search


def check_discarded_text(
    reply: ReplyText, answer: Candidate, compiled_schema: CompiledSchema[Any]
) -> JsonSyntaxError | None:
    """Return an error if the discarded text may bear on `answer`."""
    if not answer.comments and answer.end - answer.start == len(reply.text):
        return None
    text, schema_terms = _mask_values(reply), _get_schema_terms(compiled_schema)
    before, after, enum_members = text[: answer.start], text[answer.end :], schema_terms.enum_members
    is_harmless = is_prose_harmless(before, after, compiled_schema)
    if is_harmless and all(
        _is_presentational(comment, "comment", enum_members) for comment in set(answer.comments.values())
    ):
        return None
    terms = AnswerTerms(answer.tree, schema_terms)
    error = (
        check_comments(answer.comments, terms, _find_leading_citations(reply.text, answer))
        if answer.comments
        else None
    )
    if error or is_harmless:
        return error
    # A scalar is a candidate only if a label, a tag or a fence marks it as the answer.
    is_scalar = not isinstance(answer.tree, (dict, list))
    before = "" if _is_presentational(before, "before", enum_members) else before
    return check_prose(before, after, answer.end, terms, is_concluded=is_scalar)


def is_prose_harmless(before: str, after: str, compiled_schema: CompiledSchema[Any]) -> bool:
    """Whether the prose `before` and `after` an answer is harmless regardless of the answer."""
    members = _get_schema_terms(compiled_schema).enum_members
    return _is_presentational(after, "after", members) and _is_presentational(before, "before", members)


def _is_presentational(text: str, position: Position, enum_members: frozenset[str]) -> bool:
    """The length limit bounds the size of a cache entry."""
    return not text or (
        len(text) <= MAX_PRESENTATIONAL_LENGTH and is_presentational(text, position, enum_members)
    )


def _find_leading_citations(text: str, answer: Candidate) -> list[int]:
    """Return the offset of a comment that has its own line and cites a number before the answer has any."""
    if not _search_cited_number(text, answer.start, answer.end):
        return []
    digit = _search_digit(text, answer.start, answer.end)
    return [
        offset
        for offset, comment in answer.comments.items()
        if digit
        and offset < digit.start() < offset + len(comment)
        and text[answer.start : offset].rstrip(" \t").endswith("\n")
        and _search_cited_number(comment)
    ]


def _mask_values(reply: ReplyText) -> str:
    """Return the text of `reply` with only its prose left. Offsets are preserved."""
    text, pos = reply.mask_reasoning(), 0
    segments: list[str] = []
    for candidate in reply.containers:
        if _is_data(text, candidate):
            marker = EMPTY_LITERAL if candidate.end - candidate.start == 2 else ""
            segments += text[pos : candidate.start], marker.ljust(candidate.end - candidate.start)
            pos = candidate.end
    return "".join([*segments, text[pos:]])


def _is_data(text: str, candidate: Candidate) -> bool:
    """Whether `candidate` is a value, which selection has already compared, as opposed to bracketed prose."""
    if type(candidate.tree) is list:
        if match_footnote_label(text, candidate.start):
            return False
        return not candidate.error and not any(type(item) is UnquotedString for item in candidate.tree)
    if candidate.end - candidate.start == 2:
        return True
    return not candidate.is_unclosed and match_data_start(text, candidate.start) is not None


@lru_cache(maxsize=64)
def _get_schema_terms(compiled_schema: CompiledSchema[Any]) -> SchemaTerms:
    return collect_schema_terms(compiled_schema.json_schema)
