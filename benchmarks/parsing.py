"""CPU time to parse and validate a reply: clean, malformed, streamed, small or pathological."""

import gc
import time
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

import truecast
from benchmarks.measurement import Table, measure_cpu_seconds
from benchmarks.peers import PARSERS
from tests.support.damage import DAMAGE, render_bare_key, render_json, render_malformed
from tests.support.malformed_replies import generate_malformed_replies


class Line(BaseModel):
    sku: str
    name: str
    quantity: int
    unit_price: float
    in_stock: bool
    note: str | None
    tags: list[str]


class Order(BaseModel):
    order_id: str
    lines: list[Line]


def build_order(size: int) -> dict[str, Any]:
    """Return about `size` bytes of JSON in English and Korean. Every tenth note contains a quotation."""
    notes = ['Marked "fragile" by the sender', None, "문 앞에 놓아 주세요", *["Leave it with the porter"] * 7]
    lines = [
        {
            "sku": f"SKU-{index:05}",
            "name": ("Brass hinge", "무선 마우스", "Linen apron, blue")[index % 3],
            "quantity": index % 17 + 1,
            "unit_price": index * 37 % 10_000 / 4,
            "in_stock": index % 4 > 0,
            "note": notes[index % 10],
            "tags": ["home", "sale"][: index % 3],
        }
        for index in range(size // 155)
    ]
    return {"order_id": "A-1042", "lines": lines}


SIZES = {"5 KB": 5_000, "100 KB": 100_000}
CLEAN: dict[str, Callable[[Any], str]] = {
    "clean": render_json,
    "fenced": lambda value: f"```json\n{render_json(value)}\n```",
}
MALFORMED: dict[str, Callable[[Any], str]] = {
    "one trailing comma": lambda value: render_json(value)[:-2] + ",]}",
    "Python style": DAMAGE["python"],
    "bare keys, comments": lambda value: render_malformed(value, key=render_bare_key).replace(
        ", tags:", ", // checked\n tags:"
    ),
    "inner quotes": lambda value: render_json(value).replace('\\"', '"'),
}


def measure_parsers(
    names: list[str], text: str, value: dict[str, Any], **calls: Callable[[], object]
) -> dict[str, float]:
    """Time each parser that returns `value` for `text`, and the other `calls` in the same rounds."""
    for name in names:
        call = partial(PARSERS[name](Order), text)
        try:
            if call().model_dump() == value:
                calls[name] = call
        except Exception:  # Each peer raises its own exception types.
            continue
    return measure_cpu_seconds(calls)


def to_milliseconds(names: list[str], seconds: dict[str, float]) -> list[object]:
    return [seconds[name] * 1000 if name in seconds else "fails" for name in names]


def measure_clean_replies() -> Table:
    names, rows = ["truecast", "instructor", "pydantic-ai", "LangChain", "BAML", "json_repair"], []
    for label, size in SIZES.items():
        value = build_order(size)
        for kind, render in CLEAN.items():
            baseline = partial(Order.model_validate_json, render_json(value))
            seconds = measure_parsers(names, render(value), value, base=baseline)
            times = to_milliseconds(["base", *names], seconds)
            rows.append([f"{kind}, {label}", *times, seconds["truecast"] / seconds["base"]])
    method = "CPU milliseconds to parse and validate an order. Pydantic gets the JSON without its fence."
    return Table("Clean replies", method, ["Reply", "Pydantic", *names, "truecast ÷ Pydantic"], rows)


def measure_malformed_replies() -> Table:
    names = ["truecast", "jsonmend", "json_repair", "BAML", "fast-json-repair", "repairjson"]
    rows, ratios = [], []
    for label, size in SIZES.items():
        value = build_order(size)
        for kind, render in MALFORMED.items():
            text = render(value)
            seconds = measure_parsers(names, text, value, read=partial(truecast.Parser(Order).read, text))
            ratios.append(seconds["jsonmend"] / seconds["truecast"])
            rows.append([f"{kind}, {label}", *to_milliseconds(["read", *names], seconds), ratios[-1]])
    rows.append(["geometric mean", "", *[""] * len(names), geometric_mean(ratios)])
    method = (
        "CPU milliseconds to repair and validate the same order. The last three peers are written in Rust. "
        "One that fails raised an error or returned another value. `parse` patches trailing commas and plain "
        "quotations in the text. `read`, which records where each repair was made, always builds a tree."
    )
    return Table(
        "Malformed replies", method, ["Reply", "truecast `read`", *names, "jsonmend ÷ truecast"], rows
    )


def measure_streams() -> Table:
    def stream_with_truecast(text: str) -> None:
        stream = truecast.Parser(Order).stream()
        for start in range(0, len(text), 4):
            stream.feed(text[start : start + 4])
            _ = stream.partial
        stream.close()

    def stream_with_pydantic(text: str) -> None:
        validate = TypeAdapter(Order).validate_json
        for end in range(4, len(text) + 4, 4):
            try:
                validate(text[:end], experimental_allow_partial="trailing-strings")
            except ValidationError:
                continue

    texts = {size: render_json(build_order(size)) for size in (10_000, 100_000, 1_000_000)}
    seconds = measure_cpu_seconds(
        {str(size): partial(stream_with_truecast, text) for size, text in texts.items()}, rounds=3
    )
    rows = []
    for size, text in texts.items():
        truecast_seconds, previous_seconds = seconds[str(size)], seconds.get(str(size // 10))
        pydantic_seconds = measure_once(partial(stream_with_pydantic, text)) if size <= 100_000 else None
        comparison = (
            [pydantic_seconds * 1000, pydantic_seconds / truecast_seconds]
            if pydantic_seconds
            else ["not run", ""]
        )
        rows.append(
            [
                f"{size // 1000:,} KB",
                truecast_seconds * 1000,
                truecast_seconds / previous_seconds if previous_seconds else "",
                *comparison,
            ]
        )
    method = (
        "CPU milliseconds for a reply in 4-character chunks, with the partial value read after each. "
        "truecast also validates each list item as it closes, and the whole reply at the end."
    )
    columns = ["Reply", "truecast", "÷ a tenth of the size", "Pydantic's partial mode", "Pydantic ÷ truecast"]
    return Table("Streams", method, columns, rows)


def measure_small_replies() -> Table:
    line, parser = build_order(1000)["lines"][2], truecast.Parser(Line)
    text, schema = render_json(line), Line.model_json_schema()
    seconds = measure_cpu_seconds(
        {
            "`Line.model_validate_json(reply)`": partial(Line.model_validate_json, text),
            "`parser.parse(reply)`": partial(parser.parse, text),
            "`truecast.parse(reply, Line)`": partial(truecast.parse, text, Line),
            "the same, in a fence": partial(truecast.parse, CLEAN["fenced"](line), Line),
            "the same, among prose": partial(truecast.parse, f"Here it is:\n{text}\nAnything else?", Line),
            "the same, in Python style": partial(truecast.parse, repr(line), Line),
            "`truecast.parse(reply, json_schema)`": partial(truecast.parse, text, schema),
        }
    )
    method = f"CPU microseconds for a reply of {len(text)} characters, called in a loop."
    return Table(
        "Small replies", method, ["Call", "µs"], [[name, elapsed * 1e6] for name, elapsed in seconds.items()]
    )


def measure_pathological_input() -> Table:
    parsers = [truecast.Parser(schema) for schema in (Order, list[Line], int)]
    seconds = {
        pattern: max(measure_once(partial(parser.read, text)) for parser in parsers)
        for pattern, text in generate_malformed_replies(1_000_000).items()
    }
    slowest = sorted(seconds, key=seconds.__getitem__, reverse=True)[:3]
    method = f"CPU seconds to reject 1 MB: the slowest of {len(seconds)} patterns, under three schemas."
    return Table(
        "Pathological input",
        method,
        ["Text", "Seconds"],
        [[f"`` {text!r} ``", seconds[text]] for text in slowest],
    )


def measure_once(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def run_benchmark() -> list[Table]:
    for build in PARSERS.values():
        build(Order)
    gc.freeze()  # Otherwise the call that triggers a collection is charged for scanning the peers' modules.
    return [
        measure_clean_replies(),
        measure_malformed_replies(),
        measure_streams(),
        measure_small_replies(),
        measure_pathological_input(),
    ]
