import copy
import json
from datetime import date
from decimal import Decimal
from itertools import cycle
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, create_model
from typing_extensions import TypedDict

from tests.schema import rules
from truecast import Extractor, ReplyError, SchemaError
from truecast.core.json_value import dump_json
from truecast.models import Profile, Reply
from truecast.schema.codec import SchemaCodec
from truecast.schema.dialects import DIALECTS, UnsupportedSchemaError


def get_json_schema(kind):
    return kind if isinstance(kind, dict) else TypeAdapter(kind).json_schema()


def create_codec(kind, dialect="openai", **options):
    return SchemaCodec(get_json_schema(kind), dialect=dialect, **options)


def get_answer_schema(codec):
    return codec.schema["properties"]["value"]["anyOf"][0]


def to_plain_data(wire_value):
    return json.loads(dump_json(wire_value))


class Stock(BaseModel):
    counts: dict[str, int]
    size: tuple[int, str] = (0, "cm")
    unit: str = "box"
    limit: int | None = 10
    note: str | None = None


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    lives: int | None


class Node(BaseModel):
    tags: dict[str, int]
    children: list[Node] = []


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    name: str = ""


class Patch(TypedDict):
    email: NotRequired[str | None]


class Point(NamedTuple):
    x: int
    y: int


class Reading(BaseModel):
    value: float


Pet = Annotated[Cat | Dog, Field(discriminator="kind")]
OVERLAPPING = {
    "type": "object",
    "anyOf": [{"properties": {"a": {"type": "integer"}}}, {"properties": {"b": {"type": "integer"}}}],
}
CONDITIONAL = {
    "properties": {"kind": {"type": "string"}},
    "if": {"properties": {"kind": {"const": "card"}}},
    "then": {"properties": {"last4": {"type": "string"}}},
}
CASES = [
    (Stock, {"counts": {"사과": 3, "key": 1}, "note": None}),
    (Stock, {"counts": {}, "size": [2, "m"], "unit": "kg", "limit": None, "note": "x"}),
    (list[Pet], [{"kind": "cat"}, {"kind": "dog", "lives": None}]),
    (dict[str, dict[str, list[int]]], {"a": {"b": [1], "c": []}, "value": {}}),
    (dict[str, Any], {"a": [1, {"b": None}], "c": "[1]", "d": None}),
    (Open, {"name": "a", "colour": "red", "sizes": [1]}),
    (list[Patch], [{}, {"email": None}, {"email": "a@b.c"}]),
    (list[Point], [[1, 2]]),
    (tuple[list[int], dict[str, int]], [[1], {"a": 1}]),
    (list[list[int] | str], [[1], "a", []]),
    (list[Stock] | list[Reading], [{"value": 1.5}]),
    (Reading, {"value": 1.5}),
    (Literal[1, "a", True, None], True),
    (Decimal, "1.10"),
    (bool, False),
    (OVERLAPPING, {"a": 1, "b": 2}),
    (CONDITIONAL, {"kind": "card", "last4": "1234"}),
    ({"type": "object", "required": ["id"]}, {"id": 1, "more": 2}),
    ({"enum": [[1], {"a": 2}]}, {"a": 2}),
    ({"type": "array", "prefixItems": [{"type": "string"}], "items": {"type": "integer"}}, ["a", 1, 2]),
]


@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("dialect", DIALECTS)
def test_value_round_trips(dialect, counts):
    for kind, data in CASES:
        codec = create_codec(kind, dialect, end=counts, counts=counts)
        rules.assert_conforms(codec.schema, dialect)
        reply = codec.encode(data)
        before = copy.deepcopy(reply)
        jsonschema_rs.validate(codec.schema, reply)
        assert to_plain_data(codec.decode(reply)) == data
        assert reply == before


@pytest.mark.parametrize("dialect", DIALECTS)
def test_decode_accepts_the_user_schema_from_a_server_that_ignores_the_dialect(dialect):
    for kind, data in CASES:
        codec = create_codec(kind, dialect)
        assert codec.decode(data) == data
        assert codec.decode({"value": data}) == data


@pytest.mark.parametrize("dialect", DIALECTS)
def test_reply_without_envelope_requires_end_marker_unless_optional(dialect):
    for kind, data in CASES:
        codec = create_codec(kind, dialect, end=True)
        assert codec.with_optional_end().decode(codec.encode(data)) == data
        if data not in ({}, None):
            assert codec.with_optional_end().decode(data) == data
        with pytest.raises(ReplyError, match="end marker"):
            codec.decode(data)


def test_value_with_missing_or_extra_list_is_decoded():
    stock = {"counts": [{"key": "a", "value": 1}], "unit": None}
    assert create_codec(list[Stock]).decode({"value": stock}) == {"counts": {"a": 1}}
    assert create_codec(Stock).decode({"value": [stock]}) == [{"counts": {"a": 1}}]


@pytest.mark.parametrize("reply", [{"stock": {"limit": "__absent__"}}, {"value": '{"limit": "__absent__"}'}])
def test_marker_is_never_accepted_as_data(reply):
    with pytest.raises(ReplyError, match="marker"):
        create_codec(Stock).decode(reply)


def test_openai_schema_of_a_model():
    assert get_answer_schema(create_codec(Stock)) == {
        "type": "object",
        "properties": {
            "counts": {
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {"key": {"type": "string"}, "value": {"type": "integer"}},
                    "required": ["key", "value"],
                    "additionalProperties": False,
                },
            },
            "size": {
                "anyOf": [
                    {
                        "type": "object",
                        "properties": {"0": {"type": "integer"}, "1": {"type": "string"}},
                        "required": ["0", "1"],
                        "additionalProperties": False,
                    },
                    {"type": "null"},
                ],
                "description": "null if not stated",
            },
            "unit": {"anyOf": [{"type": "string"}, {"type": "null"}], "description": "null if not stated"},
            "limit": {
                "anyOf": [{"type": "integer"}, {"type": "null"}, {"type": "string", "enum": ["__absent__"]}],
                "description": '"__absent__" if not stated',
            },
            "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        },
        "required": ["counts", "size", "unit", "limit", "note"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(("written", "limit"), [("__absent__", 10), (None, None), (0, 0)])
def test_absent_takes_the_default_and_null_stays_null(written, limit):
    reply = {"counts": [], "size": {"1": "m", "0": 2}, "unit": None, "limit": written, "note": None}
    stock = Stock(**create_codec(Stock).decode({"value": reply}))
    assert stock == Stock(counts={}, size=(2, "m"), unit="box", limit=limit)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_constraints_are_described_and_never_enforced(dialect):
    class Line(BaseModel):
        qty: int = Field(ge=50, description="Units")
        sku: str = Field(pattern="^A\\d+$", max_length=5)
        due: date
        tags: list[str] = Field(min_length=1, max_length=2)

    fields = get_answer_schema(create_codec(Line, dialect))["properties"]
    assert fields == {
        "qty": {"type": "integer", "description": "Units; >=50"},
        "sku": {"type": "string", "description": "regex ^A\\d+$; max 5 chars"},
        "due": {"type": "string", "description": "YYYY-MM-DD"},
        "tags": {"type": "array", "items": {"type": "string"}, "description": "1 to 2 items"},
    }
    assert list(fields) == list(Line.model_fields)


def test_discriminator_with_default_is_required():
    assert get_answer_schema(create_codec(Pet, "gemini"))["required"] == ["kind"]


def test_a_repeated_key_is_ambiguous_only_if_its_values_differ():
    codec = create_codec(dict[str, int | bool])
    assert codec.decode({"value": [{"key": "a", "value": 1}] * 2}) == {"a": 1}
    with pytest.raises(ReplyError) as caught:
        codec.decode({"value": [{"key": "a", "value": 1}, {"key": "a", "value": True}]})
    assert (caught.value.kind, caught.value.issues[0].path) == ("ambiguous", ("a",))


def test_an_extra_field_cannot_replace_a_declared_one():
    with pytest.raises(ReplyError, match="ambiguous"):
        create_codec(Open).decode({"value": {"name": "a", "other_fields": [{"key": "name", "value": "b"}]}})


def test_malformed_pairs_are_left_for_validation_and_skipped_in_a_preview():
    pairs = [{"key": "a", "value": 1}, {"key": "b"}]
    assert create_codec(dict[str, int]).decode({"value": pairs}) == pairs
    assert create_codec(dict[str, int]).decode({"value": pairs}, is_complete=False) == {"a": 1}


def test_truncated_json_text_is_an_error():
    with pytest.raises(ReplyError, match="invalid"):
        create_codec(Any).decode({"value": {"__json__": "[1, 2"}})


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (Reading, {"value": {"value": 2}}, {"value": 2}),
        (Reading, {"value": 2}, {"value": 2}),
        (Reading, {"value": {"value": 2, "unit": "m"}}, {"value": 2, "unit": "m"}),
        (Reading, {"value": None}, None),
        (create_model("M", value=Reading), {"value": {"value": 2}}, {"value": {"value": 2}}),
        (create_model("M", value=Reading), {"value": {"value": {"value": 2}}}, {"value": {"value": 2}}),
        (create_model("M", value=list[int]), {"value": [1]}, {"value": [1]}),
        (dict[str, int], {"value": 2}, {"value": 2}),
        # An error inside the envelope must not turn the envelope into an extra field.
        (Open, {"value": {"name": 5}}, {"name": 5}),
    ],
)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_envelope_is_distinguished_from_a_user_field_named_value(kind, reply, value, dialect):
    assert create_codec(kind, dialect).decode(reply) == value


def test_unchanged_values_are_not_copied():
    class Order(BaseModel):
        readings: list[Reading]
        unit: str = "m"

    readings = [{"value": 1}]
    assert create_codec(list[Reading]).decode({"value": readings}) is readings
    assert create_codec(Order).decode({"value": {"readings": readings, "unit": None}})["readings"] is readings
    schema = get_json_schema(Order)
    assert SchemaCodec(schema).schema is schema and SchemaCodec(schema).decode(readings) is readings


def test_wire_paths_map_to_user_paths():
    codec = create_codec(dict[str, tuple[int, list[Stock]]], end=True, counts=True)
    wire_value = codec.encode({"a": [1, [{"counts": {"x": 1}, "note": None}]]})
    assert codec.get_user_path(("value", 0, "value", "1", 0), wire_value) == ("a", 1, 0)
    assert codec.get_declared_counts(wire_value) == {("a", 1): 1}
    for path in ("value",), ("zz_end",), ("value", 0, "value", "1_count"), ("value", 0, "key"):
        assert codec.get_user_path(path, wire_value) is None
    item = wire_value["value"][0]["value"]["1"][0]
    assert codec.decode_at(("value", 0, "value", "1", 0), item) == {"counts": {"x": 1}, "note": None}


def make_nested_schema(levels):
    node = {"type": "string"}
    for _ in range(levels):
        node = {"type": "object", "properties": {"a": node}, "required": ["a"]}
    return node


def make_wide_schema(count, field):
    return {"type": "object", "properties": {f"f{index}": field for index in range(count)}}


@pytest.mark.parametrize(
    ("kind", "dialect", "reason"),
    [
        (Node, "anthropic", "recursive"),
        (Node, "gemini", "recursive"),
        (make_nested_schema(10), "openai", "11 levels of nesting"),
        (make_nested_schema(200), "grammar", "too large"),
        ({"enum": list(range(1001))}, "openai", "1,001 enum values"),
        ({"enum": [f"{index:060}" for index in range(251)]}, "openai", "one long enum"),
        (make_wide_schema(40, {"type": "string"}), "anthropic", "17 nullable or union fields"),
        (dict[str, int] | list[int], "openai", "a map and a list"),
        ({"$ref": "other.json"}, "grammar", "reference"),
    ],
)
def test_unsupported_schema_is_rejected_with_the_reason(kind, dialect, reason):
    with pytest.raises(UnsupportedSchemaError, match=reason) as caught:
        create_codec(kind, dialect)
    assert isinstance(caught.value, SchemaError)


def test_anthropic_uses_its_optional_field_limit_before_its_union_limit():
    rules.assert_conforms(
        create_codec(make_wide_schema(39, {"type": "string"}), "anthropic").schema, "anthropic"
    )


@pytest.mark.parametrize("dialect", ["openai", "grammar"])
def test_recursive_value_round_trips_at_any_depth(dialect):
    codec = create_codec(Node, dialect)
    rules.assert_conforms(codec.schema, dialect)
    data = {"tags": {"a": 1}}
    for _ in range(50):
        data = {"tags": {}, "children": [data]}
    assert codec.decode(codec.encode(data)) == data


_KEYS = st.sampled_from(["value", "key", "items", "items_count", "zz_end", "0", "other_fields", "품목"])
_LEAVES = st.sampled_from(
    [
        ({"type": "integer"}, st.integers(0, 3)),
        ({"type": ["string", "null"]}, st.none() | _KEYS),
        ({}, st.sampled_from([None, 1, "a", [[1]], {"value": None}])),
    ]
)


def _build_object_case(fields):
    schema = {
        "type": "object",
        "properties": {key: schema for key, ((schema, _), _) in fields.items()},
        "required": [key for key, (_, is_required) in fields.items() if is_required],
    }
    values = [
        {key: data for key, ((_, data), is_required) in fields.items() if is_required == side}
        for side in (1, 0)
    ]
    return schema, st.fixed_dictionaries(values[0], optional=values[1])


def _build_container_cases(inner):
    def build_tuple_case(pair):
        schema = {"type": "array", "prefixItems": [pair[0][0], pair[1][0]], "minItems": 2, "maxItems": 2}
        return schema, st.tuples(pair[0][1], pair[1][1]).map(list)

    return st.one_of(
        inner.map(lambda case: ({"type": "array", "items": case[0]}, st.lists(case[1], max_size=2))),
        inner.map(
            lambda case: ({"additionalProperties": case[0]}, st.dictionaries(_KEYS, case[1], max_size=2))
        ),
        inner.map(lambda case: ({"anyOf": [case[0], {"type": "null"}]}, case[1] | st.none())),
        st.tuples(inner, inner).map(build_tuple_case),
        st.dictionaries(_KEYS, st.tuples(inner, st.booleans()), min_size=1, max_size=3).map(
            _build_object_case
        ),
    )


@settings(max_examples=200)
@given(st.recursive(_LEAVES, _build_container_cases, max_leaves=5), st.data(), st.booleans(), st.booleans())
def test_any_schema_round_trips_whatever_its_keys_are_called(pair, data, end, counts):
    schema, values = pair
    value = data.draw(values)
    for dialect in None, *DIALECTS:
        codec = SchemaCodec(schema, dialect=dialect, end=end, counts=counts)
        reply = codec.encode(value)
        jsonschema_rs.validate(codec.schema, reply)
        assert codec.decode(reply) == value


@pytest.mark.parametrize("dialect", DIALECTS)
def test_real_schemas_convert_and_round_trip(shared, dialect):
    lines = (shared / "cases" / "jsonschemabench.jsonl").read_text("utf-8").splitlines()
    converted = instances = undeclared = 0
    for row in map(json.loads, lines):
        try:
            codec = SchemaCodec(row["schema"], dialect=dialect, end=True)
        except UnsupportedSchemaError:
            continue
        converted += 1
        rules.assert_conforms(codec.schema, dialect)
        # An object without `additionalProperties` is sent closed, which alone may reject an instance.
        opened = json.dumps(codec.schema).replace(
            '"additionalProperties": false', '"additionalProperties": true'
        )
        for instance in row["valid"]:
            reply = codec.encode(instance)
            assert to_plain_data(codec.decode(reply)) == instance, row["id"]
            assert jsonschema_rs.is_valid(json.loads(opened), reply), row["id"]
            instances += 1
            undeclared += not jsonschema_rs.is_valid(codec.schema, reply)
    assert converted / len(lines) > 0.98
    assert undeclared / instances < 0.05


class CompliantModel:
    """A model that writes `data` in the requested wire format."""

    def __init__(self, schema, dialect):
        self.schema, self.data = schema, None
        self.profile = Profile(("native", "prompt"), dialect, shows_schema=True)

    def complete(self, request):
        codec = SchemaCodec(self.schema, dialect=self.profile.dialect if request.schema else None)
        return Reply(json.dumps(codec.encode(self.data)), "complete")


def test_real_schemas_are_supported_or_fall_back_and_stay_strict(shared):
    lines = (shared / "cases" / "jsonschemabench.jsonl").read_text("utf-8").splitlines()
    modes = set()
    for row, dialect in zip(map(json.loads, lines), cycle(DIALECTS)):
        extractor = Extractor(
            row["schema"], model := CompliantModel(row["schema"], dialect), retries=0, verify="off"
        )
        for model.data in row["valid"][:1]:
            result = extractor.run("the source")
            assert result.value == model.data, (row["id"], result.error)
            modes.add(result.attempts[0].mode)
        for model.data in row["invalid"][:1]:
            result = extractor.run("the source")
            assert result.error or result.value != model.data, row["id"]
    assert modes == {"native", "prompt"}
