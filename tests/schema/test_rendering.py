import json
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Annotated, Any, Literal

import pytest
from pydantic import BaseModel, Field

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.schema.rendering import render_instructions, render_schema


class Status(Enum):
    PAID = "결제됨"
    OPEN = "open"


class Line(BaseModel):
    """One product."""

    sku: str = Field(pattern=r"^[A-Z]\d{3}$")
    qty: int = Field(ge=1, le=99)


class Order(BaseModel):
    """An order
    as it was placed."""

    id: str = Field(description="주문 번호 {0} %s")
    lines: list[Line] = Field(min_length=1)
    status: Status
    due: date | None = Field(None, description="Ship date")
    currency: str = "KRW"


class Comment(BaseModel):
    text: str
    replies: list[Comment]


def test_the_instructions_for_an_order():
    assert render_instructions(CompiledSchema(Order).json_schema) == (
        "Answer in JSON of this type:\n"
        '(An order as it was placed.) {"id": string (주문 번호 {0} %s),'
        '"lines": (not empty) [(One product.) {"sku": string (regex ^[A-Z]\\d{3}$),"qty": int (1 to 99)}],'
        '"status": "결제됨"|"open","due": string|null (Ship date; YYYY-MM-DD),'
        '"currency": string (optional)}'
    )


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (dict[Literal["a", "b"], float], '(keys: "a"|"b") {"<key>":number}'),
        (dict[Annotated[int, Field(gt=0)], str], '(keys: integer, >0) {"<key>":string}'),
        (tuple[int, bool], "[int,bool]"),
        (set[str], "[string] (no repeats)"),
        (list[Any], "[any]"),
        (Decimal, "number"),
        (Annotated[Decimal, Field(gt=0)], "number (>0)"),
        (Annotated[int, Field(lt=5, multiple_of=2)] | Annotated[str, Field(min_length=2)],
         "int (<5; multiple of 2)|string (min 2 chars)"),
        (Annotated[str, Field(examples=["A-1"])], 'string (e.g. "A-1")'),
        (Comment, 'Comment\nComment = {"text":string,"replies":[Comment]}'),
        ({"properties": {"qty": {"title": "수량"}, "order_id": {"title": "Order Id"}}, "required": ["qty"]},
         '{"qty":any (수량),"order_id":any (optional)}'),
        ({"type": "string", "not": {"const": "x"}}, 'string (must satisfy {"not":{"const":"x"}})'),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 0, "exclusiveMinimum": True},
         "any (>0)"),
    ],
)  # fmt: skip
def test_type_is_rendered(kind, text):
    assert render_schema(CompiledSchema(kind).json_schema) == text


def test_shared_definitions_are_written_once():
    def make_level(index):
        child = {"$ref": f"#/$defs/L{index + 1}"}
        return {"properties": {"left": child, "right": child}}

    definitions = {f"L{index}": make_level(index) for index in range(40)} | {"L40": {"type": "string"}}
    text = render_schema({"$ref": "#/$defs/L0", "$defs": definitions})
    assert len(text) < 40 * 80 and "\nL38 = " in text


def test_real_schemas_keep_every_top_level_key_and_description(shared):
    for line in (shared / "cases" / "jsonschemabench.jsonl").read_text("utf-8").splitlines():
        schema = json.loads(line)["schema"]
        text = render_schema(schema)
        for key, field in schema.get("properties", {}).items() if schema.get("type") == "object" else ():
            assert json.dumps(key, ensure_ascii=False) + ":" in text
            assert " ".join(field.get("description", "").split()) in text
