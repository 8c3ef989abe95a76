"""Parse a monetary amount and determine its currency."""

import re
from decimal import Decimal
from typing import Any

from truecast.localization.currencies import get_currency_codes, get_locale_conventions
from truecast.localization.field_hints import FieldHint, parse_field_hint
from truecast.localization.numbers import parse_quantity
from truecast.localization.text import ConversionError, normalize_phrase

_RESTATED = r"([^()]+?) ?\(([^()]+)\)"
_WITH_CENTS = r"(.+(?:dollars?|euros?|달러|유로)),? ?(?:and )?(\S.*?) ?(?:cents?|센트)"

_CHEQUE_CENTS = r" and (\d\d)/100 (dollars)$"


def parse_money(value: Any, *, hint: str = "", locale: str | None = None) -> tuple[Decimal, str]:
    """Return the amount and ISO 4217 code of a string, a number, or a dict of `amount` and `currency`.

    If `hint` declares a currency, no other is allowed. `$` is USD unless `hint` or `locale` implies another
    currency with that symbol.
    """
    return parse_money_field(value, parse_field_hint(hint), locale)


def parse_money_field(value: Any, field: FieldHint, locale: str | None) -> tuple[Decimal, str]:
    """Like `parse_money`, with a parsed hint."""
    field = field._replace(kind="money")
    stated_codes: frozenset[str] = frozenset()
    if isinstance(value, dict) and value.keys() == {"amount", "currency"}:
        if not (stated_codes := get_currency_codes(normalize_phrase(str(value["currency"]), "a currency"))):
            raise ConversionError("unknown currency; write its ISO 4217 code")
        value = value["amount"]
        # The serialized format is independent of the locale.
        if isinstance(value, str) and re.fullmatch(r"-?\d{1,99}(?:\.\d{1,99})?", value):
            value = Decimal(value)
    if isinstance(value, (int, float, Decimal)):
        # With an exponent, the point cannot be parsed as a thousands separator.
        value = re.sub(r"^([-\d.]+)$", r"\1e0", str(value))
    if not isinstance(value, str):
        raise ConversionError("not an amount of money; write it as text with its currency, such as $12.50")

    amount, codes = _parse_amount(normalize_phrase(value, "an amount"), field, locale, stated_codes)
    if field.currencies == frozenset() and len(codes) != 1:
        raise ConversionError("the declared currency is ambiguous; add an ISO 4217 code", ambiguous=True)
    if (allowed_codes := field.currencies) and codes and not codes & allowed_codes:
        raise ConversionError(f"the amount must be in {' or '.join(sorted(allowed_codes))}")
    return amount, _select_currency(
        (codes & allowed_codes or allowed_codes) if allowed_codes else codes, locale
    )


def _parse_amount(
    text: str, field: FieldHint, locale: str | None, stated_codes: frozenset[str]
) -> tuple[Decimal, frozenset[str]]:
    def parse_part(part: str, stated_codes: frozenset[str] = stated_codes) -> tuple[Decimal, frozenset[str]]:
        amount, codes, unit, has_multiplier = parse_quantity(part, field, locale, stated_codes)
        # In a field in cents `$5` is certain, but in a field in millions only `$5 million` is.
        scales = field.get_unit_names("scale") - ({"cent"} if codes else set())
        if scales and not (has_multiplier or stated_codes):
            raise ConversionError("the field declares a scale; write the amount with its multiplier")
        if unit:
            raise ConversionError("not an amount of money alone; write it with its currency, such as $12.50")
        return amount, codes

    if (match := re.fullmatch(_RESTATED, text)) and not get_currency_codes(match[1]):
        if codes := get_currency_codes(match[2]):
            return (
                parse_part(match[1], codes) if not stated_codes or stated_codes & codes else parse_part(text)
            )
        # A cheque gives the amount in words, and again in digits.
        amount, codes = parse_part(match[1])
        # Legacy fonts render ₩ as a backslash, and cheques end an amount with a dash.
        restated_amount, codes = parse_part(re.sub(r"^\\", "₩", match[2]).removesuffix("-"), codes)
        if restated_amount != amount:
            raise ConversionError("the amount in parentheses differs; write one amount", ambiguous=True)
        return amount, codes
    if match := re.fullmatch(_WITH_CENTS, re.sub(_CHEQUE_CENTS, r" \2 \1 cents", text, flags=re.I), re.I):
        (amount, codes), (cents, _) = parse_part(match[1]), parse_part(match[2])
        if (
            amount == int(amount)
            and cents in range(100)
            and not re.match(r"[-(]|minus|negative|마", text, re.I)
        ):
            return Decimal(f"{int(amount)}.{int(cents):02}"), codes
    return parse_part(text)


def _select_currency(codes: frozenset[str], locale: str | None) -> str:
    local_currency = get_locale_conventions(locale).currency if locale else None
    if local_currency and (local_currency in codes or not codes):
        return local_currency
    if len(codes) == 1 or "USD" in codes:
        return "USD" if "USD" in codes else min(codes)
    reason = f"may be {' or '.join(sorted(codes))}" if codes else "is not stated"
    raise ConversionError(
        f"the currency {reason}; add its ISO 4217 code if the source shows it", ambiguous=True
    )
