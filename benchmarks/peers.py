"""Every parser behind one signature: `PARSERS[name](model)(text)` returns an instance, or raises.

Peers run with their own defaults, and each is imported when first used. Parsing opens no connection.
"""

import os
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from pydantic import BaseModel

import truecast
from benchmarks.peer_schemas import Schema, generate_baml_source

# With backtraces on, the Rust peers pay for one on each internal error.
os.environ.update(RUST_BACKTRACE="0", BAML_LOG="off")

Model = type[BaseModel]
Parse = Callable[[str], Any]


def build_langchain_parser(model: Model) -> Parse:
    from langchain_core.output_parsers import PydanticOutputParser

    return PydanticOutputParser(pydantic_object=model).parse


def build_instructor_parser(model: Model) -> Parse:
    """The two steps of its MD_JSON mode, the most lenient one. `strict=True` is the default of `create`."""
    from instructor.v2.core.json import extract_json_from_codeblock

    return lambda text: model.model_validate_json(extract_json_from_codeblock(text), strict=True)


def build_pydantic_ai_parser(model: Model) -> Parse:
    """The two steps by which it validates text output."""
    from pydantic_ai._utils import strip_markdown_fences

    return lambda text: model.model_validate_json(strip_markdown_fences(text) or "{}")


def make_repair_factory(module: str) -> Callable[[Model], Parse]:
    """`module.loads`, then Pydantic."""

    def build_parser(model: Model) -> Parse:
        loads = import_module(module).loads
        return lambda text: model.model_validate(loads(text))

    return build_parser


def build_json_repair_parser(model: Model) -> Parse:
    from json_repair import loads

    schema = model.model_json_schema()
    return lambda text: model.model_validate(loads(text, schema=schema))


def build_baml_parser(model: Model) -> Parse:
    parse = Baml(model.model_json_schema()).parse
    return lambda text: model.model_validate(parse(text))


class Baml:
    """BAML's runtime for one JSON Schema, called as its generated client calls it.

    BAML has no defaults, so a field that is not required becomes `T?`, and its null is dropped.
    """

    def __init__(self, schema: Schema) -> None:
        from baml_py import BamlRuntime

        source, classes = generate_baml_source(schema)
        self._runtime = BamlRuntime.from_files("baml_src", {"main.baml": source}, {})
        self._context = self._runtime.create_context_manager()
        self._types = ModuleType("types")
        vars(self._types).update({name: _create_generated_class(*fields) for name, fields in classes.items()})

    def parse(self, text: str) -> Any:
        """`b.parse.F(text)`, as plain data."""
        types = self._types
        return self._runtime.parse_llm_response(
            "F", text, types, types, types, False, self._context, None, None, {}
        )

    def render_instructions(self) -> str:
        """The rendered `{{ ctx.output_format }}`. The request is built, and never sent."""
        request = self._runtime.build_request_sync("F", {}, self._context, None, None, {}, False)
        content = request.body.json()["messages"][0]["content"]
        return content if isinstance(content, str) else content[0]["text"]


def _create_generated_class(renames: dict[str, str], optional: set[str]) -> type:
    """Return a substitute for the class to which BAML passes the parsed fields."""

    def map_fields(fields: dict[str, Any]) -> dict[str, Any]:
        if not renames and not optional:
            return fields
        retained = {key: value for key, value in fields.items() if value is not None or key not in optional}
        return {renames.get(key, key): value for key, value in retained.items()}

    return type("Generated", (), {"model_validate": staticmethod(map_fields)})


PARSERS: dict[str, Callable[[Model], Parse]] = {
    "truecast": lambda model: truecast.Parser(model).parse,
    "Pydantic": lambda model: model.model_validate_json,
    "instructor": build_instructor_parser,
    "pydantic-ai": build_pydantic_ai_parser,
    "LangChain": build_langchain_parser,
    "BAML": build_baml_parser,
    "json_repair": make_repair_factory("json_repair"),
    "json_repair with schema": build_json_repair_parser,
    "jsonmend": make_repair_factory("jsonmend"),
    "fast-json-repair": make_repair_factory("fast_json_repair"),
    "repairjson": make_repair_factory("repairjson"),
}
