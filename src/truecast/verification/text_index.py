"""Finds every occurrence of a string in a source, as whole tokens.

Case, Unicode form, white space and punctuation between words are ignored. A Latin, Greek or Cyrillic word
and a number match only as a whole. A Korean word takes particles and forms compounds, so each of its
syllables is a token.

Cost: O(n log n) to build, and O(log n + matches) for each distinct string.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from truecast.localization.text import Span, normalize_unicode

_LETTERS = r"A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u052f\u1e00-\u1fff\ufb00-\ufb06Ａ-Ｚａ-ｚ"
_IGNORED = (
    r"""\s.,:;!?'"`()\[\]{}<>|/\\*_·•…。、，．：（）「」‘’ʼ“”\-‐‑‒–—－\u00ad\u200b-\u200f\u2060\ufeff"""
)
_find_tokens = re.compile(
    rf"[{_LETTERS}]+(?:\u00ad[{_LETTERS}]+)*|\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?"
    r"|[가-힣][\u11a8-\u11ff]?|[\u1100-\u115f][\u1160-\u11ff]*"
    # The dash of `-5` and of the grade `A-` is a sign, not a separator.
    r"|(?<![\w\s]{2})(?<!\w)-(?=\d)|(?<=\b[A-Z])-(?![\w-])"
    rf"|[^{_IGNORED}][\u3099\u309a\uff9e\uff9f]?"
).finditer
# Suffixes of the source are sorted by this many characters.
_KEY_LENGTH = 32
# With fewer digits, `1-2` and `12` are different values. With more, they are one phone or account number.
_MIN_REGROUPED_DIGITS = 7
_is_address = re.compile(r"\S+@\S+|(?:\w+://|www\.)\S+").fullmatch
_match_numeric_suffix = re.compile(r"_\d+(?![\w.-]*\.[a-z]{2})").match
_search_digit = re.compile(r"\d").search
_INFLECTIONS = (("", "s"), ("", "es"), ("y", "ies"), ("s", ""), ("es", ""), ("ies", "y"))


class TextIndex:
    def __init__(self, text: str) -> None:
        self._text = text
        self._has_underscore = "_" in text
        tokens = list(_find_tokens(text))
        self._spans = [token.span() for token in tokens]
        words = _normalize_tokens(text, tokens)
        self._normalized = normalized = "".join(words)
        self._offsets = list(accumulate(map(len, words), initial=0))
        keys = [normalized[offset : offset + _KEY_LENGTH] for offset in self._offsets[:-1]]
        self._token_order = sorted(range(len(keys)), key=keys.__getitem__)
        self._sorted_keys = [keys[position] for position in self._token_order]

    def find(self, value: str) -> list[Span]:
        """The spans of `value` in source order, or else those of its plural or singular."""
        target = "".join(_normalize_tokens(value, _find_tokens(value)))
        spans = self._find_normalized(target) if target else _find_verbatim(self._text, value.strip())
        if not spans and re.search(r"(?<!\w)[a-zA-Z]{3,}$", value):
            forms = (target.removesuffix(old) + new for old, new in _INFLECTIONS if target.endswith(old))
            # `Robert` is not the singular of `Roberts`, so a capitalized word on both sides must be equal.
            is_name = value.split()[-1].istitle()
            spans = sorted(
                span
                for form in forms
                for span in self._find_normalized(form)
                if not (is_name and self._text[slice(*span)].split()[-1].istitle())
            )
        if _search_digit(target) or _is_address(value):
            return [span for span in spans if self._is_same_identifier(value, *span)]
        if self._has_underscore:  # `jlee` is a fragment of `jlee_92`.
            return [span for span in spans if not _match_numeric_suffix(self._text, span[1])]
        return spans

    def has_prefix(self, prefix: str) -> bool:
        """Whether a token starts with `prefix`, which is in lower case."""
        position = bisect_left(self._sorted_keys, prefix)
        return any(key.startswith(prefix) for key in self._sorted_keys[position : position + 1])

    def _find_normalized(self, target: str) -> list[Span]:
        prefix, offsets, spans = target[:_KEY_LENGTH], self._offsets, []
        low = bisect_left(self._sorted_keys, prefix)
        high = bisect_right(self._sorted_keys, prefix + "\U0010ffff", low)
        for first in sorted(self._token_order[low:high]):
            end = offsets[first] + len(target)
            last = bisect_left(offsets, end, first)
            if self._normalized.startswith(target, offsets[first]) and offsets[last] == end:
                spans.append((self._spans[first][0], self._spans[last - 1][1]))
        return spans

    def _is_same_identifier(self, value: str, start: int, end: int) -> bool:
        """Whether the match is a whole identifier, and its separators leave the meaning unchanged."""
        matched = self._text[start:end]
        before, after = self._text[max(0, start - 2) : start], self._text[end : end + 2]
        if _is_address(value):
            is_fragment = re.search(r"[A-Za-z0-9][._+@-]\Z", before) or re.match(r"[._@/-][A-Za-z0-9]", after)
            return not is_fragment and matched.casefold() == value.casefold().rstrip("/")
        groups = re.findall(r"\d+", normalize_unicode(value))
        is_regrouped = groups != re.findall(r"\d+", normalize_unicode(matched))
        if is_regrouped and sum(map(len, groups)) < _MIN_REGROUPED_DIGITS:
            return False
        words = matched.split()
        before = re.sub(r"(?<!\w)[vV]\Z", "", before)  # The version `v2.1` is `2.1`.
        return not (
            (_has_digit(words[0]) and re.search(r"(?:[A-Za-z0-9][-_]?|\d[/.])\Z", before))
            or (_has_digit(words[-1]) and re.match(r"[-_][A-Za-z0-9]|[/.]\d|[A-Za-z0-9]", after))
        )


def _has_digit(word: str) -> bool:
    return word.isascii() and any(map(str.isdigit, word))


def _normalize_tokens(text: str, tokens: Iterable[re.Match[str]]) -> list[str]:
    if text.isascii():
        return [token[0].lower() for token in tokens]
    words = (token[0] for token in tokens)
    return [word if "가" <= word[-1] <= "힣" else normalize_unicode(word).casefold() for word in words]


def _find_verbatim(text: str, punctuation: str) -> list[Span]:
    start = text.find(punctuation) if punctuation else -1
    return [(start, start + len(punctuation))] if start >= 0 else []
