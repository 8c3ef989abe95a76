"""A schema and a model for batch tests. The model answers `row 7` with `{"n": 7}`."""

import asyncio
import json
import re

from pydantic import BaseModel

from truecast.core.messages import Reply, Usage


class Item(BaseModel):
    n: int
    note: str = ""


def make_texts(count):
    return [f"row {n}" for n in range(count)]


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


class RowModel:
    """`replies_by_row` maps a row's number to its reply: text, data, an error, or a list of them."""

    name = "rows"

    def __init__(self, replies_by_row=None, delay=lambda n: 0):
        self.replies_by_row = replies_by_row or {}
        self.delay = delay
        self.requested_rows = []
        self.in_flight = self.max_in_flight = 0

    def complete(self, request):
        self.requested_rows.append(n := self.parse_row_number(request))
        reply = self.replies_by_row.get(n, {"n": n})
        if isinstance(reply, list):
            reply = reply.pop(0) if reply else {"n": n}
        if isinstance(reply, BaseException):
            raise reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply), "complete", Usage(10, 5))

    async def acomplete(self, request):
        self.in_flight += 1
        self.max_in_flight = max(self.max_in_flight, self.in_flight)
        try:
            await asyncio.sleep(self.delay(self.parse_row_number(request)))
            return self.complete(request)
        finally:
            self.in_flight -= 1

    def parse_row_number(self, request):
        return int(re.search(r"row (\d+)", request.messages[0].text)[1])
