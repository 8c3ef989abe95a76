"""The result of an evaluation, for one configuration or several. All of its text is redacted."""

import heapq
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from truecast.core.errors import ProviderError, sanitize_path, sanitize_text, sanitize_value
from truecast.core.evidence import Evidence
from truecast.core.json_value import format_path
from truecast.core.messages import Usage
from truecast.core.results import Result, to_json_data
from truecast.evaluation.facts import FactPair
from truecast.evaluation.labels import Label
from truecast.evaluation.scoring import RowScore, Scores, score_row
from truecast.extraction.support import has_only_low_confidence
from truecast.fields.money import Money

_MAX_EXAMPLES = 20
_MAX_DIFFERENCES = 20
_MAX_SOURCE_LENGTH = 4000


class Evaluation(Scores):
    """The scores of one extractor, with its model usage and its worst examples."""

    def __init__(self, model: str, *, has_secrets: bool = False) -> None:
        super().__init__()
        self.model = model
        self.calls = 0
        self.provider_error_count = 0
        self.usage = Usage()
        self._has_secrets = has_secrets
        self._examples: list[tuple[tuple[bool, int, int], dict[str, Any]]] = []

    def add_result(self, label: Label, result: Result[Any], *, is_duplicate: bool = False) -> None:
        """Score `result` against `label`. A duplicate source made no call."""
        row = score_row(
            label.expected,
            result.value if result.ok else result.candidate,
            {path: item.confidence for path, item in result.evidence.items() if item.confidence is not None},
            error=result.error.kind if result.error else None,
            is_low_confidence=has_only_low_confidence(result),
        )
        self.add_row(row)
        self.provider_error_count += isinstance(result.error, ProviderError)
        if not is_duplicate:
            self.calls += len(result.attempts)
            self.usage += result.usage
        if row.outcome != "correct":
            rank = row.outcome == "silently_wrong", len(row.differences), -self.outcomes.total()
            heapq.heappush(self._examples, (rank, self._serialize_example(label, result, row)))
            if len(self._examples) > _MAX_EXAMPLES:
                heapq.heappop(self._examples)

    @property
    def worst_examples(self) -> list[dict[str, Any]]:
        """Silently wrong rows, then failed ones, each by its number of differing facts."""
        return [example for _, example in sorted(self._examples, reverse=True)]

    def to_dict(self) -> dict[str, Any]:
        usage = {"calls": self.calls} | self.usage.to_dict()
        return {"model": self.model, **super().to_dict(), "usage": usage, "worst": self.worst_examples}

    def __repr__(self) -> str:
        f1 = self.overall.f1
        counts = "".join(f", {outcome}={count}" for outcome, count in sorted(self.outcomes.items()))
        return f"Evaluation(f1={f1 and round(f1, 3)}{counts})"

    def _serialize_example(self, label: Label, result: Result[Any], row: RowScore) -> dict[str, Any]:
        # A secret may be anywhere in the source or in an error's excerpt.
        shows_text = not self._has_secrets
        return {
            "id": sanitize_value(label.id if isinstance(label.id, int | None) else str(label.id)),
            "outcome": row.outcome,
            "error": row.error,
            "message": sanitize_text(str(result.error), 1000) if result.error and shows_text else None,
            "source": sanitize_text(label.source, _MAX_SOURCE_LENGTH) if shows_text else None,
            "difference_count": len(row.differences),
            "differences": [
                _serialize_difference(pair, result.evidence.get(pair.path) if shows_text else None)
                for pair in row.differences[:_MAX_DIFFERENCES]
            ],
        }


class Comparison(dict[str, Evaluation]):
    """The evaluation of each configuration on the same rows, by name."""

    def __init__(self, schema_name: str, evaluations: Mapping[str, Evaluation]) -> None:
        super().__init__(evaluations)
        self.schema_name = schema_name

    def to_dict(self) -> dict[str, Any]:
        configurations = [{"name": name} | evaluation.to_dict() for name, evaluation in self.items()]
        return {"schema": self.schema_name, "configurations": configurations}


def _serialize_difference(pair: FactPair, evidence: Evidence | None) -> dict[str, Any]:
    details = asdict(evidence) if evidence and pair.predicted is not None else None
    return {
        "path": format_path(sanitize_path(pair.path)),
        "expected": _serialize_scalar(pair.expected),
        "predicted": _serialize_scalar(pair.predicted),
        "evidence": details and details | {"text": _serialize_scalar(details["text"])},
    }


def _serialize_scalar(value: Any) -> Any:
    data = str(value) if isinstance(value, Money) else to_json_data(value)
    if isinstance(data, str):
        return sanitize_text(data)
    return data if isinstance(data, bool) else sanitize_value(data)
