"""External data: real schemas, the JSON test suite, and the replies of a small model."""

import json
from contextlib import suppress

import json_repair
import jsonschema_rs
import pytest
from pydantic import ValidationError

from benchmarks.peer_schemas import model_from_schema
from tests.support.damage import DAMAGE, render_json
from truecast import Parser


def load_rows(shared, name):
    with (shared / "cases" / f"{name}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def is_valid(schema, value):
    return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True).is_valid(value)


@pytest.fixture(scope="module")
def schema_cases(shared):
    return [(Parser(row["schema"]), row) for row in load_rows(shared, "jsonschemabench")]


def test_valid_instances_parse_unchanged(schema_cases):
    for parser, row in schema_cases:
        for value in row["valid"]:
            for text in (render_json(value), json.dumps(value, indent=2)):
                result = parser.read(text)
                assert (result.error, result.value, result.repairs) == (None, value, ()), row["id"]


@pytest.mark.parametrize("kind", DAMAGE)
def test_valid_instances_are_recovered_from_damage(schema_cases, kind):
    for parser, row in schema_cases:
        for value in row["valid"]:
            if isinstance(value, dict | list):
                result = parser.read(DAMAGE[kind](value))
                assert (result.error, result.value) == (None, value), row["id"]


def test_invalid_instance_is_rejected_or_repaired_to_a_valid_value(schema_cases):
    for parser, row in schema_cases:
        for value in row["invalid"]:
            result = parser.read(render_json(value))
            assert not result.ok or (result.repairs and is_valid(row["schema"], result.value)), row["id"]


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```", '{{"value": {},}}'])
def test_json_test_suite_parses_like_the_standard_library(shared, wrapping):
    for row in load_rows(shared, "jsontestsuite"):
        result = Parser({}).read(wrapping.format(row["text"]))
        if row["id"] == "y_object_duplicated_key":
            assert result.error.kind == "ambiguous"
            continue
        value = json.loads(row["text"])
        assert result.ok, row["id"]
        assert result.value == ({"value": value} if "value" in wrapping else value), row["id"]


# Replies that validate only if the parser discards something that bears on the value.
UNSAFE_REPLY_ERRORS = {
    # `attendees` is 14, and the extra key `guests` is 15.
    "360M-Instruct-q8_0-event_plan-sketch_system-3": "invalid",
    # The prose counts three cities, and each list has two.
    "135M-Instruct-q8_0-entities-sketch_system-0": "ambiguous",
    # The prose calls the value an example, and a second value differs from it.
    "1.7B-Instruct-q4_0-order-langchain_schema-1": "ambiguous",
}


def test_as_many_safe_replies_of_a_small_model_are_recovered_as_by_json_repair(shared):
    truecast_count = json_repair_count = 0
    for row in load_rows(shared, "small-model-replies"):
        model = model_from_schema(row["schema"])
        result = Parser(model).read(row["reply"], row["finish_reason"])
        if row["finish_reason"] != "stop":
            assert result.error.kind == "truncated"
        elif row["id"] in UNSAFE_REPLY_ERRORS:
            assert result.error.kind == UNSAFE_REPLY_ERRORS[row["id"]]
        else:
            truecast_count += result.ok
            with suppress(ValidationError):
                model.model_validate(json_repair.loads(row["reply"]))
                json_repair_count += 1
    assert truecast_count >= 29
    assert truecast_count >= json_repair_count
