"""The outcome of replies in which the grammar allowed null."""

import itertools
import json
from typing import Literal

import pytest
from pydantic import BaseModel, create_model

from tests.models.local.recording import PROFILE, build_answer
from truecast import Extractor, Guards
from truecast.models.local.missing_values import resolve_nulls
from truecast.testing import ScriptedModel


class Order(BaseModel):
    product: str
    quantity: int
    shipping: Literal["standard", "express"]
    note: str = "none given"


class Ticket(BaseModel):
    sender: str
    is_urgent: bool
    city: str | None


def resolve_text(schema, document, source="", **options):
    tokens = tuple((character, -1.0) for character in json.dumps(document, ensure_ascii=False))
    return "".join(text for text, _ in resolve_nulls(tokens, build_answer(schema, **options), source))


def extract_values(schema, values, source):
    reply = resolve_text(schema, dict(zip(schema.model_fields, values, strict=True)), source)
    return Extractor(schema, ScriptedModel(reply, profile=PROFILE), retries=0, strict=True).run(source)


def test_null_optional_field_takes_its_default():
    result = extract_values(Order, ["pens", 2, "express", None], "2 pens, express")
    assert result.value == Order(product="pens", quantity=2, shipping="express")


@pytest.mark.parametrize(
    "values", [[None] * 4, ["null", 0, "standard", None], ["not specified", None, None, "hi"]]
)
def test_reply_without_required_values_is_no_value(values):
    assert extract_values(Order, values, "hello?").error.kind == "no_value"


@pytest.mark.parametrize(
    ("schema", "values", "expected"),
    [
        (Order, [None, 2, "express", None], ["product"]),
        (Order, [None, 0, "express", None], ["product"]),
        (Order, [None, None, "express", None], ["product", "quantity"]),
        (Ticket, [None, True, None], ["sender"]),
    ],
)
def test_null_required_field_beside_a_value_is_missing(schema, values, expected):
    error = extract_values(schema, values, "2, express").error
    assert error.kind == "invalid"
    assert [(issue.path, issue.code) for issue in error.issues] == [((key,), "missing") for key in expected]


def test_zeros_without_an_empty_field_are_values():
    schema = create_model("Counts", errors=(int, ...), warnings=(int, ...))
    assert json.loads(resolve_text(schema, {"errors": 0, "warnings": 0})) == {"errors": 0, "warnings": 0}


def test_tuple_without_envelope_is_decoded():
    model = ScriptedModel(resolve_text(tuple[int, str], {"0": 1, "1": "a"}), profile=PROFILE)
    assert Extractor(tuple[int, str], model).extract("1 a") == (1, "a")


def test_no_value_keeps_end_guard():
    answer = build_answer(Ticket, guards=Guards(end=True))
    end = {
        key: field.options[0].values[0]
        for key, field in answer.root.options[0].fields.items()
        if key != "value"
    }
    document = {"value": dict.fromkeys(Ticket.model_fields), **end}
    assert json.loads(resolve_text(Ticket, document, guards=Guards(end=True))) == {"value": None, **end}


def test_every_combination_of_null_members_is_removed():
    keys = ["a", "이름", "c", "d"]
    schema = list[create_model("Row", **dict.fromkeys(keys, (int, ...)))]
    for values in itertools.product([None, 1], repeat=len(keys)):
        row = dict(zip(keys, values, strict=True))
        expected = {key: value for key, value in row.items() if value}
        assert json.loads(resolve_text(schema, {"value": [row, row]})) == {"value": [expected, expected]}
