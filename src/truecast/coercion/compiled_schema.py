"""A schema, compiled once, that coerces and validates values."""

import hashlib
import json
import math
import re
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Any

import jiter
from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter
from pydantic_core import SchemaValidator, ValidationError, core_schema

from truecast.coercion.fast_path_matcher import FastPathMatcher
from truecast.coercion.result import CoercionResult
from truecast.core.errors import MAX_ISSUES, Issue, ReplyError, SchemaError
from truecast.core.json_value import JsonSchema, JsonValue, MissingValue, NumberLiteral, Path, dump_json
from truecast.core.results import to_json_data
from truecast.core.validation_context import ValidationContext, current_validation_context
from truecast.schema import extensions
from truecast.schema.discriminators import add_discriminators, add_tags
from truecast.schema.generation import SchemaGenerator
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.schema.keywords import find_unknown_keywords, iter_subschemas
from truecast.schema.pinned_unions import add_pin_dispatch, pin_branches
from truecast.schema.strict_unions import make_unions_strict
from truecast.schema.validators import (
    compile_core_validator,
    compile_item_validator,
    compile_json_validator,
    convert_pydantic_error,
)

if TYPE_CHECKING:
    from truecast.coercion.open_objects import ExactKeyValidator
    from truecast.schema.json_schema_issues import JsonSchemaExplainer

_INVALID: Any = object()
_NOT_JSON_ISSUE = Issue((), "contains an unpaired surrogate, or a number with thousands of digits", "type")
# Matches every number that a JSON parser may round to infinity or to an integer.
_MAY_BE_ROUNDED = SchemaValidator(
    core_schema.str_schema(pattern=r"[0-9][eE][-+]?[0-9]+(?:[\s,}\]]|$)|[0-9]{9}\.|\.(?:0{7}|9{7})")
)


@dataclass(slots=True)
class Validated[T]:
    value: T | None
    issues: list[Issue]
    # The JSON that was validated.
    accepted: str


class CompiledSchema[T]:
    def __init__(self, schema: Any, *, locale: str | None = None, day_first: bool | None = None) -> None:
        if locale is not None:
            from truecast.localization.currencies import get_locale_conventions

            get_locale_conventions(locale)  # Raises for one that is unknown.
        self._validation_context = ValidationContext(locale=locale, day_first=day_first)
        self._adapter: TypeAdapter[T] | None = None
        self._upgrades: dict[str, Callable[..., Any]] = {}
        self._validator: Any
        # For the schema of a list's items, the path of that list.
        self._list_path: Path | None = None
        if isinstance(schema, dict):
            if unknown_keywords := find_unknown_keywords(schema):
                raise SchemaError(
                    f"not a JSON Schema: `{unknown_keywords[0]}` is no keyword, so any value would be "
                    'valid. Put fields under "properties"; for a tool definition, pass its parameter schema'
                )
            self.json_schema: JsonSchema = schema
            self._validator = compile_json_validator(schema)
        else:
            self._adapter, self.json_schema, self._upgrades = _compile_type(schema)
            self._core_schema = make_unions_strict(self._adapter.core_schema)
            is_unchanged = self._core_schema is self._adapter.core_schema
            self._validator = (
                self._adapter.validator if is_unchanged else compile_core_validator(self._core_schema)
            )
        text = json.dumps(self.json_schema, default=str)
        self.fingerprint = hashlib.sha256(text.encode()).hexdigest()[:12]
        self.name = str(
            self.json_schema.get("title") or (schema.__name__ if isinstance(schema, type) else "value")
        )
        # A subschema of a type's JSON Schema is coerced like the type.
        self._is_typed = (
            self._adapter is not None or extensions.DISCARDS in text or extensions.DECIMAL in text
        )
        self._has_discriminator = extensions.TAG_KEY in text
        self._has_user_validator = extensions.RAW in text
        self.root_node = build_schema_graph(self.json_schema, is_typed=self._is_typed)
        self._has_localized_decimals = self._has_money_context = False
        if locale is not None and extensions.DECIMAL in text:
            self._has_localized_decimals = get_locale_conventions(locale).decimal_separator == ","
        if self._adapter and extensions.MONEY in text:
            from truecast.coercion.currency_check import has_money_context

            self._has_money_context = has_money_context(self.json_schema)

    @cached_property
    def field_names(self) -> frozenset[str]:
        """The keys of the root object, or of the objects in the root list."""
        return frozenset(key for option in self.root_node.options_and_item_options for key in option.fields)

    @cached_property
    def format_note(self) -> str:
        """An instruction on what validation requires of a JSON Schema, but not of the same Python type.

        It is separate from the rendered instructions, which are part of storage keys.
        """
        formats = (schema.get("format") for schema in iter_subschemas(self.json_schema))
        if self.root_node.graph.is_typed or not any(name in ("time", "date-time") for name in formats):
            return ""
        return "End each time and date-time with its UTC offset, such as Z or +09:00."

    @cached_property
    def _fast_path_matcher(self) -> FastPathMatcher:
        return FastPathMatcher(self.root_node)

    @cached_property
    def _explainer(self) -> JsonSchemaExplainer:
        from truecast.schema.json_schema_issues import JsonSchemaExplainer

        return JsonSchemaExplainer(self.root_node, self._validator)

    def may_group_digits(self, text: str) -> bool:
        """Whether the reply `text` may hold a quoted Decimal whose point is a thousands separator."""
        return self._has_localized_decimals and re.search(r'"-?[1-9]\d{0,2}\.\d{3}"', text) is not None

    @cached_property
    def _checked_validator(self) -> Any:
        """The validator for inexact input. It obeys pinned branches and checks user validators' output."""
        from truecast.coercion.validator_output import add_output_checks

        schema = add_pin_dispatch(add_output_checks(self._core_schema, self._validation_context))
        if self._list_path is None:
            return compile_core_validator(schema)
        return compile_item_validator(schema, self._list_path)

    @cached_property
    def _exact_key_validator(self) -> ExactKeyValidator:
        from truecast.coercion.open_objects import ExactKeyValidator

        schema = self.json_schema if self._list_path is None else self.root_node.to_json_schema()
        return ExactKeyValidator(schema, self.root_node, self._validator)

    def validate_exact_json(self, text: str, validation_context: ValidationContext) -> Validated[T] | None:
        """Validate `text` if it needs no coercion. Otherwise return None, without running user code."""
        if not self._is_typed:
            data = self._parse_if_valid(text)
            return None if data is _INVALID else Validated(data, [], text)
        match = (
            self._fast_path_matcher.match_reply(text)
            if self._adapter and not self._has_money_context
            else None
        )
        if match is None or (match[1] and _parse_strict_json(text) is _INVALID):
            return None
        validated = self._validate_json(match[0], validation_context)
        return None if validated.issues == [_NOT_JSON_ISSUE] else validated

    def coerce(self, value: JsonValue, *, is_stored: bool = False) -> CoercionResult:
        """Convert `value` to the schema's types. No validator runs."""
        from truecast.coercion import wrappers
        from truecast.coercion.coercer import Coercer

        root, text = self.root_node, dump_json(value)
        needs_coercer = self._has_money_context or (not is_stored and self.may_group_digits(text))
        if self._is_typed and not needs_coercer and (exact_text := self._fast_path_matcher.match_tree(text)):
            return CoercionResult(value, json_text=exact_text, root_node=root)
        if not self._is_typed and self._parse_if_valid(text) is not _INVALID:
            is_related = wrappers.resembles_schema(root, value)
            return CoercionResult(value, is_related=is_related, json_text=text, root_node=root)
        if wrappers.is_schema_echo(root, value):
            error = ReplyError("no_value", "the reply echoes the schema")
            return CoercionResult(value, error=error, is_related=False, root_node=root)
        result = Coercer(replace(self._validation_context, is_stored=is_stored), self._upgrades).coerce(
            root, value
        )
        if self._has_money_context and result.is_valid:
            from truecast.coercion.currency_check import resolve_money_fields

            resolve_money_fields(root, result, self._validation_context.locale)
        result.is_related = bool(result.error) or wrappers.resembles_schema(root, result.data)
        result.root_node = root
        return result

    def validate(self, coerced: CoercionResult, validation_context: ValidationContext) -> Validated[T]:
        """Run the validator once, omitting its issues at or below a path where coercion found one."""
        if not coerced.issue_records:
            return self._validate_json(
                coerced.json_text or dump_json(coerced.data), validation_context, coerced
            )
        if len(coerced.issues) >= MAX_ISSUES:
            return Validated(None, coerced.issues, "")
        text = dump_json(_replace_non_json_scalars(coerced.data))
        validated = self._validate_json(text, validation_context, coerced)
        issue_paths = {issue.path for issue in coerced.issues}
        other_issues = [
            issue
            for issue in validated.issues
            if issue_paths.isdisjoint(issue.path[:depth] for depth in range(len(issue.path) + 1))
        ]
        return Validated(None, coerced.issues + other_issues, validated.accepted)

    def dump_value(self, value: Any) -> JsonValue:
        """Return `value` as plain data that names its class wherever a reply has to."""
        data = to_json_data(value)
        return add_tags(self.root_node, value, data) if self._has_discriminator else data

    def get_item_schema(self, path: Path) -> CompiledSchema[Any] | None:
        """Return the schema of the items of the list at `path`."""
        node: SchemaNode | None = self.root_node
        for step in path:
            container = node and node.get_only_option("object")
            is_known = container and (step in container.fields or not container.fields)
            node = container.get_child(step) if container and is_known else None
        container = node and node.get_only_option("array")
        if not container or container.prefix_items:
            return None
        item_schema: CompiledSchema[Any] = copy(self)
        for cached_name in (
            "_fast_path_matcher",
            "_explainer",
            "_checked_validator",
            "_exact_key_validator",
            "field_names",
        ):
            vars(item_schema).pop(cached_name, None)
        item_schema.root_node, item_schema._list_path = container.item, path
        if self._adapter:
            item_schema._validator = compile_item_validator(self._core_schema, path)
        else:
            item_schema._validator = compile_json_validator(container.item.to_json_schema())
        return item_schema if item_schema._validator else None

    def _parse_if_valid(self, text: str) -> Any:
        """Parse `text` if the dict schema accepts it and it is neither a tool call nor a schema echo."""
        data = _parse_strict_json(text)
        if data is _INVALID or _is_rounded(text) or not self._exact_key_validator.is_valid(data):
            return _INVALID
        if isinstance(data, dict) and self.field_names and not data.keys() <= self.field_names:
            from truecast.coercion.wrappers import is_envelope_or_echo

            return _INVALID if is_envelope_or_echo(self.root_node, data) else data
        return data

    def _validate_json(
        self,
        text: str,
        validation_context: ValidationContext,
        coerced: CoercionResult | None = None,
    ) -> Validated[T]:
        if self._adapter is None:
            if (data := _parse_strict_json(text)) is _INVALID:
                return Validated(None, [_NOT_JSON_ISSUE], text)
            if self._validator.is_valid(data):
                return Validated(data, [], text)
            return Validated(
                data, self._explainer.find_issues(data, dict(coerced.branch_records if coerced else ())), text
            )
        validator, pinned_text = self._validator, text
        if coerced and not coerced.json_text and (coerced.pin_records or self._has_user_validator):
            validator = self._checked_validator
            if coerced.pin_records:
                data = _replace_non_json_scalars(coerced.data) if coerced.issue_records else coerced.data
                pinned_text = dump_json(pin_branches(data, dict(coerced.pin_records)))
        token = current_validation_context.set(validation_context)
        try:
            value = validator.validate_json(pinned_text, context=validation_context.user_context)
            return Validated(value, [], text)
        except ValidationError as error:
            data = _parse_strict_json(text)
            return Validated(
                None, [_NOT_JSON_ISSUE] if data is _INVALID else convert_pydantic_error(error, data), text
            )
        finally:
            current_validation_context.reset(token)


def _parse_strict_json(text: str) -> Any:
    try:
        return jiter.from_json(text.encode(), allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        return _INVALID


def _is_rounded(text: str) -> bool:
    """Whether a number in valid JSON would be rounded to an integer or to infinity."""
    numbers: list[str] = []
    if _MAY_BE_ROUNDED.isinstance_python(text):
        json.loads(text, parse_float=numbers.append, parse_int=str)
    suspects = (number for number in numbers if math.isinf(float(number)) or float(number).is_integer())
    return any(len(number) > 20 or Decimal(number) != Decimal(repr(float(number))) for number in suspects)


def _replace_non_json_scalars(value: JsonValue) -> JsonValue:
    """Return `value` with null for each scalar that has no JSON form, so that the rest can be validated."""
    if isinstance(value, dict):
        return {key: _replace_non_json_scalars(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_replace_non_json_scalars, value))
    return (
        None
        if isinstance(value, (NumberLiteral, MissingValue))
        and _parse_strict_json(dump_json(value)) is _INVALID
        else value
    )


def _compile_type(schema: Any) -> tuple[TypeAdapter[Any], JsonSchema, dict[str, Callable[..., Any]]]:
    if isinstance(schema, (str, bytes, list)):
        raise SchemaError(f"a schema is a type or a JSON Schema dict, not a {type(schema).__name__}")
    try:
        adapter, generator = TypeAdapter(schema), SchemaGenerator()
        adapter.rebuild()
        return adapter, add_discriminators(generator.generate(adapter.core_schema)), generator.upgrades
    except (PydanticUserError, PydanticUndefinedAnnotation) as error:
        reason = error.message.partition("\n")[0]
    raise SchemaError(f"Pydantic cannot validate this schema from JSON: {reason}")
