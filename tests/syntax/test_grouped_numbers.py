"""A comma between digits is ambiguous only if the spacing of the other commas makes it so."""

import json

import pytest

from truecast import Parser

AMOUNTS = {"type": "array", "items": {"type": "number"}}


@pytest.mark.parametrize(
    "text",
    ["[1,200, 3,400]", "[950, 1,200]", "[1,200,000.50, 75]", "[\n  1,200,\n  3,400\n]", "[-1,200, 5,]"],
)
@pytest.mark.parametrize("template", ['{"amounts": %s}', "```json\n{'amounts': %s}\n```"])
def test_list_with_two_readings_is_ambiguous(text, template):
    parser = Parser({"type": "object", "properties": {"amounts": AMOUNTS}})
    assert parser.read(template % text).error.kind == "ambiguous"
    assert Parser(AMOUNTS).read(text).error.kind == "ambiguous"


@pytest.mark.parametrize(
    "text",
    [
        "[1,200,3,400]",
        "[1, 200, 3, 400]",
        "[1,2, 3,4]",
        "[1,20, 3,400]",
        "[1000,200, 3]",
        "[[1,200], [3,400]]",
        '["[1,200, 3,400]"]',
    ],
)
def test_list_with_one_reading_is_unchanged(text):
    result = Parser({"type": "array"}).read(text)
    assert (result.value, result.repairs) == (json.loads(text), ())
