"""The evidence for each scalar, and the quotations that can support a derived value."""

import json
import pickle
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field, create_model

from truecast import Parser
from truecast.core.validation_context import ValidationContext
from truecast.fields import Inferred
from truecast.parsing.pipeline import get_parse_pipeline
from truecast.verification.claims import collect_claims
from truecast.verification.quotation import verify_quotation


class Line(BaseModel):
    sku: str
    quantity: int
    price: float


class Invoice(BaseModel):
    lines: list[Line]


def get_evidence(data, source, schema=None):
    return Parser(schema or {"type": "object"}).read(json.dumps(data), source=source).evidence


def create_claim(key, value):
    [claim] = collect_claims(
        get_parse_pipeline({"properties": {key: {}}}).compiled_schema.coerce({key: value})
    )
    return claim


def get_statuses(data, source, schema=None):
    return {path: evidence.status for path, evidence in get_evidence(data, source, schema).items()}


def test_every_scalar_has_evidence():
    class Order(BaseModel):
        customer: str
        total: int
        email: str
        is_urgent: bool
        note: str | None
        currency: str = "KRW"

    source = "Page one\f김철수는 3만 5천원을 냈다"
    data = {"customer": "김철수", "total": 35000, "email": "a@b.kr", "is_urgent": False, "note": None}
    result = Parser(Order).read(json.dumps(data), source=source)
    assert {path: (each.status, each.text, each.page) for (path,), each in result.evidence.items()} == {
        "customer": ("quoted", "김철수", 2),
        "total": ("normalized", "3만 5천", 2),
        "email": ("unsupported", None, None),
        "is_urgent": ("inferred", None, None),
        "note": ("inferred", None, None),
        "currency": ("inferred", None, None),
    }
    assert json.loads(json.dumps(result.to_dict()))["evidence"]["customer"]["start"] == source.index("김")
    assert pickle.loads(pickle.dumps(result.evidence)) == result.evidence


LAYOUTS = [
    "{number}. {sku} {quantity} {price}",
    "{quantity} x {sku} @ {price}",
    "{sku}\n  qty {quantity}\n  price {price}",
]


@given(
    st.lists(
        st.tuples(st.sampled_from("ABCD"), st.integers(1, 3), st.integers(1, 3)), min_size=1, max_size=30
    ),
    st.sampled_from(LAYOUTS),
)
def test_repeated_value_points_to_its_own_item(rows, layout):
    lines = [{"sku": f"PART-{name}", "quantity": count, "price": price + 0.5} for name, count, price in rows]
    blocks = [layout.format(number=number, **line) for number, line in enumerate(lines, 1)]
    source = "Unit 3, 2 Dock Road\n" + "\n".join(blocks)
    evidence, start = get_evidence({"lines": lines}, source, Invoice), source.index("\n") + 1
    for index, block in enumerate(blocks):
        for key in Line.model_fields:
            assert start <= evidence["lines", index, key].start < start + len(block)
        start += len(block) + 1


def test_value_from_another_row_is_unsupported():
    lines = [{"sku": f"PART-{name}", "quantity": 10 + row, "price": 0.5} for row, name in enumerate("ABCDEF")]
    source = "\n".join("{sku} {quantity} {price}".format(**line) for line in lines)
    lines[2]["quantity"] = lines[3]["quantity"]
    statuses = get_statuses({"lines": lines}, source, Invoice)
    assert [path for path, status in statuses.items() if status != "quoted"] == [("lines", 2, "quantity")]


def test_field_prefers_occurrence_with_its_label():
    source = "Tea 6.70\nTotal: 6.70\nCash: 6.70"
    assert get_evidence({"total": 6.7}, source)["total",].start == source.index("6.70\nCash")


@pytest.mark.parametrize(
    ("data", "source", "expected"),
    [
        ({"amounts": [40, 25], "total": 65}, "40 and 25", "inferred"),
        ({"amounts": [40, 25], "total": 66}, "40 and 25", "unsupported"),
        ({"amounts": [40, 25], "total": 65}, "40 and 25. Total: 70", "unsupported"),
        ({"quantity": 3, "price": 2.5, "total": 7.5}, "3 at 2.50", "inferred"),
        (
            {"lines": [{"n": 3, "price": 7}, {"n": 2, "price": 9}], "fee": 4, "total": 43},
            "3 at 7, 2 at 9, fee 4",
            "inferred",
        ),
        (
            {"lines": [{"n": 3, "price": 7}, {"n": 2, "price": 9}], "fee": 4, "total": 44},
            "3 at 7, 2 at 9, fee 4",
            "unsupported",
        ),
        ({"price": 19.99, "tax_rate": 8, "total": 21.59}, "19.99 plus 8%", "inferred"),
        ({"price": 19.99, "tax_rate": 8, "total": 21.95}, "19.99 plus 8%", "unsupported"),
        ({"names": ["Al", "Bo", "Cy", "Di"], "total": 4}, "Al, Bo, Cy, Di", "inferred"),
    ],
)
def test_arithmetic_on_supported_values_is_inferred(data, source, expected):
    assert get_statuses(data, source)["total",] == expected


@pytest.mark.parametrize(
    ("name", "field", "value", "expected"),
    [
        ("diagnosis", str, "Migraine", "inferred"),
        ("ticket_category", str, "Billing", "inferred"),
        ("진단명", str, "편두통", "inferred"),
        ("confidence", float, 0.93, "inferred"),
        ("body", Annotated[str, Field(description="Translate into French")], "Mal de tête", "inferred"),
        ("body", str, "The patient reports a headache and nausea", "inferred"),
        ("body", str, "환자는 이틀 동안 두통과 메스꺼움을 호소했다", "inferred"),
        ("body", str, "The patient reports a headache for 9 days", "unsupported"),
        ("body", str, "The patient with nausea saw doctor Quimby", "unsupported"),
        ("doctor", str, "Quimby", "unsupported"),
        ("doctor", Annotated[str, Inferred()], "Quimby", "inferred"),
        ("category_id", str, "C-17", "unsupported"),
        ("answer", str, "a@b.com", "unsupported"),
        ("category", Annotated[str, Field(description="as written")], "Billing", "unsupported"),
    ],
)
def test_judgement_needs_no_support(name, field, value, expected):
    schema = create_model("Note", **{name: field})
    assert get_statuses({name: value}, "Patient has had a headache with nausea.", schema) == {
        (name,): expected
    }


@pytest.mark.parametrize(
    ("key", "value", "passage", "is_supported"),
    [
        ("state", "TX", "Texas", True),
        ("finding", "J18.9", "cough and fever", True),
        ("name", "John Smith", "Smith, John", True),
        ("name", "Kim Cheol-su", "김철수", True),
        ("name", "John Doe", "John Smith", False),
        ("buyer", "John Doe", "John Smith", False),
        ("name", "Ada King", "the buyer", False),
        ("address", "12 Dock Road", "12 Dock Rd", True),
        ("address", "14 Dock Road", "12 Dock Rd", False),
        ("email", "kim@acme.com", "kim at acme dot com", True),
        ("email", "kim@acme.com", "Kim works at Acme", False),
        ("phone", "+82-10-1234-5678", "010-1234-5678", True),
        ("phone", "+82-10-1234-5679", "010-1234-5678", False),
        ("invoice", "INV-2026", "INV-2026-0042", False),
        ("total", 1950, "Total 1,250.00", False),
        ("total", 12500, "Total 1,250.00", False),
        ("total", 110, "100 plus 10% tax", True),
        ("total", 36, "3 boxes of 12", True),
        ("weight_kg", 4.54, "10 lb", True),
        ("weight_kg", 500, "500 g", False),
        ("guests", 3, "mom, dad and me", True),
        ("guests", 5, "me and 4 friends", True),
        ("age", 7, "Ada is a nurse", False),
        ("year", 2026, "2026-03-04", True),
        ("due", "2031-03-04", "5 years after March 4, 2026", True),
        ("due", "2026-03-16", "March 9, 2026 at 3pm", False),
        ("due", "2026-03-16", "as soon as possible", False),
        ("due", "2026-05-17", "17 April 2026, Net 30", True),
        ("due", "2026-05-27", "17 April 2026, Net 30", False),
        ("due", "2026-04-24", "5 business days from 17 April 2026", True),
        ("end", "2028-03-31", "2026.4.1.부터 2년", True),
        ("end", "2027-03-31", "2026.4.1.부터 2년", False),
        ("end", "2026-04-03", "2026.4.1.부터 2년", False),
        ("due", "2026-02-13", "by Friday", True),
        ("due", "2026-02-12", "by Friday", False),
        ("start", "2019-01-01", "Jan 2019", True),
        ("start", "2019-06-01", "Jan 2019", False),
        ("duration_minutes", 90, "10:00-11:30", True),
        ("duration_minutes", 60, "10:00-11:30", False),
        ("nights", 5, "2026-03-09 to 2026-03-14", True),
        ("age", 40, "born 1985-07-09, seen 2026-03-14", True),
        ("age", 41, "born 1985-07-09, seen 2026-03-14", False),
        ("phone", "+44 20 7946 0958", "020 7946 0958", True),
        ("phone", "+1 603 555 0142", "(503) 555-0142", False),
        ("name", "Park Seo-yeon", "박서연입니다", True),
        ("name", "Kim Min-jun", "박서연입니다", False),
        ("name", "Ada King", "the buyer’s €5", False),
        ("city", "부산", "서울시 강남구", False),
        ("skills", "Rust", "Skills: Python, C++", False),
        ("allergies", "sulfa", "Allergic to penicillin", False),
        ("symptom", "호흡곤란", "숨이 차서", True),
    ],
)
def test_quotation_supports_only_derivable_value(key, value, passage, is_supported):
    claim = create_claim(key, value)
    context = ValidationContext(source=f"Note: {passage} (end)")
    assert (verify_quotation(claim, passage, context) is not None) == is_supported


def test_quotation_must_be_in_source():
    claim = create_claim("state", "TX")
    assert verify_quotation(claim, "Texas", ValidationContext(source="Ohio")) is None


@pytest.mark.parametrize(
    ("key", "source", "right", "wrong"),
    [
        ("phone", "(503) 555-0142", "+15035550142", "+445035550142"),
        ("phone", "010-2345-6789로", "+82-10-2345-6789", "+82-10-2345-6798"),
        ("phone", "+82 10 2345 6789", "010-2345-6789", "011-2345-6789"),
        ("country", "Berlin, Germany", "DE", "AT"),
        ("country", "in the UK", "United Kingdom", "Ukraine"),
        ("국가", "일본으로 배송", "JP", "CN"),
        ("state", "in TX or nearby", "Texas", "Oregon"),
        ("sex", "I'M a woman", "F", "male"),
        ("address", "4 Elm St, Salem, Oregon", "4 Elm Street, Salem, OR", "4 Elm Road, Salem, OR"),
        ("address", "서울시 강남구 역삼로 15", "서울특별시 강남구 역삼로 15", "부산광역시 강남구 역삼로 15"),
        ("start", "Jan 2019 to June 2021", "2019-01", "2019-06"),
        ("start", "2019년 3월 입사", "2019-03", "2019-04"),
        ("version", "since v2.14.3", "2.14.3", "2.14"),
        ("account", "user jlee_92", "jlee_92", "jlee"),
        ("doctor", "담당의는 이정훈입니다", "이정훈", "이정"),
        ("doctor", "담당의는 허준입니다", "허준", "허진"),
        (
            "url",
            "at https://a.example.com/b/c/771",
            "https://a.example.com/b/c/771",
            "https://a.example.com/b/c/77",
        ),
        ("name", "성명: 한지우", "한지우", "한지"),
        ("credit_score", "FICO 715", 715, 751),
        ("할일", "견적서를 받기로 함", "견적서 수령", "회의실 예약"),
        ("gpa", "GPA 3.8/4.0", 3.8, 3.9),
        ("discount", "Discount -10.00", 10, 100),
        ("change", "revenue down 12%, cost up 7%", -12, -7),
        ("change", "매출 12% 감소, 비용 7% 증가", -12, -7),
        ("weight_kg", "176 lbs", 79.8, 78.9),
        ("weight_kg", "1,990 g", 1.99, 2),
        ("height_cm", "Ht 5'10\"", 178, 175),
        ("temperature_c", "Temp 98.6F", 37, 38),
        ("duration_days", "일주일간", 7, 14),
        ("task", "Bo will send the revised budget", "Send revised budget", "Book the venue"),
        ("title", "It crashes when I upload photos", "Crash on Photo Upload", "Billing Address Change"),
        (
            "clause",
            "Either party may end it on sixty days' notice",
            "Either party can end it with 60 days of notice",
            "Either party can end it with thirty days of notice",
        ),
        (
            "body",
            "Chen will fix the login bug",
            "Chen is fixing the login bug",
            "Chen will book the venue for the offsite",
        ),
    ],
)
def test_other_spelling_is_supported_and_near_miss_is_not(key, source, right, wrong):
    schema = {"properties": {key: {}}}
    assert get_statuses({key: right}, source, schema)[key,] != "unsupported"
    assert get_statuses({key: wrong}, source, schema)[key,] == "unsupported"


@pytest.mark.parametrize(
    "source", ["사과 2 400\n배 3 500", "사과 2 at 400, 배 3 at 500", "사과 두 개 400원이랑 배 세 개 500원"]
)
@pytest.mark.parametrize(("quantities", "rows"), [((2, 3), []), ((3, 3), [0]), ((3, 2), [0, 1])])
def test_number_from_another_item_is_unsupported_in_short_list(source, quantities, rows):
    lines = [
        {"sku": sku, "quantity": quantity, "price": price}
        for sku, quantity, price in zip(["사과", "배"], quantities, [400, 500], strict=True)
    ]
    statuses = get_statuses({"lines": lines}, source, Invoice)
    unsupported = [path for path, status in statuses.items() if status == "unsupported"]
    assert unsupported == [("lines", row, "quantity") for row in rows]


@pytest.mark.parametrize(
    "source",
    [
        "3 pens at 2.5\n4 pads at the same price",
        "3 pens and 4 pads, each 2.5",
        "pens and pads: 3 and 4, at 2.5",
    ],
)
def test_items_may_share_a_number(source):
    lines = [{"sku": "pens", "quantity": 3, "price": 2.5}, {"sku": "pads", "quantity": 4, "price": 2.5}]
    assert set(get_statuses({"lines": lines}, source, Invoice).values()) == {"quoted"}


def test_repeated_value_points_to_its_own_clause():
    lines = [{"name": name, "quantity": 2} for name in ("pens", "inks", "pads")]
    evidence = get_evidence({"lines": lines}, "2 pens, 2 inks and 2 pads")
    assert [evidence["lines", row, "quantity"].start for row in range(3)] == [0, 8, 19]


def test_evidence_masks_part_of_card_number():
    evidence = get_evidence({"note": "4111 1111 1111"}, "Paid with 4111 1111 1111 1111.")
    assert evidence["note",].text == "*" * 14


@pytest.mark.parametrize(("nights", "expected"), [(4, "inferred"), (6, "unsupported")])
def test_days_between_supported_dates_are_inferred(nights, expected):
    data = {"arrival": "2026-05-14", "departure": "2026-05-18", "nights": nights}
    assert get_statuses(data, "14 May 2026 to 18 May 2026")["nights",] == expected
