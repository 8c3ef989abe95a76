"""Decide whether a number keeps its meaning when its unit, multiplier or currency is dropped.

The rule is an allow-list. Nothing is dropped unless the field's hint is understood. A unit is dropped only if
the field declares that unit and no other. A currency, a multiplier or a counter word is dropped only if the
field declares no scale and nothing that contradicts it.
"""

from decimal import Decimal
from typing import NamedTuple

from truecast.localization.field_hints import UNKNOWN_DIMENSION, FieldHint
from truecast.localization.numerals import LETTER_SCALES
from truecast.localization.text import ConversionError
from truecast.localization.unit_table import Unit, get_unit, is_counter_word

_ADVICE = "write only the number, in the unit of the field"


class Quantity(NamedTuple):
    value: Decimal
    # The ISO 4217 codes that its currency symbols can denote. Empty if it has none.
    codes: frozenset[str]
    unit: str
    has_multiplier: bool

    @property
    def has_affix(self) -> bool:
        return bool(self.codes or self.unit or self.has_multiplier)


def check_quantity(quantity: Quantity, field: FieldHint) -> None:
    """Raise ConversionError unless `quantity.value` alone means the same as `quantity` in `field`."""
    if not quantity.has_affix:
        return
    unit = get_unit(quantity.unit) or Unit(UNKNOWN_DIMENSION, quantity.unit)
    # Packaging, as in `boxes of bottles`, does not compete with a unit.
    declared_units = {
        other for other in field.declared_units if other.dimension != "packing" or other == unit
    }
    rivals = {other for other in field.mentioned_units if other.dimension == unit.dimension} - {unit}
    is_scaled_twice = unit.dimension == "scale" and quantity.has_multiplier
    if declared_units == {unit} and field.is_understood and not rivals and not is_scaled_twice:
        return
    check_unscaled(field)
    if unit.dimension not in (UNKNOWN_DIMENSION, "packing"):
        names = sorted(other.name for other in declared_units | rivals)
        declaration = f"is in {' or '.join(names)}" if names else "declares no unit"
        raise ConversionError(f"the number is in {unit.name}, but the field {declaration}; {_ADVICE}")
    if quantity.unit:
        _check_counted_noun(unit, field)
    if quantity.codes:
        _check_currency(quantity.codes, field)
    # The `m` of `users_m` may be a multiplier too.
    if any(other.name in LETTER_SCALES for other in declared_units):
        raise ConversionError(f"the field may be in millions; {_ADVICE}")


def check_unscaled(field: FieldHint) -> None:
    """Raise ConversionError unless `field` is understood and declares neither a scale nor an unknown unit."""
    if scales := field.get_unit_names("scale"):
        raise ConversionError(
            f"the field has the scale `{min(scales)}`; write only the number, in that scale"
        )
    if not field.is_understood or field.get_unit_names(UNKNOWN_DIMENSION):
        raise ConversionError(f"the description of the field may imply another unit or scale; {_ADVICE}")


def _check_currency(codes: frozenset[str], field: FieldHint) -> None:
    if field.kind in ("measure", "count") or field.get_unit_names("share"):
        raise ConversionError("expected a measurement or a count, found an amount of money")
    if field.currencies is not None and not codes & field.currencies:
        raise ConversionError("the amount is not in the currency that the field declares")


def _check_counted_noun(noun: Unit, field: FieldHint) -> None:
    is_packing, word = noun.dimension == "packing", noun.name.lower()
    is_own_noun = word.isascii() and word.endswith("s") and word[:-1] in field.nouns
    if not (is_packing or is_counter_word(word) or is_own_noun):
        raise ConversionError("expected only a number, such as 1234.5, found other words too")
    # Three boxes are not three bottles, nor three bottles three boxes.
    is_repacked = field.get_unit_names("packing") or (is_packing and any(map(is_counter_word, field.nouns)))
    if field.kind in ("money", "measure") or is_repacked:
        raise ConversionError(f"the number counts something that the field does not; {_ADVICE}")
