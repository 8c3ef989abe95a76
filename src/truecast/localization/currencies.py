"""Currency symbols, names and ISO 4217 codes, and the number conventions of a locale."""

from functools import cache, lru_cache
from typing import NamedTuple

from truecast.core.errors import SchemaError
from truecast.localization.numerals import DecimalSeparator
from truecast.localization.text import build_lookup

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD"
_PESOS = "MXN ARS CLP COP UYU"
CURRENCY_SYMBOLS = build_lookup(
    {
        "KRW": "₩ 원 won krw 원화 korean_won",
        "USD": "us$ u$ usd u.s._dollars 미화",
        f"{_DOLLARS} {_PESOS}": "$",
        _DOLLARS: "dollar dollars bucks 달러 불",
        f"{_PESOS} PHP": "peso pesos 페소",
        "EUR": "€ eur euro euros 유로",
        "GBP": "£ gbp sterling pound pounds pounds_sterling quid 파운드",
        "JPY CNY": "¥",
        "JPY": "jp¥ jpy yen 円 엔 엔화",
        "CNY": "cn¥ cny rmb yuan 위안 위안화",
        "CNY TWD": "元",
        "INR": "₹ inr",
        "INR PKR LKR NPR": "rs rs. rupee rupees 루피",
        "CHF": "chf",
        "SEK NOK DKK ISK": "kr kr.",
        "CAD": "c$ ca$ cdn$ cad",
        "AUD": "a$ au$ aud",
        "NZD": "nz$",
        "SGD": "s$",
        "HKD": "hk$",
        "TWD": "nt$",
        "MXN": "mx$",
        "BRL": "r$",
        "VND": "₫",
        "THB": "฿ baht 바트",
        "PHP": "₱",
        "RUB": "₽",
        "TRY": "₺",
        "ILS": "₪",
        "PLN": "zł",
        "CZK": "kč",
    }
)
# These codes are also English words or units, so they match only in uppercase.
_CASE_SENSITIVE_CODES = frozenset(
    {"all", "bam", "bob", "cup", "gel", "kgs", "mad", "mop", "pen", "sos", "top", "try"}
)


class LocaleConventions(NamedTuple):
    decimal_separator: DecimalSeparator
    currency: str | None


def get_currency_codes(word: str) -> frozenset[str]:
    """Return the ISO 4217 codes that the symbol, name or code `word` can denote."""
    if word.lower() in CURRENCY_SYMBOLS:
        return frozenset(CURRENCY_SYMBOLS[word.lower()].split())
    if len(word) == 3 and word.isascii() and (word.isupper() or word.lower() not in _CASE_SENSITIVE_CODES):
        return _load_currency_codes() & {word.upper()}
    return _load_currency_names().get(word.lower(), frozenset()) if " " in word else frozenset()


@lru_cache(maxsize=64)
def get_locale_conventions(locale: str) -> LocaleConventions:
    from babel import Locale, UnknownLocaleError
    from babel.core import get_global, parse_locale
    from babel.numbers import get_decimal_symbol

    try:
        parsed_locale = Locale.parse(locale.replace("-", "_"))
    except UnknownLocaleError, ValueError:
        raise SchemaError(
            f"unknown locale {locale!r}; expected an identifier such as 'ko_KR' or 'de_DE'"
        ) from None
    territory = (
        parsed_locale.territory
        or parse_locale(get_global("likely_subtags").get(parsed_locale.language, "und"))[1]
    )
    return LocaleConventions(
        "," if get_decimal_symbol(parsed_locale) == "," else ".",
        next(iter(_get_legal_tender(territory)), None),
    )


def _get_legal_tender(territory: str | None) -> list[str]:
    # `babel.numbers.get_territory_currencies` reads the clock, which this layer must not do.
    from babel.core import get_global

    history = get_global("territory_currencies").get(territory or "", ())
    return [code for code, _, end, is_tender in history if is_tender and end is None]


@cache
def _load_currency_names() -> dict[str, frozenset[str]]:
    """Map full names, such as `singapore dollars` and `호주 달러`, to their codes."""
    from babel.numbers import get_currency_name

    name_variants = (1, "en"), (2, "en"), (None, "ko")
    return {
        get_currency_name(code, *variant).lower(): frozenset({code})
        for code in _load_currency_codes()
        for variant in name_variants
    }


@cache
def _load_currency_codes() -> frozenset[str]:
    from babel.core import get_global

    return frozenset(
        code for territory in get_global("territory_currencies") for code in _get_legal_tender(territory)
    )
