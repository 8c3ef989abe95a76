"""Scores from expected values, predicted values and confidences. It calls no model and does no I/O."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from truecast.core.errors import sanitize_path
from truecast.core.json_value import Path, format_path
from truecast.evaluation.facts import FactPair, compare_facts

type Outcome = Literal["correct", "silently_wrong", "failed"]

THRESHOLDS = (0.0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass(slots=True)
class FactCounts:
    """A ratio whose denominator is 0 is None."""

    expected: int = 0
    predicted: int = 0
    correct: int = 0

    @property
    def precision(self) -> float | None:
        return _divide(self.correct, self.predicted)

    @property
    def recall(self) -> float | None:
        return _divide(self.correct, self.expected)

    @property
    def f1(self) -> float | None:
        return _divide(2 * self.correct, self.expected + self.predicted)

    def add_pair(self, pair: FactPair, *, is_returned: bool = True) -> None:
        self.expected += pair.expected is not None
        self.predicted += is_returned and pair.predicted is not None
        self.correct += is_returned and pair.is_correct

    def to_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "facts": asdict(self)}


@dataclass(slots=True)
class ThresholdCounts:
    """The rows that would be returned as successes with a given `min_confidence`."""

    kept: int = 0
    silently_wrong: int = 0
    predicted_facts: int = 0
    correct_facts: int = 0


@dataclass(frozen=True, slots=True)
class RowScore:
    # These compare the best answer: the value, or else the candidate.
    pairs: list[FactPair] = field(repr=False)
    confidences: Mapping[Path, float] = field(repr=False)
    error: str | None
    is_low_confidence: bool

    @property
    def differences(self) -> list[FactPair]:
        return [pair for pair in self.pairs if not pair.is_correct]

    @property
    def outcome(self) -> Outcome:
        if self.error is None:
            return "silently_wrong" if self.differences else "correct"
        return "correct" if self.error == "no_value" and not self.pairs else "failed"


def score_row(
    expected: Any,
    predicted: Any,
    confidences: Mapping[Path, float] | None = None,
    *,
    error: str | None = None,
    is_low_confidence: bool = False,
) -> RowScore:
    """Compare `predicted` with `expected`. `confidences` has the paths of `predicted`.

    For a row that failed, `error` is the kind and `predicted` is the candidate or None. `is_low_confidence`
    states that only `min_confidence` rejected the row, so that a lower threshold would keep it.
    """
    return RowScore(compare_facts(expected, predicted), confidences or {}, error, is_low_confidence)


class Scores:
    """The totals of any number of rows. A row that failed returns no facts, except in the `best_*` scores."""

    def __init__(self, rows: Iterable[RowScore] = ()) -> None:
        self.outcomes: Counter[Outcome] = Counter()
        self.failures: Counter[str] = Counter()
        self.overall, self.best_overall = FactCounts(), FactCounts()
        self.fields: dict[str, FactCounts] = {}
        self.best_fields: dict[str, FactCounts] = {}
        self.best_correct_rows = 0
        self.thresholds = {threshold: ThresholdCounts() for threshold in THRESHOLDS}
        # The counts of wrong and of correct facts, by confidence.
        self._confidence_counts: dict[float, list[int]] = defaultdict(lambda: [0, 0])
        for row in rows:
            self.add_row(row)

    def add_row(self, row: RowScore) -> None:
        self.outcomes[outcome := row.outcome] += 1
        if row.error and outcome == "failed":
            self.failures[row.error] += 1
        self.best_correct_rows += outcome == "correct" or bool(row.pairs and not row.differences)
        for pair in row.pairs:
            name = format_path(sanitize_path(step for step in pair.path if isinstance(step, str)))
            if name not in self.fields:
                self.fields[name], self.best_fields[name] = FactCounts(), FactCounts()
            for counts in self.overall, self.fields[name]:
                counts.add_pair(pair, is_returned=row.error is None)
            for counts in self.best_overall, self.best_fields[name]:
                counts.add_pair(pair)
            if pair.predicted is not None and (confidence := row.confidences.get(pair.path)) is not None:
                self._confidence_counts[confidence][pair.is_correct] += 1
        if row.error is None or row.is_low_confidence:
            self._add_to_thresholds(row)

    def _add_to_thresholds(self, row: RowScore) -> None:
        confidence, is_wrong = min(row.confidences.values(), default=1.0), bool(row.differences)
        predicted_count = sum(pair.predicted is not None for pair in row.pairs)
        correct_count = sum(pair.is_correct for pair in row.pairs)
        for threshold, counts in self.thresholds.items():
            if confidence >= threshold:
                counts.kept += 1
                counts.silently_wrong += is_wrong
                counts.predicted_facts += predicted_count
                counts.correct_facts += correct_count

    @property
    def auroc(self) -> float | None:
        """The probability that a correct fact has a higher confidence than a wrong one. A tie counts half."""
        area, wrong_total, correct_total = 0.0, 0, 0
        for _, (wrong_count, correct_count) in sorted(self._confidence_counts.items()):
            area += correct_count * (wrong_total + wrong_count / 2)
            wrong_total, correct_total = wrong_total + wrong_count, correct_total + correct_count
        return _divide(area, wrong_total * correct_total)

    def to_dict(self) -> dict[str, Any]:
        row_count = self.outcomes.total()
        return {
            "rows": row_count,
            "correct": self.outcomes["correct"],
            "silently_wrong": self.outcomes["silently_wrong"],
            "failed": self.outcomes["failed"],
            "failed_by_kind": dict(self.failures.most_common()),
            **_serialize_counts(self.overall, self.fields),
            "best_answer": {"correct": self.best_correct_rows}
            | _serialize_counts(self.best_overall, self.best_fields),
            "auroc": self.auroc,
            "thresholds": [
                {
                    "min_confidence": threshold,
                    "coverage": _divide(counts.kept, row_count),
                    "precision": _divide(counts.correct_facts, counts.predicted_facts),
                    "silently_wrong": counts.silently_wrong,
                }
                for threshold, counts in self.thresholds.items()
            ],
        }


def _serialize_counts(overall: FactCounts, fields: Mapping[str, FactCounts]) -> dict[str, Any]:
    return overall.to_dict() | {"fields": {name: counts.to_dict() for name, counts in fields.items()}}


def _divide(numerator: float, denominator: int) -> float | None:
    return numerator / denominator if denominator else None
