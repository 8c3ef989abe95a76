"""Accuracy of the embedded model on texts that no prompt was tuned on. About fifteen CPU-minutes."""

from collections import Counter
from math import ceil

from benchmarks.data import values_match
from benchmarks.data.lists import LISTS
from benchmarks.data.orders import NO_ORDERS, ORDERS, OUT_OF_BOUNDS, SCHEMA
from benchmarks.measurement import Table
from truecast import Extractor
from truecast.core.results import to_json_data

# The column order of a typical table, which differs from the word order of the texts.
PRODUCT_FIRST = ["customer", "product", "color", "quantity", "unit_price", "city", "shipping"]


def _classify_result(result, expected, expected_errors=()):
    if result.ok:
        return "correct" if values_match(to_json_data(result.value), expected) else "wrong value"
    return "correct" if result.error.kind in expected_errors else "error"


def _evaluate_orders(schema):
    extractor = Extractor(schema)
    return [_classify_result(extractor.run(text), expected) for text, expected in ORDERS]


def _evaluate_rejections(texts, *expected_errors):
    extractor = Extractor(SCHEMA)
    return [_classify_result(extractor.run(text), None, expected_errors) for text in texts]


def _evaluate_list(schema, text, expected):
    """Return the outcomes without `max_tokens`, and with a third of the output tokens needed."""
    unlimited = Extractor(schema).run(text)
    result = Extractor(schema, max_tokens=ceil(unlimited.usage.output_tokens / 3)).run(text)
    assert result.attempts[0].stop == "cut"
    return _classify_result(unlimited, expected), _classify_result(result, expected)


def run_benchmark():
    reordered = SCHEMA | {"properties": {name: SCHEMA["properties"][name] for name in PRODUCT_FIRST}}
    complete, truncated = zip(*(_evaluate_list(*case) for case in LISTS), strict=True)
    outcomes = {
        "orders: all 7 fields": _evaluate_orders(SCHEMA),
        "the same, with `product` before `color` in the schema": _evaluate_orders(reordered),
        "texts with no order: `no_value` or `invalid`": _evaluate_rejections(
            NO_ORDERS, "no_value", "invalid"
        ),
        "orders that violate a bound: `invalid`": _evaluate_rejections(OUT_OF_BOUNDS, "invalid"),
        "30-item lists: complete and in order": complete,
        "the same, with `max_tokens` at a third of their tokens": truncated,
    }
    kinds = "correct", "wrong value", "error"
    return [
        Table(
            "The embedded model",
            "Granite 3.3 2B at 4 bits, with default options, on invented, model-labelled texts."
            " The orders use examples/order.json. Its field order and the prompts were tuned on other texts."
            " Letter case and a plural `s` are ignored.",
            ["texts, and what counts as correct", "total", *kinds],
            [
                [name, len(results), *map(Counter(results).__getitem__, kinds)]
                for name, results in outcomes.items()
            ],
        )
    ]
