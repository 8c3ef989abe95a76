"""Calls and tokens per correct value on a llama.cpp server, compared with instructor and pydantic-ai.

A full run takes about an hour of CPU. Set TRUECAST_BENCH_ROWS to a checkpoint file, from which an
interrupted run resumes.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import openai

from benchmarks.data import values_match
from benchmarks.data.short_texts import CASES
from benchmarks.measurement import Table
from tests.support.llama import start_llama_server
from truecast.models.local.weights import DEFAULT_MODEL

RETRIES = 2
SETTINGS = {"temperature": 0, "seed": 1, "max_tokens": 200}
TASK = "Extract the data from the user's text."


@dataclass
class Row:
    library: str
    mode: str
    text: str
    outcome: str = "error"
    value: object = None
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def record_usage(self, response):
        """Add the usage that the server reports in `response`, so that all libraries are metered equally."""
        response.read()
        usage = response.json().get("usage", {})
        self.calls += 1
        self.input_tokens += usage.get("prompt_tokens", 0)
        self.output_tokens += usage.get("completion_tokens", 0)

    async def arecord_usage(self, response):
        await response.aread()
        self.record_usage(response)


def _create_client(url, row):
    http = openai.DefaultHttpxClient(event_hooks={"response": [row.record_usage]})
    return openai.OpenAI(base_url=url, api_key="none", max_retries=0, timeout=3600, http_client=http)


def _run_truecast(url, row, schema):
    from truecast import Extractor
    from truecast.models import OpenAIChat

    model = OpenAIChat("local", _create_client(url, row), **SETTINGS)
    return Extractor(schema, model, mode=row.mode, retries=RETRIES).run(row.text).value


def _run_instructor(url, row, schema):
    import instructor
    from instructor.core import IncompleteOutputException, InstructorRetryException

    mode = instructor.Mode.JSON_SCHEMA if row.mode == "native" else instructor.Mode.MD_JSON
    messages = [{"role": "system", "content": TASK}, {"role": "user", "content": row.text}]
    try:
        return instructor.from_openai(_create_client(url, row), mode=mode).create(
            model="local", response_model=schema, messages=messages, max_retries=RETRIES, **SETTINGS
        )
    except IncompleteOutputException, InstructorRetryException:
        return None


def _run_pydantic_ai(url, row, schema):
    from pydantic_ai import Agent, NativeOutput, PromptedOutput, UnexpectedModelBehavior
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    http = openai.DefaultAsyncHttpxClient(event_hooks={"response": [row.arecord_usage]})
    client = openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0, timeout=3600, http_client=http)
    agent = Agent(
        OpenAIChatModel("local", provider=OpenAIProvider(openai_client=client)),
        output_type=(NativeOutput if row.mode == "native" else PromptedOutput)(schema),
        instructions=TASK,
        retries=RETRIES,
        model_settings=SETTINGS,
    )
    try:
        return agent.run_sync(row.text).output
    except UnexpectedModelBehavior:
        return None


LIBRARIES = {"truecast": _run_truecast, "instructor": _run_instructor, "pydantic-ai": _run_pydantic_ai}


def measure_rows(libraries=LIBRARIES, modes=("native", "prompt"), threads=None):
    """One row for each library, mode and text. Each schema has a server slot, which caches its prefix."""
    checkpoint_path = os.environ.get("TRUECAST_BENCH_ROWS")
    lines = (
        Path(checkpoint_path).read_text("utf-8").splitlines()
        if checkpoint_path and Path(checkpoint_path).exists()
        else []
    )
    rows = [Row(**json.loads(line)) for line in lines]
    completed = {(row.library, row.mode, row.text) for row in rows}

    def measure_schema(url, schema):
        for row, expected in (
            (Row(library, mode, text), expected)
            for mode in modes
            for library in libraries
            for text, expected in CASES[schema]
            if (library, mode, text) not in completed
        ):
            if (value := LIBRARIES[row.library](url, row, schema)) is not None:
                row.value = value.model_dump(mode="json")
                row.outcome = (
                    "correct" if values_match(row.value, expected.model_dump(mode="json")) else "wrong"
                )
            rows.append(row)
            print(json.dumps(asdict(row)), file=file, flush=True)

    with ExitStack() as stack:
        file = stack.enter_context(open(checkpoint_path or os.devnull, "a", encoding="utf-8"))
        url = stack.enter_context(
            start_llama_server(
                DEFAULT_MODEL, threads=threads or os.cpu_count(), slots=len(CASES), context=4096
            )
        )
        list(
            stack.enter_context(ThreadPoolExecutor(len(CASES))).map(
                partial(measure_schema, f"{url}/v1"), CASES
            )
        )
    return rows


def _summarize_rows(library, rows):
    correct, wrong, errors = (
        sum(row.outcome == kind for row in rows) for kind in ("correct", "wrong", "error")
    )
    calls, input_tokens, output_tokens = (
        sum(getattr(row, name) for row in rows) for name in ("calls", "input_tokens", "output_tokens")
    )
    costs = [
        total / correct if correct else "-"
        for total in (calls, input_tokens, output_tokens, input_tokens + output_tokens)
    ]
    return [library, f"{correct} ({correct / len(rows):.0%})", wrong, errors, *costs]


def run_benchmark():
    rows = measure_rows()
    method = (
        f"{sum(map(len, CASES.values()))} short model-labelled texts for {len(CASES)} schemas, on llama.cpp's"
        f" server with {DEFAULT_MODEL} at 4 bits. Every library has temperature 0, one seed,"
        f" {RETRIES} retries and `max_tokens={SETTINGS['max_tokens']}`. Costs are the server's counts over"
        " all texts, divided by the number of fully correct values. One rule of truecast's prompt derives"
        " from these texts, so its score is not blind. "
    )
    notes = {
        "prompt": "instructor uses `MD_JSON`. pydantic-ai uses `PromptedOutput`, which also turns on the"
        " server's JSON mode.",
        "native": "instructor uses `JSON_SCHEMA`. pydantic-ai uses `NativeOutput`.",
    }
    return [
        Table(
            f"Cost per correct value, {mode} mode",
            method + note,
            [
                "library",
                "correct",
                "wrong value",
                "error",
                "calls",
                "input tokens",
                "output tokens",
                "total tokens",
            ],
            [
                _summarize_rows(name, [r for r in rows if (r.library, r.mode) == (name, mode)])
                for name in LIBRARIES
            ],
        )
        for mode, note in notes.items()
    ]
