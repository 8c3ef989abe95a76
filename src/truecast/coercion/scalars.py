"""Coerce a scalar to the type of its schema node. A lossy conversion raises `ConversionError`."""

import math
import re
import unicodedata
from datetime import date, time
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import NamedTuple

from truecast.coercion.fast_path_matcher import ISO_FORMS, SHORT_FRACTION
from truecast.core.json_value import DecimalLiteral, JsonValue, MissingValue, NumberLiteral, dump_json
from truecast.core.validation_context import ValidationContext
from truecast.localization import ConversionError
from truecast.schema.graph import TEMPORAL_KINDS, SchemaNode, get_json_kind
from truecast.schema.keywords import get_choices

_BOOLEAN_WORDS = dict.fromkeys(("true", "yes", "예", "네", "참"), True)
_BOOLEAN_WORDS |= dict.fromkeys(("false", "no", "아니오", "아니요", "거짓"), False)
_match_null_word = re.compile(
    r"|-+|n/?a|none|null|nil|unknown|not (?:available|applicable|specified|provided|stated|mentioned|given)"
    r"|(?:해당|해당 ?사항|정보)? ?없음|미상|미정|미기재|모름|알 ?수 ?없음"
).fullmatch
_is_json_number = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?").fullmatch
_may_be_thousands = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.000(?![\d.,])").search
_may_be_grouped = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch
# JSON Schema's time formats require seconds and a UTC offset. Pydantic requires neither.
_is_rfc_3339 = re.compile(r"\S*:\d\d:\d\d(?:\.\d+)?(?:[Zz]|[-+]\d\d:\d\d)").fullmatch
_AMBIGUOUS_POINT_MESSAGE = "the point may be a thousands separator; write an unquoted number without grouping"
_MAX_DIGITS = 4000
_MAX_CHOICES_SHOWN = 20
_KIND_DESCRIPTIONS = {
    "array": "a list",
    "object": "an object",
    "integer": "an integer",
    "decimal": "a number",
}
_KIND_DESCRIPTIONS |= {
    "null": "null",
    "boolean": "true or false",
    "choice": "one of the choices",
    "any": "a value",
}
_KIND_DESCRIPTIONS |= {"words": "a non-numeric string", "code": "a string"}


class CoercedScalar(NamedTuple):
    value: JsonValue
    # The repair kind, or None if the value needed no repair.
    repair: str | None = None
    # The original text, if it held more than the value does, such as a unit.
    detail: str = ""


def coerce_scalar(node: SchemaNode, value: JsonValue, validation_context: ValidationContext) -> CoercedScalar:
    kind = node.kind
    if kind == "choice":
        return _coerce_choice(node, value)
    if isinstance(value, (str, NumberLiteral)) or type(value) in (int, float):
        if kind in ("integer", "number", "decimal"):
            return _coerce_number(node, value, validation_context)
        if kind in TEMPORAL_KINDS:
            return _coerce_temporal(node, value, validation_context)
        if kind in ("string", "code") and (isinstance(value, str) or not _is_non_finite(value)):
            return CoercedScalar(_get_text(value), None if isinstance(value, str) else "text")
        if kind == "words" and isinstance(value, str) and not _may_be_timestamp(node, value):
            return CoercedScalar(value)
        if kind == "boolean" and (word := _get_text(value).strip().casefold()) in _BOOLEAN_WORDS:
            return CoercedScalar(_BOOLEAN_WORDS[word], "boolean")
    raise create_type_error(node, value)


def create_type_error(node: SchemaNode, value: JsonValue) -> ConversionError:
    expected = (
        " or ".join(dict.fromkeys(_describe_kind(option.kind) for option in node.options)) or "nothing here"
    )
    actual = "no value" if isinstance(value, MissingValue) else _describe_kind(get_json_kind(value))
    return ConversionError(
        f"expected {expected}, found {dump_json(value) if isinstance(value, bool) else actual}"
    )


def _describe_kind(kind: str) -> str:
    return _KIND_DESCRIPTIONS.get(kind, f"a {kind}")


def is_null_word(value: JsonValue) -> bool:
    return isinstance(value, str) and _match_null_word(value.strip().casefold()) is not None


def matches_choice(node: SchemaNode, word: str) -> bool:
    return node.kind == "choice" and any(
        choice is not None for choice in _index_choices(node)[1].get(_normalize_choice(word), ())
    )


def uses_decimal_comma(locale: str | None) -> bool:
    if locale is None:
        return False
    from truecast.localization.currencies import get_locale_conventions

    return get_locale_conventions(locale).decimal_separator == ","


def has_leading_zero(value: JsonValue) -> bool:
    return isinstance(value, NumberLiteral) and re.match(r"-?0\d", value.text) is not None


def coerce_untyped_scalar(value: NumberLiteral | MissingValue) -> JsonValue:
    """Coerce a scalar that has no declared type. Digits with a leading zero or a comma become a string."""
    if isinstance(value, MissingValue):
        raise ConversionError("expected a value, found none")
    if has_leading_zero(value) or "," in value.text:
        return value.text
    return _to_json_number(_parse_decimal(value.text), value.text)


def parse_lossless_float(text: str) -> float | Decimal:
    """Parse a JSON number for user code: a float, or a Decimal if a float would lose precision."""
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


def _get_text(value: JsonValue) -> str:
    return (
        str(value)
        if isinstance(value, str)
        else value.text
        if isinstance(value, NumberLiteral)
        else dump_json(value)
    )


def _is_non_finite(value: JsonValue) -> bool:
    return _get_text(value).lstrip("+-−") in ("NaN", "Infinity")


def _parse_decimal(text: str) -> Decimal:
    """Parse a JSON, Python or JavaScript number literal."""
    text = text.replace("−", "-")
    try:
        number = Decimal(int(text, 0) if text[:2] in ("0x", "0o", "0b") else text)
    except InvalidOperation:
        number = Decimal("NaN")
    if not number.is_finite() or abs(number.adjusted()) > _MAX_DIGITS:
        raise ConversionError(f"expected a finite number of at most {_MAX_DIGITS} digits")
    return number


def _coerce_number(
    node: SchemaNode, value: JsonValue, validation_context: ValidationContext
) -> CoercedScalar:
    text, is_quoted = _get_text(value), isinstance(value, str)
    if is_quoted and node.kind == "integer" and text.isascii() and text.isdigit() and len(text) < 20:
        return CoercedScalar(int(text), "number")
    is_localized = (
        not validation_context.is_stored
        and _may_be_grouped(text)
        and uses_decimal_comma(validation_context.locale)
    )
    if is_quoted and node.kind == "decimal" and _is_json_number(text) and not is_localized:
        _parse_decimal(text)
        return CoercedScalar(text)
    repair = "number" if is_quoted or "," in text else None
    detail = text if repair and not re.fullmatch(r"[-\d.,]*", text) else ""
    if repair and not (text.isascii() and text.isdigit()):
        from truecast.localization.numbers import parse_number

        number = parse_number(text, hint=node.hint, locale=validation_context.locale)
    else:
        number = _parse_decimal(text)
    if node.kind == "decimal" and not repair and re.fullmatch(SHORT_FRACTION, text):
        return CoercedScalar(float(text))
    if node.kind == "decimal" and type(value) is not int:
        return CoercedScalar(
            DecimalLiteral(text if not repair and _is_json_number(text) else f"{number:f}"), repair, detail
        )
    if node.kind != "number":
        if number != number.to_integral_value():
            raise ConversionError("expected an integer, found a number with a fraction")
        if is_quoted and not validation_context.locale and number < 1000 and _may_be_thousands(text):
            raise ConversionError(_AMBIGUOUS_POINT_MESSAGE, ambiguous=True)
        # In JSON Schema draft 4, `3.0` is not an integer.
        is_reformatted = not node.graph.is_typed and not text.lstrip("-").isdigit()
        return CoercedScalar(int(number), "number" if is_reformatted else repair, detail)
    json_number = _to_json_number(number, text)
    if node.graph.is_typed and type(json_number) is int and Decimal(repr(float(number))) != number:
        raise ConversionError("has more digits than a float can hold")
    return CoercedScalar(json_number, repair, detail)


def _to_json_number(number: Decimal, literal: str) -> JsonValue:
    if number.as_tuple().exponent == 0 and not re.search(r"\d[eE]", literal):
        return int(number)
    if math.isinf(nearest := float(number)) or (number and not nearest):
        raise ConversionError("is beyond the range of a float")
    return NumberLiteral(literal) if literal != repr(nearest) and _is_json_number(literal) else nearest


def _coerce_temporal(
    node: SchemaNode, value: JsonValue, validation_context: ValidationContext
) -> CoercedScalar:
    kind, text = node.kind, _get_text(value)
    is_valid_format = node.graph.is_typed or "time" not in kind or _is_rfc_3339(text)
    if is_valid_format and isinstance(value, str) and re.fullmatch(ISO_FORMS[kind], text):
        return CoercedScalar(text)
    if kind == "duration":
        # Pydantic also parses `3 days` and `01:30:00`, but interprets a bare number as seconds.
        if re.fullmatch(r"[-+\d.,eE\s]*|\d+:\d\d", text):
            raise ConversionError("a duration needs its unit; write it as in PT1H30M")
        return CoercedScalar(text)
    parsed = _parse_temporal(kind, text, validation_context).isoformat()
    if not node.graph.is_typed and "time" in kind and not _is_rfc_3339(parsed):
        raise ConversionError(f'JSON Schema format "{kind}" requires a UTC offset, such as Z or +09:00')
    return CoercedScalar(parsed, "date")


def _may_be_timestamp(node: SchemaNode, text: str) -> bool:
    """Return whether Pydantic may convert `text` for a sibling branch. A date requires exactly midnight."""
    if not re.fullmatch(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)", text):
        return False
    return node.has_datetime_sibling or not re.fullmatch(r"\d{1,7}", text) or int(text) % 86_400 == 0


def _parse_temporal(kind: str, text: str, validation_context: ValidationContext) -> date | time:
    from truecast.localization.dates import parse_date, parse_datetime
    from truecast.localization.relative_dates import MissingTodayError
    from truecast.localization.times import parse_time

    if kind == "time":
        return parse_time(text)
    try:
        return (parse_date if kind == "date" else parse_datetime)(
            text, day_first=validation_context.day_first
        )
    except MissingTodayError:
        raise ConversionError(
            "expected YYYY-MM-DD, found a relative date, which only a RelativeDate field accepts"
        ) from None


def _coerce_choice(node: SchemaNode, value: JsonValue) -> CoercedScalar:
    allowed = get_choices(node.json_schema) or []
    exact_choices, normalized_choices = _index_choices(node)
    literal = dump_json(value)
    if literal in exact_choices:
        return CoercedScalar(exact_choices[literal])
    if isinstance(value, (dict, list)) and value in allowed:
        return CoercedScalar(value)
    matches = []
    if isinstance(value, (str, NumberLiteral, int, float)):
        matches = _find_equal_numbers(node, _get_text(value)) or normalized_choices.get(
            _normalize_choice(value), []
        )
    if len(matches) == 1 and _is_other_unit(value, matches[0], allowed):
        matches = []
    if len(matches) == 1 and matches[0] is not None:
        return CoercedScalar(
            matches[0], None if get_json_kind(value) == get_json_kind(matches[0]) == "number" else "choice"
        )
    choice_list = ", ".join(map(dump_json, (matches or allowed)[:_MAX_CHOICES_SHOWN]))
    if len(matches) > 1:
        raise ConversionError(f"may be any of {choice_list}", ambiguous=True)
    raise ConversionError(
        f"must be one of {choice_list}" + (", …" if len(allowed) > _MAX_CHOICES_SHOWN else "")
    )


def _is_other_unit(value: JsonValue, choice: JsonValue, choices: list[JsonValue]) -> bool:
    """Return whether `value` and `choice` are unit symbols whose case matters, such as `MW` and `mW`."""
    if not (isinstance(value, str) and isinstance(choice, str)) or len(choice.partition("/")[0]) > 4:
        return False
    from truecast.localization.unit_table import is_case_significant

    return is_case_significant(value, choice, [other for other in choices if isinstance(other, str)])


def _find_equal_numbers(node: SchemaNode, text: str) -> list[JsonValue]:
    """Match numeric choices by value. `0.50` does not match the string `"0.5"`, which may be a version."""
    if "number" not in node.json_kinds or not _is_json_number(text):
        return []
    number, allowed = _parse_decimal(text), _index_choices(node)[0].values()
    return [
        choice for choice in allowed if get_json_kind(choice) == "number" and Decimal(repr(choice)) == number
    ][:1]


@lru_cache(maxsize=1024)
def _index_choices(node: SchemaNode) -> tuple[dict[str, JsonValue], dict[str, list[JsonValue]]]:
    exact_choices = {dump_json(choice): choice for choice in get_choices(node.json_schema) or ()}
    normalized_choices: dict[str, list[JsonValue]] = {}
    for choice in exact_choices.values():
        normalized_choices.setdefault(_normalize_choice(choice), []).append(choice)
    return exact_choices, normalized_choices


def _normalize_choice(value: JsonValue) -> str:
    """Remove case, a final period and word separators. The hyphens of `A-` and `1-2` are significant."""
    text = unicodedata.normalize("NFKC", _get_text(value)).casefold().strip()
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=\w)|(?<=\d)[\s_-]+(?=[^\W\d])|(?<=[^\W\d])[.。]$", "", text)
