"""Where a source text states each string, number, amount, date and time.

Each kind of value is indexed on first use, in one pass. Every `find_*` method returns spans in source order.
"""

import re
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from truecast.core.validation_context import ValidationContext
from truecast.localization.currencies import CURRENCY_SYMBOLS, get_currency_codes, get_locale_conventions
from truecast.localization.money import parse_money
from truecast.localization.number_search import NumberScanner
from truecast.localization.text import MAX_TEXT_LENGTH, ConversionError, Span, build_alternation
from truecast.localization.unit_table import KOREAN_UNITS, get_unit, is_counter_word
from truecast.redaction import redact
from truecast.verification.calendar_index import CalendarIndex
from truecast.verification.text_index import TextIndex

_CURRENCY_SIGN = rf"{build_alternation(CURRENCY_SYMBOLS)}|[a-z]{{3}}"
# Maps one character to one character, so that offsets stay valid.
_TO_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−’\u00a0\u2009\u202f\u3000￦￥￡İ", "-'    ₩¥£I"
)
# Dates, times of day, phone numbers and codes such as `inv-0042`. Their digits are not quantities.
_find_compound_tokens = re.compile(
    r"(?=\d)(?:(?<![\d.,])\d+(?:[-/.]\d+){2,}(?!,\d)|(?<!\d)\d\d?(?::\d\d)+)|(?<![a-z])[a-z]++(?:-\d+)+"
).finditer
# `1.500.000`, and a ratio or range of decimals such as `3.8/4.0`.
_is_numeric_compound = re.compile(r"\d{1,3}(?:\.\d{3})+|\d{1,3}(?:\.\d+)?[-/]\d{1,3}(?:\.\d+)?").fullmatch
# Words that state a count without being numerals.
_COUNT_WORDS = {
    1: "an? single once first 첫 일(?=주일|년)",
    2: "pair couple both twice double second",
    3: "trio thrice triple third",
}


class SourceIndex:
    def __init__(
        self, text: str, locale: str | None = None, day_first: bool | None = None, today: date | None = None
    ) -> None:
        self.text = text
        self._locale = locale
        self._day_first = day_first
        self._today = today
        # A value that many records share is looked up once.
        self.memo: dict[object, list[Span]] = {}
        self._has_label: dict[str, bool] = {}

    @cached_property
    def lowercase(self) -> str:
        """The text in lower case and half-width forms, with the same offsets."""
        return (self.text if self.text.isascii() else self.text.translate(_TO_HALF_WIDTH)).lower()

    @cached_property
    def strings(self) -> TextIndex:
        return TextIndex(self.text)

    @cached_property
    def calendar(self) -> CalendarIndex:
        return CalendarIndex(self.lowercase, self._day_first, self._today)

    @cached_property
    def numbers(self) -> dict[Decimal, list[Span]]:
        """The spans of each number, without the digits of dates, times and identifiers."""
        separator = get_locale_conventions(self._locale).decimal_separator if self._locale else "."
        compounds = [match.span() for match in _find_compound_tokens(self.lowercase)]
        is_excluded = bytearray(len(self.text) + 1)
        for start, end in compounds + self.calendar.full_date_spans:
            if not _is_numeric_compound(self.lowercase, start, end):
                is_excluded[start:end] = b"\1" * (end - start)
        spans = defaultdict(list)
        for value, (start, end) in NumberScanner(self.lowercase, separator):
            if not is_excluded[end - 1]:
                spans[value].append((start, end))
        return dict(spans)

    def find_number(self, number: Decimal) -> list[Span]:
        return self.numbers.get(number, []) if number.is_finite() else []

    def find_count_word(self, number: Decimal) -> list[Span]:
        if number not in _COUNT_WORDS:
            return []
        pattern = rf"(?<!\w)(?:{'|'.join(_COUNT_WORDS[int(number)].split())})(?![a-z.-])"
        if pattern not in self.memo:
            self.memo[pattern] = [match.span() for match in re.finditer(pattern, self.lowercase)]
        return self.memo[pattern]

    @cached_property
    def number_spans(self) -> list[Span]:
        return sorted({span for spans in self.numbers.values() for span in spans})

    @cached_property
    def digit_runs(self) -> frozenset[str]:
        """Each maximal run of digits, without its leading zeros."""
        return frozenset(re.findall(r"0*(\d+)", self.lowercase))

    @cached_property
    def measurements(self) -> list[tuple[Decimal, tuple[str, str], Span]]:
        """Each number that has a unit. `a week` is 1 week, and `5'10"` is 70 inches."""
        numbers = [*self.numbers.items(), (Decimal(1), self.find_count_word(Decimal(1)))]
        return [
            (number, unit, span)
            for number, spans in numbers
            for span in spans
            if (unit := self.get_unit_at(span))
        ] + [
            (Decimal(12 * int(match[1]) + int(match[2])), ("length", "inch"), match.span())
            for match in re.finditer(r"(?<![\d.])(\d) ?(?:'|ft|feet|foot) ?(\d\d?)(?!\d)", self.lowercase)
        ]

    def find_money(self, amount: Decimal, currency: str) -> list[Span]:
        """The spans of `amount` that have no other currency or unit, each with its currency sign."""
        spans = []
        for span in self.find_number(amount):
            codes, extended = self.get_currency_at(span)
            if currency in codes or not (codes or self._is_followed_by_unit(span)):
                spans.append(extended)
        if not spans:  # In `12 dollars and 50 cents`, the amount is two numbers.
            for start, _ in self.find_number(Decimal(int(amount))):
                with suppress(ConversionError):
                    both = re.match(r".+?(?:cents?|센트)", self.lowercase[start : start + MAX_TEXT_LENGTH])
                    if both and parse_money(both[0], hint=currency)[0] == amount:
                        spans.append((start, start + both.end()))
        return spans

    def find_currency(self, code: str) -> list[Span]:
        """The amounts whose sign or currency name can mean the ISO 4217 `code`."""
        amounts = (self.get_currency_at(span) for spans in self.numbers.values() for span in spans)
        return sorted(span for codes, span in amounts if code in codes)

    def get_currency_at(self, span: Span) -> tuple[frozenset[str], Span]:
        """The currencies that the signs beside the number at `span` allow, and the span with those signs."""
        start, end = span
        before, after = self.lowercase[max(0, start - 12) : start], self.lowercase[end : end + 40]
        signs = []
        # In `5 USD 7 KRW` and `$5 $7`, a sign between two numbers belongs to one of them.
        left = re.search(rf"(?<![a-z\d가-힣])(?:(?<!\d )|(?=[$€£¥₩]))({_CURRENCY_SIGN}) ?\Z", before)
        if left and (codes := get_currency_codes(left[1])):
            signs.append(codes)
            start -= len(left[0])
        ending = r"(?![a-z\d])" + (r"(?! \d)" if signs else "")
        for name in r"[a-z]+ [a-z]+ [a-z]+", r"[a-z]+ [a-z]+|[가-힣]+ 달러", _CURRENCY_SIGN:
            if (right := re.match(rf" ?({name}){ending}", after)) and (codes := get_currency_codes(right[1])):
                signs.append(codes)
                end += len(right[0])
                break
        return frozenset.intersection(*signs) if signs else frozenset(), (start, end)

    def get_unit_at(self, span: Span) -> tuple[str, str] | None:
        """The dimension and name of the unit that follows the number at `span`."""
        word = re.match(r" ?(?!in\b)([A-Za-zμ°%/²]+|[가-힣]+)", self.text[span[1] : span[1] + 24])
        if word is None or word[1][0] < "가":
            return word and get_unit(word[1])
        # A Korean unit may be followed by a particle.
        return next(filter(None, (get_unit(word[1][:length]) for length in range(len(word[1]), 0, -1))), None)

    def get_line_number(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def get_line_span(self, offset: int) -> Span:
        starts, line = self._line_starts, self.get_line_number(offset)
        return starts[line - 1] if line else 0, starts[line] if line < len(starts) else len(self.text)

    def get_page_number(self, offset: int) -> int | None:
        return bisect_right(self._page_starts, offset) + 1 if self._page_starts else None

    @cached_property
    def redacted_text(self) -> str:
        """A slice of it is masked also where it is only a part of a sensitive number."""
        return redact(self.text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [match.end() for match in re.finditer(r"[\n\f]", self.text)]

    @cached_property
    def _page_starts(self) -> list[int]:
        return [match.end() for match in re.finditer(r"\f", self.text)]

    def has_labelled_number(self, label_pattern: str) -> bool:
        pattern = rf"(?<![a-z])(?:{label_pattern})(?:[은는]| is| due| of)?[^\w\n]{{0,6}}(?:[a-z]{{2,3}} ?)?\d"
        if pattern not in self._has_label:
            self._has_label[pattern] = re.search(pattern, self.lowercase) is not None
        return self._has_label[pattern]

    def _is_followed_by_unit(self, span: Span) -> bool:
        after = self.lowercase[span[1] : span[1] + 24]
        if word := re.match(r" ?(?!in\b)([a-z]+|%)", after):
            return bool(self.get_unit_at(span) or is_counter_word(word[1]))
        return after.startswith(tuple(KOREAN_UNITS))


# Plain Pydantic validates each field with a new context, so recent sources are shared between contexts.
_build_index = lru_cache(maxsize=2)(SourceIndex)


def get_source_index(context: ValidationContext) -> SourceIndex:
    """The one index of an extraction's source."""
    if SourceIndex not in context.derived:
        options = context.locale, context.day_first, context.today
        context.derived[SourceIndex] = _build_index(context.source or "", *options)
    index: SourceIndex = context.derived[SourceIndex]
    return index
