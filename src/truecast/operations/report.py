"""A batch's statistics, and the self-contained HTML reports of a batch and of an evaluation.

A batch's journal is read once. Memory holds a few numbers for each row, and row text up to the
report's size limit. All text is redacted.
"""

import json
import re
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import chain
from string import Template
from typing import Any

from truecast.batch.writers import write_private_file
from truecast.core.errors import sanitize_text, sanitize_value
from truecast.core.evidence import Evidence
from truecast.core.json_value import NumberLiteral, dump_json, format_path, get_at_path
from truecast.core.messages import Usage
from truecast.core.pricing import format_cost
from truecast.evaluation.results import Comparison
from truecast.evaluation.tables import build_tables, format_difference, format_ratio
from truecast.operations.review_drafts import describe_doubt, mask_references, redact_tree
from truecast.runtime.monitor import FailureCounts, ResultCounts, get_field_names
from truecast.storage.journal import Journal
from truecast.storage.masking import WITHHELD_SOURCE
from truecast.storage.records import BatchRun, Entry, FilePath, dump_json_line

HTML_SUFFIXES = (".html", ".htm")
# In characters: the limits on the JSON of all embedded rows, and on a single text.
_MAX_ROW_DATA_SIZE = 8_000_000
_MAX_TEXT_LENGTH = 4000
_MAX_LIST_LENGTH = 30
_EVIDENCE_CONTEXT_LENGTH = 24
_MAX_PASSAGE_LENGTH = 120
_TIMELINE_BUCKET_COUNT = 40


def report(journal: FilePath, html: FilePath | None = None) -> dict[str, Any]:
    """Return a batch's statistics as JSON data, and write the HTML report to `html` if it is given."""
    with Journal(journal) as open_journal:
        run, statistics, rows = open_journal.run, _BatchStatistics(), _RowSample()
        for entry in open_journal.iter_entries():
            statistics.add_entry(entry)
            if html:
                rows.add_entry(entry)
        summary = statistics.build_summary(run)
        if html:
            data = {
                "summary": summary,
                "timeline": statistics.build_timeline(),
                "cost": format_cost(summary["cost"]),
            }
            data_json = f'{_dump_script_json(data)[:-1]},"rows":[{",".join(rows.select_rows())}]}}'
            page = _render_page("batch", data_json)
            write_private_file(html, HTML_SUFFIXES, [page], open_journal.path, open_journal.output)
    return summary


def write_evaluation_report(comparison: Comparison, html: FilePath) -> None:
    """Write the HTML report of `comparison` to the path `html`."""
    data = comparison.to_dict()
    data["tables"] = build_tables(data["configurations"])
    for configuration in data["configurations"]:
        configuration["f1"] = format_ratio(configuration["f1"])
        configuration["worst"] = [
            example | {"differences": list(map(format_difference, example["differences"]))}
            for example in configuration["worst"]
        ]
    write_private_file(html, HTML_SUFFIXES, [_render_page("evaluation", _dump_script_json(data))])


@dataclass(frozen=True, slots=True, order=True)
class _RowMetrics:
    at: float
    failed: bool
    # It failed on the first try only.
    recovered: bool
    outage: bool
    input_tokens: int
    output_tokens: int


class _BatchStatistics:
    """Rates count every row. Costs exclude duplicate rows, which made no call."""

    def __init__(self) -> None:
        self.result_counts = ResultCounts()
        self.statuses: Counter[str] = Counter()
        self.provider_errors: Counter[str] = Counter()
        self.calls: Counter[str] = Counter()
        self.tokens: Counter[str] = Counter()
        self.usage = Usage()
        self.saved_calls = self.saved_tokens = self.overridden_count = 0
        self.row_metrics: list[_RowMetrics] = []

    def add_entry(self, entry: Entry) -> None:
        result = entry.result
        self.statuses[entry.status] += 1
        errors = self.result_counts.add_result(result)
        self.overridden_count += bool(entry.review and entry.review.overrides)
        if result.error and not errors:
            self.provider_errors[result.error.kind] += 1
        usage = Usage() if entry.repeat else result.usage
        self.usage += usage
        failures = bool(errors.get("final")), result.ok and bool(errors["first_try"]), not errors
        self.row_metrics.append(_RowMetrics(entry.at, *failures, usage.input_tokens, usage.output_tokens))
        if entry.repeat:
            return
        for attempt in result.attempts:
            purpose = attempt.purpose if attempt.stop else "unanswered"
            self.calls[purpose] += 1
            self.tokens[purpose] += attempt.usage.total_tokens
        if (
            result.ok
            and result.repairs
            and not any(attempt.error for attempt in result.attempts if attempt.stop)
        ):
            self.saved_calls += 1
            self.saved_tokens += usage.total_tokens

    def build_summary(self, run: BatchRun) -> dict[str, Any]:
        def summarize_failures(failures: FailureCounts) -> dict[str, Any]:
            return {
                "failed": failures.count,
                "rate": failures.count / (self.result_counts.results or 1),
                "by_kind": dict(failures.kinds.most_common()),
                "by_field": dict(failures.fields.most_common()),
            }

        token_counts = self.usage.to_dict()
        cost = token_counts.pop("cost")
        return {
            "schema": run.schema_name,
            "model": run.models[0][0],
            "finished": run.finished,
            "rows": self.statuses.total(),
            "by_status": dict(self.statuses.most_common()),
            "overridden": self.overridden_count,
            "first_try": summarize_failures(self.result_counts.first_try),
            "final": summarize_failures(self.result_counts.final),
            "provider_errors": dict(self.provider_errors.most_common()),
            "repairs": dict(self.result_counts.repairs.most_common()),
            "calls": {"total": self.calls.total(), "by_purpose": dict(self.calls.most_common())},
            "cost": cost,
            "tokens": token_counts
            | {"total": self.usage.total_tokens, "by_purpose": dict((+self.tokens).most_common())},
            "saved_by_repair": {"calls": self.saved_calls, "tokens": self.saved_tokens},
        }

    def build_timeline(self) -> list[dict[str, Any]]:
        """Group rows into equal buckets by completion order, so a pause before a resume leaves no gap."""
        row_metrics = sorted(self.row_metrics)
        bucket_count = min(_TIMELINE_BUCKET_COUNT, len(row_metrics))
        buckets = (
            row_metrics[
                len(row_metrics) * index // bucket_count : len(row_metrics) * (index + 1) // bucket_count
            ]
            for index in range(bucket_count)
        )
        return [
            {"at": bucket[-1].at, "rows": len(bucket)}
            | {name: sum(getattr(metrics, name) for metrics in bucket) for name in _RowMetrics.__slots__[1:]}
            for bucket in buckets
        ]


class _RowSample:
    """The rows to embed, up to the size limit. By priority: failed, retried, repaired, then clean."""

    def __init__(self) -> None:
        self._rows_by_priority: list[list[tuple[int, str]]] = [[], [], [], []]
        self._sizes = [0] * len(self._rows_by_priority)

    def add_entry(self, entry: Entry) -> None:
        result = entry.result
        priority = [not result.ok, len(result.attempts) > 1, bool(result.repairs), True].index(True)
        if sum(self._sizes[: priority + 1]) < _MAX_ROW_DATA_SIZE:
            self._rows_by_priority[priority].append(
                (entry.position, text := _dump_script_json(_serialize_row(entry)))
            )
            self._sizes[priority] += len(text)

    def select_rows(self) -> list[str]:
        rows, remaining_size = [], _MAX_ROW_DATA_SIZE
        for position, text in chain.from_iterable(self._rows_by_priority):
            if (remaining_size := remaining_size - len(text)) >= 0:
                rows.append((position, text))
        return [text for _, text in sorted(rows)]


def _serialize_row(entry: Entry) -> dict[str, Any]:
    result = entry.result
    errors = [error for error in (*(attempt.error for attempt in result.attempts), result.error) if error]
    paths = (issue.path for error in errors for issue in getattr(error, "issues", ()))
    value = json.dumps(sanitize_value(entry.value), ensure_ascii=False, indent=2) if entry.ok else None
    return {
        "id": sanitize_text(str(entry.position if entry.id is None else entry.id), 100),
        "status": entry.status,
        "source": sanitize_text(entry.source, _MAX_TEXT_LENGTH),
        "value": value and sanitize_text(value, _MAX_TEXT_LENGTH),
        "error": _split_error_lines(result.error),
        "note": entry.review and sanitize_text(entry.review.note),
        "overrides": list(map(str, entry.review.overrides[:_MAX_LIST_LENGTH])) if entry.review else [],
        "evidence": _serialize_evidence(entry),
        "evidence_count": len(result.evidence),
        "tokens": 0 if entry.repeat else result.usage.total_tokens,
        "repairs": [str(repair) for repair in result.repairs[:_MAX_LIST_LENGTH]],
        "attempts": [
            {
                "purpose": attempt.purpose,
                "about": f"{attempt.model}, {attempt.mode} mode, {attempt.stop or 'no reply'}",
                "reply": attempt.reply and sanitize_text(attempt.reply, _MAX_TEXT_LENGTH),
                "error": _split_error_lines(attempt.error),
            }
            for attempt in result.attempts
        ],
        "tags": {
            "kind": sorted({error.kind for error in errors}),
            "field": sorted(get_field_names(paths))[:_MAX_LIST_LENGTH],
            "repair": sorted({repair.kind for repair in result.repairs}),
        },
    }


def _serialize_evidence(entry: Entry) -> list[dict[str, Any]]:
    """Return the evidence for the model's value or candidate, doubtful values first."""
    result = entry.result
    if not (result.evidence and result.accepted):
        return []
    data = json.loads(mask_references(result.accepted), parse_float=NumberLiteral, parse_int=NumberLiteral)
    ranked = sorted(result.evidence.items(), key=lambda pair: describe_doubt(pair[1]) is None)
    return [
        {
            "path": sanitize_text(format_path(path), 100),
            "value": sanitize_text(dump_json(redact_tree(get_at_path(data, path))), _MAX_PASSAGE_LENGTH),
            "status": evidence.status,
            "doubt": describe_doubt(evidence),
            "page": evidence.page,
            "passage": _get_passage(entry.source, evidence),
        }
        for path, evidence in ranked[:_MAX_LIST_LENGTH]
    ]


def _get_passage(source: str, evidence: Evidence) -> list[str]:
    """Return the text before, of and after the span of `evidence` in the redacted `source`."""
    start, end = evidence.start, evidence.end
    if start is None or end is None or source == WITHHELD_SOURCE:
        return []
    passage = sanitize_text(source[start:end], _MAX_PASSAGE_LENGTH)
    before = re.split("[\n\f]", source[max(start - _EVIDENCE_CONTEXT_LENGTH, 0) : start])[-1]
    after = re.split("[\n\f]", source[end : end + _EVIDENCE_CONTEXT_LENGTH])[0]
    # The context may begin or end inside a word or a number, which would misquote it.
    if len(before) == _EVIDENCE_CONTEXT_LENGTH:
        before = "… " + before.partition(" ")[2]
    if len(after) == _EVIDENCE_CONTEXT_LENGTH:
        after = after.rpartition(" ")[0] + " …"
    return [before, passage, after]


def _split_error_lines(error: Exception | None) -> list[str]:
    return str(error).splitlines() if error else []


def _render_page(page_name: str, data_json: str) -> str:
    """Combine the markup and the script of `page_name` with the assets that all pages share."""
    names = "layout.html", f"{page_name}.html", "theme.css", "report.css", "shared.js", f"{page_name}.js"
    layout, body, theme, page_style, shared_script, page_script = (
        (files("truecast.operations") / "page" / name).read_text("utf-8") for name in names
    )
    style, script = theme + page_style, shared_script + page_script
    return Template(layout).substitute(
        body=body,
        style=style,
        style_hash=_compute_csp_hash(style),
        script=script,
        script_hash=_compute_csp_hash(script),
        data=data_json,
    )


def _dump_script_json(data: Any) -> str:
    """Serialize `data` with `<` escaped, so that it cannot close the enclosing script element."""
    return dump_json_line(data).replace("<", "\\u003c")


def _compute_csp_hash(text: str) -> str:
    return f"sha256-{b64encode(sha256(text.encode()).digest()).decode()}"
