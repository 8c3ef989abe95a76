"""The pattern that lets exact JSON skip coercion agrees with the coercer."""

import json
from datetime import date, datetime
from decimal import Decimal
from random import Random
from typing import Any, Literal

from pydantic import TypeAdapter, create_model

from truecast.coercion.coercer import Coercer
from truecast.coercion.compiled_schema import CompiledSchema
from truecast.coercion.result import CoercionResult
from truecast.core.json_value import dump_json
from truecast.core.validation_context import ValidationContext
from truecast.syntax import parse_json_value

KEYS = ["a", "b", "가", "c.d"]
LEAVES = {
    int: ["0", "-12", "123456789012345678901234567890"],
    float: ["2.5", "4.10", "-3", "1e-07"],
    str: ['""', '"가\\"]"', '"12"'],
    bool: ["true", "false"],
    Decimal: ["4.10", '"4.10"', "7", "0.12345678901234567890"],
    date: ['"2026-03-04"'],
    datetime: ['"2026-03-04T09:30:00-05:00"'],
    Literal["x", 1]: ['"x"', "1"],
    Any: ["1", '[{"a": []}]', "{}"],
}
MISMATCHED_VALUES = ["true", "0", "1e999", "null", '"0"', "[]", "{}", "[[1]]", "2.5", "9007199254740993"]


def generate_schema_and_writer(random, depth=3, leaves=tuple(LEAVES)):
    """Return a type, and a function that writes JSON which is usually of that type."""
    kind = random.choice(["leaf", "list", "map", "model", "model", "union"] if depth else ["leaf"])
    if kind == "leaf":
        schema = random.choice(leaves)
        return schema, lambda: random.choice(LEAVES[schema])
    if kind == "union":  # Which of two kinds of number takes `4.10` is Pydantic's choice.
        excluded = random.choice([(Decimal,), (float, Any)])
        leaves = [leaf for leaf in leaves if leaf not in excluded]
    types, writers = zip(
        *(generate_schema_and_writer(random, depth - 1, leaves) for _ in range(random.randint(2, 4))),
        strict=True,
    )

    def write_value(index):
        return random.choice(MISMATCHED_VALUES) if random.random() < 0.04 else writers[index]()

    def write_object(get_type_index):
        indexes = range(len(types))
        indexes = indexes if random.random() < 0.7 else random.choices(indexes, k=random.randint(0, 4))
        return (
            "{"
            + ", ".join(f'"{KEYS[index]}": {write_value(get_type_index(index))}' for index in indexes)
            + "}"
        )

    if kind == "union":
        return types[0] | types[1] | None, lambda: write_value(random.randrange(2))
    if kind == "list":
        return list[types[0]], lambda: f"[{', '.join(write_value(0) for _ in range(random.randint(0, 3)))}]"
    if kind == "map":
        return dict[str, types[0]], lambda: write_object(lambda _: 0)
    fields = {
        key: (field_type, random.choice([..., None])) for key, field_type in zip(KEYS, types, strict=False)
    }
    return create_model("Model", **fields), lambda: write_object(int)


def generate_cases(seeds):
    for seed in range(seeds):
        schema, write = generate_schema_and_writer(Random(seed))
        compiled_schema = CompiledSchema(schema)
        yield from ((compiled_schema, write()) for _ in range(10))


def test_matched_json_needs_no_coercion():
    match_count = 0
    for compiled_schema, text in generate_cases(300):
        if (fast := compiled_schema.validate_exact_json(text, ValidationContext())) is None:
            continue
        match_count += 1
        coercion = Coercer(ValidationContext(), {}).try_coerce(
            compiled_schema.root_node, parse_json_value(text), ()
        )
        slow = compiled_schema.validate(CoercionResult(coercion.data), ValidationContext())
        assert not coercion.repairs and not coercion.error, text
        assert bool(fast.issues) == bool(coercion.issues or slow.issues), text
        assert fast.issues or repr(slow.value) == repr(fast.value), text
    assert match_count > 1000


def test_coercion_is_idempotent_and_does_not_mutate_input():
    for compiled_schema, text in generate_cases(150):
        tree = json.loads(text.replace("1e999", "1"))
        before = dump_json(tree)
        first = compiled_schema.coerce(tree)
        assert dump_json(tree) == before
        if first.is_valid:
            second = compiled_schema.coerce(first.data)
            assert (second.data, second.repairs, second.issues) == (first.data, [], []), text


def test_pydantic_dump_takes_the_fast_path():
    line = create_model("Line", sku=str, price=Decimal, day=date | None, sizes=dict[str, int])
    order = create_model("Order", lines=list[line], pair=tuple[int, float], note=(str, ""))
    value = {"lines": [{"sku": "가", "price": "4.10", "day": None, "sizes": {"s": 1}}], "pair": [1, 2.5]}
    adapter = TypeAdapter(order)
    for text in (
        adapter.dump_json(adapter.validate_python(value), indent=2).decode(),
        json.dumps(value, sort_keys=True),
    ):
        assert CompiledSchema(order).validate_exact_json(
            text, ValidationContext()
        ).value == adapter.validate_python(value)
