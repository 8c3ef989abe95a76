"""Continuing truncated lists, and increasing `max_tokens` if no list is open."""

import json
from decimal import Decimal
from functools import partial

import pytest
from pydantic import BaseModel

from tests.support.drivers import make_truncated_reply
from tests.support.invoices import Invoice, Line, Order, format_invoice, make_invoice, truncate_after_lines
from truecast import Budget, Extractor, Guards, Item, Restart
from truecast.core.messages import Profile
from truecast.testing import ScriptedModel

EXPECTED = make_invoice(9)
LINES = EXPECTED["lines"]
FIRST_REPLY = make_truncated_reply(truncate_after_lines(EXPECTED, "part 3"))


# On one line, the invoice has no records that an answer about other values would leave uncovered.
SOURCE = f"""{format_invoice(EXPECTED).replace("\n", "; ")}
Seoul, fragile, x, y
0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 30, 10.50"""


@pytest.fixture
def run_extraction(run_extraction):
    return partial(run_extraction, source=SOURCE)


def make_remainder(start):
    return {"lines": LINES[start:], "total": EXPECTED["total"]}


def test_truncated_list_is_continued_in_rounds(run_extraction):
    model = ScriptedModel(
        FIRST_REPLY,
        make_truncated_reply(truncate_after_lines(make_remainder(2), "part 6")),
        make_remainder(5),
    )
    result = run_extraction(Invoice, model, max_tokens=50)
    assert result.value == Invoice(**EXPECTED)
    assert [attempt.purpose for attempt in result.attempts] == ["ask", "continue", "continue"]
    assert [len(request.messages) for request in model.requests] == [1, 1, 1]
    assert "part 5" in model.requests[2].messages[0].text
    assert "continued" in {repair.kind for repair in result.repairs}


@pytest.mark.parametrize("reply_value", [make_remainder(2) | {"city": "Busan"}, make_remainder(1), EXPECTED])
def test_any_unique_overlap_is_joined(run_extraction, reply_value):
    assert run_extraction(Invoice, ScriptedModel(FIRST_REPLY, reply_value)).value == Invoice(**EXPECTED)


@pytest.mark.parametrize("reply_value", [LINES[2:], {"lines": LINES[2:]}])
def test_trailing_fields_are_requested_after_list_only_reply(run_extraction, reply_value):
    class NotedInvoice(BaseModel):
        lines: list[Line]
        note: str | None = None

    model = ScriptedModel(
        make_truncated_reply(truncate_after_lines({"lines": LINES}, "part 3")),
        reply_value,
        {"note": "fragile"},
    )
    assert run_extraction(NotedInvoice, model).value == NotedInvoice(lines=LINES, note="fragile")


@pytest.mark.parametrize("reply_value", [[2, 3], {"a": [2, 3]}])
@pytest.mark.parametrize("trailing_fields", [{"b": [7]}, {"a": [1, 2, 3], "b": [7]}])
def test_trailing_map_entries_are_requested_after_list_only_reply(
    run_extraction, reply_value, trailing_fields
):
    model = ScriptedModel(make_truncated_reply('{"a": [1, 2, '), reply_value, trailing_fields)
    assert run_extraction(dict[str, list[int]], model).value == {"a": [1, 2, 3], "b": [7]}


def test_root_and_nested_lists_are_continued(run_extraction):
    assert run_extraction(list[int], ScriptedModel(make_truncated_reply("[1, 2, 3"), [2, 30, 4])).value == [
        1,
        2,
        30,
        4,
    ]
    model = ScriptedModel(
        make_truncated_reply('{"a": {"x": [1, 2, '),
        make_truncated_reply('{"a": {"x": [2, 3], "y": [7, 8, '),
        {"a": {"y": [8, 9]}},
        {},
    )
    assert run_extraction(dict[str, dict[str, list[int]]], model).value == {
        "a": {"x": [1, 2, 3], "y": [7, 8, 9]}
    }


def test_truncation_after_list_discards_partial_field(run_extraction):
    second = make_truncated_reply(json.dumps(make_remainder(2))[:-3])
    assert run_extraction(Invoice, ScriptedModel(FIRST_REPLY, second, make_remainder(8))).value == Invoice(
        **EXPECTED
    )


@pytest.mark.parametrize(
    "reply_value",
    [
        make_remainder(3),
        make_remainder(4),
        {"lines": []},
        {"lines": LINES[2:3], "total": EXPECTED["total"]},
        {"lines": [LINES[2] | {"amount": 1}, *LINES[3:]]},
        {"lines": [LINES[2], *LINES]},
        make_truncated_reply(truncate_after_lines(make_remainder(2), "part 3")),
        make_truncated_reply(truncate_after_lines(EXPECTED, "part 2")),
        "null",
        "Sorry.",
    ],
)
def test_invalid_overlap_is_truncated_error_with_items(run_extraction, reply_value):
    result = run_extraction(Invoice, ScriptedModel(FIRST_REPLY, reply_value))
    assert (result.error.kind, result.error.items) == ("truncated", LINES[:3])


def test_ambiguous_overlap_is_truncated_error(run_extraction):
    assert (
        run_extraction(list[int], ScriptedModel(make_truncated_reply("[1, 6, 6, "), [6, 6, 2])).error.kind
        == "truncated"
    )
    assert run_extraction(list[int], ScriptedModel(make_truncated_reply("[1, 6, 6, "), [6, 2])).value == [
        1,
        6,
        6,
        2,
    ]


@pytest.mark.parametrize("loop", ['"fern", ', '"fern", "moss", '])
def test_repetition_loop_is_not_continued(run_extraction, loop):
    assert (
        run_extraction(list[str], ScriptedModel(make_truncated_reply('["oak", ' + loop * 20))).error.kind
        == "truncated"
    )


def test_continuation_stops_when_budget_is_exhausted(run_extraction):
    model = ScriptedModel(*(make_truncated_reply(f"[{n}, {n + 1}, ") for n in range(20)))
    result = run_extraction(list[int], model, budget=Budget(calls=4))
    assert (result.error.kind, result.error.items) == ("truncated", [0, 1, 2, 3, 4])


def test_max_tokens_is_increased_once_without_open_list(run_extraction):
    profile = Profile(max_tokens=2000, max_tokens_ceiling=5000)
    model = ScriptedModel(make_truncated_reply('{"city": "Se'), {"city": "Seoul", "qty": 3}, profile=profile)
    assert run_extraction(Order, model).ok
    assert [request.max_tokens for request in model.requests] == [None, 5000]
    result = run_extraction(Order, ScriptedModel(make_truncated_reply('{"city": "Se'), repeat=True))
    assert (result.error.kind, len(result.attempts)) == ("truncated", 2)


@pytest.mark.parametrize(
    ("profile", "options"),
    [(Profile(), {"max_tokens": 50}), (Profile(max_tokens=50, max_tokens_ceiling=50), {})],
)
def test_fixed_max_tokens_is_not_increased(run_extraction, profile, options):
    assert (
        run_extraction(
            Order, ScriptedModel(make_truncated_reply('{"city": "Se'), profile=profile), **options
        ).error.kind
        == "truncated"
    )


@pytest.mark.parametrize(
    ("schema", "first", "second"),
    [
        (Invoice, json.dumps(EXPECTED)[:-3], make_invoice(8)),
        (dict[str, int], '{"a": 1, "b": 2, ', {"c": 3}),
    ],
)
def test_fewer_items_after_increased_max_tokens_is_drift(run_extraction, schema, first, second):
    assert run_extraction(schema, ScriptedModel(make_truncated_reply(first), second)).error.kind == "drift"


def test_ellipsis_is_continued_like_truncation(run_extraction):
    assert run_extraction(list[int], ScriptedModel("[1, 2, ..., 9]", [2, 5, 9])).value == [1, 2, 5, 9]


def test_parsed_tool_arguments_require_end_marker(run_extraction):
    profile = Profile(("tool",), "gemini", shows_schema=True, parses_arguments=True)

    def add_end_marker(value):
        def create_reply(request):
            (name, marker), *_ = reversed(request.schema["properties"].items())
            return {"value": value, name: marker.get("const") or marker["enum"][0]}

        return create_reply

    assert run_extraction(list[int], ScriptedModel(add_end_marker([1, 2]), profile=profile)).value == [1, 2]
    model = ScriptedModel({"value": [1, 2, 3]}, add_end_marker([2, 30, 4]), profile=profile)
    assert run_extraction(list[int], model).value == [1, 2, 30, 4]
    model = ScriptedModel({"value": [1, 2]}, profile=profile)
    assert run_extraction(list[int], model, guards=Guards(end=False)).value == [1, 2]


@pytest.mark.parametrize(("continuation", "value"), [([2, 3, 4], {"xs": [1, 2, 3, 4]}), ([2, 3], None)])
def test_declared_count_applies_to_joined_list(run_extraction, continuation, value):
    schema = {
        "type": "object",
        "properties": {"xs": {"type": "array", "items": {"type": "integer"}}},
        "required": ["xs"],
    }
    extractor = Extractor(schema, ScriptedModel(), guards=Guards(counts=True))
    count = next(iter(extractor.config.request_schema.render(Profile(), "prompt").codec.schema["properties"]))
    model = ScriptedModel(make_truncated_reply(f'{{"{count}": 4, "xs": [1, 2, '), {"xs": continuation})
    assert run_extraction(schema, model, guards=Guards(counts=True)).value == value


def test_stream_continues_across_continuation_and_restarts_on_retry():
    def collect_events(*replies):
        events = Extractor(list[int], ScriptedModel(*replies)).stream("1, 2, 3")
        return [
            event.value if isinstance(event, Item) else "restart"
            for event in events
            if isinstance(event, Item | Restart)
        ]

    assert collect_events(make_truncated_reply("[1, 2, "), [2, 3]) == [1, 2, 3]
    assert collect_events('[1, "x"]', [1, 2]) == [1, "restart", 1, 2]


def make_resuming_model(text, step):
    """Return a model that resumes its truncated reply, `step` characters of `text` per request."""

    def create_reply(request):
        written = text[: len(request.start) + step]
        return written if written == text else make_truncated_reply(written)

    return ScriptedModel(create_reply, repeat=True, profile=Profile(resumes=True))


@pytest.mark.parametrize("step", [100, 137, len(json.dumps(EXPECTED)) - 3])
def test_resuming_model_extends_truncated_reply(run_extraction, step):
    result = run_extraction(Invoice, make_resuming_model(json.dumps(EXPECTED), step), max_tokens=50)
    assert result.value == Invoice(**EXPECTED)
    assert [repair.kind for repair in result.repairs] == ["continued"]


@pytest.mark.parametrize(
    ("items", "calls"),
    [(["oak", *["fern"] * 99], 1), (["oak", "x" * 999], 2), (list(map(str, range(99))), 4)],
)
def test_resumption_stops_on_loop_no_progress_or_exhausted_budget(run_extraction, items, calls):
    result = run_extraction(list[str], make_resuming_model(json.dumps(items), 70), budget=Budget(calls=4))
    assert (result.error.kind, len(result.attempts)) == ("truncated", calls)
    assert result.error.items == items[: len(result.error.items)] != []


class TwoLists(BaseModel):
    a: list[int]
    b: list[str] = []


class Price(BaseModel):
    amount: Decimal
    note: str | None = None


@pytest.mark.parametrize("amount_json", ["10.50", '"10.50"', "10.5", '10.50, "note": null'])
def test_overlap_matches_equivalent_representations(run_extraction, amount_json):
    model = ScriptedModel(
        make_truncated_reply('[{"amount": 10.50}, {"am'), f'[{{"amount": {amount_json}}}, {{"amount": 3}}]'
    )
    assert [str(price.amount) for price in run_extraction(list[Price], model).value] == ["10.50", "3"]


@pytest.mark.parametrize(
    ("truncated_text", "continuation", "value"),
    [
        ("[1, 2, 3, ", [3, 1, 4], [1, 2, 3, 1, 4]),
        ("[1, 2, 3, ", [3, 1], [1, 2, 3, 1]),
        ("[1, 2, 3, ", make_truncated_reply("[3, 1, "), None),
        ("[1, 1, 2, ", [2, 1, 1, 2, 3], None),
        ("[1, 2, ", [2, 3, 1, 2, 4], [1, 2, 3, 1, 2, 4]),
        ("[1, 2, ", [1, 2, 1, 2, 3], [1, 2, 1, 2, 3]),
        ("[1, 2, 3, ", [3, 2, 3, 4], None),
        ("[1, 2, 3, ", [3, 4, 5, 1, 2], None),
        ("[1, 2, 3, ", [3, 4, 1, 2, 3, 5], None),
    ],
)
def test_duplicate_item_is_accepted_but_list_restart_is_rejected(
    run_extraction, truncated_text, continuation, value
):
    assert (
        run_extraction(list[int], ScriptedModel(make_truncated_reply(truncated_text), continuation)).value
        == value
    )


def test_list_truncated_at_end_of_item_may_close_without_new_items(run_extraction):
    text = truncate_after_lines(EXPECTED, '], "total"')
    assert run_extraction(
        Invoice, ScriptedModel(make_truncated_reply(text), make_remainder(8))
    ).value == Invoice(**EXPECTED)
    assert (
        run_extraction(Invoice, ScriptedModel(make_truncated_reply(text + ","), make_remainder(8))).error.kind
        == "truncated"
    )


@pytest.mark.parametrize(
    ("replies", "value"),
    [
        (
            [make_truncated_reply('{"a": [2, 3], "b": ["x'), {"a": [3], "b": ["x", "y"]}],
            TwoLists(a=[1, 2, 3], b=["x", "y"]),
        ),
        (
            [[2, 3], make_truncated_reply('{"b": ["x", "'), {"b": ["x", "y"]}],
            TwoLists(a=[1, 2, 3], b=["x", "y"]),
        ),
        ([make_truncated_reply("[2, 3, 4"), [3]], None),
    ],
)
def test_truncation_in_later_round_is_continued_or_rejected(run_extraction, replies, value):
    assert (
        run_extraction(TwoLists, ScriptedModel(make_truncated_reply('{"a": [1, 2, '), *replies)).value
        == value
    )


@pytest.mark.parametrize(
    "marker", ['3", "date"', '"date": "2026-03-04', '"amount": 1003', '3}, {"item": "part 4']
)
def test_partly_written_item_must_be_completed(run_extraction, marker):
    text = truncate_after_lines(EXPECTED, marker) + ("3" if marker.startswith('3"') else "")
    model = ScriptedModel(make_truncated_reply(text), make_remainder(2))
    assert run_extraction(Invoice, model).value == Invoice(**EXPECTED)
    assert "part 3" in model.requests[1].messages[0].text.replace(SOURCE, "")
    model = ScriptedModel(make_truncated_reply(text), make_remainder(2) | {"lines": [LINES[2], *LINES[4:]]})
    result = run_extraction(Invoice, model)
    assert (result.error.kind, result.error.items) == ("truncated", LINES[:3])


@pytest.mark.parametrize(
    ("schema", "text", "second"),
    [
        (list[int], "[1, 2, 3", [2, 4]),
        (list[str], '["x", "frag', ["x", "y"]),
        (list[Line], '[{"item": "part 0", "da', LINES[1:]),
    ],
)
def test_retry_that_omits_partly_written_item_is_truncated_error(run_extraction, schema, text, second):
    assert run_extraction(schema, ScriptedModel(make_truncated_reply(text), second)).error.kind == "truncated"


class NotedAmounts(BaseModel):
    note: str | None = None
    amounts: list[int]


@pytest.mark.parametrize(
    "replies",
    [
        [{"amounts": [2, 3, 4]}, {"note": "fragile"}],
        [make_truncated_reply('{"note": "fragile", "amounts": [2, 3, '), {"amounts": [3, 4]}],
    ],
)
def test_field_declared_before_truncated_list_is_kept(run_extraction, replies):
    model = ScriptedModel(make_truncated_reply('{"amounts": [1, 2, '), *replies)
    assert run_extraction(NotedAmounts, model).value == NotedAmounts(note="fragile", amounts=[1, 2, 3, 4])
