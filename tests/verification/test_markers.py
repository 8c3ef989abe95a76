"""`Grounded` and `NoSensitive`, under a parser, an extractor and plain Pydantic."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Any, Literal

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from tests.support.drivers import CALL_STYLES, run_extraction_with
from truecast import Parser
from truecast.fields import DatePhrase, Grounded, Money, NoSensitive, RelativeDate
from truecast.testing import ScriptedModel

WEDNESDAY = date(2026, 3, 4)
CARD, RESIDENT = "4111-1111-1111-1111", "900101-1234567"
SOURCE = "홍 길동님, 사과 세 개를 ACME  Corp로 보냅니다."


class Line(BaseModel):
    item: str
    qty: int
    size: Literal["small", "large"] = "small"
    gift: bool = False


class Order(BaseModel):
    customer: Annotated[str, Grounded()]
    company: Annotated[str | None, Grounded] = None
    lines: Annotated[list[Line], Grounded()] = []
    summary: str = ""


def test_result_has_span_of_each_grounded_value():
    line = {"item": "사과", "qty": 3, "size": "large", "gift": True}
    reply = json.dumps({"customer": "홍길동", "company": "Acme Corp", "lines": [line], "summary": "fruit"})
    spans = Parser(Order).read(reply, source=SOURCE).spans
    assert {path: SOURCE[start:end] for path, (start, end) in spans.items()} == {
        ("customer",): "홍 길동",
        ("company",): "ACME  Corp",
        ("lines", 0, "item"): "사과",
        ("lines", 0, "qty"): "세",
    }


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_ungrounded_value_is_retried(call_style):
    model = ScriptedModel({"customer": "김철수"}, {"customer": "홍길동"})
    result = run_extraction_with(call_style, Order, model, SOURCE)
    [issue] = result.attempts[0].error.issues
    assert (issue.path, issue.code) == (("customer",), "ungrounded")
    assert issue.message in model.requests[1].messages[-1].text
    assert (result.value.customer, result.spans) == ("홍길동", {("customer",): (0, 4)})


def test_grounded_field_fails_without_source():
    assert "no source" in str(Parser(Order).read('{"customer": "홍길동"}').error)
    assert Parser(Order).load({"customer": "홍길동"}, context={"grounding": False}).ok


def test_grounded_model_can_be_constructed_without_source():
    assert Order(customer="anyone").customer == "anyone"


@pytest.mark.parametrize(
    ("field", "source", "stated", "invented"),
    [
        (str, "우편번호 04107", "04107", "4107"),
        (str, "version 4.10", "4.10", "4.1"),
        (str, "총 3만 5천원", "35000", "5000"),
        (int, "two dozen eggs", 24, 2),
        (float, "12,5 kg", 12.5, 125),
        (Decimal, "12.50 each", "12.5", "12.05"),
        (Money, "합계 3만 5천원", "35,000원", "5천원"),
        (Money, "15개, $20", "$20", "15원"),
        (Money, "$12.50 CAD", "12.50 CAD", "$12.50"),
        (Money, "5,000 USD 7,000 KRW", "7000원", "$7,000"),
        (Money, "twelve dollars and fifty cents", "twelve dollars and fifty cents", "$12.15"),
        (date, "3월 9일까지", "2026-03-09", "2025-03-09"),
        (date, "2025년 3월 9일", "2025-03-09", "2026-03-09"),
        (date, "금요일까지 보내 주세요", "2026-03-06", "2026-03-13"),
        (RelativeDate, "다다음주 월요일에", "다다음 주 월요일", "다음주 월요일"),
        (RelativeDate, "내일모레", "내일모레", "내일"),
        (RelativeDate, "a week from tomorrow", "2026-03-12", "tomorrow"),
        (Annotated[date, DatePhrase(day_first=True)], "3 April 2026", "03/04/2026", "04/03/2026"),
        (dict[str, list[int]], "7, 8", {"any": [7, 8]}, {"any": [7, 9]}),
    ],
)
def test_truecast_and_plain_pydantic_agree(field, source, stated, invented):
    schema, options = list[Annotated[field, Grounded()]], {"source": source, "today": WEDNESDAY}
    assert Parser(schema).read(json.dumps([stated]), **options).spans
    assert Parser(schema).read(json.dumps([invented]), **options).error.issues[0].code == "ungrounded"
    TypeAdapter(schema).validate_python([stated], context=options)
    with pytest.raises(ValidationError, match="not in the source"):
        TypeAdapter(schema).validate_python([invented], context=options)


class Ticket(BaseModel):
    details: Annotated[dict[str, Any], NoSensitive()] = {}
    vault: str = ""


@pytest.mark.parametrize(
    "details",
    [
        {"memo": f"카드{CARD}로 결제"},
        {"people": [{"id": RESIDENT}]},
        {"n": 4111111111111111},
        {"n": 4111111111111111.0},
        {f"주민번호{RESIDENT}": None},
    ],
)
def test_sensitive_number_is_rejected_at_any_depth(details):
    reply = json.dumps({"details": details})
    assert Parser(Ticket).read(reply).error.kind == "sensitive"
    assert Parser({"type": "object"}, forbid_sensitive=True).read(reply).error.kind == "sensitive"
    with pytest.raises(ValidationError, match="type=sensitive"):
        Ticket(details=details)


def test_only_marked_sensitive_values_are_rejected():
    ordinary = {"barcode": "8801234567893", "order_id": 2603043000123, "x": 900101.1234567}
    reply = json.dumps({"details": ordinary, "vault": CARD})
    assert Parser(Ticket).parse(reply) == Ticket(details=ordinary, vault=CARD)
    assert [issue.path for issue in Parser(Ticket, forbid_sensitive=True).read(reply).error.issues] == [
        ("vault",)
    ]


@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_sensitive_value_is_retried(call_style):
    model = ScriptedModel({"vault": f"paid by {CARD}"}, {"vault": "paid by card"})
    result = run_extraction_with(call_style, Ticket, model, f"I paid by card {CARD}", forbid_sensitive=True)
    assert (result.attempts[0].error.kind, result.value.vault) == ("sensitive", "paid by card")


def test_stream_emits_no_item_with_sensitive_number():
    stream = Parser(list[Annotated[str, NoSensitive()]]).stream()
    assert [item.value for item in stream.feed(f'["a", "{CARD}", ')] == ["a"]


@pytest.mark.parametrize("chunk_size", [1, 5, 1000])
def test_partial_shows_no_part_of_sensitive_number(chunk_size):
    stream, reply = Parser(Ticket).stream(), json.dumps({"details": {"memo": f"by {CARD} today"}})
    for start in range(0, len(reply), chunk_size):
        stream.feed(reply[start : start + chunk_size])
        assert "1" not in json.dumps(stream.partial)
    assert stream.partial["details"]["memo"].endswith("* today")


class Count(BaseModel):
    value: int


class Quotation(BaseModel):
    value: Annotated[str, Grounded(), NoSensitive()]


class Aliased(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    text: Annotated[str, Grounded(), NoSensitive()] = Field(validation_alias=AliasChoices("value", "memo"))


@pytest.mark.parametrize(
    ("schema", "template"),
    [
        (Count | Quotation, '{"value": %s}'),
        (Quotation | Count, '{"value": %s}'),
        (list[Count] | list[Quotation], '[{"value": %s}]'),
        (list[Annotated[int | str, Grounded(), NoSensitive()]], "[%s]"),
        (Aliased, '{"memo": %s}'),
        (Aliased, '{"text": %s}'),
        (dict[Annotated[str, Grounded(), NoSensitive()], bool], "{%s: true}"),
    ],
)
def test_markers_apply_in_unions_aliases_and_keys(schema, template):
    def read(text):
        return Parser(schema).read(template % json.dumps(text), source=f"hello {CARD}")

    assert read("hello").ok
    assert read("invented").error.kind == "unverified"
    assert read(CARD).error.kind == "sensitive"
