"""User code that reads the input first does not enable Pydantic's lossy conversions."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import (
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    WrapValidator,
    create_model,
    model_validator,
)

from truecast import Parser


class Named(BaseModel):
    name: str


class Aged(Named):
    age: int = Field(gt=0)


class Visit(BaseModel):
    guests: int = 1
    arrival: datetime | None = None
    deposit: Decimal = Decimal(0)
    host: Named | Aged | None = None


class BeforeVisit(Visit):
    @model_validator(mode="before")
    @classmethod
    def strip_strings(cls, data):
        return {key: value.strip() if isinstance(value, str) else value for key, value in data.items()}


class WrapVisit(Visit):
    @model_validator(mode="wrap")
    @classmethod
    def call_handler(cls, data, handler):
        return handler(data)


class InitVisit(Visit):
    def __init__(self, **data):
        super().__init__(**data)


class PathVisit(Visit):
    floor: int = Field(0, validation_alias=AliasPath("room", "floor"))


MODELS = [BeforeVisit, WrapVisit, InitVisit, PathVisit]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("data", "path"),
    [
        ({"guests": "2.000"}, ("guests",)),
        ({"arrival": "20270115"}, ("arrival",)),
        ({"arrival": "2027-01-15"}, ("arrival",)),
        ({"party_size": 4}, ("party_size",)),
        ({"host": {"name": "Uma", "age": -1}}, ("host", "age")),
    ],
)
def test_lossy_conversion_is_rejected(model, data, path):
    assert [issue.path for issue in Parser(model).read(json.dumps(data)).error.issues] == [path]


@pytest.mark.parametrize("model", MODELS)
def test_lossless_conversion_is_accepted(model):
    reply = '{"Guests": "4", "deposit": 0.12345678901234567890123, "host": {"name": "Uma", "age": 9}}'
    visit = Parser(model).parse(reply)
    assert (visit.guests, str(visit.deposit), visit.host.age) == (4, "0.12345678901234567890123", 9)


def test_value_at_an_alias_path_is_checked():
    assert Parser(PathVisit).parse('{"room": {"floor": "3"}}').floor == 3
    assert Parser(PathVisit).read('{"room": {"floor": true}}').error.issues[0].code == "type"


@pytest.mark.parametrize("validator", [BeforeValidator(lambda v: v), WrapValidator(lambda v, call: call(v))])
@pytest.mark.parametrize(
    ("annotation", "literal"),
    [(int, "true"), (bool, "1"), (date, "0"), (float, '"inf"'), (Annotated[int, Field(gt=5)] | date, "0")],
)
def test_field_validator_that_returns_its_input_enables_no_conversion(validator, annotation, literal):
    (issue,) = Parser(list[Annotated[annotation, validator]]).read(f"[{literal}]").error.issues
    assert issue.path == (0,)


def test_value_that_a_validator_computed_is_trusted():
    from_milliseconds = Annotated[datetime, BeforeValidator(lambda count: count / 1000)]
    assert Parser(list[from_milliseconds]).parse("[86400000]") == [datetime(1970, 1, 2, tzinfo=UTC)]


def test_key_that_user_code_reads_is_not_an_issue():
    class Cents(BaseModel):
        dollars: float = 0

        @model_validator(mode="before")
        @classmethod
        def convert_cents(cls, data):
            return {**data, "dollars": data["cents"] / 100}

    class Renamed(BaseModel):
        size: int = 0

        def __init__(self, **data):
            super().__init__(size=data.get("length", 0))

    assert Parser(Cents).parse('{"cents": 250}').dollars == 2.5
    assert Parser(Renamed).parse('{"length": 7}').size == 7


def test_validator_may_return_instances():
    to_named = Annotated[list[Named], BeforeValidator(lambda text: [Named(name=n) for n in text.split()])]
    assert Parser(create_model("Team", people=to_named)).parse('{"people": "Uma Bo"}').people[1].name == "Bo"
