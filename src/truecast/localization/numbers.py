"""Parse a quantity: a numeral with its sign, multiplier, and unit or currency."""

import re
from decimal import Decimal

from truecast.localization.currencies import get_currency_codes, get_locale_conventions
from truecast.localization.field_hints import FieldHint, parse_field_hint
from truecast.localization.numerals import (
    LETTER_SCALES,
    MULTIPLIERS,
    NUMERAL_TOKEN,
    SINO_KOREAN,
    TENS,
    TOKEN_SEPARATOR,
    DecimalSeparator,
    multiply_exactly,
    parse_numeral,
)
from truecast.localization.quantities import Quantity, check_quantity
from truecast.localization.text import ConversionError, apply_rewrites, is_inexact, normalize_phrase
from truecast.localization.unit_table import get_unit, is_counter_word

_SIGN = r"[-+]|minus |negative |마이너스 ?|영하 ?"
_PREFIX = r"[a-z]{0,3}[$¥]|[€£₩₹₫฿₱₽₺₪]|[a-z]{3}(?: ?[$€£₩¥])?(?= ?[-+(.\d])|rs\.?|kr\.?|미화"
# Remove affixes that do not affect the amount, and normalize alternative spellings.
_REWRITES = {
    r"^(?:(?:총액?|합계|total):? ?|일?[금金] ?)|(?: ?(?:입니다|이에요|이요|짜리)| only)\.?$": "",
    r"(?<=[\d원])\.$|(?<=원) ?[정整]$|(?<=\d)[.,/]-(?=\D*$)": "",
    r"^[한원]화 ?": "₩",
    r"^\(-\) ?": "-",
    r"(?<![a-z])(us|ca|au|nz|hk) \$": r"\1$",
    r"^(?:an?|one) (?=dozen|hundred|thousand|[mb]illion|dollar|euro)": "1 ",
    r"(?<=\d) ?mio\b\.?": " million",
    r"(?<=\d[km])(?=원)": " ",
}
_QUANTITY = (
    rf"(?P<sign>{_SIGN})? ?(?:(?!{NUMERAL_TOKEN})(?P<prefix>{_PREFIX}) ?)?(?P<late_sign>[-+])?"
    rf"(?P<numeral>{NUMERAL_TOKEN}(?:{TOKEN_SEPARATOR}{NUMERAL_TOKEN})*+) ?(?P<suffix>\D*(?:2|(?<=m)3)?)"
)
# The territories of these currencies use a decimal point.
_POINT_CURRENCIES = frozenset({"KRW", "USD", "GBP", "JPY", "CNY", "INR", "CAD", "AUD", "NZD", "SGD", "HKD"})
_THREE_DECIMALS = frozenset({"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"})


def parse_number(text: str, *, hint: str = "", locale: str | None = None) -> Decimal:
    """Return the value of `text`. `hint` is the name, title and description of the target field."""
    field = parse_field_hint(hint)
    quantity = parse_quantity(text, field, locale)
    check_quantity(quantity, field)
    return quantity.value


def parse_quantity(
    text: str, field: FieldHint, locale: str | None, stated_codes: frozenset[str] = frozenset()
) -> Quantity:
    """Parse `text`. `stated_codes` is its currency, if that is specified separately."""
    text = apply_rewrites(normalize_phrase(text, "a number"), _REWRITES)
    if parenthesized := "(" in text and re.fullmatch(r"([^\d()]{0,4})\(([^()]+)\)([^\d()]{0,4})", text):
        text = "".join(parenthesized.groups()).strip()
    match = re.fullmatch(_QUANTITY, text, re.I)
    if not match or is_inexact(text):
        raise _create_number_error(text)
    tokens, suffix = _split_unit_syllable(
        re.findall(NUMERAL_TOKEN, match["numeral"], re.I), match["suffix"], field
    )
    factor, suffix = _split_letter_scale(suffix, bool(match["prefix"] or stated_codes), field)
    codes, unit = _split_currency_and_unit(match["prefix"], suffix, field, stated_codes)
    if _is_homograph(tokens, text, codes):
        raise _create_number_error(text)

    has_multiplier = factor > 1 or any(token.lower() in MULTIPLIERS for token in tokens)
    decimal_separator = _infer_decimal_separator(
        match, codes, field.kind == "money" or is_counter_word(unit), has_multiplier, locale
    )
    value = parse_numeral(tokens, decimal_separator)
    value = value if factor == 1 else multiply_exactly(value, factor)

    signs = [sign for sign in (match["sign"], match["late_sign"], parenthesized and "-") if sign]
    if len(signs) > 1:
        raise ConversionError("the number has two signs", ambiguous=True)
    if parenthesized and (unit or not (codes or field.kind == "money" or re.search(r"[.,]", text))):
        raise ConversionError("the parentheses may or may not mean a negative number", ambiguous=True)
    if signs and signs != ["+"] and value:
        value = value.copy_negate()
    return Quantity(value, codes, unit, has_multiplier)


def _is_homograph(tokens: list[str], text: str, codes: frozenset[str]) -> bool:
    if tokens[0] == "만" and len(tokens) == 2:
        # Before a bare count it means "a full".
        return tokens[1] not in MULTIPLIERS and not codes
    # These are numerals only next to another word: 네 alone is "yes", and 조 "a team".
    if text in ("한", "두", "세", "네", "석", "넉") or tokens == ["조"]:
        return True
    # A lone digit begins many words: 사원, 이번.
    return len(tokens) == 1 and tokens[0] in SINO_KOREAN and len(text) > 1 and " " not in text


def _create_number_error(text: str) -> ConversionError:
    if is_inexact(text) or re.search(r"\d\D{0,4}(?:-| to )\D{0,2}\d", text):
        return ConversionError("expected an exact number, found a range, a bound or an estimate")
    return ConversionError("not a number; write it in plain digits, such as 1234.5")


def _split_unit_syllable(tokens: list[str], suffix: str, field: FieldHint) -> tuple[list[str], str]:
    """Move a final syllable from the numeral to the unit, as in 3일, 20세, 두 사람 and 5조각."""
    unit = tokens[-1] + suffix
    if (
        len(tokens) > 1
        and tokens[-1] in ("일", "세", "석", "사", "조")
        and (get_unit(unit) or is_counter_word(unit))
    ):
        # After a round number the syllable is a digit: 이십일 is 21, and 스물세 23.
        is_digit = tokens[-2] in (MULTIPLIERS if unit == "일" else () if suffix else TENS)
        if is_digit and unit == "일" and "day" in field.get_unit_names("time"):
            raise ConversionError("일 may be a digit or a day; write the number in digits", ambiguous=True)
        if not is_digit:
            tokens, suffix = tokens[:-1], unit
    if (
        tokens[0] == "만"
        and len(tokens) > 1
        and (suffix_unit := get_unit(suffix))
        and suffix_unit.dimension == "time"
    ):
        # 만 20세 is an age in full years, not 10,020.
        tokens = tokens[1:]
    return tokens, suffix


def _split_letter_scale(suffix: str, has_currency: bool, field: FieldHint) -> tuple[int, str]:
    letters, _, rest = suffix.partition(" ")
    if (factor := LETTER_SCALES.get(letters.lower())) is None:
        return 1, suffix
    # `K` is also kelvin and a screen resolution, so it requires a field that holds money or a count.
    is_thousands = (letters == "k" and field.kind != "measure") or (
        letters == "K" and (field.kind in ("money", "count") or is_counter_word(rest))
    )
    if has_currency or get_currency_codes(rest) or is_thousands:
        return factor, rest
    if not (field.get_unit_names("length") or field.get_unit_names("time")):
        raise ConversionError(f"{letters} may be a unit or a multiplier; write plain digits", ambiguous=True)
    return 1, suffix


def _split_currency_and_unit(
    prefix: str | None, suffix: str, field: FieldHint, stated_codes: frozenset[str]
) -> tuple[frozenset[str], str]:
    signs = [] if not prefix else [prefix] if get_currency_codes(prefix) else [prefix[:3], prefix[3:].strip()]
    code_sets = [get_currency_codes(sign) for sign in signs] + ([stated_codes] if stated_codes else [])
    if not all(code_sets):
        raise _create_number_error("")
    # Pounds are a weight unless the field is about money.
    if get_currency_codes(suffix) and (field.kind == "money" or not get_unit(suffix)):
        code_sets.append(get_currency_codes(suffix))
        suffix = ""
    codes = frozenset.intersection(*code_sets) if code_sets else frozenset()
    if code_sets and (suffix or not codes):
        raise ConversionError("not a single amount in a single currency; write only the amount")
    return codes, suffix


def _infer_decimal_separator(
    match: re.Match[str], codes: frozenset[str], is_discrete: bool, has_multiplier: bool, locale: str | None
) -> DecimalSeparator:
    """Return the decimal separator for `1.234` and `1,234`: a point by default, None if it is ambiguous.

    Three decimal places are ambiguous if the field `is_discrete`, that is, holds money or a count.
    """
    numeral, conventions = match["numeral"], get_locale_conventions(locale) if locale else None
    has_no_minor_unit = bool(codes) and codes <= {"KRW", "JPY"}
    if conventions and not has_no_minor_unit and (conventions.currency in codes or not codes):
        return conventions.decimal_separator
    uses_point = not codes or bool(codes & _POINT_CURRENCIES)
    if (has_no_minor_unit or (uses_point and match["prefix"])) and re.search(
        r"^[^.]*,\d\d?(?![\d,])", numeral
    ):
        raise ConversionError("the digits are not grouped in threes; write the number without grouping")
    if "." not in numeral:
        return "." if uses_point or (match["prefix"] and not codes & _THREE_DECIMALS) else None
    if has_multiplier:
        # A fraction before a multiplier has no trailing zeros, so 1.500 may be grouped.
        return "." if uses_point and not re.search(r"\.\d\d0", numeral) else None
    return None if codes or is_discrete else "."
