"""Prose and comments are discarded only if they cannot bear on the value."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from truecast import Parser, ReplyError
from truecast.parsing.pipeline import get_parse_pipeline
from truecast.syntax import parse_json_value

SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}, "qty": {"type": "integer"}}}
LINE = '{"item": "awl", "qty": 1}'
FENCED_LINE = f"```json\n{LINE}\n```"


@settings(max_examples=50, derandomize=True)
@given(
    st.text("qxz", min_size=3, max_size=8) | st.text("жщю", min_size=2) | st.text("뷁쀍뛟", min_size=1),
    st.sampled_from(["{line} The qty is {word}.", "Here is a {word} order:\n{line}", "I {word} it.\n{line}"]),
    st.sampled_from([LINE, FENCED_LINE]),
)
def test_word_outside_the_lexicon_is_an_error(word, template, line):
    assert Parser(SCHEMA).read(template.format(line=line, word=word)).error.kind == "ambiguous"


@pytest.mark.parametrize("quantity", range(4))
def test_restated_number_must_equal_the_field(quantity):
    result = Parser(SCHEMA).read(f"{FENCED_LINE}\nThe qty is {quantity}.")
    assert (result.error and result.error.kind) == (None if quantity == 1 else "ambiguous")


@pytest.mark.parametrize(
    "template", ["Sure! Here is the JSON:\n%s\nLet me know if you need anything else.", "결과입니다.\n%s"]
)
def test_presentational_prose_uses_the_fast_path(template):
    pipeline = get_parse_pipeline(SCHEMA)
    context = pipeline.create_validation_context()
    validated, repairs = pipeline.fast_path.try_parse_reply(template % FENCED_LINE, "complete", context, None)
    assert validated.value == {"item": "awl", "qty": 1}
    assert [repair.kind for repair in repairs] == ["fence", "prose"]


@pytest.mark.parametrize("template", ["%s\nIt is paid.", "```json\n%s\n```\nIt is paid."])
def test_ordinary_word_that_is_another_enum_member_is_an_error(template):
    parser = Parser({"type": "object", "properties": {"state": {"enum": ["paid", "overdue"]}}})
    assert parser.read(template % '{"state": "overdue"}').error.kind == "ambiguous"
    assert parser.parse(template % '{"state": "paid"}') == {"state": "paid"}


@pytest.mark.parametrize(
    ("schema", "reply"),
    [
        (SCHEMA, '{"item": "awl" /* "qty": 9 */}'),
        (SCHEMA, f"The values in kg are: {LINE}"),
        (list[float], "The values in percent are [1.5, 2.0]"),
        ({"type": "array", "description": "Weights in grams"}, "The values in kg are [1.5, 2.0]"),
        (list[int], "The years are:\n[1999, 2004]\n\n[1] Probably wrong"),
        (SCHEMA, f"{LINE}\nI skipped the qty step."),
    ],
)
def test_member_unit_or_footnote_that_bears_on_the_value_is_an_error(schema, reply):
    assert Parser(schema).read(reply).error.kind == "ambiguous"


def test_list_that_prose_calls_partial_can_be_continued():
    draft = get_parse_pipeline(list[str]).read_draft('Here are the first 2 of 50:\n["awl", "peg"]')
    assert (draft.error.kind, draft.open_list, draft.data) == ("truncated", (), ["awl", "peg"])


def test_comment_in_embedded_json_is_checked():
    assert parse_json_value('{"qty": 1 /* from the receipt */}') == {"qty": 1}
    with pytest.raises(ReplyError, match="ambiguous"):
        parse_json_value('{"qty": 1 /* a guess */}')
