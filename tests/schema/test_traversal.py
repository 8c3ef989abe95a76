"""The schema node that a coercion result reports for each part of its data."""

from decimal import Decimal
from typing import Annotated

import jsonschema_rs
import pytest
from pydantic import AliasChoices, BaseModel, Field, create_model, model_validator

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.fields import Grounded
from truecast.schema.extensions import GROUNDED
from truecast.schema.graph import build_schema_graph
from truecast.schema.traversal import NodeResolver


class Count(BaseModel):
    value: int


class Quote(BaseModel):
    value: Annotated[str, Grounded()]


class ValidatedCount(Count):
    @model_validator(mode="before")
    @classmethod
    def keep_input(cls, data):
        return data


class Code(BaseModel):
    value: str = Field(pattern="^[A-Z]+$")


def find_grounded_paths(schema, value):
    result = CompiledSchema(schema).coerce(value)
    return [path for path, node, _ in result.iter_nodes() if node.json_schema.get(GROUNDED)]


@pytest.mark.parametrize("other", [Count, ValidatedCount, Code])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_selected_branch_does_not_depend_on_union_order(other, is_reversed):
    schema = list[Quote | other] if is_reversed else list[other | Quote]
    assert find_grounded_paths(schema, [{"value": "some text"}]) == [(0, "value")]


def test_branch_selected_by_conversion_is_reported():
    result = CompiledSchema(list[Decimal | bool]).coerce(["1,200.50", "yes"])
    assert [node.kind for _, node, _ in result.iter_nodes()] == ["array", "decimal", "boolean"]


def test_marker_beside_a_union_is_visible_under_an_alias():
    alias = Field(validation_alias=AliasChoices("total", "sum"))
    schema = create_model("Order", total=(Annotated[Count | str | None, Grounded()], alias))
    assert find_grounded_paths(schema, {"sum": {"value": 1}}) == [("sum",)]


def test_absent_field_has_its_declared_node():
    result = CompiledSchema(create_model("Order", count=Count | None)).coerce({})
    assert result.get_node(("count",)).kind == "union"
    assert result.get_node(("count", "value")).kind == "integer"
    assert CompiledSchema(result.get_node(("count",)).to_json_schema()).coerce({"value": "1"}).data == {
        "value": 1
    }


def test_forbidden_key_has_no_node():
    result = CompiledSchema({"type": "object", "additionalProperties": False}).coerce({"extra": 1})
    assert result.get_node(("extra",)) is None


CAT = {"properties": {"kind": {"const": "cat"}, "age": {"type": "integer"}}}
DOG = {"properties": {"kind": {"const": "dog"}, "age": {"type": "string"}, "friends": {"$ref": "#"}}}
PETS = {
    "type": "array",
    "items": {"oneOf": [{"$ref": "#/definitions/Cat"}, {"$ref": "#/definitions/Dog"}]},
    "definitions": {"Cat": CAT, "Dog": DOG},
}


def test_discriminator_selects_the_branch_of_an_invalid_value():
    resolver = NodeResolver(build_schema_graph(PETS), [{"kind": "dog", "age": 1}, {"kind": "cat", "age": 1}])
    kinds = {path: node.kind for path, node, _ in resolver.iter_nodes() if path[-1:] == ("age",)}
    assert kinds == {(0, "age"): "string", (1, "age"): "integer"}
    assert resolver.get_node((1, "unknown", 3)).to_json_schema() == {}


def test_subschema_is_self_contained():
    node = NodeResolver(build_schema_graph(PETS), [{"kind": "dog"}]).get_node((0, "friends"))
    schema = node.to_json_schema()
    assert jsonschema_rs.is_valid(schema, [{"kind": "dog", "friends": [{"kind": "cat", "age": 1}]}])
    assert not jsonschema_rs.is_valid(schema, [{"kind": "dog", "friends": [{"kind": "cat", "age": "1"}]}])
