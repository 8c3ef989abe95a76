"""Constructions that imply that the value is not the whole answer, although each of their words is allowed.

These rules only reject. They run for a sentence that `sentence_rules` or `remarks` accepts.

Cost: a pattern is compiled and searched only if the sentence has one of its trigger words.
"""

import re
from collections.abc import Iterator
from typing import Literal

from truecast.syntax.answer_terms import AnswerTerms, Token
from truecast.syntax.sentence_rules import ProseErrorKind

type _Implication = Literal["no_value", "introduction", "remainder", "value_request"]

_SEND = r"(?:send|share|paste|provide|give|upload|attach|forward)"
_SEND_WORDS = "send share paste provide give upload attach forward"
_ANSWER = r"(?:json|output|response|result|answer)"
_FORMAT = r"(?:format|shape|structure|layout|schema)"
_FORMAT_WORDS = "format shape structure layout schema"
_FORMAT_PHRASE = rf"(?:(?:expected|required|desired|output|response|target|general|basic) )*{_FORMAT}"
_KOREAN_REQUEST_WORDS = "주세요 주십시오 주시면 주면"

# Trigger words and a pattern, which matches lower-case words that are separated by one space.
_RULES: dict[_Implication, list[tuple[str, str]]] = {
    "no_value": [
        # The model has not received the source.
        (
            _SEND_WORDS,
            rf"^(?:(?:please|just|kindly) )*{_SEND} (?:me |over )?(?:the|your) (?!next|{_ANSWER})"
            r"(?:\w+ ){1,4}(?:, )?(?:and|so|then) (?:that )?(?:i|we)\b",
        ),
        (_SEND_WORDS, rf"\b(?:each|every|any|whatever) \w+ (?:that )?you {_SEND}\b"),
        (
            "once when after soon",
            rf"\b(?:once|when|after|soon as) (?:i (?:receive|get|have|see)|you {_SEND}) (?:me )?"
            rf"(?:the|your|it)\b(?! next| {_ANSWER})",
        ),
        ("ready", r"\bready when(?:ever)? you are\b"),
        (
            "wait waiting await need",
            r"\b(?:i|we) (?:\w+ ){0,2}(?:wait|waiting|await|need) (?:for )?(?:the|your) "
            r"(?:text|input|source|document)\b",
        ),
        ("what which", r"^(?:what|which) (?!else|other|more|format|next)\w+ (?:would|do|shall|should)\b"),
        (
            _KOREAN_REQUEST_WORDS,
            r"\b(?:실제|원본|원문)\w* (?:\w+ ){0,3}(?:알려|보내|제공해|입력해|첨부해) 주",
        ),
        (
            _KOREAN_REQUEST_WORDS,
            r"^(?!.*(?:다른|추가|다음|더 |언제든)).*[을를] "
            r"(?:올려|보내|붙여 ?넣어|(?:첨부|입력|공유|제공|전달)해) 주[세십시]",
        ),
        (
            "아래 아래와 아래처럼 다음과 이런 이렇게 위 위와",
            r"(?<!필요하)(?<!원하)(?<!보)[시주]면 (?:\w+ )?(?:아래|다음과|이런|이렇게|위와|위 )",
        ),
        # The reader has to supply the values.
        (
            "own real actual",
            r"\b(?:fill|plug|put|insert|substitute|add|enter|use|with) (?:in )?"
            r"(?:your own|the real|the actual) (?:values?|data|details|numbers|information)\b",
        ),
        # The model composed a record.
        (
            "created generated made",
            r"\ban? (?!json|list|summary|table|structured)\w+ (?:that )?i (?:have )?"
            r"(?:created|generated|made)(?: for you)?(?: :)?$",
        ),
    ],
    "introduction": [
        # The sentence presents a format, as opposed to data in a format.
        (
            _FORMAT_WORDS,
            rf"^(?:here|this|that|below|above) (?:is )?the {_FORMAT_PHRASE}"
            r"(?: :|$| (?:that )?(?:i|we) (?:will |would )?(?:use|follow|return)\b)",
        ),
        (
            _FORMAT_WORDS,
            rf"^the {_FORMAT_PHRASE} (?:is(?: as follows)?|looks like(?: this)?"
            rf"|(?:requires|expects) (?:this|the following)(?: {_FORMAT})?)(?: :)?$",
        ),
        ("how", rf"\bhow (?:the|your) {_ANSWER} (?:is|\w+ be) (?:structured|formatted|organized)\b"),
        ("need needs has must", rf"\b{_ANSWER} (?:needs? to|has to|must) (?:look|be|have|follow|match)\b"),
        ("look looks", r"\b(?:what|how) an? (?:\w+ ){1,3}looks?\b"),
        ("expected desired", rf"^(?:the )?(?:expected|desired) (?:json )?{_ANSWER}(?: is)?(?: :)?$"),
        (
            "형식은 양식은 포맷은 구조는",
            r"^(?:(?:출력|응답|반환|답변) )?(?:형식|양식|포맷|구조). (?:다음|아래)",
        ),
        # An indefinite subject is generic: "a ticket is written like this".
        ("like follows", r"^(?:an?|each|every) (?:\w+ ){1,6}(?:like (?:this|so)|as follows)(?: :)?$"),
        # The sentence promises a later answer. `split_words` removes the "'ll" of "I'll".
        (
            f"{_FORMAT_WORDS} form",
            r"\b(?:will|(?:i|we) (?:use|follow|respond|reply|return)) (?:\w+ ){0,4}"
            rf"(?:this|the following) (?:json )?(?:{_FORMAT}|form)\b",
        ),
        ("will", rf"\b{_ANSWER} will (?:look|be structured|be formatted)\b"),
        # The sentence introduces a copy of the input.
        ("input request message", r"^your (?:input|request|message) (?:was|is) :$"),
        ("sent wrote provided gave", r"^you (?:sent|wrote|provided|gave me) :$"),
    ],
    # In an offer, a definite article presupposes that the other part of the source exists.
    "remainder": [
        ("second third", r"\bthe (?:second|third) (?!look)"),
        ("next last", r"\bthe (?:next|last) (?:half|part|portion|chunk|section)\b"),
        ("다음 번째 후반 많은", r"\b(?:다음|두 번째|후반) (?:부분|페이지|절반)|\b더 많은 (?:항목|목록|결과)"),
    ],
    "value_request": [("me", r"\b(?:let me know|tell me) (?:the|your|how many)\b")],
}
_RULES_BY_TRIGGER: dict[str, list[tuple[_Implication, str]]] = {}
for _implication, _rules in _RULES.items():
    for _triggers, _pattern in _rules:
        for _trigger in _triggers.split():
            _RULES_BY_TRIGGER.setdefault(_trigger, []).append((_implication, _pattern))


def find_implied_error(
    tokens: list[Token], terms: AnswerTerms, *, is_adjacent: bool
) -> ProseErrorKind | None:
    """Return the kind of error that the sentence implies for an answer that has data, or None.

    Unless the sentence `is_adjacent` to the answer, it may introduce another value, such as a schema echo.
    """
    implications = set(_iter_implications(" ".join([token.text for token in tokens])))
    if not implications or not terms.has_data:
        return None
    named_fields = {name for token in tokens if token.word_class == "field" for name in token.fields}
    if named_fields and named_fields <= terms.empty_fields:
        return None  # The answer is consistent with a request for a value that it lacks.
    if "no_value" in implications or (is_adjacent and "introduction" in implications):
        return "no_value"
    if "remainder" in implications and any(token.word_class == "offer" for token in tokens):
        return "truncated" if terms.list_lengths else "ambiguous"
    # A `field_count` of 0 is a root scalar or list, or an answer that is not known yet.
    is_about_answer = named_fields or not terms.field_count
    return "ambiguous" if "value_request" in implications and is_about_answer else None


def _iter_implications(text: str) -> Iterator[_Implication]:
    if not text.isascii():
        text = text.replace("주세요", " 주세요").replace("주시면", " 주시면").replace("  ", " ")
    for trigger in _RULES_BY_TRIGGER.keys() & text.split():
        for implication, pattern in _RULES_BY_TRIGGER[trigger]:
            if re.search(pattern, text):
                yield implication
