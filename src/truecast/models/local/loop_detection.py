"""Detects, token by token, a reply that repeats itself more often than its source can explain."""

import json
import re
from functools import cached_property

# A repetition is examined once it has this many copies of its unit and this many tokens.
_MIN_COPY_COUNT = 4
_MIN_TOKEN_COUNT = 24
_MAX_PERIOD = 64
_MIN_DIGIT_LIMIT = 20
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_WORD = re.compile(r"[0-9]+|[^\W\d_]+")
_SEGMENT = re.compile(r"\w[^\n.,;!?。]*")


class LoopDetector:
    """`schema_text` contains the keys and enum values, which a reply repeats without copying them."""

    def __init__(self, source: str, schema_text: str) -> None:
        self._source = source
        self._schema_text = schema_text
        self._tokens: list[str] = []
        # By period: how many consecutive tokens equal the token that is one period before them.
        self._match_counts = dict.fromkeys(range(1, _MAX_PERIOD + 1), 0)
        self._digit_limit = max([_MIN_DIGIT_LIMIT, *(len(run) + 1 for run in re.findall(r"\d+", source))])

    def add_token(self, token: str) -> str | None:
        """Return a description of the loop that `token` completes, or None."""
        tokens = self._tokens
        for period, count in self._match_counts.items():
            self._match_counts[period] = (
                count + 1 if period <= len(tokens) and tokens[-period] == token else 0
            )
        tokens.append(token)
        if self._has_reached_digit_limit():
            return f"a number reached {self._digit_limit} digits"
        for period, count in self._match_counts.items():
            copy_count = count // period + 1
            if copy_count >= _MIN_COPY_COUNT and copy_count * period >= _MIN_TOKEN_COUNT:
                if self._is_explained("".join(tokens[-period:]), copy_count):
                    return None
                return f"a sequence of {period} token(s) was repeated {copy_count} times"
        return None

    def _has_reached_digit_limit(self) -> bool:
        long_number = rf"\d{{{self._digit_limit}}}"
        if not re.search(long_number, "".join(self._tokens[-self._digit_limit :])):
            return False
        return re.search(long_number, _STRING.sub('""', "".join(self._tokens))) is not None

    def _is_explained(self, unit: str, copy_count: int) -> bool:
        """Whether the source can account for `copy_count` consecutive copies of `unit`."""
        if "," not in unit:  # The repetition is inside one scalar, so it must be a quotation.
            return (unit * copy_count).strip() in self._escaped_source and bool(unit.strip())
        words = set(_WORD.findall(unit.casefold())) - self._schema_words
        occurrence_count = max(map(self._count_occurrences, words), default=0)
        # A value that is not copied, such as `true`, may occur once for each line or clause.
        return copy_count <= (occurrence_count or self._segment_count)

    def _count_occurrences(self, word: str) -> int:
        # A Korean word is followed by particles, so only ASCII words are matched whole.
        boundary = "[0-9]" if word.isdigit() else "[a-z]"
        pattern = f"(?<!{boundary}){word}(?!{boundary})" if word.isascii() else re.escape(word)
        return len(re.findall(pattern, self._source.casefold()))

    @cached_property
    def _escaped_source(self) -> str:
        """The source as a JSON string would contain it, with and without its line breaks."""
        return json.dumps([self._source, " ".join(self._source.split())], ensure_ascii=False)

    @cached_property
    def _schema_words(self) -> set[str]:
        return {"true", "false", "null", *_WORD.findall(self._schema_text.casefold())}

    @cached_property
    def _segment_count(self) -> int:
        return len(_SEGMENT.findall(self._source))
