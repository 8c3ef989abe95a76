"""Finds a number in the source in the unit, scale and currency that its field names."""

import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction

from truecast.localization.field_hints import parse_field_hint
from truecast.localization.text import Span
from truecast.verification.source_index import SourceIndex

# The size of each unit in the base unit of its dimension. Every factor is exact.
_UNIT_SIZES = {
    dimension: {name: Fraction(size) for name, size in (pair.split("=") for pair in sizes.split())}
    for dimension, sizes in {
        "mass": "mcg=1e-6 mg=1e-3 g=1 kg=1e3 t=1e6 oz=28.349523125 lb=453.59237",
        "length": "mm=1e-3 cm=1e-2 m=1 km=1e3 inch=0.0254 ft=0.3048 yd=0.9144 mile=1609.344",
        "volume": "ml=1 l=1e3",
        "time": "ms=1e-3 s=1 min=60 h=3600 day=86400 week=604800 month=2629746 year=31556952",
        "share": "bp=1e-4 %=1e-2 fraction=1",
        "scale": "cent=1e-2 thousand=1e3 만=1e4 million=1e6 억=1e8 billion=1e9",
    }.items()
}
_CUSTOMARY_UNITS = frozenset({"oz", "lb", "inch", "ft", "yd", "mile", "°f"})
_MAX_ROUNDING_ERROR = Fraction(1, 50)
_MAX_DECIMALS = 20
_DECREASE = (
    r"down|fell|drop(?:ped)?|decreased?|declined?|loss|lost|deficit|discount|refund(?:ed)?|withdrawal"
    r"|감소|하락|적자|손실|할인|환불|출금"
)
_ends_with_decrease = re.compile(rf"(?<![a-z])(?:{_DECREASE})(?: by| of|[은는이가])?[ :$€£¥₩]*\Z").search
_starts_with_decrease = re.compile(
    rf"[%원]? ?(?:{_DECREASE}|lower|below zero)(?![a-z]| (?:payment|to))"
).match
_names_deduction = re.compile(r"discount|refund|deduct|coupon|saving|withdraw|할인|환불|공제|출금").search


def find_quantity(index: SourceIndex, number: Decimal, hint: str) -> list[Span]:
    """The spans that state `number` with no conflicting unit or currency, or else a conversion."""
    field = parse_field_hint(hint)
    spans = index.find_number(number)
    if field.units:
        spans = [span for span in spans if not _has_other_unit(index.get_unit_at(span), field.units)]
    if field.currencies:
        codes = [index.get_currency_at(span)[0] for span in spans]
        spans = [span for span, own in zip(spans, codes, strict=True) if not own or own & field.currencies]
    if not spans and number.is_finite():
        spans = (
            sorted(_find_conversions(index, number, field.units))
            or _find_opposite(index, number, hint)
            or index.find_count_word(number)
        )
    return spans


def convert_unit(number: Decimal, unit: tuple[str, str], target: tuple[str, str]) -> Fraction | None:
    """`number` in the `target` unit, or None if there is no exact conversion between the two."""
    if (unit[1], target[1]) == ("°f", "°c"):
        return (Fraction(number) - 32) * 5 / 9
    if (unit[1], target[1]) == ("°c", "°f"):
        return Fraction(number) * 9 / 5 + 32
    sizes = _UNIT_SIZES.get(unit[0], {})
    is_convertible = unit[0] == target[0] and unit[1] in sizes and target[1] in sizes
    return Fraction(number) * sizes[unit[1]] / sizes[target[1]] if is_convertible else None


def _find_opposite(index: SourceIndex, number: Decimal, hint: str) -> list[Span]:
    """The spans of `-number` where a word carries the sign: `discount` for -10, or `down 12%`."""
    spans = index.find_number(-number)
    if number > 0:
        return spans if _names_deduction(hint.lower()) else []
    return [
        (start, end)
        for start, end in spans
        if _ends_with_decrease(index.lowercase[max(0, start - 30) : start])
        or _starts_with_decrease(index.lowercase[end : end + 20])
    ]


def _has_other_unit(unit: tuple[str, str] | None, field_units: frozenset[tuple[str, str]]) -> bool:
    return unit is not None and unit not in field_units and any(unit[0] == own[0] for own in field_units)


def _find_conversions(
    index: SourceIndex, number: Decimal, units: frozenset[tuple[str, str]]
) -> Iterator[Span]:
    # A field that names no unit may hold a percentage as a fraction.
    for dimension, name in units or {("share", "fraction")}:
        if dimension != "scale":
            yield from _find_measurements(index, number, (dimension, name))
        elif size := _UNIT_SIZES[dimension].get(name):
            yield from index.find_number(_to_decimal(Fraction(number) * size))


def _find_measurements(index: SourceIndex, number: Decimal, target: tuple[str, str]) -> list[Span]:
    """The measurements that equal `number` in the `target` unit, rounded to the decimals that it has."""
    decimals = max(0, -int(number.normalize().as_tuple().exponent))
    if decimals > _MAX_DECIMALS:
        return []
    if (target, decimals) not in index.memo:  # One pass serves every claim with this unit and precision.
        index.memo[target, decimals] = []
        for stated, unit, span in index.measurements:
            if (exact := convert_unit(stated, unit, target)) is not None:
                rounded = round(exact, decimals)
                # A conversion within one system of units is exact, so rounding it would lose digits.
                is_roundable = (unit[1] in _CUSTOMARY_UNITS) != (target[1] in _CUSTOMARY_UNITS)
                if abs(rounded - exact) <= abs(exact) * _MAX_ROUNDING_ERROR * is_roundable:
                    index.memo.setdefault((target, decimals, rounded), []).append(span)
    return index.memo.get((target, decimals, Fraction(number)), [])


def _to_decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / number.denominator
