"""The embedded model compared with plain llama.cpp `json_schema` decoding. About twenty CPU-minutes."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.data import values_match
from benchmarks.data.orders import ORDERS, SCHEMA, TUNING_ORDERS
from benchmarks.measurement import Table
from truecast import Extractor
from truecast.core.messages import Usage
from truecast.models import Local
from truecast.schema.rendering import render_schema

MODEL = Local(threads=1)
ORDERS_PER_ROUND = 4
TASK = "Extract from the user's message, as JSON of this type:\n"


def _extract_with_llama_cpp(schema_text, text):
    """Call the Chat Completions route of the same engine directly."""
    body = {
        "messages": [{"role": "system", "content": TASK + schema_text}, {"role": "user", "content": text}],
        "response_format": {"type": "json_schema", "json_schema": {"schema": SCHEMA}},
        "cache_prompt": True,
        "temperature": 0,
        "max_tokens": 200,
    }
    response = MODEL.engine.fetch_json("/v1/chat/completions", body)
    (choice,), usage = response["choices"], response["usage"]
    value = json.loads(choice["message"]["content"]) if choice["finish_reason"] == "stop" else None
    return value, Usage(usage["prompt_tokens"], usage["completion_tokens"], response["timings"]["cache_n"])


def _extract_with_truecast(extractor, text):
    result = extractor.run(text)
    return result.value, result.usage


def _measure_round(extract, concurrency, orders):
    """Return the correct count, uncached input tokens, output tokens and CPU seconds for `orders`."""
    with ThreadPoolExecutor(concurrency) as pool:
        list(pool.map(extract, [text for text, _ in TUNING_ORDERS[:concurrency]]))  # Fills each slot's cache.
        start = time.process_time()
        values, usages = zip(*pool.map(extract, [text for text, _ in orders]), strict=True)
        seconds = time.process_time() - start
    usage = sum(usages, Usage())
    correct_count = sum(map(values_match, values, [expected for _, expected in orders], strict=True))
    return correct_count, usage.input_tokens - usage.cached_tokens, usage.output_tokens, seconds


def run_benchmark():
    with_llama_cpp, with_truecast = (
        partial(_extract_with_llama_cpp, json.dumps(SCHEMA)),
        partial(_extract_with_truecast, Extractor(SCHEMA, MODEL)),
    )
    variants = [
        ("llama.cpp, JSON Schema in the prompt", with_llama_cpp, 1),
        ("truecast", with_truecast, 1),
        (
            "llama.cpp, truecast's compact schema in the prompt",
            partial(_extract_with_llama_cpp, render_schema(SCHEMA)),
            1,
        ),
        ("llama.cpp, JSON Schema in the prompt", with_llama_cpp, 4),
        ("truecast", with_truecast, 4),
    ]
    # The variants are interleaved, since CPU speed drifts by more than they differ.
    rounds = [
        [
            _measure_round(extract, concurrency, ORDERS[start : start + ORDERS_PER_ROUND])
            for _, extract, concurrency in variants
        ]
        for start in range(0, len(ORDERS), ORDERS_PER_ROUND)
    ]
    rows = []
    for (name, _, concurrency), *measurements in zip(variants, *rounds, strict=True):
        correct_count, *totals = map(sum, zip(*measurements, strict=True))
        rows.append([name, concurrency, correct_count, *(total / len(ORDERS) for total in totals)])
    return [
        Table(
            "Embedded decoding",
            f"Per order, over {len(ORDERS)} orders of 7 fields, on one engine with Granite 3.3 2B at 4"
            " bits and one thread. llama.cpp decodes under `json_schema`. Instructions are cached, and the"
            f" variants alternate every {ORDERS_PER_ROUND} orders. truecast's figures include all its calls,"
            " parsing and verification.",
            ["variant", "concurrency", "correct", "input tokens", "output tokens", "CPU seconds", "speed-up"],
            [[*row, rows[0][-1] / row[-1]] for row in rows],
        )
    ]
