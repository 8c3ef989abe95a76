"""The issues that the two validators report, and the private Pydantic option that they depend on."""

import json

import pytest
from pydantic import BaseModel, TypeAdapter
from pydantic_core import ValidationError

from truecast import Parser
from truecast.schema.strict_unions import make_unions_strict
from truecast.schema.validators import compile_core_validator

DRAFTS = ["http://json-schema.org/draft-04/schema#", "https://json-schema.org/draft/2020-12/schema"]


def find_issues(schema, value):
    return [(issue.path, issue.code) for issue in Parser(schema).read(json.dumps(value)).error.issues]


def test_core_validator_does_not_reuse_the_prebuilt_validator_of_a_class():
    class Note(BaseModel):
        id: int

    adapter, text = TypeAdapter(Note | int), '{"id": 1, "extra": 2}'
    assert adapter.validate_json(text) == Note(id=1)
    with pytest.raises(ValidationError, match="extra_forbidden"):
        compile_core_validator(make_unions_strict(adapter.core_schema)).validate_json(text)


@pytest.mark.parametrize("draft", DRAFTS)
@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
def test_error_in_a_recursive_union_is_located_at_any_depth(draft, keyword):
    """Explaining every branch would take 3 ** 30 steps."""
    arguments = {"type": "array", "items": {"$ref": "#"}, "maxItems": 1}
    branches = [
        {"type": "object", "properties": {"op": {"enum": [name]}, "args": arguments}, "required": ["op"]}
        for name in ("and", "or", "not")
    ]
    value = {"op": "or", "args": [{"op": "and"}, {"op": "and"}]}
    for _ in range(30):
        value = {"op": "not", "args": [value]}
    assert find_issues({"$schema": draft, keyword: branches}, value) == [
        ((*("args", 0) * 30, "args"), "length")
    ]


def test_issues_come_from_the_branch_that_coercion_selected():
    scores = {"type": "array", "items": {"type": "integer", "maximum": 5}}
    branches = [
        {"properties": {"id": {"type": "integer"}}, "required": ["id"]},
        {"properties": {"scores": scores}},
    ]
    assert find_issues({"anyOf": branches}, {"scores": ["7", 8]}) == [
        (("scores", 0), "bound"),
        (("scores", 1), "bound"),
    ]


def test_value_that_matches_two_branches_of_one_of_is_rejected():
    schema = {"type": "object", "oneOf": [{"required": ["a"]}, {"required": ["b"]}]}
    (issue,) = Parser(schema).read('{"a": 1, "b": 2}').error.issues
    assert "exactly one" in issue.message


def test_conditional_union_is_explained_beside_a_valid_union():
    schema = {
        "type": "object",
        "anyOf": [{"required": ["a"]}, {"required": ["b"]}],
        "dependentSchemas": {"a": {"anyOf": [{"required": ["c"]}, {"required": ["d"]}]}},
    }
    assert find_issues(schema, {"a": 1}) == [(("c",), "missing")]


def test_valid_union_still_evaluates_its_properties():
    schema = {
        "anyOf": [{"properties": {"a": {}}}, {"required": ["b"]}],
        "properties": {"count": {"minimum": 1}},
        "unevaluatedProperties": False,
    }
    assert (("a",), "unknown_key") not in find_issues(schema, {"a": 1, "count": 0})
