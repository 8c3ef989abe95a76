"""Properties that hold for every reply."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.damage import DAMAGE, render_json
from tests.support.replies import get_outcome, parse_in_chunks
from truecast import Parser
from truecast.parsing.pipeline import get_parse_pipeline

UNTYPED_PARSER = Parser({})
FRAGMENTS = [
    *"{}[]():,\"'`\\\n\t #/*-.…“”，｛｝019ax가",
    *(
        "```",
        "```json\n",
        "//",
        "/*",
        "*/",
        "...",
        "<think>",
        "</think>",
        '"a": ',
        '{"a": ',
        '\\"',
        "{{",
        "}}",
    ),
    *("true", "None", "1e999", "\\n", "\\u00", "\\ud83d", "\ud83d", '"""', "C:\\", "\\frac", "temp", "$"),
]
arbitrary_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join)
words = st.lists(
    st.sampled_from([fragment for fragment in FRAGMENTS if fragment != "\ud83d"]), max_size=5
).map("".join)
leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | words
trees = st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=8)
objects = st.dictionaries(st.sampled_from(["a", "name", "수량"]), trees, min_size=1)
damages = st.sampled_from(sorted(DAMAGE)).map(DAMAGE.get)
parsers = st.sampled_from([{}, list[int], list[dict[str, str]], dict[str, float], str, int | None]).map(
    Parser
)


@given(objects, damages)
def test_damaged_reply_parses_to_the_original_value(value, damage):
    assert UNTYPED_PARSER.parse(damage(value)) == value


@settings(max_examples=60)
@given(objects, damages)
def test_no_prefix_that_ends_inside_the_value_is_accepted(value, damage):
    text = damage(value)
    start = text.index("\n") if text.startswith(("I filled", "<think>")) else 0
    start = next(offset for offset in range(start, len(text)) if text[offset] in "{｛")
    for end in range(start + 1, max(text.rfind("}"), text.rfind("｝") * (text[start] == "｛")) + 1):
        assert not UNTYPED_PARSER.read(text[:end]).ok, text[:end]


@given(objects, damages, st.integers(1, 9))
def test_stream_previews_the_value_for_any_chunk_size(value, damage, size):
    text, stream = damage(value), UNTYPED_PARSER.stream()
    for start in range(0, len(text), size):
        stream.feed(text[start : start + size])
    assert stream.close() == value
    assert stream.partial == value


@given(
    objects,
    st.sampled_from([render_json, json.dumps, DAMAGE["fence"], DAMAGE["trailing commas"]]),
    words,
    words,
)
def test_the_fast_path_and_the_scanner_agree(value, render, before, after):
    for schema in ({}, dict[str, int | str | None], dict[str, list[float]]):
        assert_paths_agree(schema, render(value))
        assert_paths_agree(schema, before + render(value) + after)


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(
            [' "b" c', ' "b"', '5" ', ":", '"', " ", ",", ".", "a", "가", '", "k": "', '", "', "\\", ",]"]
        )
    )
)
def test_fast_path_and_scanner_agree_on_inner_quotes(fragments):
    assert_paths_agree({}, '{"a": "a' + "".join(fragments) + '"}')
    assert_paths_agree({}, '["a' + "".join(fragments) + '"]')


def assert_paths_agree(schema, text):
    parse_pipeline = get_parse_pipeline(schema)
    scanner_result = parse_pipeline.validate_and_verify(
        parse_pipeline.read_draft(text), parse_pipeline.create_validation_context()
    )
    assert get_outcome(lambda: Parser(schema).parse(text)) == get_outcome(scanner_result.unwrap)
    assert Parser(schema).read(text).repairs == scanner_result.repairs


@settings(max_examples=500)
@given(parsers, arbitrary_texts, st.integers(1, 9))
def test_any_text_has_the_same_outcome_complete_or_chunked(parser, text, size):
    assert get_outcome(lambda: parse_in_chunks(parser, text, size)) == get_outcome(parser.read(text).unwrap)
