"""The validator uses the union branch that the reply names, or that coercion selected."""

import dataclasses
import json
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator, model_validator
from typing_extensions import TypedDict

from truecast import Extractor, Parser
from truecast.core.messages import Profile, Reply
from truecast.schema.dialects import DIALECTS
from truecast.testing import ScriptedModel


class Lock(BaseModel):
    door: str


class Unlock(BaseModel):
    model_config = ConfigDict(extra="forbid")
    door: str


class Inspect(BaseModel):
    door: str
    notes: str | None = None


@dataclasses.dataclass
class Paint:
    door: str


class Remove(TypedDict):
    door: str


NAMED_REPLIES = [
    '{"__type": "%s", "door": "D2"}',
    '{"%s": {"door": "D2"}}',
    '{"%s_data": {"door": "D2"}}',
    '"{\\"%s\\": {\\"door\\": \\"D2\\"}}"',
    '{"door": "D2", "kind": "%s"}',
    '{"name": "%s", "arguments": "{\\"door\\": \\"D2\\"}"}',
    '[{"type": "function", "function": {"name": "%s", "arguments": {"Door": "D2"}}}]',
    '{"result": {"action": "%s", "door": "D2"}}',
]


@pytest.mark.parametrize("branch", [Lock, Unlock, Inspect, Paint, Remove])
@pytest.mark.parametrize("reply", NAMED_REPLIES)
def test_named_branch_is_returned_and_survives_revalidation(reply, branch):
    parser = Parser(Lock | Unlock | Inspect | Paint | Remove | None)
    result = parser.read(reply % branch.__name__)
    assert result.unwrap() == branch(door="D2")
    assert parser.parse(result.accepted) == branch(door="D2")


@pytest.mark.parametrize(
    "reply",
    ['{"door": "D2"}', '{"name": "operate", "arguments": {"door": "D2"}}', '{"data": {"door": "D2"}}'],
)
def test_reply_that_names_neither_of_two_equal_classes_is_ambiguous(reply):
    assert Parser(Lock | Unlock).read(reply).error.kind == "ambiguous"


def test_tag_that_names_no_branch_is_rejected():
    assert Parser(Lock | Unlock).read('{"__type": "Open", "door": "D2"}').error.kind == "ambiguous"
    assert Parser(Lock | Inspect).read('{"type": "Open", "door": "D2"}').error.kind == "invalid"


def test_only_equal_classes_get_a_discriminator_in_the_instructions():
    assert '{"__type":"Lock","door":string}|{"__type":"Unlock","door":string}' in (
        Parser(Lock | Unlock).instructions()
    )
    assert "__type" not in Parser(Lock | Inspect).instructions()


def test_example_instances_show_their_discriminator():
    plan = create_model("Plan", steps=list[Lock | Unlock])
    instructions = Parser(plan, examples=[plan(steps=[Unlock(door="a")])]).instructions()
    assert instructions.endswith('{"steps":[{"__type":"Unlock","door":"a"}]}')
    assert Parser(Lock | Unlock, examples=[Unlock(door="a")]).instructions().count('"Unlock"') == 2


def test_each_list_item_has_its_own_branch():
    parser, reply = Parser(list[Lock | Unlock]), '[{"Unlock": {"door": "a"}}, {"type": "lock", "door": "b"}]'
    expected = [Unlock(door="a"), Lock(door="b")]
    assert parser.parse(reply) == expected
    assert [item.value for item in parser.stream().feed(reply)] == expected
    assert parser.parse('{"Unlock": {"door": "a"}}') == expected[:1]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_discriminator_is_sent_in_each_dialect_and_needs_no_support_in_the_source(dialect):
    class NativeModel:
        profile = Profile(("native",), dialect)

        def complete(self, request):
            assert "__type" in json.dumps(request.schema)
            return Reply('{"value": {"__type": "Unlock", "door": "D2"}}', "complete")

    result = Extractor(Lock | Unlock, NativeModel(), retries=0).run("Please open door D2.")
    assert (result.value, list(result.evidence)) == (Unlock(door="D2"), [("door",)])


def test_cached_value_keeps_its_branch(tmp_path):
    model = ScriptedModel('{"__type": "Unlock", "door": "D2"}')
    for _ in range(2):
        assert Extractor(Lock | Unlock, model, cache=tmp_path / "cache").extract("D2") == Unlock(door="D2")


def test_named_branch_is_honoured_beneath_a_validator():
    class Command(BaseModel):
        step: Lock | Unlock

        @model_validator(mode="before")
        @classmethod
        def keep_input(cls, data):
            return data

    class Plan(BaseModel):
        step: Lock | Unlock

        @field_validator("step", mode="before")
        @classmethod
        def keep_input(cls, data):
            return data

    for parser in Parser(Command), Parser(Plan):
        for key in "__type", "type":
            assert parser.parse(json.dumps({"step": {key: "Unlock", "door": "a"}})).step == Unlock(door="a")
        assert parser.read('{"step": {"door": "a"}}').error.kind == "ambiguous"


def test_named_branch_reports_its_own_issues():
    small = create_model("Small", size=Annotated[int, Field(le=5)])
    (issue,) = Parser(create_model("Any", size=int) | small).read('{"Small": {"size": 6}}').error.issues
    assert (issue.path, issue.code) == (("size",), "bound")


class Sum(BaseModel):
    terms: list[Sum | Scaled | int]


class Scaled(BaseModel):
    terms: list[Sum | Scaled | int]
    factor: int = Field(1, gt=0)


@pytest.mark.parametrize("depth", [1, 9, 30])
def test_recursive_untagged_union_is_validated_in_polynomial_time(depth):
    """Validating every branch would take 2 ** depth steps."""
    template = '{"terms": [' * depth + '{"terms": [1], "factor": %d}' + "]}" * depth
    assert Parser(Sum).read(template % 2).ok
    (issue,) = Parser(Sum).read(template % 0).error.issues
    assert (issue.path, issue.code) == ((*("terms", 0) * depth, "factor"), "bound")


@pytest.mark.parametrize(
    ("union", "literal", "expected"),
    [
        (str | Decimal, "4.10", Decimal("4.10")),
        (Decimal | str, "12345678901234567890.5", Decimal("12345678901234567890.5")),
        (str | Decimal, '"4.10"', "4.10"),
        (Decimal | float | None, "0.5", 0.5),
        (date | str, '"86400"', "86400"),
    ],
)
def test_scalar_keeps_its_type_and_digits_in_a_union(union, literal, expected):
    parser = Parser(list[union])
    result = parser.read(f"[{literal}]")
    assert repr(result.value) == repr(parser.parse(result.accepted)) == repr([expected])


def test_iterable_field_is_validated_eagerly_and_can_be_read_twice(recwarn):
    parser = Parser(create_model("Route", stops=Iterable[Annotated[int, Field(gt=0)]]))
    result = parser.read('{"stops": [1, "2"]}')
    assert result.data == {"stops": [1, 2]}
    assert list(result.value.stops) == list(result.value.stops) == [1, 2]
    assert parser.read('{"stops": [1, 0]}').error.issues[0].path == ("stops", 1)
    assert not recwarn
