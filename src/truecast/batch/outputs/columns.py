"""The type of an output column: the narrowest one that holds each of its values exactly."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

from truecast.storage.records import dump_json_line

type ColumnType = Literal[
    "boolean", "integer", "float", "decimal", "date", "datetime", "aware_datetime", "text", "json"
]

# A float holds every decimal number with this many digits.
MAX_FLOAT_DIGITS = 15

# JSON has these types as strings, so only the schema distinguishes them from text.
_STRING_PARSERS: dict[ColumnType, Callable[[Any], Any]] = {
    "decimal": Decimal,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "aware_datetime": datetime.fromisoformat,
}
_TYPES_BY_CLASS: dict[type, ColumnType] = {bool: "boolean", float: "float", str: "text"}


@dataclass
class Column:
    """Call `observe_value` for every value before reading `type`."""

    # The schema's type. A validator or a serializer may produce another.
    declared_type: ColumnType
    name: str = ""
    # The most digits before and after the decimal point of any integer or decimal.
    integer_digits: int = 1
    scale: int = 0
    _observed_types: set[ColumnType] = field(default_factory=set)

    def observe_value(self, value: Any) -> None:
        if value is not None:
            self._observed_types.add(self._classify_value(value))

    @cached_property
    def type(self) -> ColumnType:
        types = self._observed_types or {self.declared_type}
        if types <= {"integer", "float"} and "float" in (*types, self.declared_type):
            return "float" if self.integer_digits <= MAX_FLOAT_DIGITS else "text"
        if types == {"integer", "decimal"}:
            return "decimal"
        return next(iter(types)) if len(types) == 1 else "json" if "json" in types else "text"

    def convert_value(self, value: Any) -> Any:
        """Convert JSON data to the Python class of `type`."""
        if value is None or self.type in ("boolean", "integer"):
            return value
        if parse := _STRING_PARSERS.get(self.type):
            return parse(value)
        if self.type == "float":
            return float(value)
        is_text = self.type == "text" and isinstance(value, str)
        return escape_surrogates(value) if is_text else dump_json_line(value)

    def _classify_value(self, value: Any) -> ColumnType:
        if type(value) is int:
            self._observe_digits(Decimal(value))
            return "integer" if -(2**63) <= value < 2**63 else "decimal"
        if isinstance(value, str) and (parse := _STRING_PARSERS.get(self.declared_type)):
            with suppress(ValueError, ArithmeticError):
                if isinstance(parsed := parse(value), Decimal):
                    self._observe_digits(parsed)
                return "aware_datetime" if getattr(parsed, "tzinfo", None) else self.declared_type
        return _TYPES_BY_CLASS.get(type(value), "json")

    def _observe_digits(self, number: Decimal) -> None:
        # The exponent of NaN or infinity is a letter, so `int` raises ValueError.
        self.scale = max(self.scale, -int(number.as_tuple().exponent))
        self.integer_digits = max(self.integer_digits, number.adjusted() + 1)


def escape_surrogates(text: str) -> str:
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()
