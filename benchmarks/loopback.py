"""A Chat Completions server on the loopback address, for the batch benchmarks and their tests.

It responds to `build_order_text(n)` with `build_order(n)`. It runs in a separate process, so that its work is
not counted as the client's, and ends when its standard input closes.
"""

import asyncio
import json
import random
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from urllib.request import ProxyHandler, build_opener

from pydantic import BaseModel


class Order(BaseModel):
    number: int
    customer: str
    items: list[str]
    total: int


def build_order(number: int) -> dict:
    return {
        "number": number,
        "customer": f"고객 {number}",
        "items": ["pen", "ink"],
        "total": 1250075 + number,
    }


def build_order_text(number: int) -> str:
    return (
        f"Order #{number} from 고객 {number}: a pen and ink, {1250075 + number} won. " + "Please hurry. " * 12
    )


@dataclass(frozen=True)
class Server:
    url: str

    def get_counts(self) -> Counter[str]:
        """Return the number of responses by outcome: `complete`, `truncated`, `429` and `500`."""
        with build_opener(ProxyHandler({})).open(f"{self.url}/counts") as response:
            return Counter(json.load(response))


@contextmanager
def start_server(latency: float = 0.0, error_rate: float = 0.0) -> Iterator[Server]:
    """`error_rate` is the probability, per call, of each of a 429, a 500 and a truncated reply."""
    command = [sys.executable, __file__, str(latency), str(error_rate)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Server(f"http://127.0.0.1:{int(process.stdout.readline())}/v1")


def _build_completion(request: dict, *, is_truncated: bool) -> dict:
    value = build_order(int(re.search(r"Order #(\d+)", json.dumps(request["messages"]))[1]))
    tool = request["tools"][0]["function"] if request.get("tools") else None
    schema = (
        tool["parameters"]
        if tool
        else request.get("response_format", {}).get("json_schema", {}).get("schema")
    )
    if schema and "value" in schema["properties"]:
        # Follow the schema that was sent, as a model would: the value, then any end marker.
        constants = {
            name: node.get("const", node.get("enum", [True])[0])
            for name, node in schema["properties"].items()
        }
        value = constants | {"value": value}
    text = json.dumps(value, ensure_ascii=False)
    if is_truncated:
        text = text[: text.index('"total"') + 13]  # In the middle of the number.
    message = {"role": "assistant", "content": None if tool else text}
    if tool:
        call = {"name": tool["name"], "arguments": text}
        message["tool_calls"] = [{"id": "call_1", "type": "function", "function": call}]
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": request["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if is_truncated else "stop"}],
        "usage": {"prompt_tokens": 120, "completion_tokens": 30, "total_tokens": 150},
    }


async def _run_server(latency: float, error_rate: float) -> None:
    counts: Counter[str] = Counter()
    rng = random.Random(0)

    async def handle_request(body: bytes) -> tuple[int, dict]:
        if not body:
            return 200, counts
        await asyncio.sleep(latency)
        [outcome] = rng.choices(
            ["429", "500", "truncated", "complete"], [error_rate] * 3 + [1 - 3 * error_rate]
        )
        counts[outcome] += 1
        if outcome.isdigit():
            return int(outcome), {"error": {"message": "try again", "type": "server_error"}}
        return 200, _build_completion(json.loads(body), is_truncated=outcome == "truncated")

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                length = re.search(rb"(?i)content-length: (\d+)", await reader.readuntil(b"\r\n\r\n"))
                status, data = await handle_request(await reader.readexactly(int(length[1]) if length else 0))
                body = json.dumps(data).encode()
                headers = f"HTTP/1.1 {status} -\r\ncontent-type: application/json\r\n"
                headers += f"content-length: {len(body)}\r\n"
                retry_header = "retry-after-ms: 10\r\n" if status != 200 else ""
                writer.write(f"{headers}{retry_header}\r\n".encode() + body)
                await writer.drain()
        writer.close()

    server = await asyncio.start_server(handle_connection, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)
    server.close()


if __name__ == "__main__":
    asyncio.run(_run_server(*map(float, sys.argv[1:])))
