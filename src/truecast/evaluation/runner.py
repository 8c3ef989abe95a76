"""The core of every evaluation: validate the labels, run a batch for each configuration, and score it."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from copy import copy
from datetime import date
from math import inf
from pathlib import Path
from typing import Any, Protocol, TypedDict, Unpack, cast

from truecast.batch.job import BatchOptions
from truecast.batch.runner import collect_results
from truecast.core.errors import SchemaError
from truecast.core.results import compute_digest
from truecast.evaluation.labels import Label, LabelRows, coerce_labels, collect_labels
from truecast.evaluation.results import Comparison, Evaluation
from truecast.runtime.clock import get_clock
from truecast.runtime.concurrency import run_sync
from truecast.runtime.monitor import Monitor
from truecast.runtime.pipeline import ExtractionPipeline
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal
from truecast.storage.records import FilePath


class EvaluationOptions(TypedDict, total=False):
    """These have the meaning that they have in `BatchOptions`."""

    journal: FilePath | None
    concurrency: int
    calls_per_minute: float | None
    today: date | None
    progress: bool


class HasPipeline(Protocol):
    """An `Extractor`, which is in a higher layer."""

    @property
    def pipeline(self) -> ExtractionPipeline[Any]: ...


def compare_extractors(
    extractors: Mapping[str, HasPipeline], rows: LabelRows, **options: Unpack[EvaluationOptions]
) -> Comparison:
    """Evaluate each of the named `extractors` on `rows`. Raises BatchError for an invalid label."""
    return run_sync(acompare_extractors(extractors, rows, **options))


async def acompare_extractors(
    extractors: Mapping[str, HasPipeline], rows: LabelRows, **options: Unpack[EvaluationOptions]
) -> Comparison:
    if unknown := options.keys() - EvaluationOptions.__optional_keys__:
        known = ", ".join(EvaluationOptions.__annotations__)
        raise SchemaError(f"unknown option {min(unknown)!r}; an evaluation takes {known}")
    if not (isinstance(extractors, Mapping) and extractors):
        raise SchemaError("extractors must be a dict of at least one name and its Extractor")
    pipelines = {name: _isolate_pipeline(extractor.pipeline) for name, extractor in extractors.items()}
    # Two custom models can have one identity, and must not share results.
    identity_counts = Counter(pipeline.identity for pipeline in pipelines.values())
    for name, pipeline in pipelines.items():
        if identity_counts[pipeline.identity] > 1:
            pipeline.identity = compute_digest([pipeline.identity, name])
    labels, today = collect_labels(rows), options.get("today") or get_clock().get_date()
    expected_values = {name: coerce_labels(pipeline, labels, today) for name, pipeline in pipelines.items()}
    await asyncio.to_thread(_validate_journal, options.get("journal"))
    evaluations = {
        name: await _evaluate_pipeline(pipeline, labels, expected_values[name], options)
        for name, pipeline in pipelines.items()
    }
    return Comparison(next(iter(pipelines.values())).config.parse_pipeline.compiled_schema.name, evaluations)


async def _evaluate_pipeline(
    pipeline: ExtractionPipeline[Any],
    labels: list[Label],
    expected_values: list[Any],
    options: EvaluationOptions,
) -> Evaluation:
    rows = [(label.id, label.source) for label in labels]
    results = await collect_results(pipeline, rows, cast(BatchOptions, {**options, "max_failure_rate": 1}))
    evaluation = Evaluation(pipeline.config.bindings[0].name, has_secrets=pipeline.has_secrets)
    seen_sources = set()
    for label, expected, result in zip(labels, expected_values, results, strict=True):
        evaluation.add_result(
            label._replace(expected=expected), result, is_duplicate=label.source in seen_sources
        )
        seen_sources.add(label.source)
    return evaluation


def _isolate_pipeline(pipeline: ExtractionPipeline[Any]) -> ExtractionPipeline[Any]:
    """Return a copy that has no cache, raises no alarm, and has storage keys of its own.

    A batch reuses a result across options such as `retries`. An evaluation measures their effect.
    """
    isolated, config = copy(pipeline), pipeline.config
    # `min_confidence` is applied to stored results, so it changes the calls only by starting a fallback.
    has_fallbacks = len(config.bindings) > 1 or config.fallbacks
    options = [config.verify, config.min_confidence if has_fallbacks else None]
    isolated.identity = compute_digest([pipeline.identity, config.retries, repr(config.budget), *options])
    isolated.cache, isolated.monitor = None, Monitor(threshold=inf)
    return isolated


def _validate_journal(path: FilePath | None) -> None:
    """A run replaces the rows of its journal, which a batch needs for its output and its review."""
    if path and Path(path).is_file():
        with Journal(path, create=True) as journal:
            if journal.has_run and (journal.run.output is not None or any(journal.iter_reviews())):
                raise BatchError(f"{path} is the journal of a batch; give the evaluation its own journal")
