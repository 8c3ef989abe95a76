from copy import deepcopy

import pytest
from pydantic import BaseModel

from truecast import Parser, ReplyError


class Line(BaseModel):
    item: str
    qty: int


class Order(BaseModel):
    order_id: str
    lines: list[Line]


AWL, PEG = '{"item": "awl", "qty": 1}', '{"item": "peg", "qty": 20}'
LINES = [Line(item="awl", qty=1), Line(item="peg", qty=20)]


def collect_items(schema, reply, size=1, **options):
    stream = Parser(schema, **options).stream()
    return [
        item for offset in range(0, len(reply), size) for item in stream.feed(reply[offset : offset + size])
    ]


def collect_partials(schema, reply):
    """Feed `reply` one character at a time, and return each distinct partial value."""
    stream, partials = Parser(schema).stream(), [None]
    for char in reply:
        stream.feed(char)
        if stream.partial != partials[-1]:
            partials.append(deepcopy(stream.partial))
    return partials[1:]


def test_partial_includes_open_strings_but_not_open_numbers():
    assert collect_partials(Line, '{"item": "a\\n가", "qty": 1250}') == [
        {},
        *({"item": text} for text in ("", "a", "a\n", "a\n가")),
        {"item": "a\n가", "qty": 1250},
    ]


def test_partial_excludes_incomplete_escapes():
    previewed = [
        partial.get("item") for partial in collect_partials(Line, '{"item": "a\\ud83d\\ude00", "qty": 1}')
    ]
    assert set(previewed) == {None, "", "a", "a😀"}


@pytest.mark.parametrize("size", [1, 5, 1000])
@pytest.mark.parametrize(
    ("schema", "reply", "path"),
    [
        (Order, f'{{"order_id": "1", "lines": [{AWL}, {PEG}]}}', ("lines",)),
        (Order, f'Here:\n```json\n{{"order_id": "1", "Lines": [{AWL} {PEG},]}}\n```', ("lines",)),
        (Order, f'{{"order": {{"order_id": "1", "lines": [{AWL}, {PEG}]}}}}', ("lines",)),
        (list[Line], "[{'item': 'awl', 'qty': '1'}, {Item: peg, qty: 20}]", ()),
        (list[Line], f"{AWL}\n{PEG}\n", ()),
        (list[Line], f"<think>[{PEG}]</think>[{AWL}, {PEG}]", ()),
        (list[Line], f"Let me think:\n[{PEG}]\n</think>\n[{AWL}, {PEG}]", ()),
    ],
)
def test_each_item_is_emitted_once_and_typed(schema, reply, path, size):
    emitted = collect_items(schema, reply, size)
    assert [(item.path, item.value) for item in emitted] == [((*path, 0), LINES[0]), ((*path, 1), LINES[1])]


def test_item_is_emitted_as_soon_as_it_closes():
    stream = Parser(list[Line]).stream()
    assert stream.feed(f"[{AWL[:-1]}") == []
    assert [item.value for item in stream.feed("}")] == LINES[:1]


def test_number_is_not_emitted_until_it_ends():
    assert [item.value for item in collect_items(list[int], "[12, 345")] == [12]


def test_an_invalid_item_is_skipped_and_fails_the_reply():
    stream = Parser(list[Line]).stream()
    assert [item.path for item in stream.feed(f'[{{"item": "a", "qty": 2.7}}, {PEG}]')] == [(1,)]
    with pytest.raises(ReplyError, match=r"\[0\].qty"):
        stream.close()


def test_strict_stream_emits_no_repaired_item():
    assert [
        item.path for item in collect_items(list[Line], f"[{AWL}, {{item: 'a', qty: 1}}]", strict=True)
    ] == [(0,)]


def test_close_checks_stop_reason():
    stream = Parser(Line).stream()
    stream.feed(AWL)
    with pytest.raises(ReplyError, match="truncated"):
        stream.close("length")
