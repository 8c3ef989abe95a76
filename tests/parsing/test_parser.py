import pickle

import pytest
from pydantic import BaseModel

import truecast
from truecast import Parser, ReplyError, SchemaError


class Line(BaseModel):
    item: str
    qty: int


class Order(BaseModel):
    lines: list[Line]


AWL = '{"item": "awl", "qty": 1}'


@pytest.mark.parametrize(
    ("stop_reason", "kind"),
    [("length", "truncated"), (None, "truncated"), ("novel", "truncated"), ("content_filter", "refused")],
)
def test_complete_text_does_not_override_stop_reason(stop_reason, kind):
    assert Parser(Line).read(AWL, stop_reason).error.kind == kind


def test_each_repair_has_its_kind_and_its_path():
    result = Parser(Order).read("""Sure:\n```json\n{"lines": [{"item": "a "b" c", qty: 1},]}\n```""")
    assert [(repair.kind, repair.path) for repair in result.repairs] == [
        ("fence", ()),
        ("prose", ()),
        ("inner_quote", ("lines", 0, "item")),
        ("bare_key", ("lines", 0, "qty")),
        ("trailing_comma", ("lines",)),
    ]


def test_strict_mode_error_names_the_required_repair():
    with pytest.raises(ReplyError, match="trailing_comma"):
        truecast.parse('{"item": "awl", "qty": 1,}', Line, strict=True)


@pytest.mark.parametrize(
    "reply", [f'{{"lines": [{AWL}, {{"item": "pe', f'{{"Lines": [{AWL}, ...]}}', f'{AWL}\n{{"item": "pe']
)
def test_truncated_error_includes_closed_items(reply):
    assert Parser(Order).read(reply).error.items == [{"item": "awl", "qty": 1}]


@pytest.mark.parametrize("reply", ['{\n"item": "awl",\n"qty": -1}', 'So: {\nitem: "awl",\n"Qty": -1,}'])
def test_issue_has_its_line_and_column(reply):
    schema = {"properties": {"item": {}, "qty": {"type": "integer", "minimum": 0}}, "required": ["qty"]}
    (issue,) = Parser(schema).read(reply).error.issues
    assert (issue.path, issue.place.line, issue.place.column) == (("qty",), 3, 8)


def test_mutated_schema_is_recompiled():
    schema = {"type": "integer"}
    assert truecast.parse("3", schema) == 3
    schema["type"] = "string"
    assert truecast.parse("3", schema) == "3"


def test_a_parser_pickles_with_its_options():
    copy = pickle.loads(pickle.dumps(Parser(Line, strict=True)))
    assert copy.parse(AWL) == Line(item="awl", qty=1)
    assert copy.read(f"Here: {AWL}").error.kind == "invalid"


def test_a_reply_may_be_none_or_bytes_but_not_data():
    assert Parser(Line).read(None).error.kind == "no_value"
    assert Parser(Line).read(AWL.encode()).ok
    with pytest.raises(TypeError, match="load"):
        Parser(Line).read({"item": "awl", "qty": 1})


def test_unknown_option_raises_schema_error():
    with pytest.raises(SchemaError, match="stict"):
        Parser(Line, stict=True)
