"""Distinguishes answers from the brackets of prose: citations, ranges, templates and code."""

import re
from collections.abc import Iterator
from itertools import islice

from truecast.core.json_value import JsonValue, MissingValue, UnquotedString
from truecast.syntax.candidates import Candidate, match_data_start

# These patterns match the text that precedes a candidate.
_CONTEXT_LENGTH = 60
_search_citation_phrase = re.compile(
    r"""(?:\b(?:see|cf|per|in|from|by|according[ ]to|sources?|refs?|references?|citations?|pages?|notes?
    |footnotes?|stud(?:y|ies)|papers?)|참고|참조|출처|문헌|각주)[.:]?[ ]?\Z | [A-Za-z_]\Z""",
    re.X | re.I,
).search
_search_subscript_target = re.compile(r"(?<![`~\w])\w+(?:\(\))?(?:\[[^\[\]]*\])*\Z", re.A).search
_CONTRAST = r"""\b(?:or|either|else|otherwise|maybe|rather|actually|instead|wait|oops|correction)\b
    |should[ ]be|또는|아니면|아니라|혹은|거나|이고|정정"""
_search_contrast = re.compile(_CONTRAST, re.X | re.I).search
_match_conjunction = re.compile(r"[ ]*+(?:[,+&]|and|그리고|[와과])[ ]*+").fullmatch
_search_alternative_introduction = re.compile(
    rf"[:：][ *`]*+\Z | (?:{_CONTRAST})[^\n]{{0,15}}\Z", re.X | re.I
).search
_search_introduction = re.compile(
    r"""(?:[:：=→`"'>]|\*\*|\b(?:is|are|be|was|were|gets?|got|gives?|found|or|either)
    |[은는]|아니면|혹은)[ *]*+\Z""",
    re.X | re.I,
).search
_search_line_start = re.compile(r"(?:\A|\n|(?:```|~~~)\w*|>)[\s\ufeff]*+\Z").search
# These patterns match the text that follows a candidate.
_match_line_end = re.compile(r"[ \t\r.,;]*+(?:\n|\Z|```|<|[\[{])").match
_match_sentence_end = re.compile(r"\s*+(?:\Z|입니다|이다|이?[예에]요)").match
_match_label_suffix = re.compile(r"\(|[ ]+[^\W\da-z]").match  # As in `[1] Smith` and `[text](link)`.

_TYPE = r"(?:str(?:ing)?|int(?:eger)?|number|float|bool(?:ean)?|date|any|array|object)(?:\[\])?\??;?"
_match_placeholder = re.compile(rf"{_TYPE}(?:[ ]?(?:\||or)[ ]?\w+;?)*|<[^<>]*>|\.\.\.|…", re.I).fullmatch
# `_is_incidental` rescans the preceding text for each candidate, so the candidate count is limited.
_MAX_COMPARED_CANDIDATES = 20


def filter_candidates(text: str, candidates: list[Candidate], *, may_be_list: bool) -> list[Candidate]:
    """Return the `candidates` that may be an answer."""
    if len(candidates) == 1 and _is_whole_reply(text, candidates[0]):
        return candidates
    plausible = [candidate for candidate in candidates if not _is_never_answer(text, candidate, may_be_list)]
    kept = [candidate for candidate in plausible if not _may_be_remark(text, candidate)]
    if 1 < len(kept) <= _MAX_COMPARED_CANDIDATES:
        kept = [candidate for candidate in kept if not _is_incidental(text, candidate)] or kept
    if kept and len(kept) < len(candidates):
        answer, starts = kept[0], {candidate.start for candidate in kept}
        alternatives = [candidate for candidate in candidates if _is_contrasted(text, candidate, answer)]
        alternatives += [candidate for candidate in plausible if _may_be_alternative(text, candidate, answer)]
        kept += [candidate for candidate in alternatives if candidate.start not in starts][:1]
    return kept


def is_standalone(text: str, candidate: Candidate) -> bool:
    return bool(
        _search_line_start(_get_preceding_text(text, candidate))
        and (candidate.error or _match_line_end(text, candidate.end))
    )


def is_introduced(text: str, candidate: Candidate) -> bool:
    return _search_introduction(_get_preceding_text(text, candidate)) is not None


def is_inline_list(text: str, candidate: Candidate) -> bool:
    """Whether `candidate` is a list of unquoted items inside a sentence, like a range or a citation."""
    if not _is_unquoted_list(candidate.tree):
        return False
    return not (
        is_standalone(text, candidate)
        or _search_alternative_introduction(_get_preceding_text(text, candidate))
    )


def _is_whole_reply(text: str, candidate: Candidate) -> bool:
    is_object = type(candidate.tree) is dict
    return is_object and candidate.end - candidate.start == len(text) and not _is_type_outline(candidate)


def _is_never_answer(text: str, candidate: Candidate, may_be_list: bool) -> bool:
    """Whether `candidate` is a citation, a bracketed remark or a format description."""
    tree, before = candidate.tree, _get_preceding_text(text, candidate)
    if candidate.is_unclosed:
        # An emoticon may open a bracket. If `may_be_list`, the bracket may be a truncated answer instead.
        is_stray = text[candidate.start] == "[" and not match_data_start(text, candidate.start)
        return is_stray and not may_be_list and not is_standalone(text, candidate)
    if _is_type_outline(candidate):
        return True
    is_single = type(tree) is list and len(tree) == 1
    if is_single and type(tree[0]) is UnquotedString:
        return "```" not in before
    if is_single and type(tree[0]) in (str, int) and _search_subscript_target(before):
        return True
    if is_standalone(text, candidate):
        return False
    if _is_unquoted_list(tree):
        return bool(
            _search_citation_phrase(before)
            or (is_single and _search_line_start(before) and _match_label_suffix(text, candidate.end))
        )
    if _search_introduction(before):
        return False
    return (tree == {} and not candidate.error) or (
        before.rstrip()[-1:].isalnum() and _is_template(candidate)
    )


def _may_be_remark(text: str, candidate: Candidate) -> bool:
    """Whether `candidate` is a list of words or small integers that no text introduces as an answer."""
    tree, before = candidate.tree, _get_preceding_text(text, candidate)
    if (
        candidate.is_unclosed
        or not _is_unquoted_list(tree)
        or _search_introduction(before)
        or is_standalone(text, candidate)
    ):
        return False
    if any(type(item) is UnquotedString for item in tree):
        return True
    if not all(type(item) is int and 0 <= item < 1000 for item in tree):
        return False
    if len(tree) == 1 or "]" in before[-12:]:
        return True
    return len(tree) < 3 and not (_search_line_start(before) or _match_sentence_end(text, candidate.end))


def _is_contrasted(text: str, other: Candidate, answer: Candidate) -> bool:
    """Whether the text between two candidates coordinates them: `[] or ["a"]`, `[1, 2] + [3]`."""
    start, end = min(other.end, answer.end), max(other.start, answer.start)
    if other.error or not 0 < end - start < _CONTEXT_LENGTH or type(other.tree) is not type(answer.tree):
        return False
    return bool(
        _search_contrast(text, start, end)
        or (
            _match_conjunction(text, start, end)
            and not _search_citation_phrase(_get_preceding_text(text, other))
        )
    )


def _may_be_alternative(text: str, remark: Candidate, answer: Candidate) -> bool:
    """Whether `remark` is similar enough to `answer` to be an alternative: `[1, 2]. Make that [1, 3]`."""
    if not (_is_unquoted_list(answer.tree) and _is_unquoted_list(remark.tree)):
        return False
    is_alike = len(remark.tree) >= min(2, max(1, len(answer.tree)))
    return is_alike and (remark.start > answer.start or not is_standalone(text, answer))


def _is_incidental(text: str, candidate: Candidate) -> bool:
    """Whether any other candidate takes precedence: `candidate` is a template, `[]`, code or a draft."""
    start = candidate.start
    if candidate.is_unclosed:
        return False
    if _is_template(candidate):
        return True
    if any(
        text.rfind(f"<{tag}>", 0, start) > text.rfind(f"</{tag}>", 0, start) for tag in ("analysis", "plan")
    ):
        return True
    if is_standalone(text, candidate) or _search_alternative_introduction(
        _get_preceding_text(text, candidate)
    ):
        return False
    is_fenced = text.count("```", 0, start) % 2 == 1
    return not candidate.tree or (
        is_fenced and any(type(leaf) is UnquotedString for leaf in _get_first_scalars(candidate.tree))
    )


def _is_unquoted_list(tree: JsonValue) -> bool:
    return type(tree) is list and not any(type(item) in (str, dict, list) for item in tree)


def _is_type_outline(candidate: Candidate) -> bool:
    """Whether `candidate` has unquoted type names as values, like the format instructions."""
    leaves = (
        _get_first_scalars(candidate.tree)
        if any(kind == "bare_value" for kind, _ in candidate.repairs)
        else []
    )
    names = sum(type(leaf) is UnquotedString and bool(_match_placeholder(leaf)) for leaf in leaves)
    return names > 0 and 2 * names >= len(leaves)


def _is_template(candidate: Candidate) -> bool:
    """Whether `candidate` has only placeholders as values, like `{"item": "...", "qty": 0}`."""
    filled = [
        leaf for leaf in _get_first_scalars(candidate.tree) if leaf and not isinstance(leaf, MissingValue)
    ]
    if not all(isinstance(leaf, str) and _match_placeholder(leaf) for leaf in filled):
        return False
    return bool(filled) or candidate.truncation_path is not None


def _get_first_scalars(tree: JsonValue) -> list[JsonValue]:
    """Return the first 20 scalars of `tree` in text order."""

    def iter_scalars(value: JsonValue) -> Iterator[JsonValue]:
        if isinstance(value, (dict, list)):
            for member in value.values() if isinstance(value, dict) else value:
                yield from iter_scalars(member)
        else:
            yield value

    return list(islice(iter_scalars(tree), 20))


def _get_preceding_text(text: str, candidate: Candidate) -> str:
    return text[max(candidate.reasoning_end, candidate.start - _CONTEXT_LENGTH) : candidate.start]
