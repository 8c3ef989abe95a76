"""Exact amounts of money."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from truecast.core.errors import SchemaError
from truecast.core.json_value import JsonSchema
from truecast.fields.validation import create_verbatim_keywords, get_validation_context, to_validation_error
from truecast.localization import ConversionError
from truecast.localization.currencies import get_currency_codes, get_locale_conventions
from truecast.localization.money import parse_money
from truecast.schema.extensions import MONEY

_SERIALIZED_SCHEMA = core_schema.typed_dict_schema(
    {
        "amount": core_schema.typed_dict_field(core_schema.decimal_schema()),
        "currency": core_schema.typed_dict_field(core_schema.str_schema()),
    }
)


@dataclass(frozen=True, slots=True)
class Money:
    """An exact amount and its ISO 4217 currency code.

    As a field it parses a localized amount (`₩15,000`, `3만 5천원`, `1.234,50 €`), and serializes as
    `{"amount": "1234.50", "currency": "EUR"}`, which it also accepts.
    """

    amount: Decimal
    currency: str

    def __str__(self) -> str:
        return f"{self.amount:f} {self.currency}"

    # Pydantic calls these operators for constraints such as `Field(gt=0)`.
    def __lt__(self, other: Bound) -> bool:
        return self.amount < self._get_comparable_amount(other)

    def __le__(self, other: Bound) -> bool:
        return self.amount <= self._get_comparable_amount(other)

    def __gt__(self, other: Bound) -> bool:
        return self.amount > self._get_comparable_amount(other)

    def __ge__(self, other: Bound) -> bool:
        return self.amount >= self._get_comparable_amount(other)

    def _get_comparable_amount(self, other: Bound) -> Decimal:
        if not isinstance(other, Money):
            return Decimal(str(other))
        if other.currency != self.currency:
            raise ValueError(f"an amount in {self.currency} cannot be compared with one in {other.currency}")
        return other.amount

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return MoneyIn()._build_core_schema()


type Bound = Money | Decimal | float


@dataclass(frozen=True)
class MoneyIn:
    """Settings for one `Money` field, as in `Annotated[Money, MoneyIn("KRW")]`.

    `currency` is the only currency allowed, and the currency of a bare number. `locale` disambiguates a
    separator or a currency symbol.
    """

    currency: str | None = None
    locale: str | None = None

    def __post_init__(self) -> None:
        if self.currency is not None and get_currency_codes(self.currency) != {self.currency}:
            raise SchemaError(f"currency={self.currency!r} is not an ISO 4217 currency code, such as 'KRW'")
        if self.locale is not None:
            get_locale_conventions(self.locale)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return self._apply_settings(handler(source))

    def _apply_settings(self, schema: CoreSchema) -> CoreSchema:
        """Return `schema` with these settings applied to the Money inside any `| None` or validator."""
        if MONEY in schema.get("metadata", ()):
            money_schema = self._build_core_schema()
            return {**money_schema, "metadata": schema["metadata"] | money_schema["metadata"]}
        if "schema" not in schema:
            raise SchemaError("MoneyIn can only annotate a Money field")
        return {**schema, "schema": self._apply_settings(schema["schema"])}

    def _validate_money(self, value: Any, info: core_schema.ValidationInfo) -> Money:
        raw_value = _serialize_money(value) if isinstance(value, Money) else value
        hint = self.currency or info.field_name or ""
        try:
            return Money(
                *parse_money(raw_value, hint=hint, locale=self.locale or get_validation_context(info).locale)
            )
        except ConversionError as error:
            validation_error = to_validation_error(error, raw_value)
        raise validation_error

    def _build_json_schema(self, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchema:
        if handler.mode == "serialization":
            return handler(_SERIALIZED_SCHEMA)
        # These keys are part of the schema fingerprint, and so of storage keys.
        settings = {"currency": self.currency, "locale": self.locale}
        return {"type": "string", **create_verbatim_keywords("the amount with its currency"), MONEY: settings}

    def _build_core_schema(self) -> CoreSchema:
        return core_schema.with_info_plain_validator_function(
            self._validate_money,
            serialization=core_schema.plain_serializer_function_ser_schema(
                _serialize_money, return_schema=_SERIALIZED_SCHEMA
            ),
            metadata={MONEY: True, "pydantic_js_functions": [self._build_json_schema]},
        )


def _serialize_money(money: Money) -> dict[str, Any]:
    return {"amount": money.amount, "currency": money.currency}
