import sys

import pytest

from tests.support.malformed_replies import generate_malformed_replies
from truecast import Limits, Parser, SchemaError

SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}


def count_function_calls(function):
    """Count the Python calls that `function` makes: a cost measure that machine load cannot change."""
    count = 0

    def record_event(frame, event, arg):
        nonlocal count
        count += event == "call"

    sys.setprofile(record_event)
    try:
        function()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "text", generate_malformed_replies(40_000).values(), ids=generate_malformed_replies(1)
)
def test_malformed_reply_is_rejected_with_a_short_message(text):
    error = Parser(SCHEMA).read(text).error
    assert error.kind in ("no_value", "truncated", "invalid", "too_large")
    assert len(str(error)) < 300


@pytest.mark.parametrize("sample", ["{{{", "[[[", "[1][1][1]", "“““", "/*/*/*", "```", '{"a": """"'])
def test_malformed_megabyte_takes_bounded_function_calls(sample):
    text = generate_malformed_replies(1_000_000)[sample]
    assert count_function_calls(lambda: Parser(SCHEMA).read(text)) < 300_000


@pytest.mark.parametrize("damage", ["{}", "Here: {}", "```json\n{}\n```", "{},"])
@pytest.mark.parametrize("depth", [5, 200])
def test_depth_limit_is_exact(depth, damage):
    parser = Parser({}, limits=Limits(depth=depth))
    assert parser.read(damage.format("[" * depth + "1" + "]" * depth)).ok
    assert parser.read(damage.format("[" * (depth + 1) + "1" + "]" * (depth + 1))).error.kind == "too_large"


def test_depth_limit_above_recursion_limit_gives_too_large():
    assert Parser({}, limits=Limits(depth=10**6)).read("[" * 5000 + "]" * 5000).error.kind == "too_large"


def test_size_limit_applies_to_replies_and_streams():
    parser = Parser(list[int], limits=Limits(size=9))
    assert parser.parse("[1, 2, 3]") == [1, 2, 3]
    assert parser.read("[1, 2, 30]").error.kind == "too_large"
    stream = parser.stream()
    for char in "[" + "1, " * 1000:
        stream.feed(char)
    assert len(stream.partial) < 5
    with pytest.raises(Exception, match="too_large"):
        stream.close()


def test_limits_must_be_positive():
    with pytest.raises(SchemaError):
        Limits(size=0)


@pytest.mark.parametrize("row", ["{“qty”: 1}", '{"qty": /* each */ 1,}', "{item: brass hinge}"])
def test_a_damaged_reply_is_not_copied_for_each_member(row):
    copied_length = 0

    class Text(str):
        def __getitem__(self, key):
            nonlocal copied_length
            substring = super().__getitem__(key)
            copied_length += len(substring)
            return substring

    text = Text(f"[{', '.join([row] * 3000)}]")
    assert len(Parser({}).parse(text)) == 3000
    assert 0 < copied_length < 20 * len(text)
