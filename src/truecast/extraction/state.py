"""The input, configuration and mutable state of an extraction."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

from truecast.core.errors import ProviderError, ReplyError
from truecast.core.messages import Message, join_source_text
from truecast.core.results import Attempt
from truecast.core.validation_context import ValidationContext
from truecast.extraction.budget import Budget, BudgetTracker
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.request_schema import ModelBinding, RequestSchema
from truecast.extraction.splitting import SchemaPart
from truecast.extraction.steps import Steps
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline

type VerifyMode = Literal["auto", "strict", "off"]


@dataclass(frozen=True, slots=True)
class ExtractionInput:
    """The source, as chat messages and a system prompt."""

    messages: tuple[Message, ...]
    system: str = field(default="", repr=False)
    # The source's own reference date, such as an email's.
    today: date | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(join_source_text(message.parts) for message in self.messages)

    @property
    def has_media(self) -> bool:
        """Whether the model sees content that is not in `text`."""
        parts = (part for message in self.messages for part in message.parts)
        return not all(isinstance(part, str) or part.is_text_complete for part in parts)

    @property
    def is_empty(self) -> bool:
        parts = (part for message in self.messages for part in message.parts)
        return all(isinstance(part, str) and (not part or part.isspace()) for part in parts)


@dataclass(frozen=True, slots=True)
class ExtractionConfig:
    """The settings that all extractions of an `Extractor` share."""

    parse_pipeline: ParsePipeline[Any]
    request_schema: RequestSchema
    bindings: tuple[ModelBinding, ...]
    fixer: ModelBinding | None
    fallbacks: tuple[Callable[..., Any], ...]
    checks: tuple[Callable[..., Any], ...]
    parts: tuple[SchemaPart, ...]
    system: str
    retries: int
    max_tokens: int | None
    # None selects the default, which grows with the number of chunks.
    budget: Budget | None
    verify: VerifyMode
    # None selects the threshold of each model's profile.
    min_confidence: float | None

    def get_min_confidence(self, binding: ModelBinding) -> float:
        return binding.profile.min_confidence if self.min_confidence is None else self.min_confidence


class ExtractionState:
    """The remaining budget and the attempts of one extraction."""

    def __init__(
        self,
        config: ExtractionConfig,
        input: ExtractionInput,
        validation_context: ValidationContext,
        clock: Callable[[], float],
    ) -> None:
        self.config = config
        self.input = input
        self.validation_context = validation_context
        self.clock = clock
        self.budget_tracker = BudgetTracker(config.budget, clock)
        self.attempts: list[Attempt] = []
        self.exchanges: list[ModelExchange] = []
        # The exchange of the last attempt, until `finish_attempt` is called.
        self.pending_exchange: ModelExchange | None = None
        self.last_validated: Response | None = None

    @property
    def draft(self) -> Draft | None:
        """The last draft that was validated, for the review of a failure."""
        return self.last_validated.draft if self.last_validated else None

    def finish_attempt(self, validation_error: ReplyError | ProviderError | None = None) -> Steps[None]:
        """Record the error of the pending attempt, if one is pending, and yield that attempt.

        Its error is the parse error of its reply, or else `validation_error`.
        """
        if (exchange := self.pending_exchange) is None:
            return
        self.pending_exchange = None
        if error := exchange.parse_error or validation_error:
            self.attempts[-1] = replace(self.attempts[-1], error=error)
        yield self.attempts[-1]
