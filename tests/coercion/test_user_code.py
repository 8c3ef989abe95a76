"""The user's validators run once, and receive uncoerced input."""

from datetime import date
from enum import Enum
from typing import Annotated

import pytest
from pydantic import AliasPath, BaseModel, BeforeValidator, Field, field_validator, model_validator

from truecast import Parser


@pytest.mark.parametrize(
    "reply", ['{"qty": 3}', '{"qty": -3}', '{"Qty": "3",}', 'Not {"a": 1} but {"data": {"qty": 3}}']
)
def test_a_validator_runs_once_with_the_context(reply):
    calls = []

    class Line(BaseModel):
        qty: int

        @field_validator("qty")
        @classmethod
        def check_positive(cls, qty, info):
            calls.append(info.context)
            assert qty > 0
            return qty

    assert Parser(Line).read(reply, context="shop").ok == ("-" not in reply)
    assert calls == ["shop"]


def test_a_bug_in_a_validator_propagates():
    with pytest.raises(ZeroDivisionError):
        Parser(list[Annotated[int, BeforeValidator(lambda _: 1 / 0)]]).read("[1]")


def test_before_validator_receives_uncoerced_input():
    class Post(BaseModel):
        tags: Annotated[list[str], BeforeValidator(lambda text: text.split())]
        size: Annotated[int, BeforeValidator(lambda text: 0 if text == "none" else len(text))] | None
        likes: int

    post = Parser(Post).parse('{"tags": "a b", "size": "none", "likes": "1,200"}')
    assert (post.tags, post.size, post.likes) == (["a", "b"], 0, 1200)


class Legacy(BaseModel):
    name: str
    notes: str | None = None
    qty: int = 0
    due: date | None = None

    @model_validator(mode="before")
    @classmethod
    def join_words(cls, data):
        return {"name": " ".join(data.get("words", ())), **data}


def test_model_validator_receives_unknown_keys_and_misspelled_key_is_matched():
    assert Parser(Legacy).parse('{"words": ["a", "b"], "Notes": "c"}') == Legacy(name="a b", notes="c")


@pytest.mark.parametrize("wrapping", ['{"data": %s}', '{"name": "save", "arguments": %s}'])
def test_a_wrapper_does_not_hide_the_fields_from_a_model_with_a_validator(wrapping):
    assert Parser(Legacy).parse(wrapping % '{"qty": 3}') == Legacy(name="", qty=3)


def test_key_that_a_validator_may_read_is_not_unwrapped():
    assert Parser(Legacy).parse('{"supplier": {"notes": "theirs"}}').notes is None


def test_a_validator_elsewhere_does_not_let_a_union_drop_fields():
    class Named(BaseModel):
        name: str

    class Aged(Named):
        age: int = Field(gt=0)

    class Entry(BaseModel):
        who: Named | Aged
        code: Annotated[str, BeforeValidator(str.strip)]

    (issue,) = Parser(Entry).read('{"who": {"name": "a", "age": -1}, "code": "b"}').error.issues
    assert issue.path == ("who", "age")


@pytest.mark.parametrize("due", ["0", '"86400"'])
def test_lossy_conversion_beneath_a_model_validator_is_rejected(due):
    error = Parser(Legacy).read(f'{{"name": "a", "qty": true, "due": {due}}}').error
    assert [issue.path for issue in error.issues] == [("qty",), ("due",)]


def test_enum_missing_hook_receives_the_value():
    class Size(Enum):
        LARGE = "large"

        @classmethod
        def _missing_(cls, value):
            return cls.LARGE if value == "XL" else None

    assert Parser(list[Size]).parse('["XL"]') == [Size.LARGE]


def test_a_field_that_is_read_from_a_path_gets_its_value():
    class Order(BaseModel):
        city: str = Field(validation_alias=AliasPath("address", "city"))

    assert Parser(Order).parse('{"address": {"city": "대구"}}').city == "대구"


def test_a_rule_on_a_nested_model_has_that_model_s_path():
    class Span(BaseModel):
        start: int
        end: int

        @model_validator(mode="after")
        def check_order(self):
            if self.end < self.start:
                raise ValueError("ends before it starts")
            return self

    (issue,) = Parser(dict[str, list[Span | int]]).read('{"a": [1, {"start": 2, "end": 1}]}').error.issues
    assert (issue.path, issue.code, issue.message) == (("a", 1), "rule", "ends before it starts")
