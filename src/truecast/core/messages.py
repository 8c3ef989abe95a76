"""The provider-independent request and reply types."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from truecast.core.json_value import JsonSchema
from truecast.core.limits import Limits
from truecast.core.pricing import Charge, sum_charges
from truecast.core.stop_reasons import Stop, classify_stop_reason

type Mode = Literal["native", "tool", "json", "prompt"]
type DialectName = Literal["openai", "anthropic", "gemini", "grammar"]
type TokenLogprobs = tuple[tuple[str, float], ...]

# A longer sum is priced at once, which bounds the memory and the time of each addition.
_MAX_UNPRICED_CHARGES = 256


@dataclass(frozen=True, slots=True)
class Profile:
    """The capabilities of a model that determine how requests are built."""

    # In order of preference.
    modes: tuple[Mode, ...] = ("prompt",)
    # The schema rules of the `native` and `tool` modes. `grammar` is llama.cpp, vLLM and similar servers.
    dialect: DialectName = "grammar"
    # False where a server may enforce or ignore a schema without showing it to the model.
    shows_schema: bool = False
    # True where tool arguments arrive as an object, so that a truncated call can look complete.
    parses_arguments: bool = False
    # The output token limit for a request that sets none, and the highest limit that the model allows.
    max_tokens: int | None = None
    max_tokens_ceiling: int | None = None
    # True for a small model that fills every schema field, whether or not the source has a value.
    invents: bool = False
    # True where the model can continue a truncated reply that is passed as `Request.start`.
    resumes: bool = False
    # The default `min_confidence` of an extractor for this model.
    min_confidence: float = 0.0


@dataclass(frozen=True, slots=True)
class Usage:
    """Token counts. `input_tokens` includes cache reads and writes; `output_tokens` includes reasoning."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = field(default=0, compare=False, repr=False)
    # The calls that these counts sum, or the cost of those that have been priced.
    charges: tuple[Charge | Decimal | None, ...] = field(default=(), compare=False, repr=False)

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> Decimal | None:
        """USD at list prices, or None if any of the calls used a model with no known price."""
        return sum_charges(self._get_charges())

    def with_model(self, model: str, host: str = "") -> Usage:
        """Return these counts as one call to the model named `model`, which gives them a `cost`."""
        counts = self.input_tokens, self.output_tokens, self.cached_tokens, self.cache_write_tokens
        return Usage(*counts, (Charge(model, host, *counts),))

    def to_dict(self) -> dict[str, Any]:
        cost = self.cost
        return {
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            "cached_tokens": self.cached_tokens,
            "cost": None if cost is None else f"{cost.normalize():f}",
        }

    def __add__(self, other: Usage) -> Usage:
        charges = self._get_charges() + other._get_charges()
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
            charges if len(charges) <= _MAX_UNPRICED_CHARGES else (sum_charges(charges),),
        )

    def _get_charges(self) -> tuple[Charge | Decimal | None, ...]:
        return self.charges or ((None,) if self.total_tokens else ())


@dataclass(frozen=True, slots=True)
class Media:
    """An image or a PDF, as its bytes or as a URL that the provider fetches."""

    content: bytes | str = field(repr=False)
    media_type: str
    # The fields below are never sent. `text` stands for the content when values are verified.
    text: str = field(default="", repr=False, compare=False)
    # True if `text` is all of the content, as for a PDF whose every page has a text layer.
    is_text_complete: bool = field(default=False, repr=False, compare=False)
    # Identifies the file and its pages in an error.
    description: str = field(default="an image or a PDF", repr=False, compare=False)


def join_source_text(parts: Iterable[str | Media]) -> str:
    """The text that values are verified against, and that the offsets of evidence refer to."""
    texts = (part if isinstance(part, str) else part.text or None for part in parts)
    return "\n\n".join(text for text in texts if text is not None)


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's reply. `text` excludes reasoning, and holds function-call arguments as JSON text."""

    text: str = field(repr=False)
    stop: Stop
    usage: Usage = Usage()
    # The provider's unclassified stop reason.
    reason: str | None = None
    # The provider's assistant turn as plain JSON. The adapter replays it unchanged in a retry.
    turn: Any = field(default=None, repr=False)
    # True where a function call was requested and the model replied with plain text.
    skips_tool: bool = False
    # (token text, log-probability) pairs. Their texts concatenate to `text`; otherwise this is empty.
    token_logprobs: TokenLogprobs = field(default=(), repr=False)

    def __post_init__(self) -> None:
        # A custom model may pass its provider's stop reason, and None for empty text.
        if (stop := classify_stop_reason(self.stop)) is not self.stop or not self.text:
            object.__setattr__(self, "stop", stop)
            object.__setattr__(self, "text", self.text or "")
        if self.token_logprobs and "".join(token for token, _ in self.token_logprobs) != self.text:
            object.__setattr__(self, "token_logprobs", ())

    def with_usage(self, usage: Usage) -> Reply:
        """Every call takes this step, and `dataclasses.replace` would double its cost."""
        return Reply(
            self.text, self.stop, usage, self.reason, self.turn, self.skips_tool, self.token_logprobs
        )


@dataclass(frozen=True, slots=True)
class Message:
    """One turn. An assistant turn that came from this model carries its `Reply.turn`.

    The user message that follows such a turn is feedback on it: where the turn holds tool calls, the
    adapter sends the feedback as their result.
    """

    role: Literal["user", "assistant"]
    parts: tuple[str | Media, ...] = field(repr=False)
    turn: Any = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return "\n\n".join(part for part in self.parts if isinstance(part, str))


@dataclass(frozen=True, slots=True)
class Request:
    """One model call. An adapter translates it and adds no prompt text."""

    messages: tuple[Message, ...]
    system: str = field(default="", repr=False)
    mode: Mode = "prompt"
    # In the `native` and `tool` modes: an object schema in the profile's dialect, and a name for it.
    schema: JsonSchema | None = field(default=None, repr=False)
    name: str = "answer"
    max_tokens: int | None = None
    # Seconds remaining in the budget. An adapter also applies its own timeout.
    timeout: float | None = None
    # Only for a model that `resumes`: the text generated so far, with which the reply begins.
    start: str = field(default="", repr=False)
    # `Limits.size`. A response is closed once its text has more characters than this.
    max_reply_size: int = Limits().size
