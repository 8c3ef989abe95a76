"""Markers that select the checks on a field.

Each adds a keyword to the JSON Schema, which truecast acts on. Under plain Pydantic, `Grounded` and
`NoSensitive` run the same check in a validator.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonSchema, format_path
from truecast.core.results import to_json_data
from truecast.core.validation_context import current_validation_context
from truecast.fields.validation import create_redacted_error, get_validation_context
from truecast.schema.extensions import COUNT_OF, END, GROUNDED, INFERRED, NO_SENSITIVE
from truecast.schema.generation import SchemaGenerator
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.verification.verifier import Verifier


class _Marker:
    """The hooks are class methods, so that a marker written without parentheses also takes effect."""

    keyword: str

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchema:
        return {**handler(schema), cls.keyword: True}

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"


class _ValidatingMarker(_Marker):
    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        @cache
        def compile_field(name: str) -> tuple[Verifier, SchemaNode]:
            # The field's name labels its value, which helps to tell a card number from an order number.
            field_schema = SchemaGenerator().generate(TypeAdapter(source).core_schema)
            definitions = {"$defs": field_schema.pop("$defs", {})}
            schema = {
                "type": "object",
                "properties": {name: field_schema | {cls.keyword: True}},
            } | definitions
            return Verifier(schema), build_schema_graph(schema)

        def check_value(value: Any, info: core_schema.ValidationInfo) -> Any:
            context = get_validation_context(info)
            # Without a source, the value comes from the user's own code and not from a model.
            if current_validation_context.get() or (cls.keyword == GROUNDED and context.source is None):
                return value
            name = info.field_name or "value"
            verifier, root_node = compile_field(name)
            coerced = CoercionResult({name: to_json_data(value)}, root_node=root_node)
            code = "ungrounded" if cls.keyword == GROUNDED else "sensitive"
            for issue in verifier.verify(coerced, context).issues:
                if issue.code == code:
                    prefix = f"{format_path(issue.path[1:])} " if issue.path[1:] else ""
                    raise create_redacted_error(code, prefix + issue.message, value)
            return value

        return core_schema.with_info_after_validator_function(check_value, handler(source))


class Grounded(_ValidatingMarker):
    """The source must state the value. On a list or a model, it must state each value inside."""

    keyword = GROUNDED


class Inferred(_Marker):
    """The model derives or composes the value, so it needs no support in the source."""

    keyword = INFERRED


class NoSensitive(_ValidatingMarker):
    """The value may contain no card number or resident-registration number, at any depth."""

    keyword = NO_SENSITIVE


@dataclass(frozen=True)
class CountOf:
    """This integer is the length of the list in `field`. A reply in which they differ is `truncated`."""

    field: str

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchema:
        return {**handler(schema), COUNT_OF: self.field}


class EndMarker(_Marker):
    """This `bool`, the last field, must be true. A reply without it is `truncated`."""

    keyword = END
