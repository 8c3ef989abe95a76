"""Scores extractors against labelled rows. `score_row` and `Scores` also score the output of other tools."""

from truecast.evaluation.label_files import read_labels, read_reviewed_labels
from truecast.evaluation.labels import Label
from truecast.evaluation.results import Comparison, Evaluation
from truecast.evaluation.runner import acompare_extractors, compare_extractors
from truecast.evaluation.scoring import RowScore, Scores, score_row

__all__ = [
    "Comparison", "Evaluation", "Label", "RowScore", "Scores", "acompare_extractors", "compare_extractors",
    "read_labels", "read_reviewed_labels", "score_row",
]  # fmt: skip
