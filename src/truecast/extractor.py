"""The public facade for structured output. `runtime/pipeline.py` has the logic."""

import os
from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing, closing
from datetime import date
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Unpack, overload

from typing_extensions import TypeForm

from truecast.core.events import Done, Event
from truecast.core.json_value import JsonSchema
from truecast.core.results import Result
from truecast.models.protocol import Model
from truecast.parsing.pipeline import ParsePipeline, get_parse_pipeline
from truecast.runtime.concurrency import run_sync
from truecast.runtime.drivers import acomplete_run, aiter_events, complete_run, iter_events
from truecast.runtime.inputs import Input, parse_input
from truecast.runtime.options import ExtractorOptions
from truecast.runtime.pipeline import ExtractionPipeline

if TYPE_CHECKING:
    from truecast.batch.job import BatchOptions
    from truecast.batch.readers import Rows
    from truecast.batch.results import Batch
    from truecast.evaluation.labels import LabelRows
    from truecast.evaluation.results import Evaluation
    from truecast.evaluation.runner import EvaluationOptions


class Extractor[T]:
    """Extracts values of one schema from text, images or PDFs. Threads and tasks may share one."""

    @overload
    def __init__(
        self: Extractor[Any],
        schema: JsonSchema,
        model: str | Model = "local",
        **options: Unpack[ExtractorOptions],
    ) -> None: ...
    @overload
    def __init__(
        self, schema: TypeForm[T], model: str | Model = "local", **options: Unpack[ExtractorOptions]
    ) -> None: ...
    def __init__(
        self, schema: Any, model: str | Model = "local", **options: Unpack[ExtractorOptions]
    ) -> None:
        self._model_argument = model
        self.pipeline: ExtractionPipeline[T] = ExtractionPipeline(schema, model, options)
        self.schema = schema
        self.config = self.pipeline.config
        self.monitor = self.pipeline.monitor
        self.model: Model = self.config.bindings[0].model.model

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Extractor, self.schema, self._model_argument, **self.pipeline.options), ()

    def extract(self, source: Input, *, context: Any = None, today: date | None = None) -> T:
        """Return the value, or raise `ReplyError` or `ProviderError`."""
        return self.run(source, context=context, today=today).unwrap()

    async def aextract(self, source: Input, *, context: Any = None, today: date | None = None) -> T:
        return (await self.arun(source, context=context, today=today)).unwrap()

    def run(self, source: Input, *, context: Any = None, today: date | None = None) -> Result[T]:
        """The value or the error, with every attempt and repair. A bad reply or an outage does not raise."""
        return complete_run(self.pipeline.start_run(source, context, today))

    async def arun(self, source: Input, *, context: Any = None, today: date | None = None) -> Result[T]:
        return await acomplete_run(self.pipeline.start_run(source, context, today))

    def stream(self, source: Input, *, context: Any = None, today: date | None = None) -> Generator[Event[T]]:
        """Yield `Partial`, `Item` and `Restart` events, then `Done`. Raises as `extract` does."""
        run = self.pipeline.start_run(source, context, today, is_streaming=True)
        with closing(iter_events(run)) as events:
            yield from map(_raise_if_failed, events)

    async def astream(
        self, source: Input, *, context: Any = None, today: date | None = None
    ) -> AsyncGenerator[Event[T]]:
        run = self.pipeline.start_run(source, context, today, is_streaming=True)
        async with aclosing(aiter_events(run)) as events:
            async for event in events:
                yield _raise_if_failed(event)

    def batch(self, rows: Rows, **options: Unpack[BatchOptions]) -> Batch[T]:
        """A result for each row, in order. With a journal, the same call resumes after a crash."""
        return run_sync(self.abatch(rows, **options))

    async def abatch(self, rows: Rows, **options: Unpack[BatchOptions]) -> Batch[T]:
        from truecast.batch.runner import collect_results

        return await collect_results(self.pipeline, rows, options)

    def evaluate(self, rows: LabelRows, **options: Unpack[EvaluationOptions]) -> Evaluation:
        """Score this extractor on `rows` of (source, expected) or (id, source, expected)."""
        return run_sync(self.aevaluate(rows, **options))

    async def aevaluate(self, rows: LabelRows, **options: Unpack[EvaluationOptions]) -> Evaluation:
        from truecast.evaluation.runner import acompare_extractors

        (evaluation,) = (await acompare_extractors({"": self}, rows, **options)).values()
        return evaluation

    @property
    def identity(self) -> str:
        """A digest of the configuration that determines a result: schema, prompts, models and settings."""
        return self.pipeline.identity

    def key(self, source: Input, context: Any = None, today: date | None = None) -> str:
        """The storage key of the result for `source`."""
        return self.pipeline.compute_key(parse_input(source), context, today)


@overload
def extract(
    source: Input,
    schema: JsonSchema,
    model: str | Model = "local",
    *,
    today: date | None = None,
    **options: Unpack[ExtractorOptions],
) -> Any: ...
@overload
def extract[T](
    source: Input,
    schema: TypeForm[T],
    model: str | Model = "local",
    *,
    today: date | None = None,
    **options: Unpack[ExtractorOptions],
) -> T: ...
def extract(
    source: Input,
    schema: Any,
    model: str | Model = "local",
    *,
    today: date | None = None,
    **options: Unpack[ExtractorOptions],
) -> Any:
    """Extract a value of `schema` from `source` with `model`. Takes the options of `Extractor`."""
    if options or not isinstance(model, str):
        return Extractor(schema, model, **options).extract(source, today=today)
    slot = _get_extractor_slot(get_parse_pipeline(schema), model, frozenset(os.environ.items()))
    if not slot:
        slot.append(Extractor(schema, model))
    return slot[0].extract(source, today=today)


@lru_cache(32)
def _get_extractor_slot(
    parse_pipeline: ParsePipeline[Any], model: str, environment: object
) -> list[Extractor[Any]]:
    """A one-element cache, so that repeated calls share a client, its connections and its negotiated mode."""
    return []


def _raise_if_failed[T](event: Event[T]) -> Event[T]:
    if isinstance(event, Done):
        event.result.unwrap()
    return event
