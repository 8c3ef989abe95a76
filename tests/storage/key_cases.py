"""The configurations whose fingerprints, identities and keys are pinned in data/keys.json."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Annotated, Literal, NotRequired, TypedDict
from uuid import UUID

from pydantic import AliasChoices, BaseModel, Field

from truecast import Extractor, Guards, Limits, Media, fields
from truecast.models import Anthropic, Gemini, Local, OpenAI, OpenAIChat, Profile
from truecast.testing import ScriptedModel

TODAY = date(2026, 3, 4)


class Item(BaseModel):
    name: str = Field(description="상품 이름")
    quantity: int = Field(1, ge=1)


class Cart(BaseModel):
    """A shopping cart."""

    customer: str
    items: list[Item]
    note: str | None = None


class Node(BaseModel):
    label: str
    children: list[Node] = []


class Card(BaseModel):
    kind: Literal["card"]
    issuer: str


class Cash(BaseModel):
    kind: Literal["cash"]


class Color(Enum):
    RED = "red"
    BLUE = "blue"


class Aliased(BaseModel):
    first_name: str = Field(alias="firstName")
    city: str = Field(validation_alias=AliasChoices("city", "town"))
    quantity: Annotated[int, fields.Formerly("qty")]


class Marked(BaseModel):
    count: Annotated[int, fields.CountOf("names")]
    names: Annotated[list[str], fields.Grounded()]
    note: Annotated[str, fields.NoSensitive()]
    done: Annotated[bool, fields.EndMarker()]


@dataclass
class Point:
    x: float
    y: float = 0.0


class Address(TypedDict):
    city: str
    postcode: NotRequired[str]


def check_cart(cart):
    return None


def build_default(source, error):
    return None


SCHEMAS = {
    "model": Cart,
    "dataclass": Point,
    "typed_dict": Address,
    "integer": int,
    "list": list[Item],
    "set": set[str],
    "enum": Color,
    "literal": Literal["a", "b", 1],
    "scalar_union": int | str | None,
    "model_union": Item | Cart,
    "tagged_union": Annotated[Card | Cash, Field(discriminator="kind")],
    "recursive": Node,
    "map": dict[str, Item],
    "integer_keys": dict[int, float],
    "tuple": tuple[str, int],
    "formats": tuple[date, datetime, time, UUID],
    "constrained": Annotated[str, Field(pattern=r"^[A-Z]+$", max_length=5)],
    "decimal": Decimal,
    "money": fields.Money,
    "money_in": Annotated[fields.Money, fields.MoneyIn("KRW", "ko")],
    "relative_date": fields.RelativeDate,
    "grounded": Annotated[str, fields.Grounded()],
    "markers": Marked,
    "aliases": Aliased,
    "json_object": {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
    "json_refs": {
        "type": "array",
        "items": {"$ref": "#/$defs/entry"},
        "$defs": {"entry": {"oneOf": [{"type": "string", "format": "date"}, {"enum": [1, None]}]}},
    },
}
PROVIDERS = [
    "openai:gpt-5",
    "openai-chat:gpt-4o",
    "anthropic:claude-haiku-4-5",
    "gemini:gemini-2.5-flash",
    "local",
]
# The pinned keys of "local" are those of the released default model.
RELEASED_MODELS = {"local": "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"}
MODELS = {
    "openai_settings": lambda: OpenAI("gpt-5", temperature=0.2, reasoning={"effort": "low"}, max_tokens=500),
    "openai_profile": lambda: OpenAI("gpt-4o", profile=Profile(modes=("tool",), dialect="openai")),
    "ollama": lambda: OpenAIChat("qwen3", base_url="http://localhost:11434/v1"),
    "vllm": lambda: OpenAIChat("qwen3", base_url="http://localhost:8000/v1", server="vllm", seed=1),
    "quirks": lambda: OpenAIChat("custom", profile={"modes": ["json"], "strict": False, "invents": True}),
    "anthropic_settings": lambda: Anthropic("claude-sonnet-4-5", max_tokens=2000, top_k=5, api_key="test"),
    "gemini_settings": lambda: Gemini("gemini-2.5-pro", temperature=0),
    "local_settings": lambda: Local("owner/name", context=2048, max_tokens=64, temperature=0.5, seed=7),
    "scripted": ScriptedModel,
}
OPTIONS = {
    "settings": {"settings": {"temperature": 0.5}},
    "guards": {"guards": Guards(end=True, counts=True)},
    "limits": {"limits": Limits(size=1000, depth=10)},
    "example_data": {"examples": [{"customer": "김", "items": [{"name": "pen", "quantity": 2}]}]},
    "example_instance": {"examples": [Cart(customer="Kim", items=[Item(name="pen")])]},
    "split": {"split": 2},
    "context": {"context": {"tags": {"b", "a"}, "limit": Decimal("1.50"), "day": TODAY}},
    "checks": {"checks": [check_cart]},
    "fallbacks": {
        "fallbacks": [RELEASED_MODELS["local"], build_default],
        "fixer": "anthropic:claude-haiku-4-5",
    },
    "system": {"system": "Be exact.", "max_tokens": 300},
    "parser": {
        "forbid_sensitive": True,
        "day_first": True,
        "locale": "de",
        "limits": Limits(),
        "guards": Guards(),
        "examples": [],
        "strict": True,
    },
}
SOURCES = {
    "korean": "펜 2개 주세요\n",
    "parts": ["first", "second"],
    "media_bytes": ["caption", Media(b"\x89PNG\xff\xfe\xfb", "image/png")],
    "media_url": Media("https://example.com/a.pdf", "application/pdf"),
    "chat": [
        {"role": "system", "content": "Be exact."},
        {"role": "user", "content": [{"type": "text", "text": "two pens"}]},
        {"role": "assistant", "content": "For whom?"},
        {"role": "user", "content": [{"image_url": {"url": "data:image/png;base64,AAEC"}}]},
    ],
}


def compute_digests(schema, model, **options):
    extractor = Extractor(schema, model, **options)
    return f"{extractor.identity} {extractor.key('two pens', today=TODAY)}"


def compute_pinned_values():
    """Every pinned value by case name."""
    values = {}
    for name, schema in SCHEMAS.items():
        values[f"fingerprint {name}"] = Extractor(schema, ScriptedModel("", repeat=True)).run("x").fingerprint
        for provider in PROVIDERS:
            model = RELEASED_MODELS.get(provider, provider)
            values[f"schema {name} {provider}"] = Extractor(schema, model).key("two pens", today=TODAY)
    for provider in PROVIDERS:
        for mode in ("auto", "native", "tool", "json", "prompt"):
            values[f"mode {mode} {provider}"] = compute_digests(
                Cart, RELEASED_MODELS.get(provider, provider), mode=mode
            )
    for name, build_model in MODELS.items():
        model = build_model()
        values[f"model {name}"] = f"{getattr(model, 'identity', None)} {compute_digests(Cart, model)}"
    for name, options in OPTIONS.items():
        values[f"options {name}"] = compute_digests(Cart, PROVIDERS[0], **options)
    extractor = Extractor(Cart, ScriptedModel())
    values |= {f"source {name}": extractor.key(source) for name, source in SOURCES.items()}
    values["call context"] = extractor.key("two pens", context={"ids": [2, 1]})
    return values
