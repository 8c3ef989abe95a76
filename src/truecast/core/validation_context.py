"""The inputs of validation besides the schema and the value."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import date
from typing import Any


@dataclass(frozen=True, slots=True)
class ValidationContext:
    # The user's own validation context, passed to Pydantic unchanged.
    user_context: Any = field(default=None, repr=False)
    # The text that the value was extracted from.
    source: str | None = field(default=None, repr=False)
    # The reference date for phrases such as `tomorrow`.
    today: date | None = None
    locale: str | None = None
    day_first: bool | None = None
    # Whether parsing omits the evidence that no field marker needs, as with `verify="off"`.
    defers_evidence: bool = False
    # Whether a program serialized the value, so that its Decimals have a decimal point in any locale.
    is_stored: bool = False
    # What higher layers derive from the fields above, such as the source index. It lives for one extraction.
    derived: dict[type, Any] = field(default_factory=dict, init=False, repr=False, compare=False)


# Set while truecast validates, so that field types can read it without modifying the user's context.
current_validation_context: ContextVar[ValidationContext | None] = ContextVar(
    "truecast_validation_context", default=None
)
