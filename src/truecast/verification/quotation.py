"""Decides whether a value follows from the passage that a model quotes for it.

Any real passage can be quoted for an invented value, so a quotation counts only if the value can be derived
from it: a number by arithmetic, an identifier character by character, a name by its words.
"""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time, timedelta
from decimal import Decimal
from fractions import Fraction
from itertools import combinations, permutations, product

from truecast.core.evidence import Evidence
from truecast.core.validation_context import ValidationContext
from truecast.localization.field_hints import parse_field_hint
from truecast.localization.relative_dates import MONTHS, WEEKDAYS
from truecast.localization.text import Span
from truecast.verification.claims import Claim, names_person, split_words
from truecast.verification.evidence import create_evidence
from truecast.verification.grounding import locate_value, parse_amount, parse_temporal
from truecast.verification.quantities import convert_unit
from truecast.verification.source_index import SourceIndex, get_source_index
from truecast.verification.wording import extract_stems, is_transliteration

_MAX_OPERANDS = 8
_MAX_PASSAGE_LENGTH = 1000
# The start of a source, where its own date is.
_MAX_HEADER_LENGTH = 5000
# A string of more digits than this may be a phone number.
_PHONE_DIGITS = 8
# A code from a classification, such as `J18.9`, is no longer than this.
_MAX_CLASSIFICATION_CODE_LENGTH = 7
_PERIOD_UNITS = {"day": "day|net|일", "week": "week|주", "month": "month|개월|달", "year": "year|anniv|년"}
_NAME_WORDS = frozenset(
    {"name", "address", "customer", "company", "vendor", "person", "people", "이름", "성명", "주소"}
)
# The last word of the name of a field that holds a specific thing, which no other words imply.
_is_entity_noun = re.compile(
    r"(?:city|cities|location|venue|product|item|device|model|brand|merchant|supplier|employer|school"
    r"|university|medication|drug|username|account)s?|.*(?:도시|장소|상품|제품|품목|회사|학교|약품)명?"
).fullmatch
_mentions_speaker = re.compile(r"\b(?:i|me|myself)\b|\b저[와랑]|본인|\s외\s").search


def verify_quotation(claim: Claim, passage: str, context: ValidationContext) -> Evidence | None:
    """The evidence that `passage` gives for `claim`. None if it is absent or gives no support."""
    index = get_source_index(context)
    spans = index.strings.find(passage) if len(passage) <= _MAX_PASSAGE_LENGTH else []
    if not spans:
        return None
    start, end = spans[0]
    # The rest of the first and last word is included, so that a quoted fragment stays a fragment.
    start -= len(re.split(r"\s", index.text[max(0, start - 40) : start])[-1])
    end += len(re.split(r"\s", index.text[end : end + 40])[0])
    passage_context = replace(context, source=index.text[start:end])
    if span := locate_value(claim.value, passage_context, claim.node):
        return create_evidence("normalized", (start + span[0], start + span[1]), index, claim)
    if claim.policy == "stated" and _follows_from(claim, get_source_index(passage_context), index, context):
        return create_evidence("inferred", spans[0], index, claim)
    return None


def _follows_from(
    claim: Claim, passage: SourceIndex, source: SourceIndex, context: ValidationContext
) -> bool:
    if (number := parse_amount(claim.value, claim.node, context)) is not None:
        return number.is_finite() and _is_derived_number(number, claim, passage, context.today)
    if (temporal := parse_temporal(claim.value)) is not None:
        if type(temporal) is date:
            return _is_derived_date(temporal, passage, source, context.today)
        return _is_derived_time(temporal, passage)
    if claim.node.kind == "duration":
        return bool(passage.numbers or passage.calendar.time_spans or passage.find_count_word(Decimal(1)))
    text = str(claim.value)
    if "@" in text or "://" in text or text.startswith("www."):
        dictated = re.sub(r" dot | 닷 ", ".", re.sub(r" at | 골뱅이 ", "@", passage.lowercase))
        return bool(SourceIndex(dictated).strings.find(re.sub(r"^https?://", "", text)))
    if any(map(str.isdigit, text)) and not _has_stated_digits(text, passage):
        return False
    return _is_derived_text(text, claim, passage)


def _is_derived_number(number: Decimal, claim: Claim, passage: SourceIndex, today: date | None) -> bool:
    field = parse_field_hint(claim.node.hint)
    located = sorted((span, value) for value, spans in passage.numbers.items() for span in spans)
    if Fraction(number) in _iter_interval_lengths(passage, field.units, today):
        return True
    if not located:
        digit_runs = set(map(Decimal, re.findall(r"\d+", passage.lowercase)))
        # `mom, dad and me` states 3, and `the lamp` states 1.
        item_count = len(re.split(r", and |,| and | with | & |[와과랑] |하고 ", passage.lowercase))
        is_count = field.kind not in ("money", "measure") and not digit_runs and number == item_count
        return is_count or number in digit_runs or (number == 0 and not digit_runs)
    operands, results = [], list[Fraction]()
    for span, value in located[:_MAX_OPERANDS]:
        unit = passage.get_unit_at(span)
        conversions = (convert_unit(value, unit, target) for target in field.units) if unit else ()
        operand = next(filter(None, conversions), Fraction(value))
        results += [operand] if operand != value else []
        operands.append(operand / 100 if unit == ("share", "%") and operand == value else operand)
    operands += [Fraction(1)] if _mentions_speaker(passage.lowercase) else []
    for a, b in permutations(operands, 2):
        results += [a + b, a - b, a * b, a * (1 + b), a * (1 - b), *([a / b] if b else [])]
    results += [sum(operands, Fraction(0))] if len(operands) > 2 else []
    # A result may be rounded to the decimals that the value has, but a whole number must be exact.
    decimals = -int(number.normalize().as_tuple().exponent)
    tolerance = Fraction(1, 2 * 10**decimals) if decimals > 0 else 0
    is_stated_in_other_unit = number in passage.numbers
    return not is_stated_in_other_unit and any(abs(r - Fraction(number)) <= tolerance for r in results)


def _iter_interval_lengths(
    passage: SourceIndex, units: frozenset[tuple[str, str]], today: date | None
) -> Iterator[Fraction]:
    """The time between two times of day or two dates of `passage`, or the years from a date until `today`."""
    calendar = passage.calendar
    days = [day for _, day in calendar.dates[:_MAX_OPERANDS]]
    if ("time", "year") in units:
        for start, end in combinations(sorted([*days, *filter(None, [today])]), 2):
            yield Fraction(end.year - start.year - ((end.month, end.day) < (start.month, start.day)))
    else:
        for start, end in combinations(sorted(days), 2):
            yield from (Fraction((end - start).days + is_inclusive) for is_inclusive in (0, 1))
    minutes = [60 * stated.hour + stated.minute for stated in calendar.times[:_MAX_OPERANDS]]
    for (first, second), unit in product(combinations(minutes, 2), units):
        if length := convert_unit(Decimal((second - first) % 720), ("time", "min"), unit):
            yield length


def _is_derived_date(value: date, passage: SourceIndex, source: SourceIndex, today: date | None) -> bool:
    """Whether `value` is at the offset, or on the weekday or in the month, that `passage` states."""
    stated = passage.calendar.dates
    rest = _remove_spans(passage, [span for span, _ in stated] + passage.calendar.time_spans)
    written = [day for _, day in SourceIndex(source.text[:_MAX_HEADER_LENGTH]).calendar.dates]
    origins = [day for _, day in stated] or [*written, *filter(None, [today])]
    counts = [*rest.numbers, *map(Decimal, rest.digit_runs)]
    counts += [Decimal(1)] if re.search(r"\ban? (?:year|month|week|day)\b|일주일", rest.text) else []
    counts += [count for count in map(Decimal, range(1, 11)) if "anniversary" in rest.text]
    if any(_is_at_offset(value, origin, count, rest.text) for origin, count in product(origins, counts)):
        return True
    # Nothing states the date that the offset starts from.
    if counts and not origins and re.search("|".join(_PERIOD_UNITS.values()), rest.text):
        return True
    words = re.findall(r"[a-z]+|[가-힣]요일", passage.lowercase)
    # A weekday in a dated document is relative to that date, not to `today`.
    if any(WEEKDAYS.get(word) == value.weekday() for word in words) and not passage.calendar.full_date_spans:
        return any(abs((value - day).days) < 14 for day in written) or not (written or today)
    if passage.calendar.find_month(value.year, value.month) and not stated:
        return value.day == 1 or _is_month_end(value)
    return not stated and not counts and any(MONTHS.get(word) == value.month for word in words)


def _is_at_offset(value: date, origin: date, count: Decimal, text: str) -> bool:
    """A period may end on the day before the offset, and business days skip weekends and holidays."""
    if (
        re.search("business|working|영업일", text)
        and count <= abs((value - origin).days) <= count * 7 / 5 + 4
    ):
        return True
    units = [unit for unit, pattern in _PERIOD_UNITS.items() if re.search(pattern, text)] or ["day"]
    for end in value, value + timedelta(value < date.max):
        day_count = Decimal(abs((end - origin).days))
        lengths = {"day": day_count, "week": day_count / 7}
        if end.day == origin.day or (_is_month_end(end) and end.day < origin.day):
            month_count = Decimal(abs(12 * (end.year - origin.year) + end.month - origin.month))
            lengths |= {"month": month_count, "year": month_count / 12}
        if count in map(lengths.get, units):
            return True
    return False


def _is_month_end(day: date) -> bool:
    return day.day == monthrange(day.year, day.month)[1]


def _is_derived_time(value: date | time, passage: SourceIndex) -> bool:
    """A passage that states another time or datetime supports this one only if it also states an offset."""
    calendar = passage.calendar
    stated = [span for span, _ in calendar.dates] if isinstance(value, date) else calendar.time_spans
    rest = _remove_spans(passage, stated + calendar.time_spans)
    if rest.numbers or re.search(r"\ban? (?:year|month|week|day|hour)\b", rest.text):
        return True
    return not stated and any(word in MONTHS or word in WEEKDAYS for word in split_words(rest.text))


def _remove_spans(passage: SourceIndex, spans: list[Span]) -> SourceIndex:
    remainder = list(passage.lowercase)
    for start, end in spans:
        remainder[start:end] = " " * (end - start)
    return SourceIndex("".join(remainder))


def _has_stated_digits(text: str, passage: SourceIndex) -> bool:
    digits, stated_digits = ("".join(re.findall(r"\d", side)) for side in (text, passage.lowercase))
    if re.fullmatch(r"\+?[\d ().-]+", text) and len(digits) > _PHONE_DIGITS:
        # The two forms differ only in a country code of up to 3 digits, and a trunk prefix.
        stated = re.findall(r"\+?\d[\d ().-]{7,}\d", passage.lowercase)
        pairs = (sorted((digits.lstrip("0"), re.sub(r"\D", "", own).lstrip("0")), key=len) for own in stated)
        return any(long.endswith(short) and len(long) - len(short) <= 3 for short, long in pairs)
    if not stated_digits and re.fullmatch(r"[A-Z]\d[\w.]*", text):
        return len(text) <= _MAX_CLASSIFICATION_CODE_LENGTH
    # A word such as `INV-2026` must be whole, but `5` may be written as `five`.
    words = [word for word in re.findall(r"\w[\w./-]*\w|\w", text) if any(map(str.isdigit, word))]
    return all(
        passage.strings.find(word) or (re.fullmatch(r"[1-9]\d*", word) and passage.find_number(Decimal(word)))
        for word in words
    )


def _is_derived_text(text: str, claim: Claim, passage: SourceIndex) -> bool:
    words, stated = split_words(text), split_words(passage.text)
    key_words = split_words(claim.key)
    if _has_other_script(text) != _has_other_script(passage.text):  # A translation shares no word.
        is_name = names_person(claim.key) or (
            claim.path == ("name",) and len(words) > 1 and text != text.lower()
        )
        is_comparable = is_name and re.search("[가-힣]", text + passage.text)
        return not is_comparable or is_transliteration(text, passage.text)
    absent = [word for word in words if not any(_is_abbreviation(word, other) for other in stated)]
    if names_person(claim.key) or _is_entity_noun("".join(key_words[-1:])) or _NAME_WORDS & set(key_words):
        return not [word for word in absent if word.isalpha() and not passage.strings.find(word)]
    # A passage that names the field, as `Skills: Python` does, states the value and does not imply it.
    if absent == list(words) and _has_stem("".join(key_words[-1:]), passage):
        return _has_stem(text, passage)
    # `John Doe` is not derived from `John Smith`: it replaces one part of a name with another.
    unused_names = [
        word for word in passage.text.split() if word.istitle() and word.lower().strip(".,") not in words
    ]
    return not (text.istitle() and 0 < len(absent) < len(words) and unused_names)


def _has_stem(text: str, passage: SourceIndex) -> bool:
    """Whether `passage` has an inflection of a word of `text`. A name is not inflected."""
    return not text.istitle() and any(map(passage.strings.has_prefix, extract_stems(text)))


def _has_other_script(text: str) -> bool:
    return any(letter.isalpha() and letter > "\u024f" for letter in text)


def _is_abbreviation(first: str, second: str) -> bool:
    """Whether the words are equal, or one abbreviates the other as `rd` does `road`."""
    short, long = sorted((first, second), key=len)
    letters = iter(long)
    is_subsequence = short[0] == long[0] and all(letter in letters for letter in short)
    return first == second or (is_subsequence and len(short) <= 4 and len(long) - len(short) > 1)
