"""One pass over the rows: reuse stored results, request the others, and checkpoint each as it finishes.

At most `concurrency` rows are active, and the next is read only when one finishes. Rows finish in any order
and the journal restores the input order, so a slow row blocks no other and memory is bounded.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, TypedDict

from truecast.batch.circuit_breaker import CircuitBreaker
from truecast.batch.input_rows import count_rows, iter_input_rows
from truecast.batch.progress import Progress
from truecast.batch.rate_limiter import RateLimiter
from truecast.batch.readers import Rows
from truecast.batch.readers.rows import InvalidRow
from truecast.batch.result_store import ResultStore
from truecast.batch.results import RowResult, create_row_result
from truecast.core.errors import ProviderError, ReplyError
from truecast.core.results import Result
from truecast.documents.document import MAX_SOURCE_CHARACTERS
from truecast.extraction.state import ExtractionInput
from truecast.extraction.support import has_only_low_confidence
from truecast.runtime.clock import RunTimer
from truecast.runtime.concurrency import call_async
from truecast.runtime.drivers import ExtractionRun, acomplete_run
from truecast.runtime.generated_values import is_same_data
from truecast.runtime.inputs import parse_input
from truecast.runtime.pipeline import ExtractionPipeline
from truecast.runtime.revalidation import revalidate_result
from truecast.storage.checkpoints import Checkpoints
from truecast.storage.errors import BatchStopped
from truecast.storage.journal import Journal
from truecast.storage.keys import VARIANT_SEPARATOR
from truecast.storage.masking import WITHHELD_SOURCE, is_restorable, mask_result
from truecast.storage.records import REDACTION_MASK, FilePath, Review, RowId, get_status

_logger = logging.getLogger("truecast")

# No other row can succeed after a provider error of these kinds.
_FATAL_ERROR_KINDS = ("auth", "quota", "setup")
# After these errors of a merged value, the same chunk replies would give the same error again.
_MERGE_ERROR_KINDS = ("incomplete", "unverified", "invalid", "ambiguous")
# How many sources stay in memory for a retry at the end of the run. The next run retries any others.
_MAX_DEFERRED_TASKS = 1000


class BatchOptions(TypedDict, total=False):
    # A .jsonl, .csv, .tsv, .sqlite, .parquet or .xlsx file, written when the last row is finished.
    out: FilePath | None
    # The name of a list field. `out` gets one row for each of its items.
    explode: str | None
    # Add each value's evidence to `out`.
    evidence: bool
    # The table of a SQLite `out`.
    table: str | None
    # Replace `out` even if it is not the output of this journal.
    overwrite: bool
    # Makes the batch resumable. With `out`, the default is `<out>.journal`.
    journal: FilePath | None
    concurrency: int
    calls_per_minute: float | None
    # The batch stops when the failure rate of its latest rows exceeds this. 1 never stops.
    max_failure_rate: float
    # Retry the rows that the journal has as failed, unless they have a review.
    retry_failed: bool
    today: date | None
    progress: bool
    # Called with each row's result as it finishes, in any order. May be async.
    on_result: Callable[[RowResult[Any]], object] | None


DEFAULT_BATCH_OPTIONS = BatchOptions(concurrency=8, max_failure_rate=0.8)


@dataclass(slots=True)
class _Task:
    """A distinct source, with the position and id of each row that has it."""

    key: str
    input: ExtractionInput
    today: date
    rows: list[tuple[int, RowId]]
    # A source that failed in an earlier run is excluded from the failure rate.
    is_expected_to_fail: bool = False
    # The result of the first try, while the task is deferred.
    outage: Result[Any] | None = None
    # Set for a row that the reader rejected.
    input_error: ReplyError | None = None

    @property
    def source(self) -> str:
        return self.input.text


@dataclass
class Job[T]:
    pipeline: ExtractionPipeline[T]
    journal: Journal
    options: BatchOptions
    # The reference date of the sources that are new to the journal.
    start_date: date
    # Receives each final result, so that validators run once for each source.
    results: ResultStore[T]

    def __post_init__(self) -> None:
        self._rate_limiter = RateLimiter(self.options["concurrency"], self.options.get("calls_per_minute"))
        self._slots = asyncio.Semaphore(self.options["concurrency"])
        self._circuit_breaker = CircuitBreaker(self.options["max_failure_rate"])
        self._progress = Progress()
        self._checkpoint_store = self.journal.open_checkpoints()
        self._active_tasks: dict[str, _Task] = {}
        self._deferred_tasks: dict[str, _Task] = {}

    async def process_rows(self, rows: Rows) -> None:
        """An exception cancels the calls in flight and propagates unwrapped. Finished rows stay saved."""
        row_count = count_rows(rows)
        error: BaseException | None
        try:
            with self._progress.display_bar(row_count) if self.options.get("progress") else nullcontext():
                error = await self._start_tasks(rows)
                await self._retry_deferred_tasks()
        except BaseExceptionGroup as group:
            error = group.exceptions[0]
        finally:
            self.journal.flush_rows()
        if isinstance(error, BatchStopped | None):
            await self._apply_new_reviews()
        if error is not None:
            raise error

    async def _start_tasks(self, rows: Rows) -> BatchStopped | None:
        async with asyncio.TaskGroup() as group:
            async for position, row_id, source in iter_input_rows(rows):
                task = self._create_task(source, position, row_id)
                if pending := self._active_tasks.get(task.key) or self._deferred_tasks.get(task.key):
                    pending.rows += task.rows
                elif finished := self.results.get_result(task.key):
                    self._save_task(task, None)
                    await self._report_rows(task.rows, *finished, is_reused=True)
                    await asyncio.sleep(0)  # Many duplicates in sequence must not starve the calls in flight.
                else:
                    await self._slots.acquire()
                    if stop := self._circuit_breaker.get_stop_error():
                        self._slots.release()
                        return stop
                    self._active_tasks[task.key] = task
                    group.create_task(self._process_task(task))
        return None

    async def _retry_deferred_tasks(self) -> None:
        """Retry once each source that had an outage, unless the outage continues."""
        async with asyncio.TaskGroup() as group:
            for task in self._deferred_tasks.values():
                assert task.outage
                await self._slots.acquire()
                if self._circuit_breaker.get_stop_error():
                    self._slots.release()
                    await self._finish_task(task, task.outage)
                else:
                    group.create_task(self._process_task(task))

    async def _apply_new_reviews(self) -> None:
        """Update the results of the rows whose review was saved or deleted after the row finished."""
        reviews = dict(self.journal.iter_reviews())
        for key in reviews.keys() | self.results.reviewed_keys:
            record, review = self.results.get_result(key), reviews.get(key)
            if record and record[1] != review and (stored := self.journal.get_result(key)):
                source = self.journal.get_source(key)
                if review and REDACTION_MASK.search(source):
                    source += f"\n{review.accepted}"  # Its support may be in the masked part.
                state = self.pipeline.create_state(parse_input(source), None, stored.today, RunTimer())
                result = await acomplete_run(ExtractionRun(revalidate_result(state, stored, review)))
                if review and review.verdict == "corrected" and not result.ok:
                    self.journal.delete_review(key)
                else:
                    self.results.add_result(key, result, review)

    def _create_task(self, source: ExtractionInput | InvalidRow, position: int, row_id: RowId) -> _Task:
        if isinstance(source, InvalidRow):
            key = self.pipeline.compute_key(
                parse_input([ascii(row_id), source.message]), today=self.start_date
            )
            error = ReplyError(source.kind, source.message)
            return _Task(key, parse_input(""), self.start_date, [(position, row_id)], input_error=error)
        today = self.options.get("today") or source.today
        if self.pipeline.has_relative_dates and not today:
            today = self.journal.get_first_seen_date(source.text, self.start_date)
        key = self.pipeline.compute_key(source, today=today)
        return _Task(key, source, today or self.start_date, [(position, row_id)])

    async def _process_task(self, task: _Task) -> None:
        if task.outage or not await self._reuse_result(task):
            await self._request_result(task)
        self._slots.release()

    async def _reuse_result(self, task: _Task) -> bool:
        """Finish `task` from the journal or the cache if possible, and return whether it was."""
        stored, review = self._load_records(task)
        if stored is None and self.pipeline.cache is None:
            return False
        state = self.pipeline.create_state(task.input, None, task.today, RunTimer())
        if stored and review:
            result = await acomplete_run(ExtractionRun(revalidate_result(state, stored, review)))
            if result.ok or review.verdict == "rejected":
                # A validator may change the data.
                review = self._mask_review(task, replace(review, data=result.data))
                self.journal.replace_review(task.key, review)
                await self._finish_task(task, result, review=review, is_reused=True)
                return True
            _logger.warning("row %d: its correction no longer passes validation", task.rows[0][0])
            self.journal.delete_review(task.key)
        if stored and not isinstance(stored.error, ProviderError):
            result = await acomplete_run(ExtractionRun(revalidate_result(state, stored)))
            # A new request would not raise the confidence of a value that was stored as valid.
            is_final_failure = not stored.ok or has_only_low_confidence(result)
            if result.ok or (is_final_failure and not self.options.get("retry_failed")):
                masked = self._mask_result(task, result) if result.accepted else stored
                is_current = (masked.ok, masked.accepted) == (stored.ok, stored.accepted)
                is_current = is_current and is_same_data(stored.value, result.data)
                if self.options.get("evidence") and not stored.evidence:
                    is_current = is_current and not masked.evidence
                await self._finish_task(task, result, None if is_current else masked, is_reused=True)
                return True
        if self.pipeline.cache is not None:
            result = await acomplete_run(ExtractionRun(self.pipeline.load_cached_result(state, task.key)))
            if result.ok:
                await self._finish_task(task, result, self._mask_result(task, result), is_reused=True)
                return True
        task.is_expected_to_fail = bool(stored and stored.error)
        return False

    def _load_records(self, task: _Task) -> tuple[Result[Any] | None, Review | None]:
        """The stored result and review of `task`. Those of another variant of its key are copied to it."""
        stored, key = self.journal.get_result(task.key), task.key
        if stored is None and VARIANT_SEPARATOR in key:
            has_fallbacks = bool(self.pipeline.config.fallbacks)
            key = self.journal.find_reusable_key(key, has_fallback_functions=has_fallbacks) or key
            stored = self.journal.get_result(key)
        if stored is None:
            return None, None
        review = self.journal.get_review(key)
        # Earlier releases stored records without masking. Those of a schema with secrets have replies.
        if key != task.key or (
            self.pipeline.has_secrets and any(attempt.reply for attempt in stored.attempts)
        ):
            for storage_key in {key, task.key}:
                self.journal.save_result(storage_key, self._mask_result(task, stored))
                if review:
                    self.journal.replace_review(storage_key, self._mask_review(task, review))
        return stored, review

    def _mask_review(self, task: _Task, review: Review) -> Review:
        """A correction cannot be requested again, so it is masked only if it can then be restored."""
        accepted = self._mask_result(task, Result(review.data, accepted=review.accepted)).accepted
        return replace(review, accepted=accepted) if is_restorable(accepted) else review

    async def _request_result(self, task: _Task) -> None:
        if task.input_error:
            failure: Result[T] = Result(error=task.input_error)
            await self._finish_task(task, failure, failure)
            return
        run = self.pipeline.start_run(task.input, today=task.today, use_cache=False)
        if not self.pipeline.has_secrets:
            run.checkpoints = Checkpoints(self._checkpoint_store, task.key)
        result = await acomplete_run(run, self._rate_limiter)
        if isinstance(result.error, ProviderError) and result.error.kind in _FATAL_ERROR_KINDS:
            raise result.error
        if result.attempts and not task.is_expected_to_fail:
            self._circuit_breaker.record_outcome(result.error)
        masked = self._mask_result(task, result)
        can_defer = task.outage is None and len(self._deferred_tasks) < _MAX_DEFERRED_TASKS
        if can_defer and get_status(result) == "outage":
            self._save_task(task, masked)
            task.outage, self._deferred_tasks[task.key] = result, self._active_tasks.pop(task.key)
            return
        if self.pipeline.cache:
            self.pipeline.cache.save_result(task.key, result, task.source)
        await self._finish_task(task, result, masked)

    async def _finish_task(
        self,
        task: _Task,
        result: Result[T],
        record: Result[Any] | None = None,
        *,
        review: Review | None = None,
        is_reused: bool = False,
    ) -> None:
        """Checkpoint and report the rows of `task`. Without `record`, the stored result is kept."""
        self._active_tasks.pop(task.key, None)
        self._save_task(task, record)
        if result.error is None or result.error.kind in _MERGE_ERROR_KINDS:
            self._checkpoint_store.delete_records(task.key)
        self.results.add_result(task.key, result, review)
        await self._report_rows(task.rows, result, review, is_reused=is_reused)

    def _mask_result(self, task: _Task, result: Result[Any]) -> Result[Any]:
        if self.options.get("evidence"):  # The output needs it, and a journal omits lazy evidence.
            result = replace(result, evidence=dict(result.evidence))
        return mask_result(result, task.source, has_secrets=self.pipeline.has_secrets)

    def _save_task(self, task: _Task, record: Result[Any] | None) -> None:
        is_withheld = self.pipeline.has_secrets or len(task.source) > MAX_SOURCE_CHARACTERS
        self.journal.save_result(task.key, record, WITHHELD_SOURCE if is_withheld else task.source, task.rows)

    async def _report_rows(
        self, rows: Sequence[tuple[int, RowId]], result: Result[T], review: Review | None, *, is_reused: bool
    ) -> None:
        for index, (_, row_id) in enumerate(rows):
            self._progress.add_result(result, is_reused=is_reused or index > 0)
            if on_result := self.options.get("on_result"):
                await call_async(on_result, create_row_result(result, row_id, review))
