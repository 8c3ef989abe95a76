"""instructor, pydantic-ai and LangExtract as functions from a text to a record, or to None for a failure.

Each uses JSON Schema structured output, temperature 0 and its default retries. llama.cpp turns that schema
into a grammar and does not show it to the model, so each prompt also describes the fields.
"""

import json
from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from benchmarks.labelled.datasets import Dataset, Record, get_type_name, list_facts

type ExtractRecord = Callable[[str], Record | None]

MODEL_NAME = "granite-3.3-2b-instruct"
MAX_TOKENS = 250
# LangExtract's format has one indented object per value.
LANGEXTRACT_MAX_TOKENS = 400
TASK = "Extract the fields from the text. If the text does not state a value, give null, or [] for a list."
LANGEXTRACT_TASK = (
    "Extract these classes in order of appearance. Use exact text for extractions, unless a class lists its"
    " values. Omit a class that the text does not state."
)
_PYTHON_TYPES = {"string": str, "integer": int, "number": float, "boolean": bool, "array": list[str]}


def _get_enum_values(field_schema: Record) -> list[str]:
    return [value for value in field_schema.get("enum", ()) if value is not None]


def build_pydantic_model(schema: Record) -> type[BaseModel]:
    """Return the model that a user would write for a flat `schema`, with its names and descriptions."""
    fields: dict[str, Any] = {}
    for name, field_schema in schema["properties"].items():
        values = _get_enum_values(field_schema)
        annotation = Literal[tuple(values)] if values else _PYTHON_TYPES[get_type_name(field_schema)]
        is_nullable = "null" in field_schema["type"]
        fields[name] = (
            annotation | None if is_nullable else annotation,
            Field(description=field_schema["description"]),
        )
    return create_model(schema["title"], __config__=ConfigDict(extra="forbid"), **fields)


def _describe_fields(schema: Record) -> str:
    lines = []
    for name, field_schema in schema["properties"].items():
        values = ", ".join(f'"{value}"' for value in _get_enum_values(field_schema))
        lines.append(f"- {name}: {field_schema['description']}{values and f'. One of {values}'}")
    return "\n".join(lines)


def create_instructor_extractor(dataset: Dataset, url: str) -> ExtractRecord:
    import instructor
    from instructor.core import IncompleteOutputException, InstructorRetryException
    from openai import OpenAI

    client = instructor.from_openai(OpenAI(base_url=url, api_key="unused"), mode=instructor.Mode.JSON_SCHEMA)
    response_model = build_pydantic_model(dataset.schema)
    instructions = f"{TASK}\n{_describe_fields(dataset.schema)}"

    def extract_record(text: str) -> Record | None:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        try:
            return client.create(
                model=MODEL_NAME,
                messages=messages,
                response_model=response_model,
                temperature=0,
                max_tokens=MAX_TOKENS,
            ).model_dump()
        except IncompleteOutputException, InstructorRetryException:
            return None

    return extract_record


def create_pydantic_ai_extractor(dataset: Dataset, url: str) -> ExtractRecord:
    from pydantic_ai import Agent, NativeOutput, UnexpectedModelBehavior
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    # As in its vLLM profile: pydantic-ai adds the schema to the instructions, in its own words.
    profile = OpenAIModelProfile(
        supports_json_schema_output=True, native_output_requires_schema_in_instructions=True
    )
    # Its rendering of the schema escapes non-ASCII characters, which a small model cannot read.
    descriptions = _describe_fields(dataset.schema)
    agent = Agent(
        OpenAIChatModel(MODEL_NAME, provider=OpenAIProvider(base_url=url, api_key="unused"), profile=profile),
        output_type=NativeOutput(build_pydantic_model(dataset.schema)),
        instructions=TASK if descriptions.isascii() else f"{TASK}\n{descriptions}",
        model_settings={"temperature": 0, "max_tokens": MAX_TOKENS},
    )

    def extract_record(text: str) -> Record | None:
        try:
            return agent.run_sync(text).output.model_dump()
        except UnexpectedModelBehavior:
            return None

    return extract_record


def _build_extraction_schema(name: str, field_schema: Record) -> Record:
    """Return the schema of one LangExtract extraction. Its value is a string or a number."""
    type_name = get_type_name(field_schema)
    values = ["true", "false"] if type_name == "boolean" else _get_enum_values(field_schema)
    value_schema = {"type": type_name if type_name in ("integer", "number") else "string"}
    properties = {
        name: value_schema | ({"enum": values} if values else {}),
        # LangExtract writes this key in its rendering of the example, so the grammar must allow it.
        f"{name}_attributes": {"type": "object", "properties": {}, "additionalProperties": False},
    }
    return {"type": "object", "properties": properties, "required": [name], "additionalProperties": False}


def build_record(schema: Record, extractions: list[tuple[str, str]]) -> Record:
    """Convert (class, text) pairs to a record. A scalar field takes its first extraction."""
    record: Record = {}
    for name, text in extractions:
        type_name = get_type_name(schema["properties"][name])
        if type_name == "array":
            record.setdefault(name, []).append(text)
        else:
            record.setdefault(name, text if type_name == "string" else json.loads(text))
    return record


def create_langextract_extractor(dataset: Dataset, url: str) -> ExtractRecord:
    import langextract as lx
    from langextract.factory import ModelConfig

    # The example is the even row that fills the most fields.
    example = max(dataset.rows[::2], key=lambda row: len(dict(list_facts(row.expected))))
    facts = [
        (name, value if isinstance(value, str) else json.dumps(value))
        for name, value in list_facts(example.expected)
    ]
    facts.sort(key=lambda fact: example.source.find(fact[1]) % (len(example.source) + 1))
    provider_options = {
        "base_url": url,
        "api_key": "unused",
        "temperature": 0,
        "max_output_tokens": LANGEXTRACT_MAX_TOKENS,
    }
    options = {
        "prompt_description": f"{LANGEXTRACT_TASK}\n{_describe_fields(dataset.schema)}",
        "examples": [lx.data.ExampleData(example.source, [lx.data.Extraction(*fact) for fact in facts])],
        "config": ModelConfig(MODEL_NAME, "openai", provider_options),
        # A schema derived from the example would allow only the example's classes.
        "output_schema": lx.schema.extractions_schema(
            *(_build_extraction_schema(*item) for item in dataset.schema["properties"].items())
        ),
        "show_progress": False,
    }

    def extract_record(text: str) -> Record | None:
        extractions = lx.extract(text, **options).extractions
        # LangExtract returns no extractions, and raises no error, for a reply that it cannot parse.
        return (
            build_record(
                dataset.schema, [(item.extraction_class, item.extraction_text) for item in extractions]
            )
            or None
        )

    return extract_record


PEER_FACTORIES = {
    "instructor": create_instructor_extractor,
    "pydantic-ai": create_pydantic_ai_extractor,
    "LangExtract": create_langextract_extractor,
}
