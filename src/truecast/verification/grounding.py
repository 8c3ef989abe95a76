"""The one check of a scalar against the source: every span that states it, in any spelling of its type."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal

from truecast.core.json_value import JsonSchema, JsonValue, NumberLiteral, dump_json
from truecast.core.validation_context import ValidationContext
from truecast.localization.currencies import get_currency_codes
from truecast.localization.dates import parse_date
from truecast.localization.money import parse_money
from truecast.localization.text import Span
from truecast.schema.extensions import DECIMAL, MONEY, RELATIVE_DATE
from truecast.schema.graph import SchemaNode
from truecast.verification.aliases import find_aliases
from truecast.verification.claims import names_person
from truecast.verification.quantities import find_quantity
from truecast.verification.source_index import SourceIndex, get_source_index

_ISO_PARSERS: dict[str, Callable[[str], date | time]] = {
    r"\d{4}-\d\d-\d\d": date.fromisoformat,
    r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d\S*": datetime.fromisoformat,
    r"\d\d:\d\d\S*": time.fromisoformat,
}
# A leading zero makes digits a code: `04107` does not state `4107`.
_is_plain_number = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?").fullmatch
_PHONE_FORMS = ((r"\+1([2-9]\d{9})", r"\1"), (r"\+82([1-9]\d{7,9})", r"0\1"), (r"0(\d{8,10})", r"+82\1"))
_SURNAMES = "김이박최정강조윤장임한오서신권황안송류전홍"
# The third syllable of a Korean name: no particle or honorific, and the last one before any of them.
_NAME_SUFFIX = "[은는이가을를의에와과도만로으랑한께님씨군양입인예였라요고]"
_match_name_rest = re.compile(rf"(?!{_NAME_SUFFIX})[가-힣](?:{_NAME_SUFFIX}|(?![가-힣]))").match


def locate_value(value: JsonValue, context: ValidationContext, node: SchemaNode | None = None) -> Span | None:
    """The first span of the source that states `value`."""
    return next(iter(find_occurrences(value, context, node)), None)


def find_occurrences(value: JsonValue, context: ValidationContext, node: SchemaNode | None) -> list[Span]:
    """Every span of the source that states `value`, in source order. Do not modify the list."""
    schema = node.json_schema if node else {}
    if value is None or isinstance(value, (bool, list)) or (isinstance(value, dict) and MONEY not in schema):
        return []
    index = get_source_index(context)
    key = node, value if type(value) in (str, int, Decimal) else (dump_json(value),)
    if key not in index.memo:
        index.memo[key] = []
        with suppress(ValueError, ArithmeticError):  # Validation reports a value that cannot be parsed.
            index.memo[key] = _search(index, value, schema, node.hint if node else "", context)
    return index.memo[key]


def parse_amount(value: JsonValue, node: SchemaNode, context: ValidationContext) -> Decimal | None:
    """The value of a number, a `Decimal` or a `Money`. None for any other scalar."""
    with suppress(ValueError, ArithmeticError):
        if MONEY in node.json_schema:
            return _parse_money_field(value, node.json_schema, node.hint, context)[0]
        return _to_decimal(value, node.json_schema)
    return None


def parse_temporal(value: JsonValue) -> date | time | None:
    """The date, time or datetime of a string in ISO 8601 form."""
    for pattern, parse in _ISO_PARSERS.items() if isinstance(value, str) and value[:1].isdigit() else ():
        with suppress(ValueError):
            if re.fullmatch(pattern, value):
                return parse(value)
    return None


def _search(
    index: SourceIndex, value: JsonValue, schema: JsonSchema, hint: str, context: ValidationContext
) -> list[Span]:
    if MONEY in schema:
        return index.find_money(*_parse_money_field(value, schema, hint, context))
    if (number := _to_decimal(value, schema)) is not None:
        return find_quantity(index, number, hint)
    if not isinstance(value, str):
        return []
    if RELATIVE_DATE in schema:
        own_order = schema[RELATIVE_DATE]["day_first"]
        day_first = context.day_first if own_order is None else own_order
        phrases = [
            span for span in index.strings.find(value) if not index.calendar.is_inside_other_date(span)
        ]
        return phrases or index.calendar.find_date(
            parse_date(value, day_first=day_first, today=context.today)
        )
    match parse_temporal(value):
        case datetime() as moment:
            return index.calendar.find_datetime(moment)
        case date() as day:
            return index.calendar.find_date(day) or index.strings.find(value)
        case time() as time_of_day:
            return index.calendar.find_time(time_of_day) or index.strings.find(value)
    if spans := index.strings.find(value):
        is_given_name_cut = len(value) == 2 and (
            names_person(hint) or (value[0] in _SURNAMES and hint.partition(" ")[0] == "name")
        )
        return [span for span in spans if not (is_given_name_cut and _match_name_rest(index.text, span[1]))]
    return find_aliases(index, value, hint) or _find_respelled(index, value, context)


def _find_respelled(index: SourceIndex, text: str, context: ValidationContext) -> list[Span]:
    """A string that spells a number, a currency, an amount, a date or a phone number is compared by value."""
    if _is_plain_number(text):
        # `4.1` does not state `4.10`, which may be a version.
        spans = index.find_number(Decimal(text))
        return [span for span in spans if re.search(r"[^-\d.]", index.lowercase[slice(*span)])]
    if len(text) == 3 and text in get_currency_codes(text):
        return index.find_currency(text)
    if not any(map(str.isdigit, text)):
        return []
    if month := re.fullmatch(r"(\d{4})-(0[1-9]|1[0-2])", text):
        return index.calendar.find_month(int(month[1]), int(month[2]))
    if re.fullmatch(r"[+0][\d ().-]{8,20}", text) and (spans := _find_phone_number(index, text)):
        return spans
    with suppress(ValueError):
        return index.find_money(*parse_money(text, locale=context.locale))
    return index.calendar.find_date(parse_date(text, day_first=context.day_first, today=context.today))


def _find_phone_number(index: SourceIndex, text: str) -> list[Span]:
    """The national form of an international number, where that form implies the country, or the reverse."""
    digits = re.sub(r"\D", "", text)
    for pattern, replacement in _PHONE_FORMS:
        if match := re.fullmatch(pattern, "+" * text.startswith("+") + digits):
            spans = index.strings.find(match.expand(replacement))
            # A match that follows another country code is another number.
            return [s for s in spans if not re.search(r"\+\d+[ (]*\Z", index.text[max(0, s[0] - 6) : s[0]])]
    return []


def _to_decimal(value: JsonValue, schema: JsonSchema) -> Decimal | None:
    if isinstance(value, NumberLiteral):
        return Decimal(value.text)
    is_number = type(value) in (int, float, Decimal) or (isinstance(value, str) and DECIMAL in schema)
    return Decimal(str(value)) if is_number else None


def _parse_money_field(
    value: JsonValue, schema: JsonSchema, hint: str, context: ValidationContext
) -> tuple[Decimal, str]:
    value = Decimal(value.text) if isinstance(value, NumberLiteral) else value
    settings = schema[MONEY]
    return parse_money(
        value, hint=settings.get("currency") or hint, locale=settings.get("locale") or context.locale
    )
