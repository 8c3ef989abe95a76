"""The core of every extraction: configuration, storage keys, cache and monitor.

`Extractor` and the batch runner call `start_run`, and pass the run to a driver.
"""

from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING, Any

from truecast.core.errors import ReplyError
from truecast.core.results import Result
from truecast.extraction.request_schema import RenderedSchema
from truecast.extraction.state import ExtractionInput, ExtractionState
from truecast.extraction.steps import CallFunction, EmitPreview, Steps
from truecast.extraction.workflow import run_extraction
from truecast.models.protocol import Model
from truecast.runtime.clock import RunTimer, get_clock
from truecast.runtime.drivers import ExtractionRun
from truecast.runtime.inputs import Input, parse_input, validate_source
from truecast.runtime.monitor import Monitor
from truecast.runtime.options import ExtractorOptions, create_config
from truecast.runtime.telemetry import Telemetry
from truecast.schema.extensions import RELATIVE_DATE
from truecast.schema.keywords import iter_subschemas
from truecast.storage import keys

if TYPE_CHECKING:
    from truecast.storage.cache import Cache


class ExtractionPipeline[T]:
    """What all extractions of one `Extractor` share. Thread-safe."""

    def __init__(self, schema: Any, model: str | Model, options: ExtractorOptions) -> None:
        self.schema = schema
        self.options = options
        self.context = options.get("context")
        self.monitor = options.get("monitor") or Monitor()
        self.config = create_config(schema, model, options)

    def start_run(
        self,
        source: Input | ExtractionInput,
        context: Any = None,
        today: date | None = None,
        *,
        is_streaming: bool = False,
        use_cache: bool = True,
    ) -> ExtractionRun[T]:
        """Create the run that extracts from `source`. No model is called until a driver executes it."""
        telemetry, timer = Telemetry(self.config.request_schema.name), RunTimer()
        try:
            parsed_source = parse_input(source)
            validate_source(parsed_source, self.config.request_schema.schema)
        except ReplyError as error:
            result: Result[T] = Result(error=error, fingerprint=self.config.request_schema.fingerprint)
            return ExtractionRun(self._count_result(result), timer, telemetry)
        state = self.create_state(parsed_source, context, today, timer)
        steps = self._extract_value(state, self.cache if use_cache else None)
        run = ExtractionRun(steps, timer, telemetry, on_attempt=self.options.get("on_attempt"))
        if is_streaming:
            from truecast.runtime.stream_events import StreamEventEmitter

            run.emitter = StreamEventEmitter(self.config.parse_pipeline, state.validation_context)
        return run

    def create_state(
        self, source: ExtractionInput, context: Any, today: date | None, timer: RunTimer
    ) -> ExtractionState:
        today = today or source.today or timer.clock.get_date()
        validation_context = self.config.parse_pipeline.create_validation_context(
            self.context if context is None else context, source.text, today, self.config.verify == "off"
        )
        return ExtractionState(self.config, source, validation_context, timer)

    def _extract_value(self, state: ExtractionState, cache: Cache | None) -> Steps[Result[T]]:
        if cache is None:
            return (yield from self._count_result((yield from run_extraction(state))))
        validation_context = state.validation_context
        key = self.compute_key(state.input, validation_context.user_context, validation_context.today)
        if (cached := (yield from self.load_cached_result(state, key))).ok:
            yield EmitPreview(cached.accepted or "")
            return cached
        result = yield from run_extraction(state)
        cache.save_result(key, result, state.input.text)
        return (yield from self._count_result(result))

    def load_cached_result(self, state: ExtractionState, key: str) -> Steps[Result[T]]:
        """The revalidated cache entry for `key`. An error result is a cache miss."""
        from truecast.runtime.revalidation import revalidate_result

        if self.cache is None or (stored := self.cache.get_result(key)) is None:
            return Result(error=ReplyError("no_value", "the cache has no entry for this source"))
        # A hit makes no request, so it has no attempts.
        return replace((yield from revalidate_result(state, stored)), attempts=())

    def _count_result(self, result: Result[T]) -> Steps[Result[T]]:
        for alarm in self.monitor.count_result(result, self.config.request_schema.name):
            if self.monitor.on_alarm is not None:
                yield CallFunction(self.monitor.on_alarm, (alarm,))
        return result

    @cached_property
    def cache(self) -> Cache | None:
        if (path := self.options.get("cache")) is None:
            return None
        from truecast.storage.cache import Cache

        return Cache(path, has_secrets=self.has_secrets)

    @cached_property
    def has_secrets(self) -> bool:
        from truecast.storage.masking import has_secret_fields

        return has_secret_fields(self.schema)

    @cached_property
    def has_relative_dates(self) -> bool:
        return any(RELATIVE_DATE in node for node in iter_subschemas(self.config.request_schema.schema))

    @cached_property
    def identity(self) -> str:
        config = self.config
        bindings = [*config.bindings, *filter(None, [config.fixer])]
        renderings = [
            config.request_schema.render(binding.profile, mode)
            for binding in bindings
            for mode in binding.profile.modes
        ]
        return keys.compute_identity(
            schema=config.request_schema.schema,
            fingerprint=config.request_schema.fingerprint,
            parser_options=config.parse_pipeline.options,
            model_identities=[binding.model.identity for binding in bindings],
            instructions=[
                rendered.instructions for rendered in renderings if isinstance(rendered, RenderedSchema)
            ],
            extractor_options=self.options,
            callbacks=config.checks + config.fallbacks,
        )

    def compute_key(self, source: ExtractionInput, context: Any = None, today: date | None = None) -> str:
        is_default_context = context is None or context is self.context
        return keys.compute_key(
            self.identity,
            source.messages,
            source.system,
            self._context_digest if is_default_context else keys.compute_context_digest(context),
            (today or source.today or get_clock().get_date()) if self.has_relative_dates else None,
        )

    @cached_property
    def _context_digest(self) -> str | None:
        return keys.compute_context_digest(self.context)
