"""The coerced value of a reply, for each kind of Python type."""

import dataclasses
import json
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum, IntEnum
from typing import Annotated, Any, Literal, NamedTuple, NotRequired
from uuid import UUID

import pytest
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, RootModel, create_model
from typing_extensions import TypedDict

from truecast import Parser, SchemaError


class Level(IntEnum):
    LOW = 1
    HIGH = 2


class State(Enum):
    OPEN = "in_progress"
    DONE = "done"


class Line(BaseModel):
    item: str
    qty: int


class Note(BaseModel):
    title: str
    notes: str | None = None
    tags: list[str] = Field(default_factory=list)
    copies: int = 1


class Lines(BaseModel):
    lines: list[Line]


class Visit(BaseModel):
    diagnoses: list[str] = Field(title="진단")
    unit_price: int = Field(validation_alias=AliasChoices("price", "단가"))


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int


class Dog(BaseModel):
    kind: Literal["dog"]
    tricks: list[str]


class Item(BaseModel):
    item: str


class Stocked(BaseModel):
    item: str
    qty: int = Field(gt=0)


class Folder(BaseModel):
    name: str
    children: list[Folder] = []


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0


class Row(TypedDict):
    name: str
    note: NotRequired[str]


class Pair(NamedTuple):
    name: str
    size: int


def make_configured_model(**config):
    return create_model("Note", __config__=ConfigDict(**config), title=str, notes=(str | None, None))


Ignoring, Allowing, Forbidding = (
    make_configured_model(extra=extra) for extra in ("ignore", "allow", "forbid")
)
Strict = create_model("Strict", __config__=ConfigDict(strict=True), day=date, price=Decimal, state=State)
Allergies = create_model("Allergies", allergies=list[str])
Prices = create_model("Prices", krw=(dict[str, int], {}), fee_krw=(int, Field(0, alias="fee", title="Fee")))
AWL = Line(item="awl", qty=1)
ID = "12345678-1234-5678-1234-567812345678"

ACCEPTED = [
    (Line, '{"**Item**": "awl", "qty:": 1}', AWL, {"key"}),
    (Line, '{"item": {"item": "awl", "qty": 1}}', AWL, {"wrapper"}),
    (Line, '{"tool": "save", "tool_input": {"item": "awl", "qty": 1}}', AWL, {"wrapper"}),
    (Item, '{"properties": {"item": {"type": "string", "value": "awl"}}}', Item(item="awl"), {"wrapper"}),
    (list[Line], '[{"line": {"item": "awl", "qty": 1}}]', [AWL], {"wrapper"}),
    (Allergies, '{"result": ["nuts"]}', Allergies(allergies=["nuts"]), {"wrapper", "bare_list"}),
    (Allergies, '{"allergies": {"allergy": ["nuts"]}}', Allergies(allergies=["nuts"]), {"wrapper"}),
    (list[State], '["Done."]', [State.DONE], {"choice"}),
    (list[Literal[0.5, 1000]], "[0.50, 1e3]", [0.5, 1000], set()),
    (list[Literal["4", "4.0"]], "[4.0, 4]", ["4.0", "4"], {"choice"}),
    (list[int | str], "[0012]", ["0012"], {"literal", "text"}),
    (list[UUID | None], '["N/A"]', [None], {"null_word"}),
    (
        list[int],
        '["12", "1,200", 3.0, 1e3, "3만 5천", 08]',
        [12, 1200, 3, 1000, 35000, 8],
        {"number", "literal"},
    ),
    (list[float], '["1.234,50", "−2.5", 3, 4.10]', [1234.5, -2.5, 3.0, 4.1], {"number"}),
    (list[str], "[4.10, 73100458812349900217, 1e5]", ["4.10", "73100458812349900217", "1e5"], {"text"}),
    (list[bool], '["True", "no", "예"]', [True, False, True], {"boolean"}),
    (list[date], '["2026년 3월 4일", "25/12/2026"]', [date(2026, 3, 4), date(2026, 12, 25)], {"date"}),
    (list[datetime], '["2026-03-04T09:30:00"]', [datetime(2026, 3, 4, 9, 30)], set()),
    (list[time], '["오후 3시 반"]', [time(15, 30)], {"date"}),
    (list[timedelta], '["PT90M", "01:30:00"]', [timedelta(minutes=90)] * 2, set()),
    (list[date | str], '["20260304", "soon", ""]', [date(2026, 3, 4), "soon", ""], {"date"}),
    (list[datetime | str], '["20260304", "0"]', ["20260304", "0"], set()),
    (list[UUID], f'["{ID}"]', [UUID(ID)], set()),
    (list[Level], '["2", 1.0]', [Level.HIGH, Level.LOW], {"choice"}),
    (list[State], '["In Progress", "DONE"]', [State.OPEN, State.DONE], {"choice"}),
    (list[int | None], '["N/A", "없음", "", "4"]', [None, None, None, 4], {"null_word", "number"}),
    (list[str | None], '["N/A", ""]', ["N/A", ""], set()),
    (list[Literal["none", "some"] | None], '["None", "n/a"]', ["none", None], {"choice", "null_word"}),
    (list[int | str], '["3", 3, 2.70]', ["3", 3, "2.70"], {"text"}),
    (list[int | list[int]], '["3", ["4"]]', [3, [4]], {"number"}),
    (list[Any], "[04107, +3, 4.10]", ["04107", 3, 4.1], {"literal"}),
    (tuple[int, str], '["1", 2]', (1, "2"), {"number", "text"}),
    (Pair, '["a", "2"]', Pair("a", 2), {"number"}),
    (set[int], '["1", 2]', {1, 2}, {"number"}),
    (Sequence[int], '["1,000"]', [1000], {"number"}),
    (dict[int, int], '{"1": "2", "03": 4}', {1: 2, 3: 4}, {"number", "key"}),
    (dict[State, int], '{"DONE": 1}', {State.DONE: 1}, {"key"}),
    (RootModel[list[int]], '["1"]', RootModel[list[int]]([1]), {"number"}),
    (Point, '{"X": "1", "y": 2, "z": 3}', Point(1, 2), {"key", "number", "unknown_key"}),
    (Row, '{"Name": "a", "note": null}', {"name": "a"}, {"key", "null_as_absent"}),
    (Note, '{"title": "a", "Notes": "b"}', Note(title="a", notes="b"), {"key"}),
    (Note, '{"title": "a", "tag": "b"}', Note(title="a", tags=["b"]), {"key", "one_item"}),
    (Note, '{"title": "a", "tags": null, "remark": ""}', Note(title="a"), {"null_as_absent", "unknown_key"}),
    (Line, '{"item": "awl", "qty": 1, "Qty": 1}', AWL, {"duplicate_key"}),
    (Visit, '{"진단": ["감기"], "단가": 5}', Visit(diagnoses=["감기"], price=5), {"key"}),
    (Visit, '{"diagnosis": ["감기"], "unitPrice": 5}', Visit(diagnoses=["감기"], price=5), {"key"}),
    (Visit, '{"diagnoses": [], "단가": 5}', Visit(diagnoses=[], price=5), set()),
    (Ignoring, '{"title": "a", "remark": "b"}', Ignoring(title="a"), {"unknown_key"}),
    (Allowing, '{"title": "a", "Notes": "b"}', Allowing(title="a", notes="b"), {"key"}),
    (Forbidding, '{"title": "a", "Notes": "b"}', Forbidding(title="a", notes="b"), {"key"}),
    (Line, '{"success": true, "data": {"item": "awl", "qty": 1}}', AWL, {"wrapper"}),
    (
        Line,
        '{"name": "save", "arguments": "{\\"item\\": \\"awl\\", \\"qty\\": 1}"}',
        AWL,
        {"wrapper", "double_encoded"},
    ),
    (Line, '[{"item": ["awl"], "qty": {"value": 1}}]', AWL, {"list_of_one", "wrapper"}),
    (Lines, '[{"item": "awl", "qty": 1}]', Lines(lines=[AWL]), {"bare_list"}),
    (Lines, '[{"lines": [{"item": "awl", "qty": 1}]}]', Lines(lines=[AWL]), {"list_of_one"}),
    (list[Line], '{"items": [{"item": "awl", "qty": 1}]}', [AWL], {"wrapper"}),
    (list[Lines], '{"lines": [{"item": "awl", "qty": 1}]}', [Lines(lines=[AWL])], {"one_item"}),
    (State, '{"state": "done"}', State.DONE, {"wrapper"}),
    (
        Cat | Dog,
        '{"kind": "DOG", "Tricks": "sit"}',
        Dog(kind="dog", tricks=["sit"]),
        {"choice", "key", "one_item"},
    ),
    (
        Annotated[Cat | Dog, Field(discriminator="kind")],
        '{"kind": "cat", "lives": "9"}',
        Cat(kind="cat", lives=9),
        {"number"},
    ),
    (Item | Line, '{"item": "awl", "Qty": "1"}', AWL, {"key", "number"}),
    (
        Folder,
        '{"name": "a", "children": {"Name": "b"}}',
        Folder(name="a", children=[Folder(name="b")]),
        {"key", "one_item"},
    ),
    (
        Strict,
        '{"day": "4 March 2026", "price": 4.10, "state": "Done"}',
        Strict(day=date(2026, 3, 4), price=Decimal("4.10"), state=State.DONE),
        {"date", "choice"},
    ),
]


@pytest.mark.parametrize(("schema", "reply", "value", "repairs"), ACCEPTED)
def test_reply_is_coerced_with_expected_repairs(schema, reply, value, repairs):
    parser = Parser(schema)
    result = parser.read(reply)
    assert repr(result.unwrap()) == repr(value)
    assert {repair.kind for repair in result.repairs} == repairs
    assert Parser(schema, strict=True).read(reply).ok == (not repairs)
    reparsed = parser.read(result.accepted)
    assert (reparsed.value, reparsed.repairs) == (value, ())


REJECTED = [
    (Allergies, '{"medications": ["aspirin"]}', [("medications", "unknown_key"), ("allergies", "missing")]),
    (Allergies, '{"allergies": {"excluded": ["nuts"]}}', [("allergies", "type")]),
    (Allergies, '{"allergies": "nuts|eggs"}', [("allergies", "type")]),
    (dict[str, list[Item]], '{"a": {"item": "tools", "parts": [{"item": "awl"}]}}', [("a", "type")]),
    (Prices, '{"krw": {"tea": "$3"}, "fee": "$3"}', [("tea", "type"), ("fee", "type")]),
    (list[int], '["15.000", "15.000 €"]', [(0, "ambiguous"), (1, "ambiguous")]),
    (list[bool | None], '["없음"]', [(0, "type")]),
    (Line, '{"item": "awl", "qty": true}', [("qty", "type")]),
    (Line, '{"item": "awl", "qty": 2.7}', [("qty", "type")]),
    (Line, '{"item": "awl", "qty": "3kg"}', [("qty", "type")]),
    (Line, '{"item": "awl", "qty": 1.0000000000000000001}', [("qty", "type")]),
    (Line, '{"item": NaN, "qty": }', [("item", "type"), ("qty", "type")]),
    (Line, '{"item": false, "qty": {"boxes": 1}}', [("item", "type"), ("qty", "type")]),
    (
        Line,
        '{"why": "x", "data": {"item": "awl", "qty": 1}}',
        [("why", "unknown_key"), ("data", "unknown_key"), ("item", "missing"), ("qty", "missing")],
    ),
    (Item, '{"error": {"item": "not found"}}', [("error", "unknown_key"), ("item", "missing")]),
    (Note, '{"title": "a", "remark": "b"}', [("remark", "unknown_key")]),
    (Note, '{"title": "a", "copies": null}', [("copies", "type")]),
    (Note, '{"title": "a", "tags": "b, c"}', [("tags", "type")]),
    (Note, '{"title": "a", "tags": "none"}', [("tags", "type")]),
    (Forbidding, '{"title": "a", "notes": "b", "remark": ""}', [("remark", "unknown_key")]),
    (list[float], "[NaN, Infinity, 1e400, 1e-400, 9007199254740993]", [(n, "type") for n in range(5)]),
    (list[Decimal], '["NaN", true, "1e999999999"]', [(n, "type") for n in range(3)]),
    (list[date], '[0, "0", "2026-03-04T09:00:00"]', [(n, "type") for n in range(3)]),
    (list[datetime], '[1700000000, "1700000000", "2026-03-04"]', [(n, "type") for n in range(3)]),
    (list[timedelta], '[90, "90", "1:30"]', [(n, "type") for n in range(3)]),
    (list[bool], '[1, "maybe"]', [(0, "type"), (1, "type")]),
    (list[Level], "[true, 3]", [(0, "choice"), (1, "choice")]),
    (list[Literal["A", "A+", "1-2"]], '["A-", "12"]', [(0, "choice"), (1, "choice")]),
    (list[Literal["Mb", "MB"]], '["mb"]', [(0, "ambiguous")]),
    (list[list[int]], "[1, 2]", [(0, "type"), (1, "type")]),
    (Item | Stocked, '{"item": "awl", "qty": -1}', [("qty", "bound")]),
    (Item | Stocked, '{"item": "awl", "qty": "many"}', [("qty", "type")]),
    (Cat | Dog, '{"kind": "dog", "lives": 9}', [("lives", "unknown_key"), ("tricks", "missing")]),
    (
        list[Stocked | None],
        '[{"item": "a", "qty": 0}, {"item": [], "qty": 1}]',
        [("item", "type"), ("qty", "bound")],
    ),
]


@pytest.mark.parametrize(("schema", "reply", "issues"), REJECTED)
def test_reply_is_rejected_with_every_issue(schema, reply, issues):
    error = Parser(schema).read(reply).error
    assert error.kind in ("invalid", "ambiguous")
    assert [(issue.path[-1], issue.code) for issue in error.issues] == issues


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        (Line, '{"item": "awl", "qty": 1, "qty": 2}'),
        (Line, '{"qty": 1, "item": "awl", "qty": 2}'),
        (Line, '{"item": "awl", "qty": 1, "Qty": 2}'),
        (Visit, '{"diagnoses": [], "price": 1, "단가": 2}'),
        (dict[str, int], '{"a": 1, "a": 2}'),
        (dict[int, int], '{"1": 1, "01": 2}'),
        (dict[float, int], '{"1": 1, "1.0": 2}'),
        (dict[Decimal, int], '{"1.5": 1, "1.50": 2}'),
        (list[Any], '[{"a": 1, "a": 2}]'),
    ],
)
def test_a_field_with_two_values_is_ambiguous(schema, reply):
    assert Parser(schema).read(reply).error.kind == "ambiguous"


@pytest.mark.parametrize("written", ["4.10", "0.10", "12.0", "1234567890.12345678901234567890", "-7"])
@pytest.mark.parametrize("tail", ["", ","])
@pytest.mark.parametrize("other", [str, Any])
def test_a_decimal_keeps_its_digits(written, tail, other):
    schema = create_model("Priced", price=Decimal | None, other=other)
    text = '"price": 1.50'
    result = Parser(schema).read(f'{{"price": {written}, "other": {json.dumps(text)}{tail}}}')
    assert (str(result.value.price), result.value.other) == (written, text)
    assert len(result.repairs) == len(tail)


@pytest.mark.parametrize(
    ("schema", "reply"), [(int, '{"errorCode": 404}'), (list[str], '{"error_list": ["x"]}')]
)
def test_error_report_is_not_unwrapped(schema, reply):
    assert Parser(schema).read(reply).error.kind == "invalid"


@pytest.mark.parametrize(
    ("items", "written", "value"),
    [
        ({"type": "integer"}, "2.0000000000000000001", None),
        ({"type": "integer"}, "1.99999999999999999", None),
        ({"type": "integer"}, "9007199254740993.0", 9007199254740993),
        ({"type": "number"}, "1e400", None),
        ({"type": "number"}, "1e-99999999999999999999999", None),
        ({"format": "date-time", "type": "string"}, '"2026-03-04 15:30+0900"', "2026-03-04T15:30:00+09:00"),
    ],
)
def test_dict_schema_returns_the_exact_value_or_fails(items, written, value):
    assert Parser({"type": "array", "items": items}).read(f"[{written}]").value == (value and [value])


def test_a_string_that_looks_like_a_huge_number_causes_no_repair():
    result = Parser({"prefixItems": [{"type": "string"}, {"type": "integer"}]}).read('["a3e999 b", 3.0]')
    assert (result.value, result.repairs) == (["a3e999 b", 3.0], ())


def test_value_at_the_depth_limit_is_coerced():
    reply = '{"Name": "a", "children": [' * 99 + "]}" * 99
    assert len(Parser(Folder).read(reply).repairs) == 99


def test_unions_within_unions_are_not_tried_exponentially():
    class Left(BaseModel):
        inner: Left | Right | int

    class Right(BaseModel):
        inner: Left | Right | int
        size: int

    Left.model_rebuild()
    compiled_schema = Parser(Left)._parse_pipeline.compiled_schema
    assert len(compiled_schema.coerce(json.loads('{"inner":' * 60 + '"1"' + "}" * 60)).repairs) == 1


class Unknown:
    pass


@pytest.mark.parametrize(
    "schema", [Unknown, "Order", [int], {"type": "text"}, {"$ref": "http://127.0.0.1:9/order.json"}]
)
def test_unusable_schema_is_rejected_on_construction(schema):
    with pytest.raises(SchemaError):
        Parser(schema)
