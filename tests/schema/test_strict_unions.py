"""Pydantic must not undo coercion by selecting another branch of a union, or by merging a map's keys."""

import dataclasses
import json
import pickle
from collections import deque
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from ipaddress import IPv6Address
from typing import Annotated, Literal
from uuid import UUID

import pytest
from pydantic import AliasPath, BaseModel, ConfigDict, Field, HttpUrl, Json, create_model, model_validator
from typing_extensions import TypedDict

from truecast import Parser

Large = Annotated[int, Field(gt=5)]


class Note(BaseModel):
    id: int


class NoteDict(TypedDict):
    id: int


@dataclasses.dataclass
class NoteClass:
    id: int


class Refund(BaseModel):
    id: int
    amount: Large


class OpenRefund(Refund):
    model_config = ConfigDict(extra="allow")


class ValidatedRefund(Refund):
    @model_validator(mode="before")
    @classmethod
    def keep_input(cls, data):
        return data


class Nested(BaseModel):
    id: int = Field(validation_alias=AliasPath("ids", 0))


def read_field(annotation, value):
    return Parser(create_model("Owner", field=annotation)).read(json.dumps({"field": value}))


@pytest.mark.parametrize("refund", [Refund, OpenRefund, ValidatedRefund])
@pytest.mark.parametrize("note", [Note, NoteDict, NoteClass])
def test_violated_constraint_does_not_drop_fields(note, refund):
    assert read_field(note | refund, {"id": 1, "amount": 2}).error.kind == "invalid"
    assert read_field(note | refund, {"id": 1, "amount": 9}).value.field == refund(id=1, amount=9)
    assert read_field(note | refund, {"id": 1}).value.field == note(id=1)


@pytest.mark.parametrize("container", [list, deque, Sequence])
def test_unions_in_containers_are_strict(container):
    assert read_field(container[Note | OpenRefund], [{"id": 1, "amount": 2}]).error.kind == "invalid"
    assert list(read_field(container[Large | date], [9, "2026-03-04"]).value.field) == [9, date(2026, 3, 4)]


def test_unions_in_and_beside_a_json_field_are_strict():
    invalid = {"id": 1, "amount": 2}
    assert read_field(Json[Note | Refund], json.dumps(invalid)).error.kind == "invalid"
    assert read_field(tuple[Json[Note], Note | Refund], ['{"id": 1}', invalid]).error.kind == "invalid"
    assert read_field(Json[int | date], '"2026-03-04T00:00:00"').value.field == date(2026, 3, 4)


def test_a_streamed_item_does_not_drop_fields():
    stream = Parser(list[Note | Refund]).stream()
    items = stream.feed('[{"id": 1, "amount": 9}, {"id": 2, "amount": 2}, ')
    assert [item.value for item in items] == [Refund(id=1, amount=9)]


def test_keys_that_a_branch_keeps_or_reads_still_reach_it():
    assert read_field(Note | OpenRefund, {"id": 1, "amount": 9, "why": "late"}).value.field.why == "late"
    assert read_field(ValidatedRefund | int, {"id": 1, "amount": 9, "city": "Oslo"}).value.field.amount == 9
    assert read_field(Nested | int, {"ids": [3], "city": "Oslo"}).value.field.id == 3


def test_a_default_is_still_converted():
    field = Annotated[int | date, Field(default="2026-03-04", validate_default=True)]
    assert Parser(create_model("Owner", field=field)).parse("{}").field == date(2026, 3, 4)


def test_a_pickled_parser_is_as_strict():
    parser = pickle.loads(pickle.dumps(Parser(Note | Refund)))
    assert parser.read('{"id": 1, "amount": 2}').error.kind == "invalid"


def test_the_users_class_is_unchanged():
    read_field(Note | Refund, {"id": 1})
    Note.model_rebuild(force=True)
    assert Note.model_validate({"id": 1, "amount": 2}) == Note(id=1)


@pytest.mark.parametrize(
    ("other", "written", "value"),
    [
        (bool, False, False),
        (date, "March 4, 2026", date(2026, 3, 4)),
        (datetime, "2026-03-04 09:30", datetime(2026, 3, 4, 9, 30)),
        (time, "09:30", time(9, 30)),
        (timedelta, "3 days", timedelta(days=3)),
    ],
)
def test_out_of_range_number_is_not_converted_to_another_branch(other, written, value):
    assert read_field(Large | other, 0).error.kind == "invalid"
    assert read_field(list[Large] | list[other], [0]).error.kind == "invalid"
    assert read_field(Large | other, written).value.field == value


@pytest.mark.parametrize(
    ("key", "first", "second"),
    [
        (UUID, "12345678-1234-5678-1234-56781234567a", "12345678-1234-5678-1234-56781234567A"),
        (datetime, "2026-03-04T09:00:00Z", "2026-03-04T18:00:00+09:00"),
        (Annotated[Decimal, Field(json_schema_extra={"format": "money"})], "1.5", "1.50"),
        (Annotated[float, Field(json_schema_extra={"format": "double"})], "1.5", "1.50"),
        (time, "09:00", "09:00:00"),
        (timedelta, "PT60M", "PT1H"),
        (HttpUrl, "https://example.com", "https://EXAMPLE.com/"),
        (IPv6Address, "::1", "0:0:0:0:0:0:0:1"),
    ],
)
def test_two_spellings_of_one_key_conflict(key, first, second):
    assert read_field(dict[key, int], {first: 1, second: 2}).error.kind == "ambiguous"
    assert list(read_field(dict[key, int], {first: 1}).value.field.values()) == [1]


def test_duplicate_key_in_a_json_field_is_rejected():
    assert read_field(Json[dict[str, int]], '{"a": 1, "a": 2}').error.kind == "invalid"
    assert read_field(Json[dict[str, int]], '{"a": 1, "b": 2}').value.field == {"a": 1, "b": 2}


class Conjunction(BaseModel):
    op: Literal["and"]
    since: date | int = 0
    args: list[Conjunction | Negation | int]


class Negation(BaseModel):
    op: Literal["not"] = "not"
    args: list[Conjunction | Negation | int] = Field(max_length=1)


def nest_in_negations(expression, depth):
    for _ in range(depth):
        expression = {"op": "not", "args": [expression]}
    return expression


def test_recursive_tagged_union_validates_only_the_tagged_branch():
    """Validating every branch would take 2 ** 40 steps."""
    assert read_field(Negation, nest_in_negations({"op": "and", "since": "2026-03-04", "args": [1]}, 40)).ok
    (issue,) = read_field(Negation, nest_in_negations({"op": "not", "args": [1, 2]}, 40)).error.issues
    assert (issue.path, issue.code) == (("field", *("args", 0) * 40, "args"), "length")


def test_recursive_tagged_union_accepts_a_default_tag_and_reports_an_unknown_tag():
    assert read_field(Negation, {"args": [{"args": [1]}]}).value.field.args == [Negation(args=[1])]
    (issue,) = read_field(Negation, {"args": [{"op": "xor", "args": []}]}).error.issues
    assert (issue.path, issue.code) == (("field", "args", 0, "op"), "choice")
