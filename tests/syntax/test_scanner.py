"""Scanning without a schema: numbers, escapes and markers."""

import json
from json.decoder import scanstring

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from truecast.core.json_value import dump_json
from truecast.syntax import parse_json_value
from truecast.syntax.escapes import may_lose_backslash, unescape_string
from truecast.syntax.markers import find_marker


@given(
    st.lists(
        st.from_regex(r"-?(0|[1-9][0-9]{0,17})(\.0{0,5}[0-9]{1,17})?(e[0-9])?", fullmatch=True), max_size=4
    )
)
def test_number_serializes_to_its_original_text(numbers):
    text = f"[{','.join(numbers)}]"
    assume("-0" not in numbers)
    assert dump_json(parse_json_value(text)) == text


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*"\n\t\r\b\f\\ $.(", "C:", "F:", "rac", "e", "emp", "o", "ew", ".txt", "x"]))
)
def test_may_lose_backslash_detects_every_literal_backslash(fragments):
    literal = json.dumps("".join(fragments))
    assert may_lose_backslash(literal) or unescape_string(literal[1:-1]) == (json.loads(literal), False)


def test_undocumented_scanstring_keeps_its_contract():
    """`escapes` calls it directly, because `JSONDecoder.raw_decode` adds overhead to every escaped string."""
    assert scanstring('a\\n\t\\u00e9" rest', 0, False) == ("a\n\té", 11)
    with pytest.raises(ValueError, match="escape"):
        scanstring('\\q"', 0, False)


@pytest.mark.parametrize(
    ("text", "open_tag", "expected"),
    [
        ("no brackets", None, None),
        ("so: [1]", None, ("opener", 4, 5)),
        ("a {slot} [", None, ("placeholder", 2, 8)),
        ("<think>[1]</think>[2]", None, ("reasoning", 0, 18)),
        ("<think>[1]</reasoning>", None, ("reasoning_start", 0, 7)),
        ("no</think>[2]", None, ("reasoning_end", 2, 10)),
        ("[1]</think>[2]", "<think>", ("reasoning", 0, 11)),
        ("[1]", "<think>", ("reasoning_start", 0, 0)),
    ],
)
def test_find_marker_skips_brackets_inside_reasoning(text, open_tag, expected):
    assert find_marker(text, 0, open_tag) == expected
