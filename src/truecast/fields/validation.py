"""Helpers for the validators of the field types, which run under truecast and under plain Pydantic."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from pydantic_core import PydanticCustomError, ValidationError
from pydantic_core.core_schema import ValidationInfo

from truecast.core.errors import sanitize_value
from truecast.core.json_value import JsonSchema
from truecast.core.validation_context import ValidationContext, current_validation_context
from truecast.localization import ConversionError
from truecast.schema import extensions


def create_verbatim_keywords(subject: str) -> JsonSchema:
    """Return the JSON Schema keywords that tell the model to copy `subject` verbatim.

    The instruction is repeated in an extension keyword, because a user's description replaces this one.
    """
    instruction = f"{subject}, copied exactly as written"
    return {"description": instruction, extensions.REQUEST: instruction, extensions.RAW: True}


def get_validation_context(info: ValidationInfo) -> ValidationContext:
    """Return the active ValidationContext, with unset attributes taken from Pydantic's `info.context`."""
    validation_context = current_validation_context.get() or ValidationContext(user_context=info.context)
    if not isinstance(info.context, Mapping):
        return validation_context
    overrides = {
        name: value
        for name, expected_type in (
            ("source", str),
            ("today", date | str),
            ("locale", str),
            ("day_first", bool),
        )
        if getattr(validation_context, name) is None
        and isinstance(value := info.context.get(name), expected_type)
    }
    if isinstance(today := overrides.get("today"), str | datetime):
        overrides["today"] = (datetime.fromisoformat(today) if isinstance(today, str) else today).date()
    return replace(validation_context, **overrides)  # type: ignore[arg-type]


def create_redacted_error(code: str, message: str, value: Any) -> ValidationError:
    """Create an error with `value` redacted. Pydantic attaches the raw input to other exception types."""
    error = PydanticCustomError(code, "{message}", {"message": message})
    return ValidationError.from_exception_data(code, [{"type": error, "input": sanitize_value(value)}])


def to_validation_error(error: ConversionError, value: Any) -> ValidationError:
    return create_redacted_error("ambiguous" if error.ambiguous else "spelling_parsing", str(error), value)
