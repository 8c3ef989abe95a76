import json
from typing import Annotated

import json_repair
import pytest
from pydantic import BaseModel, ConfigDict, TypeAdapter
from pydantic.alias_generators import to_camel

from truecast import Guards, Parser, ReplyError, SchemaError
from truecast.fields import CountOf, EndMarker
from truecast.schema.codec import SchemaCodec
from truecast.schema.dialects import DIALECTS
from truecast.schema.graph import build_schema_graph
from truecast.schema.guards import has_guard_fields


class Line(BaseModel):
    sku: str = ""
    sizes: list[int] = []


class Order(BaseModel):
    """Every field has a default, so only a guard can detect truncation."""

    customer: str = ""
    lines: list[Line] = []
    grid: list[list[int]] = []
    total: int = 0


ORDER = {
    "customer": "김민수",
    "lines": [{"sku": f"A{index}", "sizes": [90, 100]} for index in range(11)],
    "grid": [[1, 2], [], [3, 4, 5]],
    "total": 1250075,
}
SCHEMA = Order.model_json_schema()


def truncate_and_close(reply):
    text = json.dumps(reply, ensure_ascii=False)
    return [json_repair.loads(text[:length]) for length in range(1, len(text))]


def decode_truncated_replies(codec, data):
    """Return the decoded value of each truncated reply that passes the guards."""
    decoded = []
    for reply in truncate_and_close(codec.encode(data)):
        try:
            decoded.append(codec.decode(reply))
        except ReplyError as error:
            assert error.kind == "truncated"
    assert decoded
    return decoded


def get_list_lengths(data):
    if isinstance(data, dict):
        return {key: get_list_lengths(value) for key, value in data.items() if isinstance(value, list)}
    return [get_list_lengths(item) for item in data] if isinstance(data, list) else None


@pytest.mark.parametrize("dialect", [None, *DIALECTS])
def test_end_marker_detects_every_lossy_truncation(dialect):
    codec = SchemaCodec(SCHEMA, dialect=dialect, end=True, fingerprint="3f9a01")
    assert all(value == ORDER for value in decode_truncated_replies(codec, ORDER))


@pytest.mark.parametrize("dialect", [None, *DIALECTS])
def test_counts_detect_every_truncation_that_loses_an_item(dialect):
    codec = SchemaCodec(SCHEMA, dialect=dialect, counts=True)
    for value in decode_truncated_replies(codec, ORDER):
        # Truncation before the answer leaves no object, which validation reports.
        assert not isinstance(value, dict) or get_list_lengths(value) == get_list_lengths(ORDER)


@pytest.mark.parametrize("guards", [{"end": True}, {"counts": True}])
def test_a_root_list_is_guarded_in_an_envelope(guards):
    codec = SchemaCodec(TypeAdapter(list[str]).json_schema(), **guards)
    assert all(len(value) == 3 for value in decode_truncated_replies(codec, ["a", "b", "c"]))
    with pytest.raises(ReplyError, match="truncated"):
        codec.decode(["a", "b", "c"])


def test_count_precedes_its_list_and_end_marker_sorts_last():
    schema = {"properties": {"품목": {"type": "array"}, "품목_count": {}, "zz_end": {}}}
    codec = SchemaCodec(schema, end=True, counts=True).schema
    assert list(codec["properties"]) == ["품목_count2", "품목", "품목_count", "zz_end", "품목_count2_end"]
    assert codec["required"] == ["품목_count2", "품목_count2_end"]
    assert max(codec["properties"]) == "품목_count2_end"


def test_guards_are_checked_by_value_and_not_by_position():
    codec = SchemaCodec(Line.model_json_schema(), end=True, counts=True, fingerprint="3f9a01")
    reply = {"zz_end": "3f9a01", "sizes": [1, 2], "sizes_count": "2"}
    assert codec.decode(reply) == {"sizes": [1, 2]}
    for wrong in {"zz_end": "other"}, {"zz_end": True}, {"sizes_count": 1}, {"sizes_count": None}:
        with pytest.raises(ReplyError, match="truncated"):
            codec.decode(reply | wrong)
        assert codec.decode(reply | wrong, is_complete=False) == {"sizes": [1, 2]}


def test_count_error_names_the_list_and_includes_its_items():
    codec = SchemaCodec(SCHEMA, counts=True)
    reply = {"lines_count": 2, "lines": [{"sku": "A", "sizes_count": 1, "sizes": [7]}]}
    assert codec.get_declared_counts(reply) == {("lines",): 2, ("lines", 0, "sizes"): 1}
    with pytest.raises(ReplyError, match="lines: 2 items were declared and 1 written") as caught:
        codec.decode(reply)
    assert caught.value.items == [{"sku": "A", "sizes": [7]}]


def test_guards_work_with_a_parser_alone():
    parser = Parser(Line, guards=Guards(end=True, counts=True))
    marker = parser.instructions().rpartition('"zz_end":')[2].partition("}")[0]
    complete_reply = f'{{"sku": "A", "sizes_count": 2, "sizes": [1, 2], "zz_end": {marker}}}'
    assert parser.parse(complete_reply) == Line(sku="A", sizes=[1, 2])
    assert parser.read(complete_reply.replace(", 2]", "]")).error.kind == "truncated"
    assert parser.read('{"sku": "A", "sizes_count": 2, "sizes": [1, 2]}').error.kind == "truncated"
    assert parser.read('{"sku": "A", "sizes": [1, 2]}').error.kind == "truncated"


class GuardedOrder(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)
    total_expected_items: Annotated[int, CountOf("line_items")]
    line_items: list[str] = []
    is_generation_complete: Annotated[bool, EndMarker()] = True


GUARDED_ORDER = {"totalExpectedItems": 2, "lineItems": ["a", "b"], "isGenerationComplete": True}


def test_user_guard_fields_detect_every_truncation():
    parser = Parser(list[GuardedOrder])
    results = [parser.read(json.dumps(reply)) for reply in truncate_and_close([GUARDED_ORDER]) if reply]
    assert {json.dumps(result.data) for result in results if result.ok} == {json.dumps([GUARDED_ORDER])}


@pytest.mark.parametrize(
    "data",
    [
        GUARDED_ORDER | {"totalExpectedItems": 3},
        GUARDED_ORDER | {"isGenerationComplete": False},
        dict(list(GUARDED_ORDER.items())[:2]),
    ],
)
def test_user_guard_fails_despite_its_default(data):
    assert Parser(GuardedOrder).read(json.dumps(data)).error.kind == "truncated"


def test_user_guard_is_required_in_the_sent_schema():
    assert (
        "isGenerationComplete" in SchemaCodec(GuardedOrder.model_json_schema(), end=True).schema["required"]
    )


def test_count_of_unknown_field_raises_schema_error():
    assert not has_guard_fields(build_schema_graph(SCHEMA))
    with pytest.raises(SchemaError, match="counts `itmes`"):
        Parser({"properties": {"n": {"x-truecast-count-of": "itmes"}, "items": {}}})
