"""Parse an unsigned numeral without a unit: `1.234,50`, `1억 2,500만`, `twenty-one`, `스물두`.

English and Korean share one grammar. A coefficient may precede a small multiplier (십, 백, 천, hundred), and
a section of such terms may precede a large multiplier (만, 억, thousand, million). Each term must be less
than the previous multiplier, which rejects `이삼만` and `nineteen eighty`. Arithmetic is exact.
"""

import re
from decimal import Context, Decimal, localcontext
from itertools import pairwise
from typing import Literal

from truecast.localization.text import (
    MAX_TEXT_LENGTH,
    ConversionError,
    build_alternation,
    build_lookup,
    build_numbered_lookup,
)

# The decimal separator to assume in `1.234` and `1,234`, or None if it is unknown.
type DecimalSeparator = Literal[".", ","] | None

SINO_KOREAN = build_numbered_lookup("영|일|이|삼|사|오|육|칠|팔|구", 0)
_ENGLISH = """zero | one | two | three | four | five | six | seven | eight | nine | ten | eleven | twelve
    | thirteen | fourteen | fifteen | sixteen | seventeen | eighteen | nineteen"""
_NATIVE_KOREAN = build_numbered_lookup(
    "하나 한 | 둘 두 | 셋 세 석 | 넷 네 넉 | 다섯 | 여섯 | 일곱 | 여덟 | 아홉", 1
)
_DIGIT_WORDS = {"half a": 0.5} | build_numbered_lookup(_ENGLISH, 0) | SINO_KOREAN | _NATIVE_KOREAN
_TENS = """열 | twenty 스물 스무 | thirty 서른 | forty 마흔 | fifty 쉰 | sixty 예순 | seventy 일흔
    | eighty 여든 | ninety 아흔"""
TENS = {word: 10 * tens for word, tens in build_numbered_lookup(_TENS, 1).items()}
_SMALL_MULTIPLIERS = build_lookup({10: "십", 100: "백 百 hundred", 1000: "천 千"})
_LARGE_MULTIPLIERS = build_lookup(
    {10**3: "thousand", 10**4: "만 万 萬", 10**5: "lakh lakhs", 10**6: "million", 10**7: "crore crores"}
    | {10**8: "억 億", 10**9: "billion bn", 10**12: "trillion tn 조", 12: "dozen"}
)
MULTIPLIERS = _SMALL_MULTIPLIERS | _LARGE_MULTIPLIERS
# These suffixes are multipliers on a monetary amount, but may be units elsewhere.
LETTER_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "mm": 10**6, "mil": 10**6, "b": 10**9}

# Atomic, and bounded where a match may start at each group, so that a search stays linear.
_DIGITS_PATTERN = r"(?>(?:\d{1,3}(?:[ ']\d{3}(?!\d)){1,12}(?:[.,]\d+)?|\d+(?:[.,]\d+)*|\.\d+)(?:e[-+]?\d+)?)"
_WORDS = [*_DIGIT_WORDS, *TENS, *MULTIPLIERS]
_ENGLISH_WORD = build_alternation([word for word in _WORDS if word.isascii()])
_KOREAN_WORD = build_alternation([word for word in _WORDS if not word.isascii()])
# One token of a numeral. Use these patterns with re.IGNORECASE.
NUMERAL_TOKEN = rf"(?:{_DIGITS_PATTERN}|(?<![a-z]){_ENGLISH_WORD}(?![a-z])|{_KOREAN_WORD})"
TOKEN_SEPARATOR = (
    r"(?:(?<=ty)-|(?:(?<=hundred)|(?<=thousand)|(?<=llion)),? and |(?:(?<=thousand)|(?<=llion)), | ?)"
)

_MAX_EXPONENT = 400
_EXACT_CONTEXT = Context(prec=2 * (MAX_TEXT_LENGTH + _MAX_EXPONENT))
_MALFORMED_MESSAGE = "not a single number; write it in plain digits, such as 1234.5"
# In speech 2천 5 is 2,500, 3만 5 is 35,000, and 1억 2천 is 120,000,000.
_MISSING_MULTIPLIER_MESSAGE = "the last term has no multiplier; write the number in plain digits"


def parse_numeral(tokens: list[str], decimal_separator: DecimalSeparator) -> Decimal:
    """Return the value of `tokens`, which are consecutive matches of NUMERAL_TOKEN."""
    tokens = [token.lower() for token in tokens]
    for index, (token, next_token) in enumerate(pairwise(tokens), 1):
        # In `1.5만 5천` the fraction overlaps the next term. 한 만원 means "about ten thousand won".
        overlaps_fraction = "." in token and not set(tokens[index:]) <= MULTIPLIERS.keys()
        if (
            overlaps_fraction
            or next_token == "half a"
            or (token in _NATIVE_KOREAN and next_token in MULTIPLIERS)
        ):
            raise ConversionError(_MALFORMED_MESSAGE)
    if len(tokens) == 1 and not tokens[0][-1].isalpha():
        return _parse_digits(tokens[0], decimal_separator)
    with localcontext(_EXACT_CONTEXT):
        total, upper_bound, section = Decimal(0), None, []
        for token in tokens:
            if token not in _LARGE_MULTIPLIERS:
                section.append(token)
                continue
            # A bare 만 is ten thousand only at the start: `억만` is not a number.
            coefficient = _parse_section(section, decimal_separator) if section or upper_bound else Decimal(1)
            total += _require_below(coefficient * _LARGE_MULTIPLIERS[token], upper_bound)
            upper_bound, section = _LARGE_MULTIPLIERS[token], []
        if section:
            remainder = _require_below(_parse_section(section, decimal_separator), upper_bound)
            if (upper_bound == 10**4 and remainder < 10) or (
                upper_bound in (10**8, 10**12) and remainder < 10**4
            ):
                raise ConversionError(_MISSING_MULTIPLIER_MESSAGE, ambiguous=True)
            total += remainder
        return total.quantize(1) if total == total.to_integral_value() else total.normalize()


def multiply_exactly(value: Decimal, factor: int) -> Decimal:
    product = _EXACT_CONTEXT.multiply(value, factor)
    return Decimal(int(product)) if product == int(product) else product.normalize(_EXACT_CONTEXT)


def _parse_section(tokens: list[str], decimal_separator: DecimalSeparator) -> Decimal:
    if not tokens:
        raise ConversionError(_MALFORMED_MESSAGE)
    total, upper_bound, coefficient = Decimal(0), None, None
    for index, token in enumerate(tokens):
        if token in _SMALL_MULTIPLIERS:
            total += _require_below(
                (Decimal(1) if coefficient is None else coefficient) * _SMALL_MULTIPLIERS[token], upper_bound
            )
            upper_bound, coefficient = _SMALL_MULTIPLIERS[token], None
        elif coefficient is not None:
            raise ConversionError(_MALFORMED_MESSAGE)
        elif upper_bound in (100, 1000) and index == len(tokens) - 1 and re.fullmatch(r"\d", token):
            raise ConversionError(_MISSING_MULTIPLIER_MESSAGE, ambiguous=True)
        elif token in TENS:
            total += _require_below(Decimal(TENS[token]), upper_bound)
            upper_bound = 10
        else:
            coefficient = (
                Decimal(_DIGIT_WORDS[token])
                if token in _DIGIT_WORDS
                else _parse_digits(token, decimal_separator)
            )
    return total if coefficient is None else total + _require_below(coefficient, upper_bound)


def _require_below(term: Decimal, upper_bound: int | None) -> Decimal:
    if upper_bound is not None and term >= upper_bound:
        raise ConversionError(_MALFORMED_MESSAGE)
    return term


def _parse_digits(text: str, decimal_separator: DecimalSeparator) -> Decimal:
    text, _, exponent = text.partition("e")
    if exponent and abs(int(exponent)) > _MAX_EXPONENT:
        raise ConversionError("the exponent is out of range")
    if not exponent and re.fullmatch(r"(?!0)\d{1,3}[.,]\d{3}", text):
        if decimal_separator is None:
            raise ConversionError(
                "the separator may be a thousands or a decimal separator; write the number without grouping",
                ambiguous=True,
            )
        text = text.replace(decimal_separator, ".") if decimal_separator in text else text[:-4] + text[-3:]
    elif re.fullmatch(
        r"\d*(?:\.\d+)?|\d+,\d{1,2}|0,\d+" + (r"|\d+,\d+" if decimal_separator == "," else ""), text
    ):
        text = text.replace(",", ".")
    elif grouped := re.fullmatch(
        r"(?!0)(\d{1,3}([., '])\d{3}(?:\2\d{3})*|\d{1,2}(?:,\d\d)+,\d{3}(?!,))(?:(?!\2)[.,](\d+))?", text
    ):
        text = re.sub(r"\D", "", grouped[1]) + "." + (grouped[3] or "")
    else:
        raise ConversionError("the digits are not grouped in threes; write the number without grouping")
    return Decimal(f"{text}e{exponent or 0}")
