"""CPU time of a model call and of start-up, compared with the bare SDK and the peers."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, partial

import httpx2
import instructor
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

import truecast
from benchmarks.measurement import Table, measure_cpu_seconds
from tests.support.apis import Api, Body, Chat, Gemini, Messages, Responses

BASELINE = "SDK and Pydantic"


class Line(BaseModel):
    product: str
    quantity: int
    price: float


class Order(BaseModel):
    customer: str
    city: str
    paid: bool
    lines: list[Line]


SCHEMA = Order.model_json_schema()


def build_messages(source):
    return [{"role": "user", "content": source}]


def call_chat(sdk, source, stream):
    output_format = {"type": "json_schema", "json_schema": {"name": "Order", "schema": SCHEMA}}
    reply = sdk.chat.completions.create(
        model=Chat.name, messages=build_messages(source), response_format=output_format, stream=stream
    )
    if stream:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply if chunk.choices)
    return reply.choices[0].message.content


def call_responses(sdk, source, stream):
    output_format = {"format": {"type": "json_schema", "name": "Order", "schema": SCHEMA}}
    reply = sdk.responses.create(
        model=Responses.name, input=build_messages(source), text=output_format, stream=stream
    )
    if stream:
        return "".join(event.delta for event in reply if event.type == "response.output_text.delta")
    return reply.output_text


def call_messages(sdk, source, stream):
    output_format = {"format": {"type": "json_schema", "schema": SCHEMA}}
    reply = sdk.messages.create(
        model=Messages.name,
        max_tokens=4096,
        messages=build_messages(source),
        output_config=output_format,
        stream=stream,
    )
    if stream:
        return "".join(event.delta.text for event in reply if event.type == "content_block_delta")
    return reply.content[0].text


def call_gemini(sdk, source, stream):
    config = {"response_mime_type": "application/json", "response_json_schema": SCHEMA}
    config["automatic_function_calling"] = {"disable": True}
    arguments = {"model": Gemini.name, "contents": source, "config": config}
    if stream:
        return "".join(chunk.text or "" for chunk in sdk.models.generate_content_stream(**arguments))
    return sdk.models.generate_content(**arguments).text


# For each API: the bare call, instructor's client, and pydantic-ai's model.
CLIENT_FACTORIES = {
    Chat: (
        call_chat,
        instructor.from_openai,
        lambda sdk: OpenAIChatModel(Chat.name, provider=OpenAIProvider(openai_client=sdk)),
    ),
    Responses: (
        call_responses,
        lambda sdk: instructor.from_openai(sdk, mode=instructor.Mode.RESPONSES_TOOLS),
        lambda sdk: OpenAIResponsesModel(Responses.name, provider=OpenAIProvider(openai_client=sdk)),
    ),
    Messages: (
        call_messages,
        lambda sdk: instructor.from_anthropic(sdk, max_tokens=4096),
        lambda sdk: AnthropicModel(Messages.name, provider=AnthropicProvider(anthropic_client=sdk)),
    ),
    Gemini: (
        call_gemini,
        lambda sdk: instructor.from_genai(sdk),
        lambda sdk: GoogleModel(Gemini.name, provider=GoogleProvider(client=sdk)),
    ),
}


def create_mock_api(api: type[Api], value: object, tool: str | None = None) -> Api:
    """Return a zero-latency mock API that responds with `value`, as text or as a call of `tool`."""
    text = json.dumps(value, ensure_ascii=False)
    content, calls = ("", [text]) if tool else (text, [])

    class MockApi(api):
        has_reasoning = False

        def __call__(self, request):
            if b'"stream":true' in request.content or "stream" in request.url.path:
                return httpx2.Response(
                    200, stream=Body(get_event_lines()), headers={"content-type": "text/event-stream"}
                )
            return httpx2.Response(
                200, content=get_response_body(), headers={"content-type": "application/json"}
            )

    server = MockApi()
    server.tool_name = tool
    response_parts = content, calls, server.get_stop_reasons(calls)["complete"], 30
    get_response_body = cache(
        lambda: server.serialize_response(server.build_response(*response_parts), calls).encode()
    )
    get_event_lines = cache(
        lambda: [
            server.encode_event(event) for part in server.build_events(*response_parts) for event in part
        ]
    )
    return server


def build_implementations(
    api: type[Api], order: Order, stream: bool, runner: asyncio.Runner
) -> dict[str, Callable]:
    data, (call_sdk, patch, agent_model) = order.model_dump(), CLIENT_FACTORIES[api]
    sdk = create_mock_api(api, data).create_client()
    model = create_mock_api(api, {"value": data}).create_model(server=api.server_name)
    source = build_source(order)
    patched = patch(create_mock_api(api, data, "PartialOrder" if stream else "Order").create_client())
    agent = Agent(
        agent_model(create_mock_api(api, data, "final_result").create_client(asynchronous=True)),
        output_type=Order,
    )

    def call_truecast(extractor):
        result = list(extractor.stream(source))[-1].result if stream else extractor.run(source)
        assert len(result.attempts) == 1
        return result.unwrap()

    def call_instructor():
        create = patched.create_partial if stream else patched.create
        reply = create(model=api.name, messages=build_messages(source), response_model=Order)
        return list(reply)[-1] if stream else reply

    async def call_agent():
        if not stream:
            return (await agent.run(source)).output
        async with agent.run_stream(source) as reply:
            return [output async for output in reply.stream_output()][-1]

    return {
        BASELINE: lambda: Order.model_validate_json(call_sdk(sdk, source, stream)),
        "truecast": partial(call_truecast, truecast.Extractor(Order, model)),
        'truecast, `verify="off"`': partial(call_truecast, truecast.Extractor(Order, model, verify="off")),
        "instructor": call_instructor,
        "pydantic-ai": lambda: runner.get_loop().run_until_complete(call_agent()),
    }


def build_order(line_count: int) -> Order:
    lines = [Line(product=f"펜 {n}", quantity=n, price=n + 0.5) for n in range(line_count)]
    return Order(customer="Kim Minsu", city="Seoul", paid=False, lines=lines)


def build_source(order: Order) -> str:
    lines = [f"{line.product}: {line.quantity} at {line.price}" for line in order.lines]
    return "\n".join([f"{order.customer} of {order.city} orders, to be paid on delivery:", *lines])


def measure_calls(stream: bool) -> Table:
    rows = []
    with asyncio.Runner() as runner:
        for api in CLIENT_FACTORIES:
            for order in build_order(3), build_order(50):
                implementations = build_implementations(api, order, stream, runner)
                for name, call in implementations.items():
                    assert call().model_dump() == order.model_dump(), name
                baseline, *others = measure_cpu_seconds(implementations).values()
                rows.append(
                    [
                        api.prefix,
                        len(order.lines),
                        baseline * 1e6,
                        *(seconds / baseline for seconds in others),
                    ]
                )
    method = (
        "One extraction through each official SDK, with a transport that has no latency. The baseline sends "
        "a schema that was built beforehand and checks nothing but the types. Each library is in its default "
        "mode, and its figure is a multiple of the baseline. By default truecast also finds each value in "
        "the source, which no peer does. It can be below 1, since it passes the SDK a prebuilt request body."
    )
    if stream:
        method = (
            "The same, streamed in chunks of 16 characters. The baseline only joins the chunks. "
            "truecast also gives a preview for each chunk and validates each list item; instructor "
            "gives a preview for each chunk, and pydantic-ai one every 0.1 seconds. "
            "On Gemini both peers use function calling, which arrives in one chunk."
        )
    columns = ["API", "Order lines", f"{BASELINE}, CPU µs", *list(implementations)[1:]]
    return Table(f"CPU time per {'streamed ' * stream}call", method, columns, rows)


MODEL_DEFINITION = (
    "from pydantic import BaseModel\nclass Order(BaseModel): total: int\nreply = '{\"total\": 1}'\n"
)
# Each library's import, and the code that produces its first value.
STARTUP_PROGRAMS = {
    "Pydantic": ("from pydantic import BaseModel", "Order.model_validate_json(reply)"),
    "truecast": ("from truecast import parse", "parse(reply, Order)"),
    "truecast, with a repair": ("from truecast import parse", "parse('Sure: {total: 1,}', Order)"),
    "truecast's `Extractor`": (
        "from truecast import Extractor",
        "from truecast.testing import ScriptedModel\nExtractor(Order, ScriptedModel(reply)).extract('1')",
    ),
    "instructor": ("from instructor import openai_schema", "openai_schema(Order).model_validate_json(reply)"),
    "pydantic-ai": (
        "from pydantic_ai import Agent",
        "Agent('test', output_type=Order).run_sync('1')",
    ),
    "LangChain": (
        "from langchain_core.output_parsers import PydanticOutputParser",
        "PydanticOutputParser(pydantic_object=Order).parse(reply)",
    ),
    "LlamaIndex": (
        "from llama_index.core.output_parsers import PydanticOutputParser",
        "PydanticOutputParser(Order).parse(reply)",
    ),
}


def measure_startup_seconds(statement: str, first_use: str) -> list[float]:
    """Return the CPU seconds until the end of `statement` and of `first_use`, in a new interpreter."""
    print_elapsed = "print(time.process_time() - start)"
    program = "\n".join(
        [
            "import time",
            "start = time.process_time()",
            statement,
            print_elapsed,
            MODEL_DEFINITION,
            first_use,
            print_elapsed,
        ]
    )
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment)
    return list(map(float, output.split()[-2:]))


def measure_startup() -> Table:
    rounds = [
        {name: measure_startup_seconds(*start) for name, start in STARTUP_PROGRAMS.items()} for _ in range(9)
    ]
    best = {
        name: [min(timings[name][index] for timings in rounds) for index in (0, 1)]
        for name in STARTUP_PROGRAMS
    }
    baseline_import, baseline_value = best["Pydantic"]
    rows = [
        [
            name,
            import_time * 1e3,
            import_time / baseline_import,
            value_time * 1e3,
            value_time / baseline_value,
        ]
        for name, (import_time, value_time) in best.items()
    ]
    method = (
        "The best of nine fresh interpreters. Lazy imports only defer work, so the second figure includes "
        "defining a model class and parsing one value. No provider's SDK is called."
    )
    columns = ["Library", "Import, CPU ms", "Times Pydantic", "To a first value, CPU ms", "Times Pydantic"]
    return Table("Start-up time", method, columns, rows)


def run_benchmark() -> list[Table]:
    return [measure_calls(stream=False), measure_calls(stream=True), measure_startup()]
