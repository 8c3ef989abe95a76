import pytest
from pydantic import BaseModel, model_validator

from tests.support.drivers import make_truncated_reply
from truecast import Budget, Extractor, SchemaError
from truecast.testing import ScriptedModel


class Address(BaseModel):
    street: str
    city: str
    zip: str


class Claim(BaseModel):
    low: int
    high: int
    codes: list[int]
    address: Address | None

    @model_validator(mode="after")
    def check_order(self):
        if self.low > self.high:
            raise ValueError("low is above high")
        return self


SOURCE = "From 1 to 2, codes 7, 8 and 9. Elm, Ulsan, 04107"
PARTS = [{"low": 1, "high": 2}, {"codes": [7, 8, 9]}, {"street": "Elm", "city": "Ulsan"}, {"zip": "04107"}]
EXPECTED = Claim(**PARTS[0], **PARTS[1], address=PARTS[2] | PARTS[3])


def test_parts_are_merged_and_validated_together(run_extraction):
    model = ScriptedModel(*PARTS)
    assert run_extraction(Claim, model, SOURCE, split=2).value == EXPECTED
    assert ["street" in request.system for request in model.requests] == [False, False, True, False]


def test_fields_of_other_parts_are_ignored(run_extraction):
    assert (
        run_extraction(
            Claim, ScriptedModel(PARTS[0], PARTS[1] | {"low": 0}, *PARTS[2:]), SOURCE, split=2
        ).value
        == EXPECTED
    )


def test_each_part_is_retried_or_continued_independently(run_extraction):
    model = ScriptedModel(
        "Hm.", PARTS[0], make_truncated_reply('{"codes": [7, 8, '), {"codes": [8, 9]}, *PARTS[2:]
    )
    assert run_extraction(Claim, model, SOURCE, split=2).value == EXPECTED


def test_rule_across_parts_triggers_correction(run_extraction):
    assert (
        run_extraction(
            Claim, ScriptedModel({"low": 5, "high": 2}, *PARTS[1:], {"low": 1}), SOURCE, split=2
        ).value
        == EXPECTED
    )


def test_null_parts_give_null_object_or_no_value(run_extraction):
    assert (
        run_extraction(Claim, ScriptedModel(*PARTS[:2], "null", "null"), SOURCE, split=2).value.address
        is None
    )
    assert run_extraction(Claim, ScriptedModel("null", repeat=True), SOURCE, split=2).error.kind == "no_value"


def test_deep_schema_is_split_by_depth(run_extraction):
    schema, value = {"type": "integer"}, 1
    for key in "edcba":
        schema, value = {"type": "object", "properties": {key: schema}, "required": [key]}, {key: value}
    model = ScriptedModel({"c": {"d": {"e": 1}}})
    assert run_extraction(schema, model, "e is 1", split=50).value == value


def test_more_parts_than_budgeted_calls_raises_schema_error():
    with pytest.raises(SchemaError, match="budget"):
        Extractor(Claim, ScriptedModel(), split=1, budget=Budget(calls=3))


def test_part_accepts_entire_value_as_reply(run_extraction):
    model = ScriptedModel(EXPECTED, repeat=True)
    assert (run_extraction(Claim, model, SOURCE, split=2).value, len(model.requests)) == (
        EXPECTED,
        len(PARTS),
    )


def test_fixer_receives_retry_of_part(run_extraction):
    schema = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
    result = run_extraction(
        schema, ScriptedModel("Hm.", {"b": 2}), "1 and 2", split=1, fixer=ScriptedModel({"a": 1})
    )
    assert (result.value, result.produced_by) == ({"a": 1, "b": 2}, "fixer")


def test_last_reply_is_validated_as_root_value_if_no_part_has_own_fields(run_extraction):
    schema = {
        "type": "object",
        "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}},
        "required": ["a"],
    }
    result = run_extraction(schema, ScriptedModel("null", {}, {"a": 1}), "a is 1", split=1)
    assert (result.value, result.attempts[-1].purpose) == ({"a": 1}, "mend")
    assert run_extraction(schema, ScriptedModel("null", {"a": 1}), "a is 1", split=1).value == {"a": 1}


@pytest.mark.parametrize("second", [{}, "null", {"codes": []}, {"codes": [7]}])
def test_value_for_other_part_is_kept_if_that_part_omits_it(run_extraction, second):
    model = ScriptedModel(PARTS[0] | PARTS[1], second, *PARTS[2:])
    assert run_extraction(Claim, model, SOURCE, split=2).value == EXPECTED
