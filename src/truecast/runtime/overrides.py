"""Validation in which the issues that a reviewer overrode do not fail the value.

Only a rule can be overridden: a user's after-validator, a check, or `Grounded`. Each of them receives a value
that already has its declared type, so the result is still a typed value. An after-validator that raises an
overridden message returns its input instead. Every other validator runs as usual.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.core.errors import Issue, ReplyError, sanitize_text
from truecast.core.results import Result
from truecast.core.validation_context import ValidationContext
from truecast.extraction.callbacks import run_checks
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.core_schemas import CoreSchemaIndex, copy_core_schema
from truecast.schema.generation import is_pydantic_function
from truecast.schema.validators import compile_core_validator


def validate_with_overrides(
    state: ExtractionState, draft: Draft, overrides: Collection[Issue]
) -> Result[Any]:
    """Validate and verify `draft`, ignoring the issues in `overrides`."""
    pipeline = state.config.parse_pipeline
    if overrides:
        pipeline = _OverridingPipeline(pipeline, overrides)
    return pipeline.validate_and_verify(draft, state.validation_context)


def run_checks_with_overrides(
    state: ExtractionState, result: Result[Any], overrides: Collection[Issue]
) -> Steps[Result[Any]]:
    """Run the checks on `result`, ignoring the issues in `overrides`."""
    checked = yield from run_checks(state, result)
    return result if _is_overridden(checked, overrides) else checked


def list_issues(result: Result[Any]) -> list[Issue]:
    """Return the issues of `result` as overrides are recorded: without their location in a reply."""
    issues = result.error.issues if isinstance(result.error, ReplyError) else ()
    return [replace(issue, place=None) for issue in issues]


def _is_overridden(result: Result[Any], overrides: Collection[Issue]) -> bool:
    issues = set(list_issues(result))
    return bool(issues) and issues <= set(overrides)


class _OverridingPipeline(ParsePipeline[Any]):
    """For `validate_and_verify` only: the fast path keeps the original validators."""

    def __init__(self, original: ParsePipeline[Any], overrides: Collection[Issue]) -> None:
        super().__init__(original.schema, **original.options)
        self._overrides = overrides
        messages = {issue.message for issue in overrides if issue.code in ("rule", "ungrounded")}
        self.compiled_schema = _OverridingSchema(original, messages)

    def validate_and_verify(self, draft: Draft, validation_context: ValidationContext) -> Result[Any]:
        result = super().validate_and_verify(draft, validation_context)
        if result.candidate is not None and _is_overridden(result, self._overrides):
            return replace(result, value=result.candidate, error=None, candidate=None)
        return result


class _OverridingSchema(CompiledSchema[Any]):
    def __init__(self, original: ParsePipeline[Any], messages: set[str]) -> None:
        options = original.options
        super().__init__(original.schema, locale=options.get("locale"), day_first=options.get("day_first"))
        if self._adapter is None:
            return
        self._core_schema = schema = copy_core_schema(self._core_schema)
        for node in CoreSchemaIndex(schema).find_reachable([schema]):
            if node["type"] == "function-after" and not is_pydantic_function(node):
                validator = partial(_call_validator, node["function"]["function"], messages)
                node["function"] = node["function"] | {"function": validator}
        self._validator = compile_core_validator(schema)


def _call_validator(validator: Callable[..., Any], messages: set[str], value: Any, *args: Any) -> Any:
    try:
        return validator(value, *args)
    except (ValueError, AssertionError) as error:
        if sanitize_text(str(error)) not in messages:
            raise
        return value
