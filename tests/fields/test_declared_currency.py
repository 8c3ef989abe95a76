"""`Money` with a currency declared outside its type, and Decimals under a locale or in a union."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field

from truecast import Parser
from truecast.fields import Money


class Receipt(BaseModel):
    amounts: list[Money]
    currency: str | None = None


class Quote(BaseModel):
    fee: Money = Field(description="Fee in Australian dollars")
    tax: Money = Field(alias="tax_nzd")
    other: Money = Field(description="Any other charge, e.g. €5")


class Product(BaseModel):
    price: Decimal


@pytest.mark.parametrize(
    ("text", "currency", "expected"),
    [
        ("$8", "SGD", "8 SGD"),
        ("¥800", "JPY", "800 JPY"),
        (800, "KRW", "800 KRW"),
        ("$8", None, "8 USD"),
        ("€8", "SGD", "invalid"),
        ("$8", "local", "ambiguous"),
    ],
)
def test_currency_field_applies_to_money(text, currency, expected):
    result = Parser(Receipt).read(json.dumps({"amounts": [text], "currency": currency}))
    assert (str(result.value.amounts[0]) if result.ok else result.error.kind) == expected


def test_description_and_alias_apply_to_money():
    quote = Parser(Quote).parse('{"fee": "$8", "tax_nzd": "$1", "other": "$2"}')
    assert (quote.fee.currency, quote.tax.currency, quote.other.currency) == ("AUD", "NZD", "USD")


def test_locale_applies_to_decimal_in_reply_but_not_in_stored_value():
    parser = Parser(Product, locale="de_DE")
    assert parser.parse('{"price": "2.500"}').price == 2500
    assert parser.parse('{"price": 2.500}').price == Decimal("2.5")
    assert parser.load(parser.read('{"price": "2,125"}').data).value.price == Decimal("2.125")


@pytest.mark.parametrize(
    ("union", "literal", "expected"),
    [
        (float | Decimal, "2.25", 2.25),
        (str | Decimal, "2.25", Decimal("2.25")),
        (date | str, '"1987"', "1987"),
    ],
)
def test_valid_scalar_keeps_its_type_in_union(union, literal, expected):
    assert repr(Parser(list[union]).parse(f"[{literal}]")) == repr([expected])


@pytest.mark.parametrize(("union", "text"), [(date | str, "172800"), (datetime | str, "1987")])
def test_digits_never_become_a_timestamp(union, text):
    assert Parser(list[union]).parse(json.dumps([text])) == [text]
