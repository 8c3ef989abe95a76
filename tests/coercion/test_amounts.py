import json
from typing import Literal

import pytest
from pydantic import BaseModel

from truecast import Parser


class Line(BaseModel):
    price: float
    currency: str | None = None


class Invoice(BaseModel):
    currency: Literal["KRW", "USD", "EUR"] = "KRW"
    total: int
    total_usd: int | None = None
    lines: list[Line] = []


def parse_json(schema, data):
    return Parser(schema).read(json.dumps(data, ensure_ascii=False))


@pytest.mark.parametrize("schema", [Invoice, Invoice.model_json_schema()])
@pytest.mark.parametrize(
    ("data", "path"),
    [
        ({"currency": "KRW", "total": "$300"}, ("total",)),
        ({"currency": "usd", "total": "3만원"}, ("total",)),
        ({"total": "$300"}, ("total",)),
        ({"currency": "EUR", "total": 3, "lines": [{"price": "£3"}]}, ("lines", 0, "price")),
        ({"total": 3, "lines": [{"price": "₩3,000", "currency": "달러"}]}, ("lines", 0, "price")),
    ],
)
def test_amount_that_contradicts_currency_field_is_rejected(schema, data, path):
    error = parse_json(schema, data).error
    assert (error.kind, [issue.path for issue in error.issues]) == ("invalid", [path])


def test_nearest_currency_declaration_applies():
    lines = [{"price": "€1.50", "currency": "EUR"}, {"price": "3천원"}]
    invoice = parse_json(Invoice, {"total": "5천원", "total_usd": "$4", "lines": lines}).unwrap()
    assert (invoice.total, invoice.total_usd) == (5000, 4)
    assert [line.price for line in invoice.lines] == [1.5, 3000]


def test_list_with_mixed_currencies_is_rejected():
    assert parse_json(list[int], ["$3", 4, "5 USD", "6 dollars"]).value == [3, 4, 5, 6]
    assert [issue.path for issue in parse_json(list[int], ["$3", "₩3,000"]).error.issues] == [(1,)]


def test_repair_records_original_text():
    assert list(map(str, parse_json(Line, {"price": "3만 5천원"}).repairs)) == ["number at price: 3만 5천원"]
