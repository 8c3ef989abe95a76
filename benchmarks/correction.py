"""Token cost of the retry that corrects one invalid field in a long reply."""

import datetime
import json

import httpx2
import openai
from pydantic import BaseModel

from benchmarks.measurement import Table
from truecast import Extractor
from truecast.models import OpenAIChat


class Line(BaseModel):
    item: str
    date: datetime.date
    amount: int


class Invoice(BaseModel):
    lines: list[Line]


LINES = [{"item": f"part {n}", "date": f"2026-03-{n % 28 + 1:02}", "amount": 1000 + n} for n in range(100)]
SOURCE = "\n".join("{item}, shipped {date}: {amount} won".format(**line) for line in LINES)
EXPECTED = {"lines": LINES}
INVALID = {"lines": [line | {"date": "2026-03-32"} if n == 57 else line for n, line in enumerate(LINES)]}


def _build_arguments(schema: dict, value: dict) -> dict:
    """Return the smallest arguments that satisfy the request's `schema`."""
    if "value" not in schema["properties"]:
        return value
    return {"value": {"lines.57.date": LINES[57]["date"]} if "lines.57.date" in json.dumps(schema) else value}


def _create_client(exchanges: list[tuple[str, str]]) -> openai.OpenAI:
    def handle_request(request: httpx2.Request) -> httpx2.Response:
        body = json.loads(request.content)
        tool = body["tools"][0]["function"]
        text = json.dumps(
            _build_arguments(tool["parameters"], EXPECTED if exchanges else INVALID), separators=(",", ":")
        )
        request_parts = [
            body["tools"],
            *(message.get("content") or message.get("tool_calls") for message in body["messages"]),
        ]
        exchanges.append(("\n".join(map(str, request_parts)), text))
        call = {"id": "call_1", "type": "function", "function": {"name": tool["name"], "arguments": text}}
        message = {"role": "assistant", "content": None, "tool_calls": [call]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": "m"}
        return httpx2.Response(200, json=reply | {"choices": [choice], "usage": usage})

    transport = httpx2.Client(transport=httpx2.MockTransport(handle_request))
    return openai.OpenAI(api_key="unused", base_url="http://127.0.0.1:9/v1", http_client=transport)


def run_benchmark() -> list[Table]:
    import instructor
    from llama_index.core.utils import get_tokenizer

    messages = [{"role": "user", "content": SOURCE}]
    implementations = {
        "truecast": lambda client: Extractor(Invoice, OpenAIChat("m", client), mode="tool").extract(SOURCE),
        "instructor": lambda client: instructor.from_openai(client).create(
            model="m", response_model=Invoice, messages=list(messages), max_retries=2
        ),
    }
    tokenize, rows = get_tokenizer(), []
    for name, extract in implementations.items():
        exchanges: list[tuple[str, str]] = []
        assert extract(_create_client(exchanges)).model_dump(mode="json") == EXPECTED
        _, (request_text, reply_text) = exchanges
        rows.append([name, len(tokenize(request_text)), len(tokenize(reply_text))])
    method = (
        "A 100-line invoice is returned with one invalid date, in tool mode, through the OpenAI SDK. "
        "A scripted model then returns the smallest reply that satisfies the retry's schema. "
        "Retry tokens, in cl100k."
    )
    return [Table("Correcting one field", method, ["library", "input tokens", "output tokens"], rows)]
