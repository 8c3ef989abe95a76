"""truecast, instructor, pydantic-ai and LangExtract with one model on the same labelled rows.

Replies are recorded in `$TRUECAST_TEST_DATA/recordings`. Without recordings, the default sample takes about
45 CPU-minutes. TRUECAST_BENCH_ROW_COUNT sets the rows per set.
"""

import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from benchmarks.labelled.chat_server import ChatEndpoint, LlamaServer, serve_recording
from benchmarks.labelled.datasets import Dataset, get_data_directory, load_datasets, select_sample
from benchmarks.labelled.peer_extractors import PEER_FACTORIES
from benchmarks.labelled.recorded_model import RecordedModel
from benchmarks.labelled.recording import Recording
from benchmarks.measurement import Table
from truecast import Extractor, ProviderError
from truecast.core.messages import Usage
from truecast.evaluation.labels import Label
from truecast.evaluation.scoring import RowScore, Scores, score_row
from truecast.models import Local, Model
from truecast.models.local.weights import DEFAULT_MODEL, resolve_weights

DEFAULT_ROW_COUNT = 4

type Sample = list[tuple[Dataset, Label]]


@dataclass(frozen=True)
class RowRun:
    dataset_name: str
    score: RowScore
    # One for each model call.
    usages: list[Usage]


def run_truecast(sample: Sample, model: Model) -> list[RowRun]:
    runs = []
    for dataset, row in sample:
        result = Extractor(dataset.schema, model).run(row.source)
        if isinstance(result.error, ProviderError) and result.error.kind != "bad_request":
            raise result.error
        confidences = {
            path: item.confidence for path, item in result.evidence.items() if item.confidence is not None
        }
        answer = result.value if result.ok else result.candidate
        score = score_row(row.expected, answer, confidences, error=result.error and result.error.kind)
        runs.append(RowRun(dataset.name, score, [attempt.usage for attempt in result.attempts]))
    return runs


def run_peers(sample: Sample, endpoint: ChatEndpoint) -> dict[str, list[RowRun]]:
    runs = defaultdict(list)
    for dataset, row in sample:
        for name, create_extractor in PEER_FACTORIES.items():
            endpoint.usages.clear()
            record = create_extractor(dataset, endpoint.url)(row.source)
            if endpoint.errors:
                raise endpoint.errors[0]
            usages = [Usage(usage["prompt_tokens"], usage["completion_tokens"]) for usage in endpoint.usages]
            score = score_row(row.expected, record, error="invalid" if record is None else None)
            runs[name].append(RowRun(dataset.name, score, usages))
    return runs


def _format_ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def compute_metrics(runs: list[RowRun]) -> dict[str, object]:
    """F1 is the mean over the sets in `runs`. Every other metric pools their rows."""
    total, by_dataset = Scores(run.score for run in runs), defaultdict(Scores)
    for run in runs:
        by_dataset[run.dataset_name].add_row(run.score)
    usages = [usage for run in runs for usage in run.usages]

    def format_mean(get_f1: Callable[[Scores], float | None]) -> str:
        return _format_ratio(fmean(get_f1(scores) or 0 for scores in by_dataset.values()))

    return {
        "rows": len(runs),
        "F1, best answer": format_mean(lambda scores: scores.best_overall.f1),
        "F1, successes": format_mean(lambda scores: scores.overall.f1),
        "successes": f"{fmean(run.score.error is None for run in runs):.0%}",
        "their precision": _format_ratio(total.overall.precision),
        "their wrong facts": total.overall.predicted - total.overall.correct,
        "correct": total.outcomes["correct"],
        "silently wrong": total.outcomes["silently_wrong"],
        "failed": total.outcomes["failed"],
        "calls per row": len(usages) / len(runs),
        "input tokens per row": sum(usage.input_tokens for usage in usages) / len(runs),
        "output tokens per row": sum(usage.output_tokens for usage in usages) / len(runs),
        "AUROC": _format_ratio(total.auroc),
    }


def build_table(title: str, method: str, runs_by_library: dict[str, list[RowRun]]) -> Table:
    dataset_names = dict.fromkeys(run.dataset_name for runs in runs_by_library.values() for run in runs)
    rows = [
        {"set": name, "library": library}
        | compute_metrics([run for run in runs if name in ("all", run.dataset_name)])
        for name in ("all", *dataset_names)
        for library, runs in runs_by_library.items()
    ]
    return Table(title, method, list(rows[0]), [list(row.values()) for row in rows])


def run_benchmark() -> list[Table]:
    if not (datasets := load_datasets()):
        return []
    sample = select_sample(datasets, int(os.environ.get("TRUECAST_BENCH_ROW_COUNT", DEFAULT_ROW_COUNT)))
    directory = get_data_directory() / "recordings"
    runs = {
        "truecast": run_truecast(sample, RecordedModel(Local(threads=1), Recording(directory / "truecast")))
    }
    server = LlamaServer(lambda: resolve_weights(DEFAULT_MODEL))
    with serve_recording(Recording(directory / "peers"), server.generate_completion) as endpoint:
        runs |= run_peers(sample, endpoint)
    method = (
        f"{DEFAULT_MODEL} at 4 bits, on the first odd rows of each set. The best answer is the value, or else"
        " `result.candidate`. Under `all`, F1 is the mean over the sets, and the other columns pool the rows."
        " AUROC ranks the facts of the best answers by `Evidence.confidence`. Input tokens include cached"
        " ones."
    )
    return [build_table("Labelled data: truecast and its peers", method, runs)]
