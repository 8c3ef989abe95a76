"""Calling the user's functions: checks on a valid value, and fallbacks after all models have failed."""

from collections.abc import Iterable
from dataclasses import is_dataclass, replace
from typing import Any

from pydantic import BaseModel, TypeAdapter

from truecast.core.errors import Issue, ReplyError
from truecast.core.results import Result
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import CallFunction, Steps
from truecast.extraction.support import defer_evidence


def run_checks(state: ExtractionState, result: Result[Any]) -> Steps[Result[Any]]:
    """Return `result`, or an `invalid` failure with the issues that the checks report."""
    issues: list[Issue] = []
    for check in state.config.checks if result.ok else ():
        try:
            outcome = yield CallFunction(check, (result.value,))
        except ValueError as error:
            outcome = str(error) or False
        issues += _convert_to_issues(outcome, getattr(check, "__name__", "check"))
    if not issues:
        return result
    return replace(
        result, value=None, accepted=None, error=ReplyError("invalid", "the value fails a check", issues)
    )


def _convert_to_issues(outcome: Any, check_name: str) -> Iterable[Issue]:
    if outcome is None or outcome is True:
        return ()
    if outcome is False:
        return [Issue((), f"fails the check {check_name}")]
    issues = outcome if isinstance(outcome, list | tuple) else [outcome]
    for issue in issues:
        if not isinstance(issue, str | Issue):
            raise TypeError(
                f"the check {check_name} must return None, a bool, a str, an Issue or a list of str and "
                f"Issue, got {type(issue).__name__}"
            )
    return [issue if isinstance(issue, Issue) else Issue((), issue) for issue in issues]


def run_fallbacks(state: ExtractionState, failure: Result[Any]) -> Steps[Result[Any]]:
    """Return the first valid value that a fallback function returns, or else the last failure."""
    result = failure
    for fallback in state.config.fallbacks:
        try:
            value = yield CallFunction(fallback, (state.validation_context.source, failure.error))
        except ValueError:
            continue
        if value is None:
            continue
        result = yield from run_checks(state, _validate_fallback_value(state, value))
        result = replace(defer_evidence(state, result), produced_by="fallback")
        if result.ok:
            break
    return result


def _validate_fallback_value(state: ExtractionState, value: Any) -> Result[Any]:
    parse_pipeline, is_instance = state.config.parse_pipeline, _is_model_instance(value)
    data = parse_pipeline.compiled_schema.dump_value(value)
    if is_instance and not parse_pipeline.compiled_schema.coerce(data, is_stored=True).is_valid:
        # A class may have serialization aliases that differ from its validation aliases, or computed fields.
        data = TypeAdapter[Any](Any).dump_python(value, mode="json", by_alias=False, round_trip=True)
    result = parse_pipeline.validate_and_verify(
        parse_pipeline.create_draft(data, is_stored=True), state.validation_context
    )
    if result.ok and is_instance and type(value) is type(result.value):
        # Serialization loses secrets and excluded fields, and validation applies each conversion again.
        return replace(result, value=value)
    return result


def _is_model_instance(value: Any) -> bool:
    """Return whether `value` is a Pydantic model or a dataclass instance, or a sequence of them."""
    if isinstance(value, list | tuple):
        return all(map(_is_model_instance, value))
    return isinstance(value, BaseModel) or is_dataclass(value)
