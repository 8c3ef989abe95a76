"""A value that a retry writes needs support in the source, and a stated value is never lost."""

import json
from datetime import date
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, create_model

from tests.support.drivers import make_truncated_reply
from tests.support.invoices import Order
from truecast import Extractor, Issue, Media
from truecast.extraction.claim_index import get_converted_spans
from truecast.extraction.merging import CorrectionMerger
from truecast.fields import RelativeDate
from truecast.parsing.pipeline import ParsePipeline
from truecast.testing import ScriptedModel

PDF = [Media(b"%PDF-1.7", "application/pdf")]
Quantity = Annotated[int, Field(ge=1, le=100)]
Code = Annotated[str, Field(max_length=2)]
Reference = Annotated[str, Field(pattern=r"^A-\d{4}$")]
ShortText = Annotated[str, Field(max_length=12)]


def run_retry(schema, source, *replies, **options):
    model = ScriptedModel(*replies, repeat=True)
    return Extractor(schema, model, verify="off", **options).run(source, today=date(2026, 3, 4))


def run_field_retry(name, field_type, source, first, second):
    schema = create_model("Record", **{name: (field_type, ...)})
    return run_retry(schema, source, {name: first}, {name: second})


@pytest.mark.parametrize(
    ("name", "field_type", "source", "first", "second"),
    [
        ("email", str, "Ada is a nurse.", None, "ada@example.com"),
        ("email", str, PDF, None, "ada@example.com"),
        ("qty", Quantity, "Send 500.", 500, 100),
        ("qty", Quantity, "Send 500 to dock 3.", 500, 3),
        ("qty", Quantity, "Send 500. The maximum qty is 100.", 500, 100),
        ("qty", Quantity, "Send some, as a gift.", 0, 1),
        ("qty", int, "Send a lot.", "a lot", 1),
        ("qty", Quantity, PDF, 500, 100),
        ("qty", Quantity | None, "Send 500.", 500, None),
        ("qty", Quantity | None, PDF, 500, None),
        ("qty", int, "Send 10-20.", "10-20", 10),
        ("qty", int, "Send 10 to 20.", "10-20", 20),
        ("qty", int, "Qty: 10 to 20.", "10-20", 10),
        ("qty", int, "Send about 40.", "about 40", 40),
        ("qty", int, "2.7 ladders", 2.7, 3),
        ("weight_kg", float, "It weighs 500 g.", "500 g", 500),
        ("weight_kg", float, "It weighs 5 stone.", "5 stone", 5),
        ("weight_kg", float, PDF, "500 g", 500),
        ("weight_kg", float | None, "It weighs 500 grams.", "500 g", None),
        ("price_usd", float, "It costs €35.", "€35", 35),
        ("price_usd", float, PDF, "€35", 35),
        ("score", Annotated[int, Field(le=10)], "She scored 85.", 85, 10),
        ("ship_on", date, "Ship soon. Ordered 2026-03-01.", "soon", "2026-03-01"),
        ("ship_on", date, "March 2, 2026 to March 9, 2026", "March 2, 2026 to March 9, 2026", "2026-03-02"),
        ("ship_on", RelativeDate, "Ship next Monday at 3pm.", "next Monday at 3pm", "2026-03-16"),
        ("city", Literal["Seoul", "Busan"], "To Daegu, from Seoul.", "Daegu", "Seoul"),
        ("currency", Literal["USD", "KRW"], "35 EUR", "EUR", "USD"),
        ("state", Code, "Alaska", "Alaska", "AL"),
        ("state", Code, "Texas", "Texas", "CA"),
        ("name", Annotated[str, Field(max_length=5)], "Bartholomew", "Bartholomew", "Barth"),
        ("name", ShortText, "Name: Ada King Lovelace", "Ada King Lovelace", "Ada King"),
        ("reference", Reference, "ref A-12", "A-12", "A-0012"),
        ("tags", list[str], "Tags: tea, cake, jam", "tea, cake, jam", ["tea"]),
        ("foods", list[str], "tea, cake", "tea, cake", ["tea", "cake", "jam"]),
    ],
)
def test_unsupported_change_keeps_first_issue(name, field_type, source, first, second):
    result = run_field_retry(name, field_type, source, first, second)
    assert result.error.kind == result.attempts[0].error.kind
    assert result.error.issues[0].path == (name,)


@pytest.mark.parametrize(
    ("name", "field_type", "source", "first", "second"),
    [
        ("email", str, "Ada, ada@example.com", None, "ada@example.com"),
        ("qty", Quantity, "Send 50.", 500, 50),
        ("qty", Quantity, "Price: 500, quantity: 3", 500, 3),
        ("qty", Quantity, "a pair", 0, 2),
        ("qty", int | None, "Qty: unknown", "unknown", None),
        ("weight_kg", float, "It weighs 500 g.", "500 g", 0.5),
        ("weight_kg", float, PDF, "500 g", 0.5),
        ("share", Annotated[float, Field(le=1)], "85% agree", 85, 0.85),
        ("confidence", Annotated[float, Field(le=1)], PDF, 85, 0.85),
        ("score", Annotated[int, Field(le=10)], "A fine essay.", 15, 9),
        ("ship_on", RelativeDate, "Ship next Monday at 3pm.", "next Monday at 3pm", "2026-03-09"),
        ("ship_on", date, "Ship on 03/04/2026.", "03/04/2026", "2026-03-04"),
        ("ship_on", date, PDF, "2026-03-04T15:00:00", "2026-03-04"),
        ("summary", ShortText, "The parcel never arrived.", "The parcel never arrived.", "Lost parcel"),
        ("priority", Literal["Low", "High"], "Urgent: no power", "Urgent", "High"),
        ("color", Literal["red", "blue"], "a crimson scarf", "crimson", "red"),
        ("city", Literal["Daegu", "Busan"], "대구로 보내 주세요", "대구", "Daegu"),
        ("city", Literal["Daegu", "Busan"], "To Pusan", "Pusan", "Busan"),
        ("state", Code, "Texas", "Texas", "TX"),
        ("country", Code, "Made in Germany", "Germany", "DE"),
        ("reference", Reference, "ref a 1234", "a 1234", "A-1234"),
        ("reference", Reference, PDF, "a 1234", "A-1234"),
        ("foods", list[str], "tea, cake and jam", "tea, cake and jam", ["tea", "cake", "jam"]),
        ("foods", list[str], PDF, "tea, cake", ["tea", "cake"]),
    ],
)
def test_supported_change_is_merged(name, field_type, source, first, second):
    assert run_field_retry(name, field_type, source, first, second).data == {name: second}


def test_city_is_not_swapped_to_satisfy_check():
    def check_city(order):
        return order.city == "Seoul" or Issue(("city",), "must be Seoul")

    first = {"city": "Daegu", "qty": 3}
    result = run_retry(Order, "3 to Daegu, billed to Seoul", first, {"city": "Seoul"}, checks=[check_city])
    assert (result.error.kind, result.error.issues[0].path) == ("invalid", ("city",))


def test_number_that_belongs_to_sibling_field_is_replaced():
    schema = create_model("Line", qty=(Quantity, ...), price=(int, ...))
    result = run_retry(schema, "3 at 500 each", {"qty": 500, "price": 500}, {"qty": 3})
    assert result.data == {"qty": 3, "price": 500}


class Bill(BaseModel):
    amounts: list[int]
    total: int


def check_total(bill):
    return bill.total == sum(bill.amounts)


@pytest.mark.parametrize(
    ("source", "first_total", "second", "is_accepted"),
    [
        ("40 and 25. Total 70.", 70, {"amounts": [40, 25, 5], "total": 70}, False),
        ("40 and 25. Total 90.", 90, {"amounts": [40, 25, 25], "total": 90}, False),
        ("40 and 25. Pay 70.", 70, {"amounts": [40, 25], "total": 65}, False),
        ("40, 25 and 5. Total 70.", 70, {"amounts": [40, 25, 5], "total": 70}, True),
        ("40 and 25.", 40, {"amounts": [40, 25], "total": 65}, True),
    ],
)
def test_total_is_reconciled_only_with_stated_amounts(source, first_total, second, is_accepted):
    result = run_retry(
        Bill, source, {"amounts": [40, 25], "total": first_total}, second, checks=[check_total]
    )
    assert (result.data if result.ok else result.error.kind) == (second if is_accepted else "invalid")


class Patient(BaseModel):
    name: str
    allergies: list[str] = []


@pytest.mark.parametrize("source", ["Ada, 36, is allergic to peanuts.", PDF])
def test_value_of_unknown_key_is_dropped_only_if_no_field_can_hold_it(source):
    first, moved = {"name": "Ada", "allergy_list": ["peanuts"]}, {"name": "Ada", "allergies": ["peanuts"]}
    assert run_retry(Patient, source, first, {"name": "Ada"}).error.kind == "invalid"
    assert run_retry(Patient, source, first, moved).data == moved
    assert run_retry(Patient, source, {"name": "Ada", "age": 36}, {"name": "Ada"}).value == Patient(
        name="Ada"
    )


def test_fixer_cannot_clamp_value():
    result = run_retry(
        Order, "500 to Seoul", {"city": "Seoul", "qty": 500}, fixer=ScriptedModel({"qty": 100})
    )
    assert result.error.kind == "invalid"


@pytest.mark.parametrize("create_reply", [make_truncated_reply, str])
def test_repeated_request_keeps_stated_values_of_truncated_reply(create_reply):
    first = create_reply('{"note": "ring twice", "city": "Daegu", "qt')
    result = run_retry(Order, "3 to Daegu, from Seoul; ring twice", first, {"city": "Seoul", "qty": 3})
    assert result.value == Order(city="Daegu", qty=3, note="ring twice")


def test_strict_mode_retry_cannot_change_stated_value():
    first = "```json\n" + json.dumps({"city": "Seoul", "qty": 500}) + "\n```"
    result = run_retry(Order, "500 to Seoul", first, {"city": "Seoul", "qty": 100}, strict=True)
    assert result.error.kind == "invalid"


ADA, BOB = {"name": "Ada", "age": 36}, {"name": "Bob", "age": 50}


@pytest.mark.parametrize(
    ("first", "corrected", "paths", "expected"),
    [
        (["Rome", "Ada", "Oslo"], ["Ada"], [(0,), (2,)], ["Ada"]),
        ([BOB, ADA], [ADA], [(0, "name"), (0, "age")], [ADA]),
        ([ADA | {"age": 7}], [ADA | {"age": None}], [(0, "age")], [ADA | {"age": None}]),
    ],
)
def test_ungrounded_value_may_be_removed(first, corrected, paths, expected):
    pipeline = ParsePipeline({"type": "array"})
    context = pipeline.create_validation_context(source="Ada, 36")
    merger = CorrectionMerger(pipeline.create_draft(first).coercion, first, context)
    merger.merge_targets(corrected, dict.fromkeys(paths, "ungrounded"))
    assert merger.data == expected


def test_respelled_value_keeps_span_of_first_spelling():
    pipeline = ParsePipeline(dict[str, Code])
    context, first = pipeline.create_validation_context(source="In Texas"), {"state": "Texas"}
    merger = CorrectionMerger(pipeline.create_draft(first).coercion, first, context)
    merger.merge_targets({"state": "TX"}, {("state",): "length"})
    assert get_converted_spans(context) == {(("state",), "TX"): (3, 8)}


@pytest.mark.parametrize(("remark", "is_accepted"), [("", True), ("\nThe bolts are late: March 32.", False)])
def test_impossible_date_is_not_stated_by_digits_of_other_values(remark, is_accepted):
    class Row(BaseModel):
        item: str
        day: date

    class Table(BaseModel):
        rows: list[Row]

    source = "part 32, shipped 2026-03-05\nbolts, shipped 2026-03-02" + remark
    rows = [{"item": "part 32", "day": "2026-03-05"}, {"item": "bolts", "day": "2026-03-32"}]
    model = ScriptedModel({"rows": rows}, {"rows.1.day": "2026-03-02"})
    result = Extractor(Table, model, retries=1).run(source)
    outcome = result.value.rows[1].day if result.ok else result.error.kind
    assert outcome == (date(2026, 3, 2) if is_accepted else "invalid")
