"""A small order and a long invoice, for scripted replies."""

import datetime
import json

from pydantic import BaseModel, Field, model_validator


class Order(BaseModel):
    city: str
    qty: int = Field(ge=1, le=100)
    note: str | None = None


class Line(BaseModel):
    item: str
    date: datetime.date
    amount: int


class Invoice(BaseModel):
    city: str
    lines: list[Line]
    total: int

    @model_validator(mode="after")
    def check_total(self):
        if self.total != sum(line.amount for line in self.lines):
            raise ValueError("total must equal the sum of the lines")
        return self


def make_invoice(count):
    lines = [
        {"item": f"part {n}", "date": f"2026-03-{n % 28 + 1:02}", "amount": 1000 + n} for n in range(count)
    ]
    return {"city": "Daegu", "lines": lines, "total": sum(line["amount"] for line in lines)}


def format_invoice(data):
    """Return a source text that states every value of the invoice `data`."""
    lines = [f"{line['item']} | {line['date']} | {line['amount']}" for line in data["lines"]]
    return "\n".join([f"City: {data['city']}", *lines, f"Total: {data['total']}"])


def replace_line(data, index, **changes):
    lines = [line | changes if n == index else line for n, line in enumerate(data["lines"])]
    return data | {"lines": lines}


def truncate_after_lines(data, marker):
    """Return the JSON of `data`, truncated before `marker`."""
    text = json.dumps(data)
    return text[: text.index(marker)]
