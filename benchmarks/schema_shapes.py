"""CPU time for schemas and replies without a dedicated fast path, and for command start-up."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial, reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter, create_model

import truecast
from benchmarks.measurement import Table, measure_cpu_seconds
from benchmarks.parsing import Order, build_order
from benchmarks.peers import PARSERS
from tests.support.damage import render_json
from truecast.fields import Grounded, Money

EXAMPLE = Path(__file__).parents[1] / "examples" / "order.json"


class Node(BaseModel):
    name: str
    children: list[Node]


class Payment(BaseModel):
    paid_on: date
    amount: Decimal
    memo: str


def wrap_in_model(annotation: Any) -> type[BaseModel]:
    return create_model("Root", rows=(annotation, ...))


def build_tree(depth: int, width: int) -> dict[str, Any]:
    return {
        "name": f"n{depth}",
        "children": [build_tree(depth - 1, width) for _ in range(width if depth else 0)],
    }


def generate_cases() -> Iterator[tuple[str, type[BaseModel], Any]]:
    wide = create_model("Wide", **{f"field_{n}": (int | None, None) for n in range(400)})
    yield "400 optional fields", wide, {f"field_{n}": n for n in range(400)}
    yield "a tree of 1,365 nodes", Node, build_tree(5, 4)
    yield "a chain 80 deep", Node, build_tree(40, 1)
    kinds = [create_model(f"K{n}", kind=(Literal[f"k{n}"], ...), size=(int, ...)) for n in range(60)]
    events = [{"kind": f"k{n % 60}", "size": n} for n in range(1000)]
    yield (
        "a union of 60",
        wrap_in_model(list[Annotated[reduce(or_, kinds), Field(discriminator="kind")]]),
        events,
    )
    codes = Enum("Code", {f"C{n}": f"code-{n}" for n in range(2000)})
    yield "an enum of 2,000", wrap_in_model(list[codes]), [f"code-{n * 7 % 2000}" for n in range(1000)]
    yield (
        "long Korean strings",
        wrap_in_model(list[str]),
        ["배송은 다음 주 월요일까지 부탁드립니다. " * 400] * 10,
    )
    yield "a map of 2,000", wrap_in_model(dict[str, int]), {f"key {n}": n for n in range(2000)}
    payments = [{"paid_on": "2026-03-14", "amount": n + 0.25, "memo": "rent"} for n in range(1000)]
    yield "dates and decimals", wrap_in_model(list[Payment]), payments
    plain = build_order(100_000)
    yield "keys out of order", Order, plain | {"lines": [dict(reversed(n.items())) for n in plain["lines"]]}
    yield "an unknown key in each item", Order, plain | {"lines": [n | {"id": 1} for n in plain["lines"]]}
    quoted = [line | {"quantity": str(line["quantity"])} for line in plain["lines"]]
    yield "a quoted number in each item", Order, plain | {"lines": quoted}


def measure_shapes() -> Table:
    rows = []
    for name, model, data in generate_cases():
        data = {"rows": data} if "rows" in model.model_fields else data
        text = render_json(data)
        seconds = measure_cpu_seconds(
            {
                "Pydantic": partial(model.model_validate_json, text),
                "class": partial(truecast.parse, text, model),
                "dict": partial(truecast.Parser(model.model_json_schema()).read, text),
                "Python style": partial(truecast.parse, repr(data), model),
                "jsonmend": partial(PARSERS["jsonmend"](model), repr(data)),
            },
            rounds=5,
        )
        rows.append([name, len(text.encode()) // 1000, *(elapsed * 1000 for elapsed in seconds.values())])
    method = (
        "CPU milliseconds to parse and validate. The last two columns read the same value in Python style."
    )
    columns = ["Reply", "KB", "Pydantic", "truecast", "truecast, JSON Schema", "truecast, Python style"]
    return Table("Other shapes", method, [*columns, "jsonmend, Python style"], rows)


def measure_fields() -> Table:
    def build_calls(count: int) -> dict[str, Any]:
        names = [f"고객 {n}호 상사" for n in range(count)]
        amounts = render_json([f"{n % 90 + 1}만 {n % 9 + 1}천원" for n in range(count)])
        grounded = truecast.Parser(list[Annotated[str, Grounded()]])
        return {
            "Korean amounts as `int`": partial(truecast.parse, amounts, list[int]),
            "Korean amounts as `Money`": partial(truecast.parse, amounts, list[Money]),
            "Korean dates": partial(
                truecast.parse,
                render_json([f"{1900 + n % 200}년 3월 {n % 28 + 1}일" for n in range(count)]),
                list[date],
            ),
            "grounded strings": partial(grounded.parse, render_json(names), source=", ".join(names)),
            "`forbid_sensitive`": partial(
                truecast.parse, render_json(names), list[str], forbid_sensitive=True
            ),
            "Pydantic, on plain strings": partial(TypeAdapter(list[str]).validate_json, render_json(names)),
        }

    sizes = {count: measure_cpu_seconds(build_calls(count), rounds=3) for count in (10, 1000, 10_000)}
    rows = [[name, *(elapsed[name] / count * 1e6 for count, elapsed in sizes.items())] for name in sizes[10]]
    method = "CPU microseconds for each value of a list."
    return Table("Fields", method, ["Values", *(f"{count:,} values" for count in sizes)], rows)


def measure_command_startup() -> Table:
    def measure_milliseconds(*arguments: str) -> float:
        def measure_once() -> float:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                [sys.executable, *arguments], input=reply, capture_output=True, check=True, env=env
            )
            return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

        return min(measure_once() for _ in range(7)) * 1000

    fields = {"customer": "Ada", "quantity": 2, "color": "red", "product": "lamp", "unit_price": 9.5}
    reply = json.dumps(fields | {"city": "Leeds", "shipping": "express"}).encode()
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    rows = [
        ["`truecast --help`", measure_milliseconds("-m", "truecast", "--help")],
        ["`truecast parse`", measure_milliseconds("-m", "truecast", "parse", "--schema", str(EXAMPLE))],
        ["`truecast lint`", measure_milliseconds("-m", "truecast", "lint", str(EXAMPLE))],
        [
            "Python, defining one Pydantic model",
            measure_milliseconds("-c", "import pydantic; pydantic.create_model('M')"),
        ],
    ]
    return Table("Command start-up", "CPU milliseconds for a whole process.", ["Command", "ms"], rows)


def run_benchmark() -> list[Table]:
    return [measure_shapes(), measure_fields(), measure_command_startup()]
