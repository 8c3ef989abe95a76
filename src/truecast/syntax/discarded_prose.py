"""Decides whether the prose around an answer, and the comments in it, can be discarded.

Markup is masked, the rest is split into sentences, and each must pass `sentence_rules` or `remarks`,
and then `implications`.

Invariant: prose that `is_presentational` accepts is accepted for every answer, so the fast path needs no
tree.

Cost: linear. A repeated sentence is judged once.
"""

import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise

from truecast.syntax.answer_terms import AnswerTerms, SchemaTerms
from truecast.syntax.grammar import ELLIPSIS, JsonSyntaxError
from truecast.syntax.implications import find_implied_error
from truecast.syntax.lexicon import MAX_SENTENCE_LENGTH, classify_word, get_stems, split_words
from truecast.syntax.remarks import is_explanation_heading, is_harmless_remark
from truecast.syntax.sentence import Position, Sentence
from truecast.syntax.sentence_rules import ProseErrorKind, judge_sentence

MAX_PRESENTATIONAL_LENGTH = 2000
# More distinct sentences than this are not judged, which bounds the time to reject malformed input.
_MAX_SENTENCES = 5000
_END_OF_PROSE: tuple[int, str, Position] = (0, "", "after")
# In order of precedence.
_MESSAGES: dict[ProseErrorKind, str] = {
    "no_value": "the text around the value says that it is not an answer",
    "truncated": "the reply says that data was omitted",
    "ambiguous": "a remark may correct or qualify the value; write the final value with no prose or comment",
}
_PRESENTATIONAL_CLASSES = frozenset({"neutral", "format", "presentation", "punctuation", "speaker"})
# An answer that explains no word: it has data and a list, but no field, number or string.
_UNKNOWN_ANSWER = AnswerTerms([], SchemaTerms())
_UNKNOWN_ANSWER.has_data, _UNKNOWN_ANSWER.empty_fields, _UNKNOWN_ANSWER.list_lengths = True, set(), {-1}

_CODE = r"(?:[^`]++|`(?!``))*+"
_FENCE_INFO = r"""[`~]*+(?:\{?\.?[\w+-]++\}?(?:[ ]\w++="[^"\n]*+")?(?=\s|\\n|\Z))?"""
# The name between two control tokens, or between one and the answer.
_TOKEN_ARGUMENT = r"(?:[\w.:]++(?=[<\[]|\Z))?"
# Code in a named language, fences, LaTeX, tags, control tokens and citations. Every alternative starts with a
# literal, which lets `re` skip other characters quickly.
_replace_markup = re.compile(
    rf"""```(?!(?:te?xt|markdown|md|note|json\w?)\b)[a-z+]++[ ]*+\n{_CODE}```(?!\w)
    | ```{_FENCE_INFO} | ~~~{_FENCE_INFO}
    | \$[^$\n\\]{{0,80}}+\\[^$\n]{{1,80}}+\$ | \\[nrt]\b | \\[a-z]++
    | <(analysis|plan)>[^<]*+</\1>
    | </?[^\s<>!]{{1,60}}+(?:[ ][\w-]++="[^"<>]*+")*+[ ]?/?>{_TOKEN_ARGUMENT}
    | <!\[CDATA\[ | \{{%[^%]{{0,40}}%\}} | \{{\w++\}}(?=[ ][a-z])
    | \[(?:\[[ ]\#\#[ ]\w++[ ]\#\#[ ]\] | /?[A-Z]++_[A-Z_]++ | ARGS | [ xX] | \^?\d++ | [ivx]{{1,4}}
        | \d{{4}}-[\d: -]++)\]{_TOKEN_ARGUMENT}""",
    re.X,
).sub
# A call header, a URL, a list number, the assignment or call around the answer, the "not ... but" around a
# masked value, and the line break between an empty value and the rest of its sentence.
_replace_code_words = re.compile(
    r"""\bcall:\w++\Z | \bto=[\w.]++ | https?://[^\s)]++ | ^[ \t]*+\d{1,2}[.)](?=\s|\Z) | \d단계
    | ^(?:(?:const|let|var)[ ])?\w++(?::[ ]?[\w\[\]∅]++)?[ ]*+=[ ]?\Z | (?<![\w.])[\w.]++\(\Z
    | \b[Nn]ot[ ]{4,}+but\b | (?<=∅)\s++(?=[a-z])""",
    re.X | re.M,
).sub
_search_code_word_signal = re.compile(r"=|∅|\(\Z|:[\w/]|\.(?<=\d.)|\)(?<=\d.)|단계|  but").search
_replace_quoted_source = re.compile(rf"```\w*+\n(?!∅){_CODE}```(?!\w)").sub
match_footnote_label = re.compile(r"\[\^?\d++\]:?[ ](?=[A-Z가-힣])").match
# A Korean clause ends at a connective ending.
_find_sentences = re.compile(
    r"(?:[^.!?。！？;\n—–() ]++|\.(?=\w)|(?<!으니|니까|므로|는데|으며|지만)[ ](?!-[ ]))++[?？]?"
).finditer
_search_digit = re.compile(r"\d").search
_match_ordinal_label = re.compile(r"\W*+(?:first|second|third|last|one|two|three)\W*+", re.I).fullmatch
_match_item_number = re.compile(r"#(\d{1,6})\s*+").fullmatch
_match_disabled_member = re.compile(
    r"""(?://|/\*|#)\s*+"(\w++)":\s*+(?:"[^"]*+"|[-\d.]++|true|false|null),?\s*+(?:\*/)?"""
).fullmatch
_match_trailing_ellipsis = re.compile(rf"[\s,`]*+[(\[]?{ELLIPSIS}[\s`)\]]*+\Z").match


@lru_cache(maxsize=256)
def is_presentational(text: str, position: Position, enum_members: frozenset[str]) -> bool:
    """Whether `text` is harmless for every answer of a schema that has `enum_members`."""
    if position != "before" and (_search_digit(text) or _match_trailing_ellipsis(text)):
        return False
    return all(
        _is_presentational_sentence(sentence, position, enum_members)
        for _, sentence in _split_sentences(text)
    )


@lru_cache(maxsize=1024)
def _is_presentational_sentence(sentence: str, position: Position, enum_members: frozenset[str]) -> bool:
    tokens = _UNKNOWN_ANSWER.tokenize_sentence(sentence)
    classes = {token.word_class for token in tokens}
    stems = (stem for token in tokens for stem in get_stems(token.text))
    if position != "before" and enum_members and not enum_members.isdisjoint(stems):
        return False
    if find_implied_error(tokens, _UNKNOWN_ANSWER, is_adjacent=True):
        return False
    if classes <= _PRESENTATIONAL_CLASSES:
        return True
    # A noun that does not introduce the answer may contradict it.
    may_contradict = position == "comment" or (
        position == "after" and "noun" in classes and "offer" not in classes
    )
    may_describe_field = (
        classes & {"attribute", "creation", "currency", "unit"} or {"relation", "noun"} <= classes
    )
    return not (
        may_contradict or may_describe_field or judge_sentence(Sentence(tokens, position, _UNKNOWN_ANSWER))
    )


def check_prose(
    before: str, after: str, after_offset: int, terms: AnswerTerms, *, is_concluded: bool
) -> JsonSyntaxError | None:
    """Return the error that the prose causes. `is_concluded` says that the answer has its own label."""
    if terms.list_lengths and _match_trailing_ellipsis(after):
        return JsonSyntaxError("truncated", _MESSAGES["truncated"], after_offset)
    sentences = _iter_surrounding_sentences(before, after, after_offset, is_concluded=is_concluded)
    return _check_sentences(sentences, terms)


def check_comments(
    comments: dict[int, str], terms: AnswerTerms, leading_offsets: Container[int] = ()
) -> JsonSyntaxError | None:
    """Return the error that `comments`, which are keyed by offset, cause.

    A comment at one of `leading_offsets` precedes the numbers of the answer, so it cannot correct them.
    """
    first_offsets = {comment: offset for offset, comment in reversed(comments.items())}
    sentences: Iterator[tuple[int, str, Position]] = (
        (offset, sentence, "before" if offset in leading_offsets else "comment")
        for comment, offset in sorted(first_offsets.items(), key=lambda item: item[1])
        if not _is_structural_comment(comment, terms)
        for _, sentence in _split_sentences(comment)
    )
    return _check_sentences(sentences, terms)


def _is_structural_comment(comment: str, terms: AnswerTerms) -> bool:
    """Whether `comment` numbers a list item, or is a commented-out member that the answer replaces."""
    if member := _match_disabled_member(comment):
        return member[1] in terms.scalar_fields and member[1] not in terms.empty_fields
    if item_number := _match_item_number(comment):
        return int(item_number[1]) <= max(terms.list_lengths, default=-1)
    return not terms.fields_by_number and _match_ordinal_label(comment) is not None


def _check_sentences(
    sentences: Iterable[tuple[int, str, Position]], terms: AnswerTerms
) -> JsonSyntaxError | None:
    offsets: dict[ProseErrorKind, int] = {}
    judged: set[tuple[str, Position]] = set()
    heading_position = None
    for (offset, sentence, position), following in pairwise(chain(sentences, [_END_OF_PROSE])):
        if (sentence, position) in judged:
            continue
        judged.add((sentence, position))
        if len(judged) > _MAX_SENTENCES or len(sentence) > MAX_SENTENCE_LENGTH:
            offsets.setdefault("ambiguous", offset)
            break
        parsed = Sentence(terms.tokenize_sentence(sentence), position, terms)
        if is_explanation_heading(parsed.tokens):
            heading_position = position
        kind = judge_sentence(parsed)
        if not kind or is_harmless_remark(parsed, is_explanation=position == heading_position):
            is_adjacent = position == "after" or (position == "before" and following[2] == "after")
            kind = find_implied_error(parsed.tokens, terms, is_adjacent=is_adjacent)
        if kind:
            offsets.setdefault(kind, offset)
    return next(
        (JsonSyntaxError(kind, _MESSAGES[kind], offsets[kind]) for kind in _MESSAGES if kind in offsets), None
    )


def _iter_surrounding_sentences(
    before: str, after: str, after_offset: int, *, is_concluded: bool
) -> Iterator[tuple[int, str, Position]]:
    preceding = list(_split_sentences(_replace_quoted_source(_mask_match, before))) if before else []
    derivation_length = len(preceding) if is_concluded else _count_derivation_sentences(preceding)
    for index, (offset, sentence) in enumerate(preceding):
        yield offset, sentence, "derivation" if index < derivation_length else "before"
    for offset, sentence in _split_sentences(after):
        yield after_offset + offset, sentence, "after"


def _count_derivation_sentences(sentences: list[tuple[int, str]]) -> int:
    """Return how many of `sentences` are reasoning: those before a conclusion, or all if it is announced."""
    for index in range(len(sentences) - 1, max(len(sentences) - 4, 0), -1):
        first_words = split_words(sentences[index][1][:100])[:3]
        if any(classify_word(word) == "conclusion" for word in first_words):
            return index
    for _, sentence in sentences[:3]:
        if any(t.word_class == "derivation" for t in _UNKNOWN_ANSWER.tokenize_sentence(sentence[:100])):
            return len(sentences) - sentences[-1][1].rstrip("* ").endswith(":")
    return 0


def _split_sentences(text: str) -> Iterator[tuple[int, str]]:
    prose = _replace_markup(_mask_match, text)
    if _search_code_word_signal(prose):
        prose = _replace_code_words(_mask_match, prose)
    for match in _find_sentences(prose):
        if sentence := match[0].strip():
            is_footnote = match_footnote_label(text, match.start())
            yield match.start(), f"from the {sentence}" if is_footnote else sentence


def _mask_match(match: re.Match[str]) -> str:
    return " " * len(match[0])
