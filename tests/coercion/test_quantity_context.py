"""Quantities against enclosing objects and siblings, unit enums, and UTC offsets. Model-labelled."""

import json
from datetime import date, datetime, time

import pytest

from truecast import Extractor, Parser
from truecast.testing import ScriptedModel

NUMBER, STRING = {"type": "number"}, {"type": "string"}
NUMBER_MAP = {"type": "object", "additionalProperties": NUMBER}
NUMBER_LIST = {"type": "array", "items": NUMBER}


def make_object(description="", **properties):
    return {"type": "object", "description": description, "properties": properties}


LINE = make_object(quantity=NUMBER, unit=STRING, price=NUMBER)
TWO_CURRENCIES = make_object(fare=NUMBER, fare_currency=STRING, tax=NUMBER, tax_currency=STRING)


@pytest.mark.parametrize(
    ("schema", "data", "expected"),
    [
        (make_object("A receipt from a shop.", a=NUMBER, b=NUMBER), {"a": "$5", "b": "7 USD"}, [5, 7]),
        (make_object("All amounts are in euros.", net=NUMBER), {"net": "€35"}, [35]),
        (make_object("주문서에서 추출한 내용", 합계=NUMBER), {"합계": "3만원"}, [30000]),
        (make_object("Prices in EUR", fee_usd=NUMBER), {"fee_usd": "$4"}, [4]),
        (
            make_object(price_usd=NUMBER, price_krw=NUMBER),
            {"price_usd": "$1", "price_krw": "900원"},
            [1, 900],
        ),
        (NUMBER_MAP, {"hotel": "€120", "train": "45 EUR"}, [120, 45]),
        (NUMBER_MAP, {"USD": "$10", "EUR": "€9"}, [10, 9]),
        (LINE, {"quantity": "3 boxes", "unit": "box", "price": "$4"}, [3, "box", 4]),
        (LINE, {"quantity": "3개", "unit": "EA", "price": "500원"}, [3, "EA", 500]),
        (LINE, {"quantity": 2, "unit": "kg", "price": "$4"}, [2, "kg", 4]),
        (make_object(units=NUMBER, price=NUMBER), {"units": 100, "price": "$4"}, [100, 4]),
        (make_object(total=NUMBER, currency=STRING), {"total": "$9", "currency": "CAD"}, [9, "CAD"]),
        (make_object(sizes=NUMBER_LIST), {"sizes": ["12 000", "1 500"]}, [[12000, 1500]]),
        (
            TWO_CURRENCIES,
            {"fare": "€90", "fare_currency": "EUR", "tax": "£8", "tax_currency": "GBP"},
            [90, "EUR", 8, "GBP"],
        ),
    ],
)
def test_quantity_that_matches_context_is_accepted(schema, data, expected):
    assert list(Parser(schema).parse(json.dumps(data)).values()) == expected


@pytest.mark.parametrize(
    ("schema", "data", "path"),
    [
        (make_object("Figures in thousands", profit=NUMBER), {"profit": "$40,000"}, ("profit",)),
        (make_object("재무 요약 (단위: 백만원)", 매출=NUMBER), {"매출": "12억원"}, ("매출",)),
        (make_object("Amounts in millions", debt_usd=NUMBER), {"debt_usd": "$2 million"}, ("debt_usd",)),
        (make_object("모든 금액은 달러", fee=NUMBER), {"fee": "3,000원"}, ("fee",)),
        (make_object(eur=make_object(net=NUMBER)), {"eur": {"net": "£5"}}, ("eur", "net")),
        (make_object(cents=make_object(net=NUMBER)), {"cents": {"net": "$5"}}, ("cents", "net")),
        (NUMBER_MAP, {"price_eur": "$5"}, ("price_eur",)),
        (NUMBER_MAP, {"sales_millions": "5 million"}, ("sales_millions",)),
        (NUMBER_MAP, {"숙박": "12만원", "항공": "$450"}, ("항공",)),
        (make_object(a=NUMBER, b=NUMBER_LIST), {"a": "£5", "b": ["£1", "€2"]}, ("b", 1)),
        (make_object(value=NUMBER, unit=STRING), {"value": "$5M", "unit": "USD millions"}, ("value",)),
        (make_object(금액=NUMBER, 단위=STRING), {"금액": "300만원", "단위": "천원"}, ("금액",)),
        (make_object(value=NUMBER, unit=STRING), {"value": "$5", "unit": "EUR"}, ("value",)),
        (make_object(value=NUMBER, scale=NUMBER), {"value": "$5,000", "scale": 1000}, ("value",)),
        (LINE, {"quantity": "24개", "unit": "박스", "price": 1}, ("quantity",)),
        (make_object(total=NUMBER, currency=STRING), {"total": "$9", "currency": "BTC"}, ("total",)),
        (make_object(seats=NUMBER_LIST), {"seats": "12 114 115"}, ("seats", 0)),
        (
            TWO_CURRENCIES,
            {"fare": "£90", "fare_currency": "EUR", "tax": "£8", "tax_currency": "GBP"},
            ("fare",),
        ),
    ],
)
def test_quantity_that_contradicts_context_is_rejected(schema, data, path):
    error = Parser(schema).read(json.dumps(data)).error
    assert (error.kind, [issue.path for issue in error.issues]) == ("invalid", [path])


@pytest.mark.parametrize(
    ("choices", "text", "expected"),
    [
        (["g", "kg"], "KG", "kg"),
        (["mL", "L"], "ml", "mL"),
        (["kWh", "MWh"], "KWH", "kWh"),
        (["Mr", "Ms"], "ms", "Ms"),
        (["MA", "PA", "NY"], "ma", "MA"),
        (["s", "m", "l"], "M", "m"),
        (["MV", "kV"], "mV", None),
        (["MB", "GB"], "Gb", None),
        (["mWh", "Wh"], "MWH", None),
        (["mg/L", "g/L"], "Mg/L", None),
        (["mm", "cm"], "mM", None),
    ],
)
def test_enum_ignores_case_unless_it_changes_the_unit(choices, text, expected):
    result = Parser(make_object(unit={"enum": choices})).read(json.dumps({"unit": text}))
    if expected:
        assert result.value == {"unit": expected}
    else:
        assert [issue.code for issue in result.error.issues] == ["choice"]


@pytest.mark.parametrize(
    ("format_name", "text", "expected"),
    [
        ("date-time", "2026-11-02T08:30-08:00", "2026-11-02T08:30:00-08:00"),
        ("date-time", "2026-11-02 08:30+09", "2026-11-02T08:30:00+09:00"),
        ("time", "7:05 pm UTC+2", "19:05:00+02:00"),
        ("date-time", "2026-11-02T08:30-10:00", None),
        ("date-time", "2026-11-02 15:00-03:00", None),
        ("date-time", "2026년 11월 2일 23:50 +2", None),
        ("time", "11:40 am (+1)", None),
    ],
)
def test_utc_offset_is_distinguished_from_range_and_day_offset(format_name, text, expected):
    result = Parser(make_object(at={**STRING, "format": format_name})).read(json.dumps({"at": text}))
    assert (result.value["at"] if result.ok else result.error.kind) == (expected or "invalid")


@pytest.mark.parametrize(
    ("format_name", "text"), [("time", "10:30:00"), ("date-time", "2026-01-02T10:30:00")]
)
def test_json_schema_time_without_offset_names_the_cause(format_name, text):
    error = Parser(make_object(at={**STRING, "format": format_name})).read(json.dumps({"at": text})).error
    assert "requires a UTC offset" in error.issues[0].message


def test_instructions_require_utc_offset_only_for_json_schema():
    schema = make_object(at={**STRING, "format": "time"})
    model = ScriptedModel({"at": "10:30:00Z"})
    assert Extractor(schema, model).extract("at 10:30 UTC") == {"at": "10:30:00Z"}
    assert "UTC offset" in model.requests[0].system and "UTC offset" in Parser(schema).instructions()
    assert "UTC offset" not in Parser(list[time]).instructions()


def test_relative_date_in_plain_date_field_names_the_field_type():
    error = Parser(date).read('"모레"', today=date(2026, 3, 4)).error
    assert "RelativeDate" in error.issues[0].message


@pytest.mark.parametrize("text", ["2024-11", "1998-2003", "1.2.3"])
@pytest.mark.parametrize("temporal_type", [date, datetime])
def test_string_that_is_not_a_number_stays_a_string_in_temporal_union(temporal_type, text):
    assert Parser(list[temporal_type | str]).parse(json.dumps([text])) == [text]
