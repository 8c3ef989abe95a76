"""`Money` and `RelativeDate`, under a parser, an extractor and plain Pydantic."""

import json
import pickle
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from tests.support.drivers import CALL_STYLES, run_extraction_with
from truecast import Extractor, Parser, SchemaError
from truecast.fields import DatePhrase, Money, MoneyIn, RelativeDate
from truecast.testing import ScriptedModel

WEDNESDAY = date(2026, 3, 4)
WON = Money(Decimal(35000), "KRW")
REPLY = '{"total": "3만 5천원", "ship": "다음주 월요일"}'


class Order(BaseModel):
    total: Money
    ship: RelativeDate


class StrictOrder(Order):
    model_config = ConfigDict(strict=True)


@dataclass
class OrderData:
    total: Money
    ship: RelativeDate


class OrderDict(TypedDict):
    total: Money
    ship: RelativeDate


def parse_field(field, text, **options):
    """Return the value of a single field, or the error kind."""
    result = Parser(dict[str, field], **options).read(f'{{"x": {text}}}', today=WEDNESDAY)
    return result.value["x"] if result.ok else result.error.kind


@pytest.mark.parametrize("schema", [Order, StrictOrder, OrderData, OrderDict])
def test_field_types_work_in_models_dataclasses_and_typed_dicts(schema):
    expected, adapter = schema(total=WON, ship=date(2026, 3, 9)), TypeAdapter(schema)
    assert Parser(schema).parse(REPLY, today=WEDNESDAY) == expected
    assert Parser(schema).parse("{total: '3만 5천원', ship: '다음주 월요일',}", today=WEDNESDAY) == expected
    assert adapter.validate_json(REPLY, context={"today": WEDNESDAY}) == expected
    assert adapter.validate_json(adapter.dump_json(expected)) == expected
    assert adapter.validate_python(adapter.dump_python(expected)) == expected


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_inexact_amount_triggers_correction(call_style):
    model = ScriptedModel({"total": "3만원쯤", "ship": "내일"}, {"total": "35,000원"})
    assert run_extraction_with(call_style, Order, model, "35,000원, 내일 출고").value.total == WON
    assert "estimate" in model.requests[1].messages[-1].text


def test_prompt_requests_verbatim_date_and_omits_today():
    class Described(BaseModel):
        ship: RelativeDate = Field(description="when it leaves")

    model = ScriptedModel({"ship": "모레"})
    assert Extractor(Described, model).extract("모레 출고", today=WEDNESDAY).ship == date(2026, 3, 6)
    prompt = model.requests[0].system + model.requests[0].messages[0].text
    assert "when it leaves" in prompt and "copied exactly as written" in prompt
    assert "2026" not in prompt


def test_result_stores_today_for_replay():
    result = pickle.loads(
        pickle.dumps(Extractor(Order, ScriptedModel(REPLY)).run("3만 5천원, 다음주 월요일 배송"))
    )
    assert result.value.ship.weekday() == 0 and 0 < (result.value.ship - result.today).days <= 7
    assert Parser(Order).parse(result.accepted, today=result.today) == result.value
    assert Parser(Order).load(result.data).value == result.value
    assert result.data["total"] == {"amount": "35000", "currency": "KRW"}


def test_parser_requires_today_for_relative_date():
    assert "no reference day" in str(Parser(Order).read(REPLY).error)
    with pytest.raises(ValidationError, match="no reference day"):
        Order.model_validate_json(REPLY)


@pytest.mark.parametrize(
    ("field", "text", "options", "expected"),
    [
        (Money, '"1.234 €"', {}, "ambiguous"),
        (Money, '"1.234 €"', {"locale": "de_DE"}, "1234 EUR"),
        (Money, '"(1,200)"', {}, "ambiguous"),
        (Money, '"(1,200)"', {"locale": "ko_KR"}, "-1200 KRW"),
        (Money, '"$12,50"', {"locale": "es_AR"}, "12.50 ARS"),
        (Money, '{"amount": 12345678901234567.89, "currency": "USD"}', {}, "12345678901234567.89 USD"),
        (Money, "true", {"locale": "ko"}, "invalid"),
        (Money | None, "null", {}, "None"),
        (Annotated[Money, MoneyIn("KRW")], "15000", {}, "15000 KRW"),
        (Annotated[Money, MoneyIn("KRW")], "15,000", {}, "15000 KRW"),
        (Annotated[Money, MoneyIn("KRW")], '"15.000"', {}, "ambiguous"),
        (Annotated[Money, MoneyIn("USD")], "12345678901234567.89", {}, "12345678901234567.89 USD"),
        (Annotated[Money, MoneyIn("USD")], "19.95", {}, "19.95 USD"),
        (Annotated[Money, MoneyIn("KRW")], '"$15"', {}, "invalid"),
        (Annotated[Money | None, MoneyIn("CAD")], '"$15"', {}, "15 CAD"),
        (Annotated[Money, MoneyIn(locale="de")], '"1.234"', {"locale": "en_US"}, "1234 EUR"),
        (RelativeDate, '"03/04/2026"', {}, "ambiguous"),
        (RelativeDate, '"03/04/2026"', {"day_first": True}, "2026-04-03"),
        (Annotated[date, DatePhrase(day_first=False)], '"03/04/2026"', {"day_first": True}, "2026-03-04"),
        (Annotated[date | None, DatePhrase()], '"모레"', {}, "2026-03-06"),
        (RelativeDate | None, "null", {}, "None"),
        (RelativeDate, '"내년 봄쯤"', {}, "invalid"),
        (RelativeDate, "0", {}, "invalid"),
        (RelativeDate, "20260309", {}, "2026-03-09"),
        (Annotated[RelativeDate, Field(gt=WEDNESDAY)], '"어제"', {}, "invalid"),
    ],
)
def test_field_and_parser_options_apply(field, text, options, expected):
    assert str(parse_field(field, text, **options)) == expected


def test_money_supports_numeric_constraints():
    parser = Parser(list[Annotated[Money, Field(gt=0, le=35000)]])
    assert parser.parse('["3만 5천원"]') == [WON]
    assert len(parser.read('["0원", "-$5", "35,001원", "$0.10"]').error.issues) == 3
    assert max(WON, Money(Decimal(1), "KRW")) == WON
    with pytest.raises(ValueError, match="cannot be compared"):
        max(WON, Money(Decimal(1), "USD"))


def test_plain_pydantic_reads_options_from_context():
    context = {"locale": "de", "day_first": True}
    order = Order.model_validate({"total": "1.234", "ship": "03/04/2026"}, context=context)
    assert (str(order.total), order.ship) == ("1234 EUR", date(2026, 4, 3))
    with pytest.raises(ValidationError, match="2 validation errors"):
        Order(total=object(), ship=object())


def test_serialized_value_matches_serialization_schema():
    stored = Order.model_json_schema(mode="serialization")
    order = Order(total=WON, ship=WEDNESDAY)
    assert Parser(stored).parse(order.model_dump_json()) == json.loads(order.model_dump_json())


@pytest.mark.parametrize(
    "build",
    [
        lambda: MoneyIn("won"),
        lambda: MoneyIn(locale="xx_YY"),
        lambda: Parser(Annotated[int, MoneyIn("KRW")]),
        lambda: Parser(Order, locale="xx_YY"),
    ],
)
def test_invalid_option_raises_schema_error(build):
    with pytest.raises(SchemaError):
        build()
