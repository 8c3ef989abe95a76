"""The tables of a comparison as plain text cells, which the terminal and the HTML report both display."""

import json
from collections.abc import Callable
from typing import Any, TypedDict

from truecast.core.pricing import format_cost


class Table(TypedDict):
    title: str
    header: list[str]
    rows: list[list[str]]
    # How many leading columns are labels. The others are numbers.
    label_count: int


type _Configuration = dict[str, Any]

_SUMMARY_ROWS: dict[str, Callable[[_Configuration], str]] = {
    "Precision": lambda scores: format_ratio(scores["precision"]),
    "Recall": lambda scores: format_ratio(scores["recall"]),
    "F1": lambda scores: format_ratio(scores["f1"]),
    "Rows correct": lambda scores: f"{scores['correct']:,}",
    "Rows silently wrong": lambda scores: f"{scores['silently_wrong']:,}",
    "Rows failed": lambda scores: f"{scores['failed']:,}",
    "Best answer precision": lambda scores: format_ratio(scores["best_answer"]["precision"]),
    "Best answer recall": lambda scores: format_ratio(scores["best_answer"]["recall"]),
    "Best answer F1": lambda scores: format_ratio(scores["best_answer"]["f1"]),
    "Confidence AUROC": lambda scores: format_ratio(scores["auroc"]),
    "Calls": lambda scores: f"{scores['usage']['calls']:,}",
    "Input tokens": lambda scores: f"{scores['usage']['input_tokens']:,}",
    "Output tokens": lambda scores: f"{scores['usage']['output_tokens']:,}",
    "Cost": lambda scores: format_cost(scores["usage"]["cost"]),
}


def build_tables(configurations: list[_Configuration]) -> list[Table]:
    """Return the summary, field and threshold tables for the `configurations` of `Comparison.to_dict`."""
    return [
        _build_summary_table(configurations),
        _build_grouped_table(
            "By field",
            ["Field", "Precision", "Recall", "F1", "Best answer F1"],
            {scores["name"]: _build_field_rows(scores) for scores in configurations},
        ),
        _build_grouped_table(
            "Coverage and error",
            ["min_confidence", "Rows kept", "Precision", "Silently wrong"],
            {scores["name"]: _build_threshold_rows(scores) for scores in configurations},
        ),
    ]


def format_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.3f}"


def format_difference(difference: dict[str, Any]) -> list[str]:
    """Return the path, the expected value, the predicted value and the evidence as text."""
    values = [json.dumps(difference[side], ensure_ascii=False) for side in ("expected", "predicted")]
    parts = []
    if evidence := difference["evidence"]:
        passage = json.dumps(evidence["text"], ensure_ascii=False)
        parts.append(evidence["status"] + (f" {passage} at {evidence['start']}" if evidence["text"] else ""))
        if evidence["confidence"] is not None:
            parts.append(f"confidence {evidence['confidence']:.2f}")
    return [difference["path"], *values, ", ".join(parts)]


def _build_summary_table(configurations: list[_Configuration]) -> Table:
    rows = []
    for label, format_cell in _SUMMARY_ROWS.items():
        rows.append([label, *map(format_cell, configurations)])
        if label == "Rows failed":
            failures = [scores["failed_by_kind"] for scores in configurations]
            for kind in sorted(set().union(*failures)):
                rows.append([f"  {kind}", *(f"{counts.get(kind, 0):,}" for counts in failures)])
    header = ["", *(scores["name"] for scores in configurations)]
    return Table(title="Summary", header=header, rows=rows, label_count=1)


def _build_field_rows(scores: _Configuration) -> dict[str, list[str]]:
    best_fields = scores["best_answer"]["fields"]
    return {
        name: list(
            map(format_ratio, [field["precision"], field["recall"], field["f1"], best_fields[name]["f1"]])
        )
        for name, field in scores["fields"].items()
    }


def _build_threshold_rows(scores: _Configuration) -> dict[str, list[str]]:
    return {
        f"{row['min_confidence']:g}": [
            f"{row['coverage']:.1%}",
            format_ratio(row["precision"]),
            f"{row['silently_wrong']:,}",
        ]
        for row in scores["thresholds"]
    }


def _build_grouped_table(title: str, header: list[str], cells: dict[str, dict[str, list[str]]]) -> Table:
    """`cells` is by configuration, then by label. The rows of one label are adjacent."""
    if len(cells) == 1:
        rows = [[label, *row] for by_label in cells.values() for label, row in by_label.items()]
        return Table(title=title, header=header, rows=rows, label_count=1)
    rows = []
    for label in {label: None for by_label in cells.values() for label in by_label}:
        group = [[name, *by_label[label]] for name, by_label in cells.items() if label in by_label]
        rows += [["" if index else label, *row] for index, row in enumerate(group)]
    return Table(title=title, header=[header[0], "Configuration", *header[1:]], rows=rows, label_count=2)
