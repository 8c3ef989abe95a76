"""Find every number in a text by longest match: `3만 5천` contains neither 3 nor 5,000."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal

from truecast.localization.numerals import (
    LETTER_SCALES,
    MULTIPLIERS,
    NUMERAL_TOKEN,
    SINO_KOREAN,
    TOKEN_SEPARATOR,
    DecimalSeparator,
    multiply_exactly,
    parse_numeral,
)
from truecast.localization.text import MAX_TEXT_LENGTH, ConversionError, Span, build_alternation
from truecast.localization.unit_table import KOREAN_UNITS

_TOKEN = re.compile(NUMERAL_TOKEN)
_NEXT_TOKEN = re.compile(rf"{TOKEN_SEPARATOR}({NUMERAL_TOKEN})")
_CELL = re.compile(r"\d+(?:\.\d+)?")
_UNIT = re.compile(
    rf" ?{build_alternation(KOREAN_UNITS, ['원', '달러', '엔', '유로', '위안'])}"
    r"|(?<=[나둘셋넷섯곱덟홉])(?:이?[요랑서]|[씩만을를와과])"
)
_LETTER_SCALE = re.compile(rf" ?({build_alternation(LETTER_SCALES)})(?![a-z])")


class NumberScanner:
    """Iterates over the value and span of each number in a lowercase text."""

    def __init__(self, text: str, decimal_separator: DecimalSeparator) -> None:
        self.text, self.decimal_separator = text, decimal_separator

    def __iter__(self) -> Iterator[tuple[Decimal, Span]]:
        position = 0
        while first_token := _TOKEN.search(self.text, position):
            start, position = first_token.span()
            if first_token[0][0] == "." and self.text[start - 1 : start].isalnum():
                position = start + 1
                continue
            if "," in first_token[0] and self._is_in_csv_row(start, position):
                for cell in _CELL.finditer(self.text, start, position):
                    yield from self._apply_sign_and_scale(Decimal(cell[0]), *cell.span())
                if not self._match_longest(first_token):
                    continue
            if longest := self._match_longest(first_token):
                value, position = longest
                yield from self._apply_sign_and_scale(value, start, position)
                if " " not in first_token[0] or position != first_token.end():
                    continue
            # `5 100` may be two numbers, and `1,2,3` and `2026.3.4` are three.
            for digits in re.finditer(r"\d+" if not longest else r"\d+(?:\.\d+)?", first_token[0]):
                yield Decimal(digits[0]), (start + digits.start(), start + digits.end())

    def _is_in_csv_row(self, start: int, end: int) -> bool:
        """Whether a comma with no space adjoins the token, so that its own commas may delimit cells too."""
        before, after = self.text[max(0, start - 2) : start].removesuffix("-"), self.text[end : end + 2]
        return before.endswith(",") or (len(after.strip()) == 2 and after[0] == ",")

    def _match_longest(self, first_token: re.Match[str]) -> tuple[Decimal, int] | None:
        # Inside a word, only a monetary amount matches, as in 일금오만원.
        is_inside_word = _is_hangul(first_token[0], 0) and _is_hangul(self.text, first_token.start() - 1)
        longest, tokens, end = None, [first_token[0]], first_token.end()
        while end - first_token.start() <= MAX_TEXT_LENGTH:
            try:
                value = parse_numeral(tokens, self.decimal_separator)
                is_amount = len(tokens) > 1 and self.text.startswith("원", end)
                if self._is_valid_end(tokens, end) and (is_amount or not is_inside_word):
                    longest = value, end
            except ConversionError as error:
                # A following 만 disambiguates 1억 2천, but no token can make a malformed numeral valid.
                if not error.ambiguous:
                    break
            if not (next_token := _NEXT_TOKEN.match(self.text, end)):
                break
            tokens, end = [*tokens, next_token[1]], next_token.end()
        return longest

    def _is_valid_end(self, tokens: list[str], end: int) -> bool:
        """Most Korean digits are also words or syllables of words: 이, 사, 만, 한, 네."""
        last_token = tokens[-1]
        if not _is_hangul(last_token, 0):
            return tokens[0] != "만" or self.text.startswith("원", end)
        if last_token in MULTIPLIERS and len(tokens) > 1 and not tokens[0].isalpha():
            is_attached = self.text[end - 2] != " " and last_token != "조"
            return is_attached or not _is_hangul(self.text, end) or bool(_UNIT.match(self.text, end))
        if last_token in SINO_KOREAN and (len(tokens) == 1 or not tokens[0].isalpha()):
            return False
        is_standalone = len("".join(tokens)) > 1 and not _is_hangul(self.text, end)
        return is_standalone or bool(_UNIT.match(self.text, end))

    def _apply_sign_and_scale(self, value: Decimal, start: int, end: int) -> Iterator[tuple[Decimal, Span]]:
        prefix, numeral = self.text[max(0, start - 6) : start], self.text[start:end]
        values = [(value, end)]
        if letter_scale := _LETTER_SCALE.match(self.text, end):
            scaled = multiply_exactly(value, LETTER_SCALES[letter_scale[1]]), letter_scale.end()
            values = (
                [scaled] if prefix.endswith(tuple("$€£¥₩")) or letter_scale[0] == "k" else [*values, scaled]
            )
        elif "." in numeral[-4:-3] and re.search(r"€|eur", prefix + self.text[end : end + 4]):
            with suppress(ConversionError):
                values.append((parse_numeral(_TOKEN.findall(numeral), ","), end))
        minus = re.search(r"(?:(?<![\w%)-])-[$€£¥₩]?|minus |영하 ?|마이너스 ?)$", prefix)
        for number, number_end in values:
            # A dash at the start of a line may be a bullet.
            if not minus or prefix.endswith("\n-"):
                yield number, (start, number_end)
            if minus or re.search(r"\([$€£¥₩]?$", prefix):
                yield number.copy_negate(), (start - (len(minus[0]) if minus else 0), number_end)


def _is_hangul(text: str, index: int) -> bool:
    return "가" <= text[index : index + 1] <= "힣"
