"""Requesting several chunks concurrently, and locating the values of each reply in the source."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from truecast.core.errors import ErrorKind, Issue, ProviderError, ReplyError
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, Path, dump_json
from truecast.core.results import Purpose, Repair, Result
from truecast.core.validation_context import ValidationContext
from truecast.extraction.chunking.chunks import Chunk, ChunkableSource
from truecast.extraction.exchange import Response
from truecast.extraction.paths import get_or_absent
from truecast.extraction.request_schema import ModelBinding, ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import ReportAttempt, RunConcurrently, Steps
from truecast.localization.text import Span
from truecast.parsing.draft import Draft

# The chunks of one step. After a failure, no later step is started.
MAX_CHUNKS_PER_STEP = 32


class ChunkFailure(Exception):
    """Ends one model's reading of a source. Unlike a `ReplyError`, it cannot come from a user's callback."""

    def __init__(self, kind: ErrorKind, message: str, issues: Sequence[Issue] = ()) -> None:
        self.error = ReplyError(kind, message, issues)


class ValueRequester(Protocol):
    """`workflow.request_value`."""

    def __call__(
        self,
        state: ExtractionState,
        binding: ModelBinding,
        spec: ValueSpec,
        max_retries: int,
        *,
        purpose: Purpose,
    ) -> Steps[tuple[Response, Result[Any]]]: ...


@dataclass(frozen=True, slots=True)
class LocatedItem:
    value: JsonValue
    # The spans of its own values in the source. Those of the lists inside it are left out if it has others.
    spans: list[Span]
    unsupported_count: int

    @property
    def json(self) -> str:
        return dump_json(self.value)


@dataclass(frozen=True, slots=True)
class ChunkAnswer:
    """The outcome of one chunk's request. Without `error`, it has a `response`."""

    chunk: Chunk
    response: Response | None = None
    error: ReplyError | ProviderError | None = None
    # With the offsets of the whole source.
    evidence: dict[Path, Evidence] = field(default_factory=dict)

    @property
    def is_too_large(self) -> bool:
        return self.error is not None and self.error.kind in ("too_long", "truncated")

    def get_value(self, path: Path) -> JsonValue:
        return get_or_absent(self.response.draft.data if self.response else None, path)

    def has_no_items(self, list_path: Path) -> bool:
        """Whether the model answered that the chunk has nothing for the list, which an omission does not."""
        values = (self.get_value(list_path[:depth]) for depth in range(len(list_path) + 1))
        return self.error is None and any(value in (None, []) for value in values)

    def get_items(self, list_path: Path) -> list[LocatedItem]:
        return locate_items(self.get_value(list_path), list_path, self.evidence)


@dataclass(slots=True)
class ChunkRequester:
    """Sends the chunks of one source to one model."""

    state: ExtractionState
    binding: ModelBinding
    source: ChunkableSource
    request_value: ValueRequester
    # Of all replies so far. A repair inside a list has the path of that list.
    repairs: dict[Repair, None] = field(default_factory=dict)
    last_response: Response | None = None

    def request_chunks(
        self, spec: ValueSpec, chunks: Sequence[Chunk], purpose: Purpose = "chunk"
    ) -> Steps[list[ChunkAnswer]]:
        """Request as many of the first `chunks` as one step and the budget allow, which may be none."""
        state = self.state
        trackers = state.budget_tracker.split_remainder(min(len(chunks), MAX_CHUNKS_PER_STEP))
        if not trackers:
            return []
        yield from state.finish_attempt()
        children, workflows = [], []
        for chunk, tracker in zip(chunks, trackers, strict=False):
            context = replace(state.validation_context, source=chunk.text)
            child = ExtractionState(state.config, self.source.create_input(chunk), context, state.clock)
            child.budget_tracker = tracker
            children.append(child)
            workflows.append(_wrap_in_result(self._request_chunk(child, spec, chunk, purpose)))
        answers: list[ChunkAnswer] = [result.value for result in (yield RunConcurrently(workflows))]
        for attempt in (attempt for child in children for attempt in child.attempts):
            state.attempts.append(attempt)
            state.budget_tracker.record_chunk_call(attempt.usage)
            yield ReportAttempt(attempt)
        for answer in answers if purpose == "chunk" else ():
            if answer.response and not answer.error:
                self.last_response = answer.response
                self.repairs |= dict.fromkeys(_iter_list_repairs(answer.response.draft.repairs))
        return answers

    def create_failure(self, answer: ChunkAnswer) -> ChunkFailure | ProviderError:
        """The error of `answer`, with the pages of its chunk."""
        prefix, error = (
            f"the request for {self.source.describe_spans(answer.chunk.body)} failed",
            answer.error,
        )
        if isinstance(error, ProviderError):
            return ProviderError(
                f"{prefix}: {error}", error.kind, status=error.status, retry_after=error.retry_after
            )
        assert error is not None
        return ChunkFailure(error.kind, f"{prefix}: {error.message}")

    def create_budget_error(self, unread: Sequence[Span]) -> ChunkFailure:
        where = self.source.describe_spans(unread)
        return ChunkFailure("incomplete", f"the budget was exhausted before {where} could be read")

    def create_response(
        self, spec: ValueSpec, data: JsonValue, base: Response, changes: list[Repair]
    ) -> Response:
        """The response with the merged `data`. It has the repairs of `base` and of all chunks."""
        earlier = _iter_list_repairs(base.draft.repairs)
        draft = spec.parse_pipeline.create_merged_draft(data, [*earlier, *self.repairs])
        # The token probabilities of a reply do not apply to a value that has other items.
        self.state.exchanges.clear()
        return Response(base.exchange, draft, is_single_reply=False, changes=(*base.changes, *changes))

    def _request_chunk(
        self, state: ExtractionState, spec: ValueSpec, chunk: Chunk, purpose: Purpose
    ) -> Steps[ChunkAnswer]:
        retries = state.config.retries if purpose == "chunk" else 0
        try:
            response, result = yield from self.request_value(
                state, self.binding, spec, retries, purpose=purpose
            )
        except ProviderError as error:
            return ChunkAnswer(chunk, error=error)
        if response.draft.declined:
            yield from state.finish_attempt()
            return ChunkAnswer(chunk, replace(response, merged_draft=Draft()))
        failure = result.error
        if (
            not (failure or isinstance(response.draft.data, dict))
            and "properties" in spec.request_schema.schema
        ):
            failure = ReplyError("no_value", "the reply is not an object")
        yield from state.finish_attempt(failure)
        if failure:
            return ChunkAnswer(chunk, response, failure)
        evidence = find_draft_evidence(spec, response.draft, state.validation_context)
        for path, own in evidence.items():
            if own.start is not None and own.end is not None:
                start, end = chunk.to_source_span(own.start, own.end)
                evidence[path] = Evidence(own.status, start, end)
        return ChunkAnswer(chunk, response, None, evidence)


def find_draft_evidence(spec: ValueSpec, draft: Draft, context: ValidationContext) -> dict[Path, Evidence]:
    """The evidence of a value that may be invalid. No user validator runs."""
    coercion = draft.coercion or spec.parse_pipeline.create_draft(draft.data).coercion
    return spec.parse_pipeline.verifier.verify(coercion, context).evidence if coercion else {}


def locate_items(items: JsonValue, list_path: Path, evidence: Mapping[Path, Evidence]) -> list[LocatedItem]:
    depth = len(list_path)
    spans: dict[tuple[str | int, bool], list[Span]] = defaultdict(list)
    unsupported_counts: Counter[str | int] = Counter()
    for path, own in evidence.items():
        if len(path) > depth and path[:depth] == list_path:
            unsupported_counts[path[depth]] += own.status == "unsupported"
            if own.start is not None and own.end is not None:
                is_nested = any(isinstance(step, int) for step in path[depth + 1 :])
                spans[path[depth], is_nested].append((own.start, own.end))
    return [
        LocatedItem(item, spans[index, False] or spans[index, True], unsupported_counts[index])
        for index, item in enumerate(items if isinstance(items, list) else ())
    ]


def _wrap_in_result[T](steps: Steps[T]) -> Steps[Result[T]]:
    return Result((yield from steps))


def _iter_list_repairs(repairs: Sequence[Repair]) -> Iterator[Repair]:
    """Merging changes the indexes of items, so each path ends before its first index."""
    for repair in repairs:
        depth = next((depth for depth, step in enumerate(repair.path) if isinstance(step, int)), None)
        yield replace(repair, path=repair.path[:depth])
