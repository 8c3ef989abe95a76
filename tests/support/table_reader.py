"""A mock model that reads the invoice text that it is sent, and has the limits of a real one."""

import json
import random
import re
import threading

from pydantic import BaseModel

from truecast import ProviderError
from truecast.core.messages import Reply, Usage

ROW_FORMATS = {
    "spaces": "{name}  {quantity}  {price:.2f}",
    "pipes": "| {name} | {quantity} | {price:.2f} |",
    "semicolons": "{name};{quantity};{price:.2f}",
    "numbered": "{number}. {name} x {quantity} @ ${price:.2f}",
    "korean": "{name} {quantity}개 {price:.2f}달러",
    "blocks": "Item: {name}\nQuantity: {quantity}\nPrice: {price:.2f}\n",
}
_FIELD_PATTERNS = {
    "{name}": r"(?P<name>[A-Z][\w -]*?)",
    "{quantity}": r"(?P<quantity>\d+)",
    "{price:.2f}": r"(?P<price>\d+\.\d\d)",
    "{number}": r"\d+",
}
_ADJECTIVES = ["Steel", "Brass", "Nylon", "Copper", "Oak", "Rubber", "Glass"]
_NOUNS = ["bolt", "hinge", "washer", "bracket", "valve", "cable", "bolt large", "pipe 20 mm"]
HEADER = "Description  Qty  Price"


class Line(BaseModel):
    name: str
    quantity: int
    price: float


class Invoice(BaseModel):
    vendor: str
    lines: list[Line]
    total: float | None = None


def create_lines(count, seed=0, duplicate_rate=0.0):
    generator, lines = random.Random(seed), []
    for index in range(count):
        if lines and generator.random() < duplicate_rate:
            lines.append(generator.choice([lines[-1], generator.choice(lines)]))
            continue
        code = f" K{index}" if generator.random() < 0.7 else ""
        name = f"{generator.choice(_ADJECTIVES)} {generator.choice(_NOUNS)}{code}"
        lines.append(
            {"name": name, "quantity": generator.randint(1, 9), "price": generator.randint(100, 9999) / 100}
        )
    return lines


def format_invoice(lines, row_format="spaces", page_length=None):
    """With `page_length`, pages are separated by form feeds, and only the first has the table header."""
    text = f"Vendor: Acme Supply\nThank you for your order.\n\n{HEADER}\n"
    for index, line in enumerate(lines):
        if page_length and index and index % page_length == 0:
            text += f"Page {index // page_length}\n\f"
        text += ROW_FORMATS[row_format].format(number=index + 1, **line) + "\n"
    return text + f"\nTotal: {sum(line['price'] for line in lines):.2f}\n"


class TableReader:
    """`select` receives the lines of each request's text, and returns those to answer with."""

    name = "table-reader"

    def __init__(
        self, row_format="spaces", max_items=40, context=None, select=None, scope="all", max_reply=None
    ):
        pattern = re.escape(ROW_FORMATS[row_format].strip())
        for field, group in _FIELD_PATTERNS.items():
            pattern = pattern.replace(re.escape(field), group)
        self._find_rows = re.compile(rf"(?:^|(?<=\f)){pattern}$", re.M).finditer
        self._lock = threading.Lock()
        self.max_items, self.context, self.max_reply = max_items, context, max_reply
        self.select, self.scope = select or (lambda lines: lines), scope
        self.texts = []

    def complete(self, request):
        text = request.messages[0].parts[0]
        if self.context and len(text) > self.context:
            raise ProviderError("the input exceeds the context window", "too_long")
        with self._lock:
            self.texts.append(text)
            answer = self.create_answer(request, text)
        reply = answer if isinstance(answer, str) else json.dumps(answer)
        stop, reply = (
            "cut" if len(reply) > (self.max_reply or len(reply)) else "complete",
            reply[: self.max_reply],
        )
        input_length = len(request.system) + sum(len(message.text) for message in request.messages)
        return Reply(reply, stop, Usage(input_length // 4, len(reply) // 4))

    async def acomplete(self, request):
        return self.complete(request)

    def create_answer(self, request, text):
        if "scope" in request.system:
            return {"scope": self.scope}
        lines = [
            {"name": row["name"], "quantity": int(row["quantity"]), "price": float(row["price"])}
            for row in self._find_rows(text)
        ]
        vendor, total = re.search(r"Vendor: (.*)", text), re.search(r"Total: (.*)", text)
        answer = {
            "vendor": vendor and vendor[1],
            "lines": self.select(lines)[: self.max_items],
            "total": total and float(total[1]),
        }
        return {key: value for key, value in answer.items() if key in request.system}
