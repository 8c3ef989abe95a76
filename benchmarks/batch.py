"""Rows per CPU-second of a journalled batch, compared with instructor under `asyncio.gather`."""

import asyncio
import gc
import json
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path

import instructor
from openai import AsyncOpenAI

from benchmarks.loopback import Order, build_order, build_order_text, start_server
from benchmarks.measurement import Table
from truecast import Extractor
from truecast.models import Profile, Reply

ROWS, CONCURRENCY_LEVELS, ROUNDS, LATENCY = 1000, (32, 100), 3, 0.05
TEXTS = [build_order_text(number) for number in range(ROWS)]
REPLIES = {text: json.dumps({"value": build_order(n)}, ensure_ascii=False) for n, text in enumerate(TEXTS)}


class InProcessModel:
    """The server's replies, with no SDK and no HTTP."""

    profile = Profile(modes=("native",), dialect="openai")

    def complete(self, request):
        return Reply(REPLIES[request.messages[0].parts[0]], "complete")

    async def acomplete(self, request):
        await asyncio.sleep(LATENCY)
        return self.complete(request)


async def run_truecast(url: str, texts: list[str], concurrency: int, **options) -> list[Order]:
    settings = {"base_url": url, "api_key": "none"}
    return await _run_journalled_batch(
        Extractor(Order, "openai-chat:mock", settings=settings, **options), texts, concurrency
    )


async def run_without_sdk(url: str, texts: list[str], concurrency: int, **options) -> list[Order]:
    return await _run_journalled_batch(Extractor(Order, InProcessModel(), **options), texts, concurrency)


async def _run_journalled_batch(
    extractor: Extractor[Order], texts: list[str], concurrency: int
) -> list[Order]:
    with tempfile.TemporaryDirectory() as output_directory:
        results = await extractor.abatch(
            texts, concurrency=concurrency, out=Path(output_directory, "out.jsonl")
        )
        return [result.unwrap() for result in results]


async def run_instructor(url: str, texts: list[str], concurrency: int) -> list[Order]:
    async with AsyncOpenAI(base_url=url, api_key="none") as sdk:
        return await _gather_responses(
            instructor.from_openai(sdk).create, texts, concurrency, response_model=Order
        )


async def run_bare_sdk(url: str, texts: list[str], concurrency: int) -> list[Order]:
    async with AsyncOpenAI(base_url=url, api_key="none") as sdk:
        replies = await _gather_responses(sdk.chat.completions.create, texts, concurrency)
    return [Order.model_validate_json(reply.choices[0].message.content) for reply in replies]


async def _gather_responses(create, texts: list[str], concurrency: int, **options) -> list:
    semaphore = asyncio.Semaphore(concurrency)

    async def send_request(text: str):
        async with semaphore:
            return await create(model="mock", messages=[{"role": "user", "content": text}], **options)

    return await asyncio.gather(*map(send_request, texts))


def run_benchmark() -> list[Table]:
    implementations = {
        "truecast, with journal and output file": run_truecast,
        'truecast, `verify="off"`': partial(run_truecast, verify="off"),
        "instructor": run_instructor,
        "the bare OpenAI SDK call, sent no schema": run_bare_sdk,
        "truecast's overhead: the same batch with no SDK": run_without_sdk,
        'truecast with no SDK, `verify="off"`': partial(run_without_sdk, verify="off"),
    }
    best_seconds = dict.fromkeys(product(CONCURRENCY_LEVELS, implementations), float("inf"))
    with start_server(LATENCY) as server:
        for implementation in implementations.values():
            asyncio.run(implementation(server.url, TEXTS[:10], 10))
        for _, (concurrency, name) in product(range(ROUNDS), best_seconds):
            gc.collect()
            start = time.process_time()
            values = asyncio.run(implementations[name](server.url, TEXTS, concurrency))
            best_seconds[concurrency, name] = min(
                best_seconds[concurrency, name], time.process_time() - start
            )
            assert [value.model_dump() for value in values] == [build_order(n) for n in range(ROWS)], name
    return [
        Table(
            "Batch: rows per CPU-second",
            f"{ROWS:,} rows against a loopback server with {LATENCY * 1000:.0f} ms of latency, each library "
            "in its default mode, in which truecast finds each value in its source. "
            "instructor and the bare SDK run under `asyncio.gather` with a semaphore. "
            f"The client's CPU time, best of {ROUNDS} rounds.",
            ["concurrency", "library", "CPU ms per row", "rows per CPU-second", "times instructor"],
            [
                [
                    concurrency,
                    name,
                    1000 * seconds / ROWS,
                    ROWS / seconds,
                    best_seconds[concurrency, "instructor"] / seconds,
                ]
                for (concurrency, name), seconds in best_seconds.items()
            ],
        )
    ]
