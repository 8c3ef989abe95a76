"""Splits prose into words, and assigns each word or phrase its class."""

import re
from functools import lru_cache
from typing import Literal

from truecast.syntax.lexicon_english import (
    ENGLISH_MONTHS,
    ENGLISH_NUMBERS,
    ENGLISH_WORDS,
    OTHER_LANGUAGE_WORDS,
)
from truecast.syntax.lexicon_korean import KOREAN_ENDINGS, KOREAN_NUMBERS, KOREAN_WORDS

type WordClass = Literal[
    # Allowed anywhere.
    "neutral",
    "noun",  # A kind of source or record.
    "format",  # A word about the structure of the answer, or about extracting it.
    "presentation",  # "here", "below"
    "report",  # A verb that attributes a statement to the source.
    "offer",  # Starts an offer of further help.
    "conclusion",  # "therefore"
    "derivation",  # Announces step-by-step reasoning.
    "reason",  # "because"
    "speaker",  # "I"
    "operator",
    "punctuation",
    # Allowed if the answer or the rest of the sentence explains them.
    "field",
    "value",
    "number",
    "attribute",  # A noun of `ATTRIBUTE_SYNONYMS` that names no field.
    "creation",  # A verb that may say that the model invented a value.
    "relation",  # A word that may say what a value includes, or how it was derived.
    "totality",
    "negation",
    "empty",
    "empty_literal",  # `EMPTY_LITERAL`
    "contrast",
    "omission",
    "unit",
    "currency",
    "unknown",
    # Qualifiers, which are never allowed. The class determines the error kind.
    "partial",
    "example",
    "doubt",
    "scale",
]

# Each line has the words by which prose may refer to one field.
ATTRIBUTE_SYNONYMS = [
    frozenset(line.split())
    for line in """price cost amount total subtotal fee 가격 금액 단가 합계 총액 비용
    quantity qty 수량 개수
    name 이름 성명 성함
    surname 성
    email mail contact 이메일 연락처
    phone telephone tel mobile contact 전화 전화번호 연락처 휴대폰
    address street city country 주소 도시 국가
    date deadline due year 날짜 일자 마감일 연도
    time 시간 시각
    age birthday 나이 연령 생년월일
    title 제목 직함
    tax vat 세금 부가세
    discount 할인
    color colour 색상
    size weight 크기 무게
    url link website 링크
    id identifier sku 번호
    mg milligram
    kg kilogram
    km kilometer
    unit currency 통화""".splitlines()
]
# Replaces a `[]` or `{}` that prose mentions.
EMPTY_LITERAL = "∅"
MAX_PHRASE_WORDS = 4
_MAX_WORD_LENGTH = 30
# No longer sentence is judged.
MAX_SENTENCE_LENGTH = 2000

WORD_CLASSES: dict[str, WordClass] = {
    word.replace("_", " "): word_class  # type: ignore[misc]
    for table in (
        {"attribute": " ".join(map(" ".join, ATTRIBUTE_SYNONYMS)), "neutral": OTHER_LANGUAGE_WORDS},
        {"punctuation": ", : =", "empty_literal": EMPTY_LITERAL},
        ENGLISH_WORDS,
        KOREAN_WORDS,
    )
    for word_class, words in table.items()
    for word in words.split()
}
# Every proper prefix of a phrase in `WORD_CLASSES`.
PHRASE_PREFIXES = frozenset(
    phrase.rsplit(" ", count)[0] for phrase in WORD_CLASSES for count in range(1, phrase.count(" ") + 1)
)
NUMBER_WORDS = {word: number for number, word in enumerate(ENGLISH_NUMBERS.split())} | KOREAN_NUMBERS
NUMBER_WORDS |= {word: number for number, word in enumerate(ENGLISH_MONTHS.split(), 1)}
NUMBER_WORDS |= {word[:3]: number for number, word in enumerate(ENGLISH_MONTHS.split(), 1)}
_ENDINGS = frozenset(KOREAN_ENDINGS.split())
# In order of precedence, for a word that has several morphemes.
_MARKED_CLASSES = ("example", "partial", "doubt", "omission", "scale", "unit", "currency", "negation")
# Each English suffix, and what replaces it in the stem.
_SUFFIX_RULES = "s> es> ies>y ied>y d> ed> ing> ing>e ly> ance> ence> ment> ion> ion>e ation> ation>e"
_SUFFIXES = [rule.split(">") for rule in _SUFFIX_RULES.split()]

_find_words = re.compile(
    r"(?<![\w.+-])[a-z][a-z\d.+_-]*+@[a-z\d.-]*[a-z]"
    r"|(?:(?<![\w.-])-)?\d++(?:,\d{3}(?!\d))*+(?:\.\d++)?|[가-힣]++|[^\W\d_가-힣\u3040-\u9fff]++|[\u3040-\u9fff]++"
    r"|[,:=?%$€£₩¥≈+×÷∅]|~(?=\d)|(?<=[\d ])\*(?=[ \d])"
).findall
_replace_negative_contraction = re.compile(r"(?:\bca|\bwo|(?<=\w))n['’]t\b").sub
_replace_contraction = re.compile(r"(?<=\w)['’](?:s|ve|ll|d|re|m)\b|(?<=\d)(?:st|nd|rd|th)\b").sub
_replace_camel_case = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])").sub
_replace_month_may = re.compile(r"May(?= \d)").sub


def split_words(text: str) -> list[str]:
    """Return the lower-case words, numbers and significant symbols of `text`."""
    if "May " in text:
        text = _replace_month_may("5", text)
    # Slicing bounds the size of a cache entry.
    return [word for chunk in text.split() for word in _split_chunk(chunk[:MAX_SENTENCE_LENGTH])]


@lru_cache(maxsize=4096)
def _split_chunk(chunk: str) -> list[str]:
    """`chunk` has no whitespace. It is padded because `*` is an operator only between spaces or digits."""
    text = _replace_camel_case(" ", chunk).lower()
    text = _replace_contraction("", _replace_negative_contraction(" not", text))
    return _find_words(f" {text} ")


def is_korean(word: str) -> bool:
    return "가" <= word[0] <= "힣"


@lru_cache(maxsize=4096)
def get_stems(word: str) -> tuple[str, ...]:
    """Return `word`, and each form of it without an English suffix or Korean endings."""
    stems = [word]
    if is_korean(word):
        for length in range(min(len(word), _MAX_WORD_LENGTH) - 1, 0, -1):
            if _split_morphemes(word[length:], has_stems=False) is not None:
                stems.append(word[:length])
        return tuple(stems)
    for suffix, replacement in _SUFFIXES if word[-1].isalpha() else ():
        if word.endswith(suffix) and len(word) > len(suffix) + 2:
            stem = word.removesuffix(suffix)
            stems.append(stem + replacement)
            if stem[-1] == stem[-2]:
                stems.append(stem[:-1])
    return tuple(stems)


@lru_cache(maxsize=4096)
def classify_word(word: str) -> WordClass:
    if word[-1].isdigit() or word in NUMBER_WORDS:
        return "number"
    if word in WORD_CLASSES:
        return WORD_CLASSES[word]
    if len(word) == 1 and word.isascii():
        return "neutral"  # A variable name or a list label.
    if word[0] < "\u3040":
        return next((WORD_CLASSES[stem] for stem in get_stems(word) if stem in WORD_CLASSES), "unknown")
    morphemes = _split_morphemes(word, has_stems=True)
    if morphemes and morphemes[0] not in WORD_CLASSES and not _ENDINGS.issuperset(morphemes):
        morphemes = None  # No ending precedes a stem: 가명 (alias) is not 가 + 명.
    # A word that cannot be split may still contain a qualifier. One syllable is too short to identify it.
    substrings = morphemes or [word[i : i + size] for i in range(len(word)) for size in (2, 3, 4)]
    classes = [WORD_CLASSES[part] for part in substrings if part in WORD_CLASSES]
    if "없" in word or "않" in word:
        classes.append("negation")
    for word_class in (*_MARKED_CLASSES, "contrast", "creation", "relation", "offer"):
        if word_class in classes:
            return word_class
    if morphemes is None:
        return "unknown"
    return next((word_class for word_class in classes if word_class != "neutral"), "neutral")


@lru_cache(maxsize=4096)
def _split_morphemes(word: str, *, has_stems: bool) -> tuple[str, ...] | None:
    """Split `word` into endings and, if `has_stems`, lexicon entries. Longer morphemes take precedence."""
    if not word:
        return ()
    if len(word) > _MAX_WORD_LENGTH:
        return None
    for length in range(min(len(word), 6), 0, -1):
        head = word[:length]
        is_morpheme = head in _ENDINGS or (has_stems and head in WORD_CLASSES)
        if is_morpheme and (tail := _split_morphemes(word[length:], has_stems=has_stems)) is not None:
            return (head, *tail)
    return None
