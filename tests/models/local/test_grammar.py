"""The grammar, compiled by llguidance with a byte-level tokenizer."""

from typing import Any, Literal

import pytest
from pydantic import BaseModel, Field

from tests.models.local.recording import build_answer
from truecast import Guards
from truecast.models.local.grammar import build_grammar

llguidance = pytest.importorskip("llguidance")


class Line(BaseModel):
    name: str = Field(pattern="^a$")
    count: int = Field(ge=50)
    tags: list[Literal["새", 'b"\\', 1, 12]]


class Tree(BaseModel):
    value: float
    children: list[Tree]


def is_accepted(schema, text, **options):
    tokenizer = llguidance.LLTokenizer("byte")
    matcher = llguidance.LLMatcher(
        tokenizer, build_grammar(build_answer(schema, **options).root), log_level=0
    )
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(tokenizer.tokenize_str(text)) and matcher.is_accepting()


@pytest.mark.parametrize(
    ("schema", "text"),
    [
        (Line, r'{"name": "한\n\"", "count": 31, "tags": ["새", "b\"\\", 12, 1]}'),
        (Line, '{"name": null, "count": null, "tags": []}'),
        (Tree, '{"value": {"value": -1.5e3, "children": [{"value": 0, "children": []}]}}'),
        (list[int], '{"value": [1, 2]}'),
        (bool, '{"value": null}'),
        (tuple[int, str], '{"0": 1, "1": "a"}'),
        (dict[str, int] | Line, '{"value": {"nam": 1, "name": 2}}'),
        (dict[str, int] | Line, '{"value": {"name": "a", "count": 1, "tags": []}}'),
    ],
)
def test_shape_is_accepted_whatever_its_values(schema, text):
    assert is_accepted(schema, text)


@pytest.mark.parametrize(
    "text",
    [
        '{"name":"a","count":1,"tags":[]}',
        '{"count": 1, "name": "a", "tags": []}',
        '{"name": "a", "tags": []}',
        '{"name": "a", "count": 1, "tags": null}',
        '{"name": "a", "count": 1.5, "tags": []}',
        '{"name": "a", "count": 1, "tags": ["c"]}',
    ],
)
def test_other_shape_is_rejected(text):
    assert not is_accepted(Line, text)


def test_untyped_values_fall_back_to_json_grammar():
    assert "%json" in build_grammar(build_answer(dict[str, Any]).root)
    assert is_accepted(dict[str, Any], '{"value": {"a": [1, {"b": [null, "c"], "d": 2}], "e": {"f": 3}}}')
    assert not is_accepted(dict[str, Any], '{"value": {"a": [{b}]}}')


def test_count_guard_is_written():
    assert is_accepted(list[int], '{"value_count": 1, "value": [7]}', guards=Guards(counts=True))
