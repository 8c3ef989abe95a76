"""The sync and the async loop that execute an extraction's steps. All decisions are the workflow's."""

from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, aclosing, closing, nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from truecast.core.events import Done, Event
from truecast.core.messages import Reply
from truecast.core.results import Attempt, Result
from truecast.extraction.steps import (
    CallFunction,
    CallModel,
    EmitPreview,
    RankPassages,
    ReportAttempt,
    RunConcurrently,
    Sleep,
    Step,
    Steps,
)
from truecast.runtime.clock import RunTimer
from truecast.runtime.concurrency import (
    amap_concurrently,
    await_with_timeout,
    call_async,
    call_sync,
    create_deadline_error,
    iter_with_timeout,
    map_concurrently,
)
from truecast.runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from truecast.runtime.stream_events import StreamEventEmitter
    from truecast.storage.checkpoints import Checkpoints

# A model should enforce `request.timeout` itself. The sync driver abandons one that overruns it by this much.
_GRACE_SECONDS = 0.5
_MAX_CONCURRENT_CHUNKS = 4

# Every model call is made inside `async with throttle():`.
type Throttle = Callable[[], AbstractAsyncContextManager[Any]]


@dataclass(slots=True)
class ExtractionRun[T]:
    """One workflow in progress, and the non-blocking step handling that both drivers share."""

    steps: Steps[Result[T]]
    timer: RunTimer = field(default_factory=RunTimer)
    # The default records nothing.
    telemetry: Telemetry = field(default_factory=Telemetry)
    emitter: StreamEventEmitter | None = None
    on_attempt: Callable[[Attempt], object] | None = None
    # Replaces the model in the sync driver, to replay stored replies.
    get_stored_reply: Callable[[CallModel], Reply] | None = None
    checkpoints: Checkpoints | None = None
    # The outcome of the current step, which `next_step` passes to the workflow.
    step_result: Any = None
    step_error: Exception | None = None
    _is_in_attempt_callback: bool = False
    _has_streamed: bool = False
    _deadline: float | None = None
    # The last call that reached a model, and its reply, until the outcome of its attempt is known.
    _last_call: CallModel | None = None
    _last_reply: Reply | None = None

    def next_step(self) -> Step | Done[T]:
        result, error, self.step_result, self.step_error = self.step_result, self.step_error, None, None
        if self._is_in_attempt_callback:
            if error is not None:  # The workflow must not handle it as a model's error.
                raise error
            result, self._is_in_attempt_callback = None, False
        try:
            step = self.steps.send(result) if error is None else self.steps.throw(error)
        except StopIteration as stop:
            self.telemetry.record_result(stop.value)
            return Done(stop.value)
        if isinstance(step, Attempt):
            self.telemetry.record_attempt(step)
            self._checkpoint_reply(step)
        if self.on_attempt is not None and isinstance(step, Attempt | ReportAttempt):
            self._is_in_attempt_callback = True
            return CallFunction(self.on_attempt, (step if isinstance(step, Attempt) else step.attempt,))
        return step

    def begin_step(self, step: Step) -> Iterator[Event[T]]:
        if isinstance(step, CallModel):
            self.telemetry.start_call(step)
            self.step_result = Reply("", "unknown")  # In case a stream ends without its `Reply`.
            self._has_streamed = False
            self._deadline = step.request.timeout and self.timer() + step.request.timeout
            yield from self.emitter.begin_reply(step) if self.emitter else ()
        elif isinstance(step, EmitPreview) and self.emitter:
            yield from self.emitter.emit_merged_value(step.text)
        elif isinstance(step, RankPassages):
            from truecast.runtime.passage_search import rank_passages

            self.step_result = rank_passages(step.passages, step.queries)

    def load_stored_reply(self, call: CallModel) -> bool:
        """Make the stored reply to `call` the result of the step, and return whether there is one."""
        if self.get_stored_reply:
            self.step_result = self.get_stored_reply(call)
        elif self.checkpoints and (reply := self.checkpoints.pop_reply(call.model.name, call.request)):
            self.step_result = reply
        else:
            self._last_call, self._last_reply = call, None
            return False
        return True

    def create_children(self, step: RunConcurrently) -> list[ExtractionRun[Any]]:
        if self.checkpoints:
            self.checkpoints.start_saving()
        return [
            ExtractionRun(
                workflow,
                self.timer,
                self.telemetry.create_child(),
                get_stored_reply=self.get_stored_reply,
                checkpoints=self.checkpoints,
            )
            for workflow in step.workflows
        ]

    def _checkpoint_reply(self, attempt: Attempt) -> None:
        call, reply, self._last_reply = self._last_call, self._last_reply, None
        if self.checkpoints and call and reply and (attempt.error is None or reply.stop == "cut"):
            self.checkpoints.add_reply(call.model.name, call.request, reply)

    def get_remaining_seconds(self) -> float | None:
        return None if self._deadline is None else self._deadline - self.timer()

    def is_streaming(self, call: CallModel) -> bool:
        return self.emitter is not None and call.preview is not None

    def iter_chunks(self, call: CallModel) -> Generator[str | Reply]:
        chunks = call.model.iter_chunks(call.request, stream=self.is_streaming(call))
        chunks = self.telemetry.iter_in_call_span(chunks)
        if (deadline := self._deadline) is None:
            return chunks
        return iter_with_timeout(chunks, lambda: deadline + _GRACE_SECONDS - self.timer())

    async def read_chunk(self, chunks: AsyncGenerator[str | Reply]) -> str | Reply | None:
        with self.telemetry.use_call_span():
            return await await_with_timeout(anext(chunks, None), self.get_remaining_seconds())

    def receive_chunk(self, chunk: str | Reply) -> Iterator[Event[T]]:
        if isinstance(chunk, Reply):
            self._last_reply = chunk
            self.step_result, chunk = chunk, "" if self._has_streamed else chunk.text
        elif not isinstance(chunk, str):
            raise TypeError(f"a model must return a truecast.models.Reply, not a {type(chunk).__name__}")
        elif (seconds := self.get_remaining_seconds()) is not None and seconds < 0:
            raise create_deadline_error()
        self._has_streamed = True
        yield from self.emitter.feed_text(chunk) if self.emitter else ()


def iter_events[T](run: ExtractionRun[T]) -> Generator[Event[T]]:
    """The sync driver. Its last event is `Done`."""
    with run.telemetry:
        while not isinstance(step := run.next_step(), Done):
            yield from run.begin_step(step)
            try:
                if isinstance(step, CallModel) and not run.load_stored_reply(step):
                    with closing(run.iter_chunks(step)) as chunks:
                        for chunk in chunks:
                            yield from run.receive_chunk(chunk)
                elif isinstance(step, Sleep):
                    run.timer.clock.sleep(run.timer.clock.add_jitter(step.seconds))
                elif isinstance(step, CallFunction):
                    run.step_result = call_sync(step.function, *step.arguments)
                elif isinstance(step, RunConcurrently):
                    # Stored replies are in the order of the chunks.
                    limit = 1 if run.get_stored_reply else _MAX_CONCURRENT_CHUNKS
                    run.step_result = map_concurrently(complete_run, run.create_children(step), limit)
            except Exception as error:
                run.step_error = error
    yield step


async def aiter_events[T](
    run: ExtractionRun[T], throttle: Throttle = nullcontext
) -> AsyncGenerator[Event[T]]:
    """The async driver. Its last event is `Done`."""
    with run.telemetry:
        while not isinstance(step := run.next_step(), Done):
            for event in run.begin_step(step):
                yield event
            try:
                if isinstance(step, CallModel) and not run.load_stored_reply(step):
                    chunks = step.model.aiter_chunks(step.request, stream=run.is_streaming(step))
                    async with AsyncExitStack() as stack, aclosing(chunks):
                        with run.timer.pause():
                            await stack.enter_async_context(throttle())
                        while (chunk := await run.read_chunk(chunks)) is not None:
                            for event in run.receive_chunk(chunk):
                                yield event
                elif isinstance(step, Sleep):
                    await run.timer.clock.asleep(run.timer.clock.add_jitter(step.seconds))
                elif isinstance(step, CallFunction):
                    run.step_result = await call_async(step.function, *step.arguments)
                elif isinstance(step, RunConcurrently):
                    complete, children = partial(acomplete_run, throttle=throttle), run.create_children(step)
                    run.step_result = await amap_concurrently(complete, children, _MAX_CONCURRENT_CHUNKS)
            except Exception as error:
                run.step_error = error
    yield step


def complete_run[T](run: ExtractionRun[T]) -> Result[T]:
    """Execute a run that has no `emitter`, and return its result."""
    [done] = iter_events(run)
    assert isinstance(done, Done)
    return done.result


async def acomplete_run[T](run: ExtractionRun[T], throttle: Throttle = nullcontext) -> Result[T]:
    [done] = [event async for event in aiter_events(run, throttle)]
    assert isinstance(done, Done)
    return done.result
