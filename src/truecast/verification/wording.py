"""Compares the words of a composed text or a name with those of the source."""

import re
import unicodedata

from truecast.verification.claims import Claim, split_words
from truecast.verification.source_index import SourceIndex

_MIN_SENTENCE_WORDS = 5
_STOP_WORDS = """the and for with from that this has have had was were are will would shall should may can
    not but its his her their they she you our who which when been being into about also per"""
# The last word of the name of a field that holds a phrase in the model's own words.
_is_prose_noun = re.compile(
    r"(?:title|subject|task|todo|issue|problem|complaint|request|resolution|decision|note|comment|detail"
    r"|purpose|agenda|outcome|tried|highlight|point|pro|con|feedback|question|instruction)s?"
    r"|.*(?:제목|내용|문제|요청|사항|할일|업무|안건|메모|비고)"
).fullmatch
# Consonants that romanizations of one Korean sound interchange. Other letters vary too much to compare.
_CONSONANT_CLASSES = str.maketrans("gcqbfvdz", "kkkppptj", "aeiouhwyrl")


def is_composed(claim: Claim, index: SourceIndex) -> bool:
    """Whether the value paraphrases or translates the source, and adds no number or name to it."""
    if not isinstance(text := claim.value, str):
        return False
    key_words = split_words(claim.key)
    is_prose = "action" in key_words or (
        bool(key_words) and "job" not in key_words and _is_prose_noun(key_words[-1]) is not None
    )
    words = re.findall(r"[^\W\d_]+", text)
    is_title_case = 2 * sum(word[0].isupper() for word in words[1:]) >= len(words) - 1
    is_sentence = len(text.split()) >= _MIN_SENTENCE_WORDS and not is_title_case
    if not (is_sentence or (is_prose and len(text.split()) > 1)) or not _has_stated_numbers(text, index):
        return False
    if _is_korean(text) != _is_korean(index.text[:2000]):
        return is_sentence
    names = [] if is_title_case else re.findall(r"(?<=[^.!?] )[A-Z]\w+", text)
    stems = extract_stems(text)
    stated_count = sum(map(index.strings.has_prefix, stems))
    # In a short phrase, one shared word may be a coincidence.
    is_related = (3 if is_sentence else 2) * stated_count >= len(stems)
    return is_related and stated_count > 0 and all(map(index.strings.find, names))


def extract_stems(text: str) -> list[str]:
    """The content words of `text` without their endings. Two syllables are the stem of most Korean words."""
    stop_words = _STOP_WORDS.split()
    return [
        word[:2] if _is_korean(word) else re.sub(r"(?<=\w{4})(?:ing|ed|ies|es|ion|ly|[esy])$", "", word)[:6]
        for word in re.findall(r"[^\W\d_]+", text.lower())
        if len(word) > (1 if _is_korean(word) else 2) and word not in stop_words
    ]


def is_transliteration(name: str, passage: str) -> bool:
    """Whether each word of `name` has the consonants of a part of `passage`, in Hangul or Latin letters."""
    stated = _extract_consonants(passage)
    return all(_extract_consonants(word) in stated for word in name.split())


def _extract_consonants(text: str) -> str:
    # The Unicode name of a Hangul syllable ends with its romanization.
    latin = re.sub("[가-힣]", lambda match: unicodedata.name(match[0]).split()[-1].replace("C", "J"), text)
    letters = re.sub("[^a-z]", "", latin.lower()).replace("ch", "j").replace("ng", "n")
    return re.sub(r"(.)\1+", r"\1", letters.translate(_CONSONANT_CLASSES))


def _has_stated_numbers(text: str, index: SourceIndex) -> bool:
    """Whether the source states each number of `text` by value, or else each of its digit runs."""
    remainder = list(text)
    for number, spans in SourceIndex(text).numbers.items():
        is_stated = bool(index.find_number(number) or index.find_count_word(number))
        for start, end in spans:
            if is_stated:
                remainder[start:end] = " " * (end - start)
            # `one` is also a pronoun, and 두 is also the first syllable of 두통.
            elif text[start].isalpha() and number != 1 and not text[end : end + 1].isalpha():
                return False
    return SourceIndex("".join(remainder)).digit_runs <= index.digit_runs


def _is_korean(text: str) -> bool:
    return 3 * len(re.findall("[가-힣]", text)) > len(re.findall("[A-Za-z]", text))
