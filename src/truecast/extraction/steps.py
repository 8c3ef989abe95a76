"""The protocol between an extraction and its driver.

An extraction is a generator that yields steps. The driver executes each step, then sends its return value
or throws its exception into the generator. The generator's return value is the result.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from truecast.core.messages import Request
from truecast.core.results import Attempt, Purpose, Result
from truecast.schema.codec import SchemaCodec


@dataclass(slots=True)
class CallModel:
    """Call `model` with `request`, and send back the `Reply`."""

    model: Any
    request: Request
    purpose: Purpose
    # Set if the reply is the root value, so that a stream can decode it incrementally.
    preview: SchemaCodec | None


@dataclass(slots=True)
class Sleep:
    seconds: float


@dataclass(slots=True)
class CallFunction:
    """Call a user's sync or async `function`, and send back its return value."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]


@dataclass(slots=True)
class EmitPreview:
    """Emit stream events for `text`, the JSON of a value that was assembled from several replies."""

    text: str


@dataclass(slots=True)
class RunConcurrently:
    """Execute `workflows`, which share no mutable state, and send back the list of their results."""

    workflows: Sequence[Steps[Result[Any]]]


@dataclass(slots=True)
class ReportAttempt:
    """Pass `attempt`, which a concurrent workflow has already logged, to the user's callback."""

    attempt: Attempt


@dataclass(slots=True)
class RankPassages:
    """Send back, for each query (a sequence of words), the indexes of the matching `passages`, best first."""

    passages: Sequence[str]
    queries: Sequence[Sequence[str]]


# An `Attempt` is yielded once its outcome is known, for logs and telemetry.
type Step = (
    CallModel | Sleep | CallFunction | EmitPreview | RunConcurrently | ReportAttempt | RankPassages | Attempt
)
type Steps[R] = Generator[Step, Any, R]
