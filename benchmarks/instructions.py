"""Token counts of each library's format instructions, and the error of lint's token estimate."""

import json
import logging
from contextlib import suppress
from datetime import date
from statistics import median
from typing import Literal

import httpx2
import openai
from pydantic import BaseModel, Field

from benchmarks.measurement import Table
from benchmarks.peers import Baml
from truecast import Parser
from truecast.linting import estimate_tokens
from truecast.schema.keywords import transform_schema


class Contact(BaseModel):
    name: str
    email: str
    age: int


class Address(BaseModel):
    street: str
    city: str
    postcode: str


class Line(BaseModel):
    sku: str = Field(description="Product code")
    quantity: int = Field(ge=1)
    price: float = Field(gt=0, description="Unit price in won")


class Order(BaseModel):
    order_id: str = Field(pattern=r"^ORD-\d{6}$", description="Order number")
    customer: str = Field(description="Full name")
    address: Address
    lines: list[Line]
    status: Literal["open", "paid", "shipped"]
    ship_date: date | None = None


class KoreanOrder(BaseModel):
    고객명: str = Field(description="주문한 사람의 이름")
    품목: list[str] = Field(description="주문한 상품")
    금액: int = Field(ge=0, description="부가세를 포함한 총액")
    상태: Literal["접수", "배송중", "완료"]


class Shipment(BaseModel):
    sender: Address
    receiver: Address
    stops: list[Address]
    weights: dict[str, float]
    fragile: bool = False


class Comment(BaseModel):
    author: str
    text: str
    replies: list[Comment]


class Diagnosis(BaseModel):
    code: str = Field(pattern=r"^[A-Z]\d{2}(\.\d{1,2})?$")
    confidence: float = Field(ge=0, le=1)
    reasons: list[str] = Field(min_length=1, max_length=5)
    onset: date


SCHEMAS = [Contact, Order, KoreanOrder, Shipment, Comment, Diagnosis]


def _capture_instructions(send_request):
    """Return the text that a library adds to an empty prompt, read from the request that it sends."""
    request_bodies = []

    def reject_request(request):
        request_bodies.append(json.loads(request.content))
        return httpx2.Response(400, json={"error": {"message": "the mock only records requests"}})

    with suppress(Exception):
        send_request(
            httpx2.MockTransport(reject_request), {"api_key": "none", "base_url": "http://127.0.0.1:9/v1"}
        )
    contents = [message["content"] for message in request_bodies[0]["messages"]]
    texts = [
        content if isinstance(content, str) else "".join(part["text"] for part in content)
        for content in contents
    ]
    return "\n".join(texts).strip()


def _render_instructor(schema):
    import instructor

    logging.getLogger("instructor").setLevel(logging.CRITICAL)  # The 400 response is expected.

    def send_request(transport, client_options):
        client = openai.OpenAI(http_client=httpx2.Client(transport=transport), **client_options)
        instructor.from_openai(client, mode=instructor.Mode.JSON).create(
            model="m", response_model=schema, messages=[{"role": "user", "content": ""}], max_retries=0
        )

    return _capture_instructions(send_request)


def _render_pydantic_ai(schema):
    from pydantic_ai import Agent, PromptedOutput
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    def send_request(transport, client_options):
        client = openai.AsyncOpenAI(http_client=httpx2.AsyncClient(transport=transport), **client_options)
        model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=client))
        Agent(model, output_type=PromptedOutput(schema)).run_sync("")

    return _capture_instructions(send_request)


def _render_langchain(schema):
    from langchain_core.output_parsers import PydanticOutputParser

    return PydanticOutputParser(pydantic_object=schema).get_format_instructions()


def _render_without_constraints(schema):
    """Return truecast's instructions for only the keywords that BAML renders."""

    def strip_constraints(node):
        retained_keywords = {
            "type",
            "properties",
            "required",
            "additionalProperties",
            "items",
            "enum",
            "anyOf",
            "default",
        }
        retained_keywords |= {"$ref", "$defs"} | ({"description"} if "properties" not in node else set())
        return {keyword: value for keyword, value in node.items() if keyword in retained_keywords}

    return Parser(transform_schema(schema.model_json_schema(), strip_constraints)).instructions()


RENDERERS = {
    "truecast": lambda schema: Parser(schema).instructions(),
    "truecast, without constraints": _render_without_constraints,
    "BAML": lambda schema: Baml(schema.model_json_schema()).render_instructions(),
    "pydantic-ai": _render_pydantic_ai,
    "LangChain": _render_langchain,
    "instructor": _render_instructor,
}


def _load_tokenizers():
    from huggingface_hub import hf_hub_download
    from llama_index.core.utils import get_tokenizer  # Ships cl100k's data.
    from tokenizers import Tokenizer

    smollm_tokenizer = Tokenizer.from_file(
        hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json")
    ).compile()
    return {"cl100k": get_tokenizer("gpt-4"), "SmolLM2": lambda text: smollm_tokenizer.encode(text).ids}


def run_benchmark() -> list[Table]:
    texts = {schema.__name__: [render(schema) for render in RENDERERS.values()] for schema in SCHEMAS}
    tokenizers = _load_tokenizers()
    tables = [
        Table(
            f"Tokens of format instructions ({name})",
            "All the text that each library adds to a prompt. "
            "BAML's has no constraints, formats or docstrings.",
            ["schema", *RENDERERS],
            [[schema, *(len(encode(text)) for text in row)] for schema, row in texts.items()],
        )
        for name, encode in tokenizers.items()
    ]
    errors = [abs(estimate_tokens(row[0]) / len(tokenizers["cl100k"](row[0])) - 1) for row in texts.values()]
    estimate = Table(
        "Lint's token estimate",
        "Its error against cl100k on the same schemas.",
        ["median", "worst"],
        [[f"{median(errors):.0%}", f"{max(errors):.0%}"]],
    )
    return [*tables, estimate]
