"""Corrections change only invalid paths, and never drop data or contradict the source."""

import json
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from tests.support.drivers import make_truncated_reply
from tests.support.invoices import Invoice, Order, format_invoice, make_invoice, replace_line
from truecast import Guards, Issue
from truecast.core.messages import Profile
from truecast.testing import ScriptedModel

EXPECTED = make_invoice(200)
SOURCE = format_invoice(EXPECTED)
ORDER_SOURCE = "3 to Seoul; ring"
INVALID_DATE = replace_line(EXPECTED, 57, date="soon")
NATIVE = Profile(("native", "prompt"), "openai", shows_schema=True)


@pytest.mark.parametrize(
    "correction",
    [
        {"lines.57.date": "2026-03-02"},
        {"lines[57].date": "March 2, 2026"},
        {"/lines/57": EXPECTED["lines"][57]},
        {"lines": [EXPECTED["lines"][57]]},
        {"$.lines[57].date": "2026-03-02", "why": "it was misread"},
        {"lines": {"57": {"date": "2026-03-02"}}},
        {"lines": [{"date": "2026-03-02"}]},
        {"lines": [{}] * 57 + [{"date": "2026-03-02"}]},
        {"value": {"lines.57.date": "2026-03-02"}},
        {"corrections": {"lines.57.date": "2026-03-02"}},
        {"Date": "2026-03-02"},
        '"2026-03-02"',
        EXPECTED["lines"][57],
        [EXPECTED["lines"][57]],
        EXPECTED["lines"],
        EXPECTED,
        {"Invoice": EXPECTED},
        replace_line(EXPECTED | {"city": "Busan"}, 3, amount=1),
        EXPECTED | {"lines": EXPECTED["lines"][::-1]},
    ],
)
def test_only_invalid_field_is_requested_and_merged(run_extraction, correction):
    model = ScriptedModel(INVALID_DATE, correction)
    result = run_extraction(Invoice, model, SOURCE)
    assert result.value == Invoice(**EXPECTED)
    assert [repair.path for repair in result.repairs if repair.kind == "changed"] == [("lines", 57, "date")]
    sent = "".join(message.text for message in model.requests[1].messages).replace(SOURCE, "")
    assert "part 57" in sent
    assert "part 58" not in sent


@pytest.mark.parametrize(
    "correction", [{"value": {"lines.57.date": "2026-03-02"}}, {"value": EXPECTED}, EXPECTED]
)
def test_patch_request_has_its_own_schema(run_extraction, correction):
    model = ScriptedModel({"value": INVALID_DATE}, correction, profile=NATIVE)
    assert run_extraction(Invoice, model, SOURCE).value == Invoice(**EXPECTED)
    assert "lines.57.date" in json.dumps(model.requests[1].schema)


@pytest.mark.parametrize(
    ("other", "kind"),
    [
        (EXPECTED["lines"][3], "invalid"),
        ([EXPECTED["lines"][3]], "drift"),
        ({"lines.58.date": "2026-03-02"}, "invalid"),
        ({"error": "2026-03-02"}, "invalid"),
    ],
)
def test_value_for_other_path_is_not_merged(run_extraction, other, kind):
    assert run_extraction(Invoice, ScriptedModel(INVALID_DATE, other, repeat=True), SOURCE).error.kind == kind


@pytest.mark.parametrize("other", [{}, {"error": "sorry"}, {"b": {}}, {"b": {"error": "sorry"}}])
def test_empty_correction_drops_no_field(run_extraction, other):
    inner = {"type": "object", "properties": {"n": {"type": "integer"}, "m": {"type": "integer"}}}
    schema = {"type": "object", "properties": {"b": inner}}
    assert (
        run_extraction(schema, ScriptedModel({"b": {"n": "x"}}, other, repeat=True)).error.kind == "invalid"
    )


def test_cross_field_correction_keeps_omitted_fields(run_extraction):
    class Box(BaseModel):
        size: int = 0
        is_fragile: bool = False

    class Parcel(BaseModel):
        box: Box
        padding: int = 0

    def check_total_size(parcel):
        return parcel.box.size + parcel.padding == 5

    model = ScriptedModel({"box": {"size": 1, "is_fragile": True}}, {"box": {"size": 3}, "padding": 2})
    assert run_extraction(Parcel, model, "size 3, padding 2", checks=[check_total_size]).value == Parcel(
        box=Box(size=3, is_fragile=True), padding=2
    )


def test_cross_field_correction_applies_bare_list_to_only_list_field(run_extraction):
    expected = make_invoice(3)
    assert run_extraction(
        Invoice,
        ScriptedModel(replace_line(expected, 1, amount=5), expected["lines"]),
        format_invoice(expected),
    ).value == Invoice(**expected)


def test_check_may_name_aliased_field(run_extraction):
    class Person(BaseModel):
        first_name: str = Field(alias="firstName")
        age: int

    def is_known(person):
        return person.first_name == "Ann" or Issue(("first_name",), "is not known")

    model = ScriptedModel({"firstName": "An", "age": 30}, {"firstName": "Ann", "age": 99})
    assert run_extraction(Person, model, "Ann, 30", checks=[is_known]).data == {"firstName": "Ann", "age": 30}


def test_item_of_root_list_is_corrected(run_extraction):
    assert run_extraction(list[int], ScriptedModel([1, "many", 3], {"1": 2}), "1, 2, 3").value == [1, 2, 3]
    assert run_extraction(list[int], ScriptedModel([1, "many", 3], [3, 1, 2]), "1, 2, 3").value == [1, 2, 3]
    assert run_extraction(list[int], ScriptedModel([1, "many", 3], [1, 3])).error.kind == "drift"


def test_valid_fields_keep_first_value(run_extraction):
    model = ScriptedModel({"city": "Seoul", "qty": 0, "note": "ring"}, {"city": "Busan", "qty": 3})
    assert run_extraction(Order, model, ORDER_SOURCE).value == Order(city="Seoul", qty=3, note="ring")


def test_value_of_unknown_key_may_move_to_absent_field(run_extraction):
    first = {"city": "Seoul", "qty": 3, "remark": "ring"}
    assert run_extraction(Order, ScriptedModel(first, {"note": "ring"}), ORDER_SOURCE).value.note == "ring"
    assert run_extraction(Order, ScriptedModel(first, repeat=True)).error.kind == "invalid"


@pytest.mark.parametrize("count", [3, 40])
def test_deleting_line_to_match_total_is_drift(run_extraction, count):
    expected = make_invoice(count)
    invalid = expected | {"total": expected["total"] - expected["lines"][-1]["amount"]}
    result = run_extraction(Invoice, ScriptedModel(invalid, invalid | {"lines": expected["lines"][:-1]}))
    assert result.error.kind == "drift"
    assert result.error.issues[0].path == ("lines", count - 1)


def test_deleting_invalid_line_is_drift(run_extraction):
    shortened = EXPECTED | {"lines": EXPECTED["lines"][:57] + EXPECTED["lines"][58:]}
    assert run_extraction(Invoice, ScriptedModel(INVALID_DATE, shortened)).error.kind == "drift"


def test_shortening_list_to_max_length_is_drift(run_extraction):
    class Tags(BaseModel):
        tags: list[str] = Field(max_length=2)

    assert (
        run_extraction(Tags, ScriptedModel({"tags": list("abc")}, {"tags": list("ab")})).error.kind == "drift"
    )


def test_cross_field_correction_records_every_change(run_extraction):
    result = run_extraction(
        Invoice,
        ScriptedModel(
            replace_line(EXPECTED | {"city": "Busan"}, 9, amount=555),
            {"lines.9.amount": 1009, "city": "Daegu"},
        ),
        SOURCE,
    )
    assert {repair.path for repair in result.repairs if repair.kind == "changed"} == {
        ("lines", 9, "amount"),
        ("city",),
    }


def test_cross_field_correction_keeps_value_stated_in_source(run_extraction):
    expected = make_invoice(3)
    model = ScriptedModel(expected | {"total": 7}, expected | {"city": "Busan"})
    assert run_extraction(Invoice, model, format_invoice(expected)).value == Invoice(**expected)


@pytest.mark.parametrize(
    "second", [{"qty": 100}, {"city": "Seoul", "qty": 50}, "null", make_truncated_reply('{"qty": 1')]
)
def test_source_value_out_of_bounds_is_invalid(run_extraction, second):
    result = run_extraction(Order, ScriptedModel({"city": "Seoul", "qty": 500}, second), "Send 500 to Seoul")
    assert (result.error.kind, result.error.issues[0].path) == ("invalid", ("qty",))


def test_total_stated_in_source_is_not_changed_to_match_lines(run_extraction):
    expected = make_invoice(3)
    assert (
        run_extraction(Invoice, ScriptedModel(expected | {"total": 3500}, expected), "total 3,500").error.kind
        == "invalid"
    )


@pytest.mark.parametrize(
    ("field", "source", "first", "second", "is_accepted"),
    [
        ({"type": "integer", "maximum": 100}, "3 at 500 each", 500, 3, False),
        ({"type": "integer", "maximum": 100}, "x: 3, price: 500", 500, 3, True),
        ({"type": "integer"}, "2.7 ladders", 2.7, 3, False),
        ({"type": "number", "maximum": 1}, "85% sure", 85, 0.85, True),
        ({"type": "string", "pattern": "^A-\\d{4}$"}, "ref a 1234", "a 1234", "A-1234", True),
        ({"type": "string", "pattern": "^A-\\d{4}$"}, "ref A-12", "A-12", "A-0012", False),
        ({"type": "string", "maxLength": 5}, "Bartholomew", "Bartholomew", "Barth", False),
        ({"type": "string", "maxLength": 2}, "Texas", "Texas", "TX", True),
        ({"type": ["integer", "null"], "maximum": 9}, "qty 12", 12, None, False),
    ],
)
def test_correction_rejects_value_absent_from_source(
    run_extraction, field, source, first, second, is_accepted
):
    schema = {"type": "object", "properties": {"x": field}, "required": ["x"]}
    result = run_extraction(schema, ScriptedModel({"x": first}, {"x": second}), source, verify="off")
    assert result.value == ({"x": second} if is_accepted else None)


def test_fixer_receives_source(run_extraction):
    fixer = ScriptedModel({"qty": 3})
    result = run_extraction(
        Order, ScriptedModel({"city": "Seoul", "qty": 0}), "three for Seoul", fixer=fixer, retries=0
    )
    assert (result.value.qty, result.produced_by) == (3, "fixer")
    assert "three for Seoul" in fixer.requests[0].messages[0].text


@pytest.mark.parametrize(
    "reply", [make_truncated_reply('{"city": "Seoul", "qty": 1'), '{"city": "Seoul", "qty": 1']
)
def test_fixer_is_not_called_for_truncated_reply(run_extraction, reply):
    fixer = ScriptedModel()
    assert run_extraction(Order, ScriptedModel(reply, repeat=True), fixer=fixer).error.kind == "truncated"
    assert fixer.requests == []


def test_check_issues_trigger_correction(run_extraction):
    async def city_is_served(order):
        return None if order.city == "Seoul" else Issue(("city",), "is not a city that we serve")

    def check_max_quantity(order):
        if order.qty > 5:
            raise ValueError("at most five")

    model = ScriptedModel({"city": "Soul", "qty": 3}, {"city": "Seoul", "qty": 4})
    assert run_extraction(
        Order, model, ORDER_SOURCE, checks=[city_is_served, check_max_quantity]
    ).value == Order(city="Seoul", qty=3)
    assert "city: is not a city that we serve" in model.requests[1].messages[-1].text
    result = run_extraction(
        Order, ScriptedModel({"city": "Seoul", "qty": 9}, repeat=True), checks=[check_max_quantity]
    )
    assert "at most five" in str(result.error)


def test_exception_in_check_propagates(run_extraction):
    async def raise_connection_error(order):
        raise ConnectionError

    with pytest.raises(ConnectionError):
        run_extraction(Order, ScriptedModel({"city": "Seoul", "qty": 3}), checks=[raise_connection_error])


@pytest.mark.parametrize(
    ("kind", "source", "first", "second", "is_accepted"),
    [
        (Annotated[int, Field(le=100)], "send 500", 500, 100, False),
        (Annotated[int, Field(le=100)], "send 50", 500, 50, True),
        (Annotated[Decimal, Field(le=100)], "$500", "500.00", "100.00", False),
        (Annotated[date, Field(ge=date(2026, 4, 1))], "March 2, 2026", "2026-03-02", "2026-04-01", False),
        (Annotated[str, Field(pattern="^[-0-9]+$")], "March 2, 2026", "March 2, 2026", "2026-03-02", True),
        (Order, "5 to Seoul", 5, {"city": "Seoul", "qty": 5}, True),
    ],
)
def test_unsupported_change_is_rejected_for_any_type_and_at_root(
    run_extraction, kind, source, first, second, is_accepted
):
    root_result = run_extraction(kind, ScriptedModel(json.dumps(first), json.dumps(second)), source)
    nested_result = run_extraction(dict[str, kind], ScriptedModel({"x": first}, {"x": second}), source)
    assert (root_result.ok, nested_result.ok) == (is_accepted, is_accepted)


def test_correction_of_unrelated_field_is_retried(run_extraction):
    model = ScriptedModel({"city": "Seoul", "qty": 0}, {"city": "Busan", "qty": 0}, {"qty": 3})
    assert run_extraction(Order, model, ORDER_SOURCE).value == Order(city="Seoul", qty=3)


def test_replacing_line_with_unrelated_line_is_drift(run_extraction):
    invalid = make_invoice(3) | {"total": 2010}
    replaced = replace_line(invalid, 2, item="misc", date="2026-09-09", amount=9)
    assert run_extraction(Invoice, ScriptedModel(invalid, replaced)).error.kind == "drift"


def test_dropping_item_to_match_count_is_drift(run_extraction):
    model = ScriptedModel({"value_count": 2, "value": [1, 2, 3]}, {"value_count": 2, "value": [1, 2]})
    assert run_extraction(list[int], model, guards=Guards(counts=True)).error.kind == "drift"


def test_map_entry_may_be_renamed_but_not_dropped(run_extraction):
    schema, first = dict[str, dict[Literal["a", "b"], int]], {"m": {"alpha": 1, "b": 2}}
    assert run_extraction(schema, ScriptedModel(first, {"m": {"a": 1, "b": 2}}), "1, 2").value == {
        "m": {"a": 1, "b": 2}
    }
    assert run_extraction(schema, ScriptedModel(first, {"m": {"b": 2}})).error.kind == "drift"


@pytest.mark.parametrize(("source", "locale"), [("1.500 Stück", "de"), ("1,500 pieces", None)])
def test_correction_does_not_clamp_number_written_in_source_locale(run_extraction, source, locale):
    schema = dict[str, Annotated[int, Field(le=1000)]]
    result = run_extraction(schema, ScriptedModel({"qty": 1500}, {"qty": 1000}), source, locale=locale)
    assert (result.error.kind, result.error.issues[0].path) == ("invalid", ("qty",))


def test_patch_schema_follows_union_branch_selected_by_field_types(run_extraction):
    class Named(BaseModel):
        id: list[str]
        size: str

    class Numbered(BaseModel):
        id: int
        size: int = Field(ge=1)

    class Record(BaseModel):
        text: str
        item: Named | Numbered

    first = {"text": "x" * 700, "item": {"id": 7, "size": 0}}
    model = ScriptedModel(first, {"item.size": 2})
    assert run_extraction(Record, model, f"{first['text']}: item 7, size 2").value.item == Numbered(
        id=7, size=2
    )
    assert '"item.size":int' in model.requests[1].system


def test_each_failed_attempt_records_its_error(run_extraction):
    model = ScriptedModel({"city": "Seoul", "qty": 0}, {"city": "Busan", "qty": 0}, "Sorry.", {"qty": 3})
    attempts = run_extraction(Order, model, ORDER_SOURCE, retries=3).attempts
    assert [attempt.error and attempt.error.kind for attempt in attempts] == [
        "invalid",
        "invalid",
        "no_value",
        None,
    ]
